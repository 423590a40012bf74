/* What a span's attributes say together. */
#include "genai/documents.h"
#include "genai/gleaning.h"
#include "genai/indexed.h"
#include "genai/operations.h"
#include "genai/providers.h"
#include "genai/request.h"
#include "genai/translation.h"

static const spb_value *slot_value(const spb_gleaning *gleaning, spb_slot slot) {
    return &gleaning->slots[slot].value;
}

static spb_value slot_object(const spb_gleaning *gleaning, spb_slot slot) {
    return spb_json_unwrap(&gleaning->work->json, gleaning->arena, slot_value(gleaning, slot));
}

/* Adds a value that the span lacks, if it has the key's type. */
static void fill(spb_gleaning *gleaning, spb_key key, const spb_value *value) {
    spb_value converted;
    if (spb_gleaned(gleaning, key) || spb_is_missing(value) ||
        !spb_convert(gleaning->arena, key, value, &converted))
        return;
    spb_note_key(gleaning, key);
    spb_add(gleaning->arena, &gleaning->span->attrs, key, converted);
}

static spb_operation operation_called(spb_str word) {
    static const struct {
        const char *words;
        spb_operation operation;
    } kinds[] = {
        {"llm|chat|chat_model|generation|call_llm|acompletion|responses|doGenerate|doStream", SPB_OP_CHAT},
        {"tool|toolCall", SPB_OP_TOOL},
        {"agent|generateText|streamText|generateObject|streamObject", SPB_OP_AGENT},
        {"retriever", SPB_OP_RETRIEVAL},
        {"embedding|embeddings|embed|doEmbed", SPB_OP_EMBEDDINGS},
        {"workflow", SPB_OP_WORKFLOW},
        {"completion", SPB_OP_TEXT_COMPLETION},
    };
    /* The Vercel AI SDK's kinds are paths, such as ai.generateText.doGenerate. */
    for (spb_str rest = spb_str_starts(word, SPB_STR("ai.")) ? word : SPB_STR(""); rest.len;)
        word = spb_str_split(&rest, '.');
    for (size_t i = 0; word.len && i < SPB_COUNT(kinds); i++)
        if (spb_word_in(word, kinds[i].words))
            return kinds[i].operation;
    return SPB_OP_NONE;
}

static spb_operation evident_operation(const spb_gleaning *gleaning) {
    const spb_usage *usage = &gleaning->usage;
    if (spb_gleaned(gleaning, SPB_KEY_TOOL_NAME))
        return SPB_OP_TOOL;
    bool has_model =
        spb_gleaned(gleaning, SPB_KEY_REQUEST_MODEL) || spb_gleaned(gleaning, SPB_KEY_RESPONSE_MODEL);
    bool has_messages = gleaning->lists[SPB_LIST_INPUT].count || gleaning->event_messages[0].count ||
                        spb_gleaned(gleaning, SPB_KEY_INPUT_MESSAGES);
    if (spb_gleaned(gleaning, SPB_KEY_AGENT_NAME) && !has_model)
        return SPB_OP_NONE;
    return has_model || (has_messages && usage->n[SPB_USED_OUTPUT] >= 0) ? SPB_OP_CHAT : SPB_OP_NONE;
}

static spb_operation conclude_operation(spb_gleaning *gleaning) {
    spb_span *span = gleaning->span;
    spb_str stated = spb_text_of(&span->attrs, SPB_KEY_OPERATION),
            kind = spb_text(slot_value(gleaning, SPB_SLOT_KIND));
    spb_operation operation = spb_operation_named(stated);
    if (gleaning->ours || (operation != SPB_OP_NONE && operation != SPB_OP_OTHER))
        return operation;
    spb_operation found = stated.len                                       ? operation_called(stated)
                          : kind.len && !spb_word_in(kind, "unknown|span") ? operation_called(kind)
                                                                           : evident_operation(gleaning);
    if (found == SPB_OP_NONE)
        return operation;
    uint8_t source_kind = span->kind;
    spb_set_operation(gleaning->arena, span, found);
    span->kind = source_kind > SPB_KIND_INTERNAL ? source_kind : span->kind;
    /* Only a label is taken from the span's name, since the policy guards names but not attributes. */
    spb_value name = spb_is_plain_name(span->name) && !spb_str_starts(span->name, SPB_STR("ai.")) &&
                             !spb_str_starts(span->name, spb_operations[found].name)
                         ? spb_string(span->name)
                         : spb_null;
    if (found == SPB_OP_TOOL || found == SPB_OP_AGENT || found == SPB_OP_WORKFLOW)
        fill(gleaning, spb_operations[found].subject,
             spb_either(slot_value(gleaning, SPB_SLOT_SUBJECT), &name));
    return found;
}

