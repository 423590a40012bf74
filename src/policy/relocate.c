/* Giving a trace other ids (--id-salt) and other times (--shift-to). */
#include "base/time.h"
#include "policy/gate.h"

static spb_span_id salted_span_id(const spb_trace_id *salted_trace, spb_span_id id) {
    return id ? spb_span_id_variant(salted_trace, id, 0) : 0;
}

static void salt_ids(spb_arena *arena, spb_trace *trace, spb_str salt) {
    char text[SPB_TRACE_ID_TEXT];
    spb_attrs *root = &spb_trace_root(trace)->attrs;
    if (!spb_find(root, SPB_KEY_SOURCE_TRACE_ID))
        spb_add_text(arena, root, SPB_KEY_SOURCE_TRACE_ID,
                     spb_arena_copy(arena, spb_cstr(spb_trace_id_text(text, &trace->id))));
    trace->id = spb_trace_id_salted(&trace->id, salt);
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        span->id = salted_span_id(&trace->id, span->id);
        span->parent = salted_span_id(&trace->id, span->parent);
        for (uint32_t k = 0; k < span->link_count; k++) {
            spb_link *link = &span->links[k];
            link->trace_id = spb_trace_id_salted(&link->trace_id, salt);
            link->span_id = salted_span_id(&link->trace_id, link->span_id);
        }
    }
}

static void move_time(int64_t *time, int64_t by) {
    if (*time > 0)
        *time = spb_add_capped(*time, by) > 0 ? spb_add_capped(*time, by) : 1;
}

static void shift_times(spb_arena *arena, spb_trace *trace, int64_t new_end) {
    char text[SPB_TIME_TEXT];
    int64_t start, end;
    spb_trace_extent(trace, &start, &end);
    int64_t by = new_end - (trace->first_end ? trace->first_end : end);
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        if (!spb_find(&span->attrs, SPB_KEY_ORIGINAL_START))
            spb_add(arena, &span->attrs, SPB_KEY_ORIGINAL_START,
                    spb_constant(spb_arena_copy(arena, spb_cstr(spb_format_time(text, span->start)))));
        move_time(&span->start, by);
        move_time(&span->end, by);
        for (uint32_t k = 0; k < span->event_count; k++)
            move_time(&span->events[k].time, by);
    }
}

void spb_relocate(spb_gate *gate, spb_trace *trace) {
    if (gate->options->id_salt)
        salt_ids(gate->arena, trace, spb_cstr(gate->options->id_salt));
    if (gate->options->shift_to)
        shift_times(gate->arena, trace, gate->options->shift_to);
}
