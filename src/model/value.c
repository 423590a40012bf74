#include "model/value.h"

const spb_value spb_null = {.type = SPB_NULL};

static inline bool similar_key(spb_str a, spb_str b) {
    return a.len && b.len && ((a.ptr[0] ^ b.ptr[0]) & ~0x20) == 0 && spb_same_name(a, b);
}

const spb_value *spb_member_named(const spb_value *map, spb_str name) {
    uint32_t count = spb_member_count(map);
    for (uint32_t i = 0; i < count; i++)
        if (spb_str_eq(map->as.members[i].key, name))
            return &map->as.members[i].value;
    for (uint32_t i = 0; i < count; i++)
        if (similar_key(map->as.members[i].key, name))
            return &map->as.members[i].value;
    return &spb_null;
}

/* The name that a key stands for, or count. Another spelling never displaces what was found. */
static size_t search_names(spb_str key, const spb_str *names, size_t count, const spb_value **found) {
    for (size_t i = 0; i < count; i++)
        if (spb_str_eq(key, names[i]))
            return i;
    for (size_t i = 0; i < count; i++)
        if (found[i] == &spb_null && similar_key(key, names[i]))
            return i;
    return count;
}

uint32_t spb_pick(const spb_value *map, const spb_str *names, size_t count, const spb_value **found) {
    const spb_member *members = map->as.members;
    size_t member_count = spb_member_count(map), in_order = 0;
    for (size_t most = count < member_count ? count : member_count;
         in_order < most && spb_str_eq(members[in_order].key, names[in_order]); in_order++)
        found[in_order] = &members[in_order].value;
    for (size_t i = in_order; i < count; i++)
        found[i] = &spb_null;
    uint32_t others = 0;
    for (size_t i = in_order, expected = in_order; i < member_count; i++) {
        bool as_expected = expected < count && spb_str_eq(members[i].key, names[expected]);
        size_t index = as_expected ? expected : search_names(members[i].key, names, count, found);
        others += index == count || found[index] != &spb_null;
        if (index < count) {
            found[index] = &members[i].value;
            expected = index + 1;
        }
    }
    return others;
}

static void *next_entry(spb_arena *arena, spb_builder *builder, size_t size) {
    if (builder->count == builder->capacity) {
        void *grown = spb_arena_grow(arena, builder->entries, &builder->capacity, size);
        if (!grown)
            return NULL;
        builder->entries = grown;
    }
    return (char *)builder->entries + size * builder->count++;
}

void spb_push_item(spb_arena *arena, spb_builder *array, spb_value item) {
    spb_value *entry = next_entry(arena, array, sizeof *entry);
    if (entry)
        *entry = item;
}

void spb_push_member(spb_arena *arena, spb_builder *map, spb_str key, spb_value value) {
    spb_member *entry = next_entry(arena, map, sizeof *entry);
    if (entry)
        *entry = (spb_member){key, value};
}

bool spb_value_eq(const spb_value *a, const spb_value *b) {
    if (a->type != b->type || a->count != b->count)
        return false;
    if (a->type == SPB_STRING || a->type == SPB_BYTES)
        return spb_str_eq((spb_str){a->as.text, a->count}, (spb_str){b->as.text, b->count});
    if (!spb_is_container(a)) /* Doubles by their bits, so that NaN equals itself. */
        return a->type == SPB_NULL ||
               (a->type == SPB_BOOL ? a->as.boolean == b->as.boolean : a->as.integer == b->as.integer);
    for (uint32_t i = 0; i < a->count; i++)
        if ((a->type == SPB_MAP && !spb_str_eq(a->as.members[i].key, b->as.members[i].key)) ||
            !spb_value_eq(spb_child(a, i), spb_child(b, i)))
            return false;
    return true;
}

spb_value spb_container_clone(spb_arena *arena, const spb_value *container) {
    spb_value clone = *container;
    size_t entry_size = container->type == SPB_MAP ? sizeof(spb_member) : sizeof(spb_value);
    clone.as.items = spb_arena_clone(arena, container->as.items, entry_size * container->count);
    return clone.as.items ? clone : spb_null;
}

spb_value spb_value_copy(spb_arena *arena, const spb_value *value) {
    spb_value copy = *value;
    if (value->type == SPB_STRING || value->type == SPB_BYTES) {
        copy.as.text = spb_arena_clone(arena, value->as.text, value->count);
        return copy.as.text ? copy : spb_null;
    }
    if (!spb_is_container(value))
        return copy;
    copy = spb_container_clone(arena, value);
    for (uint32_t i = 0; i < copy.count; i++) {
        *spb_writable_child(&copy, i) = spb_value_copy(arena, spb_child(value, i));
        if (copy.type == SPB_MAP)
            ((spb_member *)copy.as.members)[i].key = spb_arena_copy(arena, value->as.members[i].key);
    }
    return copy;
}
