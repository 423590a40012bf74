#include "formats/app_span.h"
#include "formats/app_trace.h"
#include "formats/langfuse.h"
#include "genai/failure.h"
#include "genai/providers.h"

/* The fields of an observation and of a trace. Those from PROJECT on are the store's bookkeeping or repeat
 * other fields, and are left out. */
#define FIELDS(X)                                \
    X(ID, "id")                                  \
    X(TRACE_ID, "traceId")                       \
    X(START, "startTime")                        \
    X(END, "endTime")                            \
    X(PARENT, "parentObservationId")             \
    X(TYPE, "type")                              \
    X(ENVIRONMENT, "environment")                \
    X(NAME, "name")                              \
    X(LEVEL, "level")                            \
    X(STATUS_MESSAGE, "statusMessage")           \
    X(VERSION, "version")                        \
    X(INPUT, "input")                            \
    X(OUTPUT, "output")                          \
    X(MODEL, "model")                            \
    X(PARAMETERS, "modelParameters")             \
    X(FIRST_CHUNK, "completionStartTime")        \
    X(PROMPT_NAME, "promptName")                 \
    X(PROMPT_VERSION, "promptVersion")           \
    X(USAGE_DETAILS, "usageDetails")             \
    X(COST_DETAILS, "costDetails")               \
    X(TOTAL_COST, "totalCost")                   \
    X(INPUT_USAGE, "inputUsage")                 \
    X(OUTPUT_USAGE, "outputUsage")               \
    X(METADATA, "metadata")                      \
    X(PROVIDED_MODEL, "providedModelName")       \
    X(USAGE, "usage")                            \
    X(PROMPT_TOKENS, "promptTokens")             \
    X(COMPLETION_TOKENS, "completionTokens")     \
    X(UNIT, "unit")                              \
    X(CALCULATED_COST, "calculatedTotalCost")    \
    X(TIMESTAMP, "timestamp")                    \
    X(TRACE_NAME, "traceName")                   \
    X(RELEASE, "release")                        \
    X(USER, "userId")                            \
    X(SESSION, "sessionId")                      \
    X(PROJECT, "projectId")                      \
    X(CREATED, "createdAt")                      \
    X(UPDATED, "updatedAt")                      \
    X(MODEL_ID, "internalModelId")               \
    X(PROMPT_ID, "promptId")                     \
    X(LATENCY, "latency")                        \
    X(TIME_TO_FIRST, "timeToFirstToken")         \
    X(PROVIDED_COST, "providedCostDetails")      \
    X(INPUT_COST, "inputCost")                   \
    X(OUTPUT_COST, "outputCost")                 \
    X(TOTAL_USAGE, "totalUsage")                 \
    X(TIER_ID, "usagePricingTierId")             \
    X(TIER_NAME, "usagePricingTierName")         \
    X(INTERNAL_MODEL, "internalModel")           \
    X(PUBLIC_MODEL_ID, "modelId")                \
    X(TOTAL_TOKENS, "totalTokens")               \
    X(CALCULATED_INPUT, "calculatedInputCost")   \
    X(CALCULATED_OUTPUT, "calculatedOutputCost") \
    X(INPUT_PRICE, "inputPrice")                 \
    X(OUTPUT_PRICE, "outputPrice")               \
    X(TOTAL_PRICE, "totalPrice")                 \
    X(BOOKMARKED, "bookmarked")                  \
    X(PUBLIC, "public")                          \
    X(HTML_PATH, "htmlPath")
SPB_DECLARE_FIELDS(FIELDS, field_names, FIELD_COUNT);

typedef struct finishing {
    spb_workspace *work;
    spb_arena *arena;
    spb_trace *trace;
    const spb_merged *observations;
    uint32_t observation_count;
    spb_table parents;           /* Filled when first needed. */
    spb_str service, trace_name; /* The first that any record gives. */
} finishing;

static int64_t time_of(const spb_value *value) {
    int64_t time = 0;
    spb_as_time(value, &time);
    return time;
}

/* The attributes of the OpenTelemetry span behind an observation are nested, or flat in batch exports. */
#define original(metadata, group, name) \
    spb_either(spb_exactly(spb_exactly((metadata), group), name), spb_exactly((metadata), group "." name))

