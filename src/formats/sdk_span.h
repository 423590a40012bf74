/* One span as an OpenTelemetry SDK, or a tool that is built on one, dumps it. */
#ifndef SPB_FORMATS_SDK_SPAN_H
#define SPB_FORMATS_SDK_SPAN_H

#include "formats/tracer.h"

/* Whether it has a span's ids and times under the names that SDKs use. */
bool spb_is_sdk_span(const spb_value *source);

typedef struct spb_sdk_dialect {
    void (*add_attrs)(spb_workspace *work, spb_attrs *attrs, const spb_value *source); /* May be NULL. */
    const spb_value *trace_id; /* For spans that give none. */
} spb_sdk_dialect;

/* Adds the span, as the last of its fragment, which is given back. */
spb_status spb_read_sdk_span(spb_reading *reading, spb_field place, const spb_value *source,
                             const spb_sdk_dialect *dialect, spb_trace **trace);

/* Adds an array's spans, counting the bad ones as broken parts. Gives the last good one's fragment, or NULL.
 */
spb_trace *spb_read_sdk_spans(spb_reading *reading, const spb_value *spans, const spb_sdk_dialect *dialect);

#endif
