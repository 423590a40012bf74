/* Step lines: a run that is reported one step at a time (docs/step-lines.md). Reading checks a line and keeps
 * it as a piece, because a step's id and time depend on the steps before it. */
#ifndef SPB_FORMATS_STEP_LINE_H
#define SPB_FORMATS_STEP_LINE_H

#include "formats/format.h"
#include "genai/keys.h"

extern const spb_format spb_step_line_format, spb_feedback_format;

/* The fields that describe the whole run. Any line may give them, and the latest counts. */
typedef enum spb_run_field {
    SPB_RUN_EXAMPLE,
    SPB_RUN_MODEL_ID,
    SPB_RUN_COMMIT,
    SPB_RUN_LEVEL,
    SPB_RUN_STUB,
    SPB_RUN_ILLUSTRATIVE,
    SPB_RUN_FIELD_COUNT
} spb_run_field;

extern const spb_key spb_run_field_keys[SPB_RUN_FIELD_COUNT];

/* What a run's lines have shown so far. A zeroed struct stands before the first. */
typedef struct spb_step_run {
    int64_t steps, start, end, tokens_in, tokens_out;
    bool ran_model, counted_tokens, inferred_times;
    bool needs_root, has_root;
    spb_str fields[SPB_RUN_FIELD_COUNT];
} spb_step_run;

/* Turns the trace's pieces into spans, and adds the root if one of them closes the run. */
void spb_continue_run(spb_workspace *work, spb_trace *trace, spb_step_run *run);

/* Adds the root of a run that no line has closed, if its steps need one. */
void spb_close_run(spb_workspace *work, spb_trace *trace, spb_step_run *run);

bool spb_has_closing_line(const spb_trace *trace);

/* For both formats: the fragment that a record's trace_id names, and an id from the record's values. */
spb_status spb_fragment_of_line(spb_reading *reading, const spb_value *trace_id, spb_trace **trace);
spb_span_id spb_id_of_line(spb_workspace *work, const spb_trace *trace, const spb_value *line,
                           int64_t position);

#endif
