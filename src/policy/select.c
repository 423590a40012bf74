/* Choosing traces by id, time, attribute and shard. */
#include "base/number.h"
#include "base/time.h"
#include "model/coerce.h"
#include "policy/gate.h"

typedef enum comparison {
    NOT_EQUAL,
    AT_LEAST,
    AT_MOST,
    EQUAL,
    ABOVE,
    BELOW,
    PRESENT
} comparison;

struct spb_condition {
    spb_str key, operand;
    comparison compare;
    bool numeric;
    double number;
};

static spb_status parse_condition(spb_str text, spb_condition *condition, spb_error *error) {
    static const spb_str signs[] = {SPB_STR_INIT("!="), SPB_STR_INIT(">="), SPB_STR_INIT("<="),
                                    SPB_STR_INIT("="),  SPB_STR_INIT(">"),  SPB_STR_INIT("<")};
    size_t key_len = strcspn(text.ptr, "!=<>");
    spb_str rest = spb_str_from(text, key_len);
    int sign = 0;
    while (sign < PRESENT && !spb_str_strip(&rest, signs[sign]))
        sign++;
    *condition = (spb_condition){.key = spb_str_trim(spb_str_head(text, key_len)),
                                 .operand = spb_str_trim(rest),
                                 .compare = (comparison)sign};
    condition->numeric = spb_parse_double(condition->operand, &condition->number);
    bool ordered = sign != EQUAL && sign != NOT_EQUAL && sign != PRESENT;
    if (!condition->key.len || (sign == PRESENT && rest.len) || (ordered && !condition->numeric))
        return spb_fail(error, SPB_ERR_CONFIG,
                        "--where takes KEY, KEY=VALUE, KEY!=VALUE, or KEY>NUMBER and its like");
    return SPB_OK;
}

static spb_str id_bytes(const spb_trace_id *id) {
    return (spb_str){(const char *)id->bytes, sizeof id->bytes};
}

static void select_id(spb_policy *policy, spb_str text) {
    spb_trace_id id;
    spb_trace_id_from_text(text, &id);
    spb_table_count(&policy->selected_ids, &policy->arena, id_bytes(&id), 1);
}

spb_status spb_prepare_selection(spb_policy *policy, spb_error *error) {
    const spb_policy_options *options = policy->options;
    for (uint32_t i = 0; i < options->ids.count; i++) {
        /* Readers undo their formats' spellings, so the same is tried here. */
        spb_str text = options->ids.items[i].value;
        select_id(policy, text);
        if (spb_str_strip(&text, SPB_STR("tr-")) || spb_str_strip(&text, SPB_STR("trace_")) ||
            spb_str_strip(&text, SPB_STR("0x")))
            select_id(policy, text);
        if (text.len < 32)
            select_id(policy,
                      spb_arena_printf(&policy->arena, "%0*d%.*s", (int)(32 - text.len), 0, SPB_PRINT(text)));
    }
    policy->conditions = SPB_NEW_ARRAY(&policy->arena, spb_condition, options->conditions.count);
    for (uint32_t i = 0; policy->conditions && i < options->conditions.count; i++)
        SPB_TRY(parse_condition(options->conditions.items[i].value, &policy->conditions[i], error));
    return SPB_OK;
}

/* For NOT_EQUAL this tests for equality; the trace as a whole must then have no match. */
static bool value_matches(spb_arena *arena, const spb_condition *condition, const spb_value *value) {
    double number = 0;
    for (uint32_t i = 0; i < spb_item_count(value); i++)
        if (value_matches(arena, condition, &value->as.items[i]))
            return true;
    bool numeric = condition->numeric && spb_as_double(value, &number);
    switch (condition->compare) {
    case EQUAL:
    case NOT_EQUAL:
        if (value->type == SPB_DOUBLE)
            return numeric && number == condition->number;
        return !spb_is_container(value) && spb_glob_match(condition->operand, spb_as_text(arena, value));
    case AT_LEAST:
        return numeric && number >= condition->number;
    case AT_MOST:
        return numeric && number <= condition->number;
    case ABOVE:
        return numeric && number > condition->number;
    case BELOW:
        return numeric && number < condition->number;
    default:
        return true;
    }
}

static bool attrs_match(spb_gate *gate, const spb_condition *condition, const spb_attrs *attrs) {
    for (uint32_t i = 0; i < attrs->count; i++)
        if (spb_str_eq(spb_full_name(gate->arena, gate->policy->mapping->site_prefix, &attrs->items[i]),
                       condition->key) &&
            value_matches(gate->arena, condition, &attrs->items[i].value))
            return true;
    return false;
}

static bool span_matches(spb_gate *gate, const spb_condition *condition, const spb_span *span) {
    const spb_value statuses[] = {SPB_CONSTANT("unset"), SPB_CONSTANT("ok"), SPB_CONSTANT("error")};
    const spb_value built_in[] = {spb_string(span->name), statuses[span->status % 3],
                                  spb_double((double)(span->end - span->start) / 1e6)};
    int index = spb_word_index(condition->key, "name|status|duration_ms");
    if (index >= 0 && value_matches(gate->arena, condition, &built_in[index]))
        return true;
    for (uint32_t i = 0; i < span->event_count; i++)
        if (attrs_match(gate, condition, &span->events[i].attrs))
            return true;
    return attrs_match(gate, condition, &span->attrs) ||
           (span->emitter && attrs_match(gate, condition, &span->emitter->resource));
}

static bool holds(spb_gate *gate, const spb_condition *condition, const spb_trace *trace) {
    bool matched = false;
    for (uint32_t i = 0; i < trace->span_count && !matched; i++)
        matched = span_matches(gate, condition, &trace->spans[i]);
    return matched != (condition->compare == NOT_EQUAL);
}

static bool has_selected_id(const spb_gate *gate, const spb_trace *trace) {
    const char *salt = gate->options->id_salt;
    spb_trace_id sent = salt ? spb_trace_id_salted(&trace->id, spb_cstr(salt)) : trace->id;
    return spb_table_find(&gate->policy->selected_ids, id_bytes(&trace->id)) ||
           spb_table_find(&gate->policy->selected_ids, id_bytes(&sent));
}

bool spb_is_selected(spb_gate *gate, const spb_trace *trace, int64_t start) {
    const spb_policy_options *options = gate->options;
    if (start < options->since || (options->until && start >= options->until))
        return false;
    if (options->max_age >= 0 && start < spb_now() - options->max_age)
        return false;
    /* Hashed, so that the shard has no bearing on the sampling decision. */
    if (options->shard_count > 1 &&
        spb_hash(id_bytes(&trace->id), 0) % (uint64_t)options->shard_count != (uint64_t)options->shard - 1)
        return false;
    if (options->ids.count && !has_selected_id(gate, trace))
        return false;
    for (uint32_t i = 0; i < options->conditions.count; i++)
        if (!holds(gate, &gate->policy->conditions[i], trace))
            return false;
    return true;
}
