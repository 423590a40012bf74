#include "base/list.h"

void spb_list_add(spb_list *list, spb_arena *arena, spb_str key, spb_str value) {
    if (list->count == list->capacity) {
        spb_pair *grown = spb_arena_grow(arena, list->items, &list->capacity, sizeof *grown);
        if (!grown)
            return;
        list->items = grown;
    }
    list->items[list->count++] = (spb_pair){spb_arena_copy(arena, key), spb_arena_copy(arena, value)};
}

const spb_pair *spb_list_find(const spb_list *list, spb_str key) {
    for (uint32_t i = list->count; i > 0; i--)
        if (spb_str_ieq(list->items[i - 1].key, key))
            return &list->items[i - 1];
    return NULL;
}
