/* The step list: a header, and the steps of one run in order. */
#include "formats/span_fields.h"
#include "formats/step.h"
#include "genai/operations.h"
#include "genai/providers.h"
#include "model/digest.h"

enum {
    EXAMPLE,
    LEVEL,
    MODEL_ID,
    RECORDED_AT,
    ILLUSTRATIVE,
    STUB,
    COMMIT,
    MODEL_DECIDED_STEPS,
    STEPS,
    TRACE_ID,
    FIELD_COUNT
};
static const spb_str field_names[FIELD_COUNT] = {
    SPB_STR_INIT("example"),      SPB_STR_INIT("level"),
    SPB_STR_INIT("model_id"),     SPB_STR_INIT("recorded_at"),
    SPB_STR_INIT("illustrative"), SPB_STR_INIT("stub"),
    SPB_STR_INIT("commit"),       SPB_STR_INIT("model_decided_steps"),
    SPB_STR_INIT("steps"),        SPB_STR_INIT("trace_id")};
static const spb_key header_keys[STEPS] = {
    SPB_KEY_SITE_EXAMPLE,      SPB_KEY_SITE_LEVEL, SPB_KEY_SITE_MODEL_ID, SPB_KEY_SITE_RECORDED_AT,
    SPB_KEY_SITE_ILLUSTRATIVE, SPB_KEY_SITE_STUB,  SPB_KEY_REVISION,      SPB_KEY_SITE_MODEL_DECIDED_STEPS};

/* Backends order spans by start, so a step that took no time is followed by this much. */
#define GAP SPB_MICROSECOND

typedef struct run {
    spb_trace *trace;
    spb_buffer *digest;
    spb_step_model model;
    int64_t length, tokens_in, tokens_out; /* The totals are -1 until a step gives a count. */
    bool ran_model;
} run;

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    const spb_value *steps = spb_get(record, "steps"), *first = spb_item(steps, 0);
    if (steps->type != SPB_ARRAY)
        return false;
    return spb_has(first, "decided_by") || spb_has(record, "recorded_at") ||
           spb_has(record, "model_decided_steps") ||
           spb_has(first, "kind") + spb_has(first, "title") + spb_has(first, "ms") +
                   spb_has(first, "tokens_in") + spb_has(record, "example") + spb_has(record, "model_id") >=
               2;
}

static void digest_step(spb_buffer *digest, spb_arena *arena, const spb_step_fields *step) {
    spb_digest_value(digest, arena, &step->number);
    spb_digest_text(digest, spb_text(&step->kind));
    spb_digest_text(digest, spb_text(&step->decided_by));
    spb_digest_text(digest, step->title);
    spb_digest_value(digest, arena, step->detail);
    spb_digest_int(digest, step->tokens_in);
    spb_digest_int(digest, step->tokens_out);
    spb_digest_int(digest, step->duration);
    spb_digest_text(digest, spb_text(&step->edge));
    if (step->others.count)
        spb_digest_value(digest, arena, &step->others);
}

static void add_to_total(int64_t *total, int64_t count) {
    if (count >= 0)
        *total = spb_add_capped(*total < 0 ? 0 : *total, count);
}

/* Times are counted from the run's start until its length is known. */
static spb_status add_step(spb_reading *reading, run *state, const spb_value *source, uint32_t index) {
    spb_step_fields step;
    SPB_TRY(spb_read_step(reading, (spb_field){.list = "steps", .index = index}, source, &step));
    spb_span *span = spb_trace_add_span(reading->arena, state->trace);
    if (!span)
        return SPB_ERR_MEMORY;
    spb_describe_step(reading->arena, &step, &state->model, span);
    if (step.others.count)
        spb_add_other_fields(reading->arena, span, &step.others);
    digest_step(state->digest, reading->arena, &step);
    bool after_instant = index > 0 && span[-1].start == span[-1].end;
    span->start = spb_add_capped(state->length, after_instant ? GAP : 0);
    span->end = state->length = spb_add_capped(span->start, step.duration < 0 ? 0 : step.duration);
    state->ran_model |= step.ran_model;
    add_to_total(&state->tokens_in, step.tokens_in);
    add_to_total(&state->tokens_out, step.tokens_out);
    return SPB_OK;
}

/* In UTC, and spelled as the recorders spell it. */
static spb_value recorded_at_text(spb_arena *arena, int64_t time) {
    char text[SPB_TIME_TEXT];
    spb_str utc = spb_cstr(spb_format_time(text, time));
    return spb_string(spb_arena_join(arena, spb_str_head(utc, utc.len - 1), SPB_STR("+00:00"), SPB_STR("")));
}

