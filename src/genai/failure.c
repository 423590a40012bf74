#include "genai/failure.h"

#include "model/coerce.h"

static bool is_code(spb_str text) {
    for (size_t i = 0; i < text.len; i++)
        if (!spb_is_alnum(text.ptr[i]) && !spb_is_one_of(text.ptr[i], "_.-:"))
            return false;
    return text.len > 0 && text.len <= 64;
}

void spb_mark_failed(spb_arena *arena, spb_span *span, spb_str code) {
    span->status = SPB_STATUS_ERROR;
    if (is_code(code) && !spb_find(&span->attrs, SPB_KEY_ERROR_TYPE))
        spb_add_text(arena, &span->attrs, SPB_KEY_ERROR_TYPE, code);
}

static bool read_bare_status(spb_arena *arena, spb_span *span, const spb_value *status) {
    int64_t code;
    spb_str word = spb_as_text(arena, status);
    if (spb_as_int(status, &code)) {
        if (code >= 400 && code < 600)
            spb_mark_failed(arena, span, word);
        return code >= 100 && code < 600;
    }
    if (spb_word_in(word, "ok|success|succeeded|successful|completed|complete|done|unset"))
        return true;
    bool timed_out = spb_word_in(word, "timeout|timed_out|timed out|timedout");
    if (!timed_out && !spb_word_in(word, "error|errored|failed|failure|fail|exception|status_code_error"))
        return false;
    spb_mark_failed(arena, span, timed_out ? SPB_STR("timeout") : SPB_STR(""));
    return true;
}

/* The "error" of "error: no seats" and the "500" of "500 Internal Server Error", but not of "500 rows". */
static spb_str leading_status(spb_str text) {
    if (text.len > 4 && spb_is_digit(text.ptr[0]) && text.ptr[3] == ' ' &&
        spb_lower(text.ptr[4]) != text.ptr[4])
        return spb_str_head(text, 3);
    return spb_str_split(&text, ':');
}

bool spb_read_status(spb_arena *arena, spb_span *span, const spb_value *status) {
    if (status->type == SPB_NULL)
        return false;
    if (read_bare_status(arena, span, status))
        return true;
    spb_value part = status->type == SPB_MAP
                         ? *spb_either(spb_get(status, "code"), spb_get(status, "status_code"))
                         : spb_string(leading_status(spb_text(status)));
    read_bare_status(arena, span, &part);
    return false;
}

/* The class in "TimeoutError: no answer" or "RateLimitError('slow down')". Free text gives nothing, not
 * even a single word of it. */
static spb_str leading_class_name(spb_str text) {
    spb_str name = {text.ptr, 0};
    while (name.len < text.len &&
           (spb_is_alnum(text.ptr[name.len]) || spb_is_one_of(text.ptr[name.len], "_.")))
        name.len++;
    if (name.len < text.len && !spb_is_one_of(text.ptr[name.len], ":("))
        return SPB_STR("");
    bool class_name = (spb_str_ends(name, SPB_STR("Error")) && name.len > 5) ||
                      (spb_str_ends(name, SPB_STR("Exception")) && name.len > 9) ||
                      spb_str_ends(name, SPB_STR("Timeout"));
    return class_name ? name : SPB_STR("");
}

void spb_read_error(spb_arena *arena, spb_span *span, const spb_value *error) {
    if (!spb_is_truthy(error) || spb_word_in(spb_text(error), "none|null"))
        return;
    int64_t number;
    spb_str code =
        spb_as_int(error, &number) && number > 1 && number < 1000 ? spb_as_text(arena, error) : SPB_STR("");
    spb_str text = code.len ? SPB_STR("") : spb_text(error);
    if (spb_is_container(error)) {
        const spb_value *named =
            spb_either(spb_get(error, "type"), spb_either(spb_get(error, "code"), spb_get(error, "class")));
        code = spb_as_text(arena, named);
        if (!code.len)
            code = leading_class_name(spb_text(spb_get(error, "name")));
        text = spb_text(spb_get(error, "message"));
        spb_add(arena, &span->attrs, SPB_KEY_SITE_ERROR, *error);
    }
    span->status_message = text;
    spb_mark_failed(arena, span, code.len ? code : leading_class_name(text));
}
