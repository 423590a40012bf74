#include "genai/parts.h"

#include "json/write.h"

static spb_value content_part(spb_arena *arena, spb_value type, spb_str text) {
    spb_member members[] = {SPB_MEMBER("type", type), SPB_MEMBER("content", spb_string(text))};
    return spb_compact_map(arena, members, SPB_COUNT(members));
}

spb_value spb_text_part(spb_arena *arena, spb_str text) {
    return content_part(arena, SPB_CONSTANT("text"), text);
}

spb_value spb_reasoning_part(spb_arena *arena, spb_str text) {
    return content_part(arena, SPB_CONSTANT("reasoning"), text);
}

static spb_value id_text(spb_arena *arena, const spb_value *id) {
    spb_str text = spb_as_text(arena, id);
    return text.len ? spb_string(text) : spb_null;
}

spb_value spb_tool_call_part(spb_translation *state, const spb_value *id, spb_str name,
                             const spb_value *arguments) {
    spb_member members[] = {
        SPB_MEMBER("type", SPB_CONSTANT("tool_call")), SPB_MEMBER("id", id_text(state->arena, id)),
        SPB_MEMBER("name", spb_string(name)),
        SPB_MEMBER("arguments", spb_json_unwrap(&state->work->json, state->arena, arguments))};
    return spb_compact_map(state->arena, members, SPB_COUNT(members));
}

spb_value spb_tool_response_part(spb_arena *arena, const spb_value *id, const spb_value *response) {
    spb_member members[] = {
        SPB_MEMBER("type", SPB_CONSTANT("tool_call_response")), SPB_MEMBER("id", id_text(arena, id)),
        SPB_MEMBER("response", response->type == SPB_NULL ? SPB_CONSTANT("") : *response)};
    return spb_compact_map(arena, members, SPB_COUNT(members));
}

static bool is_text(const spb_value *part, const char *name) {
    return spb_exactly(part, name)->type == SPB_STRING;
}

static bool is_text_or_null(const spb_value *part, const char *name) {
    return is_text(part, name) || spb_exactly(part, name)->type == SPB_NULL;
}

#define CONVENTIONAL_TYPES \
    "text|reasoning|tool_call|tool_call_response|blob|file|uri|server_tool_call|server_tool_call_response"

bool spb_fits_part(const spb_value *part) {
    bool media = is_text(part, "modality") && is_text_or_null(part, "mime_type");
    switch (spb_word_index(spb_text(spb_exactly(part, "type")), CONVENTIONAL_TYPES)) {
    case 0:
    case 1:
        return is_text(part, "content");
    case 2: /* LangChain's has the same type, and `args`. */
        return is_text(part, "name") && is_text_or_null(part, "id") && !spb_has(part, "args");
    case 3:
        return spb_exactly(part, "response") != &spb_null && is_text_or_null(part, "id");
    case 4:
        return media && (is_text(part, "content") || spb_exactly(part, "content")->type == SPB_BYTES);
    case 5:
        return media && is_text(part, "file_id");
    case 6:
        return media && is_text(part, "uri");
    case 7:
        return is_text(part, "name") && is_text(spb_exactly(part, "server_tool_call"), "type");
    case 8:
        return is_text(spb_exactly(part, "server_tool_call_response"), "type");
    default:
        return is_text(part, "type");
    }
}

#define CALL_ID "call_id|tool_call_id|tool_use_id|id"
#define CALL_WRAPPER "function|function_call|tool_use|tool_call|custom"
#define CALL_NAME "name|tool_name|function_name"

bool spb_add_tool_call(spb_translation *state, spb_builder *parts, const spb_value *source) {
    spb_object outer = {source, 0}, wrapped = {spb_peek(source, CALL_WRAPPER), 0};
    spb_object *call = wrapped.map->type == SPB_MAP ? &wrapped : &outer;
    spb_str name = spb_text(spb_take_text(call, CALL_NAME));
    if (!name.len)
        return false;
    const spb_value *id = spb_take_text(&outer, CALL_ID), *arguments = &spb_null;
    if (call == &wrapped) {
        spb_place(&outer, wrapped.map);
        id = id->count ? id : spb_take_text(call, CALL_ID);
    }
    /* Not spb_take: an empty object is what a call without arguments has. */
    for (spb_str rest = SPB_STR("arguments|args|input"); rest.len && arguments->type == SPB_NULL;)
        arguments = spb_place(call, spb_member_named(call->map, spb_str_split(&rest, '|')));
    spb_take(&outer, "type");
    spb_take(&outer, "index");
    spb_push_item(state->arena, parts, spb_tool_call_part(state, id, name, arguments));
    spb_leave_rest(state, &outer);
    if (call == &wrapped)
        spb_leave_rest(state, call);
    return true;
}

static spb_value tool_response(spb_translation *state, spb_object *object) {
    const spb_value *id = spb_take_text(object, CALL_ID);
    return spb_tool_response_part(state->arena, id, spb_take(object, "response|content|output|result"));
}

/* A tool that the provider ran. The conventions keep its fields as they are. */
static spb_value server_tool(spb_translation *state, const spb_value *source, spb_str type, bool response) {
    spb_value name = is_text(source, "name") ? *spb_exactly(source, "name") : spb_string(type);
    spb_str part_type = response ? SPB_STR("server_tool_call_response") : SPB_STR("server_tool_call");
    spb_member members[] = {SPB_MEMBER("type", spb_constant(part_type)),
                            SPB_MEMBER("id", id_text(state->arena, spb_peek(source, CALL_ID))),
                            SPB_MEMBER("name", response ? spb_null : name),
                            {part_type, *source}};
    return spb_compact_map(state->arena, members, SPB_COUNT(members));
}

