#include "formats/app_span.h"

#include "base/overlap.h"
#include "genai/documents.h"
#include "genai/evaluation.h"
#include "genai/failure.h"
#include "genai/providers.h"
#include "genai/request.h"

enum {
    LONGEST_IDENTIFIER = 160
};

spb_str spb_identifier(const spb_value *value) {
    spb_str text = spb_str_trim(spb_text(value));
    return text.len && text.len <= LONGEST_IDENTIFIER && !memchr(text.ptr, ' ', text.len) ? text
                                                                                          : SPB_STR("");
}

static bool reads_as_sentence(spb_str name) {
    bool blank = false, unusual = false;
    for (size_t i = 0; i < name.len; i++) {
        blank |= spb_is_space(name.ptr[i]) ||
                 (unsigned char)name.ptr[i] >= 0x80; /* Not all scripts have blanks. */
        unusual |= spb_is_digit(name.ptr[i]) || name.ptr[i] == '?';
    }
    return blank && (unusual || name.len >= SPB_OVERLAP_BYTES);
}

void spb_set_named_operation(spb_arena *arena, spb_span *span, spb_operation operation) {
    spb_set_operation(arena, span, operation);
    if ((operation == SPB_OP_TOOL || operation == SPB_OP_AGENT || operation == SPB_OP_WORKFLOW) &&
        !reads_as_sentence(span->name))
        spb_add_text(arena, &span->attrs, spb_operations[operation].subject, span->name);
}

void spb_add_model(spb_arena *arena, spb_span *span, spb_str provider, spb_str model) {
    spb_str prefix;
    if (provider.len)
        provider = spb_provider_name(provider);
    spb_str bare;
    spb_split_model_id(model, &prefix, &bare);
    /* Behind a gateway the prefix is part of the model's name. */
    if (!provider.len || spb_str_eq(provider, prefix)) {
        provider = prefix;
        model = bare;
    }
    spb_add_text(arena, &span->attrs, SPB_KEY_PROVIDER, provider);
    spb_add_text(arena, &span->attrs, SPB_KEY_REQUEST_MODEL, model);
}

void spb_add_parameters(spb_arena *arena, spb_span *span, spb_str name, const spb_value *parameters) {
    if (spb_add_request_settings(arena, &span->attrs, parameters) || parameters->type != SPB_MAP)
        spb_add_unknown(arena, &span->attrs, name, parameters);
}

static void add_once(spb_arena *arena, spb_span *span, spb_key key, const spb_value *value) {
    if (value->count && !spb_find(&span->attrs, key))
        spb_add_text(arena, &span->attrs, key, spb_identifier(value));
}

#define RESPONSE_FIELDS(X)            \
    X(RESPONSE_ID, "id")              \
    X(OBJECT, "object")               \
    X(MODEL, "model")                 \
    X(MODEL_NAME, "model_name")       \
    X(MODEL_VERSION, "model_version") \
    X(CHOICES, "choices")             \
    X(CANDIDATES, "candidates")       \
    X(FINISH_REASON, "finish_reason") \
    X(STOP_REASON, "stop_reason")
SPB_DECLARE_FIELDS(RESPONSE_FIELDS, response_names, RESPONSE_COUNT);

void spb_add_response_facts(spb_arena *arena, spb_span *span, const spb_value *response) {
    const spb_value *found[RESPONSE_COUNT];
    if (!spb_member_count(response))
        return;
    spb_pick(response, response_names, RESPONSE_COUNT, found);
    const spb_value *choices = spb_either(found[CHOICES], found[CANDIDATES]),
                    *reason = spb_either(found[FINISH_REASON], found[STOP_REASON]);
    /* An application's own answer may have an `id` or a `model` too. */
    if (!choices->count && !reason->count && !found[MODEL_NAME]->count &&
        !spb_word_in(spb_text(found[OBJECT]), "response|list"))
        return;
    add_once(arena, span, SPB_KEY_RESPONSE_ID, found[RESPONSE_ID]);
    add_once(arena, span, SPB_KEY_RESPONSE_MODEL,
             spb_either(found[MODEL], spb_either(found[MODEL_NAME], found[MODEL_VERSION])));
    spb_builder reasons = {0};
    for (uint32_t i = 0; i < spb_item_count(choices) || !i; i++) {
        if (spb_item_count(choices))
            reason = spb_get(spb_item(choices, i), "finish_reason");
        if (reason->type == SPB_MAP) /* LangSmith's JavaScript wrapper stores the last chunk here. */
            reason = spb_get(reason, "finish_reason");
        if (spb_is_label(spb_text(reason)))
            spb_push_item(arena, &reasons, *reason);
    }
    if (reasons.count && !spb_find(&span->attrs, SPB_KEY_FINISH_REASONS))
        spb_add(arena, &span->attrs, SPB_KEY_FINISH_REASONS, spb_built_array(&reasons));
}

static bool is_empty(const spb_value *value) {
    return spb_is_container(value) ? !value->count : spb_is_missing(value);
}

static const spb_value *unless_empty(const spb_value *value) {
    return is_empty(value) ? &spb_null : value;
}