static void conclude_parameters(spb_gleaning *gleaning) {
    spb_value object = slot_object(gleaning, SPB_SLOT_PARAMETERS);
    spb_add_request_settings(gleaning->arena, &gleaning->span->attrs, &object);
    /* OpenInference's one model name is the answering model's, where the request asked for an alias. */
    const spb_value *asked = spb_either(spb_get(&object, "model"), spb_get(&object, "model_name"));
    spb_attr *named = spb_text(asked).len ? spb_find(&gleaning->span->attrs, SPB_KEY_REQUEST_MODEL) : NULL;
    if (named && named->value.count > asked->count &&
        spb_str_starts(spb_text(&named->value), spb_text(asked))) {
        spb_value answering = named->value;
        named->value = *asked;
        fill(gleaning, SPB_KEY_RESPONSE_MODEL, &answering);
    }
    fill(gleaning, SPB_KEY_REQUEST_MODEL, asked);
}

/* The provider's own usage, in the response that the span holds. */
static spb_usage usage_in_response(const spb_gleaning *gleaning) {
    spb_value response = slot_object(gleaning, SPB_SLOT_OUTPUT);
    const spb_value *generation = spb_item(spb_item(spb_get(&response, "generations"), 0), 0),
                    *usage = spb_peek(&response, "usage|usage_metadata");
    usage = spb_either(usage, spb_peek(spb_get(&response, "llm_output"), "token_usage|usage"));
    return spb_usage_from(spb_either(usage, spb_get(spb_get(generation, "message"), "usage_metadata")));
}

static void fill_model(spb_gleaning *gleaning, spb_key key, spb_slot slot) {
    spb_value payload = slot_object(gleaning, slot);
    const spb_value *model = spb_either(spb_peek(&payload, "model|model_version"),
                                        spb_get(spb_get(&payload, "llm_output"), "model_name"));
    spb_str name = spb_text(model);
    if (name.len && spb_is_plain_name(name) && !memchr(name.ptr, ' ', name.len))
        fill(gleaning, key, model);
}

/* MLflow 2 and hand-written spans name the model only in the request and the response. */
static void conclude_model(spb_gleaning *gleaning, spb_operation operation) {
    if (spb_gleaned(gleaning, SPB_KEY_REQUEST_MODEL) ||
        (!spb_is_inference(operation) && operation != SPB_OP_EMBEDDINGS))
        return;
    fill_model(gleaning, SPB_KEY_REQUEST_MODEL, SPB_SLOT_INPUT);
    /* An application's own answer may have a `model` too, but has no usage. */
    if (usage_in_response(gleaning).n[SPB_USED_INPUT] >= 0)
        fill_model(gleaning, SPB_KEY_RESPONSE_MODEL, SPB_SLOT_OUTPUT);
}

static void conclude_provider(spb_gleaning *gleaning) {
    spb_attrs *attrs = &gleaning->span->attrs;
    spb_attr *model = spb_gleaned(gleaning, SPB_KEY_PROVIDER) ? NULL : spb_find(attrs, SPB_KEY_REQUEST_MODEL);
    spb_str provider, name;
    if (!model || gleaning->ours)
        return;
    spb_split_model_id(spb_text(&model->value), &provider, &name);
    model->value = spb_string(name);
    spb_add_text(gleaning->arena, attrs, SPB_KEY_PROVIDER, provider);
}

/* Some instrumentors copy Anthropic's counts and some add them up, under the same names. */
static bool copies_anthropic(const spb_gleaning *gleaning, const spb_usage *usage) {
    spb_str provider = spb_text_of(&gleaning->span->attrs, SPB_KEY_PROVIDER);
    bool anthropic = spb_word_in(provider, "anthropic|aws.bedrock");
    if (!spb_cached_tokens(usage) || (provider.len && !anthropic))
        return false;
    spb_usage original = usage_in_response(gleaning);
    if (original.cache_apart)
        return original.n[SPB_USED_INPUT] == usage->n[SPB_USED_INPUT];
    return anthropic && gleaning->anthropic_spelling && !gleaning->openai_spelling &&
           usage->n[SPB_USED_TOTAL] < 0 && !spb_gleaned(gleaning, SPB_KEY_CACHE_READ_TOKENS);
}

