/* What callers say about a step. All of it is copied, and little else is done on their threads. */
#include <math.h>

#include "api/exporter.h"
#include "base/time.h"
#include "base/utf8.h"
#include "genai/evaluation.h"
#include "genai/failure.h"

enum {
    /* Far above the policy's usual limit; it bounds the search for a key that is set again. */
    MOST_ATTRIBUTES = 1024,
    LONGEST_TEXT = 4 << 20
};

/* Locks the step if it is to take more. One that has outgrown the queue will be dropped whole. */
static bool enter(spb_step *step) {
    if (!step || !step->recording->recorded || spb_is_inherited(step->recording->exporter))
        return false;
    pthread_mutex_lock(&step->lock);
    if ((int64_t)step->arena.reserved <= step->recording->exporter->config.live.queue_bytes)
        return true;
    pthread_mutex_unlock(&step->lock);
    return false;
}

static void leave(spb_step *step) {
    pthread_mutex_unlock(&step->lock);
}

static spb_str own(spb_step *step, spb_str text) {
    spb_str repaired = spb_utf8_repair(&step->arena, text);
    return repaired.ptr == text.ptr ? spb_arena_copy(&step->arena, text) : repaired;
}

spb_str spb_step_own_text(spb_step *step, const char *text) {
    spb_str whole = spb_cstr(text);
    if (whole.len <= LONGEST_TEXT)
        return own(step, whole);
    /* No request has room for more. The policy cuts it further, after redacting it. */
    return spb_arena_join(&step->arena,
                          spb_utf8_repair(&step->arena, spb_utf8_prefix(whole, SIZE_MAX, LONGEST_TEXT)),
                          SPB_STR("…"), SPB_STR(""));
}

static bool is_same_key(const spb_attr *a, const spb_attr *b) {
    return a->key == b->key &&
           (a->key || (a->flags == b->flags && spb_str_eq(spb_attr_name(a), spb_attr_name(b))));
}

/* Lets what was added after the first `count` attributes replace an earlier value of its key. */
static void keep_last(spb_attrs *attrs, uint32_t count) {
    if (attrs->count == count)
        return;
    for (uint32_t i = 0; i < count; i++) {
        if (is_same_key(&attrs->items[i], &attrs->items[count])) {
            attrs->items[i] = attrs->items[count];
            attrs->count = count;
            return;
        }
    }
    if (count >= MOST_ATTRIBUTES) {
        attrs->count = count;
        attrs->dropped++;
    }
}

/* Sets the attribute, and unlocks the step. */
static void leave_with(spb_step *step, const char *key, spb_value value) {
    spb_attrs *attrs = &step->span.attrs;
    uint32_t count = attrs->count;
    spb_str name = spb_cstr(key);
    spb_key known = spb_key_named(name);
    if (!known)
        known = spb_key_once_named(name);
    step->span.llm |= spb_str_starts(name, SPB_STR("gen_ai."));
    if (spb_str_starts(name, SPB_STR("spanbridge."))) {
        spb_add_field(&step->arena, attrs, own(step, name), &value);
    } else if (known) {
        spb_add_converted(&step->arena, attrs, known, &value);
    } else if (name.len) {
        spb_add_foreign(&step->arena, attrs, own(step, name), value);
        step->has_other_keys = true;
    }
    keep_last(attrs, count);
    leave(step);
}

void spb_step_set_text(spb_step *step, const char *key, const char *value) {
    if (value && enter(step))
        leave_with(step, key, spb_string(spb_step_own_text(step, value)));
}

void spb_step_set_int(spb_step *step, const char *key, int64_t value) {
    if (enter(step))
        leave_with(step, key, spb_int(value));
}

void spb_step_set_double(spb_step *step, const char *key, double value) {
    if (enter(step))
        leave_with(step, key, spb_double(value));
}

void spb_step_set_bool(spb_step *step, const char *key, bool value) {
    if (enter(step))
        leave_with(step, key, spb_bool(value));
}

void spb_step_set_texts(spb_step *step, const char *key, const char *const *values, size_t count) {
    spb_builder items = {0};
    if (!values || !enter(step))
        return;
    for (size_t i = 0; i < count; i++)
        spb_push_item(&step->arena, &items, spb_string(spb_step_own_text(step, values[i])));
    leave_with(step, key, spb_built_array(&items));
}

void spb_step_set_content(spb_step *step, const char *key, const char *text) {
    if (!key || !key[0] || !text || !enter(step))
        return;
    uint32_t count = step->span.attrs.count;
    spb_value value = spb_string(spb_step_own_text(step, text));
    spb_add_site(&step->arena, &step->span.attrs, spb_step_own_text(step, key), SPB_CONTENT, &value);
    keep_last(&step->span.attrs, count);
    leave(step);
}

void spb_step_set_times(spb_step *step, int64_t start, int64_t end) {
    if (!enter(step))
        return;
    step->span.start = start > 0 ? start : step->span.start;
    step->span.end = end > 0 ? end : step->span.end;
    leave(step);
}

void spb_step_set_usage(spb_step *step, int64_t input_tokens, int64_t output_tokens) {
    if (!enter(step))
        return;
    /* Backends add up gen_ai.usage.* over a trace, so totals of other steps must not go there. */
    bool own_usage =
        step->kind == SPB_STEP_MODEL || step->kind == SPB_STEP_EMBEDDINGS || step->kind == SPB_STEP_AGENT;
    if (input_tokens >= 0)
        spb_set(&step->arena, &step->span.attrs, own_usage ? SPB_KEY_INPUT_TOKENS : SPB_KEY_SITE_TOKENS_IN,
                spb_int(input_tokens));
    if (output_tokens >= 0)
        spb_set(&step->arena, &step->span.attrs, own_usage ? SPB_KEY_OUTPUT_TOKENS : SPB_KEY_SITE_TOKENS_OUT,
                spb_int(output_tokens));
    leave(step);
}

void spb_step_fail(spb_step *step, const char *type, const char *message) {
    if (!enter(step))
        return;
    spb_attr *earlier = type ? spb_find(&step->span.attrs, SPB_KEY_ERROR_TYPE) : NULL;
    if (earlier)
        spb_attrs_remove(&step->span.attrs, earlier);
    spb_mark_failed(&step->arena, &step->span, spb_step_own_text(step, type));
    step->span.status_message = spb_step_own_text(step, message);
    leave(step);
}

void spb_step_add_score(spb_step *step, const char *name, double score, const char *label) {
    if (!name || !name[0] || !enter(step))
        return;
    spb_value number = spb_double(score), word = spb_string(spb_step_own_text(step, label));
    int64_t time = step->span.end ? step->span.end : spb_ticks() + step->recording->clock_offset;
    spb_add_evaluation(&step->arena, &step->span,
                       &(spb_evaluation){.name = spb_step_own_text(step, name),
                                         .time = time,
                                         .score = isfinite(score) ? &number : NULL,
                                         .label = label ? &word : NULL});
    leave(step);
}

void spb_step_set_input(spb_step *step, const char *text) {
    if (text && enter(step)) {
        step->input = spb_step_own_text(step, text);
        leave(step);
    }
}

void spb_step_set_output(spb_step *step, const char *text) {
    if (text && enter(step)) {
        step->output = spb_step_own_text(step, text);
        leave(step);
    }
}

void spb_step_add_message(spb_step *step, const char *role, const char *text) {
    if (role && text && enter(step)) {
        spb_push_member(&step->arena, &step->messages, spb_step_own_text(step, role),
                        spb_string(spb_step_own_text(step, text)));
        leave(step);
    }
}
