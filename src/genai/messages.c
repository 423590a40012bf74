#include "genai/messages.h"

#include "genai/attrs.h"
#include "model/coerce.h"

static spb_value text_part(spb_arena *arena, spb_str text) {
    spb_member members[] = {{SPB_STR("type"), SPB_CONSTANT("text")}, {SPB_STR("content"), spb_string(text)}};
    return spb_map(spb_arena_clone(arena, members, sizeof members), SPB_COUNT(members));
}

static spb_value list_of_one(spb_arena *arena, spb_value item) {
    return spb_array(spb_arena_clone(arena, &item, sizeof item), 1);
}

static spb_value finish_reason(const spb_span *span, const spb_value *message, uint32_t choice) {
    spb_str reason = spb_text(spb_get(message, "finish_reason"));
    if (!reason.len)
        reason = spb_text(spb_item(spb_value_of(&span->attrs, SPB_KEY_FINISH_REASONS), choice));
    if (spb_word_in(reason, "tool_calls|tool_use|function_call"))
        return SPB_CONSTANT("tool_call");
    return reason.len ? spb_string(reason) : SPB_CONSTANT("unknown");
}

static spb_value text_messages(spb_arena *arena, const spb_span *span, spb_str text, bool output) {
    spb_member members[] = {
        {SPB_STR("role"), output ? SPB_CONSTANT("assistant") : SPB_CONSTANT("user")},
        {SPB_STR("parts"), list_of_one(arena, text_part(arena, text))},
        {SPB_STR("finish_reason"), output ? finish_reason(span, &spb_null, 0) : spb_null}};
    return list_of_one(arena, spb_map(spb_arena_clone(arena, members, sizeof members), output ? 3 : 2));
}

void spb_add_prompt_text(spb_arena *arena, spb_span *span, spb_str text) {
    spb_add(arena, &span->attrs, SPB_KEY_INPUT_MESSAGES, text_messages(arena, span, text, false));
}

void spb_add_completion_text(spb_arena *arena, spb_span *span, spb_str text) {
    spb_add(arena, &span->attrs, SPB_KEY_OUTPUT_MESSAGES, text_messages(arena, span, text, true));
}

bool spb_translate_parts(spb_workspace *work, const spb_value *source, spb_value *parts) {
    if (source->type == SPB_STRING) {
        *parts = list_of_one(&work->arena, text_part(&work->arena, spb_text(source)));
        return true;
    }
    spb_builder built = {0};
    for (uint32_t i = 0; i < spb_item_count(source); i++) {
        const spb_value *part = &source->as.items[i],
                        *text = spb_either(spb_get(part, "text"), spb_get(part, "content"));
        if (text->type != SPB_STRING || part->count != 2 ||
            !spb_word_in(spb_text(spb_get(part, "type")), "text"))
            return false;
        spb_push_item(&work->arena, &built, text_part(&work->arena, spb_text(text)));
    }
    *parts = spb_built_array(&built);
    return source->type == SPB_ARRAY;
}

bool spb_translate_messages(spb_workspace *work, const spb_span *span, const spb_value *source, bool output,
                            spb_value *messages) {
    spb_arena *arena = &work->arena;
    if (source->type == SPB_STRING) {
        *messages = text_messages(arena, span, spb_text(source), output);
        return true;
    }
    spb_builder built = {0};
    for (uint32_t i = 0; i < spb_item_count(source); i++) {
        const spb_value *message = &source->as.items[i], *role = spb_get(message, "role");
        spb_value parts;
        /* A message with anything more, which would be lost here, stays whole under site.*. */
        if (role->type != SPB_STRING || message->count != 2U + spb_has(message, "finish_reason") ||
            !spb_translate_parts(work, spb_either(spb_get(message, "parts"), spb_get(message, "content")),
                                 &parts))
            return false;
        spb_builder members = {0};
        spb_push_member(arena, &members, SPB_STR("role"), spb_string(spb_arena_lower(arena, spb_text(role))));
        spb_push_member(arena, &members, SPB_STR("parts"), parts);
        if (output)
            spb_push_member(arena, &members, SPB_STR("finish_reason"), finish_reason(span, message, i));
        spb_push_item(arena, &built, spb_built_map(&members));
    }
    *messages = spb_built_array(&built);
    return source->type == SPB_ARRAY;
}
