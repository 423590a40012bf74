#include "genai/vocabulary.h"

#include "base/table.h"
#include "genai/evaluation.h"
#include "genai/gleaning.h"
#include "genai/operations.h"
#include "genai/revision.h"
#include "model/coerce.h"

spb_value spb_unquote(spb_workspace *work, const spb_value *value) {
    spb_str text = spb_text(value);
    spb_value parsed;
    spb_error ignored;
    if (text.len < 2 || text.ptr[0] != '"' || text.ptr[text.len - 1] != '"')
        return *value;
    if (!memchr(text.ptr, '\\', text.len))
        return spb_string((spb_str){text.ptr + 1, text.len - 2});
    return spb_json_parse(&work->json, &work->arena, text, &parsed, &ignored) == SPB_OK ? parsed : *value;
}

/* Our own output lists which of its names hold content. Jaeger and Zipkin give the list back as JSON text. */
static void adopt_content_keys(spb_workspace *work, spb_attrs *attrs, spb_attr *listed) {
    spb_table content = {0};
    listed->value = spb_json_unwrap(&work->json, &work->arena, &listed->value);
    for (uint32_t i = 0; i < spb_item_count(&listed->value); i++)
        spb_table_count(&content, &work->arena, spb_text(&listed->value.as.items[i]), 1);
    for (uint32_t i = 0; i < attrs->count; i++) {
        spb_attr *attr = &attrs->items[i];
        if (!attr->key && attr->class == SPB_FOREIGN && spb_table_find(&content, spb_attr_name(attr)))
            attr->class = SPB_UNKNOWN;
    }
}

/* Makes the attributes of our own output, read again, what they were before they left. */
static void adopt_marks(spb_workspace *work, const spb_mapping *mapping, spb_attrs *attrs) {
    spb_attr *listed = spb_find(attrs, SPB_KEY_CONTENT_KEYS);
    if (listed)
        adopt_content_keys(work, attrs, listed);
    for (uint32_t i = 0; i < attrs->count; i++) {
        spb_attr *attr = &attrs->items[i];
        spb_str name = spb_attr_name(attr);
        if (!attr->key && !attr->flags && spb_str_strip(&name, mapping->site_prefix))
            spb_name_as_site(attr, name);
    }
}

static bool has_llm_term(const spb_attrs *attrs) {
    spb_str rest;
    for (uint32_t i = 0; i < attrs->count; i++) {
        const spb_attr *attr = &attrs->items[i];
        spb_str name = spb_attr_name(attr);
        if (attr->class == SPB_FOREIGN && !attr->flags &&
            (spb_str_starts(name, SPB_STR("gen_ai.")) || (!attr->key && spb_llm_term(name, &rest))))
            return true;
    }
    return false;
}

static void survey_span(spb_workspace *work, const spb_mapping *mapping, spb_span *span) {
    adopt_marks(work, mapping, &span->attrs);
    span->llm = span->llm || has_llm_term(&span->attrs);
    for (uint32_t i = 0; i < span->event_count; i++) {
        spb_event *event = &span->events[i];
        adopt_marks(work, mapping, &event->attrs);
        span->llm =
            span->llm || spb_str_starts(event->name, SPB_STR("gen_ai.")) || has_llm_term(&event->attrs);
    }
    for (uint32_t i = 0; i < span->link_count; i++) {
        adopt_marks(work, mapping, &span->links[i].attrs);
        span->llm = span->llm || has_llm_term(&span->links[i].attrs);
    }
}

/* The events that once carried one message each. Gives its role, or nothing for another event. */
static spb_str role_of_event(spb_str name) {
    if (spb_str_eq(name, SPB_STR("gen_ai.choice")))
        return SPB_STR("assistant");
    spb_str role = spb_str_strip(&name, SPB_STR("gen_ai.")) ? spb_str_split(&name, '.') : SPB_STR("");
    return spb_str_eq(name, SPB_STR("message")) ? role : SPB_STR("");
}

static void add_message_field(spb_workspace *work, spb_builder *message, spb_str name,
                              const spb_value *source) {
    bool body = spb_word_in(name, "gen_ai.event.content|event.body|body|message");
    bool structured =
        body || spb_word_in(name, "tool_calls") || spb_str_starts(spb_text(source), SPB_STR("[{\""));
    spb_value value = structured ? spb_json_unwrap(&work->json, &work->arena, source) : *source;
    for (uint32_t i = 0; body && i < spb_member_count(&value); i++)
        if (!spb_word_in(value.as.members[i].key, "message") || spb_child(&value, i)->type == SPB_MAP)
            add_message_field(work, message, value.as.members[i].key, spb_child(&value, i));
        else
            spb_push_member(&work->arena, message, SPB_STR("content"), *spb_child(&value, i));
    if (!(body && value.type == SPB_MAP) &&
        !spb_word_in(name, "gen_ai.system|gen_ai.provider.name|event.name|index"))
        spb_push_member(&work->arena, message, body ? SPB_STR("content") : name, value);
}

