/* A replay's verdicts as evaluation events. A span that has left cannot be changed, so they ride on a new
 * one under the original root. */
#include "base/time.h"
#include "genai/evaluation.h"
#include "replay/report.h"

static void add_verdict(spb_arena *arena, spb_span *span, spb_str name, const spb_value *side) {
    spb_add_evaluation(arena, span,
                       &(spb_evaluation){.name = name,
                                         .time = span->end,
                                         .score = spb_get(side, "score"),
                                         .label = spb_get(side, "verdict"),
                                         .explanation = spb_get(side, "explanation")});
}

static spb_status send_verdicts(const spb_value *report, spb_worker *worker, spb_error *error) {
    spb_arena *arena = &worker->work.arena;
    const spb_value *origin = spb_get(report, "origin");
    spb_str trace_id = spb_text(spb_get(origin, "trace_id")),
            root_id = spb_text(spb_get(origin, "root_span_id"));
    spb_trace trace = {0};
    if (!trace_id.len || !root_id.len) {
        spb_say(&worker->pipeline->reporter, SPB_WARNING, "%.*s names no origin, so its verdict is not sent",
                SPB_PRINT(spb_text(spb_get(report, "file"))));
        return SPB_OK;
    }
    spb_span *span = spb_trace_add_span(arena, &trace);
    if (!span)
        return spb_fail_memory(error);
    spb_trace_id_from_text(trace_id, &trace.id);
    span->start = span->end = spb_now();
    span->parent = spb_span_id_from_text(&trace.id, root_id);
    span->id = spb_span_id_variant(&trace.id, span->parent, (uint64_t)span->start);
    span->name = SPB_STR("replay");
    span->name_is_ours = true;
    span->kind = SPB_KIND_INTERNAL;
    span->emitter = spb_own_emitter(arena, spb_text(spb_get(origin, "service")));
    spb_add_site(arena, &span->attrs, SPB_STR("replay.outcome"), SPB_METADATA, spb_get(report, "outcome"));
    add_verdict(arena, span, SPB_STR("replay.before"), spb_get(report, "before"));
    add_verdict(arena, span, SPB_STR("replay.after"), spb_get(report, "after"));
    return spb_worker_finish(worker, &trace, error);
}

spb_status spb_report_as_spans(const spb_replay *replay, spb_worker *worker, spb_error *error) {
    for (uint32_t i = 0; i < replay->count; i++) {
        const spb_replayed *entry = &replay->cases[i];
        if (entry->finished && spb_get(spb_get(&entry->report, "after"), "verdict")->type != SPB_NULL)
            SPB_TRY(send_verdicts(&entry->report, worker, error));
        spb_arena_reset(&worker->work.arena);
    }
    return worker->sink->flush(worker->sink->context, worker->lane, error);
}
