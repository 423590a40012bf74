/* A hash table from bytes to a fixed-size value, in insertion order, on an arena. Nothing is removed. */
#ifndef SPB_BASE_TABLE_H
#define SPB_BASE_TABLE_H

#include "base/arena.h"

typedef struct spb_table_entry {
    spb_str key; /* A copy, followed by a NUL. */
    uint64_t hash;
    void *value;
} spb_table_entry;

/* A zeroed struct is an empty table. */
typedef struct spb_table {
    spb_table_entry *entries;
    uint32_t count, capacity;
    uint32_t *slots; /* 2 * capacity of them, each an entry's position plus one. */
} spb_table;

/* The key's value, or NULL. */
void *spb_table_find(const spb_table *table, spb_str key);

/* The key's value, which is value_size zero bytes if the key is new; NULL without memory. It never moves. */
void *spb_table_ensure(spb_table *table, spb_arena *arena, spb_str key, size_t value_size);

/* A table used as counters: each value is a uint64_t. */
void spb_table_count(spb_table *table, spb_arena *arena, spb_str key, uint64_t more);

#endif
