/* The table of attribute names; its rows are in keys.def. */
#ifndef SPB_GENAI_KEYS_H
#define SPB_GENAI_KEYS_H

#include "model/trace.h"

typedef enum spb_key {
    SPB_NO_KEY,
#define KEY(id, name, type, class, traits) SPB_KEY_##id,
#define SITE(id, name, type, class) SPB_KEY_##id,
#define FORMERLY(name, id)
#define REVISED(id, name)
#include "genai/keys.def"
    SPB_KEY_COUNT
} spb_key;

typedef enum spb_key_type {
    SPB_AS_TEXT,
    SPB_AS_INT,
    SPB_AS_DOUBLE,
    SPB_AS_BOOL,
    SPB_AS_TEXTS,
    SPB_AS_COUNT, /* An integer where it reads as one, else text. */
    SPB_AS_TIME,  /* RFC 3339 text where it reads as a time, else text. */
    SPB_AS_ANY
} spb_key_type;

typedef enum spb_key_traits {
    SPB_TRAIT_PLAIN,
    SPB_TRAIT_VITAL, /* Survives the attribute-count limit. */
    SPB_TRAIT_SCHEMA /* Its value must fit one of the conventions' JSON schemas. */
} spb_key_traits;

typedef struct spb_key_info {
    spb_str name;
    uint8_t type, class, traits;
    uint8_t flags; /* SPB_ATTR_SITE or 0. */
} spb_key_info;

extern const spb_key_info spb_keys[SPB_KEY_COUNT];

/* Each gives SPB_NO_KEY for a name that is not there. */
spb_key spb_key_named(spb_str name);
spb_key spb_site_key_named(spb_str name);
/* By a deprecated name, or by one from the later revision. */
spb_key spb_key_once_named(spb_str name);

/* The key's name under genai-0.1; empty if it is the same. */
spb_str spb_key_revised_name(spb_key key);

#endif
