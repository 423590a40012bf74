#include "genai/keys.h"

#include <pthread.h>
#include <stdatomic.h>

const spb_key_info spb_keys[SPB_KEY_COUNT] = {
#define KEY(id, name, type, class, traits) \
    [SPB_KEY_##id] = {SPB_STR_INIT(name), SPB_AS_##type, SPB_##class, SPB_TRAIT_##traits, 0},
#define SITE(id, name, type, class) \
    [SPB_KEY_##id] = {SPB_STR_INIT(name), SPB_AS_##type, SPB_##class, SPB_TRAIT_PLAIN, SPB_ATTR_SITE},
#define FORMERLY(name, id)
#define REVISED(id, name)
#include "genai/keys.def"
};

typedef enum spelling_kind {
    CURRENT,
    UNDER_SITE,
    OTHER
} spelling_kind;

static const struct spelling {
    spb_str name;
    spb_key key;
    spelling_kind kind;
} spellings[] = {
#define KEY(id, name, type, class, traits) {SPB_STR_INIT(name), SPB_KEY_##id, CURRENT},
#define SITE(id, name, type, class) {SPB_STR_INIT(name), SPB_KEY_##id, UNDER_SITE},
#define FORMERLY(name, id) {SPB_STR_INIT(name), SPB_KEY_##id, OTHER},
#define REVISED(id, name) {SPB_STR_INIT(name), SPB_KEY_##id, OTHER},
#include "genai/keys.def"
};

enum {
    SLOT_COUNT = 1024
};
_Static_assert(SPB_COUNT(spellings) * 3 < SLOT_COUNT, "the index must stay sparse");

/* Written once, and constant from then on. */
static const struct spelling *slots[SLOT_COUNT];
static pthread_once_t filling = PTHREAD_ONCE_INIT;
static atomic_bool filled; /* Spares each lookup a call. */

/* The length and three bytes tell this fixed set of names apart well enough. */
static size_t first_slot(spb_str name) {
    const unsigned char *bytes = (const unsigned char *)name.ptr;
    size_t mixed = name.len * 131 + (size_t)bytes[0] * 7 + (size_t)bytes[name.len / 2] * 37 +
                   (size_t)bytes[name.len - 1] * 521;
    return mixed % SLOT_COUNT;
}

static void fill_slots(void) {
    for (size_t i = 0; i < SPB_COUNT(spellings); i++) {
        size_t at = first_slot(spellings[i].name);
        while (slots[at])
            at = (at + 1) % SLOT_COUNT;
        slots[at] = &spellings[i];
    }
    atomic_store_explicit(&filled, true, memory_order_release);
}

static inline spb_key find(spb_str name, spelling_kind kind) {
    if (!name.len)
        return SPB_NO_KEY;
    if (!atomic_load_explicit(&filled, memory_order_acquire))
        pthread_once(&filling, fill_slots);
    for (size_t at = first_slot(name); slots[at]; at = (at + 1) % SLOT_COUNT)
        if (slots[at]->kind == kind && spb_str_eq(slots[at]->name, name))
            return slots[at]->key;
    return SPB_NO_KEY;
}

spb_key spb_key_named(spb_str name) {
    return find(name, CURRENT);
}

spb_key spb_site_key_named(spb_str name) {
    return find(name, UNDER_SITE);
}

spb_key spb_key_once_named(spb_str name) {
    return find(name, OTHER);
}

spb_str spb_key_revised_name(spb_key key) {
    static const spb_str names[SPB_KEY_COUNT] = {
#define KEY(id, name, type, class, traits)
#define SITE(id, name, type, class)
#define FORMERLY(name, id)
#define REVISED(id, name) [SPB_KEY_##id] = SPB_STR_INIT(name),
#include "genai/keys.def"
    };
    return names[key];
}
