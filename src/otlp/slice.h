/* Taking some of the spans or log records out of an encoded request. */
#ifndef SPB_OTLP_SLICE_H
#define SPB_OTLP_SLICE_H

#include "base/buffer.h"

/* Appends the items from position `first`, `count` of them, with their resources and scopes. */
void spb_slice_request(spb_buffer *out, spb_str request, uint32_t first, uint32_t count);

#endif
