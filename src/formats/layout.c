#include "formats/layout.h"

#include "base/number.h"
#include "base/time.h"
#include "genai/attrs.h"
#include "model/tree.h"

/* Gives whether any parent changed. */
static bool adopt_orphans(spb_arena *arena, spb_trace *trace, const spb_tree *tree,
                          const spb_placement *placements) {
    spb_span *root = spb_trace_root(trace);
    if (root->parent)
        root = &trace->spans[tree->first_top];
    bool changed = false;
    for (uint32_t top = tree->first_top; top != SPB_NO_SPAN; top = tree->nodes[top].next_sibling) {
        spb_span *span = &trace->spans[top];
        if (!span->parent)
            continue;
        span->parent = span == root ? 0 : root->id;
        spb_add_text(arena, &span->attrs, SPB_KEY_SOURCE_PARENT_ID, placements[top].parent_id);
        changed = true;
    }
    return changed;
}

static int64_t length_end_to_end(const spb_tree *tree, const spb_placement *placements, uint32_t first) {
    int64_t length = 0;
    for (uint32_t at = first; at != SPB_NO_SPAN; at = tree->nodes[at].next_sibling)
        if (!placements[at].start && placements[at].duration > 0)
            length = spb_add_capped(length, placements[at].duration);
    return length;
}

/* `room` is the parent's duration, or -1. Gives whether any start was ours. */
static bool place_siblings(spb_trace *trace, const spb_tree *tree, const spb_placement *placements,
                           uint32_t first, int64_t start, int64_t room) {
    /* Recorders round each duration, so a sum may pass its parent's by a little. */
    bool side_by_side = room >= 0 && length_end_to_end(tree, placements, first) - room > SPB_MICROSECOND;
    bool inferred = false;
    int64_t next = start;
    for (uint32_t at = first; at != SPB_NO_SPAN; at = tree->nodes[at].next_sibling) {
        spb_span *span = &trace->spans[at];
        inferred |= !placements[at].start;
        span->start = placements[at].start ? placements[at].start : side_by_side ? start : next;
        span->end = next =
            spb_add_capped(span->start, placements[at].duration < 0 ? 0 : placements[at].duration);
    }
    return inferred;
}

void spb_lay_out(spb_arena *arena, spb_trace *trace, spb_placement *placements, int64_t start) {
    spb_tree tree;
    bool *open_ended = SPB_NEW_ARRAY(arena, bool, trace->span_count);
    if (!open_ended || !spb_tree_build(arena, trace, &tree) ||
        (adopt_orphans(arena, trace, &tree, placements) && !spb_tree_build(arena, trace, &tree)))
        return;
    /* Backwards through a depth-first order, children come before their parents. */
    for (uint32_t i = trace->span_count; i-- > 0;) {
        uint32_t at = tree.order[i];
        open_ended[at] = placements[at].duration < 0;
        if (open_ended[at])
            placements[at].duration = length_end_to_end(&tree, placements, tree.nodes[at].first_child);
    }
    bool inferred = place_siblings(trace, &tree, placements, tree.first_top, start, -1) &&
                    tree.nodes[tree.first_top].next_sibling != SPB_NO_SPAN;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        uint32_t at = tree.order[i];
        inferred |= place_siblings(trace, &tree, placements, tree.nodes[at].first_child,
                                   trace->spans[at].start, placements[at].duration);
    }
    for (uint32_t i = trace->span_count; i-- > 0;) {
        uint32_t at = tree.order[i], parent = tree.nodes[at].parent;
        if (parent != SPB_NO_SPAN && open_ended[parent] && trace->spans[at].end > trace->spans[parent].end)
            trace->spans[parent].end = trace->spans[at].end;
    }
    if (inferred)
        spb_add(arena, &spb_trace_root(trace)->attrs, SPB_KEY_TIMING, SPB_CONSTANT("inferred"));
}
