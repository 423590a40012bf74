/* Span names and titles, which backends index and show, and which applications build from user input. */
#include "base/utf8.h"
#include "genai/operations.h"
#include "policy/gate.h"

enum {
    LONGEST_NAME = 128,
    SHORTEST_MASKED_RUN = 5
};

#define ELLIPSIS "…"

static bool has_long_digit_run(spb_str text) {
    /* Any such run covers one of every so many bytes, and most names have no digit at all. */
    for (size_t at = SHORTEST_MASKED_RUN - 1; at < text.len; at += SHORTEST_MASKED_RUN) {
        size_t start = at, end = at;
        while (end < text.len && spb_is_digit(text.ptr[end]))
            end++;
        while (end > at && start > 0 && spb_is_digit(text.ptr[start - 1]))
            start--;
        if (end - start >= SHORTEST_MASKED_RUN)
            return true;
    }
    return false;
}

/* Routes, our own marks and the span's model keep their digits. */
static bool keeps_digits(const spb_span *span, spb_str word) {
    return memchr(word.ptr, '/', word.len) || spb_str_icontains(word, SPB_STR(SPB_REDACTED)) ||
           spb_str_eq(word, spb_text_of(&span->attrs, SPB_KEY_REQUEST_MODEL)) ||
           spb_str_eq(word, spb_text_of(&span->attrs, SPB_KEY_RESPONSE_MODEL));
}

/* "Refund order 8812034" is prose; "checkout_v20260630" is an identifier. */
static spb_str mask_digit_runs(spb_arena *arena, const spb_span *span, spb_str name) {
    if (!has_long_digit_run(name) || !memchr(name.ptr, ' ', name.len))
        return name;
    spb_str masked = spb_arena_copy(arena, name);
    for (spb_str rest = masked; rest.len;) {
        spb_str word = spb_str_split(&rest, ' ');
        if (!has_long_digit_run(word) || keeps_digits(span, word))
            continue;
        for (size_t start = 0, end = 0; start < word.len; start = ++end) {
            while (end < word.len && spb_is_digit(word.ptr[end]))
                end++;
            if (end - start >= SHORTEST_MASKED_RUN)
                memset((char *)word.ptr + start, '#', end - start);
        }
    }
    return masked;
}

static spb_str capped(spb_arena *arena, spb_str name) {
    if (name.len <= LONGEST_NAME)
        return name;
    return spb_arena_join(arena, spb_utf8_prefix(name, SIZE_MAX, LONGEST_NAME - (sizeof ELLIPSIS - 1)),
                          SPB_STR(ELLIPSIS), SPB_STR(""));
}

static spb_str generic_name(const spb_span *span) {
    spb_str operation = spb_operations[spb_operation_of(span)].name;
    return operation.len ? operation : span->parent ? SPB_STR("step") : SPB_STR("run");
}

void spb_guard_names(spb_gate *gate, spb_span *span, const spb_screening *screening) {
    bool repeats_content = screening->name_repeats_content;
    bool generic = gate->policy->mapping->names == SPB_NAMES_GENERIC;
    spb_attr *title = span->llm || generic ? spb_find(&span->attrs, SPB_KEY_SITE_TITLE) : NULL;
    if (title && (title->class != SPB_METADATA || title->value.type != SPB_STRING))
        title = NULL;
    gate->counters->n[SPB_N_NAMES_REPLACED] += repeats_content;
    if (generic || repeats_content) {
        if (title)
            spb_attrs_remove(&span->attrs, title);
        title = NULL;
        if (!span->name_is_ours)
            span->name = SPB_STR("");
    }
    if (!span->name.len && (generic || repeats_content || !gate->passing_through))
        span->name = generic_name(span);
    else if (!screening->name_is_scanned)
        span->name = spb_redact_text(&gate->redactor, span->name);
    if (gate->passing_through)
        return;
    span->name =
        capped(gate->arena, span->name_is_ours ? span->name : mask_digit_runs(gate->arena, span, span->name));
    if (title)
        title->value =
            spb_string(capped(gate->arena, mask_digit_runs(gate->arena, span, spb_text(&title->value))));
}
