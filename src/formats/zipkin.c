/* Zipkin's v2 JSON. Each span of the array is a record. */
#include "base/number.h"
#include "formats/tracer.h"

#define SPAN_FIELDS(X)            \
    X(TRACE_ID, "traceId")        \
    X(PARENT_ID, "parentId")      \
    X(SPAN_ID, "id")              \
    X(KIND, "kind")               \
    X(NAME, "name")               \
    X(START, "timestamp")         \
    X(DURATION, "duration")       \
    X(LOCAL, "localEndpoint")     \
    X(REMOTE, "remoteEndpoint")   \
    X(ANNOTATIONS, "annotations") \
    X(TAGS, "tags")               \
    X(DEBUG, "debug")             \
    X(SHARED, "shared")

SPB_DECLARE_FIELDS(SPAN_FIELDS, span_names, SPAN_FIELD_COUNT);

/* Stands in a span's flags from reading until `finish`. */
#define SHARED_FLAG (UINT32_C(1) << 31)

static bool recognises(const spb_format *format, const spb_value *record) {
    (void)format;
    const spb_value *found[SPAN_FIELD_COUNT];
    if (!spb_has(record, "id") || !spb_has(record, "traceId"))
        return false;
    return spb_has(record, "localEndpoint") ||
           (record->count <= SPAN_FIELD_COUNT && !spb_has(record, "attributes") && !spb_has(record, "type") &&
            !spb_pick(record, span_names, SPAN_FIELD_COUNT, found));
}

#define ENDPOINT_FIELDS(X) X(SERVICE, "serviceName") X(IPV4, "ipv4") X(PORT, "port") X(IPV6, "ipv6")

SPB_DECLARE_FIELDS(ENDPOINT_FIELDS, endpoint_names, ENDPOINT_FIELD_COUNT);

/* A tag may say the same as an endpoint, and then wins. */
static void add_unless_tagged(spb_arena *arena, spb_attrs *attrs, spb_str name, const spb_value *value) {
    if (spb_is_missing(value) || (value->type == SPB_INT && !value->as.integer))
        return;
    for (uint32_t i = 0; i < attrs->count; i++)
        if (spb_str_eq(spb_attr_name(&attrs->items[i]), name))
            return;
    int64_t port;
    spb_add_foreign(arena, attrs, name,
                    spb_str_ends(name, SPB_STR("port")) && spb_as_int(value, &port) ? spb_int(port) : *value);
}

static void add_endpoints(spb_arena *arena, const spb_value **found, spb_attrs *attrs, spb_emitter *emitter) {
    const spb_value *local[ENDPOINT_FIELD_COUNT], *remote[ENDPOINT_FIELD_COUNT];
    spb_pick(found[LOCAL], endpoint_names, ENDPOINT_FIELD_COUNT, local);
    spb_pick(found[REMOTE], endpoint_names, ENDPOINT_FIELD_COUNT, remote);
    spb_add_text(arena, &emitter->resource, SPB_KEY_SERVICE_NAME, spb_text(local[SERVICE]));
    add_unless_tagged(arena, attrs, SPB_STR("peer.service"), remote[SERVICE]);
    add_unless_tagged(arena, attrs, SPB_STR("network.local.address"), spb_either(local[IPV4], local[IPV6]));
    add_unless_tagged(arena, attrs, SPB_STR("network.local.port"), local[PORT]);
    add_unless_tagged(arena, attrs, SPB_STR("network.peer.address"), spb_either(remote[IPV4], remote[IPV6]));
    add_unless_tagged(arena, attrs, SPB_STR("network.peer.port"), remote[PORT]);
}