static void take_message(spb_gleaning *gleaning, const spb_event *event, spb_str role) {
    spb_builder members = {0};
    for (uint32_t i = 0; i < event->attrs.count; i++) {
        const spb_attr *attr = &event->attrs.items[i];
        spb_str name = spb_attr_name(attr);
        bool answers_call = spb_str_eq(name, SPB_STR("id")) && spb_str_eq(role, SPB_STR("tool"));
        add_message_field(gleaning->work, &members, answers_call ? SPB_STR("tool_call_id") : name,
                          &attr->value);
    }
    spb_value message = spb_built_map(&members);
    if (!spb_has(&message, "role"))
        spb_push_member(gleaning->arena, &members, SPB_STR("role"), spb_string(role));
    spb_push_item(gleaning->arena, &gleaning->event_messages[spb_str_ends(event->name, SPB_STR("choice"))],
                  spb_built_map(&members));
}

/* Pydantic AI's first instrumentation wrote the events as one attribute of JSON text. */
static void take_listed_messages(spb_gleaning *gleaning) {
    spb_attr *listed = spb_unread_attr(&gleaning->span->attrs, SPB_STR("events"));
    if (!listed)
        return;
    spb_value list = spb_json_unwrap(&gleaning->work->json, gleaning->arena, &listed->value);
    for (uint32_t i = 0; i < spb_item_count(&list) || !i; i++)
        if (!role_of_event(spb_text(spb_get(spb_item(&list, i), "event.name"))).len)
            return;
    for (uint32_t i = 0; i < list.count; i++) {
        const spb_value *item = spb_item(&list, i);
        spb_event event = {.name = spb_text(spb_get(item, "event.name"))};
        for (uint32_t k = 0; k < item->count; k++)
            spb_add_site(gleaning->arena, &event.attrs, item->as.members[k].key, SPB_CONTENT,
                         spb_child(item, k));
        take_message(gleaning, &event, role_of_event(event.name));
    }
    spb_attrs_remove(&gleaning->span->attrs, listed);
}

/* On a tool's span, Strands writes the arguments as a tool's message and the result as a choice. */
static void take_tool_payload(spb_gleaning *gleaning, spb_event *event) {
    if (spb_word_in(event->name, "gen_ai.tool.message"))
        spb_take_payload(gleaning, event, spb_unread_attr(&event->attrs, SPB_STR("content")), SPB_SLOT_INPUT);
    else if (spb_word_in(event->name, "gen_ai.choice"))
        spb_take_payload(gleaning, event, spb_unread_attr(&event->attrs, SPB_STR("message")),
                         SPB_SLOT_OUTPUT);
}

/* Moves the content that an event carries on the span's behalf to the span, to be gleaned there. */
static void hoist_content(spb_arena *arena, spb_span *span, spb_event *event) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < event->attrs.count; i++) {
        spb_attr attr = event->attrs.items[i];
        if (attr.class == SPB_FOREIGN && spb_word_in(spb_attr_name(&attr), "gen_ai.prompt|gen_ai.completion"))
            spb_add_attr(arena, &span->attrs, attr);
        else
            event->attrs.items[kept++] = attr;
    }
    event->attrs.count = kept;
}

/* A Zipkin annotation or a Jaeger log has no other place for its text than the name. */
static void guard_event_name(spb_arena *arena, spb_event *event) {
    if (spb_is_plain_name(event->name))
        return;
    spb_add_attr(arena, &event->attrs,
                 spb_site_attr(SPB_STR("event.text"), SPB_CONTENT, spb_string(event->name)));
    event->name = SPB_STR("log");
}

