/* ATIF, the Agent Trajectory Interchange Format: one document for each run of an agent. */
#include "formats/app_span.h"
#include "formats/app_trace.h"
#include "model/digest.h"

#define HEADER_FIELDS(X)                \
    X(SCHEMA_VERSION, "schema_version") \
    X(SESSION, "session_id")            \
    X(AGENT, "agent")                   \
    X(STEPS, "steps")                   \
    X(SUBAGENTS, "subagent_trajectories")
SPB_DECLARE_FIELDS(HEADER_FIELDS, header_names, HEADER_COUNT);

#define AGENT_FIELDS(X)          \
    X(AGENT_NAME, "name")        \
    X(AGENT_VERSION, "version")  \
    X(AGENT_MODEL, "model_name") \
    X(TOOLS, "tool_definitions")
SPB_DECLARE_FIELDS(AGENT_FIELDS, agent_names, AGENT_COUNT);

#define STEP_FIELDS(X)                \
    X(STEP_ID, "step_id")             \
    X(TIMESTAMP, "timestamp")         \
    X(SOURCE, "source")               \
    X(MODEL, "model_name")            \
    X(MESSAGE, "message")             \
    X(REASONING, "reasoning_content") \
    X(TOOL_CALLS, "tool_calls")       \
    X(OBSERVATION, "observation")     \
    X(METRICS, "metrics")             \
    X(COPIED, "is_copied_context")    \
    X(CALL_COUNT, "llm_call_count")
SPB_DECLARE_FIELDS(STEP_FIELDS, step_names, STEP_COUNT);

#define CALL_FIELDS(X)           \
    X(CALL_ID, "tool_call_id")   \
    X(FUNCTION, "function_name") \
    X(ARGUMENTS, "arguments")
SPB_DECLARE_FIELDS(CALL_FIELDS, call_names, CALL_FIELD_COUNT);

/* Backends order spans by start, so one without a time follows the one before by this much. */
#define GAP SPB_MICROSECOND

typedef struct trajectory {
    spb_reading *reading;
    spb_arena *arena;
    spb_trace *trace;
    spb_span_id id; /* Of the agent's span. */
    spb_str model;
    const spb_value *task, *answer; /* The first user message and the last of the agent's. */
    bool has_usage, has_copies;
} trajectory;

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    return spb_str_istarts(spb_str_trim(spb_text(spb_get(record, "schema_version"))), SPB_STR("ATIF"));
}

static spb_span *add_span(const trajectory *self, spb_span_id parent, uint32_t attr_count) {
    spb_trace *trace = self->trace;
    spb_span *span = spb_trace_add_span(self->arena, trace);
    if (span) {
        span->id = parent ? spb_span_id_from_position(&trace->id, trace->span_count - 2)
                          : spb_root_span_id(&trace->id);
        span->parent = parent;
        spb_attrs_reserve(self->arena, &span->attrs, attr_count);
    }
    return span;
}

/* The value as one message, so that text which looks like JSON stays text. */
static spb_value message_of(spb_arena *arena, spb_value role, const spb_value *content,
                            const spb_value **step) {
    spb_member members[] = {SPB_MEMBER("role", role),
                            SPB_MEMBER("content", *content),
                            {step_names[REASONING], step ? *step[REASONING] : spb_null},
                            {step_names[TOOL_CALLS], step ? *step[TOOL_CALLS] : spb_null}};
    spb_value message = spb_compact_map(arena, members, SPB_COUNT(members));
    return message.count > 1 ? message : spb_null;
}

/* A step often names the model without the provider that the agent's model has. */
static void add_model(const trajectory *self, spb_span *span, spb_str own) {
    bool same = spb_str_ends(self->model, own) &&
                (self->model.len == own.len || self->model.ptr[self->model.len - own.len - 1] == '/');
    spb_add_model(self->arena, span, SPB_STR(""), !own.len || same ? self->model : own);
}

static void add_metrics(trajectory *self, spb_span *span, const spb_value *metrics) {
    static const spb_str names[] = {SPB_STR_INIT("prompt_tokens"), SPB_STR_INIT("completion_tokens"),
                                    SPB_STR_INIT("cached_tokens"), SPB_STR_INIT("cost_usd")};
    const spb_value *found[SPB_COUNT(names)];
    spb_usage usage = SPB_NO_USAGE;
    if (spb_pick(metrics, names, SPB_COUNT(names), found)) {
        spb_usage extra = spb_usage_from(spb_get(metrics, "extra"));
        usage.n[SPB_USED_CACHE_CREATION] = extra.n[SPB_USED_CACHE_CREATION];
        usage.n[SPB_USED_REASONING] = extra.n[SPB_USED_REASONING];
        /* Token ids spell out the prompt. */
        spb_value rest = spb_other_members(self->arena, metrics, found, SPB_COUNT(names));
        spb_add_unknown(self->arena, &span->attrs, step_names[METRICS], &rest);
    }
    for (int count = SPB_USED_INPUT; count <= SPB_USED_CACHE_READ; count++)
        self->has_usage |= found[count]->type != SPB_NULL && spb_as_int(found[count], &usage.n[count]);
    spb_add_usage(self->arena, &span->attrs, &usage);
    spb_add_known_cost(self->arena, span, found[3]);
}

