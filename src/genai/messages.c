#include "genai/messages.h"

#include "genai/attrs.h"
#include "genai/parts.h"

/* Requests nest lists and wrappers a few deep; JSON in strings could nest them without end. */
enum {
    DEEPEST_WRAPPER = 8
};

typedef struct message {
    spb_value role, name;
    spb_str finish_reason;
    spb_builder parts;
} message;

typedef struct conversation {
    spb_translation *state;
    spb_arena *arena;
    const spb_span *span;
    bool output;
    spb_builder messages;
    message open; /* Collects parts that stand in a list by themselves. Its role is null while unused. */
    spb_str finish_reason; /* From the choice or response around the current message. */
} conversation;

static spb_value finish_reason(const spb_span *span, spb_str given, uint32_t choice) {
    if (!given.len)
        given = spb_text(spb_item(spb_value_of(&span->attrs, SPB_KEY_FINISH_REASONS), choice));
    if (spb_word_in(given, "tool_calls|tool-calls|tool_use|function_call"))
        return SPB_CONSTANT("tool_call");
    if (spb_word_in(given, "stop|end_turn|stop_sequence"))
        return SPB_CONSTANT("stop");
    if (spb_word_in(given, "max_tokens|max_output_tokens"))
        return SPB_CONSTANT("length");
    if (spb_word_in(given, "content-filter|content_filtered|safety"))
        return SPB_CONSTANT("content_filter");
    return given.len ? spb_string(given) : SPB_CONSTANT("unknown");
}

static spb_value usual_role(bool output) {
    return output ? SPB_CONSTANT("assistant") : SPB_CONSTANT("user");
}

static void push_message(conversation *chat, const message *built) {
    spb_str reason = built->finish_reason.len ? built->finish_reason : chat->finish_reason;
    spb_member members[] = {
        SPB_MEMBER("role", built->role), SPB_MEMBER("parts", spb_built_array(&built->parts)),
        SPB_MEMBER("name", built->name),
        SPB_MEMBER("finish_reason",
                   chat->output ? finish_reason(chat->span, reason, chat->messages.count) : spb_null)};
    spb_push_item(chat->arena, &chat->messages, spb_compact_map(chat->arena, members, SPB_COUNT(members)));
}

static void close_open(conversation *chat) {
    if (chat->open.role.type != SPB_NULL)
        push_message(chat, &chat->open);
    chat->open = (message){0};
}

static void add_to_open(conversation *chat, spb_value role, const spb_builder *parts) {
    if (!spb_str_eq(spb_text(&role), spb_text(&chat->open.role)))
        close_open(chat);
    chat->open.role = role;
    for (uint32_t i = 0; i < parts->count; i++)
        spb_push_item(chat->arena, &chat->open.parts, ((const spb_value *)parts->entries)[i]);
}

static spb_value text_messages(spb_arena *arena, const spb_span *span, spb_str text, bool output) {
    spb_member members[] = {
        SPB_MEMBER("role", usual_role(output)),
        SPB_MEMBER("parts", spb_list_of_one(arena, spb_text_part(arena, text))),
        SPB_MEMBER("finish_reason", output ? finish_reason(span, SPB_STR(""), 0) : spb_null)};
    return spb_list_of_one(arena, spb_compact_map(arena, members, SPB_COUNT(members)));
}

void spb_add_prompt_text(spb_arena *arena, spb_span *span, spb_str text) {
    spb_add(arena, &span->attrs, SPB_KEY_INPUT_MESSAGES, text_messages(arena, span, text, false));
}

void spb_add_completion_text(spb_arena *arena, spb_span *span, spb_str text) {
    spb_add(arena, &span->attrs, SPB_KEY_OUTPUT_MESSAGES, text_messages(arena, span, text, true));
}

/* Null for a word that is no role. LangChain's class names count: AIMessageChunk is "ai". */
static spb_value known_role(spb_str word) {
    static const spb_str suffixes[] = {SPB_STR_INIT("Chunk"), SPB_STR_INIT("Message")};
    for (size_t i = 0; i < SPB_COUNT(suffixes); i++)
        if (spb_str_ends(word, suffixes[i]))
            word.len -= suffixes[i].len;
    if (spb_word_in(word, "user|human"))
        return SPB_CONSTANT("user");
    if (spb_word_in(word, "assistant|ai|model|chatbot"))
        return SPB_CONSTANT("assistant");
    if (spb_word_in(word, "system"))
        return SPB_CONSTANT("system");
    return spb_word_in(word, "tool") ? SPB_CONSTANT("tool") : spb_null;
}