/* The value of a map's only member, if that has one of the names. */
static const spb_value *unboxed(const spb_value *value, const char *names) {
    return spb_member_count(value) == 1 ? spb_either(spb_peek(value, names), value) : value;
}

static void add_retrieval(spb_arena *arena, spb_span *span, const spb_value *input, const spb_value *output) {
    const spb_value *query = unboxed(input, "query|input|question");
    if (query->type == SPB_STRING && !spb_json_looks_structured(spb_text(query)))
        spb_add_converted(arena, &span->attrs, SPB_KEY_QUERY_TEXT, query);
    else
        spb_offer(arena, &span->attrs, SPB_KEY_SITE_INPUT, SPB_STR("input"), input);
    spb_add_documents(arena, span, SPB_STR("output"), unboxed(output, "documents|output"));
}

/* LangChain's tools give a whole message, whose content is the result. */
static const spb_value *open_tool_message(spb_arena *arena, spb_span *span, const spb_value *output) {
    const spb_value *message = spb_has(output, "lc") ? spb_get(output, "kwargs") : output,
                    *id = spb_get(message, "tool_call_id"), *content = spb_get(message, "content");
    if (!id->count || content == &spb_null)
        return output;
    if (spb_word_in(spb_text(spb_get(message, "status")), "error"))
        spb_mark_failed(arena, span, SPB_STR(""));
    add_once(arena, span, SPB_KEY_TOOL_CALL_ID, id);
    spb_value rest = spb_other_members(arena, message, &content, 1);
    spb_add_unknown(arena, &span->attrs, SPB_STR("tool_message"), &rest);
    return content;
}

void spb_add_input_output(spb_arena *arena, spb_span *span, spb_operation operation, const spb_value *input,
                          const spb_value *output) {
    bool chat = spb_is_inference(operation) || operation == SPB_OP_AGENT || operation == SPB_OP_WORKFLOW,
         tool = operation == SPB_OP_TOOL;
    input = tool ? input : unless_empty(input);
    output = tool ? open_tool_message(arena, span, output) : unless_empty(output);
    if (operation == SPB_OP_RETRIEVAL) {
        add_retrieval(arena, span, input, output);
        return;
    }
    spb_offer(arena, &span->attrs,
              chat   ? SPB_KEY_INPUT_MESSAGES
              : tool ? SPB_KEY_TOOL_ARGUMENTS
                     : SPB_KEY_SITE_INPUT,
              SPB_STR("input"), input);
    spb_offer(arena, &span->attrs,
              chat   ? SPB_KEY_OUTPUT_MESSAGES
              : tool ? SPB_KEY_TOOL_RESULT
                     : SPB_KEY_SITE_OUTPUT,
              SPB_STR("output"), output);
}

void spb_add_known_usage(spb_arena *arena, spb_span *span, const spb_usage *usage) {
    if (usage->n[SPB_USED_INPUT] > 0 || usage->n[SPB_USED_OUTPUT] > 0 || usage->n[SPB_USED_CACHE_READ] > 0)
        spb_add_usage(arena, &span->attrs, usage);
}

void spb_add_known_cost(spb_arena *arena, spb_span *span, const spb_value *cost) {
    double usd;
    if (cost->type != SPB_NULL && spb_as_double(cost, &usd) && usd > 0)
        spb_add(arena, &span->attrs, SPB_KEY_SITE_COST, spb_double(usd));
}

void spb_add_first_chunk(spb_arena *arena, spb_span *span, const spb_value *time) {
    int64_t first;
    if (time->type != SPB_NULL && span->start && spb_as_time(time, &first) && first >= span->start)
        spb_add(arena, &span->attrs, SPB_KEY_TIME_TO_FIRST_CHUNK,
                spb_double((double)(first - span->start) / (double)SPB_SECOND));
}

void spb_add_word(spb_arena *arena, spb_attrs *attrs, spb_str name, const spb_value *value) {
    if (!is_empty(value))
        spb_add_site(arena, attrs, name,
                     value->type < SPB_STRING || spb_identifier(value).len ? SPB_METADATA : SPB_UNKNOWN,
                     value);
}

void spb_add_unknown(spb_arena *arena, spb_attrs *attrs, spb_str name, const spb_value *value) {
    if (!is_empty(value))
        spb_add_site(arena, attrs, name, SPB_UNKNOWN, value);
}

void spb_add_unpicked(spb_arena *arena, spb_attrs *attrs, const spb_value *record, const spb_value **found,
                      size_t found_count) {
    spb_value others = spb_other_members(arena, record, found, found_count);
    for (uint32_t i = 0; i < others.count; i++)
        spb_add_unknown(arena, attrs, others.as.members[i].key, &others.as.members[i].value);
}

void spb_add_metadata(spb_arena *arena, spb_attrs *attrs, const spb_value *metadata) {
    if (metadata->type != SPB_MAP)
        spb_add_unknown(arena, attrs, SPB_STR("metadata"), metadata);
    for (uint32_t i = 0; i < spb_member_count(metadata); i++) {
        const spb_member *member = &metadata->as.members[i];
        spb_add_unknown(arena, attrs, spb_arena_join(arena, SPB_STR("metadata."), member->key, SPB_STR("")),
                        &member->value);
    }
}
