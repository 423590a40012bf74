#include "formats/app_span.h"
#include "formats/app_trace.h"
#include "formats/langsmith.h"
#include "genai/failure.h"
#include "genai/request.h"

/* Those from OPERATION on are the store's bookkeeping or repeat other fields, and are left out. */
#define FIELDS(X)                                     \
    X(ID, "id")                                       \
    X(NAME, "name")                                   \
    X(START, "start_time")                            \
    X(EVENTS, "events")                               \
    X(INPUTS, "inputs")                               \
    X(RUN_TYPE, "run_type")                           \
    X(EXTRA, "extra")                                 \
    X(TRACE_ID, "trace_id")                           \
    X(DOTTED_ORDER, "dotted_order")                   \
    X(PARENT, "parent_run_id")                        \
    X(END, "end_time")                                \
    X(OUTPUTS, "outputs")                             \
    X(ERROR, "error")                                 \
    X(STATUS, "status")                               \
    X(PROJECT, "session_name")                        \
    X(PROMPT_TOKENS, "prompt_tokens")                 \
    X(COMPLETION_TOKENS, "completion_tokens")         \
    X(PROMPT_DETAILS, "prompt_token_details")         \
    X(COMPLETION_DETAILS, "completion_token_details") \
    X(COST, "total_cost")                             \
    X(FIRST_TOKEN, "first_token_time")                \
    X(FEEDBACK_STATS, "feedback_stats")               \
    X(OPERATION, "operation")                         \
    X(PROJECT_ID, "session_id")                       \
    X(TOTAL_TOKENS, "total_tokens")                   \
    X(PROMPT_COST, "prompt_cost")                     \
    X(COMPLETION_COST, "completion_cost")             \
    X(CHILD_IDS, "child_run_ids")                     \
    X(DIRECT_CHILD_IDS, "direct_child_run_ids")       \
    X(PARENT_IDS, "parent_run_ids")                   \
    X(APP_PATH, "app_path")                           \
    X(IN_DATASET, "in_dataset")
SPB_DECLARE_FIELDS(FIELDS, field_names, FIELD_COUNT);

typedef struct run {
    spb_arena *arena;
    spb_span *span;
    const spb_value *fields[FIELD_COUNT];
    const spb_value *metadata;
} run;

/* A patch has no start of its own, but its dotted order ends in it. */
static int64_t start_in_order(spb_arena *arena, spb_str order) {
    spb_str id = spb_dotted_id(order, 0);
    int64_t time = 0;
    if (!id.len || order.len - id.len < sizeof "20260214T235856497512Z" - 1)
        return 0;
    const char *at = id.ptr - (sizeof "20260214T235856497512Z" - 1);
    spb_parse_time(spb_arena_printf(arena, "%.4s-%.2s-%.2sT%.2s:%.2s:%.2s.%.6sZ", at, at + 4, at + 6, at + 9,
                                    at + 11, at + 13, at + 15),
                   &time);
    return time;
}

static spb_operation operation_of(const run *self) {
    static const spb_operation typed[] = {SPB_OP_CHAT, SPB_OP_CHAT, SPB_OP_TOOL, SPB_OP_RETRIEVAL,
                                          SPB_OP_EMBEDDINGS};
    const spb_value *outputs = self->fields[OUTPUTS];
    spb_str type = spb_as_text(self->arena, self->fields[RUN_TYPE]);
    int index = spb_word_index(type, "llm|chat_model|tool|retriever|embedding");
    if (!type.len) /* A patch without its post. */
        return spb_peek(outputs, "generations|choices|usage_metadata")->count ? SPB_OP_CHAT : SPB_OP_NONE;
    if (index == 0 && spb_word_in(spb_text(spb_exactly(self->metadata, "ls_model_type")), "llm|text"))
        return SPB_OP_TEXT_COMPLETION;
    return index < 0 ? SPB_OP_NONE : typed[index];
}

static const spb_value *first_of(const spb_value *value) {
    return value->type == SPB_ARRAY ? spb_item(value, 0) : value;
}

/* The fields of a LangChain message, whether or not it is written as a constructor. */
static const spb_value *message_fields(const spb_value *message) {
    return spb_either(spb_get(message, "kwargs"), message);
}

static const spb_value *first_message(const spb_value *generations) {
    return message_fields(spb_get(first_of(first_of(generations)), "message"));
}

