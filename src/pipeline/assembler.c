#include "pipeline/assembler.h"

#include <stdlib.h>

#include "base/time.h"

enum {
    WINDOW_BYTES_A_BUCKET = 512
};

static bool same_trace(const spb_trace *a, const spb_trace *b) {
    return spb_trace_id_eq(&a->id, &b->id) && a->format == b->format;
}

bool spb_generation_add(spb_generation **generation, const spb_trace *fragment) {
    if (!*generation && !(*generation = calloc(1, sizeof **generation)))
        return false;
    spb_generation *self = *generation;
    self->arena.block_size = 32 << 10;
    if (self->last && same_trace(self->last->trace, fragment)) {
        spb_trace_absorb_copy(&self->arena, self->last->trace, fragment);
        return !self->arena.failed;
    }
    spb_part *part = SPB_NEW(&self->arena, spb_part);
    if (!part || !(part->trace = spb_trace_copy(&self->arena, fragment)))
        return false;
    *(self->last ? &self->last->next_in_generation : &self->first) = part;
    self->last = part;
    return true;
}

void spb_generations_free(spb_generation *generations) {
    for (spb_generation *next; generations; generations = next) {
        next = generations->next;
        spb_arena_free(&generations->arena);
        free(generations);
    }
}

spb_trace *spb_assemble(spb_arena *arena, const spb_part *part) {
    spb_trace *whole = part->last_part ? spb_arena_clone(arena, part->trace, sizeof *whole) : NULL;
    for (part = part->next_part; whole && part; part = part->next_part)
        spb_trace_absorb(arena, whole, part->trace);
    return arena->failed ? NULL : whole;
}

static size_t bucket_count(const spb_assembler *assembler) {
    return assembler->window / WINDOW_BYTES_A_BUCKET % (1 << 26) + 1024;
}

/* The link that points to the trace's first part, or the empty one at its bucket's end. */
static spb_part **link_to(const spb_assembler *assembler, const spb_trace *trace) {
    uint64_t hash = spb_hash((spb_str){(const char *)trace->id.bytes, sizeof trace->id.bytes}, 3);
    spb_part **link = &assembler->buckets[hash % bucket_count(assembler)];
    while (*link && !same_trace((*link)->trace, trace))
        link = &(*link)->next_in_bucket;
    return link;
}

bool spb_assembler_add(spb_assembler *assembler, spb_generation *generation) {
    if (!assembler->buckets && !(assembler->buckets = calloc(bucket_count(assembler), sizeof(spb_part *)))) {
        spb_generations_free(generation);
        return false;
    }
    for (spb_part *part = generation->first; part; part = part->next_in_generation) {
        spb_part **link = link_to(assembler, part->trace);
        if (*link)
            (*link)->last_part->next_part = part;
        else
            *link = part;
        (*link)->last_part = part;
    }
    generation->born = spb_ticks();
    *(assembler->oldest ? &assembler->newest->next : &assembler->oldest) = generation;
    assembler->newest = generation;
    assembler->held += generation->arena.reserved;
    return true;
}

spb_generation *spb_assembler_expire(spb_assembler *assembler, int64_t born_before) {
    spb_generation *expired = NULL, **end = &expired;
    for (spb_generation *oldest; (oldest = assembler->oldest);) {
        if ((assembler->held <= assembler->window || !oldest->next) &&
            (expired || oldest->born >= born_before))
            break;
        for (spb_part *part = oldest->first; part; part = part->next_in_generation) {
            if (part->last_part) {
                *link_to(assembler, part->trace) = part->next_in_bucket;
                spb_history_recall(assembler->history, part->trace);
            }
        }
        assembler->held -= oldest->arena.reserved;
        assembler->oldest = oldest->next;
        oldest->next = NULL;
        *end = oldest;
        end = &oldest->next;
    }
    return expired;
}

void spb_assembler_free(spb_assembler *assembler) {
    spb_generations_free(assembler->oldest);
    free(assembler->buckets);
}