static bool fits_parts(const spb_value *parts) {
    for (uint32_t i = 0; i < spb_item_count(parts); i++)
        if (!spb_fits_part(&parts->as.items[i]))
            return false;
    return parts->type == SPB_ARRAY;
}

/* A message in the conventions' shape lacks at most its finish reason. */
static bool add_conventional(conversation *chat, const spb_value *source) {
    const spb_value *reason = spb_exactly(source, "finish_reason"), *name = spb_exactly(source, "name");
    if (spb_exactly(source, "role")->type != SPB_STRING || !fits_parts(spb_exactly(source, "parts")) ||
        (name->type != SPB_STRING && name->type != SPB_NULL) ||
        (chat->output && reason != &spb_null && reason->type != SPB_STRING))
        return false;
    close_open(chat);
    spb_builder members = {(void *)source->as.members, source->count, source->count};
    if (chat->output && reason == &spb_null)
        spb_push_member(chat->arena, &members, SPB_STR("finish_reason"),
                        finish_reason(chat->span, chat->finish_reason, chat->messages.count));
    spb_push_item(chat->arena, &chat->messages, spb_built_map(&members));
    return true;
}

/* Vercel writes the list, and Langfuse each entry, as JSON in a string. */
static void add_tool_calls(spb_translation *state, spb_builder *parts, const spb_value *given) {
    spb_value calls = spb_json_unwrap(&state->work->json, state->arena, given);
    uint32_t count = calls.type == SPB_ARRAY ? calls.count : calls.type != SPB_NULL;
    for (uint32_t i = 0; i < count; i++) {
        spb_value call = spb_json_unwrap(&state->work->json, state->arena,
                                         calls.type == SPB_ARRAY ? spb_item(&calls, i) : &calls);
        if (!spb_add_tool_call(state, parts, &call))
            spb_leave(state, &call);
    }
}

static bool has_part(const spb_builder *parts, const char *type) {
    for (uint32_t i = 0; i < parts->count; i++)
        if (spb_word_in(spb_text(spb_exactly(&((const spb_value *)parts->entries)[i], "type")), type))
            return true;
    return false;
}

static void add_body(conversation *chat, spb_object *source, message *built) {
    spb_translation *state = chat->state;
    spb_object extra = {spb_peek(source->map, "additional_kwargs"), 0};
    spb_str reasoning = spb_text(spb_take_text(source, "reasoning_content|reasoning|thinking"));
    if (!reasoning.len)
        reasoning = spb_text(spb_take_text(&extra, "reasoning_content"));
    if (reasoning.len)
        spb_push_item(chat->arena, &built->parts, spb_reasoning_part(chat->arena, reasoning));
    spb_add_content(state, &built->parts, spb_take(source, "content|parts|contents|text"));
    spb_add_content(state, &built->parts, spb_take_text(source, "refusal"));
    /* LangChain has a call in up to three places: the content, its own list and the provider's list. */
    const spb_value *calls = spb_peek(source->map, "tool_calls|function_call");
    if (!has_part(&built->parts, "tool_call"))
        add_tool_calls(state, &built->parts,
                       calls->count ? spb_place(source, calls)
                                    : spb_take(&extra, "tool_calls|function_call"));
    if (extra.map->type == SPB_MAP) {
        spb_place(source, extra.map);
        spb_leave_rest(state, &extra);
    }
}

static bool is_tool_definition(const spb_value *value) {
    return spb_word_in(spb_text(spb_get(value, "type")), "function")
               ? spb_has(spb_get(value, "function"), "name")
               : spb_has(value, "name") && spb_has(value, "input_schema");
}

/* False for a tool's message that holds parts, as Vercel's does, and not a bare result. */
static bool add_tool_result(conversation *chat, spb_object *source, message *built) {
    const spb_value *id = spb_take_text(source, "tool_call_id|call_id|tool_use_id");
    const spb_value *content = spb_peek(source->map, "content|parts|output|result");
    spb_str first_type = spb_text(spb_get(spb_item(content, 0), "type"));
    if (!id->count &&
        (spb_str_starts(first_type, SPB_STR("tool")) || spb_has(spb_item(content, 0), "function_response")))
        return false;
    spb_push_item(chat->arena, &built->parts,
                  spb_tool_response_part(chat->arena, id, spb_place(source, content)));
    return true;
}

#define FINISH_REASON "finish_reason|stop_reason|done_reason"

