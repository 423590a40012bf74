#include "genai/revision.h"

#include "genai/operations.h"
#include "model/coerce.h"

spb_str spb_schema_url(spb_semconv semconv) {
    return semconv == SPB_SEMCONV_GENAI_0_1
               ? SPB_STR("https://opentelemetry.io/schemas/semconv-genai-dev/0.1.0-dev")
               : SPB_STR("https://opentelemetry.io/schemas/1.41.1");
}

static void rename_attr(spb_attr *attr, spb_str name, uint8_t flags) {
    attr->name = name.ptr;
    attr->name_len = (uint32_t)name.len;
    attr->flags = flags;
}

/* Finish reasons move from the messages to one positional list. */
static void move_finish_reasons(spb_arena *arena, spb_span *span) {
    spb_attr *attr = spb_find(&span->attrs, SPB_KEY_OUTPUT_MESSAGES);
    if (!attr || attr->value.type != SPB_ARRAY)
        return;
    spb_value messages = spb_container_clone(arena, &attr->value);
    spb_builder reasons = {0};
    bool any_known = false;
    for (uint32_t i = 0; i < messages.count; i++) {
        const spb_value *message = spb_child(&attr->value, i), *reason = spb_get(message, "finish_reason");
        spb_builder members = {0};
        for (uint32_t k = 0; k < spb_member_count(message); k++)
            if (spb_child(message, k) != reason)
                spb_push_member(arena, &members, message->as.members[k].key, *spb_child(message, k));
        *spb_writable_child(&messages, i) = spb_built_map(&members);
        bool known = spb_text(reason).len && !spb_word_in(spb_text(reason), "unknown");
        spb_push_item(arena, &reasons, known ? *reason : SPB_CONSTANT("error"));
        any_known |= known;
    }
    attr->value = messages;
    if (any_known && !spb_find(&span->attrs, SPB_KEY_FINISH_REASONS))
        spb_add(arena, &span->attrs, SPB_KEY_FINISH_REASONS, spb_built_array(&reasons));
}

static bool is_gone_from_internal_agents(spb_key key) {
    return key == SPB_KEY_PROVIDER || key == SPB_KEY_AGENT_ID || key == SPB_KEY_AGENT_VERSION ||
           key == SPB_KEY_CACHE_READ_TOKENS || key == SPB_KEY_CACHE_CREATION_TOKENS;
}

static void revise_attr(spb_arena *arena, const spb_span *span, spb_operation operation, spb_attr *attr) {
    spb_key key = attr->key;
    spb_str name = spb_key_revised_name(key);
    int64_t whole;
    if ((operation == SPB_OP_AGENT || operation == SPB_OP_WORKFLOW) && span->kind == SPB_KIND_INTERNAL &&
        is_gone_from_internal_agents(key)) {
        rename_attr(attr, spb_str_from(spb_keys[key].name, sizeof "gen_ai." - 1), SPB_ATTR_SITE);
        return;
    }
    if (key == SPB_KEY_TOP_K && spb_as_int(&attr->value, &whole))
        attr->value = spb_int(whole);
    else if (key == SPB_KEY_PROVIDER && spb_str_eq(spb_text(&attr->value), SPB_STR("mistral_ai")))
        attr->value = SPB_CONSTANT("mistral");
    if ((key == SPB_KEY_TOP_K && operation != SPB_OP_RETRIEVAL) ||
        (key == SPB_KEY_SITE_PROMPT_VERSION && attr->class != SPB_METADATA))
        return;
    if (key == SPB_KEY_WORKFLOW_NAME &&
        (operation != SPB_OP_WORKFLOW || spb_find(&span->attrs, SPB_KEY_AGENT_NAME))) {
        rename_attr(attr, SPB_STR("workflow.name"), SPB_ATTR_SITE);
    } else if (name.len) {
        if (key == SPB_KEY_SITE_PROMPT_VERSION)
            attr->value = spb_string(spb_as_text(arena, &attr->value));
        rename_attr(attr, name, 0);
    }
}

void spb_revise_span(spb_arena *arena, spb_span *span) {
    spb_operation operation = spb_operation_of(span);
    if (operation == SPB_OP_RETRIEVAL)
        span->kind = SPB_KIND_INTERNAL;
    move_finish_reasons(arena, span);
    for (uint32_t i = 0; i < span->attrs.count; i++)
        revise_attr(arena, span, operation, &span->attrs.items[i]);
}
