#include "formats/span_fields.h"

#include "formats/reader.h"
#include "genai/documents.h"
#include "genai/evaluation.h"
#include "genai/failure.h"
#include "genai/messages.h"
#include "genai/providers.h"
#include "model/coerce.h"

/* The fields with a meaning of their own. Those with a key need nothing but conversion. */
#define FIELDS(X)                                                    \
    X(STATUS, "status", SPB_NO_KEY)                                  \
    X(ERROR, "error", SPB_NO_KEY)                                    \
    X(RESULT, "result", SPB_NO_KEY)                                  \
    X(ARGUMENTS, "arguments", SPB_NO_KEY)                            \
    X(PROMPT, "rendered_prompt", SPB_NO_KEY)                         \
    X(COMPLETION, "completion", SPB_NO_KEY)                          \
    X(MESSAGES, "messages", SPB_NO_KEY)                              \
    X(MODEL, "model", SPB_NO_KEY)                                    \
    X(FINISH_REASON, "finish_reason", SPB_NO_KEY)                    \
    X(PROMPT_REF, "rendered_prompt_ref", SPB_NO_KEY)                 \
    X(COMPLETION_REF, "completion_ref", SPB_NO_KEY)                  \
    X(ORIGINAL_QUERY, "query.original", SPB_NO_KEY)                  \
    X(REWRITTEN_QUERY, "query.rewritten", SPB_NO_KEY)                \
    X(QUERY, "query", SPB_NO_KEY)                                    \
    X(INDEX, "index.name", SPB_NO_KEY)                               \
    X(TOP_K, "top_k", SPB_NO_KEY)                                    \
    X(PROMPT_ID, "prompt.id", SPB_KEY_PROMPT_NAME)                   \
    X(PROMPT_VERSION, "prompt.version", SPB_KEY_SITE_PROMPT_VERSION) \
    X(TIER, "user.tier", SPB_KEY_SITE_USER_TIER)                     \
    X(LOCALE, "user.locale", SPB_KEY_SITE_USER_LOCALE)               \
    X(CHANNEL, "channel", SPB_KEY_SITE_CHANNEL)                      \
    X(BUILT_AT, "index.built_at", SPB_KEY_SITE_INDEX_BUILT_AT)       \
    X(SCHEMA, "schema", SPB_KEY_SITE_SCHEMA)                         \
    X(VALID, "valid", SPB_KEY_SITE_VALID)                            \
    X(REPAIRS, "repair_attempts", SPB_KEY_SITE_REPAIR_ATTEMPTS)

enum {
#define X(id, name, key) id,
    FIELDS(X)
#undef X
    FIELD_COUNT
};

static const struct {
    spb_str name;
    spb_key key;
} known[FIELD_COUNT] = {
#define X(id, name, key) {SPB_STR_INIT(name), key},
    FIELDS(X)
#undef X
};

typedef struct description {
    spb_arena *arena;
    spb_span *span;
    const spb_value *waiting[FIELD_COUNT]; /* What nothing has placed yet; &spb_null for the rest. */
    spb_builder result_parts;              /* The result.* fields, less that prefix. */
} description;

static const spb_value *take(description *state, int field) {
    const spb_value *value = state->waiting[field];
    state->waiting[field] = &spb_null;
    return value;
}

static int field_named(spb_str name) {
    int field = 0;
    while (field < FIELD_COUNT && !spb_str_eq(name, known[field].name))
        field++;
    for (int other = 0; field == FIELD_COUNT && other < FIELD_COUNT; other++)
        if (spb_same_name(name, known[other].name))
            field = other;
    return field;
}

static void sort_field(description *state, const spb_member *member) {
    spb_str name = member->key;
    int field = spb_str_starts(name, SPB_STR("gen_ai.")) ? FIELD_COUNT : field_named(name);
    if (field < FIELD_COUNT && known[field].key)
        spb_add_converted(state->arena, &state->span->attrs, known[field].key, &member->value);
    else if (field < FIELD_COUNT && spb_is_missing(state->waiting[field]))
        state->waiting[field] = &member->value;
    else if (spb_str_strip(&name, SPB_STR("result.")))
        spb_push_member(state->arena, &state->result_parts, name, member->value);
    else
        spb_add_field(state->arena, &state->span->attrs, name, &member->value);
}

static bool has(const description *state, int field) {
    return !spb_is_missing(state->waiting[field]);
}