/* The input tokens of the span behind an observation, where those are sure to include cached ones. */
static int64_t original_input(const spb_value *metadata, spb_str model) {
    int64_t tokens = -1;
    if (!spb_str_icontains(model, SPB_STR("claude")))
        spb_as_int(spb_either(original(metadata, "attributes", "gen_ai.usage.input_tokens"),
                              original(metadata, "attributes", "llm.token_count.prompt")),
                   &tokens);
    return tokens;
}

static spb_usage usage_of(finishing *state, const spb_value **fields, const spb_value *metadata,
                          spb_str model) {
    spb_value details = spb_json_unwrap(&state->work->json, state->arena, fields[USAGE_DETAILS]);
    spb_usage usage = spb_usage_from(&details);
    if (spb_member_count(&details)) {
        spb_add_langfuse_buckets(&details, original_input(metadata, model), &usage);
        return usage;
    }
    spb_str unit = spb_text(spb_either(spb_get(fields[USAGE], "unit"), fields[UNIT]));
    if (unit.len && !spb_word_in(unit, "tokens")) /* Characters, seconds or images. */
        return usage;
    usage = spb_usage_from(fields[USAGE]);
    if (!fields[USAGE]->count) {
        spb_as_int(spb_either(fields[PROMPT_TOKENS], fields[INPUT_USAGE]), &usage.n[SPB_USED_INPUT]);
        spb_as_int(spb_either(fields[COMPLETION_TOKENS], fields[OUTPUT_USAGE]), &usage.n[SPB_USED_OUTPUT]);
    }
    return usage;
}

static const spb_value *cost_of(const spb_value **fields) {
    const spb_value *places[] = {fields[TOTAL_COST], spb_get(fields[COST_DETAILS], "total"),
                                 fields[CALCULATED_COST], spb_get(fields[USAGE], "totalCost")};
    for (size_t i = 0; i < SPB_COUNT(places); i++)
        if (places[i]->type != SPB_NULL && spb_is_truthy(places[i]))
            return places[i];
    return &spb_null;
}

static spb_str provider_of_model(spb_str model) {
    static const struct {
        const char *families;
        spb_str provider;
    } makers[] = {{"gpt|o1|o3|o4|chatgpt", SPB_STR_INIT("openai")},
                  {"claude", SPB_STR_INIT("anthropic")},
                  {"gemini", SPB_STR_INIT("gcp.gen_ai")}};
    /* Open weights, as in gpt-oss, can be served by anyone. */
    if (spb_str_icontains(model, SPB_STR("-oss")))
        return SPB_STR("");
    spb_str family = spb_str_split(&model, '-');
    for (size_t i = 0; i < SPB_COUNT(makers); i++)
        if (spb_word_in(family, makers[i].families))
            return makers[i].provider;
    return SPB_STR("");
}

static spb_str provider_of(const spb_value *metadata, spb_str model) {
    const spb_value *stated = spb_exactly(metadata, "ls_provider");
    stated = spb_either(stated, original(metadata, "attributes", "gen_ai.provider.name"));
    stated = spb_either(stated, original(metadata, "attributes", "gen_ai.system"));
    stated = spb_either(stated, original(metadata, "attributes", "llm.provider"));
    stated = spb_either(stated, original(metadata, "attributes", "llm.system"));
    spb_str name = spb_identifier(stated), rest = name, known = spb_known_provider(name);
    if (!known.len) /* As in openai.responses. */
        known = spb_known_provider(spb_str_split(&rest, '.'));
    return known.len ? known : name.len && !spb_word_in(name, "langchain") ? name : provider_of_model(model);
}

static void describe_model_call(finishing *state, spb_span *span, const spb_value **fields,
                                const spb_value *metadata, spb_str model) {
    spb_arena *arena = state->arena;
    spb_str asked = spb_identifier(spb_either(spb_exactly(metadata, "ls_model_name"),
                                              original(metadata, "attributes", "gen_ai.request.model")));
    spb_add_model(arena, span, provider_of(metadata, model), asked.len ? asked : model);
    if (asked.len && !spb_str_eq(asked, model))
        spb_add_text(arena, &span->attrs, SPB_KEY_RESPONSE_MODEL, model);
    spb_add_text(arena, &span->attrs, SPB_KEY_RESPONSE_ID,
                 spb_identifier(original(metadata, "attributes", "gen_ai.response.id")));
    spb_add_response_facts(arena, span, fields[OUTPUT]);
}

