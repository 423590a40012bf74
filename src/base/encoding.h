/* Bytes as hex, base64 and percent escapes. */
#ifndef SPB_BASE_ENCODING_H
#define SPB_BASE_ENCODING_H

#include "base/arena.h"
#include "base/buffer.h"

/* The digit's value, or -1. */
int spb_hex_digit(char c);

/* Writes 2 * size lower-case digits and no NUL. */
void spb_hex_encode(char *out, const void *bytes, size_t size);
/* The text must be exactly 2 * size digits, in either case. */
bool spb_hex_decode(spb_str text, uint8_t *bytes, size_t size);

void spb_base64_encode(spb_buffer *out, spb_str bytes);
/* Either alphabet, with or without padding. */
bool spb_base64_decode(spb_arena *arena, spb_str text, spb_str *bytes);

/* A copy with %XX undone, followed by a NUL. '+' stays. False for a '%' that starts no escape. */
bool spb_percent_decode(spb_arena *arena, spb_str text, spb_str *decoded);

#endif