static void conclude_usage(spb_gleaning *gleaning, spb_operation operation) {
    spb_attrs *attrs = &gleaning->span->attrs;
    spb_value object = slot_object(gleaning, SPB_SLOT_USAGE);
    spb_usage usage = spb_usage_of(attrs), listed = spb_usage_from(&object);
    for (int count = 0; count < SPB_USED_COUNT; count++)
        if (usage.n[count] < 0)
            usage.n[count] = gleaning->usage.n[count] >= 0 ? gleaning->usage.n[count] : listed.n[count];
    usage.cache_apart = (listed.cache_apart && !spb_gleaned(gleaning, SPB_KEY_INPUT_TOKENS)) ||
                        copies_anthropic(gleaning, &usage);
    usage.reasoning_apart = listed.reasoning_apart && !spb_gleaned(gleaning, SPB_KEY_OUTPUT_TOKENS);
    if (spb_is_inference(operation) && usage.n[SPB_USED_INPUT] < 0 && usage.n[SPB_USED_OUTPUT] < 0 &&
        usage.n[SPB_USED_TOTAL] < 0)
        usage = usage_in_response(gleaning);
    if (!gleaning->ours)
        spb_add_usage(gleaning->arena, attrs, &usage);
    if (usage.n[SPB_USED_TOTAL] > 0 && usage.n[SPB_USED_INPUT] < 0 && usage.n[SPB_USED_OUTPUT] < 0)
        spb_add_attr(
            gleaning->arena, attrs,
            spb_site_attr(SPB_STR("usage.total_tokens"), SPB_METADATA, spb_int(usage.n[SPB_USED_TOTAL])));
}

static void conclude_measures(spb_gleaning *gleaning) {
    spb_value cost = slot_object(gleaning, SPB_SLOT_COST);
    const spb_value *total =
        cost.type == SPB_MAP ? spb_either(spb_get(&cost, "total_cost"), spb_get(&cost, "total")) : &cost;
    double input = 0, output = 0, delay;
    bool has_input =
        spb_as_double(spb_either(slot_value(gleaning, SPB_SLOT_INPUT_COST), spb_get(&cost, "input")), &input);
    bool has_output = spb_as_double(
        spb_either(slot_value(gleaning, SPB_SLOT_OUTPUT_COST), spb_get(&cost, "output")), &output);
    spb_value sum = has_input || has_output ? spb_double(input + output) : spb_null;
    if (!gleaning->ours)
        fill(gleaning, SPB_KEY_SITE_COST, spb_either(total, &sum));
    if (spb_as_double(slot_value(gleaning, SPB_SLOT_FIRST_CHUNK_MS), &delay)) {
        spb_value seconds = spb_double(delay / 1000);
        fill(gleaning, SPB_KEY_TIME_TO_FIRST_CHUNK, &seconds);
    }
}

/* Offers content for a key, or keeps it under the site namespace if the key is taken or there is none. */
static void place(spb_gleaning *gleaning, spb_key key, spb_str name, const spb_value *value) {
    if (spb_is_missing(value))
        return;
    if (!key || spb_gleaned(gleaning, key))
        spb_add_site(gleaning->arena, &gleaning->span->attrs, name, SPB_CONTENT, value);
    else if (key == SPB_KEY_DOCUMENTS)
        spb_add_documents(gleaning->arena, gleaning->span, name, value);
    else
        spb_offer(gleaning->arena, &gleaning->span->attrs, key, name, value);
    spb_note_key(gleaning, key);
}

/* Each item may be JSON text of its own. */
static spb_value tools_from(spb_gleaning *gleaning, spb_value list) {
    spb_value tools = list.type == SPB_ARRAY ? spb_container_clone(gleaning->arena, &list) : list;
    for (uint32_t i = 0; i < spb_item_count(&tools); i++)
        *spb_writable_child(&tools, i) =
            spb_json_unwrap(&gleaning->work->json, gleaning->arena, &list.as.items[i]);
    return tools;
}

static void conclude_lists(spb_gleaning *gleaning) {
    static const struct {
        spb_key key;
        spb_str name;
    } lists[SPB_LIST_COUNT] = {{SPB_KEY_INPUT_MESSAGES, SPB_STR_INIT("input_messages")},
                               {SPB_KEY_OUTPUT_MESSAGES, SPB_STR_INIT("output_messages")},
                               {SPB_KEY_TOOL_DEFINITIONS, SPB_STR_INIT("tools")},
                               {SPB_KEY_DOCUMENTS, SPB_STR_INIT("documents")}};
    for (int list = 0; list < SPB_LIST_COUNT; list++) {
        if (!gleaning->lists[list].count)
            continue;
        spb_value items = spb_gather_indexed(gleaning->work, &gleaning->lists[list]);
        items = list == SPB_LIST_TOOLS ? tools_from(gleaning, items) : items;
        place(gleaning, lists[list].key, lists[list].name, &items);
    }
    for (int list = SPB_LIST_INPUT; list <= SPB_LIST_OUTPUT; list++) {
        spb_value messages = spb_built_array(&gleaning->event_messages[list]);
        if (messages.count)
            place(gleaning, lists[list].key, list ? SPB_STR("events.output") : SPB_STR("events.input"),
                  &messages);
    }
}

