/* Consistent sampling of whole traces, by OpenTelemetry's threshold rule, that keeps the interesting ones. */
#include <inttypes.h>

#include "base/encoding.h"
#include "genai/evaluation.h"
#include "model/coerce.h"
#include "policy/gate.h"

#define RANGE (UINT64_C(1) << 56)
enum {
    HEX_DIGITS = 14
};

static uint64_t threshold_for(double share) {
    return share < 0 ? 0 : RANGE - (uint64_t)(share * (double)RANGE);
}

void spb_prepare_sampling(spb_policy *policy) {
    policy->sample_threshold = threshold_for(policy->options->sample);
    policy->content_threshold = threshold_for(policy->options->content_sample);
}

/* The value of the "ot" member of a trace state. */
static spb_str otel_state(spb_str trace_state) {
    while (trace_state.len) {
        spb_str member = spb_str_trim(spb_str_split(&trace_state, ','));
        if (spb_str_strip(&member, SPB_STR("ot=")))
            return member;
    }
    return SPB_STR("");
}

/* Reads th or rv: hex digits, of which trailing zeros may be cut. */
static bool read_subkey(spb_str state, spb_str prefix, uint64_t *number) {
    while (state.len) {
        spb_str digits = spb_str_split(&state, ';');
        if (!spb_str_strip(&digits, prefix) || !digits.len || digits.len > HEX_DIGITS)
            continue;
        *number = 0;
        for (size_t i = 0; i < HEX_DIGITS; i++) {
            int digit = i < digits.len ? spb_hex_digit(digits.ptr[i]) : 0;
            if (digit < 0)
                return false;
            *number = *number << 4 | (uint64_t)digit;
        }
        return true;
    }
    return false;
}

/* Ids that are counters would be kept all or none. A random id looks like one once in 2^28 times. */
static bool ends_randomly(const spb_trace_id *id) {
    return (spb_load_big_endian(id->bytes + 8) % RANGE) >> 28 != 0;
}

/* Gives whether the randomness is our own, and so must be written down for later stages. */
static bool find_randomness(const spb_gate *gate, const spb_trace *trace, uint64_t *randomness) {
    const char *salt = gate->options->id_salt;
    spb_trace_id id = salt ? spb_trace_id_salted(&trace->id, spb_cstr(salt)) : trace->id;
    *randomness = spb_load_big_endian(id.bytes + 8) % RANGE;
    if (read_subkey(otel_state(spb_trace_root(trace)->trace_state), SPB_STR("rv:"), randomness) ||
        ends_randomly(&id))
        return false;
    *randomness = spb_hash((spb_str){(const char *)id.bytes, sizeof id.bytes}, 1) % RANGE;
    return true;
}

static bool has_refusal_part(const spb_value *value, int depth) {
    if (value->type == SPB_MAP &&
        (spb_is_truthy(spb_get(value, "refusal")) ||
         spb_word_in(spb_text(spb_get(value, "type")), "refusal") ||
         spb_word_in(spb_text(spb_get(value, "finish_reason")), "content_filter|refusal")))
        return true;
    for (uint32_t i = 0; depth > 0 && spb_is_container(value) && i < value->count; i++)
        if (has_refusal_part(spb_child(value, i), depth - 1))
            return true;
    return false;
}

static const char *reason_in_attr(const spb_attr *attr) {
    const spb_value *value = &attr->value;
    spb_str name = spb_attr_name(attr);
    switch (attr->key) {
    case SPB_KEY_SITE_OUTCOME:
        return spb_str_icontains(spb_text(value), SPB_STR("refus"))                             ? "refusal"
               : spb_str_icontains(spb_text(value), SPB_STR("escalat"))                         ? "escalation"
               : spb_word_in(spb_text(value), "error|errored|failed|failure|timeout|timed_out") ? "error"
                                                                                                : NULL;
    case SPB_KEY_SITE_REPAIR_ATTEMPTS:
        return spb_is_truthy(value) ? "schema_repair" : NULL;
    case SPB_KEY_FINISH_REASONS:
        for (uint32_t i = 0; i < spb_item_count(value); i++)
            if (spb_word_in(spb_text(&value->as.items[i]), "content_filter|content-filter|refusal|safety"))
                return "refusal";
        return NULL;
    case SPB_KEY_OUTPUT_MESSAGES:
        return has_refusal_part(value, 4) ? "refusal" : NULL;
    case SPB_NO_KEY:
        return spb_word_in(spb_pop_word(&name), "refusal|refused") && spb_is_truthy(value) ? "refusal" : NULL;
    default:
        return NULL;
    }
}

