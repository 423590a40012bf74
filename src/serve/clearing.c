/* Takes one part of a trace through the policy, and decides whether it leaves now or is held. */
#include "otlp/encode.h"
#include "policy/gate.h"
#include "serve/intake.h"

/* Leaves out what the policy adds to an LLM trace, such as a default service.name. */
static uint64_t with_names(uint64_t shape, const spb_attrs *attrs) {
    for (uint32_t i = 0; i < attrs->count; i++)
        if (attrs->items[i].key != SPB_KEY_CONTENT_KEYS && !attrs->items[i].value.constant)
            shape = spb_hash(spb_attr_name(&attrs->items[i]), shape);
    return shape;
}

static uint64_t shape_of(const spb_trace *trace) {
    uint64_t shape = 0;
    for (const spb_span *span = trace->spans; span < trace->spans + trace->span_count; span++) {
        shape = with_names(spb_hash(span->name, shape + span->status_message.len), &span->attrs);
        if (span == trace->spans || span->emitter != span[-1].emitter)
            shape = with_names(with_names(shape, &span->emitter->resource), &span->emitter->scope_attrs);
        for (uint32_t i = 0; i < span->event_count; i++)
            shape = with_names(shape, &span->events[i].attrs);
        for (uint32_t i = 0; i < span->link_count; i++)
            shape = with_names(shape, &span->links[i].attrs);
    }
    return shape;
}

static spb_status take(void *context, void *opaque, spb_workspace *work, const spb_cleared *cleared,
                       spb_error *error) {
    const spb_settings *settings = context;
    serve_lane *lane = opaque;
    (void)work;
    if (lane->measures)
        lane->shape = shape_of(cleared->trace);
    for (int signal = SPB_TRACES; signal <= (settings->events_as_logs ? SPB_LOGS : SPB_TRACES); signal++) {
        lane->items[signal] += spb_encode(&lane->bytes[signal], cleared, (spb_signal)signal);
        SPB_TRY(spb_buffer_check(&lane->bytes[signal], error));
    }
    return SPB_OK;
}

static void close_lane(void *context, void *opaque) {
    serve_lane *lane = opaque;
    (void)context;
    for (int signal = 0; signal < SPB_SIGNAL_COUNT; signal++)
        spb_buffer_free(&lane->bytes[signal]);
}

spb_sink serve_lane_sink(const spb_settings *settings) {
    return (spb_sink){
        .context = (void *)settings, .lane_size = sizeof(serve_lane), .take = take, .close_lane = close_lane};
}

static spb_str packed_copy(serve_intake *intake, spb_str request) {
    spb_buffer_clear(&intake->packed);
    intake->arena.failed |= !serve_pack(&intake->packer, request, &intake->packed);
    return spb_arena_copy(&intake->arena, spb_buffer_view(&intake->packed));
}

/* Holds what is in the second worker's lane. */
static void hold(serve_intake *intake, const spb_trace_id *id, serve_hold state, spb_str unguarded) {
    const serve_lane *lane = intake->second.lane;
    for (int signal = 0; signal < SPB_SIGNAL_COUNT; signal++) {
        serve_held *held = lane->items[signal] ? SPB_NEW(&intake->arena, serve_held) : NULL;
        if (!held)
            continue;
        *held =
            (serve_held){*id,
                         state,
                         {(spb_signal)signal, lane->items[signal],
                          packed_copy(intake, spb_buffer_view(&lane->bytes[signal]))},
                         signal == SPB_TRACES && unguarded.len ? packed_copy(intake, unguarded) : SPB_STR(""),
                         intake->held};
        intake->held = held;
    }
}

static bool clear_again(serve_intake *intake, spb_trace *copy) {
    serve_lane *lane = intake->second.lane;
    for (int signal = 0; signal < SPB_SIGNAL_COUNT; signal++) {
        spb_buffer_clear(&lane->bytes[signal]);
        lane->items[signal] = 0;
    }
    lane->measures = true;
    copy->fragment = false; /* What we suppose of it must not enter the history. */
    return spb_worker_finish(&intake->second, copy, &intake->failure) == SPB_OK;
}

/* Whether an LLM span elsewhere in the trace could make more of this part content. */
static bool may_be_in_doubt(const spb_policy_options *policy, const spb_trace *trace) {
    if (!trace->foreign || trace->has_llm || (policy->capture_content && policy->content_sample < 0))
        return false;
    for (uint32_t i = 0; i < trace->span_count; i++)
        if (spb_text_of(&trace->spans[i].attrs, SPB_KEY_OPERATION).len)
            return false;
    return true;
}

static bool has_ended(serve_bridge *bridge, const spb_trace_id *id, const spb_trace *part) {
    spb_trace known = {.id = *id, .forced = !spb_trace_root(part)->parent};
    spb_history_recall(&bridge->outcomes, &known);
    spb_history_remember(&bridge->outcomes, &known);
    return known.forced;
}

/* The spans around a failed model call repeat its error. The policy sees that within one part; across parts
 * it is told by the mark that our own output has for content. */