static void add_tool_call(const trajectory *self, const spb_value *call, const spb_value *result) {
    const spb_value *fields[CALL_FIELD_COUNT], *content = spb_get(result, "content");
    uint32_t others = spb_pick(call, call_names, CALL_FIELD_COUNT, fields);
    spb_span *span = add_span(self, self->id, 6);
    if (!span)
        return;
    spb_set_operation(self->arena, span, SPB_OP_TOOL);
    spb_add_converted(self->arena, &span->attrs, SPB_KEY_TOOL_NAME, fields[FUNCTION]);
    spb_add_converted(self->arena, &span->attrs, SPB_KEY_TOOL_CALL_ID, fields[CALL_ID]);
    spb_add_input_output(self->arena, span, SPB_OP_TOOL, fields[ARGUMENTS], content);
    if (others)
        spb_add_unpicked(self->arena, &span->attrs, call, fields, CALL_FIELD_COUNT);
    spb_value rest = spb_other_members(self->arena, result,
                                       (const spb_value *[]){content, spb_get(result, "source_call_id")}, 2);
    spb_add_unknown(self->arena, &span->attrs, step_names[OBSERVATION], &rest);
}

/* Adds a span for each call, and gives what of the observation belongs to none. */
static spb_value add_tool_calls(const trajectory *self, const spb_value *calls,
                                const spb_value *observation) {
    spb_arena *arena = self->arena;
    const spb_value *results = spb_get(observation, "results");
    const spb_value **answers = spb_arena_zeroed(arena, calls->count * sizeof(const spb_value *));
    spb_table positions = {0};
    spb_builder unmatched = {0};
    for (uint32_t i = 0; calls->count > 1 && i < calls->count; i++) {
        uint32_t *position = spb_table_ensure(&positions, arena,
                                              spb_as_text(arena, spb_get(spb_item(calls, i), "tool_call_id")),
                                              sizeof *position);
        if (position)
            *position = i;
    }
    for (uint32_t i = 0; answers && i < spb_item_count(results); i++) {
        const spb_value *result = &results->as.items[i];
        spb_str id = spb_as_text(arena, spb_get(result, "source_call_id"));
        const uint32_t only = 0, *position = id.len ? spb_table_find(&positions, id) : NULL;
        if (calls->count == 1 &&
            (!id.len || spb_str_eq(id, spb_as_text(arena, spb_get(spb_item(calls, 0), "tool_call_id")))))
            position = &only;
        if (position && !answers[*position] && result->type == SPB_MAP)
            answers[*position] = result;
        else
            spb_push_item(arena, &unmatched, *result);
    }
    for (uint32_t i = 0; answers && i < calls->count; i++)
        add_tool_call(self, spb_item(calls, i), answers[i] ? answers[i] : &spb_null);
    if (results->type != SPB_ARRAY || observation->count > 1)
        return *observation;
    spb_member rest = SPB_MEMBER("results", spb_built_array(&unmatched));
    return unmatched.count ? spb_compact_map(arena, &rest, 1) : spb_null;
}

static void describe_step(trajectory *self, spb_span *span, const spb_value **step, bool copied) {
    spb_arena *arena = self->arena;
    int source = spb_word_index(spb_as_text(arena, step[SOURCE]), "agent|user|system");
    static const spb_str names[] = {SPB_STR_INIT("agent"), SPB_STR_INIT("user"), SPB_STR_INIT("system")};
    bool called_model =
        source == 0 && !copied && (spb_is_missing(step[CALL_COUNT]) || spb_is_truthy(step[CALL_COUNT]));
    spb_add_converted(arena, &span->attrs, SPB_KEY_SITE_STEP, step[STEP_ID]);
    if (called_model) {
        spb_value message = message_of(arena, SPB_CONSTANT("assistant"), step[MESSAGE], step);
        spb_set_operation(arena, span, SPB_OP_CHAT);
        add_model(self, span, spb_as_text(arena, step[MODEL]));
        spb_add_input_output(arena, span, SPB_OP_CHAT, &spb_null, &message);
        self->answer = spb_is_missing(step[MESSAGE]) ? self->answer : step[MESSAGE];
    } else {
        span->name = source < 0 ? SPB_STR("") : names[source];
        spb_add_site(arena, &span->attrs, step_names[MESSAGE], SPB_CONTENT, step[MESSAGE]);
        spb_add_site(arena, &span->attrs, step_names[REASONING], SPB_CONTENT, step[REASONING]);
        self->task = source == 1 ? spb_either(self->task, step[MESSAGE]) : self->task;
    }
    /* A copied step ran, and was paid for, in an earlier trajectory. */
    if (copied) {
        spb_add_word(arena, &span->attrs, step_names[COPIED],
                     &(spb_value){.type = SPB_BOOL, .as.boolean = true});
        spb_add_unknown(arena, &span->attrs, step_names[METRICS], step[METRICS]);
        spb_add_unknown(arena, &span->attrs, step_names[TOOL_CALLS], step[TOOL_CALLS]);
    } else if (step[METRICS]->count) {
        add_metrics(self, span, step[METRICS]);
    }
}

