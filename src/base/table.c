#include "base/table.h"

#include "base/hash.h"

/* The slot that holds the key, or the empty one where it belongs. */
static uint32_t *slot_of(const spb_table *table, spb_str key, uint64_t hash) {
    size_t mask = 2 * (size_t)table->capacity - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        uint32_t position = table->slots[at];
        if (!position ||
            (table->entries[position - 1].hash == hash && spb_str_eq(table->entries[position - 1].key, key)))
            return &table->slots[at];
    }
}

static void *find_hashed(const spb_table *table, spb_str key, uint64_t hash) {
    uint32_t position = table->count ? *slot_of(table, key, hash) : 0;
    return position ? table->entries[position - 1].value : NULL;
}

void *spb_table_find(const spb_table *table, spb_str key) {
    return table->count ? find_hashed(table, key, spb_hash(key, 0)) : NULL;
}

static bool grow(spb_table *table, spb_arena *arena) {
    spb_table grown = *table;
    grown.entries = spb_arena_grow(arena, table->entries, &grown.capacity, sizeof *grown.entries);
    grown.slots = spb_arena_zeroed(arena, 2 * sizeof *grown.slots * grown.capacity);
    if (!grown.entries || !grown.slots)
        return false;
    for (uint32_t i = 0; i < grown.count; i++)
        *slot_of(&grown, grown.entries[i].key, grown.entries[i].hash) = i + 1;
    *table = grown;
    return true;
}

void *spb_table_ensure(spb_table *table, spb_arena *arena, spb_str key, size_t value_size) {
    uint64_t hash = spb_hash(key, 0);
    void *value = find_hashed(table, key, hash);
    if (value)
        return value;
    if (table->count == table->capacity && !grow(table, arena))
        return NULL;
    spb_str copy = spb_arena_copy(arena, key);
    value = spb_arena_zeroed(arena, value_size);
    if (!value || copy.len != key.len)
        return NULL;
    *slot_of(table, key, hash) = table->count + 1;
    table->entries[table->count++] = (spb_table_entry){copy, hash, value};
    return value;
}

void spb_table_count(spb_table *table, spb_arena *arena, spb_str key, uint64_t more) {
    uint64_t *count = spb_table_ensure(table, arena, key, sizeof *count);
    if (count)
        *count += more;
}
