#include "genai/mapping.h"

#include "genai/failure.h"
#include "genai/operations.h"
#include "genai/providers.h"
#include "genai/repeats.h"
#include "genai/usage.h"
#include "genai/vocabulary.h"
#include "model/tree.h"

enum {
    SAMPLED_WITH_LOCAL_PARENT = 0x101
};

spb_emitter *spb_own_emitter(spb_arena *arena, spb_str service_name) {
    spb_emitter *emitter = SPB_NEW(arena, spb_emitter);
    if (emitter) {
        emitter->own = true;
        spb_add_text(arena, &emitter->resource, SPB_KEY_SERVICE_NAME, service_name);
    }
    return emitter;
}

static void name_by_convention(spb_arena *arena, spb_span *span, const spb_operation_info *operation) {
    spb_str source = span->name, subject = spb_text_of(&span->attrs, operation->subject);
    if (!subject.len && operation->subject == SPB_KEY_REQUEST_MODEL)
        subject = spb_text_of(&span->attrs, SPB_KEY_RESPONSE_MODEL);
    span->name =
        subject.len ? spb_arena_join(arena, operation->name, SPB_STR(" "), subject) : operation->name;
    span->name_is_ours = true;
    if (!spb_str_ieq(source, span->name) && !spb_str_ieq(source, operation->name) &&
        !spb_str_eq(source, subject) && !spb_find(&span->attrs, SPB_KEY_SITE_TITLE))
        spb_add_text(arena, &span->attrs, SPB_KEY_SITE_TITLE, source);
}

static void require(spb_arena *arena, const spb_mapping *mapping, spb_span *span, spb_key key,
                    spb_counters *counters) {
    if (!key || spb_find(&span->attrs, key))
        return;
    if (key == SPB_KEY_PROVIDER && mapping->provider)
        spb_add_text(arena, &span->attrs, key, spb_provider_name(spb_cstr(mapping->provider)));
    else
        counters->n[key == SPB_KEY_PROVIDER ? SPB_N_MISSING_PROVIDER : SPB_N_MISSING_TOOL_NAME]++;
}

/* For a record that uses the conventions' keys, but counts as its provider does. */
static void include_cached_tokens(spb_arena *arena, spb_span *span) {
    spb_usage usage = spb_usage_of(&span->attrs);
    if (spb_cached_tokens(&usage) > usage.n[SPB_USED_INPUT])
        spb_add_usage(arena, &span->attrs, &usage);
}

static void name_failure(spb_arena *arena, spb_span *span) {
    spb_str type = SPB_STR("");
    for (uint32_t i = span->event_count; i-- > 0 && !type.len;)
        type = spb_text_of(&span->events[i].attrs, SPB_KEY_EXCEPTION_TYPE);
    spb_mark_failed(arena, span, type);
    if (!spb_find(&span->attrs, SPB_KEY_ERROR_TYPE))
        spb_add(arena, &span->attrs, SPB_KEY_ERROR_TYPE, SPB_CONSTANT("_OTHER"));
}

static void map_span(spb_arena *arena, const spb_mapping *mapping, const spb_trace *trace, spb_span *span,
                     spb_counters *counters) {
    spb_operation operation = spb_operation_of(span);
    const spb_operation_info *info = &spb_operations[operation];
    span->llm |= operation != SPB_OP_NONE;
    require(arena, mapping, span, info->required, counters);
    if (span->llm && !trace->foreign)
        include_cached_tokens(arena, span);
    if (info->name.len && (mapping->names != SPB_NAMES_SOURCE || !span->name.len))
        name_by_convention(arena, span, info);
    if (span->status == SPB_STATUS_ERROR && (span->llm || !trace->foreign))
        name_failure(arena, span);
    if (!trace->foreign && !span->flags)
        span->flags = SAMPLED_WITH_LOCAL_PARENT;
}

void spb_map_trace(spb_workspace *work, const spb_mapping *mapping, spb_trace *trace,
                   spb_counters *counters) {
    spb_span_index index;
    spb_span_id *source_ids =
        trace->foreign ? SPB_NEW_ARRAY(&work->arena, spb_span_id, trace->span_count) : NULL;
    for (uint32_t i = 0; source_ids && i < trace->span_count; i++)
        source_ids[i] = trace->spans[i].id;
    if (!spb_index_spans(&work->arena, trace, &index))
        return;
    bool follows_llm_spans = trace->late && trace->has_llm;
    if (trace->foreign)
        spb_translate_vocabularies(work, mapping, trace);
    for (uint32_t i = 0; i < trace->span_count; i++) {
        map_span(&work->arena, mapping, trace, &trace->spans[i], counters);
        trace->has_llm |= trace->spans[i].llm;
    }
    if (trace->has_llm && source_ids)
        spb_discount_copies(&work->arena, trace, &index, source_ids);
    if (trace->has_llm)
        spb_count_usage_once(&work->arena, trace, follows_llm_spans);
    spb_add_text(&work->arena, &spb_trace_root(trace)->attrs, SPB_KEY_SOURCE_TRACE_ID, trace->source_id);
}
