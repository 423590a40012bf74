/* UTF-8: checking, repairing, cutting, and making text safe for a terminal. */
#ifndef SPB_BASE_UTF8_H
#define SPB_BASE_UTF8_H

#include "base/arena.h"
#include "base/buffer.h"

static inline bool spb_utf8_continues(char c) {
    return ((unsigned char)c & 0xC0) == 0x80;
}

/* The length of the well-formed character that non-empty text starts with, or 0. */
size_t spb_utf8_decode(spb_str text, uint32_t *code_point);

/* How many bytes at the start are well formed. */
size_t spb_utf8_valid_length(spb_str text);

/* The text itself if it is well formed, else a copy with U+FFFD for each bad byte. */
spb_str spb_utf8_repair(spb_arena *arena, spb_str text);

size_t spb_utf8_count(spb_str text);

/* The longest start of whole characters within both limits. */
spb_str spb_utf8_prefix(spb_str text, size_t most_characters, size_t most_bytes);

/* Adds text with control characters, direction overrides and bad bytes spelled out as escapes. */
void spb_add_printable(spb_buffer *out, spb_str text);

#endif