static spb_status add_step(trajectory *self, uint32_t index, const spb_value *source) {
    const spb_value *step[STEP_COUNT];
    spb_field place = {.list = "steps", .index = index};
    int64_t time = 0;
    if (source->type != SPB_MAP)
        return spb_bad_field(self->reading, place, "an object");
    uint32_t others = spb_pick(source, step_names, STEP_COUNT, step), position = self->trace->span_count;
    SPB_TRY(spb_read_time(self->reading, spb_field_in(place, step_names[TIMESTAMP]), step[TIMESTAMP], &time));
    spb_span *span = add_span(self, self->id, 12);
    if (!span)
        return SPB_ERR_MEMORY;
    bool copied = step[COPIED]->type != SPB_NULL && spb_is_truthy(step[COPIED]);
    self->has_copies |= copied;
    span->start = time;
    describe_step(self, span, step, copied);
    if (others)
        spb_add_unpicked(self->arena, &span->attrs, source, step, STEP_COUNT);
    spb_value observation = !copied && spb_item_count(step[TOOL_CALLS])
                                ? add_tool_calls(self, step[TOOL_CALLS], step[OBSERVATION])
                                : *step[OBSERVATION];
    spb_add_site(self->arena, &self->trace->spans[position].attrs, step_names[OBSERVATION], SPB_CONTENT,
                 &observation);
    return SPB_OK;
}

/* The totals of a continuation cover earlier files too, so they serve only where nothing else is known. */
static void add_totals(const trajectory *self, spb_span *span, const spb_value *totals) {
    spb_usage usage = SPB_NO_USAGE;
    if (self->has_usage || self->has_copies)
        return;
    spb_as_int(spb_get(totals, "total_prompt_tokens"), &usage.n[SPB_USED_INPUT]);
    spb_as_int(spb_get(totals, "total_completion_tokens"), &usage.n[SPB_USED_OUTPUT]);
    spb_as_int(spb_get(totals, "total_cached_tokens"), &usage.n[SPB_USED_CACHE_READ]);
    spb_add_known_usage(self->arena, span, &usage);
    spb_add_known_cost(self->arena, span, spb_get(totals, "total_cost_usd"));
}

static void describe_agent(const trajectory *self, spb_span *span, const spb_value *record,
                           const spb_value **header) {
    spb_arena *arena = self->arena;
    const spb_value *agent[AGENT_COUNT];
    spb_pick(header[AGENT], agent_names, AGENT_COUNT, agent);
    spb_set_operation(arena, span, SPB_OP_AGENT);
    spb_add_converted(arena, &span->attrs, SPB_KEY_AGENT_NAME, agent[AGENT_NAME]);
    spb_add_converted(arena, &span->attrs, SPB_KEY_AGENT_VERSION, agent[AGENT_VERSION]);
    spb_add_converted(arena, &span->attrs, SPB_KEY_CONVERSATION_ID, header[SESSION]);
    spb_add_model(arena, span, SPB_STR(""), self->model);
    add_totals(self, span, spb_get(record, "final_metrics"));
    spb_value task = message_of(arena, SPB_CONSTANT("user"), self->task, NULL),
              answer = message_of(arena, SPB_CONSTANT("assistant"), self->answer, NULL),
              rest = spb_other_members(arena, header[AGENT], agent, AGENT_COUNT);
    spb_add_input_output(arena, span, SPB_OP_AGENT, &task, &answer);
    spb_add_converted(arena, &span->attrs, SPB_KEY_TOOL_DEFINITIONS, agent[TOOLS]);
    spb_add_unknown(arena, &span->attrs, header_names[AGENT], &rest);
    spb_add_unpicked(arena, &span->attrs, record, header, HEADER_COUNT);
}

