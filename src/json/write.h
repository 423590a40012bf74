/* Values to compact JSON text. */
#ifndef SPB_JSON_WRITE_H
#define SPB_JSON_WRITE_H

#include "base/buffer.h"
#include "model/value.h"

/* The text, which is valid UTF-8, in quotes and escaped. */
void spb_json_write_string(spb_buffer *out, spb_str text);

/* NaN and the infinities have no JSON spelling, and are written as strings. */
void spb_json_write_double(spb_buffer *out, double number);

/* Bytes are written as a base64 string. */
void spb_json_write(spb_buffer *out, const spb_value *value);

/* The value's JSON text, on the arena. `scratch` is overwritten. */
spb_str spb_json_text(spb_arena *arena, spb_buffer *scratch, const spb_value *value);

#endif