/* A batch of prompts has one list of generations for each, and each list has a usage of its own. */
static spb_usage usage_of_generations(const spb_value *generations) {
    spb_usage sum = SPB_NO_USAGE;
    for (uint32_t i = 0;
         i < spb_item_count(generations) && (!i || generations->as.items[i].type == SPB_ARRAY); i++) {
        spb_usage own = spb_usage_from(spb_get(first_message(spb_item(generations, i)), "usage_metadata"));
        for (int count = 0; count < SPB_USED_COUNT; count++)
            if (own.n[count] >= 0)
                sum.n[count] = spb_add_capped(sum.n[count] < 0 ? 0 : sum.n[count], own.n[count]);
    }
    return sum;
}

static bool has_counts(const spb_usage *usage) {
    return usage->n[SPB_USED_INPUT] > 0 || usage->n[SPB_USED_OUTPUT] > 0;
}

/* What the store added up, which on a parent is the sum over its children. */
static spb_usage stored_usage(const run *self) {
    spb_member members[COMPLETION_DETAILS - PROMPT_TOKENS + 1];
    if (self->fields[PROMPT_TOKENS]->type == SPB_NULL)
        return SPB_NO_USAGE;
    for (int field = PROMPT_TOKENS; field <= COMPLETION_DETAILS; field++)
        members[field - PROMPT_TOKENS] = (spb_member){field_names[field], *self->fields[field]};
    spb_value counts = spb_map(members, SPB_COUNT(members));
    return spb_usage_from(&counts);
}

static spb_usage usage_of_call(const run *self) {
    const spb_value *outputs = self->fields[OUTPUTS];
    spb_usage usage = spb_usage_from(spb_get(outputs, "usage_metadata"));
    if (!has_counts(&usage))
        usage = usage_of_generations(spb_get(outputs, "generations"));
    if (has_counts(&usage))
        return usage;
    const spb_value *places[] = {
        spb_peek(spb_get(outputs, "llm_output"), "token_usage|usage|estimated_token_usage"),
        spb_get(outputs, "usage"),
        spb_peek(message_fields(spb_get(outputs, "output")), "usage_metadata|usage"),
        spb_get(self->metadata, "usage_metadata")};
    for (size_t i = 0; i < SPB_COUNT(places) && !has_counts(&usage); i++)
        usage = spb_usage_from(places[i]);
    return has_counts(&usage) ? usage : stored_usage(self);
}

static void describe_model_call(const run *self) {
    spb_arena *arena = self->arena;
    spb_span *span = self->span;
    const spb_value *parameters = spb_get(self->fields[EXTRA], "invocation_params"),
                    *inputs = self->fields[INPUTS], *outputs = self->fields[OUTPUTS],
                    *model = spb_exactly(self->metadata, "ls_model_name");
    if (spb_is_missing(model))
        model = spb_either(spb_peek(parameters, "model|model_name|model_id"), spb_get(inputs, "model"));
    spb_add_model(arena, span, spb_identifier(spb_exactly(self->metadata, "ls_provider")),
                  spb_identifier(model));
    spb_add_request_settings(arena, &span->attrs, parameters);
    if (spb_has(inputs, "model"))
        spb_add_request_settings(arena, &span->attrs, inputs);
    spb_add_response_facts(arena, span, outputs);
    spb_add_response_facts(arena, span,
                           spb_get(first_message(spb_get(outputs, "generations")), "response_metadata"));
    spb_add_response_facts(arena, span, spb_get(outputs, "llm_output"));
    if (!spb_has(inputs, "tools"))
        spb_add_converted(arena, &span->attrs, SPB_KEY_TOOL_DEFINITIONS,
                          spb_peek(parameters, "tools|functions"));
}

/* LangChain boxes a tool's arguments as {input} and its result as {output}. */
static void describe_tool_call(const run *self) {
    const spb_value *inputs = self->fields[INPUTS], *outputs = self->fields[OUTPUTS];
    if (outputs->type == SPB_MAP && !outputs->count) /* A run that has not ended. */
        outputs = &spb_null;
    if (spb_member_count(outputs) == 1)
        outputs = spb_either(spb_get(outputs, "output"), outputs);
    if (spb_member_count(inputs) == 1 && spb_json_looks_structured(spb_text(spb_get(inputs, "input"))))
        inputs = spb_get(inputs, "input");
    spb_add_text(self->arena, &self->span->attrs, SPB_KEY_TOOL_CALL_ID,
                 spb_identifier(spb_get(self->fields[EXTRA], "tool_call_id")));
    spb_add_input_output(self->arena, self->span, SPB_OP_TOOL, inputs, outputs);
}

