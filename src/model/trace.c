#include "model/trace.h"

/* Gives `items` with room for `more`, at least doubled if it had to move, or NULL. */
static void *with_room(spb_arena *arena, void *items, uint32_t count, uint32_t *capacity, uint32_t more,
                       size_t item_size) {
    uint64_t needed = (uint64_t)count + more;
    if (needed <= *capacity && items)
        return items;
    uint64_t larger = needed > 2 * (uint64_t)*capacity ? needed : 2 * (uint64_t)*capacity;
    void *moved = spb_arena_alloc(arena, larger <= UINT32_MAX ? larger * item_size : SIZE_MAX);
    if (!moved)
        return NULL;
    if (items && count)
        memcpy(moved, items, count * item_size);
    *capacity = (uint32_t)larger;
    return moved;
}

bool spb_attrs_reserve(spb_arena *arena, spb_attrs *attrs, uint32_t count) {
    spb_attr *items = with_room(arena, attrs->items, attrs->count, &attrs->capacity,
                                !attrs->capacity && count < 4 ? 4 : count, sizeof *items);
    if (items)
        attrs->items = items;
    return items != NULL;
}

bool spb_trace_reserve(spb_arena *arena, spb_trace *trace, uint32_t span_count) {
    spb_span *spans =
        with_room(arena, trace->spans, trace->span_count, &trace->span_capacity, span_count, sizeof *spans);
    if (spans)
        trace->spans = spans;
    return spans != NULL;
}

spb_span *spb_trace_add_span(spb_arena *arena, spb_trace *trace) {
    /* Copied rather than cleared: compilers clear a struct of this size with a slow string instruction. */
    static const spb_span blank = {.kind = SPB_KIND_INTERNAL};
    if (trace->span_count == trace->span_capacity && !spb_trace_reserve(arena, trace, 1))
        return NULL;
    return memcpy(&trace->spans[trace->span_count++], &blank, sizeof blank);
}

spb_piece *spb_trace_add_piece(spb_arena *arena, spb_trace *trace, const spb_value *value, int role) {
    spb_piece *pieces =
        with_room(arena, trace->pieces, trace->piece_count, &trace->piece_capacity, 1, sizeof *pieces);
    if (!pieces)
        return NULL;
    trace->pieces = pieces;
    pieces[trace->piece_count] = (spb_piece){.value = *value, .role = role};
    return &pieces[trace->piece_count++];
}

spb_event *spb_span_add_event(spb_arena *arena, spb_span *span, spb_str name, int64_t time) {
    spb_event *events =
        with_room(arena, span->events, span->event_count, &span->event_capacity, 1, sizeof *events);
    if (!events)
        return NULL;
    span->events = events;
    events[span->event_count] = (spb_event){.name = name, .time = time};
    return &events[span->event_count++];
}

spb_link *spb_span_add_link(spb_arena *arena, spb_span *span) {
    spb_link *links = with_room(arena, span->links, span->link_count, &span->link_capacity, 1, sizeof *links);
    if (!links)
        return NULL;
    span->links = links;
    links[span->link_count] = (spb_link){0};
    return &links[span->link_count++];
}

void spb_attrs_remove(spb_attrs *attrs, spb_attr *attr) {
    attrs->count--;
    memmove(attr, attr + 1, (size_t)(attrs->items + attrs->count - attr) * sizeof *attr);
}

spb_span *spb_trace_root(const spb_trace *trace) {
    spb_span *earliest = trace->spans;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        if (!trace->spans[i].parent)
            return &trace->spans[i];
        if (trace->spans[i].start < earliest->start)
            earliest = &trace->spans[i];
    }
    return earliest;
}

void spb_trace_extent(const spb_trace *trace, int64_t *start, int64_t *end) {
    int64_t earliest = 0, latest = 0;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        const spb_span *span = &trace->spans[i];
        if (span->start > 0 && (!earliest || span->start < earliest))
            earliest = span->start;
        if (span->start > 0 && span->end > latest)
            latest = span->end;
    }
    *start = earliest;
    *end = latest > earliest ? latest : earliest;
}

void spb_trace_absorb(spb_arena *arena, spb_trace *whole, const spb_trace *part) {
    if (part->span_count && spb_trace_reserve(arena, whole, part->span_count)) {
        memcpy(whole->spans + whole->span_count, part->spans, part->span_count * sizeof *part->spans);
        whole->span_count += part->span_count;
    }
    for (uint32_t i = 0; i < part->piece_count; i++) {
        spb_piece *piece = spb_trace_add_piece(arena, whole, &spb_null, 0);
        if (piece)
            *piece = part->pieces[i];
    }
    whole->used_fallback_time |= part->used_fallback_time;
    whole->has_llm |= part->has_llm;
}

static bool attrs_eq(const spb_attrs *a, const spb_attrs *b) {
    if (a->count != b->count || a->dropped != b->dropped)
        return false;
    for (uint32_t i = 0; i < a->count; i++) {
        const spb_attr *one = &a->items[i], *other = &b->items[i];
        if (one->class != other->class || one->flags != other->flags ||
            !spb_str_eq(spb_attr_name(one), spb_attr_name(other)) ||
            !spb_value_eq(&one->value, &other->value))
            return false;
    }
    return true;
}

bool spb_emitter_eq(const spb_emitter *a, const spb_emitter *b) {
    return a == b || (a && b && a->own == b->own && spb_str_eq(a->scope_name, b->scope_name) &&
                      attrs_eq(&a->resource, &b->resource) && attrs_eq(&a->scope_attrs, &b->scope_attrs) &&
                      spb_str_eq(a->scope_version, b->scope_version) &&
                      spb_str_eq(a->scope_schema_url, b->scope_schema_url) &&
                      spb_str_eq(a->resource_schema_url, b->resource_schema_url));
}
