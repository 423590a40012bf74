#include "genai/shape.h"

#include "genai/documents.h"
#include "genai/messages.h"
#include "genai/tool_definitions.h"

static bool translate(spb_translation *state, const spb_span *span, const spb_attr *attr, spb_value *shaped) {
    spb_key key = attr->key;
    if (spb_keys[key].type != SPB_AS_ANY)
        return spb_convert(state->arena, key, &attr->value, shaped);
    spb_value source = spb_json_unwrap(&state->work->json, state->arena, &attr->value);
    *shaped = source;
    switch (key) {
    case SPB_KEY_INPUT_MESSAGES:
    case SPB_KEY_OUTPUT_MESSAGES:
        return spb_translate_messages(state, span, &source, key == SPB_KEY_OUTPUT_MESSAGES, shaped);
    case SPB_KEY_SYSTEM_INSTRUCTIONS:
        return spb_translate_instructions(state, &source, shaped);
    case SPB_KEY_DOCUMENTS:
        return spb_translate_documents(state->arena, &source, shaped);
    case SPB_KEY_TOOL_DEFINITIONS:
        return spb_translate_tool_definitions(state, &source, shaped);
    case SPB_KEY_TOOL_RESULT:
        return span->status != SPB_STATUS_ERROR;
    default:
        return true;
    }
}

/* What a request held beside its messages has a key of its own, unless the span fills that already. */
static void offer_beside(spb_translation *state, spb_attrs *attrs, spb_key key, spb_value value) {
    if (!value.count || spb_find(attrs, key))
        spb_leave(state, &value);
    else
        spb_add_converted(state->arena, attrs, key, &value);
}

static void add_unplaced(spb_translation *state, spb_attrs *attrs, spb_key key) {
    offer_beside(state, attrs, SPB_KEY_SYSTEM_INSTRUCTIONS, state->system);
    offer_beside(state, attrs, SPB_KEY_TOOL_DEFINITIONS, spb_built_array(&state->tools));
    spb_value unplaced = spb_built_array(&state->unplaced);
    spb_str name = spb_keys[key].name;
    spb_str_strip(&name, SPB_STR("gen_ai."));
    if (unplaced.count)
        spb_add_site(state->arena, attrs,
                     spb_arena_join(state->arena, SPB_STR("unplaced."), name, SPB_STR("")), SPB_CONTENT,
                     &unplaced);
}

void spb_shape_content(spb_workspace *work, const spb_span *span, spb_attrs *attrs, uint32_t index) {
    spb_translation state = {.work = work, .arena = &work->arena};
    spb_attr *attr = &attrs->items[index];
    spb_value shaped;
    if (translate(&state, span, attr, &shaped)) {
        *attr = spb_known_attr(attr->key, shaped);
        add_unplaced(&state, attrs, attr->key);
    } else {
        *attr = spb_site_attr(spb_attr_name(attr), SPB_CONTENT,
                              spb_json_unwrap(&work->json, &work->arena, &attr->value));
    }
}
