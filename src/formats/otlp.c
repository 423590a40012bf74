/* OTLP/JSON, also as generic protobuf printers and Tempo write it. */
#include "formats/tracer.h"

#define SPAN_FIELDS(X)                              \
    X(TRACE_ID, "traceId")                          \
    X(SPAN_ID, "spanId")                            \
    X(PARENT_ID, "parentSpanId")                    \
    X(NAME, "name")                                 \
    X(KIND, "kind")                                 \
    X(START, "startTimeUnixNano")                   \
    X(END, "endTimeUnixNano")                       \
    X(ATTRIBUTES, "attributes")                     \
    X(STATUS, "status")                             \
    X(FLAGS, "flags")                               \
    X(EVENTS, "events")                             \
    X(LINKS, "links")                               \
    X(TRACE_STATE, "traceState")                    \
    X(DROPPED_ATTRIBUTES, "droppedAttributesCount") \
    X(DROPPED_EVENTS, "droppedEventsCount")         \
    X(DROPPED_LINKS, "droppedLinksCount")

SPB_DECLARE_FIELDS(SPAN_FIELDS, span_names, SPAN_FIELD_COUNT);

static const spb_value *resources_of(const spb_value *record) {
    const spb_value *resources = spb_get(record, "resourceSpans");
    if (resources != &spb_null)
        return resources;
    resources = spb_get(record, "batches");
    /* Tempo's second API wraps the request, and Jaeger's third does too. */
    if (resources == &spb_null)
        resources = spb_get(spb_either(spb_get(record, "trace"), spb_get(record, "result")), "resourceSpans");
    return resources;
}

static const spb_value *scopes_of(const spb_value *resource) {
    const spb_value *scopes = spb_get(resource, "scopeSpans");
    return scopes->count ? scopes : spb_either(spb_get(resource, "instrumentationLibrarySpans"), scopes);
}

/* The Collector writes every signal to one file, and `convert` writes evaluations as log records. */
static bool is_other_signal(const spb_value *record) {
    return spb_has(record, "resourceLogs") || spb_has(record, "resourceMetrics");
}

enum {
    MOST_REQUEST_MEMBERS = 5
};

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    /* A request has one member, and its wrappers a few; this turns single spans away at once. */
    if (record->count > MOST_REQUEST_MEMBERS && !spb_has(record, "resourceSpans"))
        return false;
    const spb_value *resources = resources_of(record);
    if (resources == &spb_null)
        return is_other_signal(record);
    return !spb_has(record, "batches") || scopes_of(spb_item(resources, 0))->type == SPB_ARRAY;
}

/* The unit is given, so a small number is an early time and not one in seconds. */
static spb_status read_nanoseconds(spb_reading *reading, spb_field field, const spb_value *value,
                                   int64_t *time) {
    double beyond;
    if (spb_as_int(value, time))
        *time = *time < 0 ? 0 : *time;
    else if (spb_as_double(value, &beyond) && fabs(beyond) >= 0x1p63)
        *time = beyond < 0 ? 0 : INT64_MAX;
    else
        return spb_read_time(reading, field, value, time);
    return SPB_OK;
}

static void read_attrs(spb_arena *arena, const spb_value *owner, spb_attrs *attrs) {
    spb_add_tracer_attrs(arena, attrs, spb_get(owner, "attributes"));
    attrs->dropped = spb_count_from(spb_get(owner, "droppedAttributesCount"));
}

static spb_status read_events(spb_reading *reading, const spb_value *events, spb_span *span) {
    for (uint32_t i = 0; i < spb_item_count(events); i++) {
        const spb_value *source = &events->as.items[i];
        spb_event *event = spb_span_add_event(reading->arena, span, spb_text(spb_get(source, "name")), 0);
        if (!event)
            return SPB_ERR_MEMORY;
        SPB_TRY(read_nanoseconds(reading, (spb_field){"events", i, SPB_STR("timeUnixNano")},
                                 spb_get(source, "timeUnixNano"), &event->time));
        read_attrs(reading->arena, source, &event->attrs);
    }
    return SPB_OK;
}

static void read_links(spb_arena *arena, const spb_value *links, spb_span *span) {
    for (uint32_t i = 0; i < spb_item_count(links); i++) {
        const spb_value *source = &links->as.items[i];
        spb_link *link = spb_read_link(
            arena, span,
            (spb_source_ids){.trace = spb_get(source, "traceId"), .span = spb_get(source, "spanId")});
        if (!link)
            return;
        link->trace_state = spb_text(spb_get(source, "traceState"));
        link->flags = spb_count_from(spb_get(source, "flags"));
        read_attrs(arena, source, &link->attrs);
    }
}

