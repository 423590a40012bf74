/* What the readers of tracers' spans share: OTLP, Jaeger, Zipkin, MLflow and dumps of an SDK's spans. */
#ifndef SPB_FORMATS_TRACER_H
#define SPB_FORMATS_TRACER_H

#include "formats/reader.h"

/* Each level of an attribute is four of OTLP/JSON, which must stay within SPB_MAX_DEPTH. */
enum {
    SPB_MAX_ATTRIBUTE_DEPTH = 120
};
#define SPB_ATTRIBUTE_DEPTH_RULE "at most 120 deep"

/* From a list of X(ID, "name"): the ids as an enumeration, and their names for spb_pick. */
#define SPB_FIELD_ID(id, name) id,
#define SPB_FIELD_NAME(id, name) SPB_STR_INIT(name),
#define SPB_DECLARE_FIELDS(LIST, names, count) \
    enum {                                     \
        LIST(SPB_FIELD_ID) count               \
    };                                         \
    static const spb_str names[count] = {LIST(SPB_FIELD_NAME)}

extern const spb_format spb_otlp_format;

/* Adds a copy of a finished span to a fragment, which is NULL without memory, and marks that as foreign. */
void spb_add_tracer_span(spb_arena *arena, spb_trace *trace, const spb_span *span);

/* How a format writes ids. Hex, 0x and base64 are understood in all of them. */
typedef enum spb_id_spelling {
    SPB_IDS_WHOLE,
    SPB_IDS_UNPADDED, /* Hex that may have lost its leading zeros. */
    SPB_IDS_DECIMAL
} spb_id_spelling;

typedef struct spb_source_ids {
    const spb_value *trace, *span, *parent;
    spb_id_spelling spelling;
} spb_source_ids;

/* Sets the span's id and parent, and gives its fragment. `place` is for the message about a missing id. */
spb_status spb_read_ids(spb_reading *reading, spb_field place, spb_source_ids ids, spb_span *span,
                        spb_trace **trace);

/* Adds a link, or gives NULL without memory. Ids that are missing stay zero. */
spb_link *spb_read_link(spb_arena *arena, spb_span *span, spb_source_ids ids);

/* OTLP's numbers, and names such as SPAN_KIND_CLIENT, SpanKind.CLIENT, STATUS_CODE_OK and "error". */
spb_span_kind spb_kind_from(const spb_value *value);
spb_span_status spb_status_from(const spb_value *value);

/* Flags, or a count of what was dropped; 0 for anything that is neither. */
uint32_t spb_count_from(const spb_value *value);

/* Adds attributes from a plain map, or from OTLP's list of keys and typed values. */
void spb_add_tracer_attrs(spb_arena *arena, spb_attrs *attrs, const spb_value *source);

/* A format's `finish`. Places spans that have no start at their parent's, and lets neighbours that have
 * equal emitters share one, so that a resource is not repeated for every span. */
void spb_finish_tracer_spans(spb_workspace *work, spb_trace *trace);

/* Reads a tag that stands for a field of OTLP, as Jaeger and Zipkin carry them. False for other tags. */
bool spb_read_otlp_tag(spb_span *span, spb_emitter *emitter, spb_str key, const spb_value *value);

/* Sets the times from a start and a duration in microseconds, either of which may be missing. */
spb_status spb_read_microseconds(spb_reading *reading, spb_field start_field, const spb_value *start,
                                 const spb_value *duration, spb_span *span);

#endif
