/* A bump allocator whose memory is freed all at once. A zeroed struct is an empty arena.
 *
 * Failure is sticky. Builders that get NULL leave their part out, and whoever owns the arena checks
 * `failed` before trusting what was built. */
#ifndef SPB_BASE_ARENA_H
#define SPB_BASE_ARENA_H

#include "base/error.h"
#include "base/str.h"

/* Under AddressSanitizer every allocation is a block of its own, so that overruns show. */
#if defined(__SANITIZE_ADDRESS__)
#define SPB_ARENA_UNSHARED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SPB_ARENA_UNSHARED
#endif
#endif

typedef struct spb_arena {
    char *next;
    size_t left;
    struct spb_arena_block *blocks; /* Newest first. */
    size_t reserved;                /* Bytes in all blocks. */
    size_t block_size;              /* For an arena that is held rather than reset; 0 lets blocks grow. */
    bool failed;
} spb_arena;

void *spb_arena_alloc_block(spb_arena *arena, size_t size);

/* Uninitialised memory aligned to 8 bytes, or NULL. */
SPB_HOT void *spb_arena_alloc(spb_arena *arena, size_t size) {
#ifndef SPB_ARENA_UNSHARED
    size_t rounded = (size + 7) & ~(size_t)7;
    if (size < arena->left && rounded <= arena->left) {
        void *memory = arena->next;
        arena->next += rounded;
        arena->left -= rounded;
        return memory;
    }
#endif
    return spb_arena_alloc_block(arena, size);
}

static inline void *spb_arena_zeroed(spb_arena *arena, size_t size) {
    void *memory = spb_arena_alloc(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

#define SPB_NEW(arena, type) ((type *)spb_arena_zeroed((arena), sizeof(type)))
/* Uninitialised. Counts are below 2^32, so the product cannot overflow. */
#define SPB_NEW_ARRAY(arena, type, count) ((type *)spb_arena_alloc((arena), sizeof(type) * (size_t)(count)))

void *spb_arena_clone(spb_arena *arena, const void *bytes, size_t size);

/* Doubles an array's capacity. Gives the new array, or NULL with the old one intact. */
void *spb_arena_grow(spb_arena *arena, const void *items, uint32_t *capacity, size_t item_size);

/* These give empty text on failure. The copy is followed by a NUL. */
spb_str spb_arena_copy(spb_arena *arena, spb_str text);
spb_str spb_arena_join(spb_arena *arena, spb_str a, spb_str b, spb_str c);
spb_str spb_arena_lower(spb_arena *arena, spb_str text);
spb_str spb_arena_printf(spb_arena *arena, const char *format, ...) SPB_PRINTF(2, 3);

/* Ends every allocation, and keeps one block of ordinary size for the next use. */
void spb_arena_reset(spb_arena *arena);
void spb_arena_free(spb_arena *arena);

#endif