static void mark_status_messages(spb_arena *arena, spb_trace *trace) {
    for (spb_span *span = trace->spans; span < trace->spans + trace->span_count; span++) {
        if (!span->status_message.len)
            continue;
        const spb_value *listed = spb_value_of(&span->attrs, SPB_KEY_CONTENT_KEYS);
        spb_builder keys = {0};
        for (uint32_t i = 0; i < spb_item_count(listed); i++)
            spb_push_item(arena, &keys, *spb_item(listed, i));
        spb_push_item(arena, &keys, SPB_CONSTANT(SPB_STATUS_MESSAGE_KEY));
        spb_set(arena, &span->attrs, SPB_KEY_CONTENT_KEYS, spb_built_array(&keys));
    }
}

static bool follows_failed_call(serve_bridge *bridge, const spb_trace *trace) {
    spb_trace known = {.id = trace->id};
    uint32_t i = 0;
    while (i < trace->span_count && !trace->spans[i].status_message.len)
        i++;
    if (trace->has_llm && i < trace->span_count)
        spb_history_recall(&bridge->outcomes, &known);
    return known.has_llm;
}

static bool note_failed_call(serve_bridge *bridge, const spb_trace_id *id, const spb_trace *part) {
    for (uint32_t i = 0; i < part->span_count; i++) {
        if (part->spans[i].llm && part->spans[i].status == SPB_STATUS_ERROR) {
            spb_history_remember(&bridge->outcomes, &(spb_trace){.id = *id, .has_llm = true});
            return true;
        }
    }
    return false;
}

/* `before` is the lane as it was without this part. */
static void hold_if_guarding_matters(serve_intake *intake, spb_trace *copy, const serve_lane *before,
                                     bool ended) {
    serve_lane *lane = intake->worker.lane;
    const serve_lane *guarded = intake->second.lane;
    spb_trace_id id = copy->id;
    copy->has_llm = true;
    if (ended) /* A root can overtake the failed call, if that is in another service. */
        mark_status_messages(&intake->second.work.arena, copy);
    if (!clear_again(intake, copy) || guarded->shape == lane->shape)
        return;
    hold(intake, &id, ended ? SERVE_ROOT_SEEN : SERVE_AWAITING_ROOT,
         spb_str_from(spb_buffer_view(&lane->bytes[SPB_TRACES]), before->bytes[SPB_TRACES].len));
    for (int signal = 0; signal < SPB_SIGNAL_COUNT; signal++) {
        lane->bytes[signal].len = before->bytes[signal].len;
        lane->items[signal] = before->items[signal];
    }
}

void serve_intake_clear(serve_intake *intake, spb_trace *trace) {
    spb_worker *worker = &intake->worker;
    const spb_policy_options *policy = &worker->pipeline->settings->policy;
    serve_lane *lane = worker->lane;
    if (worker->work.arena.failed)
        (void)spb_fail_memory(&intake->failure);
    if (!trace->span_count || intake->failure.status != SPB_OK)
        return;
    trace->format = NULL;   /* It has been finished. */
    trace->fragment = true; /* Feedback may follow any trace. */
    if (follows_failed_call(intake->bridge, trace))
        mark_status_messages(&worker->work.arena, trace);
    serve_note note = {.trace = trace->id};
    spb_trace *copy = NULL;
    lane->measures = may_be_in_doubt(policy, trace);
    if (lane->measures || (policy->sample >= 0 && !trace->forced)) {
        spb_arena_reset(&intake->second.work.arena);
        if (!(copy = spb_trace_copy(&intake->second.work.arena, trace))) {
            (void)spb_fail_memory(&intake->failure);
            return;
        }
    }
    const serve_lane before = *lane;
    int64_t unsampled = worker->counters.n[SPB_N_SPANS_NOT_SAMPLED];
    if (spb_worker_finish(worker, trace, &intake->failure) != SPB_OK)
        return;
    bool in_doubt = lane->measures && !trace->has_llm;
    bool ended = in_doubt && has_ended(intake->bridge, &note.trace, trace);
    if (copy && worker->counters.n[SPB_N_SPANS_NOT_SAMPLED] > unsampled) {
        copy->forced = true;
        copy->has_llm |= in_doubt;
        if (clear_again(intake, copy))
            hold(intake, &note.trace, SERVE_UNSAMPLED, SPB_STR(""));
    } else if (copy && in_doubt && lane->items[SPB_TRACES] > before.items[SPB_TRACES]) {
        hold_if_guarding_matters(intake, copy, &before, ended);
    }
    note.facts = (uint8_t)((trace->has_llm ? SERVE_HAS_LLM : 0) | (trace->forced ? SERVE_INTERESTING : 0) |
                           (ended ? SERVE_ENDED : 0) |
                           (note_failed_call(intake->bridge, &note.trace, trace) ? SERVE_CALL_FAILED : 0));
    if (note.facts)
        spb_buffer_add(&intake->notes, &note, sizeof note);
}
