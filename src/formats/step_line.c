#include "formats/step_line.h"

#include "formats/span_fields.h"
#include "formats/step.h"
#include "genai/failure.h"
#include "genai/providers.h"
#include "model/digest.h"
#include "model/tree.h"

enum {
    TRACE_ID = SPB_RUN_FIELD_COUNT,
    SPAN_ID,
    PARENT_ID,
    STARTED_AT,
    ENDED_AT,
    TIME,
    TIMESTAMP,
    RECORDED_AT,
    END,
    NAME,
    OUTCOME,
    COST,
    FIELD_COUNT
};
static const spb_str field_names[FIELD_COUNT] = {
    SPB_STR_INIT("example"),    SPB_STR_INIT("model_id"),    SPB_STR_INIT("commit"),
    SPB_STR_INIT("level"),      SPB_STR_INIT("stub"),        SPB_STR_INIT("illustrative"),
    SPB_STR_INIT("trace_id"),   SPB_STR_INIT("span_id"),     SPB_STR_INIT("parent_id"),
    SPB_STR_INIT("started_at"), SPB_STR_INIT("ended_at"),    SPB_STR_INIT("time"),
    SPB_STR_INIT("timestamp"),  SPB_STR_INIT("recorded_at"), SPB_STR_INIT("end"),
    SPB_STR_INIT("name"),       SPB_STR_INIT("outcome"),     SPB_STR_INIT("cost_usd")};
const spb_key spb_run_field_keys[SPB_RUN_FIELD_COUNT] = {SPB_KEY_SITE_EXAMPLE, SPB_KEY_SITE_MODEL_ID,
                                                         SPB_KEY_REVISION,     SPB_KEY_SITE_LEVEL,
                                                         SPB_KEY_SITE_STUB,    SPB_KEY_SITE_ILLUSTRATIVE};

/* A piece's role is a set of these. */
enum {
    IS_STEP = 1,
    CLOSES = 2
};

/* Backends order spans by start, so a step that took no time is followed by this much. */
#define GAP SPB_MICROSECOND

typedef struct line {
    const spb_value *fields[FIELD_COUNT];
    spb_step_fields step;
    int64_t start, end; /* Both 0 if the line gives neither. */
    int64_t recorded_at;
    int role;
} line;

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    return spb_has(record, "trace_id") &&
           (spb_has(record, "title") || spb_has(record, "decided_by") || spb_has(record, "ms") ||
            spb_has(record, "tokens_in") || spb_get(record, "end")->type == SPB_BOOL ||
            spb_word_in(spb_text(spb_get(record, "kind")), "model|code|tool|retrieval|agent|end"));
}

static spb_status read_times(spb_reading *reading, line *out) {
    static const int ends[] = {TIMESTAMP, TIME, ENDED_AT};
    SPB_TRY(spb_read_time(reading, (spb_field){.name = field_names[RECORDED_AT]}, out->fields[RECORDED_AT],
                          &out->recorded_at));
    SPB_TRY(spb_read_time(reading, (spb_field){.name = field_names[STARTED_AT]}, out->fields[STARTED_AT],
                          &out->start));
    for (size_t i = 0; i < SPB_COUNT(ends); i++)
        SPB_TRY(spb_read_time(reading, (spb_field){.name = field_names[ends[i]]}, out->fields[ends[i]],
                              &out->end));
    int64_t duration = out->step.duration < 0 ? 0 : out->step.duration;
    if (out->start && !out->end)
        out->end = spb_add_capped(out->start, duration);
    else if (out->end && !out->start)
        out->start = out->end - duration;
    if (out->end && (out->start <= 0 || out->start > out->end))
        return spb_bad_field(reading, (spb_field){.name = SPB_STR("the step's start")},
                             "after 1970 and no later than its end");
    return SPB_OK;
}

static spb_status read_line(spb_reading *reading, const spb_value *record, line *out) {
    *out = (line){0};
    spb_pick(record, field_names, FIELD_COUNT, out->fields);
    /* A structure where a word belongs is a field that we do not know. */
    for (int field = 0; field < FIELD_COUNT; field++)
        if (spb_is_container(out->fields[field]) && (field < TRACE_ID || field >= END))
            out->fields[field] = &spb_null;
    bool closes = false;
    if (!spb_as_bool(out->fields[END], &closes))
        out->fields[END] = &spb_null;
    spb_value rest = spb_other_members(reading->arena, record, out->fields, FIELD_COUNT);
    if (reading->arena->failed)
        return SPB_ERR_MEMORY;
    SPB_TRY(spb_read_step(reading, (spb_field){0}, &rest, &out->step));
    spb_str kind = spb_text(&out->step.kind);
    out->role = spb_word_in(kind, "end") ? CLOSES : !closes ? IS_STEP : kind.len ? IS_STEP | CLOSES : CLOSES;
    return read_times(reading, out);
}

