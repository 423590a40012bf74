/* A trace's tool calls: from their spans, and from the model's messages where a tool has no spans. */
#include "base/table.h"
#include "model/coerce.h"
#include "replay/extract.h"

typedef struct finder {
    spb_extraction *state;
    spb_arena *arena;
    spb_table requests, responses; /* From a call's id to the message part, a const spb_value *. */
    spb_table asked;               /* The canonical forms of the calls that a model asked for. */
    spb_table traced;              /* The names of the tools that have spans. */
    spb_table said;                /* The lacks that are noted. */
    spb_builder calls;
} finder;

typedef void part_visitor(finder *found, const spb_value *part);

static void visit_parts(finder *found, spb_key key, const char *type, part_visitor *visit) {
    const spb_trace *trace = &found->state->trace;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        if (!spb_is_inference(spb_operation_of(&trace->spans[i])))
            continue;
        const spb_value *messages = spb_value_of(&trace->spans[i].attrs, key);
        for (uint32_t m = 0; m < spb_item_count(messages); m++) {
            const spb_value *parts = spb_get(spb_item(messages, m), "parts");
            for (uint32_t p = 0; p < spb_item_count(parts); p++)
                if (spb_word_in(spb_text(spb_get(spb_item(parts, p), "type")), type))
                    visit(found, spb_item(parts, p));
        }
    }
}

static void index_part(finder *found, spb_table *table, const spb_value *part) {
    spb_str id = spb_text(spb_get(part, "id"));
    const spb_value **slot =
        id.len ? spb_table_ensure(table, found->arena, id, sizeof(const spb_value *)) : NULL;
    if (slot)
        *slot = part;
}

static void index_request(finder *found, const spb_value *part) {
    index_part(found, &found->requests, part);
    spb_table_count(
        &found->asked, found->arena,
        spb_canonical(found->state->work, spb_text(spb_get(part, "name")), spb_get(part, "arguments")), 1);
}

static void index_response(finder *found, const spb_value *part) {
    index_part(found, &found->responses, part);
}

static spb_value part_field(finder *found, const spb_table *table, spb_str id, spb_str field) {
    const spb_value *const *part = spb_table_find(table, id);
    return part ? spb_json_unwrap(&found->state->work->json, found->arena, spb_member_named(*part, field))
                : spb_null;
}

static void lacks(finder *found, bool needed, const char *what, spb_str tool) {
    spb_str text = spb_arena_printf(found->arena, "the %s of a call to %.*s", what, SPB_PRINT(tool));
    if (!spb_table_find(&found->said, text))
        spb_note_lack(found->state, needed, text);
    spb_table_count(&found->said, found->arena, text, 1);
}

static void add_call(finder *found, spb_str name, spb_value arguments, spb_member outcome) {
    if (arguments.type == SPB_NULL) {
        lacks(found, false, "arguments", name);
        arguments = spb_map(NULL, 0);
    }
    spb_push_item(found->arena, &found->calls,
                  SPB_OBJECT(found->arena, SPB_FIELD("name", spb_string(name)),
                             SPB_FIELD("arguments", arguments), outcome));
}

static spb_value failure_of(finder *found, const spb_span *span) {
    spb_value message = spb_string(span->status_message);
    for (uint32_t i = 0; i < span->event_count && spb_is_missing(&message); i++)
        message = *spb_value_of(&span->events[i].attrs, SPB_KEY_EXCEPTION_MESSAGE);
    spb_value detail = spb_value_under(found->state->work, span, "error|result|output|outputs|output.value");
    return SPB_OBJECT(found->arena, SPB_FIELD("type", *spb_value_of(&span->attrs, SPB_KEY_ERROR_TYPE)),
                      SPB_FIELD("message", *spb_either(&message, &detail)));
}

static bool was_asked(finder *found, spb_str name, const spb_value *arguments) {
    return spb_table_find(&found->asked, spb_canonical(found->state->work, name, arguments)) != NULL;
}

/* A program passes what its model asks for, but tracers record that as Python's repr, or in a wrapper. */
static spb_value arguments_of(finder *found, const spb_span *span, spb_str name, spb_str id) {
    spb_value recorded =
        spb_value_under(found->state->work, span, "gen_ai.tool.call.arguments|arguments|input|input.value");
    spb_value asked = part_field(found, &found->requests, id, SPB_STR("arguments"));
    if (recorded.type != SPB_MAP)
        return asked.type == SPB_NULL ? recorded : asked;
    if (was_asked(found, name, &recorded))
        return recorded;
    const spb_value *positional = spb_get(&recorded, "args"), *named = spb_get(&recorded, "kwargs");
    if (positional->type == SPB_ARRAY && !positional->count && named->type == SPB_MAP)
        return *named;
    return recorded.count == 1 && was_asked(found, name, spb_child(&recorded, 0)) ? *spb_child(&recorded, 0)
                                                                                  : recorded;
}

static void add_span_call(finder *found, const spb_span *span) {
    spb_workspace *work = found->state->work;
    spb_str name = spb_text_of(&span->attrs, SPB_KEY_TOOL_NAME),
            id = spb_text_of(&span->attrs, SPB_KEY_TOOL_CALL_ID);
    if (!name.len) {
        lacks(found, true, "name", SPB_STR("a tool"));
        return;
    }
    spb_table_count(&found->traced, found->arena, name, 1);
    spb_value arguments = arguments_of(found, span, name, id);
    spb_value result = spb_value_under(work, span, "gen_ai.tool.call.result|result|output|output.value");

    if (result.type == SPB_NULL)
        result = part_field(found, &found->responses, id, SPB_STR("response"));
    if (span->status == SPB_STATUS_ERROR)
        add_call(found, name, arguments, SPB_FIELD("error", failure_of(found, span)));
    else if (result.type == SPB_NULL)
        lacks(found, true, "result", name);
    else
        add_call(found, name, arguments, SPB_FIELD("result", result));
}

/* A request that nothing answers may be the run's last word, as with structured output. */
static void add_requested_call(finder *found, const spb_value *part) {
    spb_str name = spb_text(spb_get(part, "name"));
    if (!name.len || spb_table_find(&found->traced, name))
        return;
    spb_value result =
        part_field(found, &found->responses, spb_text(spb_get(part, "id")), SPB_STR("response"));
    if (result.type == SPB_NULL)
        lacks(found, false, "result", name);
    else
        add_call(found, name,
                 spb_json_unwrap(&found->state->work->json, found->arena, spb_get(part, "arguments")),
                 SPB_FIELD("result", result));
}

spb_value spb_extract_tool_calls(spb_extraction *state) {
    finder found = {.state = state, .arena = &state->work->arena};
    visit_parts(&found, SPB_KEY_OUTPUT_MESSAGES, "tool_call", index_request);
    visit_parts(&found, SPB_KEY_INPUT_MESSAGES, "tool_call_response", index_response);
    for (uint32_t i = 0; i < state->trace.span_count; i++)
        if (spb_operation_of(&state->trace.spans[i]) == SPB_OP_TOOL)
            add_span_call(&found, &state->trace.spans[i]);
    visit_parts(&found, SPB_KEY_OUTPUT_MESSAGES, "tool_call", add_requested_call);
    return spb_built_array(&found.calls);
}
