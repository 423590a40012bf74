/* Canonical bytes for values, from which a record without an id gets one (docs/mapping.md).
 * Ids that users hold depend on every byte written here. */
#ifndef SPB_MODEL_DIGEST_H
#define SPB_MODEL_DIGEST_H

#include <endian.h>

#include "base/buffer.h"
#include "model/value.h"

/* A tag letter, then eight little-endian bytes. */
SPB_HOT void spb_digest_word(spb_buffer *out, char tag, uint64_t word) {
    char *at = spb_buffer_reserve(out, 9);
    if (!at)
        return;
    word = htole64(word);
    at[0] = tag;
    memcpy(at + 1, &word, sizeof word);
    out->len += 9;
}

static inline void spb_digest_int(spb_buffer *out, int64_t number) {
    spb_digest_word(out, 'i', (uint64_t)number);
}

SPB_HOT void spb_digest_text(spb_buffer *out, spb_str text) {
    spb_digest_word(out, 's', text.len);
    spb_buffer_add_str(out, text);
}

/* The same bytes whatever the order of a map's keys, whether a member is null or absent, and whether a
 * whole number is written 7 or 7.0. */
void spb_digest_value(spb_buffer *out, spb_arena *arena, const spb_value *value);

#endif
