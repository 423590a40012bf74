#include "genai/repeats.h"

#include "base/number.h"
#include "base/table.h"
#include "genai/operations.h"
#include "genai/usage.h"
#include "model/coerce.h"
#include "model/tree.h"

/* Sums of costs are rounded by whoever wrote them. */
#define COST_TOLERANCE 1e-3

typedef struct account {
    spb_usage own;
    int64_t below[SPB_USED_TOTAL]; /* What the span's descendants add up to. */
    double cost_below;
    bool any_below;
    bool repeats_one; /* The nearest span below it that has usage has the same. */
    uint32_t holder;  /* The nearest span above it that has usage. */
} account;

static bool has_counts(const spb_usage *usage) {
    return usage->n[SPB_USED_INPUT] >= 0 || usage->n[SPB_USED_OUTPUT] >= 0;
}

static spb_attr *cost_of(const spb_span *span) {
    spb_attr *cost = spb_find(&span->attrs, SPB_KEY_SITE_COST);
    return cost && cost->class >= SPB_FOREIGN && cost->value.type == SPB_DOUBLE ? cost : NULL;
}

static bool calls_a_model(const spb_span *span) {
    spb_operation operation = spb_operation_of(span);
    return spb_is_inference(operation) || operation == SPB_OP_EMBEDDINGS;
}

/* Two instrumentors may disagree on whether cached tokens are input, and reasoning is output. */
static bool same_call(const spb_usage *a, const spb_usage *b) {
    const spb_usage *more = a->n[SPB_USED_INPUT] > b->n[SPB_USED_INPUT] ? a : b, *less = more == a ? b : a;
    int64_t gap = more->n[SPB_USED_INPUT] - (less->n[SPB_USED_INPUT] > 0 ? less->n[SPB_USED_INPUT] : 0);
    if (a->n[SPB_USED_OUTPUT] == b->n[SPB_USED_OUTPUT])
        return gap <= 0 || gap == spb_cached_tokens(more);
    const spb_usage *longer = a->n[SPB_USED_OUTPUT] > b->n[SPB_USED_OUTPUT] ? a : b,
                    *shorter = longer == a ? b : a;
    return !gap &&
           (shorter->n[SPB_USED_OUTPUT] < 0 ||
            longer->n[SPB_USED_OUTPUT] - shorter->n[SPB_USED_OUTPUT] == longer->n[SPB_USED_REASONING]);
}

/* Leaves the span what `explained` does not cover; NULL covers all. */
static void set_counts_aside(spb_arena *arena, spb_span *span, spb_usage *own, const int64_t *explained) {
    bool remains = explained && (own->n[SPB_USED_INPUT] > explained[SPB_USED_INPUT] ||
                                 own->n[SPB_USED_OUTPUT] > explained[SPB_USED_OUTPUT]);
    for (int count = 0; count < SPB_USED_TOTAL; count++) {
        spb_key key = spb_count_keys[count];
        spb_attr *attr = own->n[count] >= 0 ? spb_find(&span->attrs, key) : NULL;
        if (!attr)
            continue;
        if (count <= SPB_USED_OUTPUT)
            *attr = spb_known_attr(count ? SPB_KEY_SITE_TOKENS_OUT : SPB_KEY_SITE_TOKENS_IN, attr->value);
        else
            *attr = spb_site_attr(spb_str_from(spb_keys[key].name, sizeof "gen_ai." - 1), SPB_METADATA,
                                  attr->value);
        own->n[count] = remains && own->n[count] > explained[count] ? own->n[count] - explained[count] : -1;
        if (count > SPB_USED_OUTPUT && own->n[count] > own->n[count == SPB_USED_REASONING])
            own->n[count] = -1;
        if (own->n[count] >= 0)
            spb_add(arena, &span->attrs, key, spb_int(own->n[count]));
    }
}

static void set_cost_aside(spb_arena *arena, spb_span *span, double explained) {
    spb_attr *cost = cost_of(span);
    if (!cost || spb_find(&span->attrs, SPB_KEY_SITE_TOTAL_COST))
        return;
    double total = cost->value.as.real;
    *cost = spb_known_attr(SPB_KEY_SITE_TOTAL_COST, cost->value);
    if (total > explained * (1 + COST_TOLERANCE))
        spb_add(arena, &span->attrs, SPB_KEY_SITE_COST, spb_double(total - explained));
}

/* A wrapper sums what lies below it. A model call may have other calls below it, made by its tools, and
 * repeats only what is equal. Counts that are aside already were settled by an earlier run. */
