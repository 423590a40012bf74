#include "otlp/to_json.h"

#include "base/encoding.h"
#include "base/number.h"
#include "otlp/wire.h"
#include "json/write.h"

typedef enum field_kind {
    ABSENT,
    TEXT,
    HEX,
    BASE64,
    NUMBER,
    UNSIGNED_TEXT,
    SIGNED_TEXT,
    BOOLEAN,
    REAL,
    MESSAGE,
    MESSAGES
} field_kind;

enum {
    MOST_FIELDS = 17,
    LABEL_ROOM = 32
};

typedef struct field {
    char label[LABEL_ROOM]; /* "name": and, for a list, its bracket. Copied whole, which is one move. */
    uint8_t label_len, kind;
    const struct field *message;
} field;

typedef field message[MOST_FIELDS];

#define LABELLED(label, kind, type) \
    { label, sizeof(label) - 1, kind, type }
#define SCALAR(name, kind) LABELLED("\"" name "\":", kind, NULL)
#define ONE(name, type) LABELLED("\"" name "\":", MESSAGE, type)
#define MANY(name, type) LABELLED("\"" name "\":[", MESSAGES, type)
#define ATTRIBUTES(number) \
    [number] = MANY("attributes", pair), [(number) + 1] = SCALAR("droppedAttributesCount", NUMBER)

static const message any;
static const message pair = {[OTLP_PAIR_KEY] = SCALAR("key", TEXT), [OTLP_PAIR_VALUE] = ONE("value", any)};
static const message array = {[OTLP_LIST_VALUES] = MANY("values", any)};
static const message map = {[OTLP_LIST_VALUES] = MANY("values", pair)};
static const message any = {
    [OTLP_ANY_STRING] = SCALAR("stringValue", TEXT),  [OTLP_ANY_BOOL] = SCALAR("boolValue", BOOLEAN),
    [OTLP_ANY_INT] = SCALAR("intValue", SIGNED_TEXT), [OTLP_ANY_DOUBLE] = SCALAR("doubleValue", REAL),
    [OTLP_ANY_ARRAY] = ONE("arrayValue", array),      [OTLP_ANY_MAP] = ONE("kvlistValue", map),
    [OTLP_ANY_BYTES] = SCALAR("bytesValue", BASE64)};
static const message resource = {ATTRIBUTES(OTLP_RESOURCE_ATTRIBUTES)};
static const message scope = {[OTLP_SCOPE_NAME] = SCALAR("name", TEXT),
                              [OTLP_SCOPE_VERSION] = SCALAR("version", TEXT),
                              ATTRIBUTES(OTLP_SCOPE_ATTRIBUTES)};
static const message event = {[OTLP_EVENT_TIME] = SCALAR("timeUnixNano", UNSIGNED_TEXT),
                              [OTLP_EVENT_NAME] = SCALAR("name", TEXT),
                              ATTRIBUTES(OTLP_EVENT_ATTRIBUTES)};
static const message link = {[OTLP_LINK_TRACE_ID] = SCALAR("traceId", HEX),
                             [OTLP_LINK_SPAN_ID] = SCALAR("spanId", HEX),
                             [OTLP_LINK_TRACE_STATE] = SCALAR("traceState", TEXT),
                             [OTLP_LINK_FLAGS] = SCALAR("flags", NUMBER),
                             ATTRIBUTES(OTLP_LINK_ATTRIBUTES)};
static const message status = {
    [OTLP_STATUS_MESSAGE] = SCALAR("message", TEXT), [OTLP_STATUS_CODE] = SCALAR("code", NUMBER)};
static const message span = {[OTLP_SPAN_TRACE_ID] = SCALAR("traceId", HEX),
                             [OTLP_SPAN_ID] = SCALAR("spanId", HEX),
                             [OTLP_SPAN_TRACE_STATE] = SCALAR("traceState", TEXT),
                             [OTLP_SPAN_PARENT_ID] = SCALAR("parentSpanId", HEX),
                             [OTLP_SPAN_NAME] = SCALAR("name", TEXT),
                             [OTLP_SPAN_KIND] = SCALAR("kind", NUMBER),
                             [OTLP_SPAN_START] = SCALAR("startTimeUnixNano", UNSIGNED_TEXT),
                             [OTLP_SPAN_END] = SCALAR("endTimeUnixNano", UNSIGNED_TEXT),
                             [OTLP_SPAN_EVENTS] = MANY("events", event),
                             [OTLP_SPAN_DROPPED_EVENTS] = SCALAR("droppedEventsCount", NUMBER),
                             [OTLP_SPAN_LINKS] = MANY("links", link),
                             [OTLP_SPAN_DROPPED_LINKS] = SCALAR("droppedLinksCount", NUMBER),
                             [OTLP_SPAN_STATUS] = ONE("status", status),
                             [OTLP_SPAN_FLAGS] = SCALAR("flags", NUMBER),
                             ATTRIBUTES(OTLP_SPAN_ATTRIBUTES)};