spb_status spb_fragment_of_line(spb_reading *reading, const spb_value *trace_id, spb_trace **trace) {
    spb_str id = spb_as_text(reading->arena, trace_id);
    if (!id.len)
        return spb_bad_field(reading, (spb_field){.name = field_names[TRACE_ID]}, "text or a number");
    if (!(*trace = spb_fragment_of(reading, id)))
        return SPB_ERR_MEMORY;
    (*trace)->format = &spb_step_line_format; /* So that feedback is assembled with the steps. */
    return SPB_OK;
}

static spb_status read_step_line(spb_reading *reading, const spb_value *record) {
    line checked;
    spb_trace *trace = NULL;
    SPB_TRY(read_line(reading, record, &checked));
    SPB_TRY(spb_fragment_of_line(reading, checked.fields[TRACE_ID], &trace));
    return spb_trace_add_piece(reading->arena, trace, record, checked.role) ? SPB_OK : SPB_ERR_MEMORY;
}

spb_span_id spb_id_of_line(spb_workspace *work, const spb_trace *trace, const spb_value *record,
                           int64_t position) {
    spb_buffer_clear(&work->scratch);
    spb_digest_value(&work->scratch, &work->arena, record);
    work->arena.failed |= work->scratch.status != SPB_OK;
    return spb_span_id_variant(&trace->id, spb_hash(spb_buffer_view(&work->scratch), 0), (uint64_t)position);
}

static void add_outcome(spb_arena *arena, const line *source, spb_span *span) {
    spb_add_converted(arena, &span->attrs, SPB_KEY_SITE_OUTCOME, source->fields[OUTCOME]);
    spb_add_converted(arena, &span->attrs, SPB_KEY_SITE_COST, source->fields[COST]);
}

/* The line's own word for its model beats the run's. */
static spb_step_model model_of(const line *source, const spb_step_run *run) {
    spb_step_model model = {0};
    const spb_value *others = &source->step.others;
    if (!spb_text(spb_get(others, "model")).len && !spb_has(others, "gen_ai.request.model"))
        spb_split_model_id(run->fields[SPB_RUN_MODEL_ID], &model.provider, &model.name);
    return model;
}

/* For a span that is no gen_ai operation, whatever its fields are called. */
static void add_plain_fields(spb_arena *arena, const spb_value *fields, spb_span *span) {
    const spb_value *taken[] = {spb_get(fields, "error"), spb_get(fields, "status")};
    spb_read_error(arena, span, taken[0]);
    spb_value rest = spb_other_members(arena, fields, taken, spb_read_status(arena, span, taken[1]) ? 2 : 1);
    spb_add_fields(arena, &span->attrs, SPB_STR(""), &rest);
}

static void describe_step(spb_arena *arena, const line *source, const spb_step_run *run, spb_span *span) {
    static const spb_operation operations[] = {SPB_OP_NONE, SPB_OP_TOOL, SPB_OP_RETRIEVAL, SPB_OP_AGENT};
    const spb_value *others = &source->step.others;
    spb_operation operation =
        operations[spb_word_index(spb_text(&source->step.kind), "tool|retrieval|agent") + 1];
    spb_step_model model = model_of(source, run);
    spb_describe_step(arena, &source->step, &model, span);
    spb_str name = spb_as_text(arena, source->fields[NAME]);
    span->name = span->name.len ? span->name : name;
    add_outcome(arena, source, span);
    if (operation == SPB_OP_NONE && !source->step.ran_model) {
        add_plain_fields(arena, others, span);
        return;
    }
    spb_describe_span(arena, span, others, operation);
    /* A title of one word is the tool's name; more words are a description. */
    spb_str rest = span->name, word = spb_str_split(&rest, ' ');
    spb_key subject = spb_operations[operation].subject;
    if (operation != SPB_OP_NONE && !spb_find(&span->attrs, subject))
        spb_add_text(arena, &span->attrs, subject,
                     name.len || operation != SPB_OP_TOOL || rest.len ? name : word);
}

