/* Putting an application's trace together from its pieces: merging updates, adding a root, attaching scores.
 */
#ifndef SPB_FORMATS_APP_TRACE_H
#define SPB_FORMATS_APP_TRACE_H

#include "formats/reader.h"
#include "genai/evaluation.h"
#include "model/tree.h"

/* What a piece is about. */
typedef enum spb_topic {
    SPB_ABOUT_TRACE,
    SPB_ABOUT_SPAN,
    SPB_ABOUT_SCORE
} spb_topic;

/* Keeps a record for the format's `finish`. The trace may be NULL. An `update` overrules the records with
 * its topic and id that are none, wherever it stands. */
void spb_keep_piece(spb_arena *arena, spb_trace *trace, spb_topic topic, bool update, spb_str id,
                    const spb_value *record);

/* The record with one member set to null, so that a piece does not hold its children too. */
spb_value spb_without(spb_arena *arena, const spb_value *record, const spb_value *member);

/* An id that follows from the record's values, for one that has none. */
spb_str spb_id_of_values(spb_workspace *work, const spb_value *record);

typedef struct spb_merged {
    spb_str id;
    spb_value record;
    bool created; /* Some piece of it was no update. */
    spb_origin origin;
} spb_merged;

/* One record for each id of the topic, in the order of their first pieces. Gives their number. */
uint32_t spb_merge_pieces(spb_arena *arena, const spb_trace *trace, spb_topic topic, spb_merged **merged);

/* The span of a merged record, with its id and origin, or NULL. If only updates are here and the trace is
 * late, the span itself has left, so this is a child that carries the news and has its parent already. */
spb_span *spb_add_merged_span(spb_arena *arena, spb_trace *trace, const spb_merged *merged);

/* Gives a time to each span that lacks its start or its end. */
void spb_settle_times(spb_arena *arena, spb_trace *trace);

/* For a format whose traces have no span of their own: a root over all spans, from `start` if that is known.
 * `header` is the trace's own record, or NULL. A late part gets a child of the earlier root if it has a
 * header. NULL if there is nothing to add. */
spb_span *spb_add_root(spb_workspace *work, spb_trace *trace, const spb_merged *header, spb_str name,
                       int64_t start);

/* Adds a score as an event on the span `judged`. If that is not in `index`, a span of no length under it
 * carries the event. Gives the event's attributes, or NULL. */
spb_attrs *spb_attach_score(spb_arena *arena, spb_trace *trace, const spb_span_index *index,
                            spb_span_id judged, const spb_merged *source, spb_evaluation score);

/* Gives all spans one resource. */
void spb_set_service(spb_arena *arena, spb_trace *trace, spb_str service_name);

/* For one of many items in a record: a broken one is counted, and the others go on. */
static inline void spb_count_broken(spb_reading *reading, spb_status status) {
    reading->broken_parts += status != SPB_OK;
}

static inline spb_field spb_field_in(spb_field place, spb_str name) {
    place.name = name;
    return place;
}

#endif
