/* Starting and ending steps, and their context. */
#include "api/step.h"

#include <stdlib.h>

#include "api/exporter.h"
#include "base/time.h"

enum {
    USUAL_ATTRIBUTES = 12,
    /* OTLP's span flags, above the trace's own. */
    PARENT_KNOWN = 0x100,
    PARENT_REMOTE = 0x200
};

static spb_step *start_in(spb_recording *recording, spb_span_id id, spb_span_id parent, spb_step_kind kind,
                          const char *name) {
    static const spb_span blank = {.kind = SPB_KIND_INTERNAL};
    spb_step *step = spb_queue_new_step(recording);
    if (!step)
        return NULL;
    step->next = NULL;
    step->recording = recording;
    step->kind = (unsigned)kind <= SPB_STEP_EMBEDDINGS ? kind : SPB_STEP_CODE;
    step->has_other_keys = false;
    step->input = step->output = SPB_STR("");
    step->messages = (spb_builder){0};
    step->arena = (spb_arena){.next = (char *)step->room, .left = sizeof step->room};
    spb_span *span = memcpy(&step->span, &blank, sizeof blank);
    span->id = id;
    span->parent = parent;
    span->flags = recording->context.flags | PARENT_KNOWN;
    span->trace_state = recording->state;
    span->start = spb_ticks() + recording->clock_offset;
    if (recording->recorded) {
        spb_attrs_reserve(&step->arena, &span->attrs, USUAL_ATTRIBUTES);
        span->name = spb_step_own_text(step, name);
    }
    return step;
}

spb_step *spb_step_start_at(spb_exporter *exporter, const spb_context *context, spb_span_id parent,
                            spb_str state, spb_step_kind kind, const char *name) {
    spb_recording *recording = malloc(sizeof *recording + state.len + 1);
    if (!recording) {
        spb_queue_count_lost_step(exporter);
        return NULL;
    }
    *recording =
        (spb_recording){.exporter = exporter,
                        .context = *context,
                        .clock_offset = spb_now() - spb_ticks(),
                        .continued = parent != 0,
                        .recorded = !exporter->config.live.disabled && (context->flags & SPB_FLAG_SAMPLED),
                        .state = {recording->state_text, state.len}};
    *spb_put(recording->state_text, state) = '\0';
    spb_step *step = start_in(recording, context->span_id, parent, kind, name);
    if (!step)
        free(recording);
    else if (parent)
        step->span.flags |= PARENT_REMOTE;
    return step;
}

spb_step *spb_step_continue(spb_exporter *exporter, const char *traceparent, const char *tracestate,
                            spb_step_kind kind, const char *name) {
    if (!exporter)
        return NULL;
    spb_context parent;
    spb_str state = spb_parse_traceparent(spb_cstr(traceparent), &parent)
                        ? spb_checked_tracestate(spb_cstr(tracestate))
                        : SPB_STR("");
    spb_context context = spb_context_under(&exporter->config.live, &parent);
    return spb_step_start_at(exporter, &context, parent.span_id, state, kind, name);
}

spb_step *spb_step_start(spb_exporter *exporter, spb_step *parent, spb_step_kind kind, const char *name) {
    char traceparent[SPB_TRACEPARENT_SIZE];
    if (!parent)
        return spb_step_continue(exporter, NULL, NULL, kind, name);
    /* As when a child of fork goes on under a step that it inherited. */
    if (parent->recording->exporter != exporter)
        return spb_step_continue(exporter, spb_step_traceparent(parent, traceparent),
                                 spb_step_tracestate(parent), kind, name);
    return start_in(parent->recording, exporter->config.live.disabled ? parent->span.id : spb_random_id(),
                    parent->span.id, kind, name);
}

void spb_step_end(spb_step *step) {
    if (!step)
        return;
    spb_span *span = &step->span;
    if (!span->end)
        span->end = spb_ticks() + step->recording->clock_offset;
    if (span->end < span->start)
        span->start = span->end;
    spb_queue_add_step(step);
}

const char *spb_step_traceparent(const spb_step *step, char out[SPB_TRACEPARENT_SIZE]) {
    spb_context context = {0};
    if (step) {
        context = step->recording->context;
        context.span_id = step->span.id;
    }
    return out ? spb_format_traceparent(out, &context) : "";
}

const char *spb_step_tracestate(const spb_step *step) {
    return step ? step->recording->state_text : "";
}