static void translate_events(spb_gleaning *gleaning) {
    spb_span *span = gleaning->span;
    bool takes_messages = span->event_count && !gleaning->ours && spb_operation_of(span) != SPB_OP_TOOL;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < span->event_count; i++) {
        spb_event *event = &span->events[i];
        spb_str role = role_of_event(event->name);
        if (role.len && takes_messages) {
            take_message(gleaning, event, role);
            continue;
        }
        if (role.len && !gleaning->ours)
            take_tool_payload(gleaning, event);
        bool of_gen_ai = spb_str_starts(event->name, SPB_STR("gen_ai.")) && !spb_is_evaluation(event);
        if (event->attrs.count && spb_str_starts(event->name, SPB_STR("gen_ai.content.")))
            hoist_content(gleaning->arena, span, event);
        spb_glean_attrs(gleaning->work, &event->attrs,
                        of_gen_ai || spb_word_in(event->name, "new_token|data.input|data.output"));
        guard_event_name(gleaning->arena, event);
        span->events[kept++] = *event;
    }
    span->event_count = kept;
}

/* genai-0.1 names a workflow as an agent, and we move an agent's provider under the site namespace there. */
static void undo_revision(spb_span *span) {
    spb_operation operation = spb_operation_of(span);
    bool unnamed_workflow = operation == SPB_OP_WORKFLOW && !spb_find(&span->attrs, SPB_KEY_WORKFLOW_NAME);
    for (uint32_t i = 0; (operation == SPB_OP_AGENT || operation == SPB_OP_WORKFLOW) && i < span->attrs.count;
         i++) {
        spb_attr *attr = &span->attrs.items[i];
        if (attr->value.type != SPB_STRING || attr->class != SPB_FOREIGN)
            continue;
        if (unnamed_workflow && attr->key == SPB_KEY_AGENT_NAME)
            *attr = spb_known_attr(SPB_KEY_WORKFLOW_NAME, attr->value);
        else if (attr->flags == SPB_ATTR_SITE && spb_str_eq(spb_attr_name(attr), SPB_STR("provider.name")))
            *attr = spb_known_attr(SPB_KEY_PROVIDER, attr->value);
    }
}

static bool has_unread_names(const spb_attrs *attrs) {
    for (uint32_t i = 0; i < attrs->count; i++)
        if (!attrs->items[i].key && !attrs->items[i].flags)
            return true;
    return false;
}

static void translate_span(spb_workspace *work, spb_span *span) {
    spb_gleaning gleaning = {.work = work,
                             .arena = &work->arena,
                             .span = span,
                             .ours = span->emitter &&
                                     spb_str_eq(span->emitter->scope_name, SPB_STR("spanbridge")),
                             .usage = SPB_NO_USAGE};
    if (span->emitter && spb_str_eq(span->emitter->scope_schema_url, spb_schema_url(SPB_SEMCONV_GENAI_0_1)))
        undo_revision(span);
    if (span->llm && !gleaning.ours) {
        spb_glean_monocle(&gleaning);
        take_listed_messages(&gleaning);
    }
    translate_events(&gleaning);
    for (uint32_t i = 0; i < span->link_count; i++)
        spb_glean_attrs(work, &span->links[i].attrs, false);
    spb_glean_span(&gleaning);
    if (span->llm)
        spb_conclude(&gleaning);
}

static void glean_shared(spb_workspace *work, spb_attrs *attrs) {
    attrs->items = spb_arena_clone(&work->arena, attrs->items, attrs->count * sizeof *attrs->items);
    attrs->count = attrs->capacity = attrs->items ? attrs->count : 0;
    spb_glean_attrs(work, attrs, false);
    /* Only a span's content is shaped. */
    for (uint32_t i = 0; i < attrs->count; i++)
        if (attrs->items[i].flags & SPB_ATTR_RAW)
            attrs->items[i] =
                spb_site_attr(spb_attr_name(&attrs->items[i]), SPB_CONTENT, attrs->items[i].value);
}

static const spb_emitter *translate_emitter(spb_workspace *work, const spb_emitter *source) {
    if (!source || (!has_llm_term(&source->resource) && !has_llm_term(&source->scope_attrs)))
        return source;
    spb_emitter *emitter = spb_arena_clone(&work->arena, source, sizeof *source);
    if (emitter) {
        glean_shared(work, &emitter->resource);
        glean_shared(work, &emitter->scope_attrs);
    }
    return emitter;
}

void spb_translate_vocabularies(spb_workspace *work, const spb_mapping *mapping, spb_trace *trace) {
    const spb_emitter *source = NULL, *translated = NULL;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        survey_span(work, mapping, &trace->spans[i]);
        trace->has_llm |= trace->spans[i].llm;
    }
    for (uint32_t i = 0; trace->has_llm && i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        if (span->emitter != source)
            translated = translate_emitter(work, source = span->emitter);
        span->emitter = translated;
        if (span->llm || span->event_count || span->link_count || has_unread_names(&span->attrs))
            translate_span(work, span);
    }
}
