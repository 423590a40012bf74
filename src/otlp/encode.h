/* Traces to OTLP protobuf. Requests that are laid end to end are one request, so these append. */
#ifndef SPB_OTLP_ENCODE_H
#define SPB_OTLP_ENCODE_H

#include "otlp/fields.h"
#include "policy/policy.h"

/* Appends the trace's spans, in their order; or, for SPB_LOGS, its evaluation events as log records.
 * Gives how many. */
uint32_t spb_encode(spb_buffer *out, const spb_cleared *cleared, spb_signal signal);

#endif
