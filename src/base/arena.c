#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SMALLEST_BLOCK = 4 << 10,
    LARGEST_SHARED_BLOCK = 1 << 20
};

struct spb_arena_block {
    struct spb_arena_block *older;
    size_t size;
    char bytes[];
};

/* Blocks grow with the arena, so that one which is reset settles on a single block. */
static size_t block_size_for(const spb_arena *arena, size_t size) {
#ifdef SPB_ARENA_UNSHARED
    (void)arena;
    return size;
#else
    size_t wanted = arena->reserved < SMALLEST_BLOCK ? SMALLEST_BLOCK : arena->reserved * 2;
    if (wanted > LARGEST_SHARED_BLOCK)
        wanted = LARGEST_SHARED_BLOCK;
    if (arena->block_size)
        wanted = arena->block_size;
    return size > wanted ? size : wanted;
#endif
}

void *spb_arena_alloc_block(spb_arena *arena, size_t size) {
    size_t block_size = block_size_for(arena, size);
    struct spb_arena_block *block = size < SIZE_MAX / 2 ? malloc(sizeof *block + block_size) : NULL;
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->older = arena->blocks;
    block->size = block_size;
    arena->blocks = block;
    arena->reserved += block_size;
    size_t used = (size + 7) & ~(size_t)7;
    if (used < block_size && block_size - used > arena->left) {
        arena->next = block->bytes + used;
        arena->left = block_size - used;
    }
    return block->bytes;
}

void *spb_arena_clone(spb_arena *arena, const void *bytes, size_t size) {
    void *copy = spb_arena_alloc(arena, size);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

void *spb_arena_grow(spb_arena *arena, const void *items, uint32_t *capacity, size_t item_size) {
    if (*capacity > UINT32_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    uint32_t larger = *capacity ? *capacity * 2 : 4;
    void *grown = spb_arena_alloc(arena, larger * item_size);
    if (!grown)
        return NULL;
    if (*capacity)
        memcpy(grown, items, *capacity * item_size);
    *capacity = larger;
    return grown;
}

spb_str spb_arena_copy(spb_arena *arena, spb_str text) {
    return spb_arena_join(arena, text, SPB_STR(""), SPB_STR(""));
}

spb_str spb_arena_join(spb_arena *arena, spb_str a, spb_str b, spb_str c) {
    size_t len = a.len + b.len + c.len;
    char *joined = spb_arena_alloc(arena, len + 1);
    if (!joined)
        return SPB_STR("");
    *spb_put(spb_put(spb_put(joined, a), b), c) = '\0';
    return (spb_str){joined, len};
}

spb_str spb_arena_lower(spb_arena *arena, spb_str text) {
    spb_str copy = spb_arena_copy(arena, text);
    for (size_t i = 0; i < copy.len; i++)
        ((char *)copy.ptr)[i] = spb_lower(copy.ptr[i]);
    return copy;
}

spb_str spb_arena_printf(spb_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int len = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = len < 0 ? NULL : spb_arena_alloc(arena, (size_t)len + 1);
    if (!text)
        return SPB_STR("");
    va_start(arguments, format);
    vsnprintf(text, (size_t)len + 1, format, arguments);
    va_end(arguments);
    return (spb_str){text, (size_t)len};
}

void spb_arena_reset(spb_arena *arena) {
    struct spb_arena_block *kept = arena->blocks;
    if (kept && kept->size >= SMALLEST_BLOCK && kept->size <= LARGEST_SHARED_BLOCK)
        arena->blocks = kept->older;
    else
        kept = NULL;
    spb_arena_free(arena);
    if (kept) {
        kept->older = NULL;
        *arena = (spb_arena){.next = kept->bytes, .left = kept->size, .blocks = kept, .reserved = kept->size};
    }
}

void spb_arena_free(spb_arena *arena) {
    for (struct spb_arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (spb_arena){0};
}