static void add_step(spb_workspace *work, spb_trace *trace, const spb_piece *piece, const line *source,
                     spb_step_run *run) {
    spb_arena *arena = &work->arena;
    spb_span *span = spb_trace_add_span(arena, trace);
    if (!span)
        return;
    const spb_step_fields *step = &source->step;
    spb_str id = spb_as_text(arena, source->fields[SPAN_ID]),
            parent = spb_as_text(arena, source->fields[PARENT_ID]);
    describe_step(arena, source, run, span);
    span->id = id.len ? spb_span_id_from_text(&trace->id, id)
                      : spb_id_of_line(work, trace, &piece->value, run->steps);
    span->parent = parent.len ? spb_span_id_from_text(&trace->id, parent) : spb_root_span_id(&trace->id);
    span->start = source->start;
    span->end = source->end;
    span->origin = piece->origin;
    run->steps++;
    run->needs_root |= span->parent == spb_root_span_id(&trace->id);
    run->ran_model |= spb_operation_of(span) != SPB_OP_NONE;
    run->counted_tokens |= step->tokens_in >= 0 || step->tokens_out >= 0;
    run->tokens_in = spb_add_capped(run->tokens_in, step->tokens_in < 0 ? 0 : step->tokens_in);
    run->tokens_out = spb_add_capped(run->tokens_out, step->tokens_out < 0 ? 0 : step->tokens_out);
}

/* What is known of the time of a step that gives neither its start nor its end. */
typedef struct timing {
    int64_t duration, recorded_at;
} timing;

/* A step that follows one with a time of its own starts where that ends. The others lie end to end, up to
 * their recorded_at or else `end`. */
static void place_siblings(spb_span *spans, const timing *timings, const uint32_t *siblings, uint32_t count,
                           int64_t end) {
    for (uint32_t i = 1; i < count; i++) {
        spb_span *span = &spans[siblings[i]], *before = &spans[siblings[i - 1]];
        if (!span->start && before->start && !timings[siblings[i]].recorded_at) {
            span->start = spb_add_capped(before->end, before->start == before->end ? GAP : 0);
            span->end = spb_add_capped(span->start, timings[siblings[i]].duration);
        }
    }
    for (uint32_t i = count; i-- > 0;) {
        spb_span *span = &spans[siblings[i]];
        const timing *own = &timings[siblings[i]];
        bool last = i + 1 == count;
        if (own->recorded_at && (last || own->recorded_at != timings[siblings[i + 1]].recorded_at))
            end = own->recorded_at;
        else if (!last && !own->duration)
            end -= GAP;
        if (!span->start) {
            span->end = end > own->duration ? end : own->duration + 1;
            span->start = span->end - own->duration;
        }
        end = span->start;
    }
}

/* `steps` holds the spans that `timings` describes. Parents are placed before their children. */
static void place_steps(spb_arena *arena, spb_trace *steps, const timing *timings, int64_t end) {
    spb_tree tree;
    uint32_t *siblings = SPB_NEW_ARRAY(arena, uint32_t, steps->span_count);
    if (!siblings || !spb_tree_build(arena, steps, &tree))
        return;
    for (uint32_t i = 0; i <= steps->span_count; i++) {
        uint32_t count = 0, next = i ? tree.nodes[tree.order[i - 1]].first_child : tree.first_top;
        for (; next != SPB_NO_SPAN; next = tree.nodes[next].next_sibling)
            siblings[count++] = next;
        place_siblings(steps->spans, timings, siblings, count, i ? steps->spans[tree.order[i - 1]].end : end);
    }
}

static void cover(spb_step_run *run, int64_t start, int64_t end) {
    run->start = start && (!run->start || start < run->start) ? start : run->start;
    run->end = end > run->end ? end : run->end;
}

static void describe_root(spb_arena *arena, const spb_step_run *run, const line *closing, spb_span *root) {
    root->name = run->fields[SPB_RUN_EXAMPLE];
    if (closing && !root->name.len)
        root->name =
            closing->step.title.len ? closing->step.title : spb_as_text(arena, closing->fields[NAME]);
    if (run->ran_model) {
        spb_set_operation(arena, root, SPB_OP_WORKFLOW);
        spb_add_text(arena, &root->attrs, SPB_KEY_WORKFLOW_NAME, run->fields[SPB_RUN_EXAMPLE]);
    }
    for (int field = 0; field < SPB_RUN_FIELD_COUNT; field++) {
        spb_value text = spb_string(run->fields[field]);
        spb_add_converted(arena, &root->attrs, spb_run_field_keys[field], &text);
    }
    if (run->counted_tokens) {
        spb_add(arena, &root->attrs, SPB_KEY_SITE_TOKENS_IN, spb_int(run->tokens_in));
        spb_add(arena, &root->attrs, SPB_KEY_SITE_TOKENS_OUT, spb_int(run->tokens_out));
    }
    if (run->inferred_times)
        spb_add(arena, &root->attrs, SPB_KEY_TIMING, SPB_CONSTANT("inferred"));
    if (closing) {
        add_outcome(arena, closing, root);
        spb_add_converted(arena, &root->attrs, SPB_KEY_SITE_DETAIL, closing->step.detail);
        add_plain_fields(arena, &closing->step.others, root);
    }
}