static void read_tags(spb_arena *arena, const spb_value *tags, spb_span *span, spb_emitter *emitter) {
    for (uint32_t i = 0; i < spb_member_count(tags); i++) {
        const spb_member *tag = &tags->as.members[i];
        spb_str text = spb_text(&tag->value);
        if (!spb_str_eq(tag->key, SPB_STR("error"))) {
            if (!spb_read_otlp_tag(span, emitter, tag->key, &tag->value))
                spb_add_foreign(arena, &span->attrs, tag->key, tag->value);
        } else if (!spb_word_in(spb_as_text(arena, &tag->value), "false")) {
            span->status = SPB_STATUS_ERROR;
            span->status_message = !text.len || spb_word_in(text, "true") ? span->status_message : text;
        }
    }
}

/* OpenTelemetry's exporters pack an event's attributes into the annotation, each in its own way:
 * "name":{...}, name: {...}, name|{...}|0 and {"name": {...}}. */
static void unpack_event(spb_workspace *work, spb_event *event) {
    spb_str rest = event->name, name = spb_str_split(&rest, '{');
    spb_str packed = spb_str_from(event->name, name.len);
    while (packed.len && (spb_is_digit(packed.ptr[packed.len - 1]) || packed.ptr[packed.len - 1] == '|'))
        packed.len--;
    spb_value text = spb_string(packed), attrs = spb_json_unwrap(&work->json, &work->arena, &text);
    if (!name.len && spb_member_count(&attrs) == 1 && spb_child(&attrs, 0)->type == SPB_MAP) {
        name = attrs.as.members[0].key;
        attrs = *spb_child(&attrs, 0);
    }
    spb_str_strip(&name, SPB_STR("\""));
    while (name.len && spb_is_one_of(name.ptr[name.len - 1], "\":| "))
        name.len--;
    if (attrs.type != SPB_MAP || !name.len)
        return;
    event->name = name;
    spb_add_tracer_attrs(&work->arena, &event->attrs, &attrs);
}

static spb_status read_annotations(spb_reading *reading, const spb_value *annotations, spb_span *span) {
    int64_t first = 0, last = 0;
    for (uint32_t i = 0; i < spb_item_count(annotations); i++) {
        const spb_value *annotation = &annotations->as.items[i];
        spb_span moment = {0};
        SPB_TRY(spb_read_microseconds(reading, (spb_field){"annotations", i, span_names[START]},
                                      spb_get(annotation, "timestamp"), &spb_null, &moment));
        spb_event *event =
            spb_span_add_event(reading->arena, span, spb_text(spb_get(annotation, "value")), moment.start);
        if (!event)
            return SPB_ERR_MEMORY;
        unpack_event(reading->work, event);
        first = event->time && (!first || event->time < first) ? event->time : first;
        last = event->time > last ? event->time : last;
    }
    if (!span->start && first) {
        span->start = first;
        span->end = span->end ? spb_add_capped(first, span->end) : last;
    }
    return SPB_OK;
}

static spb_status read_zipkin(spb_reading *reading, const spb_value *record) {
    spb_arena *arena = reading->arena;
    const spb_value *found[SPAN_FIELD_COUNT];
    spb_pick(record, span_names, SPAN_FIELD_COUNT, found);
    spb_emitter *emitter = SPB_NEW(arena, spb_emitter);
    spb_span_kind kind = spb_kind_from(found[KIND]);
    spb_span span = {.name = spb_text(found[NAME]).len ? spb_text(found[NAME]) : SPB_STR("unknown"),
                     .kind = (uint8_t)(kind ? kind : SPB_KIND_INTERNAL),
                     .flags =
                         found[SHARED]->type != SPB_NULL && spb_is_truthy(found[SHARED]) ? SHARED_FLAG : 0,
                     .emitter = emitter};
    spb_trace *trace;
    if (!emitter || !spb_attrs_reserve(arena, &span.attrs, spb_member_count(found[TAGS]) + 5))
        return SPB_ERR_MEMORY;
    SPB_TRY(spb_read_microseconds(reading, (spb_field){.name = span_names[START]}, found[START],
                                  found[DURATION], &span));
    SPB_TRY(read_annotations(reading, found[ANNOTATIONS], &span));
    SPB_TRY(
        spb_read_ids(reading, (spb_field){0},
                     (spb_source_ids){found[TRACE_ID], found[SPAN_ID], found[PARENT_ID], SPB_IDS_UNPADDED},
                     &span, &trace));
    read_tags(arena, found[TAGS], &span, emitter);
    add_endpoints(arena, found, &span.attrs, emitter);
    spb_add_tracer_span(arena, trace, &span);
    return SPB_OK;
}