static const char *reason_in_span(const spb_span *span) {
    const char *reason = span->status == SPB_STATUS_ERROR ? "error" : NULL;
    for (uint32_t i = 0; i < span->event_count && !reason; i++)
        reason = spb_is_thumbs_down(&span->events[i])  ? "thumbs_down"
                 : spb_is_escalation(&span->events[i]) ? "escalation"
                                                       : NULL;
    for (uint32_t i = 0; i < span->attrs.count && !reason; i++)
        reason = reason_in_attr(&span->attrs.items[i]);
    return reason;
}

/* A root's cost is the whole trace's. */
static double cost_of(const spb_trace *trace) {
    double total = 0, cost;
    if (spb_as_double(spb_value_of(&spb_trace_root(trace)->attrs, SPB_KEY_SITE_COST), &cost))
        return cost;
    for (uint32_t i = 0; i < trace->span_count; i++)
        total += spb_as_double(spb_value_of(&trace->spans[i].attrs, SPB_KEY_SITE_COST), &cost) ? cost : 0;
    return total;
}

static const char *reason_to_keep(const spb_policy_options *options, const spb_trace *trace,
                                  int64_t duration) {
    const char *reason = NULL;
    for (uint32_t i = 0; i < trace->span_count && !reason; i++)
        reason = reason_in_span(&trace->spans[i]);
    if (!reason && options->keep_slower_than >= 0 && duration > options->keep_slower_than)
        reason = "slow";
    if (!reason && options->keep_costlier_than >= 0 && cost_of(trace) > options->keep_costlier_than)
        reason = "costly";
    return !reason && trace->forced ? "another_part" : reason;
}

bool spb_sample(spb_gate *gate, spb_trace *trace, int64_t duration) {
    const spb_policy_options *options = gate->options;
    gate->capture = options->capture_content == 1;
    gate->reason = NULL;
    if (options->sample < 0 && options->content_sample < 0)
        return true;
    uint64_t randomness;
    find_randomness(gate, trace, &randomness);
    bool by_chance = randomness >= gate->policy->sample_threshold;
    gate->reason = reason_to_keep(options, trace, duration);
    if (gate->reason) {
        if (trace->late && !trace->forced && !by_chance)
            gate->counters->n[SPB_N_SPANS_LATE_INTERESTING] += trace->span_count;
        gate->counters->n[SPB_N_TRACES_FORCED] += !trace->forced;
        trace->forced = true;
        return true;
    }
    gate->reason = "probability";
    gate->capture &= randomness >= gate->policy->content_threshold;
    return by_chance;
}

/* Puts "ot" first with our threshold, which never lowers an earlier stage's, and keeps all else. */
static spb_str with_threshold(spb_gate *gate, spb_str trace_state, uint64_t threshold,
                              const uint64_t *own_randomness) {
    spb_buffer *out = &gate->work->scratch;
    spb_str subkeys = otel_state(trace_state);
    uint64_t earlier = 0;
    if (read_subkey(subkeys, SPB_STR("th:"), &earlier) && earlier > threshold)
        threshold = earlier;
    spb_buffer_clear(out);
    spb_buffer_printf(out, "ot=th:%014" PRIx64, threshold);
    while (out->len > sizeof "ot=th:" && out->data[out->len - 1] == '0')
        out->len--;
    if (own_randomness)
        spb_buffer_printf(out, ";rv:%014" PRIx64, *own_randomness);
    while (subkeys.len) {
        spb_str subkey = spb_str_split(&subkeys, ';');
        if (!spb_str_starts(subkey, SPB_STR("th:")) &&
            !(own_randomness && spb_str_starts(subkey, SPB_STR("rv:"))))
            spb_buffer_printf(out, ";%.*s", SPB_PRINT(subkey));
    }
    while (trace_state.len) {
        spb_str member = spb_str_trim(spb_str_split(&trace_state, ','));
        if (member.len && !spb_str_starts(member, SPB_STR("ot=")))
            spb_buffer_printf(out, ",%.*s", SPB_PRINT(member));
    }
    gate->arena->failed |= out->status != SPB_OK;
    return spb_arena_copy(gate->arena, spb_buffer_view(out));
}

void spb_mark_sampled(spb_gate *gate, spb_trace *trace) {
    if (!gate->reason)
        return;
    spb_set(gate->arena, &spb_trace_root(trace)->attrs, SPB_KEY_SAMPLING_REASON,
            spb_constant(spb_cstr(gate->reason)));
    uint64_t randomness, threshold = trace->forced ? 0 : gate->policy->sample_threshold;
    if (gate->options->sample < 0 || threshold == RANGE)
        return;
    bool own_randomness = find_randomness(gate, trace, &randomness) && !trace->forced;
    spb_str before = {0}, after = {0};
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        if (i == 0 || !spb_str_eq(span->trace_state, before))
            after = with_threshold(gate, span->trace_state, threshold, own_randomness ? &randomness : NULL);
        before = span->trace_state;
        span->trace_state = after;
    }
}
