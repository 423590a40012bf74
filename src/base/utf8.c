#include "base/utf8.h"

#include "base/simd.h"

size_t spb_utf8_decode(spb_str text, uint32_t *code_point) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)text.ptr[0];
    *code_point = lead;
    if (lead < 0x80)
        return 1;
    size_t len = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || len > text.len)
        return 0;
    uint32_t value = lead & (0x7FU >> len);
    for (size_t i = 1; i < len; i++) {
        if (!spb_utf8_continues(text.ptr[i]))
            return 0;
        value = value << 6 | ((unsigned char)text.ptr[i] & 0x3FU);
    }
    if (value < smallest[len] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
        return 0;
    *code_point = value;
    return len;
}

size_t spb_utf8_valid_length(spb_str text) {
    size_t at = 0;
    while (at < text.len) {
        if (text.len - at >= 16 && !spb_lane_bits(spb_load16(text.ptr + at) >= 0x80)) {
            at += 16;
            continue;
        }
        size_t block_end = text.len - at > 16 ? at + 16 : text.len;
        while (at < block_end && (unsigned char)text.ptr[at] < 0x80)
            at++;
        if (at == block_end)
            continue;
        uint32_t ignored;
        size_t len = spb_utf8_decode(spb_str_from(text, at), &ignored);
        if (!len)
            break;
        at += len;
    }
    return at;
}

spb_str spb_utf8_repair(spb_arena *arena, spb_str text) {
    size_t good = spb_utf8_valid_length(text);
    if (good == text.len)
        return text;
    static const char replacement[3] = {'\xEF', '\xBF', '\xBD'};
    char *repaired = spb_arena_alloc(arena, good + (text.len - good) * sizeof replacement);
    if (!repaired)
        return SPB_STR("");
    for (size_t len = 0;; good = spb_utf8_valid_length(text)) {
        memcpy(repaired + len, text.ptr, good);
        len += good;
        if (good == text.len)
            return (spb_str){repaired, len};
        memcpy(repaired + len, replacement, sizeof replacement);
        len += sizeof replacement;
        text = spb_str_from(text, good + 1);
    }
}

size_t spb_utf8_count(spb_str text) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += !spb_utf8_continues(text.ptr[i]);
    return count;
}

spb_str spb_utf8_prefix(spb_str text, size_t most_characters, size_t most_bytes) {
    size_t end = text.len;
    if (end > most_bytes)
        for (end = most_bytes; end && spb_utf8_continues(text.ptr[end]);)
            end--;
    if (end > most_characters)
        for (size_t i = 0, seen = 0; i < end; i++)
            if (!spb_utf8_continues(text.ptr[i]) && seen++ == most_characters)
                end = i;
    return (spb_str){text.ptr, end};
}

static bool steers_terminal(uint32_t c) {
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) ||
           (c >= 0x2066 && c <= 0x2069);
}

void spb_add_printable(spb_buffer *out, spb_str text) {
    size_t plain = 0;
    while (plain < text.len) {
        uint32_t c;
        size_t len = spb_utf8_decode(spb_str_from(text, plain), &c);
        if (len && !steers_terminal(c)) {
            plain += len;
            continue;
        }
        spb_buffer_add(out, text.ptr, plain);
        if (c == '\n')
            spb_buffer_add_cstr(out, "\\n");
        else
            spb_buffer_printf(out, c > 0xFF ? "\\u%04x" : "\\x%02x", c);
        text = spb_str_from(text, plain + (len ? len : 1));
        plain = 0;
    }
    spb_buffer_add_str(out, text);
}