static bool has_children(finishing *state, spb_str id) {
    for (uint32_t i = state->parents.count ? UINT32_MAX : 0; i < state->observation_count; i++)
        spb_table_count(
            &state->parents, state->arena,
            spb_as_text(state->arena, spb_get(&state->observations[i].record, "parentObservationId")), 1);
    return spb_table_find(&state->parents, id);
}

static spb_operation operation_of(finishing *state, spb_str type, spb_str id, bool has_model,
                                  bool has_usage) {
    static const spb_operation typed[] = {SPB_OP_AGENT, SPB_OP_TOOL, SPB_OP_RETRIEVAL, SPB_OP_EMBEDDINGS};
    int index = spb_word_index(type, "agent|tool|retriever|embedding");
    if (index >= 0)
        return typed[index];
    /* Some integrations type the wrapper around a call as a generation too. */
    if (spb_word_in(type, "generation"))
        return has_model || has_usage || !has_children(state, id) ? SPB_OP_CHAT : SPB_OP_NONE;
    return has_model && has_usage ? SPB_OP_CHAT : SPB_OP_NONE;
}

/* What a trace and an observation both may have. */
static void describe_common(finishing *state, spb_span *span, const spb_value **fields,
                            const spb_value *metadata) {
    spb_arena *arena = state->arena;
    spb_attrs *attrs = &span->attrs;
    spb_add_converted(arena, attrs, SPB_KEY_CONVERSATION_ID, fields[SESSION]);
    spb_add_converted(arena, attrs, SPB_KEY_USER_ID, fields[USER]);
    if (!spb_word_in(spb_as_text(arena, fields[ENVIRONMENT]), "default"))
        spb_add_converted(arena, attrs, SPB_KEY_ENVIRONMENT, fields[ENVIRONMENT]);
    spb_add_word(arena, attrs, SPB_STR("release"), fields[RELEASE]);
    spb_add_word(arena, attrs, SPB_STR("version"), fields[VERSION]);

    spb_add_metadata(arena, attrs, metadata);
    if (!state->service.len)
        state->service = spb_identifier(original(metadata, "resourceAttributes", "service.name"));
}

static void describe_level(spb_arena *arena, spb_span *span, const spb_value **fields) {
    spb_str level = spb_as_text(arena, fields[LEVEL]);
    if (spb_word_in(level, "error")) {
        spb_mark_failed(arena, span, SPB_STR(""));
        spb_read_error(arena, span, fields[STATUS_MESSAGE]);
        return;
    }
    if (!spb_word_in(level, "default"))
        spb_add_word(arena, &span->attrs, SPB_STR("log_level"), fields[LEVEL]);
    spb_add_unknown(arena, &span->attrs, SPB_STR("status_message"), fields[STATUS_MESSAGE]);
}

/* Downloads encode input and output as JSON once or twice, plain text too. */
static spb_value unquoted(finishing *state, spb_value value) {
    spb_value inner;
    spb_error ignored;
    for (int times = 0; times < 2 && spb_str_starts(spb_text(&value), SPB_STR("\"")); times++)
        if (!spb_str_starts(spb_text(&value), SPB_STR("\"{")) &&
            spb_json_parse(&state->work->json, state->arena, spb_text(&value), &inner, &ignored) == SPB_OK)
            value = inner;
    return value;
}

/* Spans that came as OpenTelemetry name their tool in an attribute, and were not always typed. */
static spb_str original_tool(const spb_value *metadata) {
    return spb_identifier(spb_either(original(metadata, "attributes", "gen_ai.tool.name"),
                                     spb_either(original(metadata, "attributes", "tool.name"),
                                                original(metadata, "attributes", "ai.toolCall.name"))));
}

