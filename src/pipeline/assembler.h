/* Joins the parts of traces that are spread over records, in bounded memory.
 *
 * The fragments of one chunk form a generation. When the window is full the oldest generation expires,
 * and with it every trace whose first part it holds. So a trace has all its parts that came within a
 * window of its first, and no generation is needed once it has expired and its traces are done. */
#ifndef SPB_PIPELINE_ASSEMBLER_H
#define SPB_PIPELINE_ASSEMBLER_H

#include "pipeline/history.h"

typedef struct spb_part {
    spb_trace *trace;
    struct spb_part *next_in_generation;
    struct spb_part *next_part, *last_part; /* The latter only in a trace's first part; else NULL. */
    struct spb_part *next_in_bucket;
} spb_part;

typedef struct spb_generation {
    spb_arena arena;
    spb_part *first, *last;
    int64_t born; /* In ticks. */
    struct spb_generation *next;
} spb_generation;

/* Copies a fragment into the generation, which is created if it is NULL. Needs no lock. */
bool spb_generation_add(spb_generation **generation, const spb_trace *fragment);

/* Frees a list of generations. Their traces may point into later generations, so free them in order. */
void spb_generations_free(spb_generation *generations);

/* The whole trace that a part starts, on the arena; NULL if the part starts none, or without memory. */
spb_trace *spb_assemble(spb_arena *arena, const spb_part *part);

/* For one thread at a time. Zero it, and set the first two. */
typedef struct spb_assembler {
    spb_history *history;
    size_t window;
    size_t held;
    spb_generation *oldest, *newest;
    spb_part **buckets;
} spb_assembler;

/* Takes the generation, also when it fails for memory. */
bool spb_assembler_add(spb_assembler *assembler, spb_generation *generation);

/* Gives the generations that no longer fit the window, and the oldest too if it was born before
 * `born_before`. */
spb_generation *spb_assembler_expire(spb_assembler *assembler, int64_t born_before);

void spb_assembler_free(spb_assembler *assembler);

#endif
