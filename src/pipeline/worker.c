#include "pipeline/worker.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/time.h"
#include "base/utf8.h"
#include "export/backends.h"
#include "formats/map_file.h"
#include "otlp/decode.h"
#include "otlp/to_json.h"

static spb_status choose_format(spb_pipeline *pipeline, spb_error *error) {
    const spb_settings *settings = pipeline->settings;
    if (settings->map_file && settings->format)
        return spb_fail(error, SPB_ERR_CONFIG, "--map describes a format, so it does not go with --format");
    if (settings->map_file)
        return spb_load_map(&pipeline->arena, settings->map_file, &pipeline->format, error);
    if (!settings->format || (pipeline->format = spb_format_named(spb_cstr(settings->format))))
        return SPB_OK;
    spb_buffer names = {0};
    spb_list_formats(&names);
    spb_error_set(error, SPB_ERR_CONFIG, "there is no format \"%s\"; we read %s", settings->format,
                  spb_buffer_cstr(&names));
    spb_buffer_free(&names);
    return SPB_ERR_CONFIG;
}

spb_status spb_pipeline_open(spb_pipeline *pipeline, const spb_settings *settings, spb_reporter reporter,
                             spb_error *error) {
    *pipeline = (spb_pipeline){.settings = settings, .reporter = reporter};
    if (!spb_history_init(&pipeline->history))
        return spb_fail_memory(error);
    SPB_TRY(choose_format(pipeline, error));
    return spb_policy_open(&settings->policy, &settings->mapping, &pipeline->policy, error);
}

void spb_pipeline_close(spb_pipeline *pipeline) {
    spb_policy_close(pipeline->policy);
    spb_history_free(&pipeline->history);
    spb_arena_free(&pipeline->arena);
}

spb_status spb_worker_open(spb_worker *worker, spb_pipeline *pipeline, const spb_sink *sink,
                           spb_error *error) {
    *worker = (spb_worker){.pipeline = pipeline, .sink = sink, .lane = calloc(1, sink->lane_size + 1)};
    worker->gate = spb_gate_new(pipeline->policy, &worker->work, &worker->counters);
    return worker->lane && worker->gate ? SPB_OK : spb_fail_memory(error);
}

void spb_worker_close(spb_worker *worker) {
    if (worker->lane && worker->sink->close_lane)
        worker->sink->close_lane(worker->sink->context, worker->lane);
    free(worker->lane);
    spb_gate_free(worker->gate);
    spb_workspace_free(&worker->work);
}

static void set_origins(spb_trace *traces, spb_str record) {
    spb_origin next = spb_hash_wide(record);
    for (spb_trace *trace = traces; trace; trace = trace->next) {
        for (uint32_t i = 0; i < trace->span_count; i++, next.low++)
            trace->spans[i].origin = next;
        for (uint32_t i = 0; i < trace->piece_count; i++, next.low++)
            trace->pieces[i].origin = next;
    }
}

static spb_value protobuf_as_value(spb_workspace *work, spb_str request) {
    spb_value value = spb_null;
    spb_error ignored;
    spb_buffer_clear(&work->scratch);
    spb_request_to_json(&work->scratch, request, SPB_TRACES);
    spb_json_parse(&work->json, &work->arena, spb_utf8_repair(&work->arena, spb_buffer_view(&work->scratch)),
                   &value, &ignored);
    return value;
}

static spb_status read_record(spb_worker *worker, const spb_record *record, spb_reading *reading,
                              spb_problem *problem) {
    spb_workspace *work = &worker->work;
    spb_value value;
    size_t error_at;
    if (record->kind == SPB_RECORD_FAULT)
        return spb_fail(&problem->error, SPB_ERR_INPUT, "%.*s", SPB_PRINT(record->text));
    if (record->kind == SPB_RECORD_PROTOBUF) {
        SPB_TRY(spb_decode_request(reading, record->text));
        value = worker->sink->inspect ? protobuf_as_value(work, record->text) : spb_null;
    } else if (spb_json_parse_record(&work->json, &work->arena, record->text, &value, &error_at,
                                     &problem->error) == SPB_OK) {
        SPB_TRY(spb_read_record(reading, &value));
    } else {
        problem->line += spb_count_lines(spb_str_head(record->text, error_at));
        return problem->error.status;
    }
    if (worker->sink->inspect)
        worker->sink->inspect(worker->sink->context, worker->lane, work, record, &value);
    return SPB_OK;
}

