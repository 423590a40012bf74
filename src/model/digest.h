/* Canonical bytes for values, from which a record without an id gets one (docs/mapping.md).
 * Ids that users hold depend on every byte written here. */
#ifndef SPB_MODEL_DIGEST_H
#define SPB_MODEL_DIGEST_H

#include <endian.h>

#include "base/buffer.h"
#include "model/value.h"

/* A tag letter, eight little-endian bytes, and then the text. */
SPB_HOT void spb_digest_tagged(spb_buffer *out, char tag, uint64_t word, spb_str text) {
    char *at = spb_buffer_reserve(out, 1 + sizeof word + text.len);
    if (!at)
        return;
    out->len += 1 + sizeof word + text.len;
    word = htole64(word);
    at[0] = tag;
    memcpy(at + 1, &word, sizeof word);
    spb_put(at + 1 + sizeof word, text);
}

SPB_HOT void spb_digest_int(spb_buffer *out, int64_t number) {
    spb_digest_tagged(out, 'i', (uint64_t)number, SPB_STR(""));
}

SPB_HOT void spb_digest_text(spb_buffer *out, spb_str text) {
    spb_digest_tagged(out, 's', text.len, text);
}

void spb_digest_other(spb_buffer *out, spb_arena *arena, const spb_value *value);

/* The same bytes whatever the order of a map's keys, whether a member is null or absent, and whether a
 * whole number is written 7 or 7.0. */
SPB_HOT void spb_digest_value(spb_buffer *out, spb_arena *arena, const spb_value *value) {
    if (value->type == SPB_STRING || value->type == SPB_BYTES)
        spb_digest_text(out, (spb_str){value->as.text, value->count});
    else if (value->type == SPB_INT)
        spb_digest_int(out, value->as.integer);
    else
        spb_digest_other(out, arena, value);
}

#endif