static spb_operation infer_operation(const description *state) {
    const spb_attrs *attrs = &state->span->attrs;
    if (spb_find(attrs, SPB_KEY_TOOL_NAME))
        return SPB_OP_TOOL;
    if (spb_str_istarts(state->span->name, SPB_STR("retrieval")) || has(state, INDEX))
        return SPB_OP_RETRIEVAL;
    bool has_model = spb_find(attrs, SPB_KEY_REQUEST_MODEL) || spb_find(attrs, SPB_KEY_RESPONSE_MODEL) ||
                     has(state, MODEL);
    bool has_prompt = has(state, PROMPT) || has(state, PROMPT_REF) || has(state, MESSAGES) ||
                      spb_find(attrs, SPB_KEY_INPUT_MESSAGES);
    return has_model || has_prompt ? SPB_OP_CHAT : SPB_OP_NONE;
}

/* An application's own error.type may be the error's text. */
static void check_error_type(spb_arena *arena, spb_span *span) {
    spb_attr *given = spb_find(&span->attrs, SPB_KEY_ERROR_TYPE);
    if (!given)
        return;
    spb_value type = given->value;
    spb_attrs_remove(&span->attrs, given);
    spb_mark_failed(arena, span, spb_text(&type));
    if (!spb_find(&span->attrs, SPB_KEY_ERROR_TYPE))
        spb_add_site(arena, &span->attrs, spb_keys[SPB_KEY_ERROR_TYPE].name, SPB_CONTENT, &type);
}

static void describe_failure(description *state) {
    spb_span *span = state->span;
    check_error_type(state->arena, span);
    spb_read_error(state->arena, span, take(state, ERROR));
    if (spb_read_status(state->arena, span, state->waiting[STATUS]))
        take(state, STATUS);
    const spb_value *valid = spb_value_of(&span->attrs, SPB_KEY_SITE_VALID);
    if (valid->type == SPB_BOOL && !valid->as.boolean)
        spb_mark_failed(state->arena, span, SPB_STR(""));
}

static void describe_retrieval(description *state) {
    spb_arena *arena = state->arena;
    spb_attrs *attrs = &state->span->attrs;
    spb_add_converted(arena, attrs, SPB_KEY_DATA_SOURCE_ID, take(state, INDEX));
    spb_add_converted(arena, attrs, SPB_KEY_TOP_K, take(state, TOP_K));
    int issued = has(state, REWRITTEN_QUERY) ? REWRITTEN_QUERY : has(state, QUERY) ? QUERY : ORIGINAL_QUERY;
    spb_add_converted(arena, attrs, SPB_KEY_SITE_ORIGINAL_QUERY, state->waiting[ORIGINAL_QUERY]);
    if (state->waiting[issued]->type == SPB_STRING)
        spb_add_converted(arena, attrs, SPB_KEY_QUERY_TEXT, take(state, issued));
    take(state, ORIGINAL_QUERY);
    spb_add_documents(arena, state->span, known[RESULT].name, take(state, RESULT));
}

static void describe_tool_call(description *state) {
    spb_attrs *attrs = &state->span->attrs;
    spb_offer(state->arena, attrs, SPB_KEY_TOOL_ARGUMENTS, known[ARGUMENTS].name, take(state, ARGUMENTS));
    spb_value result = *take(state, RESULT);
    if (spb_is_missing(&result) && state->result_parts.count) {
        result = spb_built_map(&state->result_parts);
        state->result_parts = (spb_builder){0};
    }
    spb_offer(state->arena, attrs, SPB_KEY_TOOL_RESULT, known[RESULT].name, &result);
}

static void describe_model(description *state) {
    spb_attrs *attrs = &state->span->attrs;
    spb_str provider, model;
    if (state->waiting[MODEL]->type != SPB_STRING || spb_find(attrs, SPB_KEY_REQUEST_MODEL))
        return;
    spb_split_model_id(spb_as_text(state->arena, take(state, MODEL)), &provider, &model);
    spb_add_text(state->arena, attrs, SPB_KEY_REQUEST_MODEL, model);
    if (!spb_find(attrs, SPB_KEY_PROVIDER))
        spb_add_text(state->arena, attrs, SPB_KEY_PROVIDER, provider);
}