/* In Zipkin a server's span may have its client's id. OTLP needs two: the client keeps it, and the server
 * gets a variant and becomes the client's child. */
typedef struct call {
    const spb_span *client;
    spb_span_id first_server;
    uint32_t server_count;
} call;

/* Apart from the positions that other repeated ids get their variants by. */
#define FIRST_SERVER_VARIANT (UINT64_C(1) << 32)

static bool is_server_half(const spb_span *span) {
    return span->kind == SPB_KIND_SERVER || span->flags & SHARED_FLAG;
}

static spb_str id_key(const spb_span_id *id) {
    return (spb_str){(const char *)id, sizeof *id};
}

static spb_str service_of(const spb_span *span) {
    return spb_text_of(&span->emitter->resource, SPB_KEY_SERVICE_NAME);
}

static spb_str service_key(spb_arena *arena, const spb_span_id *id, const spb_span *span) {
    return spb_arena_join(arena, id_key(id), service_of(span), SPB_STR(""));
}

/* What a call's id was the parent of ran in the server, unless it is of the client's service alone. */
static void move_to_server(spb_arena *arena, const spb_table *calls, const spb_table *servers,
                           spb_span *child) {
    const call *parent = spb_table_find(calls, id_key(&child->parent));
    if (!parent || !parent->server_count)
        return;
    const spb_span_id *server = spb_table_find(servers, service_key(arena, &child->parent, child));
    if (server)
        child->parent = *server;
    else if (!parent->client || !spb_str_eq(service_of(child), service_of(parent->client)))
        child->parent = parent->first_server;
}

static void split_shared_ids(spb_arena *arena, spb_trace *trace) {
    spb_table calls = {0}, servers = {0};
    bool *split = spb_arena_zeroed(arena, trace->span_count), any = false;
    for (uint32_t i = 0; split && i < trace->span_count; i++)
        if (is_server_half(&trace->spans[i]))
            spb_table_ensure(&calls, arena, id_key(&trace->spans[i].id), sizeof(call));
    for (uint32_t i = 0; calls.count && i < trace->span_count; i++) {
        const spb_span *span = &trace->spans[i];
        call *shared = is_server_half(span) ? NULL : spb_table_find(&calls, id_key(&span->id));
        if (shared && !shared->client)
            shared->client = span;
    }
    for (uint32_t i = 0; calls.count && i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        call *shared = is_server_half(span) ? spb_table_find(&calls, id_key(&span->id)) : NULL;
        /* The client of a late server has probably left already. */
        if (!shared || !(shared->client || (trace->late && span->flags & SHARED_FLAG && span->parent)))
            continue;
        spb_span_id *server =
            spb_table_ensure(&servers, arena, service_key(arena, &span->id, span), sizeof *server);
        span->parent = span->id;
        span->id = spb_span_id_variant(&trace->id, span->id, FIRST_SERVER_VARIANT + shared->server_count++);
        shared->first_server = shared->first_server ? shared->first_server : span->id;
        if (server && !*server)
            *server = span->id;
        any = split[i] = true;
    }
    for (uint32_t i = 0; any && i < trace->span_count; i++)
        if (!split[i])
            move_to_server(arena, &calls, &servers, &trace->spans[i]);
}

static void finish(spb_workspace *work, spb_trace *trace) {
    split_shared_ids(&work->arena, trace);
    for (uint32_t i = 0; i < trace->span_count; i++)
        trace->spans[i].flags = 0;
    spb_finish_tracer_spans(work, trace);
}

const spb_format spb_zipkin_format = {"zipkin", "Zipkin's v2 JSON", recognises, read_zipkin, finish};
