#include "serve/runs.h"

#include "base/time.h"
#include "formats/step_line.h"
#include "otlp/wire.h"

enum {
    MOST_CLOSED_RUNS = 100000, /* Remembered, so that late lines get new ids and no second root. */
    CLOSED_AT_ONCE = 256,
    LONGEST_STORED_TEXT = 1024
};

/* A run is stored as a protobuf message with these fields. */
enum {
    STEPS = 1,
    START,
    END,
    TOKENS_IN,
    TOKENS_OUT,
    RAN_MODEL,
    COUNTED_TOKENS,
    INFERRED_TIMES,
    NEEDS_ROOT,
    HAS_ROOT,
    SOURCE_ID,
    FIRST_RUN_FIELD
};

static void decode_run(spb_str stored, spb_trace *trace, spb_step_run *run) {
    int64_t n[SOURCE_ID] = {0};
    spb_wire_field field;
    *run = (spb_step_run){0};
    while (spb_take_field(&stored, &field)) {
        if (field.number < SOURCE_ID)
            n[field.number] = (int64_t)field.scalar;
        else if (field.number == SOURCE_ID && !trace->source_id.len)
            trace->source_id = field.bytes;
        else if (field.number - FIRST_RUN_FIELD < SPB_RUN_FIELD_COUNT)
            run->fields[field.number - FIRST_RUN_FIELD] = field.bytes;
    }
    run->steps = n[STEPS];
    run->start = n[START];
    run->end = n[END];
    run->tokens_in = n[TOKENS_IN];
    run->tokens_out = n[TOKENS_OUT];
    run->ran_model = n[RAN_MODEL];
    run->counted_tokens = n[COUNTED_TOKENS];
    run->inferred_times = n[INFERRED_TIMES];
    run->needs_root = n[NEEDS_ROOT];
    run->has_root = n[HAS_ROOT];
}

/* Stores text only if the policy lets it leave under this key, and redacted. */
static void write_text(serve_intake *intake, spb_redactor *redactor, unsigned field, spb_key key,
                       spb_str text) {
    const spb_settings *settings = intake->bridge->pipeline.settings;
    spb_arena *arena = &redactor->work->arena;
    spb_value given = spb_string(text), converted;
    if (!text.len || text.len > LONGEST_STORED_TEXT || !spb_convert(arena, key, &given, &converted))
        return;
    spb_attr attr = spb_known_attr(key, given);
    for (uint32_t i = 0; !settings->policy.capture_content && i < settings->policy.drop.count; i++) {
        spb_str glob = settings->policy.drop.items[i].value;
        if (spb_glob_match(glob, spb_attr_name(&attr)) ||
            spb_glob_match(glob, spb_full_name(arena, settings->mapping.site_prefix, &attr)))
            return;
    }
    spb_write_text(&intake->packed, field, spb_redact_text(redactor, text));
}

static void store_run(serve_intake *intake, const spb_trace *trace, const spb_step_run *run) {
    serve_bridge *bridge = intake->bridge;
    serve_spool *spool = serve_intake_spool(intake);
    const int64_t n[SOURCE_ID] = {0,
                                  run->steps,
                                  run->start,
                                  run->end,
                                  run->tokens_in,
                                  run->tokens_out,
                                  run->ran_model,
                                  run->counted_tokens,
                                  run->inferred_times,
                                  run->needs_root,
                                  run->has_root};
    spb_redactor redactor = {.rules = spb_policy_redaction(bridge->pipeline.policy),
                             .work = &intake->worker.work};
    spb_buffer_clear(&intake->packed);
    for (unsigned field = STEPS; field < SOURCE_ID; field++)
        spb_write_varint(&intake->packed, field, (uint64_t)n[field]);
    write_text(intake, &redactor, SOURCE_ID, SPB_KEY_SOURCE_TRACE_ID, trace->source_id);
    for (unsigned i = 0; i < SPB_RUN_FIELD_COUNT; i++)
        write_text(intake, &redactor, FIRST_RUN_FIELD + i, spb_run_field_keys[i], run->fields[i]);
    spb_redactor_free(&redactor);
    intake->worker.work.arena.failed |= intake->packed.status != SPB_OK;
    if (intake->worker.work.arena.failed)
        return;
    int64_t due = run->needs_root && !run->has_root ? spb_add_capped(spb_now(), bridge->options->idle) : 0;
    serve_execute(spool, "REPLACE INTO runs VALUES (NULL, ?, ?, ?)", "bib", serve_id_bytes(&trace->id), due,
                  spb_buffer_view(&intake->packed));
    int64_t id = sqlite3_last_insert_rowid(spool->db);
    if (id % CLOSED_AT_ONCE == 0)
        serve_execute(spool, "DELETE FROM runs WHERE id < ? AND due = 0", "i", id - MOST_CLOSED_RUNS);
}

static void load_run(serve_intake *intake, spb_trace *trace, spb_step_run *run) {
    serve_spool *spool = serve_intake_spool(intake);
    sqlite3_stmt *row =
        serve_query(spool, "SELECT state FROM runs WHERE trace = ?", "b", serve_id_bytes(&trace->id));
    spb_str stored = serve_next_row(spool, row) ? serve_column(row, 0) : SPB_STR("");
    decode_run(spb_arena_copy(&intake->worker.work.arena, stored), trace, run);
    sqlite3_reset(row);
}

void serve_continue_run(serve_intake *intake, spb_trace *trace) {
    spb_step_run run;
    bool has_lines = trace->piece_count > 0;
    /* The spans so far are feedback. Without a time of its own, equal feedback differs by its arrival. */
    for (uint32_t i = 0; trace->used_fallback_time && i < trace->span_count; i++)
        trace->spans[i].id =
            spb_span_id_variant(&trace->id, trace->spans[i].id, (uint64_t)trace->spans[i].start);
    load_run(intake, trace, &run);
    spb_continue_run(&intake->worker.work, trace, &run);
    if (has_lines)
        store_run(intake, trace, &run);
}

static bool next_idle_run(serve_spool *spool, spb_trace_id *id) {
    sqlite3_stmt *row =
        serve_query(spool, "SELECT trace FROM runs WHERE due > 0 AND due <= ? LIMIT 1", "i", spb_now());
    bool found = serve_next_row(spool, row);
    if (found)
        spb_put((char *)id->bytes, spb_str_head(serve_column(row, 0), sizeof id->bytes));
    sqlite3_reset(row);
    return found;
}

bool serve_close_idle_runs(serve_bridge *bridge) {
    serve_intake *intake = serve_intake_take(bridge);
    spb_workspace *work = &intake->worker.work;
    spb_error error;
    int count = 0;
    for (spb_trace_id id; count < CLOSED_AT_ONCE && next_idle_run(serve_intake_spool(intake), &id); count++) {
        spb_trace trace = {.id = id, .fallback_time = spb_now()};
        spb_step_run run;
        spb_arena_reset(&work->arena);
        load_run(intake, &trace, &run);
        spb_close_run(work, &trace, &run);
        store_run(intake, &trace, &run);
        spb_history_recall(&bridge->pipeline.history, &trace);
        serve_intake_clear(intake, &trace);
    }
    bool failed = count && serve_intake_commit(intake, &error) != SPB_OK;
    serve_count(bridge, SERVE_N_SPOOL_ERRORS, failed);
    serve_intake_return(intake);
    return count == CLOSED_AT_ONCE && !failed;
}