/* The Responses API gives reasoning as lists of texts, which are empty when it is encrypted. */
static void add_reasoning(spb_translation *state, spb_builder *parts, spb_object *object) {
    static const char *const places[] = {"thinking|reasoning", "text", "summary", "content"};
    for (size_t i = 0; i < SPB_COUNT(places); i++) {
        const spb_value *place = spb_peek(object->map, places[i]);
        if (place->type == SPB_STRING)
            spb_push_item(state->arena, parts,
                          spb_reasoning_part(state->arena, spb_text(spb_place(object, place))));
        for (uint32_t k = 0; k < spb_item_count(place); k++) {
            spb_object entry = {spb_item(spb_place(object, place), k), 0};
            const spb_value *text = entry.map->type == SPB_STRING ? entry.map : spb_take_text(&entry, "text");
            if (!text->count) {
                spb_leave(state, entry.map);
                continue;
            }
            spb_push_item(state->arena, parts, spb_reasoning_part(state->arena, spb_text(text)));
            spb_take(&entry, "type");
            spb_leave_rest(state, &entry);
        }
    }
}

/* Gemini and Bedrock name a part by its only key. */
static spb_value untyped_part(spb_translation *state, spb_object *object) {
    spb_str text = spb_text(spb_take_text(object, "text"));
    if (text.len)
        return spb_is_truthy(spb_take(object, "thought")) ? spb_reasoning_part(state->arena, text)
                                                          : spb_text_part(state->arena, text);
    spb_object inner = {spb_peek(object->map, "function_response|tool_result"), 0};
    if (inner.map->type == SPB_MAP) {
        spb_place(object, inner.map);
        spb_value part = tool_response(state, &inner);
        spb_leave_rest(state, &inner);
        return part;
    }
    inner.map = spb_get(spb_get(object->map, "reasoning_content"), "reasoning_text");
    text = spb_text(spb_take_text(&inner, "text"));
    if (!text.len)
        return spb_media_part(state, object, SPB_STR(""));
    spb_take(object, "reasoning_content");
    spb_leave_rest(state, &inner);
    return spb_reasoning_part(state->arena, text);
}

static spb_value typed_part(spb_translation *state, spb_object *object, spb_str type) {
    if (spb_word_in(type, "text|input_text|output_text|refusal")) {
        spb_str text = spb_text(spb_take_text(object, "text|content|refusal|value"));
        return text.len ? spb_text_part(state->arena, text) : spb_null;
    }
    if (spb_word_in(type, "tool_result|tool-result|tool-error|tool_call_response|tool_response|"
                          "function_call_output|function_call_result|custom_tool_call_output"))
        return tool_response(state, object);
    return spb_media_part(state, object, type);
}

bool spb_add_part(spb_translation *state, spb_builder *parts, const spb_value *source) {
    spb_object object = {source, 0};
    spb_str type = spb_text(spb_place(&object, spb_exactly(source, "type")));
    if (!type.len)
        spb_take(&object, "type");
    if (spb_word_in(type, CONVENTIONAL_TYPES) && spb_fits_part(source)) {
        spb_push_item(state->arena, parts, *source);
        return true;
    }
    if (type.len ? spb_word_in(type, "tool_use|tool_call|tool-call|function_call|function|custom_tool_call")
                 : spb_peek(source, CALL_WRAPPER)->type == SPB_MAP || spb_has(source, "tool_name"))
        return spb_add_tool_call(state, parts, source);
    if (spb_word_in(type, "thinking|reasoning|redacted_thinking")) {
        add_reasoning(state, parts, &object);
        spb_leave_rest(state, &object);
        return true;
    }
    spb_value part = type.len ? typed_part(state, &object, type) : untyped_part(state, &object);
    bool response =
        spb_str_ends(type, SPB_STR("_tool_result")) || spb_str_ends(type, SPB_STR("_call_output"));
    if (part.type != SPB_NULL)
        spb_leave_rest(state, &object);
    else if (response || spb_str_ends(type, SPB_STR("_call")) || spb_str_ends(type, SPB_STR("_tool_use")))
        part = server_tool(state, source, type, response);
    else
        return false;
    spb_push_item(state->arena, parts, part);
    return true;
}

void spb_add_content(spb_translation *state, spb_builder *parts, const spb_value *content) {
    if (content->type == SPB_ARRAY) {
        for (uint32_t i = 0; i < content->count; i++)
            spb_add_content(state, parts, &content->as.items[i]);
    } else if (content->type == SPB_BYTES || (content->type == SPB_MAP && spb_has(content, "type"))) {
        if (!spb_add_part(state, parts, content))
            spb_leave(state, content);
    } else if (content->type == SPB_STRING) {
        if (content->count)
            spb_push_item(state->arena, parts, spb_text_part(state->arena, spb_text(content)));
    } else if (content->type != SPB_NULL && !spb_add_part(state, parts, content)) {
        /* A structured answer, which some stores keep parsed. */
        spb_str text = spb_json_text(state->arena, &state->work->scratch, content);
        spb_push_item(state->arena, parts, spb_text_part(state->arena, text));
    }
}
