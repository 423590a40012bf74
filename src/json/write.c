#include "json/write.h"

#include <math.h>

#include "base/encoding.h"
#include "base/number.h"
#include "base/simd.h"

static char *put_escape(char *at, unsigned char c) {
    static const char letters[128] = {['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    *at++ = '\\';
    if (letters[c]) {
        *at = letters[c];
        return at + 1;
    }
    at[0] = 'u';
    at[1] = at[2] = '0';
    spb_hex_encode(at + 3, &c, 1);
    return at + 5;
}

/* Needs room for six bytes a byte, and sixteen more. */
static char *put_escaped(char *at, spb_str text) {
    size_t i = 0;
    while (text.len - i >= 16) {
        spb_bytes16 bytes = spb_load16(text.ptr + i);
        uint64_t special = spb_lane_bits((bytes == '"') | (bytes == '\\') | (bytes < 0x20));
        size_t plain = special ? (size_t)__builtin_ctzll(special) : 16;
        memcpy(at, &bytes, sizeof bytes);
        at += plain;
        i += plain;
        if (special)
            at = put_escape(at, (unsigned char)text.ptr[i++]);
    }
    for (; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (c == '"' || c == '\\' || c < 0x20)
            at = put_escape(at, c);
        else
            *at++ = (char)c;
    }
    return at;
}

void spb_json_write_string(spb_buffer *out, spb_str text) {
    enum {
        SLICE = 8192
    }; /* So that the room asked for stays small. */
    bool first = true;
    do {
        spb_str slice = spb_str_head(text, SLICE);
        char *at = spb_buffer_reserve(out, slice.len * 6 + 18);
        if (!at)
            return;
        if (first)
            *at++ = '"';
        first = false;
        at = put_escaped(at, slice);
        text = spb_str_from(text, slice.len);
        if (!text.len)
            *at++ = '"';
        out->len = (size_t)(at - out->data);
    } while (text.len);
}

void spb_json_write_double(spb_buffer *out, double number) {
    char digits[SPB_NUMBER_TEXT];
    spb_str text = spb_format_double(digits, number);
    if (isfinite(number))
        spb_buffer_add_str(out, text);
    else
        spb_json_write_string(out, text);
}

static void write_container(spb_buffer *out, const spb_value *container) {
    bool map = container->type == SPB_MAP;
    spb_buffer_add_char(out, map ? '{' : '[');
    for (uint32_t i = 0; i < container->count; i++) {
        if (i)
            spb_buffer_add_char(out, ',');
        if (map) {
            spb_json_write_string(out, container->as.members[i].key);
            spb_buffer_add_char(out, ':');
        }
        spb_json_write(out, spb_child(container, i));
    }
    spb_buffer_add_char(out, map ? '}' : ']');
}

void spb_json_write(spb_buffer *out, const spb_value *value) {
    char digits[SPB_NUMBER_TEXT];
    switch ((spb_type)value->type) {
    case SPB_NULL:
        spb_buffer_add_cstr(out, "null");
        break;
    case SPB_BOOL:
        spb_buffer_add_cstr(out, value->as.boolean ? "true" : "false");
        break;
    case SPB_INT:
        spb_buffer_add_str(out, spb_format_int(digits, value->as.integer));
        break;
    case SPB_DOUBLE:
        spb_json_write_double(out, value->as.real);
        break;
    case SPB_STRING:
        spb_json_write_string(out, spb_text(value));
        break;
    case SPB_BYTES:
        spb_buffer_add_char(out, '"');
        spb_base64_encode(out, (spb_str){value->as.text, value->count});
        spb_buffer_add_char(out, '"');
        break;
    case SPB_ARRAY:
    case SPB_MAP:
        write_container(out, value);
        break;
    }
}

spb_str spb_json_text(spb_arena *arena, spb_buffer *scratch, const spb_value *value) {
    spb_buffer_clear(scratch);
    spb_json_write(scratch, value);
    arena->failed |= scratch->status != SPB_OK;
    return scratch->status == SPB_OK ? spb_arena_copy(arena, spb_buffer_view(scratch)) : SPB_STR("");
}
