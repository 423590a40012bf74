/* A span's last step: count and length limits, the content's form, and our marks. */
#include "policy/cut.h"
#include "policy/gate.h"
#include "json/write.h"

enum {
    DEFAULT_COUNT = 128,
    FEW_NAMES = 24,
    LIGHTEST_SHRUNK_VALUE = 256
};

static size_t length_limit(int64_t limit) {
    return limit < 0 ? SIZE_MAX : (size_t)limit;
}

static size_t count_limit(const spb_gate *gate, int64_t limit) {
    return limit < 0 && !gate->passing_through ? DEFAULT_COUNT : length_limit(limit);
}

static void count_dropped(spb_gate *gate, uint32_t *dropped, size_t more) {
    *dropped = more > UINT32_MAX - *dropped ? UINT32_MAX : *dropped + (uint32_t)more;
    gate->counters->n[SPB_N_ITEMS_DROPPED] += (int64_t)more;
}

/* `seen` is used only where comparing with each earlier name would take too long. */
static bool name_came_earlier(spb_gate *gate, const spb_attrs *attrs, uint32_t earlier, const spb_attr *attr,
                              spb_table seen[2]) {
    if (attrs->count > FEW_NAMES) {
        bool *came = spb_table_ensure(&seen[attr->flags & SPB_ATTR_SITE], gate->arena, spb_attr_name(attr),
                                      sizeof *came);
        bool repeated = !came || *came;
        if (came)
            *came = true;
        return repeated;
    }
    for (uint32_t i = 0; i < earlier; i++)
        if (attrs->items[i].flags == attr->flags &&
            spb_str_eq(spb_attr_name(&attrs->items[i]), spb_attr_name(attr)))
            return true;
    return false;
}

/* The same key with the same value, as when a source gives an old name and a new one, loses nothing. */
static bool repeats_value(const spb_attrs *attrs, const spb_attr *attr) {
    return attr->key && spb_value_eq(spb_value_of(attrs, attr->key), &attr->value);
}

void spb_drop_repeated_names(spb_gate *gate, spb_attrs *attrs) {
    uint64_t seen_keys[SPB_KEY_COUNT / 64 + 1] = {0};
    spb_table seen_names[2] = {{0}, {0}};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < attrs->count; i++) {
        const spb_attr *attr = &attrs->items[i];
        uint64_t bit = UINT64_C(1) << attr->key % 64;
        bool repeated = attr->key ? (seen_keys[attr->key / 64] & bit) != 0
                                  : (!attr->name_len && !attr->flags) ||
                                        name_came_earlier(gate, attrs, kept, attr, seen_names);
        seen_keys[attr->key / 64] |= bit;
        if (repeated)
            count_dropped(gate, &attrs->dropped, !repeats_value(attrs, attr));
        else if (kept++ != i)
            attrs->items[kept - 1] = *attr;
    }
    attrs->count = kept;
}

/* Lower ranks are kept first: what costs and joins depend on, then the other known keys, then the rest. */
static int rank_of(const spb_attr *attr) {
    return !attr->key ? 2 : spb_keys[attr->key].traits == SPB_TRAIT_VITAL ? 0 : 1;
}

static void limit_count(spb_gate *gate, spb_attrs *attrs, size_t limit) {
    size_t room[3] = {0, 0, 0};
    if (attrs->count <= limit)
        return;
    for (uint32_t i = 0; i < attrs->count; i++)
        room[rank_of(&attrs->items[i])]++;
    limit -= room[0] < limit ? room[0] : limit;
    room[1] = room[1] < limit ? room[1] : limit;
    room[2] = limit - room[1];
    uint32_t kept = 0;
    for (uint32_t i = 0; i < attrs->count; i++) {
        size_t *left = &room[rank_of(&attrs->items[i])];
        if (*left) {
            --*left;
            attrs->items[kept++] = attrs->items[i];
        }
    }
    count_dropped(gate, &attrs->dropped, attrs->count - kept);
    attrs->count = kept;
}

typedef struct fitting {
    size_t count, characters;
    size_t weight; /* Of each value. */
    bool status_is_content;
} fitting;

static bool fit_value(spb_gate *gate, spb_attr *attr, const fitting *fit) {
    const spb_key_info *info = &spb_keys[attr->key];
    spb_bounds bounds = {fit->characters, length_limit(gate->options->limits.string_bytes), SIZE_MAX,
                         info->traits == SPB_TRAIT_SCHEMA};
    bool cut = fit->weight != SIZE_MAX &&
               spb_cut_to_weight(gate->work, &attr->value, fit->weight, bounds.has_schema);
    if (spb_is_container(&attr->value)) {
        bool content = attr->class == SPB_CONTENT || (attr->key && info->class == SPB_CONTENT);
        if (gate->options->content_form == SPB_FORM_JSON_STRING && content &&
            (!attr->key || info->type == SPB_AS_ANY)) {
            cut |= spb_cut_to_fit_as_text(gate->work, &attr->value, &bounds);
            attr->value = spb_string(spb_json_text(gate->arena, &gate->work->scratch, &attr->value));
            return cut;
        }
        bounds.bytes = SIZE_MAX;
    }
    return ((bounds.characters != SIZE_MAX || bounds.bytes != SIZE_MAX) &&
            spb_cut(gate->arena, &attr->value, &bounds)) ||
           cut;
}

