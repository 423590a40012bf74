/* W3C trace context: the traceparent and tracestate values. */
#ifndef SPB_API_TRACEPARENT_H
#define SPB_API_TRACEPARENT_H

#include <spanbridge/spanbridge.h>

#include "base/ids.h"

enum {
    SPB_FLAG_SAMPLED = 1,
    SPB_FLAG_RANDOM = 2
};

/* A span's place in a trace. `span_id` is 0 for no span. */
typedef struct spb_context {
    spb_trace_id trace_id;
    spb_span_id span_id;
    uint8_t flags;
} spb_context;

/* False, with the context zeroed, for a value that must be ignored. Unknown flags are cleared. */
bool spb_parse_traceparent(spb_str text, spb_context *context);

/* Gives `out`, which is "" for no span. */
const char *spb_format_traceparent(char out[SPB_TRACEPARENT_SIZE], const spb_context *context);

/* The text without surrounding blanks if it is a well-formed list of at most 32 members; else empty. */
spb_str spb_checked_tracestate(spb_str text);

#endif