static const message log_record = {[OTLP_LOG_TIME] = SCALAR("timeUnixNano", UNSIGNED_TEXT),
                                   [OTLP_LOG_OBSERVED_TIME] = SCALAR("observedTimeUnixNano", UNSIGNED_TEXT),
                                   [OTLP_LOG_FLAGS] = SCALAR("flags", NUMBER),
                                   [OTLP_LOG_TRACE_ID] = SCALAR("traceId", HEX),
                                   [OTLP_LOG_SPAN_ID] = SCALAR("spanId", HEX),
                                   [OTLP_LOG_EVENT_NAME] = SCALAR("eventName", TEXT),
                                   ATTRIBUTES(OTLP_LOG_ATTRIBUTES)};

#define GROUP(owner_name, owner, members_name, members)                                                  \
    {                                                                                                    \
        [OTLP_GROUP_OWNER] = ONE(owner_name, owner), [OTLP_GROUP_MEMBERS] = MANY(members_name, members), \
        [OTLP_GROUP_SCHEMA_URL] = SCALAR("schemaUrl", TEXT)                                              \
    }

static const message scope_spans = GROUP("scope", scope, "spans", span);
static const message resource_spans = GROUP("resource", resource, "scopeSpans", scope_spans);
static const message scope_logs = GROUP("scope", scope, "logRecords", log_record);
static const message resource_logs = GROUP("resource", resource, "scopeLogs", scope_logs);
static const message requests[SPB_SIGNAL_COUNT] = {
    [SPB_TRACES] = {[OTLP_REQUEST_RESOURCES] = MANY("resourceSpans", resource_spans)},
    [SPB_LOGS] = {[OTLP_REQUEST_RESOURCES] = MANY("resourceLogs", resource_logs)}};

static void write_quoted(spb_buffer *out, spb_str text) {
    char *at = spb_buffer_reserve(out, text.len + 2);
    if (!at)
        return;
    *at = '"';
    at = spb_put(at + 1, text);
    *at = '"';
    spb_wrote_until(out, at + 1);
}

static void write_scalar(spb_buffer *out, field_kind kind, const spb_wire_field *read) {
    char text[SPB_NUMBER_TEXT];
    spb_value bytes = spb_bytes(read->bytes);
    spb_str id = spb_str_head(read->bytes, sizeof text / 2);
    double real;
    switch (kind) {
    case TEXT:
        spb_json_write_string(out, read->bytes);
        break;
    case HEX:
        spb_hex_encode(text, id.ptr, id.len);
        write_quoted(out, (spb_str){text, 2 * id.len});
        break;
    case BASE64:
        spb_json_write(out, &bytes);
        break;
    case NUMBER:
        spb_buffer_add_str(out, spb_format_uint(text, read->scalar));
        break;
    case UNSIGNED_TEXT:
        write_quoted(out, spb_format_uint(text, read->scalar));
        break;
    case SIGNED_TEXT:
        write_quoted(out, spb_format_int(text, (int64_t)read->scalar));
        break;
    case BOOLEAN:
        spb_buffer_add_cstr(out, read->scalar ? "true" : "false");
        break;
    default:
        memcpy(&real, &read->scalar, sizeof real);
        spb_json_write_double(out, real);
    }
}

static void write_message(spb_buffer *out, spb_str bytes, const field *fields, int depth) {
    const field *previous = NULL;
    spb_wire_field read;
    while (depth < SPB_MAX_DEPTH && spb_take_field(&bytes, &read)) {
        const field *current = &fields[read.number < MOST_FIELDS ? read.number : 0];
        char *at = current->kind == ABSENT ? NULL : spb_buffer_reserve(out, LABEL_ROOM + 2);
        if (!at)
            continue;
        bool in_list = previous && previous->kind == MESSAGES;
        if (in_list && current != previous)
            *at++ = ']';
        *at++ = previous ? ',' : '{';
        memcpy(at, current->label, LABEL_ROOM);
        spb_wrote_until(out, in_list && current == previous ? at : at + current->label_len);
        if (current->message)
            write_message(out, read.bytes, current->message, depth + 1);
        else
            write_scalar(out, current->kind, &read);
        previous = current;
    }
    if (!previous || previous->kind == MESSAGES)
        spb_buffer_add_char(out, previous ? ']' : '{');
    spb_buffer_add_char(out, '}');
}

void spb_request_to_json(spb_buffer *out, spb_str request, spb_signal signal) {
    write_message(out, request, requests[signal], 0);
}