static void describe_messages(description *state) {
    spb_arena *arena = state->arena;
    spb_span *span = state->span;
    if (spb_is_label(spb_text(state->waiting[FINISH_REASON])) &&
        !spb_find(&span->attrs, SPB_KEY_FINISH_REASONS))
        spb_add_converted(arena, &span->attrs, SPB_KEY_FINISH_REASONS, take(state, FINISH_REASON));
    if (!spb_find(&span->attrs, SPB_KEY_INPUT_MESSAGES)) {
        int field = has(state, MESSAGES) ? MESSAGES : PROMPT;
        const spb_value *prompt = take(state, field);
        if (field == PROMPT && spb_text(prompt).len)
            spb_add_prompt_text(arena, span, spb_text(prompt));
        else
            spb_offer(arena, &span->attrs, SPB_KEY_INPUT_MESSAGES, known[field].name, prompt);
    }
    if (!spb_find(&span->attrs, SPB_KEY_OUTPUT_MESSAGES)) {
        const spb_value *completion = take(state, COMPLETION);
        if (spb_text(completion).len)
            spb_add_completion_text(arena, span, spb_text(completion));
        else
            spb_offer(arena, &span->attrs, SPB_KEY_OUTPUT_MESSAGES, known[COMPLETION].name, completion);
    }
}

/* A query string may hold a signature, and a data: URI the text itself. */
static void add_reference(description *state, int field, spb_key key) {
    spb_str rest = spb_text(state->waiting[field]), reference = spb_str_split(&rest, '?');
    if (!reference.len || reference.len > 1024 || memchr(reference.ptr, ' ', reference.len) ||
        spb_str_istarts(reference, SPB_STR("data:")))
        return;
    take(state, field);
    spb_add_text(state->arena, &state->span->attrs, key, reference);
}

static void add_unplaced(description *state) {
    spb_attrs *attrs = &state->span->attrs;
    for (int field = 0; field < FIELD_COUNT; field++) {
        bool surely_content = field == PROMPT || field == COMPLETION || field == MESSAGES ||
                              field == ARGUMENTS || field == RESULT;
        if (has(state, field))
            spb_add_site(state->arena, attrs, known[field].name, surely_content ? SPB_CONTENT : SPB_UNKNOWN,
                         state->waiting[field]);
    }
    const spb_member *parts = state->result_parts.entries;
    for (uint32_t i = 0; i < state->result_parts.count; i++) {
        spb_str name = spb_arena_join(state->arena, SPB_STR("result."), parts[i].key, SPB_STR(""));
        spb_add_site(state->arena, attrs, name, SPB_UNKNOWN, &parts[i].value);
    }
}

void spb_describe_span(spb_arena *arena, spb_span *span, const spb_value *fields, spb_operation operation) {
    description state = {.arena = arena, .span = span};
    for (int field = 0; field < FIELD_COUNT; field++)
        state.waiting[field] = &spb_null;
    spb_attrs_reserve(arena, &span->attrs, spb_member_count(fields) + 6);
    for (uint32_t i = 0; i < spb_member_count(fields); i++)
        sort_field(&state, &fields->as.members[i]);

    spb_operation stated = spb_operation_of(span);
    operation = stated ? stated : operation ? operation : infer_operation(&state);
    spb_set_operation(arena, span, operation);
    describe_failure(&state);
    if (operation == SPB_OP_RETRIEVAL)
        describe_retrieval(&state);
    else if (operation == SPB_OP_TOOL)
        describe_tool_call(&state);
    else if (operation != SPB_OP_NONE)
        describe_model(&state);
    if (spb_is_inference(operation) || operation == SPB_OP_AGENT || operation == SPB_OP_WORKFLOW)
        describe_messages(&state);
    add_reference(&state, PROMPT_REF, SPB_KEY_SITE_PROMPT_REF);
    add_reference(&state, COMPLETION_REF, SPB_KEY_SITE_COMPLETION_REF);
    add_unplaced(&state);
}

void spb_add_other_fields(spb_arena *arena, spb_span *span, const spb_value *others) {
    const spb_value *error = spb_get(others, "error");
    spb_read_error(arena, span, error);
    spb_read_status(arena, span, spb_get(others, "status"));
    spb_value rest = spb_other_members(arena, others, &error, span->status == SPB_STATUS_ERROR);
    spb_add_fields(arena, &span->attrs, SPB_STR(""), &rest);
}