/* The start and end events repeat the run's times. The others hold streamed text. */
static void describe_events(const run *self) {
    const spb_value *events = self->fields[EVENTS], *first_token = self->fields[FIRST_TOKEN];
    bool more = events->type != SPB_ARRAY;
    for (uint32_t i = 0; i < spb_item_count(events); i++) {
        spb_str name = spb_text(spb_get(&events->as.items[i], "name"));
        more |= events->as.items[i].count > 2 || !spb_word_in(name, "start|end");
        if (spb_is_missing(first_token) && spb_word_in(name, "new_token"))
            first_token = spb_get(&events->as.items[i], "time");
    }
    if (spb_is_inference(spb_operation_of(self->span)))
        spb_add_first_chunk(self->arena, self->span, first_token);
    if (more)
        spb_add_unknown(self->arena, &self->span->attrs, field_names[EVENTS], events);
}

static void describe_extra(const run *self) {
    spb_arena *arena = self->arena;
    spb_attrs *attrs = &self->span->attrs;
    const spb_value *extra = self->fields[EXTRA];
    spb_value rest = extra->type == SPB_MAP
                         ? spb_other_members(arena, extra, (const spb_value *[]){self->metadata}, 1)
                         : *extra;
    spb_add_text(arena, attrs, SPB_KEY_CONVERSATION_ID,
                 spb_as_text(arena, spb_peek(self->metadata, "thread_id|session_id|conversation_id")));
    spb_add_text(arena, attrs, SPB_KEY_USER_ID, spb_identifier(spb_get(self->metadata, "user_id")));
    if (!self->span->parent)
        spb_add_text(arena, attrs, SPB_KEY_REVISION, spb_identifier(spb_get(self->metadata, "revision_id")));
    spb_add_metadata(arena, attrs, self->metadata);
    spb_add_unknown(arena, attrs, field_names[EXTRA], &rest);
}

static void place(run *self, const spb_trace *trace) {
    spb_span *span = self->span;
    spb_str order = spb_as_text(self->arena, self->fields[DOTTED_ORDER]),
            parent = spb_as_text(self->arena, self->fields[PARENT]);
    parent = parent.len ? parent : spb_dotted_id(order, 1);
    if (!span->parent && parent.len)
        span->parent = spb_span_id_from_text(&trace->id, parent);
    if (!spb_as_time(self->fields[START], &span->start))
        span->start = start_in_order(self->arena, order);
    spb_as_time(self->fields[END], &span->end);
}

static void describe_run(run *self, bool trace_has_model) {
    spb_arena *arena = self->arena;
    spb_span *span = self->span;
    spb_operation operation = operation_of(self);
    bool calls_model = spb_is_inference(operation) || operation == SPB_OP_EMBEDDINGS;
    if (!operation && !span->parent && trace_has_model)
        operation = SPB_OP_WORKFLOW;
    span->name = spb_as_text(arena, self->fields[NAME]);
    spb_set_named_operation(arena, span, operation);
    if (!operation)
        spb_add_word(arena, &span->attrs, SPB_STR("kind"), self->fields[RUN_TYPE]);
    spb_read_error(arena, span, self->fields[ERROR]);
    if (self->fields[STATUS]->type != SPB_NULL && !spb_read_status(arena, span, self->fields[STATUS]))
        spb_add_word(arena, &span->attrs, field_names[STATUS], self->fields[STATUS]);
    if (calls_model)
        describe_model_call(self);
    spb_usage usage = calls_model ? usage_of_call(self) : stored_usage(self);
    spb_add_known_usage(arena, span, &usage);
    spb_add_known_cost(arena, span, self->fields[COST]);
    if (operation == SPB_OP_TOOL)
        describe_tool_call(self);
    else
        spb_add_input_output(arena, span, operation, self->fields[INPUTS], self->fields[OUTPUTS]);
    describe_events(self);
    describe_extra(self);
}

#define FEEDBACK_FIELDS(X)        \
    X(FEEDBACK_ID, "id")          \
    X(CREATED, "created_at")      \
    X(MODIFIED, "modified_at")    \
    X(RUN_ID, "run_id")           \
    X(FEEDBACK_TRACE, "trace_id") \
    X(KEY, "key")                 \
    X(SCORE, "score")             \
    X(VALUE, "value")             \
    X(COMMENT, "comment")         \
    X(FEEDBACK_PROJECT, "session_id")
SPB_DECLARE_FIELDS(FEEDBACK_FIELDS, feedback_names, FEEDBACK_FIELD_COUNT);

