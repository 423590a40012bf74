#include "json/repair.h"

#include <math.h>

#include "base/encoding.h"
#include "base/number.h"

/* U+FDD0 is a noncharacter, set aside by Unicode for marks like this one. */
#define STAND_IN "\xEF\xB7\x90"

typedef struct repair {
    spb_str text;
    size_t at, copied;
    spb_buffer *out;
    bool changed;
} repair;

/* Replaces `len` bytes at the current position with three pieces, and moves past them. */
static void replace(repair *state, size_t len, const char *before, spb_str middle, const char *after) {
    spb_buffer_add(state->out, state->text.ptr + state->copied, state->at - state->copied);
    spb_buffer_add_cstr(state->out, before);
    spb_buffer_add_str(state->out, middle);
    spb_buffer_add_cstr(state->out, after);
    state->copied = state->at += len;
    state->changed = true;
}

/* 0xD8 for the escape of a high surrogate, 0xDC for a low one, else 0. */
static int surrogate_half(spb_str text) {
    uint8_t unit[2];
    if (!spb_str_strip(&text, SPB_STR("\\u")) || !spb_hex_decode(spb_str_head(text, 4), unit, 2))
        return 0;
    return (unit[0] & 0xF8) == 0xD8 ? unit[0] & 0xFC : 0;
}

static void repair_string(repair *state) {
    for (state->at++; state->at < state->text.len;) {
        char c = state->text.ptr[state->at];
        if (c != '\\') {
            state->at++;
            if (c == '"')
                return;
            continue;
        }
        spb_str rest = spb_str_from(state->text, state->at);
        int half = surrogate_half(rest);
        if (half == 0xD8 && surrogate_half(spb_str_from(rest, 6)) == 0xDC)
            state->at += 12;
        else if (half)
            replace(state, 6, "\\ufffd", SPB_STR(""), "");
        else
            state->at += 2;
    }
}

static bool is_integer(spb_str token) {
    spb_str_strip(&token, SPB_STR("-"));
    for (size_t i = 0; i < token.len; i++)
        if (!spb_is_digit(token.ptr[i]))
            return false;
    return token.len > 0;
}

/* 1e999, which some writers use for infinity. */
static bool overflows_double(spb_str token) {
    int64_t exponent;
    double mantissa, whole;
    spb_str rest = token;
    spb_str digits = spb_str_split(&rest, memchr(token.ptr, 'e', token.len) ? 'e' : 'E');
    return spb_parse_int(rest, &exponent) && exponent > 0 && spb_parse_double(digits, &mantissa) &&
           !spb_parse_double(token, &whole);
}

static void repair_bare_word(repair *state) {
    spb_str rest = spb_str_from(state->text, state->at), token = {rest.ptr, 0};
    while (token.len < rest.len &&
           (spb_is_alnum(rest.ptr[token.len]) || spb_is_one_of(rest.ptr[token.len], "+-.")))
        token.len++;
    int64_t fits;
    if (spb_str_eq(token, SPB_STR("NaN")))
        replace(state, token.len, "\"" STAND_IN, SPB_STR("n"), "\"");
    else if (spb_str_eq(token, SPB_STR("Infinity")) || spb_str_eq(token, SPB_STR("-Infinity")) ||
             overflows_double(token))
        replace(state, token.len, "\"" STAND_IN, token.ptr[0] == '-' ? SPB_STR("-") : SPB_STR("+"), "\"");
    else if (is_integer(token) && !spb_parse_int(token, &fits))
        replace(state, token.len, "\"", token, "\"");
    else
        state->at += token.len;
}

bool spb_json_repair(spb_str text, spb_buffer *out) {
    repair state = {.text = text, .out = out};
    while (state.at < text.len) {
        char c = text.ptr[state.at];
        if (c == '"')
            repair_string(&state);
        else if (spb_is_alnum(c) || c == '-')
            repair_bare_word(&state);
        else
            state.at++;
    }
    spb_buffer_add_str(out, spb_str_from(text, state.copied));
    return state.changed;
}

void spb_json_restore_numbers(spb_value *value) {
    spb_str text = spb_text(value);
    if (spb_str_strip(&text, SPB_STR(STAND_IN)) && text.len == 1 && spb_is_one_of(text.ptr[0], "n+-"))
        *value = spb_double(text.ptr[0] == 'n' ? NAN : text.ptr[0] == '+' ? INFINITY : -INFINITY);
    for (uint32_t i = 0; spb_is_container(value) && i < value->count; i++)
        spb_json_restore_numbers(spb_writable_child(value, i));
}