static spb_status read_span(spb_reading *reading, const spb_value *source, const spb_emitter *emitter,
                            uint32_t index) {
    const spb_value *found[SPAN_FIELD_COUNT];
    spb_pick(source, span_names, SPAN_FIELD_COUNT, found);
    spb_span span = {.name = spb_text(found[NAME]),
                     .trace_state = spb_text(found[TRACE_STATE]),
                     .status_message = spb_text(spb_get(found[STATUS], "message")),
                     .status = (uint8_t)spb_status_from(spb_get(found[STATUS], "code")),
                     .kind = (uint8_t)spb_kind_from(found[KIND]),
                     .flags = spb_count_from(found[FLAGS]),
                     .attrs.dropped = spb_count_from(found[DROPPED_ATTRIBUTES]),
                     .dropped_events = spb_count_from(found[DROPPED_EVENTS]),
                     .dropped_links = spb_count_from(found[DROPPED_LINKS]),
                     .emitter = emitter};
    spb_trace *trace;
    SPB_TRY(
        read_nanoseconds(reading, (spb_field){"spans", index, span_names[START]}, found[START], &span.start));
    SPB_TRY(read_nanoseconds(reading, (spb_field){"spans", index, span_names[END]}, found[END], &span.end));
    SPB_TRY(read_events(reading, found[EVENTS], &span));
    SPB_TRY(spb_read_ids(reading, (spb_field){.list = "spans", .index = index},
                         (spb_source_ids){found[TRACE_ID], found[SPAN_ID], found[PARENT_ID], SPB_IDS_WHOLE},
                         &span, &trace));
    spb_add_tracer_attrs(reading->arena, &span.attrs, found[ATTRIBUTES]);
    read_links(reading->arena, found[LINKS], &span);
    spb_add_tracer_span(reading->arena, trace, &span);
    return SPB_OK;
}

/* An absent list is an empty one; anything else in its place is a part that was lost. */
static uint32_t length_of(spb_reading *reading, const spb_value *list, spb_str name) {
    if (list->type != SPB_ARRAY && list->type != SPB_NULL)
        reading->broken_parts += spb_bad_field(reading, (spb_field){.name = name}, "an array") != SPB_OK;
    return spb_item_count(list);
}

static void read_scope_spans(spb_reading *reading, const spb_value *source, const spb_emitter *resource) {
    const spb_value *scope = spb_either(spb_get(source, "scope"), spb_get(source, "instrumentationLibrary"));
    const spb_value *spans = spb_get(source, "spans");
    spb_emitter *emitter = spb_arena_clone(reading->arena, resource, sizeof *resource);
    if (!emitter)
        return;
    emitter->scope_name = spb_text(spb_get(scope, "name"));
    emitter->scope_version = spb_text(spb_get(scope, "version"));
    emitter->scope_schema_url = spb_text(spb_get(source, "schemaUrl"));
    read_attrs(reading->arena, scope, &emitter->scope_attrs);
    for (uint32_t i = 0, count = length_of(reading, spans, SPB_STR("spans")); i < count; i++)
        reading->broken_parts += read_span(reading, &spans->as.items[i], emitter, i) != SPB_OK;
}

static spb_status read_request(spb_reading *reading, const spb_value *record) {
    const spb_value *resources = resources_of(record);
    if (resources == &spb_null && is_other_signal(record))
        return SPB_OK;
    if (resources == &spb_null || (resources->type != SPB_ARRAY && resources->type != SPB_NULL))
        return record->count
                   ? spb_bad_field(reading, (spb_field){.name = SPB_STR("resourceSpans")}, "an array")
                   : SPB_OK;
    for (uint32_t i = 0; i < spb_item_count(resources); i++) {
        const spb_value *source = &resources->as.items[i], *scopes = scopes_of(source);
        spb_emitter resource = {.resource_schema_url = spb_text(spb_get(source, "schemaUrl"))};
        read_attrs(reading->arena, spb_get(source, "resource"), &resource.resource);
        for (uint32_t k = 0, count = length_of(reading, scopes, SPB_STR("scopeSpans")); k < count; k++)
            read_scope_spans(reading, &scopes->as.items[k], &resource);
    }
    return SPB_OK;
}

const spb_format spb_otlp_format = {"otlp", "OTLP requests as JSON or protobuf, and Tempo's downloads",
                                    recognises, read_request, NULL};
