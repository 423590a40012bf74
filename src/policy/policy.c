/* The order of the policy's steps. */
#include <stdlib.h>
#include <unistd.h>

#include "base/time.h"
#include "genai/revision.h"
#include "policy/gate.h"

static spb_status prepare(spb_policy *policy, spb_error *error) {
    const spb_policy_options *options = policy->options;
    SPB_TRY(spb_redaction_open(&policy->redaction, &options->unredacted_kinds, &options->redact_patterns,
                               options->redact_key_file, error));
    SPB_TRY(spb_prepare_selection(policy, error));
    SPB_TRY(spb_prepare_blobs(policy, error));
    SPB_TRY(spb_load_results(policy, error));
    spb_prepare_sampling(policy);
    return policy->arena.failed ? spb_fail_memory(error) : SPB_OK;
}

spb_status spb_policy_open(const spb_policy_options *options, const spb_mapping *mapping, spb_policy **policy,
                           spb_error *error) {
    *policy = malloc(sizeof **policy);
    if (!*policy)
        return spb_fail_memory(error);
    **policy = (spb_policy){.options = options, .mapping = mapping, .blob_root = -1};
    spb_status status = prepare(*policy, error);
    if (status != SPB_OK) {
        spb_policy_close(*policy);
        *policy = NULL;
    }
    return status;
}

void spb_policy_close(spb_policy *policy) {
    if (!policy)
        return;
    if (policy->blob_root >= 0)
        close(policy->blob_root);
    spb_redaction_close(&policy->redaction);
    spb_arena_free(&policy->arena);
    free(policy);
}

const spb_redaction *spb_policy_redaction(const spb_policy *policy) {
    return &policy->redaction;
}

spb_gate *spb_gate_new(const spb_policy *policy, spb_workspace *work, spb_counters *counters) {
    spb_gate *gate = malloc(sizeof *gate);
    if (!gate)
        return NULL;
    *gate = (spb_gate){.policy = policy,
                       .options = policy->options,
                       .work = work,
                       .arena = &work->arena,
                       .counters = counters,
                       .redactor = {.rules = &policy->redaction, .work = work}};
    spb_init_key_rules(gate);
    if (!gate->rule_arena.failed)
        return gate;
    spb_gate_free(gate);
    return NULL;
}

void spb_gate_free(spb_gate *gate) {
    if (!gate)
        return;
    spb_redactor_free(&gate->redactor);
    spb_arena_free(&gate->rule_arena);
    free(gate);
}

spb_verdict spb_gate_judge(spb_gate *gate, spb_trace *trace) {
    const spb_policy_options *options = gate->options;
    int64_t start, end;
    spb_trace_extent(trace, &start, &end);
    spb_join_results(gate, trace);
    if (!spb_is_selected(gate, trace, start))
        return SPB_NOT_SELECTED;
    spb_counters_cover(gate->counters, start, end);
    if (!spb_sample(gate, trace, end - start))
        return SPB_NOT_SAMPLED;
    int64_t sent_time = options->shift_to ? options->shift_to : start;
    return options->oldest_usable > 0 && spb_now() - sent_time > options->oldest_usable ? SPB_TOO_OLD
                                                                                        : SPB_KEEP;
}

static void redact_text(spb_gate *gate, spb_str *text) {
    if (!text->len)
        return;
    gate->redactor.weight += text->len;
    *text = spb_redact_text(&gate->redactor, *text);
}

/* Attributes are redacted as they are screened, and the span's name as it is guarded. */
static void redact_other_text(spb_gate *gate, spb_span *span) {
    redact_text(gate, &span->status_message);
    redact_text(gate, &span->trace_state);
    for (uint32_t i = 0; i < span->event_count; i++)
        redact_text(gate, &span->events[i].name);
    for (uint32_t i = 0; i < span->link_count; i++)
        redact_text(gate, &span->links[i].trace_state);
}

static spb_attr *find_named(const spb_attrs *attrs, spb_str name) {
    for (uint32_t i = 0; i < attrs->count; i++)
        if (!(attrs->items[i].flags & SPB_ATTR_SITE) && spb_str_eq(spb_attr_name(&attrs->items[i]), name))
            return &attrs->items[i];
    return NULL;
}

/* The user's resource attributes overrule ours, but only fill the gaps in somebody else's resource. */
static void add_configured_resource(spb_gate *gate, spb_emitter *emitter) {
    const spb_list *configured = &gate->options->resource;
    for (uint32_t i = 0; i < configured->count; i++) {
        const spb_pair *pair = &configured->items[i];
        spb_attr *present = find_named(&emitter->resource, pair->key);
        spb_attr attr = {pair->key.ptr,
                         (uint32_t)pair->key.len,
                         (uint16_t)spb_key_named(pair->key),
                         SPB_METADATA,
                         0,
                         spb_string(pair->value)};
        if (spb_list_find(configured, pair->key) != pair)
            continue;
        if (!present)
            spb_add_attr(gate->arena, &emitter->resource, attr);
        else if (emitter->own)
            *present = attr;
    }
}

