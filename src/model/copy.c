/* Deep copies, for a trace that must outlive the record it was read from. */
#include "model/trace.h"

static void own_text(spb_arena *arena, spb_str *text) {
    *text = text->len ? spb_arena_copy(arena, *text) : SPB_STR("");
}

/* Copies an array and sets its capacity to its count, which becomes 0 without memory. */
static void *own_items(spb_arena *arena, const void *items, uint32_t *count, uint32_t *capacity,
                       size_t size) {
    void *copy = *count ? spb_arena_clone(arena, items, *count * size) : NULL;
    *count = *capacity = copy ? *count : 0;
    return copy;
}

static void own_attrs(spb_arena *arena, spb_attrs *attrs) {
    attrs->items = own_items(arena, attrs->items, &attrs->count, &attrs->capacity, sizeof *attrs->items);
    for (uint32_t i = 0; i < attrs->count; i++) {
        spb_attr *attr = &attrs->items[i];
        if (!attr->key || attr->flags & SPB_ATTR_RAW) { /* The other names are the table's. */
            spb_str name = spb_arena_copy(arena, spb_attr_name(attr));
            attr->name = name.ptr;
            attr->name_len = (uint32_t)name.len;
        }
        attr->value = spb_value_copy(arena, &attr->value);
    }
}

static const spb_emitter *copy_emitter(spb_arena *arena, const spb_emitter *emitter) {
    spb_emitter *copy = emitter ? spb_arena_clone(arena, emitter, sizeof *emitter) : NULL;
    if (copy) {
        own_attrs(arena, &copy->resource);
        own_attrs(arena, &copy->scope_attrs);
        own_text(arena, &copy->resource_schema_url);
        own_text(arena, &copy->scope_name);
        own_text(arena, &copy->scope_version);
        own_text(arena, &copy->scope_schema_url);
    }
    return copy;
}

static void own_span(spb_arena *arena, spb_span *span) {
    own_text(arena, &span->name);
    own_text(arena, &span->status_message);
    own_text(arena, &span->trace_state);
    own_attrs(arena, &span->attrs);
    span->events =
        own_items(arena, span->events, &span->event_count, &span->event_capacity, sizeof *span->events);
    for (uint32_t i = 0; i < span->event_count; i++) {
        own_text(arena, &span->events[i].name);
        own_attrs(arena, &span->events[i].attrs);
    }
    span->links = own_items(arena, span->links, &span->link_count, &span->link_capacity, sizeof *span->links);
    for (uint32_t i = 0; i < span->link_count; i++) {
        own_text(arena, &span->links[i].trace_state);
        own_attrs(arena, &span->links[i].attrs);
    }
}

void spb_trace_absorb_copy(spb_arena *arena, spb_trace *whole, const spb_trace *part) {
    uint32_t first_span = whole->span_count, first_piece = whole->piece_count;
    const spb_emitter *source = NULL;
    spb_trace_absorb(arena, whole, part);
    for (uint32_t i = first_span; i < whole->span_count; i++) {
        spb_span *span = &whole->spans[i];
        bool as_before = i > 0 && ((i > first_span && span->emitter == source) ||
                                   spb_emitter_eq(span->emitter, span[-1].emitter));
        source = span->emitter;
        span->emitter = as_before ? span[-1].emitter : copy_emitter(arena, source);
        own_span(arena, span);
    }
    for (uint32_t i = first_piece; i < whole->piece_count; i++)
        whole->pieces[i].value = spb_value_copy(arena, &whole->pieces[i].value);
}

spb_trace *spb_trace_copy(spb_arena *arena, const spb_trace *trace) {
    spb_trace *copy = spb_arena_clone(arena, trace, sizeof *trace);
    if (!copy)
        return NULL;
    copy->next = NULL;
    copy->spans = NULL;
    copy->pieces = NULL;
    copy->span_count = copy->span_capacity = copy->piece_count = copy->piece_capacity = 0;
    own_text(arena, &copy->source_id);
    spb_trace_absorb_copy(arena, copy, trace);
    return arena->failed ? NULL : copy;
}