static void set_operation(spb_arena *arena, spb_span *span, spb_operation operation, spb_str tool) {
    if (!tool.len) {
        spb_set_named_operation(arena, span, operation);
        return;
    }
    spb_set_operation(arena, span, operation);
    spb_add_text(arena, &span->attrs, SPB_KEY_TOOL_NAME, tool);
}

static void add_observation(finishing *state, const spb_merged *merged) {
    spb_arena *arena = state->arena;
    const spb_value *fields[FIELD_COUNT];
    uint32_t others = spb_pick(&merged->record, field_names, FIELD_COUNT, fields);
    spb_span *span = spb_add_merged_span(arena, state->trace, merged);
    if (!span)
        return;
    const spb_trace_id *trace_id = &state->trace->id;
    spb_str parent = spb_as_text(arena, fields[PARENT]),
            type = spb_arena_lower(arena, spb_as_text(arena, fields[TYPE])),
            model = spb_as_text(arena, spb_either(fields[MODEL], fields[PROVIDED_MODEL]));
    if (!span->parent)
        span->parent = parent.len ? spb_span_id_from_text(trace_id, parent) : spb_root_span_id(trace_id);
    span->name = spb_as_text(arena, fields[NAME]);
    span->start = time_of(fields[START]);
    span->end = time_of(fields[END]);
    spb_value metadata = spb_json_unwrap(&state->work->json, arena, fields[METADATA]),
              parameters = spb_json_unwrap(&state->work->json, arena, fields[PARAMETERS]);
    spb_usage usage = usage_of(state, fields, &metadata, model);
    spb_str tool = spb_word_in(type, "span|tool") ? original_tool(&metadata) : SPB_STR("");
    spb_operation operation =
        tool.len ? SPB_OP_TOOL
                 : operation_of(state, type, merged->id, model.len, usage.n[SPB_USED_INPUT] > 0);
    set_operation(arena, span, operation, tool);
    if (operation == SPB_OP_CHAT || model.len)
        describe_model_call(state, span, fields, &metadata, model);
    if (!operation && spb_word_in(type, SPB_LANGFUSE_TYPES))
        spb_add_text(arena, &span->attrs, SPB_KEY_SITE_KIND, type);
    spb_add_known_usage(arena, span, &usage);
    spb_add_known_cost(arena, span, cost_of(fields));
    spb_add_first_chunk(arena, span, fields[FIRST_CHUNK]);
    spb_add_converted(arena, &span->attrs, SPB_KEY_PROMPT_NAME, fields[PROMPT_NAME]);
    spb_add_converted(arena, &span->attrs, SPB_KEY_SITE_PROMPT_VERSION, fields[PROMPT_VERSION]);
    describe_level(arena, span, fields);
    spb_add_parameters(arena, span, SPB_STR("model_parameters"), &parameters);
    describe_common(state, span, fields, &metadata);
    spb_value input = unquoted(state, *fields[INPUT]), output = unquoted(state, *fields[OUTPUT]);
    spb_add_input_output(arena, span, operation, &input, &output);
    if (others)
        spb_add_unpicked(arena, &span->attrs, &merged->record, fields, FIELD_COUNT);
    if (!state->trace_name.len)
        state->trace_name = spb_as_text(arena, fields[TRACE_NAME]);
}

static void add_root(finishing *state) {
    const spb_value *fields[FIELD_COUNT];
    spb_merged *header;
    bool has_header = spb_merge_pieces(state->arena, state->trace, SPB_ABOUT_TRACE, &header);
    const spb_value *record = has_header ? &header->record : &spb_null;
    spb_pick(record, field_names, FIELD_COUNT, fields);
    spb_str name = spb_as_text(state->arena, fields[NAME]);
    spb_span *root = spb_add_root(state->work, state->trace, has_header ? header : NULL,
                                  name.len ? name : state->trace_name, time_of(fields[TIMESTAMP]));
    if (!root)
        return;
    spb_value metadata = spb_json_unwrap(&state->work->json, state->arena, fields[METADATA]);
    spb_value input = unquoted(state, *fields[INPUT]), output = unquoted(state, *fields[OUTPUT]);
    describe_common(state, root, fields, &metadata);
    spb_add_input_output(state->arena, root, spb_operation_of(root), &input, &output);
    spb_add_unpicked(state->arena, &root->attrs, record, fields, FIELD_COUNT);
}

