#include "api/traceparent.h"

#include "base/encoding.h"

enum {
    TRACE_ID_AT = 3,
    SPAN_ID_AT = 36,
    FLAGS_AT = 53,
    LENGTH = SPB_TRACEPARENT_SIZE - 1,
    INVALID_VERSION = 0xFF,
    MOST_MEMBERS = 32,
    LONGEST_KEY_OR_VALUE = 256
};

/* Lower-case hex, followed by a dash or the end. */
static bool read_field(spb_str text, size_t at, uint8_t *bytes, size_t size) {
    size_t end = at + 2 * size;
    for (size_t i = at; i < end; i++)
        if (spb_is_upper(text.ptr[i]))
            return false;
    return (end == text.len || text.ptr[end] == '-') &&
           spb_hex_decode((spb_str){text.ptr + at, 2 * size}, bytes, size);
}

bool spb_parse_traceparent(spb_str text, spb_context *context) {
    spb_trace_id trace;
    uint8_t version, span[sizeof(spb_span_id)], flags;
    *context = (spb_context){0};
    text = spb_str_trim(text);
    if (text.len < LENGTH || !read_field(text, 0, &version, 1) ||
        !read_field(text, TRACE_ID_AT, trace.bytes, sizeof trace.bytes) ||
        !read_field(text, SPAN_ID_AT, span, sizeof span) || !read_field(text, FLAGS_AT, &flags, 1))
        return false;
    /* Only later versions may have more fields. */
    if (version == INVALID_VERSION || (version == 0 && text.len > LENGTH) || spb_trace_id_is_zero(&trace) ||
        !spb_load_big_endian(span))
        return false;
    *context = (spb_context){trace, spb_load_big_endian(span), flags & (SPB_FLAG_SAMPLED | SPB_FLAG_RANDOM)};
    return true;
}

const char *spb_format_traceparent(char out[SPB_TRACEPARENT_SIZE], const spb_context *context) {
    out[0] = '\0';
    if (!context->span_id)
        return out;
    out[0] = out[1] = '0';
    spb_trace_id_text(out + TRACE_ID_AT, &context->trace_id);
    spb_span_id_text(out + SPAN_ID_AT, context->span_id);
    spb_hex_encode(out + FLAGS_AT, &context->flags, 1);
    out[TRACE_ID_AT - 1] = out[SPAN_ID_AT - 1] = out[FLAGS_AT - 1] = '-';
    out[LENGTH] = '\0';
    return out;
}

static bool is_member(spb_str member) {
    spb_str value = member, key = spb_str_split(&value, '=');
    for (size_t i = 0; i < key.len; i++)
        if (spb_is_upper(key.ptr[i]) ||
            !(spb_is_alnum(key.ptr[i]) || (i > 0 && spb_is_one_of(key.ptr[i], "_-*/@"))))
            return false;
    for (size_t i = 0; i < value.len; i++)
        if (value.ptr[i] < ' ' || value.ptr[i] > '~' || value.ptr[i] == '=')
            return false;
    return key.len && key.len <= LONGEST_KEY_OR_VALUE && value.len && value.len <= LONGEST_KEY_OR_VALUE;
}

spb_str spb_checked_tracestate(spb_str text) {
    spb_str rest = text = spb_str_trim(text);
    /* Callers put the result in a header, which a line end would break out of. */
    bool valid = text.len && text.len <= (size_t)MOST_MEMBERS * 2 * (LONGEST_KEY_OR_VALUE + 2) &&
                 !memchr(text.ptr, '\n', text.len) && !memchr(text.ptr, '\r', text.len);
    for (int members = 0; valid && rest.len;) {
        spb_str member = spb_str_trim(spb_str_split(&rest, ','));
        valid = !member.len || (++members <= MOST_MEMBERS && is_member(member));
    }
    return valid ? text : SPB_STR("");
}
