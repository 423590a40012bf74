/* Monocle describes a span by numbered entities, and keeps its input, output and usage in events. */
#include "genai/gleaning.h"
#include "genai/operations.h"
#include "genai/providers.h"
#include "genai/translation.h"

enum {
    MOST_ENTITIES = 4
};

static spb_str text_named(const spb_attrs *attrs, spb_str name) {
    const spb_attr *attr = spb_unread_attr(attrs, name);
    return attr ? spb_text(&attr->value) : SPB_STR("");
}

/* The name of the first entity whose type starts with `kind`. `rest` is what follows that in the type. */
static spb_str entity_name(spb_gleaning *gleaning, spb_str kind, spb_str *rest) {
    const spb_attrs *attrs = &gleaning->span->attrs;
    for (int number = 1; number <= MOST_ENTITIES; number++) {
        *rest = text_named(attrs, spb_arena_printf(gleaning->arena, "entity.%d.type", number));
        if (spb_str_strip(rest, kind))
            return text_named(attrs, spb_arena_printf(gleaning->arena, "entity.%d.name", number));
    }
    *rest = SPB_STR("");
    return *rest;
}

static spb_operation operation_of(const spb_span *span, spb_str type) {
    static const spb_operation operations[] = {SPB_OP_CHAT,    SPB_OP_CHAT,      SPB_OP_TOOL,
                                               SPB_OP_AGENT,   SPB_OP_RETRIEVAL, SPB_OP_EMBEDDINGS,
                                               SPB_OP_WORKFLOW};
    /* Under a framework's span, that of the model's API is empty and would count the call again. */
    if (span->event_count && spb_str_ends(type, SPB_STR(".modelapi")))
        type.len -= sizeof ".modelapi" - 1;
    int index = spb_word_index(type, "inference|inference.framework|agentic.tool.invocation|"
                                     "agentic.invocation|retrieval|embedding|workflow");
    return index < 0 ? SPB_OP_NONE : operations[index];
}

static void describe_entities(spb_gleaning *gleaning, spb_operation operation) {
    spb_attrs *attrs = &gleaning->span->attrs;
    spb_str rest, kind = operation == SPB_OP_TOOL       ? SPB_STR("tool.")
                         : operation == SPB_OP_AGENT    ? SPB_STR("agent.")
                         : operation == SPB_OP_WORKFLOW ? SPB_STR("workflow.")
                                                        : SPB_STR("model.");
    if (operation == SPB_OP_RETRIEVAL)
        return;
    spb_add_text(gleaning->arena, attrs, spb_operations[operation].subject,
                 entity_name(gleaning, kind, &rest));
    entity_name(gleaning, SPB_STR("inference."), &rest);
    spb_add_text(gleaning->arena, attrs, SPB_KEY_PROVIDER, spb_known_provider(rest));
}

/* A message is JSON text such as {"user": "Hello"}. Null for Python's own spelling of that, which older
 * releases wrote. Other text stays as it is. */
static spb_value message_from(spb_gleaning *gleaning, const spb_value *text) {
    spb_value parsed = spb_json_unwrap(&gleaning->work->json, gleaning->arena, text);
    if (spb_member_count(&parsed) != 1 ||
        !spb_word_in(parsed.as.members[0].key, "system|developer|user|human|assistant|model|ai|tool"))
        return spb_str_starts(spb_text(text), SPB_STR("{'")) ? spb_null : *text;
    spb_member members[] = {SPB_MEMBER("role", spb_string(parsed.as.members[0].key)),
                            SPB_MEMBER("content", parsed.as.members[0].value)};
    return spb_compact_map(gleaning->arena, members, SPB_COUNT(members));
}

static bool make_messages(spb_gleaning *gleaning, spb_value *value) {
    spb_value list = spb_json_unwrap(&gleaning->work->json, gleaning->arena, value);
    spb_builder messages = {0};
    for (uint32_t i = 0; i < (list.type == SPB_ARRAY ? list.count : 1); i++) {
        spb_value message = message_from(gleaning, list.type == SPB_ARRAY ? spb_item(&list, i) : value);
        if (message.type == SPB_NULL)
            return false;
        spb_push_item(gleaning->arena, &messages, message);
    }
    *value = spb_built_array(&messages);
    return true;
}

static void read_usage(spb_gleaning *gleaning, const spb_event *event) {
    spb_builder members = {0};
    for (uint32_t i = 0; i < event->attrs.count; i++)
        spb_push_member(gleaning->arena, &members, spb_attr_name(&event->attrs.items[i]),
                        event->attrs.items[i].value);
    spb_value facts = spb_built_map(&members);
    gleaning->usage = spb_usage_from(&facts);
    spb_add_converted(gleaning->arena, &gleaning->span->attrs, SPB_KEY_FINISH_REASONS,
                      spb_get(&facts, "finish_reason"));
}

static void read_event(spb_gleaning *gleaning, spb_event *event, spb_operation operation) {
    int side = spb_word_index(event->name, "data.input|data.output");
    if (spb_word_in(event->name, "metadata"))
        read_usage(gleaning, event);
    for (uint32_t i = 0; side >= 0 && i < event->attrs.count; i++) {
        spb_attr *attr = &event->attrs.items[i];
        if (!spb_word_in(spb_attr_name(attr), "input|query|question|response|output"))
            continue;
        if ((operation != SPB_OP_CHAT && operation != SPB_OP_AGENT) || make_messages(gleaning, &attr->value))
            spb_take_payload(gleaning, event, attr, side ? SPB_SLOT_OUTPUT : SPB_SLOT_INPUT);
        return;
    }
}

/* Scopes are the application's own data, and a span's source is a path in somebody's home. */
static void guard_fields(spb_gleaning *gleaning) {
    spb_attrs *attrs = &gleaning->span->attrs;
    spb_str session = text_named(attrs, SPB_STR("scope.agentic.session"));
    for (uint32_t i = 0; i < attrs->count; i++) {
        spb_attr *attr = &attrs->items[i];
        spb_str name = spb_attr_name(attr);
        if (!attr->key && !attr->flags &&
            (spb_str_starts(name, SPB_STR("scope.")) || spb_str_eq(name, SPB_STR("span_source"))))
            *attr = spb_site_attr(name, SPB_UNKNOWN, attr->value);
    }
    if (!spb_find(attrs, SPB_KEY_CONVERSATION_ID))
        spb_add_text(gleaning->arena, attrs, SPB_KEY_CONVERSATION_ID, session);
}

void spb_glean_monocle(spb_gleaning *gleaning) {
    spb_span *span = gleaning->span;
    if (!spb_unread_attr(&span->attrs, SPB_STR("monocle_apptrace.version")) &&
        !spb_unread_attr(&span->attrs, SPB_STR("entity.1.type")))
        return;
    guard_fields(gleaning);
    spb_operation operation = operation_of(span, text_named(&span->attrs, SPB_STR("span.type")));
    if (!operation || spb_find(&span->attrs, SPB_KEY_OPERATION))
        return;
    spb_set_operation(gleaning->arena, span, operation);
    describe_entities(gleaning, operation);
    for (uint32_t i = 0; i < span->event_count; i++)
        read_event(gleaning, &span->events[i], operation);
}