static spb_status add_trajectory(spb_reading *reading, spb_trace *trace, const spb_value *record,
                                 spb_span_id parent) {
    const spb_value *header[HEADER_COUNT];
    spb_pick(record, header_names, HEADER_COUNT, header);
    if (header[STEPS]->type != SPB_ARRAY)
        return spb_bad_field(reading, (spb_field){.name = header_names[STEPS]}, "an array");
    trajectory self = {.reading = reading,
                       .arena = reading->arena,
                       .trace = trace,
                       .model = spb_as_text(reading->arena, spb_get(header[AGENT], "model_name")),
                       .task = &spb_null,
                       .answer = &spb_null};
    uint32_t position = trace->span_count;
    if (!spb_trace_reserve(self.arena, trace, 2 * header[STEPS]->count + 1) || !add_span(&self, parent, 16))
        return SPB_ERR_MEMORY;
    self.id = trace->spans[position].id;
    for (uint32_t i = 0; i < header[STEPS]->count; i++)
        spb_count_broken(reading, add_step(&self, i, spb_item(header[STEPS], i)));
    describe_agent(&self, &trace->spans[position], record, header);
    for (uint32_t i = 0; i < spb_item_count(header[SUBAGENTS]); i++)
        spb_count_broken(reading, add_trajectory(reading, trace, spb_item(header[SUBAGENTS], i), self.id));
    return SPB_OK;
}

/* Steps have at most the time at which they happened, so they have no length. An agent covers its steps. */
static void place_spans(spb_arena *arena, spb_trace *trace) {
    spb_span *spans = trace->spans;
    spb_tree tree;
    uint32_t dated = 0;
    while (dated < trace->span_count && !spans[dated].start)
        dated++;
    trace->used_fallback_time = dated == trace->span_count;
    int64_t next = (trace->used_fallback_time ? trace->fallback_time : spans[dated].start) - dated * GAP;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spans[i].start = spans[i].end = spans[i].start ? spans[i].start : next;
        next = spans[i].start + GAP;
    }
    if (!spb_tree_build(arena, trace, &tree))
        return;
    /* Children follow their parent, whose own placing only held a slot. */
    for (uint32_t i = trace->span_count; i-- > 0;) {
        for (uint32_t at = tree.nodes[i].first_child; at != SPB_NO_SPAN; at = tree.nodes[at].next_sibling) {
            bool first = at == tree.nodes[i].first_child;
            spans[i].start = first || spans[at].start < spans[i].start ? spans[at].start : spans[i].start;
            spans[i].end = first || spans[at].end > spans[i].end ? spans[at].end : spans[i].end;
        }
    }
    spb_add(arena, &spans[0].attrs, SPB_KEY_TIMING, SPB_CONSTANT("inferred"));
}

/* What happened, however a re-saving spelled its times and numbers. */
static void digest_trajectory(spb_buffer *digest, spb_arena *arena, const spb_value *record) {
    const spb_value *steps = spb_get(record, "steps"), *subagents = spb_get(record, "subagent_trajectories");
    spb_digest_text(digest, spb_as_text(arena, spb_get(record, "session_id")));
    spb_digest_text(digest, spb_as_text(arena, spb_get(record, "trajectory_id")));
    spb_digest_text(digest, spb_as_text(arena, spb_get(spb_get(record, "agent"), "name")));
    spb_digest_text(digest, spb_as_text(arena, spb_get(spb_get(record, "agent"), "model_name")));
    for (uint32_t i = 0; i < spb_item_count(steps); i++) {
        const spb_value *step[STEP_COUNT];
        int64_t time = 0, tokens = 0;
        spb_pick(&steps->as.items[i], step_names, STEP_COUNT, step);
        spb_as_time(step[TIMESTAMP], &time);
        spb_as_int(spb_get(step[METRICS], "prompt_tokens"), &tokens);
        spb_digest_int(digest, time);
        spb_digest_int(digest, tokens);
        for (int field = MESSAGE; field <= OBSERVATION; field++)
            spb_digest_value(digest, arena, step[field]);
    }
    for (uint32_t i = 0; i < spb_item_count(subagents); i++)
        digest_trajectory(digest, arena, &subagents->as.items[i]);
}

static spb_status read_atif(spb_reading *reading, const spb_value *record) {
    spb_trace *trace = spb_start_trace(reading);
    if (!trace)
        return SPB_ERR_MEMORY;
    /* The files of one session share its id, so that cannot be the trace's. */
    spb_buffer *digest = &reading->work->scratch;
    spb_buffer_clear(digest);
    digest_trajectory(digest, reading->arena, record);
    SPB_TRY(spb_buffer_check(digest, reading->error));
    trace->id = spb_trace_id_from_hash(spb_hash_wide(spb_buffer_view(digest)));
    SPB_TRY(add_trajectory(reading, trace, record, 0));
    place_spans(reading->arena, trace);
    spb_set_service(reading->arena, trace, spb_text_of(&trace->spans[0].attrs, SPB_KEY_AGENT_NAME));
    return SPB_OK;
}

const spb_format spb_atif_format = {"atif", "agent trajectories in ATIF", recognises, read_atif, NULL};
