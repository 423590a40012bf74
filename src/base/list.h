/* Lists of text and of KEY=VALUE pairs, on an arena. A zeroed struct is an empty list. */
#ifndef SPB_BASE_LIST_H
#define SPB_BASE_LIST_H

#include "base/arena.h"

/* Both are copies followed by a NUL. A list of plain text leaves `key` empty. */
typedef struct spb_pair {
    spb_str key, value;
} spb_pair;

typedef struct spb_list {
    spb_pair *items;
    uint32_t count, capacity;
} spb_list;

void spb_list_add(spb_list *list, spb_arena *arena, spb_str key, spb_str value);

/* The last pair with this key, whatever its case, or NULL. */
const spb_pair *spb_list_find(const spb_list *list, spb_str key);

#endif