static void add_message(conversation *chat, spb_object source, spb_value role) {
    bool from_tool = spb_word_in(spb_text(&role), "tool|function");
    /* Langfuse lists the tools on offer as messages. */
    if (from_tool && source.map->count == 2 && is_tool_definition(spb_get(source.map, "content"))) {
        spb_push_item(chat->arena, &chat->state->tools, *spb_get(source.map, "content"));
        return;
    }
    message built = {.role = from_tool ? SPB_CONSTANT("tool") : role,
                     .name = *spb_take_text(&source, "name")};
    bool item = spb_word_in(spb_text(spb_take_text(&source, "type")), "message");
    if (chat->output) {
        built.finish_reason = spb_text(spb_take_text(&source, FINISH_REASON));
        if (!built.finish_reason.len)
            built.finish_reason = spb_text(spb_peek(spb_get(source.map, "response_metadata"), FINISH_REASON));
    }
    if (!from_tool || !add_tool_result(chat, &source, &built))
        add_body(chat, &source, &built);
    spb_leave_rest(chat->state, &source);
    /* The items of one Responses answer are one choice. */
    if (item && chat->output && !built.finish_reason.len && !built.name.count) {
        add_to_open(chat, built.role, &built.parts);
    } else {
        close_open(chat);
        push_message(chat, &built);
    }
}

static bool add_if_message(conversation *chat, const spb_value *source) {
    spb_object object = {source, 0};
    spb_str word = spb_text(spb_take_text(&object, "role"));
    spb_value role = known_role(word.len ? word : spb_text(spb_get(source, "type")));
    const spb_value *inner = spb_peek(source, "kwargs|data");
    if (word.len) {
        add_message(chat, object, role.count ? role : spb_string(spb_arena_lower(chat->arena, word)));
        return true;
    }
    if (spb_has(source, "lc")) { /* A LangChain constructor, whose id ends in the class. */
        const spb_value *path = spb_take(&object, "id");
        spb_take(&object, "lc");
        role = known_role(spb_text(spb_peek(inner, "role|type")));
        role = role.count ? role : known_role(spb_text(spb_item(path, path->count - 1)));
    }
    if (!role.count)
        return false;
    if (inner->type == SPB_MAP && !spb_has(source, "content")) {
        spb_take(&object, "type");
        spb_place(&object, inner);
        spb_leave_rest(chat->state, &object);
        object = (spb_object){inner, 0};
    }
    add_message(chat, object, role);
    return true;
}

static bool add_if_part(conversation *chat, const spb_value *source) {
    spb_builder parts = {0};
    if (!spb_add_part(chat->state, &parts, source))
        return false;
    spb_value role = usual_role(chat->output);
    if (has_part(&parts, "tool_call_response"))
        role = SPB_CONSTANT("tool");
    else if (has_part(&parts, "tool_call|reasoning|server_tool_call"))
        role = SPB_CONSTANT("assistant");
    if (parts.count)
        add_to_open(chat, role, &parts);
    return true;
}

static bool add_any(conversation *chat, const spb_value *source, int depth);

static void take_request_fields(conversation *chat, spb_object *request) {
    spb_translation *state = chat->state;
    if (state->system.type == SPB_NULL)
        state->system = *spb_take(request, "system|instructions|system_instruction|system_prompt");
    const spb_value *tools = spb_peek(request->map, "tools|functions");
    for (uint32_t i = 0; i < spb_item_count(tools); i++)
        spb_push_item(chat->arena, &state->tools, *spb_item(spb_place(request, tools), i));
}

/* Google's SDK has the instructions and the tools in `config`. */
static void take_request(conversation *chat, spb_object *request) {
    spb_object config = {spb_get(request->map, "config"), 0};
    take_request_fields(chat, request);
    if (config.map->type != SPB_MAP || !spb_has(request->map, "contents"))
        return;
    spb_place(request, config.map);
    take_request_fields(chat, &config);
    spb_leave_rest(chat->state, &config);
}

/* An agent's state holds the whole history, of which only the end is its answer. */
static const spb_value *last_message(conversation *chat, const spb_value *history) {
    if (spb_item_count(history) < 2)
        return history;
    spb_value earlier = spb_array(history->as.items, history->count - 1);
    spb_leave(chat->state, &earlier);
    return spb_item(history, history->count - 1);
}