static void add_feedback(spb_arena *arena, spb_trace *trace, const spb_span_index *index,
                         const spb_merged *merged) {
    const spb_value *fields[FEEDBACK_FIELD_COUNT];
    spb_pick(&merged->record, feedback_names, FEEDBACK_FIELD_COUNT, fields);
    spb_str judged = spb_as_text(arena, spb_either(fields[RUN_ID], fields[FEEDBACK_TRACE]));
    spb_evaluation score = {spb_as_text(arena, fields[KEY]), 0, fields[SCORE], fields[VALUE],
                            fields[COMMENT]};
    if (spb_is_missing(score.score) && score.label->type < SPB_STRING) {
        score.score = score.label;
        score.label = NULL;
    }
    spb_as_time(fields[CREATED], &score.time);
    spb_attrs *attrs = spb_attach_score(
        arena, trace, index, judged.len ? spb_span_id_from_text(&trace->id, judged) : 0, merged, score);
    if (attrs)
        spb_add_unpicked(arena, attrs, &merged->record, fields, FEEDBACK_FIELD_COUNT);
}

/* A stored run sums up its feedback. That serves where the feedback itself was not exported. */
static void add_feedback_stats(spb_arena *arena, spb_span *span, const spb_value *stats) {
    for (uint32_t i = span->event_count ? UINT32_MAX : 0; i < spb_member_count(stats); i++) {
        const spb_value *own = spb_child(stats, i), *labels = spb_get(own, "values");
        spb_value label = spb_member_count(labels) == 1 ? spb_string(labels->as.members[0].key) : spb_null;
        spb_add_evaluation(
            arena, span,
            &(spb_evaluation){stats->as.members[i].key, span->end, spb_get(own, "avg"), &label, NULL});
    }
    spb_add_unknown(arena, &span->attrs, field_names[FEEDBACK_STATS], stats);
}

/* The tables of a bulk export hold each structured field as JSON text. */
static void decode_columns(spb_workspace *work, run *self) {
    static const int columns[] = {INPUTS,         OUTPUTS,           EXTRA, EVENTS, FEEDBACK_STATS,
                                  PROMPT_DETAILS, COMPLETION_DETAILS};
    for (size_t i = 0; i < SPB_COUNT(columns); i++) {
        const spb_value **field = &self->fields[columns[i]];
        spb_value *decoded = (*field)->type == SPB_STRING ? SPB_NEW(self->arena, spb_value) : NULL;
        if (decoded) {
            *decoded = spb_json_unwrap(&work->json, self->arena, *field);
            *field = decoded;
        }
    }
}

void spb_finish_langsmith(spb_workspace *work, spb_trace *trace) {
    spb_arena *arena = &work->arena;
    spb_merged *merged, *feedback;
    spb_span_index index;
    spb_str project = SPB_STR("");
    bool has_model = trace->has_llm;
    uint32_t count = spb_merge_pieces(arena, trace, SPB_ABOUT_SPAN, &merged);
    const spb_value **stats = SPB_NEW_ARRAY(arena, const spb_value *, count);
    for (uint32_t i = 0; i < count && !has_model; i++)
        has_model = spb_word_in(spb_text(spb_get(&merged[i].record, "run_type")), "llm|chat_model");
    if (!stats || !spb_trace_reserve(arena, trace, count))
        return;
    for (uint32_t i = 0; i < count; i++) {
        run self = {.arena = arena, .span = spb_add_merged_span(arena, trace, &merged[i])};
        uint32_t others = spb_pick(&merged[i].record, field_names, FIELD_COUNT, self.fields);
        run picked = self;
        decode_columns(work, &self);
        self.metadata = spb_get(self.fields[EXTRA], "metadata");
        place(&self, trace);
        describe_run(&self, has_model);
        if (others)
            spb_add_unpicked(arena, &self.span->attrs, &merged[i].record, picked.fields, FIELD_COUNT);
        stats[i] = self.fields[FEEDBACK_STATS];
        project = project.len ? project : spb_as_text(arena, self.fields[PROJECT]);
    }
    spb_settle_times(arena, trace);
    uint32_t feedback_count = spb_merge_pieces(arena, trace, SPB_ABOUT_SCORE, &feedback);
    if (feedback_count && spb_index_spans(arena, trace, &index))
        for (uint32_t i = 0; i < feedback_count; i++)
            add_feedback(arena, trace, &index, &feedback[i]);
    for (uint32_t i = 0; i < count; i++)
        add_feedback_stats(arena, &trace->spans[i], stats[i]);
    spb_set_service(arena, trace, project);
}