/* `closing` is the line that describes the root, or NULL. */
static void add_root(spb_arena *arena, spb_trace *trace, spb_step_run *run, const line *closing) {
    spb_span *root = spb_trace_add_span(arena, trace);
    if (!root)
        return;
    if (closing)
        cover(run, closing->start, closing->end);
    trace->used_fallback_time |= !run->start;
    root->id = spb_root_span_id(&trace->id);
    root->start = run->start ? run->start : trace->fallback_time;
    root->end = run->start ? run->end : trace->fallback_time;
    root->emitter = spb_own_emitter(arena, run->fields[SPB_RUN_EXAMPLE]);
    root->origin = (spb_origin){spb_load_big_endian(trace->id.bytes) ^ (uint64_t)run->steps, root->id};
    describe_root(arena, run, closing, root);
    run->has_root = true;
}

static void note_run_fields(spb_arena *arena, const line *source, spb_step_run *run) {
    for (int field = 0; field < SPB_RUN_FIELD_COUNT; field++)
        if (!spb_is_missing(source->fields[field]))
            run->fields[field] = spb_as_text(arena, source->fields[field]);
}

static void finish_steps(spb_arena *arena, spb_trace *trace, uint32_t first, const timing *timings,
                         spb_step_run *run) {
    int64_t start, end;
    if (trace->span_count > first && !arena->failed) {
        spb_trace steps = {
            .id = trace->id, .spans = trace->spans + first, .span_count = trace->span_count - first};
        place_steps(arena, &steps, timings, trace->fallback_time);
        spb_trace_extent(&steps, &start, &end);
        cover(run, start, end);
    }
    const spb_emitter *emitter = spb_own_emitter(arena, run->fields[SPB_RUN_EXAMPLE]);
    for (uint32_t i = 0; i < trace->span_count; i++)
        if (!trace->spans[i].emitter)
            trace->spans[i].emitter = emitter;
}

void spb_continue_run(spb_workspace *work, spb_trace *trace, spb_step_run *run) {
    spb_arena *arena = &work->arena;
    spb_error unused; /* Each line has been read once without a fault. */
    spb_reading reading = {.work = work, .arena = arena, .error = &unused};
    timing *timings = SPB_NEW_ARRAY(arena, timing, trace->piece_count);
    uint32_t first = trace->span_count;
    line source, closing = {0};
    bool closed = false;
    for (uint32_t i = 0; timings && i < trace->piece_count; i++) {
        if (read_line(&reading, &trace->pieces[i].value, &source) != SPB_OK)
            continue;
        note_run_fields(arena, &source, run);
        closed |= (source.role & CLOSES) != 0;
        if (source.role == CLOSES) {
            closing = source;
            continue;
        }
        timings[trace->span_count - first] =
            (timing){source.step.duration < 0 ? 0 : source.step.duration, source.recorded_at};
        run->inferred_times |= !source.start;
        trace->used_fallback_time |= !source.start && !source.recorded_at;
        add_step(work, trace, &trace->pieces[i], &source, run);
    }
    finish_steps(arena, trace, first, timings, run);
    trace->piece_count = 0;
    if (closed && !run->has_root) {
        add_root(arena, trace, run, closing.role ? &closing : NULL);
    } else if (closing.role) {
        /* The root has left, but what this line says of the run must not be lost. */
        add_root(arena, trace, run, &closing);
        spb_span *summary = arena->failed ? NULL : &trace->spans[trace->span_count - 1];
        if (summary) {
            summary->parent = summary->id;
            summary->id = spb_span_id_from_position(&trace->id, (uint64_t)run->steps++);
            summary->start = summary->end;
        }
    }
}

void spb_close_run(spb_workspace *work, spb_trace *trace, spb_step_run *run) {
    if (run->needs_root && !run->has_root)
        add_root(&work->arena, trace, run, NULL);
}

bool spb_has_closing_line(const spb_trace *trace) {
    for (uint32_t i = 0; trace->format == &spb_step_line_format && i < trace->piece_count; i++)
        if (trace->pieces[i].role & CLOSES)
            return true;
    return false;
}

static void finish(spb_workspace *work, spb_trace *trace) {
    /* A late part cannot know how many steps came before it, so it counts from a place of its own. */
    spb_step_run run = {.steps = trace->late ? trace->fallback_time / 2 : 0};
    spb_continue_run(work, trace, &run);
    /* An earlier part that ended before this one was steps, and brought the root; a later one was feedback.
     */
    if (!trace->late || trace->first_end > run.end)
        spb_close_run(work, trace, &run);
}

const spb_format spb_step_line_format = {"step-line", "one step of a run on each line, with its trace_id",
                                         recognises, read_step_line, finish};