static void add_header(spb_arena *arena, run *state, const spb_value **fields, int64_t recorded_at) {
    spb_attrs *attrs = &state->trace->spans[0].attrs;
    spb_attrs_reserve(arena, attrs, 16);
    for (int field = 0; field < STEPS; field++) {
        uint32_t before = attrs->count;
        if (field != RECORDED_AT)
            spb_add_converted(arena, attrs, header_keys[field], fields[field]);
        else if (recorded_at)
            spb_add(arena, attrs, header_keys[field], recorded_at_text(arena, recorded_at));
        spb_digest_value(state->digest, arena,
                         attrs->count > before ? &attrs->items[before].value : &spb_null);
    }
}

static void describe_root(spb_arena *arena, const run *state, spb_str example) {
    spb_span *root = &state->trace->spans[0];
    root->name = example;
    root->end = state->length;
    if (state->ran_model) {
        spb_set_operation(arena, root, SPB_OP_WORKFLOW);
        spb_add_text(arena, &root->attrs, SPB_KEY_WORKFLOW_NAME, example);
    }
    if (state->tokens_in >= 0)
        spb_add(arena, &root->attrs, SPB_KEY_SITE_TOKENS_IN, spb_int(state->tokens_in));
    if (state->tokens_out >= 0)
        spb_add(arena, &root->attrs, SPB_KEY_SITE_TOKENS_OUT, spb_int(state->tokens_out));
    spb_add(arena, &root->attrs, SPB_KEY_TIMING, SPB_CONSTANT("inferred"));
}

static void place_spans(spb_trace *trace, int64_t start, const spb_emitter *emitter) {
    spb_span_id root = spb_root_span_id(&trace->id);
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        span->id = i ? spb_span_id_from_position(&trace->id, i - 1) : root;
        span->parent = i ? root : 0;
        span->start += start;
        span->end += start;
        span->emitter = emitter;
    }
}

static spb_status read_step_list(spb_reading *reading, const spb_value *record) {
    spb_arena *arena = reading->arena;
    const spb_value *fields[FIELD_COUNT];
    uint32_t other_count = spb_pick(record, field_names, FIELD_COUNT, fields);
    const spb_value *steps = fields[STEPS];
    if (steps->type != SPB_ARRAY)
        return spb_bad_field(reading, (spb_field){.name = field_names[STEPS]}, "an array");
    int64_t recorded_at = 0;
    SPB_TRY(spb_read_time(reading, (spb_field){.name = field_names[RECORDED_AT]}, fields[RECORDED_AT],
                          &recorded_at));

    spb_trace *trace = spb_start_trace(reading);
    if (!trace || !spb_trace_reserve(arena, trace, steps->count + 1) || !spb_trace_add_span(arena, trace))
        return SPB_ERR_MEMORY;
    run state = {.trace = trace, .digest = &reading->work->scratch, .tokens_in = -1, .tokens_out = -1};
    spb_buffer_clear(state.digest);
    add_header(arena, &state, fields, recorded_at);
    spb_split_model_id(spb_as_text(arena, fields[MODEL_ID]), &state.model.provider, &state.model.name);
    for (uint32_t i = 0; i < steps->count; i++)
        SPB_TRY(add_step(reading, &state, &steps->as.items[i], i));
    spb_str example = spb_as_text(arena, fields[EXAMPLE]), source_id = spb_as_text(arena, fields[TRACE_ID]);
    describe_root(arena, &state, example);
    spb_value others = other_count ? spb_other_members(arena, record, fields, FIELD_COUNT) : spb_null;
    spb_add_other_fields(arena, &trace->spans[0], &others);
    if (others.count)
        spb_digest_value(state.digest, arena, &others);
    SPB_TRY(spb_buffer_check(state.digest, reading->error));

    if (source_id.len)
        spb_set_trace_id(trace, source_id);
    else
        trace->id = spb_trace_id_from_hash(spb_hash_wide(spb_buffer_view(state.digest)));
    trace->used_fallback_time = !recorded_at;
    int64_t end = recorded_at ? recorded_at : reading->fallback_time;
    if (state.length > end)
        return spb_bad_field(reading, (spb_field){.name = SPB_STR("the sum of the steps' ms")},
                             "less than the time since 1970");
    place_spans(trace, end - state.length, spb_own_emitter(arena, example));
    return SPB_OK;
}

const spb_format spb_step_list_format = {"step-list", "trace.json with a header and a list of steps",
                                         recognises, read_step_list, NULL};
