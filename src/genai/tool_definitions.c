#include "genai/tool_definitions.h"

#define SCHEMA "parameters|input_schema|parameters_json_schema"

static bool fits(const spb_value *tool) {
    spb_type description = spb_exactly(tool, "description")->type;
    const spb_value *parameters = spb_exactly(tool, "parameters"), *schema = spb_peek(tool, SCHEMA);
    return spb_exactly(tool, "type")->type == SPB_STRING && spb_exactly(tool, "name")->type == SPB_STRING &&
           (description == SPB_STRING || description == SPB_NULL) &&
           (parameters->type == SPB_MAP || (parameters->type == SPB_NULL && schema == &spb_null));
}

static bool add_definition(spb_translation *state, spb_builder *tools, const spb_value *source) {
    spb_object outer = {source, 0}, wrapped = {spb_peek(source, "function|tool_spec|custom"), 0};
    spb_object *tool = wrapped.map->type == SPB_MAP ? &wrapped : &outer;
    const spb_value *type = spb_take_text(&outer, "type"), *name = spb_take_text(tool, "name");
    /* A provider's own tool, such as web_search, has only a type. */
    if (!name->count)
        name = source->type == SPB_STRING ? source : spb_word_in(spb_text(type), "function") ? name : type;
    if (!name->count)
        return false;
    spb_value schema = spb_json_unwrap(&state->work->json, state->arena, spb_peek(tool->map, SCHEMA));
    if (schema.type == SPB_MAP)
        spb_take(tool, SCHEMA);
    if (schema.count == 1 && spb_get(&schema, "json")->type == SPB_MAP) /* Bedrock. */
        schema = *spb_get(&schema, "json");
    spb_member members[] = {SPB_MEMBER("type", type->count ? *type : SPB_CONSTANT("function")),
                            SPB_MEMBER("name", *name),
                            SPB_MEMBER("description", *spb_take_text(tool, "description")),
                            SPB_MEMBER("parameters", schema.type == SPB_MAP ? schema : spb_null)};
    spb_push_item(state->arena, tools, spb_compact_map(state->arena, members, SPB_COUNT(members)));
    if (tool == &wrapped) {
        spb_place(&outer, wrapped.map);
        spb_leave_rest(state, tool);
    }
    spb_leave_rest(state, &outer);
    return true;
}

static void add_entry(spb_translation *state, spb_builder *tools, const spb_value *given) {
    spb_value entry = spb_json_unwrap(&state->work->json, state->arena, given);
    spb_object group = {&entry, 0};
    const spb_value *declared = spb_take(&group, "function_declarations");
    if (fits(&entry)) {
        spb_push_item(state->arena, tools, entry);
    } else if (declared->type == SPB_ARRAY) {
        for (uint32_t i = 0; i < declared->count; i++)
            if (!add_definition(state, tools, spb_item(declared, i)))
                spb_leave(state, spb_item(declared, i));
        spb_leave_rest(state, &group);
    } else if (!add_definition(state, tools, &entry)) {
        spb_leave(state, &entry);
    }
}

bool spb_translate_tool_definitions(spb_translation *state, const spb_value *source, spb_value *definitions) {
    spb_builder tools = {0};
    if (source->type == SPB_MAP)
        add_entry(state, &tools, source);
    for (uint32_t i = 0; i < spb_item_count(source); i++)
        add_entry(state, &tools, &source->as.items[i]);
    *definitions = spb_built_array(&tools);
    return tools.count || (source->type == SPB_ARRAY && !source->count);
}
