/* Putting attributes on a span, each with the class that the policy will judge it by. */
#ifndef SPB_GENAI_ATTRS_H
#define SPB_GENAI_ATTRS_H

#include "genai/keys.h"

SPB_HOT spb_attr spb_known_attr(spb_key key, spb_value value) {
    const spb_key_info *info = &spb_keys[key];
    return (spb_attr){info->name.ptr, (uint32_t)info->name.len, (uint16_t)key, info->class, info->flags,
                      value};
}

SPB_HOT void spb_add_attr(spb_arena *arena, spb_attrs *attrs, spb_attr attr) {
    spb_attr *added = spb_attrs_append(arena, attrs);
    if (added)
        *added = attr;
}

/* The value must have the key's type already. */
SPB_HOT void spb_add(spb_arena *arena, spb_attrs *attrs, spb_key key, spb_value value) {
    const spb_key_info *info = &spb_keys[key];
    spb_attr *added = spb_attrs_append(arena, attrs);
    if (!added)
        return;
    /* Field by field: copying a struct that was just built stalls the processor on its own stores. */
    added->name = info->name.ptr;
    added->name_len = (uint32_t)info->name.len;
    added->key = (uint16_t)key;
    added->class = info->class;
    added->flags = info->flags;
    added->value.type = value.type;
    added->value.constant = value.constant;
    added->value.count = value.count;
    added->value.as = value.as;
}

/* Adds nothing for empty text. */
SPB_HOT void spb_add_text(spb_arena *arena, spb_attrs *attrs, spb_key key, spb_str text) {
    if (text.len)
        spb_add(arena, attrs, key, spb_string(text));
}

/* Like spb_add, but replaces the key's value if it has one. */
void spb_set(spb_arena *arena, spb_attrs *attrs, spb_key key, spb_value value);

/* Converts a source's value to the key's type, and its spelling to the registry's. */
bool spb_convert(spb_arena *arena, spb_key key, const spb_value *value, spb_value *converted);

/* Adds a source's value under a key. A missing one is left out. One that does not convert goes under the
 * site namespace as an unknown field. */
void spb_add_converted(spb_arena *arena, spb_attrs *attrs, spb_key key, const spb_value *value);

/* Offers content for a key that has a shape, such as messages. It is given that shape only if it is to
 * leave (genai/shape.h); if it has none it leaves as site.`fallback`. A missing value is left out. */
void spb_offer(spb_arena *arena, spb_attrs *attrs, spb_key key, spb_str fallback, const spb_value *value);

/* site.`name`, of the given class. A null value is left out. */
void spb_add_site(spb_arena *arena, spb_attrs *attrs, spb_str name, spb_class class, const spb_value *value);
spb_attr spb_site_attr(spb_str name, spb_class class, spb_value value);
void spb_name_as_site(spb_attr *attr, spb_str name);

/* A field of an application's record: under its own name if that is a registry key, else site.`name`
 * and unknown. */
void spb_add_field(spb_arena *arena, spb_attrs *attrs, spb_str name, const spb_value *value);

/* An attribute of someone's span, resource, event or link, just as it is. */
void spb_add_foreign(spb_arena *arena, spb_attrs *attrs, spb_str name, spb_value value);

static inline spb_attr *spb_find(const spb_attrs *attrs, spb_key key) {
    for (uint32_t i = 0; i < attrs->count; i++)
        if (attrs->items[i].key == key)
            return &attrs->items[i];
    return NULL;
}

/* The key's value, or &spb_null. */
static inline const spb_value *spb_value_of(const spb_attrs *attrs, spb_key key) {
    const spb_attr *attr = spb_find(attrs, key);
    return attr ? &attr->value : &spb_null;
}

static inline spb_str spb_text_of(const spb_attrs *attrs, spb_key key) {
    return spb_text(spb_value_of(attrs, key));
}

/* The name under which the attribute leaves. `site_prefix` is the namespace and its dot. */
spb_str spb_full_name(spb_arena *arena, spb_str site_prefix, const spb_attr *attr);

#endif
