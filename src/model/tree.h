/* A trace's spans as a tree, in linear time whatever the parent links do. */
#ifndef SPB_MODEL_TREE_H
#define SPB_MODEL_TREE_H

#include "model/trace.h"

#define SPB_NO_SPAN UINT32_MAX

/* Finds spans by id. It holds positions, so it stays good when the trace's array moves. */
typedef struct spb_span_index {
    uint32_t *slots; /* A position plus one, or 0. */
    size_t mask;
} spb_span_index;

/* Indexes the trace. The first span keeps a repeated id; the later ones get variants of it. */
bool spb_index_spans(spb_arena *arena, spb_trace *trace, spb_span_index *index);
uint32_t spb_find_span(const spb_span_index *index, const spb_trace *trace, spb_span_id id);

/* Links by position in the trace's array; SPB_NO_SPAN where there is none. */
typedef struct spb_node {
    uint32_t parent, first_child, next_sibling, depth;
} spb_node;

typedef struct spb_tree {
    spb_node *nodes;
    uint32_t *order;    /* Every span once, depth first, with siblings in the trace's order. */
    uint32_t first_top; /* The spans with no parent in the tree are siblings, starting here. */
} spb_tree;

/* A span whose parent is absent is a top span, and so is one span of each cycle. Only repeated ids are
 * changed in the trace. False without memory. */
bool spb_tree_build(spb_arena *arena, spb_trace *trace, spb_tree *tree);

/* The tree of a shallow copy, `sorted`, whose spans are in the order in which they started. */
bool spb_tree_by_time(spb_arena *arena, const spb_trace *trace, spb_trace *sorted, spb_tree *tree);

#endif
