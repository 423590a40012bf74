#include "model/tree.h"

#include <stdlib.h>

/* The slot that holds the id, or the empty one where it belongs. */
static uint32_t *slot_of(const spb_span_index *index, const spb_trace *trace, spb_span_id id) {
    size_t at = (size_t)(((id ^ id >> 32) * 0x9E3779B97F4A7C15U) >> 32) & index->mask;
    while (index->slots[at] && trace->spans[index->slots[at] - 1].id != id)
        at = (at + 1) & index->mask;
    return &index->slots[at];
}

bool spb_index_spans(spb_arena *arena, spb_trace *trace, spb_span_index *index) {
    size_t size = 8;
    while (size < 2 * (size_t)trace->span_count)
        size *= 2;
    *index = (spb_span_index){spb_arena_zeroed(arena, size * sizeof *index->slots), size - 1};
    if (!index->slots)
        return false;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        uint32_t *slot = slot_of(index, trace, span->id);
        while (*slot) {
            span->id = spb_span_id_variant(&trace->id, span->id, i);
            slot = slot_of(index, trace, span->id);
        }
        *slot = i + 1;
    }
    return true;
}

uint32_t spb_find_span(const spb_span_index *index, const spb_trace *trace, spb_span_id id) {
    return *slot_of(index, trace, id) - 1;
}

/* Walks up from each span, marking the way. A walk that meets its own mark has gone round a cycle. */
static void break_cycles(spb_node *nodes, uint32_t *marks, uint32_t count) {
    memset(marks, 0xFF, count * sizeof *marks);
    for (uint32_t start = 0; start < count; start++) {
        uint32_t at = start;
        for (; at != SPB_NO_SPAN && marks[at] == SPB_NO_SPAN; at = nodes[at].parent)
            marks[at] = start;
        if (at != SPB_NO_SPAN && marks[at] == start)
            nodes[at].parent = SPB_NO_SPAN;
    }
}

static void order_depth_first(spb_tree *tree) {
    uint32_t count = 0;
    for (uint32_t at = tree->first_top; at != SPB_NO_SPAN;) {
        spb_node *node = &tree->nodes[at];
        node->depth = node->parent == SPB_NO_SPAN ? 0 : tree->nodes[node->parent].depth + 1;
        tree->order[count++] = at;
        at = node->first_child;
        for (; at == SPB_NO_SPAN && node;
             node = node->parent == SPB_NO_SPAN ? NULL : &tree->nodes[node->parent])
            at = node->next_sibling;
    }
}

bool spb_tree_build(spb_arena *arena, spb_trace *trace, spb_tree *tree) {
    uint32_t count = trace->span_count;
    spb_span_index index;
    spb_node *nodes = SPB_NEW_ARRAY(arena, spb_node, count);
    *tree = (spb_tree){nodes, SPB_NEW_ARRAY(arena, uint32_t, count), SPB_NO_SPAN};
    if (!nodes || !tree->order || !spb_index_spans(arena, trace, &index))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        spb_span_id parent = trace->spans[i].parent;
        nodes[i] = (spb_node){parent ? spb_find_span(&index, trace, parent) : SPB_NO_SPAN, SPB_NO_SPAN,
                              SPB_NO_SPAN, 0};
    }
    break_cycles(nodes, tree->order, count);
    for (uint32_t i = count; i-- > 0;) {
        uint32_t *first =
            nodes[i].parent == SPB_NO_SPAN ? &tree->first_top : &nodes[nodes[i].parent].first_child;
        nodes[i].next_sibling = *first;
        *first = i;
    }
    order_depth_first(tree);
    return true;
}

/* Spans that start together keep their order. */
static int compare_starts(const void *left, const void *right) {
    const spb_span *a = *(const spb_span *const *)left, *b = *(const spb_span *const *)right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start) : (a > b) - (a < b);
}

bool spb_tree_by_time(spb_arena *arena, const spb_trace *trace, spb_trace *sorted, spb_tree *tree) {
    const spb_span **order = SPB_NEW_ARRAY(arena, const spb_span *, trace->span_count);
    *sorted = *trace;
    sorted->spans = SPB_NEW_ARRAY(arena, spb_span, trace->span_count);
    sorted->span_capacity = trace->span_count;
    if (!order || !sorted->spans)
        return false;
    for (uint32_t i = 0; i < trace->span_count; i++)
        order[i] = &trace->spans[i];
    qsort(order, trace->span_count, sizeof(const spb_span *), compare_starts);
    for (uint32_t i = 0; i < trace->span_count; i++)
        sorted->spans[i] = *order[i];
    return spb_tree_build(arena, sorted, tree);
}