static spb_value name_of(const spb_gate *gate, const spb_attr *attr) {
    return spb_string(spb_full_name(gate->arena, gate->policy->mapping->site_prefix, attr));
}

static void fit_values(spb_gate *gate, spb_attrs *attrs, const fitting *fit) {
    spb_builder cut = {0};
    for (uint32_t i = 0; i < attrs->count; i++)
        if (attrs->items[i].key != SPB_KEY_TRUNCATED_KEYS && fit_value(gate, &attrs->items[i], fit))
            spb_push_item(gate->arena, &cut, name_of(gate, &attrs->items[i]));
    gate->counters->n[SPB_N_VALUES_CUT] += cut.count;
    if (cut.count)
        spb_set(gate->arena, attrs, SPB_KEY_TRUNCATED_KEYS, spb_built_array(&cut));
}

/* The conventions' content keys need no listing: every reader knows them. */
static spb_value content_keys(spb_gate *gate, const spb_attrs *attrs, bool status_is_content) {
    spb_builder names = {0};
    for (uint32_t i = 0; i < attrs->count; i++) {
        const spb_attr *attr = &attrs->items[i];
        if (attr->class == SPB_CONTENT && (!attr->key || attr->flags & SPB_ATTR_SITE))
            spb_push_item(gate->arena, &names, name_of(gate, attr));
    }
    if (status_is_content)
        spb_push_item(gate->arena, &names, SPB_CONSTANT(SPB_STATUS_MESSAGE_KEY));
    return spb_built_array(&names);
}

SPB_HOT void fit_attrs(spb_gate *gate, spb_attrs *attrs, const fitting *fit) {
    const spb_policy_options *options = gate->options;
    if (fit->characters != SIZE_MAX || fit->weight != SIZE_MAX || options->limits.string_bytes >= 0 ||
        options->content_form == SPB_FORM_JSON_STRING)
        fit_values(gate, attrs, fit);
    spb_value listed = gate->capture ? content_keys(gate, attrs, fit->status_is_content) : spb_null;
    if (listed.count)
        spb_add(gate->arena, attrs, SPB_KEY_CONTENT_KEYS, listed);
    uint32_t before = attrs->count;
    limit_count(gate, attrs, fit->count);
    if (listed.count && attrs->count < before)
        spb_set(gate->arena, attrs, SPB_KEY_CONTENT_KEYS, content_keys(gate, attrs, fit->status_is_content));
}

static size_t capped_weight(const spb_attrs *attrs, size_t cap) {
    size_t total = 0;
    for (uint32_t i = 0; i < attrs->count; i++) {
        size_t weight = spb_value_weight(&attrs->items[i].value);
        total += attrs->items[i].name_len + (weight < cap ? weight : cap);
    }
    return total;
}

/* The weight to which the heaviest values must shrink for the span to fit its budget. */
static size_t weight_for_each_value(const spb_span *span, size_t budget) {
    for (size_t cap = budget;; cap -= cap / 8) {
        size_t total = capped_weight(&span->attrs, cap) + spb_str_head(span->status_message, cap).len;
        for (uint32_t i = 0; i < span->event_count; i++)
            total += capped_weight(&span->events[i].attrs, cap);
        if (total <= budget || cap <= LIGHTEST_SHRUNK_VALUE)
            return cap;
    }
}

static void limit_entries(spb_gate *gate, uint32_t *count, uint32_t *dropped, int64_t limit) {
    size_t most = count_limit(gate, limit);
    if (*count > most) {
        count_dropped(gate, dropped, *count - most);
        *count = (uint32_t)most;
    }
}

void spb_limit_span(spb_gate *gate, spb_span *span, size_t weight, bool status_is_content) {
    const spb_limits *limits = &gate->options->limits;
    limit_entries(gate, &span->event_count, &span->dropped_events, limits->events);
    limit_entries(gate, &span->link_count, &span->dropped_links, limits->links);
    size_t budget = length_limit(limits->span_bytes), each = SIZE_MAX;
    if (weight > budget) {
        each = weight_for_each_value(span, budget);
        spb_value message = spb_string(span->status_message);
        gate->counters->n[SPB_N_VALUES_CUT] += spb_cut_to_weight(gate->work, &message, each, false);
        span->status_message = spb_text(&message);
    }
    fit_attrs(gate, &span->attrs,
              &(fitting){count_limit(gate, limits->attributes), length_limit(limits->value_length), each,
                         status_is_content});
    size_t characters = length_limit(limits->other_value_length);
    for (uint32_t i = 0; i < span->event_count; i++)
        fit_attrs(gate, &span->events[i].attrs,
                  &(fitting){count_limit(gate, limits->event_attributes), characters, each, false});
    for (uint32_t i = 0; i < span->link_count; i++)
        fit_attrs(gate, &span->links[i].attrs,
                  &(fitting){count_limit(gate, limits->link_attributes), characters, each, false});
}