/* A request, a response, or one choice of a response. */
static bool add_if_wrapper(conversation *chat, const spb_value *source, int depth) {
    spb_object object = {source, 0};
    const spb_value *inner =
        chat->output
            ? spb_take(&object, "choices|candidates|generations|message|delta|output|messages|completion")
            : spb_take(&object, "messages|contents|input|prompt|prompts");
    if (inner == &spb_null && spb_has(spb_get(source, "content"), "parts"))
        inner = spb_take(&object, "content");
    if (inner == &spb_null && chat->output && !spb_has(source, "tool_calls") &&
        spb_word_in(spb_text(spb_get(source, "type")), "|Generation|GenerationChunk") &&
        (spb_has(source, "finish_reason") || spb_has(source, "generation_info")))
        inner = spb_take_text(&object, "text");
    if (inner == &spb_null)
        return false;
    if (chat->output && inner == spb_get(source, "messages"))
        inner = last_message(chat, inner);
    close_open(chat);
    spb_str outer_reason = chat->finish_reason, reason = spb_text(spb_take_text(&object, FINISH_REASON));
    spb_object info = {spb_get(source, "generation_info"), 0};
    if (!reason.len && info.map->type == SPB_MAP) {
        reason = spb_text(spb_take_text(&info, FINISH_REASON));
        spb_place(&object, info.map);
        spb_leave_rest(chat->state, &info);
    }
    chat->finish_reason = reason.len ? reason : outer_reason;
    if (!add_any(chat, inner, depth + 1))
        spb_leave(chat->state, inner);
    close_open(chat);
    chat->finish_reason = outer_reason;
    if (chat->output)
        spb_take(&object, "index");
    else
        take_request(chat, &object);
    spb_leave_rest(chat->state, &object);
    return true;
}

static bool add_object(conversation *chat, const spb_value *source, int depth) {
    if (add_conventional(chat, source) || add_if_message(chat, source))
        return true;
    bool typed = spb_has(source, "type") || spb_has(source, "tool_name");
    if ((typed && add_if_part(chat, source)) || add_if_wrapper(chat, source, depth))
        return true;
    /* A message that leaves its role unsaid. */
    if (spb_peek(source, "content|parts|tool_calls")->count && !typed) {
        add_message(chat, (spb_object){source, 0}, usual_role(chat->output));
        return true;
    }
    return !typed && add_if_part(chat, source);
}

static bool add_list(conversation *chat, const spb_value *list, int depth) {
    spb_value role = known_role(spb_text(spb_item(list, 0)));
    if (list->count == 2 && role.count) { /* LangChain's ("human", text). */
        message built = {.role = role};
        spb_add_content(chat->state, &built.parts, spb_item(list, 1));
        close_open(chat);
        push_message(chat, &built);
        return true;
    }
    for (uint32_t i = 0; i < list->count; i++)
        if (!add_any(chat, &list->as.items[i], depth + 1))
            spb_leave(chat->state, &list->as.items[i]);
    return true;
}

static bool add_text(conversation *chat, const spb_value *source, int depth) {
    spb_str text = spb_text(source);
    spb_value parsed = spb_json_unwrap(&chat->state->work->json, chat->arena, source);
    if (spb_peek(parsed.type == SPB_ARRAY ? spb_item(&parsed, 0) : &parsed, "role")->type == SPB_STRING)
        return add_any(chat, &parsed, depth + 1);
    /* A list of messages that somebody's length limit cut is not what the user typed. */
    if (!depth && spb_str_starts(text, SPB_STR("[{\"")))
        return false;
    message built = {.role = usual_role(chat->output)};
    spb_push_item(chat->arena, &built.parts, spb_text_part(chat->arena, text));
    close_open(chat);
    push_message(chat, &built);
    return true;
}

/* False, with nothing changed, if the value is of no shape that we know. */
static bool add_any(conversation *chat, const spb_value *source, int depth) {
    if (depth > DEEPEST_WRAPPER)
        return false;
    if (source->type == SPB_STRING)
        return add_text(chat, source, depth);
    if (source->type == SPB_ARRAY)
        return add_list(chat, source, depth);
    return source->type == SPB_MAP && add_object(chat, source, depth);
}

bool spb_translate_messages(spb_translation *state, const spb_span *span, const spb_value *source,
                            bool output, spb_value *messages) {
    conversation chat = {.state = state, .arena = state->arena, .span = span, .output = output};
    add_any(&chat, source, 0);
    close_open(&chat);
    *messages = spb_built_array(&chat.messages);
    return messages->count || (source->type == SPB_ARRAY && !source->count);
}

bool spb_translate_instructions(spb_translation *state, const spb_value *source, spb_value *parts) {
    *parts = *source;
    if (fits_parts(source))
        return true;
    spb_builder built = {0};
    uint32_t count = source->type == SPB_ARRAY ? source->count : 1;
    for (uint32_t i = 0; i < count; i++) {
        spb_object entry = {source->type == SPB_ARRAY ? spb_item(source, i) : source, 0};
        bool wrapped = !spb_has(entry.map, "type") && spb_peek(entry.map, "parts|content")->count;
        spb_add_content(state, &built, wrapped ? spb_take(&entry, "parts|content") : entry.map);
        spb_take(&entry, "role");
        if (wrapped)
            spb_leave_rest(state, &entry);
    }
    *parts = spb_built_array(&built);
    return parts->count > 0;
}