static void own_items(spb_arena *arena, spb_attrs *attrs) {
    attrs->items =
        attrs->count ? spb_arena_clone(arena, attrs->items, attrs->count * sizeof *attrs->items) : NULL;
    attrs->count = attrs->capacity = attrs->items ? attrs->count : 0;
}

static const spb_emitter *clear_emitter(spb_gate *gate, const spb_emitter *source) {
    static const spb_emitter anonymous = {.own = true};
    spb_emitter *emitter = spb_arena_clone(gate->arena, source ? source : &anonymous, sizeof *emitter);
    if (!emitter)
        return NULL;
    own_items(gate->arena, &emitter->resource);
    own_items(gate->arena, &emitter->scope_attrs);
    add_configured_resource(gate, emitter);
    spb_screen_emitter(gate, emitter);
    redact_text(gate, &emitter->resource_schema_url);
    redact_text(gate, &emitter->scope_name);
    redact_text(gate, &emitter->scope_version);
    redact_text(gate, &emitter->scope_schema_url);
    if (emitter->own) {
        emitter->scope_name = SPB_STR("spanbridge");
        emitter->scope_version = SPB_STR(SPB_VERSION);
    }
    if (emitter->own || !gate->passing_through) {
        emitter->scope_schema_url = spb_schema_url((spb_semconv)gate->policy->mapping->semconv);
        if (!spb_find(&emitter->resource, SPB_KEY_SERVICE_NAME))
            spb_add(gate->arena, &emitter->resource, SPB_KEY_SERVICE_NAME, SPB_CONSTANT("unknown_service"));
    }
    return emitter;
}

static spb_status clear_span(spb_gate *gate, spb_span *span, spb_error *error) {
    if (gate->capture && gate->policy->blob_root >= 0)
        spb_resolve_blobs(gate, span);
    gate->redactor.weight = 0;
    spb_screening screening = spb_screen_span(gate, span);
    redact_other_text(gate, span);
    spb_guard_names(gate, span, &screening);
    bool revise = gate->policy->mapping->semconv == SPB_SEMCONV_GENAI_0_1 && !gate->passing_through;
    if (revise)
        spb_revise_span(gate->arena, span);
    if (gate->policy->content_dir)
        SPB_TRY(spb_store_content(gate, span, error));
    if (revise || gate->policy->content_dir)
        spb_drop_repeated_names(gate, &span->attrs);
    spb_limit_span(gate, span, gate->redactor.weight, screening.status_is_content);
    return SPB_OK;
}

spb_status spb_gate_clear(spb_gate *gate, spb_trace *trace, spb_cleared *cleared, spb_error *error) {
    gate->foreign = trace->foreign;
    gate->passing_through = trace->foreign && !trace->has_llm;
    gate->llm_failed = false;
    for (uint32_t i = 0; trace->foreign && i < trace->span_count; i++)
        gate->llm_failed |= trace->spans[i].llm && trace->spans[i].status == SPB_STATUS_ERROR;
    spb_mark_sampled(gate, trace);
    spb_relocate(gate, trace);

    const spb_emitter *source = NULL, *emitter = NULL;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        if (!emitter || !spb_emitter_eq(span->emitter, source)) {
            /* Spans that leave with one emitter are encoded under one resource. */
            const spb_emitter *next = clear_emitter(gate, span->emitter);
            emitter = spb_emitter_eq(next, emitter) ? emitter : next;
        }
        source = span->emitter;
        span->emitter = emitter;
        SPB_TRY(clear_span(gate, span, error));
    }
    /* A step that lacked memory may have left its work undone, so nothing leaves. */
    if (gate->arena->failed || gate->rule_arena.failed)
        return spb_fail_memory(error);
    *cleared = (spb_cleared){trace, gate->policy->mapping->site_prefix};
    return SPB_OK;
}

bool spb_cleared_subset(spb_arena *arena, const spb_cleared *whole, const bool *left_out,
                        spb_cleared *subset) {
    spb_trace *trace = spb_arena_clone(arena, whole->trace, sizeof *trace);
    spb_span *spans = SPB_NEW_ARRAY(arena, spb_span, whole->trace->span_count);
    if (!trace || !spans)
        return false;
    trace->spans = spans;
    trace->span_count = 0;
    for (uint32_t i = 0; i < whole->trace->span_count; i++)
        if (!left_out[i])
            spans[trace->span_count++] = whole->trace->spans[i];
    *subset = (spb_cleared){trace, whole->site_prefix};
    return true;
}