spb_trace *spb_worker_read(spb_worker *worker, const spb_record *record, spb_problem *problem) {
    spb_reading reading = {.work = &worker->work,
                           .arena = &worker->work.arena,
                           .format = worker->pipeline->format,
                           .fallback_time = record->fallback_time,
                           .error = &problem->error};
    problem->file = record->file;
    problem->line = record->line;
    problem->error.status = SPB_OK;
    spb_status status = read_record(worker, record, &reading, problem);
    if (worker->work.arena.failed)
        status = spb_fail_memory(&problem->error);
    if (status == SPB_ERR_FORMAT && !record->expected) {
        worker->counters.n[SPB_N_RECORDS_SKIPPED]++;
        problem->error.status = SPB_OK;
    } else {
        worker->counters.n[SPB_N_RECORDS_UNREADABLE] += status == SPB_OK ? reading.broken_parts : 1;
    }
    if (status == SPB_OK && worker->pipeline->tracks_origins)
        set_origins(reading.first, record->text);
    return status == SPB_OK ? reading.first : NULL;
}

static void count_tokens(spb_counters *counters, const spb_trace *trace) {
    for (uint32_t i = 0; i < trace->span_count; i++) {
        const spb_attrs *attrs = &trace->spans[i].attrs;
        if (!trace->spans[i].llm)
            continue;
        counters->n[SPB_N_INPUT_TOKENS] = spb_add_capped(
            counters->n[SPB_N_INPUT_TOKENS], spb_integer(spb_value_of(attrs, SPB_KEY_INPUT_TOKENS)));
        counters->n[SPB_N_OUTPUT_TOKENS] = spb_add_capped(
            counters->n[SPB_N_OUTPUT_TOKENS], spb_integer(spb_value_of(attrs, SPB_KEY_OUTPUT_TOKENS)));
    }
}

static void warn_of_age(spb_pipeline *pipeline) {
    const spb_backend *backend = pipeline->settings->export.backend;
    char age[SPB_TIME_TEXT];
    if (atomic_exchange(&pipeline->warned_of_age, true))
        return;
    spb_say(&pipeline->reporter, SPB_PROBLEM,
            "%s drops or hides spans older than %s, so those are not sent; %s, or --send-old sends them as "
            "they are%s%s",
            backend->name, spb_format_duration(age, backend->oldest),
            pipeline->settings->policy.shift_to ? "the same command again moves the rest to a new time"
                                                : "--shift-to now moves them to the present",
            backend->oldest_remedy ? ", once you have raised its " : "",
            backend->oldest_remedy ? backend->oldest_remedy : "");
}

static spb_verdict judge(spb_worker *worker, spb_trace *trace) {
    static const spb_counter counted_as[] = {[SPB_KEEP] = SPB_N_SPANS_KEPT,
                                             [SPB_NOT_SELECTED] = SPB_N_SPANS_NOT_SELECTED,
                                             [SPB_NOT_SAMPLED] = SPB_N_SPANS_NOT_SAMPLED,
                                             [SPB_TOO_OLD] = SPB_N_SPANS_TOO_OLD};
    int64_t *n = worker->counters.n;
    spb_verdict verdict = spb_gate_judge(worker->gate, trace);
    n[SPB_N_TRACES] += !trace->late;
    n[SPB_N_TRACES_KEPT] += !trace->late && verdict == SPB_KEEP;
    n[SPB_N_TRACES_UNDATED] += trace->used_fallback_time;
    n[SPB_N_SPANS] += trace->span_count;
    n[SPB_N_SPANS_LATE] += trace->late ? trace->span_count : 0;
    n[counted_as[verdict]] += trace->span_count;
    if (trace->fragment)
        spb_history_remember(&worker->pipeline->history, trace);
    if (verdict == SPB_TOO_OLD)
        warn_of_age(worker->pipeline);
    return verdict;
}

spb_status spb_worker_finish(spb_worker *worker, spb_trace *trace, spb_error *error) {
    spb_workspace *work = &worker->work;
    if (trace->fragment && trace->format && trace->format->finish)
        trace->format->finish(work, trace);
    if (trace->span_count && !work->arena.failed)
        spb_map_trace(work, &worker->pipeline->settings->mapping, trace, &worker->counters);
    if (work->arena.failed)
        return spb_fail_memory(error);
    if (!trace->span_count || judge(worker, trace) != SPB_KEEP)
        return SPB_OK;
    count_tokens(&worker->counters, trace);
    spb_cleared cleared;
    SPB_TRY(spb_gate_clear(worker->gate, trace, &cleared, error));
    return worker->sink->take(worker->sink->context, worker->lane, work, &cleared, error);
}
