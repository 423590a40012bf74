#include "genai/attrs.h"

#include "base/time.h"
#include "genai/providers.h"
#include "model/coerce.h"

void spb_set(spb_arena *arena, spb_attrs *attrs, spb_key key, spb_value value) {
    spb_attr *present = spb_find(attrs, key);
    if (present)
        *present = spb_known_attr(key, value);
    else
        spb_add(arena, attrs, key, value);
}

static bool convert_text(spb_arena *arena, spb_key key, const spb_value *value, spb_value *converted) {
    spb_str text = spb_keys[key].class == SPB_CONTENT && value->type == SPB_STRING
                       ? spb_text(value)
                       : spb_as_text(arena, value);
    if (key == SPB_KEY_PROVIDER)
        text = spb_provider_name(text);
    else if (key == SPB_KEY_OUTPUT_TYPE && spb_word_in(text, "json_object|json_schema"))
        text = SPB_STR("json");
    *converted = spb_string(text);
    return text.len > 0;
}

static bool convert_texts(spb_arena *arena, const spb_value *value, spb_value *converted) {
    *converted =
        value->type == SPB_STRING ? spb_array(spb_arena_clone(arena, value, sizeof *value), 1) : *value;
    for (uint32_t i = 0; i < spb_item_count(converted); i++)
        if (converted->as.items[i].type != SPB_STRING)
            return false;
    return converted->type == SPB_ARRAY;
}

bool spb_convert(spb_arena *arena, spb_key key, const spb_value *value, spb_value *converted) {
    char text[SPB_TIME_TEXT];
    int64_t time;
    switch ((spb_key_type)spb_keys[key].type) {
    case SPB_AS_TEXT:
        return convert_text(arena, key, value, converted);
    case SPB_AS_INT:
    case SPB_AS_COUNT:
        *converted = spb_int(0);
        return spb_as_int(value, &converted->as.integer) ||
               (spb_keys[key].type == SPB_AS_COUNT && convert_text(arena, key, value, converted));
    case SPB_AS_DOUBLE:
        *converted = spb_double(0);
        return spb_as_double(value, &converted->as.real);
    case SPB_AS_BOOL:
        *converted = spb_bool(false);
        return spb_as_bool(value, &converted->as.boolean);
    case SPB_AS_TEXTS:
        return convert_texts(arena, value, converted);
    case SPB_AS_TIME:
        if (!spb_as_time(value, &time))
            return convert_text(arena, key, value, converted);
        *converted = spb_string(spb_arena_copy(arena, spb_cstr(spb_format_time(text, time))));
        return true;
    case SPB_AS_ANY:
        break;
    }
    *converted = *value;
    return true;
}

void spb_add_converted(spb_arena *arena, spb_attrs *attrs, spb_key key, const spb_value *value) {
    spb_value converted;
    spb_str name = spb_keys[key].name;
    if (spb_is_missing(value))
        return;
    if (spb_keys[key].type == SPB_AS_ANY && !spb_keys[key].flags) {
        spb_str_strip(&name, SPB_STR("gen_ai."));
        spb_offer(arena, attrs, key, name, value);
    } else if (spb_convert(arena, key, value, &converted)) {
        spb_add(arena, attrs, key, converted);
    } else {
        spb_add_site(arena, attrs, name, SPB_UNKNOWN, value);
    }
}

void spb_offer(spb_arena *arena, spb_attrs *attrs, spb_key key, spb_str fallback, const spb_value *value) {
    if (!spb_is_missing(value))
        spb_add_attr(arena, attrs,
                     (spb_attr){fallback.ptr, (uint32_t)fallback.len, (uint16_t)key, SPB_CONTENT,
                                SPB_ATTR_RAW, *value});
}

/* In place: copying a struct that was just built stalls the processor on its own stores. */
static void set_name(spb_attr *attr, spb_key key, spb_str name, uint8_t flags) {
    /* A known key borrows the table's name, which outlives every record. */
    attr->name = key ? spb_keys[key].name.ptr : name.ptr;
    attr->name_len = (uint32_t)name.len;
    attr->key = (uint16_t)key;
    attr->flags = flags;
}

void spb_name_as_site(spb_attr *attr, spb_str name) {
    set_name(attr, spb_site_key_named(name), name, SPB_ATTR_SITE);
}

spb_attr spb_site_attr(spb_str name, spb_class class, spb_value value) {
    spb_attr attr = {.class = (uint8_t) class, .value = value};
    spb_name_as_site(&attr, name);
    return attr;
}

void spb_add_site(spb_arena *arena, spb_attrs *attrs, spb_str name, spb_class class, const spb_value *value) {
    if (value->type != SPB_NULL)
        spb_add_attr(arena, attrs, spb_site_attr(name, class, *value));
}

void spb_add_field(spb_arena *arena, spb_attrs *attrs, spb_str name, const spb_value *value) {
    spb_key key = spb_key_named(name);
    if (!key)
        key = spb_key_once_named(name);
    /* A record cannot set the bridge's own marks. */
    if (key && !spb_str_starts(name, SPB_STR("spanbridge.")))
        spb_add_converted(arena, attrs, key, value);
    else
        spb_add_site(arena, attrs, name, SPB_UNKNOWN, value);
}

void spb_add_foreign(spb_arena *arena, spb_attrs *attrs, spb_str name, spb_value value) {
    spb_attr *added = spb_attrs_append(arena, attrs);
    if (!added)
        return;
    added->value = value;
    added->class = SPB_FOREIGN;
    set_name(added, spb_key_named(name), name, 0);
}

spb_str spb_full_name(spb_arena *arena, spb_str site_prefix, const spb_attr *attr) {
    const spb_key_info *offered = attr->flags & SPB_ATTR_RAW ? &spb_keys[attr->key] : NULL;
    spb_str name = offered ? offered->name : spb_attr_name(attr);
    return (offered ? offered->flags : attr->flags) & SPB_ATTR_SITE
               ? spb_arena_join(arena, site_prefix, name, SPB_STR(""))
               : name;
}