#define SCORE_FIELDS(X)                 \
    X(SCORE_ID, "id")                   \
    X(SCORE_TIME, "timestamp")          \
    X(SCORE_PROJECT, "projectId")       \
    X(SCORE_ENVIRONMENT, "environment") \
    X(SCORE_NAME, "name")               \
    X(SOURCE, "source")                 \
    X(COMMENT, "comment")               \
    X(CONFIG, "configId")               \
    X(SCORE_CREATED, "createdAt")       \
    X(SCORE_UPDATED, "updatedAt")       \
    X(SCORE_TRACE, "traceId")           \
    X(OBSERVATION, "observationId")     \
    X(SCORE_SESSION, "sessionId")       \
    X(VALUE, "value")                   \
    X(STRING_VALUE, "stringValue")      \
    X(DATA_TYPE, "dataType")
SPB_DECLARE_FIELDS(SCORE_FIELDS, score_names, SCORE_FIELD_COUNT);

static void add_score(finishing *state, const spb_span_index *index, const spb_merged *merged) {
    spb_arena *arena = state->arena;
    const spb_trace_id *trace_id = &state->trace->id;
    const spb_value *fields[SCORE_FIELD_COUNT];
    spb_pick(&merged->record, score_names, SCORE_FIELD_COUNT, fields);
    spb_str type = spb_as_text(arena, fields[DATA_TYPE]),
            observation = spb_as_text(arena, fields[OBSERVATION]);
    double number;
    bool free_text = spb_word_in(type, "text|correction"),
         numeric = fields[VALUE]->type == SPB_BOOL || spb_as_double(fields[VALUE], &number);
    /* A category has a number only through its config; without one the store writes 0. */
    bool scored =
        numeric && !free_text && (!spb_word_in(type, "categorical") || !spb_is_missing(fields[CONFIG]));
    const spb_value *words = spb_either(fields[STRING_VALUE], numeric ? &spb_null : fields[VALUE]);
    spb_trace_id own;
    spb_trace_id_from_text(merged->id, &own);
    spb_span_id judged = observation.len ? spb_span_id_from_text(trace_id, observation)
                         : spb_trace_id_eq(&own, trace_id) && spb_is_missing(fields[SCORE_TRACE])
                             ? 0
                             : spb_root_span_id(trace_id);
    spb_attrs *attrs = spb_attach_score(
        arena, state->trace, index, judged, merged,
        (spb_evaluation){spb_as_text(arena, fields[SCORE_NAME]), time_of(fields[SCORE_TIME]),
                         scored ? fields[VALUE] : NULL, free_text ? NULL : words, fields[COMMENT]});
    if (!attrs)
        return;
    spb_add_word(arena, attrs, SPB_STR("evaluation.source"), fields[SOURCE]);
    spb_add_converted(arena, attrs, SPB_KEY_CONVERSATION_ID, fields[SCORE_SESSION]);
    spb_add_unknown(arena, attrs, SPB_STR("evaluation.text"), free_text ? words : &spb_null);
    spb_add_unpicked(arena, attrs, &merged->record, fields, SCORE_FIELD_COUNT);
}

void spb_finish_langfuse(spb_workspace *work, spb_trace *trace) {
    finishing state = {.work = work, .arena = &work->arena, .trace = trace};
    spb_merged *observations, *scores;
    spb_span_index index;
    state.observation_count = spb_merge_pieces(state.arena, trace, SPB_ABOUT_SPAN, &observations);
    state.observations = observations;
    spb_trace_reserve(state.arena, trace, state.observation_count + 1);
    for (uint32_t i = 0; i < state.observation_count; i++)
        add_observation(&state, &observations[i]);
    add_root(&state);
    uint32_t score_count = spb_merge_pieces(state.arena, trace, SPB_ABOUT_SCORE, &scores);
    if (score_count && spb_index_spans(state.arena, trace, &index))
        for (uint32_t i = 0; i < score_count; i++)
            add_score(&state, &index, &scores[i]);
    spb_set_service(state.arena, trace, state.service);
}