/* Joins a reply that came as text, calls and reasoning into one message. any-agent's text may be calls. */
static void join_reply(spb_gleaning *gleaning) {
    spb_arena *arena = gleaning->arena;
    spb_member *slots = gleaning->slots, *text = &slots[SPB_SLOT_OUTPUT];
    if (!slots[SPB_SLOT_REPLY_CALLS].key.len &&
        spb_str_starts(spb_text(&text->value), SPB_STR("[{\"tool.name\""))) {
        slots[SPB_SLOT_REPLY_CALLS] = *text;
        text->value = spb_null;
    }
    spb_value calls = slot_object(gleaning, SPB_SLOT_REPLY_CALLS);
    bool plain_text =
        spb_str_starts(text->key, SPB_STR("ai.")) || spb_str_eq(text->key, SPB_STR("gen_ai.output"));
    if (calls.type != SPB_ARRAY && !slots[SPB_SLOT_REPLY_REASONING].key.len && !plain_text)
        return;
    spb_builder message = {0}, plain_calls = {0};
    spb_push_member(arena, &message, SPB_STR("role"), SPB_CONSTANT("assistant"));
    spb_push_member(arena, &message, SPB_STR("content"), text->value);
    spb_push_member(arena, &message, SPB_STR("reasoning_content"), slots[SPB_SLOT_REPLY_REASONING].value);
    slots[SPB_SLOT_REPLY_REASONING].value = spb_null;
    for (uint32_t i = 0; i < spb_item_count(&calls); i++)
        spb_push_item(arena, &plain_calls, spb_plain_tool_call(arena, &calls.as.items[i]));
    if (calls.type == SPB_ARRAY) {
        spb_push_member(arena, &message, SPB_STR("tool_calls"), spb_built_array(&plain_calls));
        slots[SPB_SLOT_REPLY_CALLS].value = spb_null;
    }
    spb_value reply = spb_built_map(&message);
    *text = (spb_member){text->key.len ? text->key : SPB_STR("output"),
                         spb_array(spb_arena_clone(arena, &reply, sizeof reply), 1)};
}

static void conclude_payloads(spb_gleaning *gleaning, spb_operation operation) {
    spb_key keys[SPB_SLOT_COUNT] = {[SPB_SLOT_TOOLS] = SPB_KEY_TOOL_DEFINITIONS};
    spb_member *slots = gleaning->slots;
    if (operation == SPB_OP_TOOL) {
        keys[SPB_SLOT_INPUT] = SPB_KEY_TOOL_ARGUMENTS;
        keys[SPB_SLOT_OUTPUT] = SPB_KEY_TOOL_RESULT;
    } else if (operation == SPB_OP_RETRIEVAL) {
        keys[SPB_SLOT_INPUT] = spb_json_looks_structured(spb_text(&slots[SPB_SLOT_INPUT].value))
                                   ? SPB_NO_KEY
                                   : SPB_KEY_QUERY_TEXT;
        keys[SPB_SLOT_OUTPUT] = SPB_KEY_DOCUMENTS;
        if (!spb_gleaned(gleaning, SPB_KEY_DOCUMENTS))
            slots[SPB_SLOT_OUTPUT].value = slot_object(gleaning, SPB_SLOT_OUTPUT);
    } else if (spb_is_inference(operation) || operation == SPB_OP_AGENT || operation == SPB_OP_WORKFLOW) {
        keys[SPB_SLOT_INPUT] = SPB_KEY_INPUT_MESSAGES;
        keys[SPB_SLOT_OUTPUT] = SPB_KEY_OUTPUT_MESSAGES;
        if (!spb_gleaned(gleaning, SPB_KEY_OUTPUT_MESSAGES))
            join_reply(gleaning);
    }
    slots[SPB_SLOT_TOOLS].value = tools_from(gleaning, slots[SPB_SLOT_TOOLS].value);
    for (int slot = SPB_SLOT_PARAMETERS; slot < SPB_SLOT_COUNT; slot++)
        place(gleaning, keys[slot], slots[slot].key, &slots[slot].value);
}

void spb_conclude(spb_gleaning *gleaning) {
    for (uint32_t i = 0; !gleaning->ours && i < gleaning->implied_count; i++)
        fill(gleaning, gleaning->implied[i].key, &gleaning->implied[i].value);
    spb_operation operation = conclude_operation(gleaning);
    conclude_parameters(gleaning);
    conclude_model(gleaning, operation);
    conclude_provider(gleaning);
    conclude_usage(gleaning, operation);
    conclude_measures(gleaning);
    conclude_lists(gleaning);
    conclude_payloads(gleaning, operation);
}
