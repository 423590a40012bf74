/* OTLP/JSON is written from the protobuf encoding, so the two cannot differ in what they say. */
#ifndef SPB_OTLP_TO_JSON_H
#define SPB_OTLP_TO_JSON_H

#include "base/buffer.h"
#include "otlp/fields.h"

/* Appends the request as one line of JSON, without a line end. Unknown and malformed fields are left out. */
void spb_request_to_json(spb_buffer *out, spb_str request, spb_signal signal);

#endif