static void settle(spb_arena *arena, spb_span *span, account *self, bool children_have_left) {
    bool call = calls_a_model(span), repeated = !call;
    bool open = has_counts(&self->own) && !spb_find(&span->attrs, SPB_KEY_SITE_TOKENS_IN) &&
                !spb_find(&span->attrs, SPB_KEY_SITE_TOKENS_OUT);
    spb_usage sum = SPB_NO_USAGE;
    memcpy(sum.n, self->below, sizeof self->below);
    if (call && self->any_below)
        repeated = !has_counts(&self->own) || self->repeats_one || same_call(&self->own, &sum);
    if (open && repeated && (self->any_below || children_have_left))
        set_counts_aside(arena, span, &self->own, call || children_have_left ? NULL : self->below);
    if (repeated && self->cost_below > 0)
        set_cost_aside(arena, span, call ? INFINITY : self->cost_below);
}

static void pass_up(const spb_span *span, const account *self, account *parent) {
    const spb_attr *cost = cost_of(span);
    for (int count = 0; count < SPB_USED_TOTAL; count++)
        parent->below[count] = spb_add_capped(spb_add_capped(parent->below[count], self->below[count]),
                                              self->own.n[count] > 0 ? self->own.n[count] : 0);
    parent->cost_below += self->cost_below + (cost ? cost->value.as.real : 0);
    /* A streamed call without usage is often recorded as zeros, which explain nothing. */
    parent->any_below = parent->below[SPB_USED_INPUT] || parent->below[SPB_USED_OUTPUT];
}

/* Two instrumentors may also report one call side by side. The response's id and the time tell. */
static void settle_twins(spb_arena *arena, spb_trace *trace, account *accounts) {
    spb_table firsts = {0};
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        spb_str id =
            has_counts(&accounts[i].own) ? spb_text_of(&span->attrs, SPB_KEY_RESPONSE_ID) : SPB_STR("");
        uint32_t *first = id.len ? spb_table_ensure(&firsts, arena, id, sizeof *first) : NULL;
        const spb_span *twin = first && *first ? &trace->spans[*first - 1] : NULL;
        if (twin && twin->start < span->end && span->start < twin->end && twin->emitter && span->emitter &&
            !spb_str_eq(twin->emitter->scope_name, span->emitter->scope_name) &&
            same_call(&accounts[*first - 1].own, &accounts[i].own)) {
            set_counts_aside(arena, span, &accounts[i].own, NULL);
            if (cost_of(twin))
                set_cost_aside(arena, span, INFINITY);
        } else if (first && !*first) {
            *first = i + 1;
        }
    }
}

static bool is_counted(const spb_span *span) {
    for (uint32_t i = 0; i < span->attrs.count; i++) {
        spb_key key = span->attrs.items[i].key;
        if (key == SPB_KEY_INPUT_TOKENS || key == SPB_KEY_OUTPUT_TOKENS || key == SPB_KEY_SITE_COST)
            return true;
    }
    return false;
}

/* Siblings of one emitter repeat nothing. So in a step list only the root's attributes are looked at. */
static bool may_repeat(const spb_trace *trace) {
    const spb_span *sibling = &trace->spans[trace->span_count / 2];
    for (const spb_span *span = trace->spans; span < trace->spans + trace->span_count; span++)
        if ((span->parent != sibling->parent || span->emitter != sibling->emitter) && is_counted(span))
            return true;
    return false;
}

void spb_count_usage_once(spb_arena *arena, spb_trace *trace, bool follows_llm_spans) {
    spb_tree tree;
    if (!follows_llm_spans && !may_repeat(trace))
        return;
    account *accounts = spb_arena_zeroed(arena, trace->span_count * sizeof *accounts);
    if (!accounts || !spb_tree_build(arena, trace, &tree))
        return;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        uint32_t at = tree.order[i], parent = tree.nodes[at].parent;
        account *self = &accounts[at];
        self->own = spb_usage_of(&trace->spans[at].attrs);
        self->holder =
            parent == SPB_NO_SPAN || has_counts(&accounts[parent].own) ? parent : accounts[parent].holder;
        if (self->holder != SPB_NO_SPAN && has_counts(&self->own))
            accounts[self->holder].repeats_one |= same_call(&accounts[self->holder].own, &self->own);
    }
    /* Backwards through a depth-first order, children come before their parents. */
    for (uint32_t i = trace->span_count; i-- > 0;) {
        uint32_t at = tree.order[i], parent = tree.nodes[at].parent;
        settle(arena, &trace->spans[at], &accounts[at], follows_llm_spans);
        if (parent != SPB_NO_SPAN)
            pass_up(&trace->spans[at], &accounts[at], &accounts[parent]);
    }
    settle_twins(arena, trace, accounts);
}

void spb_discount_copies(spb_arena *arena, spb_trace *trace, const spb_span_index *index,
                         const spb_span_id *source_ids) {
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        if (span->id == source_ids[i])
            continue;
        const spb_span *first = &trace->spans[spb_find_span(index, trace, source_ids[i])];
        spb_usage own = spb_usage_of(&span->attrs), original = spb_usage_of(&first->attrs);
        if (first->start != span->start || first->end != span->end ||
            memcmp(own.n, original.n, sizeof own.n) != 0)
            continue;
        set_counts_aside(arena, span, &own, NULL);
        set_cost_aside(arena, span, INFINITY);
    }
}
