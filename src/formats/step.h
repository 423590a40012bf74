/* One step of a run, as a span. */
#ifndef SPB_FORMATS_STEP_H
#define SPB_FORMATS_STEP_H

#include "formats/reader.h"

/* A step's fields in one spelling. What the source does not give is empty, or -1. */
typedef struct spb_step_fields {
    spb_value number, kind, decided_by, edge; /* The last three are lower-case text. */
    spb_str title;
    const spb_value *detail;
    int64_t tokens_in, tokens_out, duration;
    bool ran_model;
    spb_value others; /* A map of the remaining fields. */
} spb_step_fields;

/* The model that a run's model steps used. */
typedef struct spb_step_model {
    spb_str provider; /* From spb_split_model_id, so text of our own. */
    spb_str name;
} spb_step_model;

/* `place` says where the step is, for messages; its name is ignored. */
spb_status spb_read_step(spb_reading *reading, spb_field place, const spb_value *source,
                         spb_step_fields *step);

/* Gives the span its name, kind and attributes, but for the step's `others`. Ids and times are the caller's.
 */
void spb_describe_step(spb_arena *arena, const spb_step_fields *step, const spb_step_model *model,
                       spb_span *span);

#endif
