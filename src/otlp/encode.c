#include "otlp/encode.h"

#include "genai/evaluation.h"
#include "otlp/wire.h"

/* The size of an AnyValue that holds a scalar. */
static size_t scalar_size(const spb_value *value) {
    switch (value->type) {
    case SPB_STRING:
    case SPB_BYTES:
        return 1 + spb_varint_size(value->count) + value->count;
    case SPB_INT:
        return 1 + spb_varint_size((uint64_t)value->as.integer);
    default:
        return value->type == SPB_DOUBLE ? 9 : value->type == SPB_BOOL ? 2 : 0;
    }
}

SPB_HOT char *put_scalar(char *at, const spb_value *value) {
    uint64_t bits;
    if (value->type == SPB_INT)
        return spb_put_varint(spb_put_tag(at, OTLP_ANY_INT, SPB_VARINT), (uint64_t)value->as.integer);
    if (value->type == SPB_BOOL)
        return spb_put_varint(spb_put_tag(at, OTLP_ANY_BOOL, SPB_VARINT), value->as.boolean);
    if (value->type == SPB_DOUBLE) {
        memcpy(&bits, &value->as.real, sizeof bits);
        return spb_put_fixed64(at, OTLP_ANY_DOUBLE, bits);
    }
    if (value->type == SPB_NULL)
        return at;
    at = spb_put_length(at, value->type == SPB_STRING ? OTLP_ANY_STRING : OTLP_ANY_BYTES, value->count);
    return spb_put(at, (spb_str){value->as.text, value->count});
}

static void write_value(spb_buffer *out, unsigned field, const spb_value *value);

static void write_long_pair(spb_buffer *out, unsigned field, spb_str prefix, spb_str name,
                            const spb_value *value) {
    size_t body = spb_open_message(out, field);
    char *at = spb_buffer_reserve(out, prefix.len + name.len + SPB_FIELD_ROOM);
    if (at)
        spb_wrote_until(
            out, spb_put(spb_put(spb_put_length(at, OTLP_PAIR_KEY, prefix.len + name.len), prefix), name));
    write_value(out, OTLP_PAIR_VALUE, value);
    spb_close_message(out, body);
}

/* With this much text at most, each length in a pair takes one byte. */
enum {
    SHORT_PAIR_TEXT = 112,
    SHORT_PAIR_ROOM = 130
};

SPB_HOT char *put_short_length(char *at, unsigned field, size_t length) {
    at[0] = (char)(field << 3 | SPB_DELIMITED);
    at[1] = (char)length;
    return at + 2;
}

/* A KeyValue whose key is `prefix` and `name`. */
SPB_HOT void write_pair(spb_buffer *out, unsigned field, spb_str prefix, spb_str name,
                        const spb_value *value) {
    size_t key_size = prefix.len + name.len;
    if (spb_is_container(value) || key_size + value->count > SHORT_PAIR_TEXT) {
        write_long_pair(out, field, prefix, name, value);
        return;
    }
    char *pair = spb_buffer_reserve(out, SHORT_PAIR_ROOM);
    if (!pair)
        return;
    char *at = put_short_length(pair + 2, OTLP_PAIR_KEY, key_size);
    char *any = spb_put(prefix.len ? spb_put(at, prefix) : at, name);
    char *end = value->type == SPB_STRING ? spb_put(put_short_length(any + 2, OTLP_ANY_STRING, value->count),
                                                    (spb_str){value->as.text, value->count})
                                          : put_scalar(any + 2, value);
    put_short_length(any, OTLP_PAIR_VALUE, (size_t)(end - any) - 2);
    put_short_length(pair, field, (size_t)(end - pair) - 2);
    spb_wrote_until(out, end);
}

static void write_value(spb_buffer *out, unsigned field, const spb_value *value) {
    if (!spb_is_container(value)) {
        size_t size = scalar_size(value);
        char *at = spb_buffer_reserve(out, size + SPB_FIELD_ROOM);
        if (at)
            spb_wrote_until(out, put_scalar(spb_put_length(at, field, size), value));
        return;
    }
    size_t any = spb_open_message(out, field);
    size_t list = spb_open_message(out, value->type == SPB_MAP ? OTLP_ANY_MAP : OTLP_ANY_ARRAY);
    for (uint32_t i = 0; i < value->count; i++) {
        if (value->type == SPB_MAP)
            write_pair(out, OTLP_LIST_VALUES, SPB_STR(""), value->as.members[i].key, spb_child(value, i));
        else
            write_value(out, OTLP_LIST_VALUES, spb_child(value, i));
    }
    spb_close_message(out, list);
    spb_close_message(out, any);
}

/* In every message, the count of dropped attributes has the number after theirs. */
static void write_attrs(spb_buffer *out, unsigned field, const spb_attrs *attrs, spb_str site_prefix) {
    for (uint32_t i = 0; i < attrs->count; i++) {
        const spb_attr *attr = &attrs->items[i];
        write_pair(out, field, attr->flags & SPB_ATTR_SITE ? site_prefix : SPB_STR(""), spb_attr_name(attr),
                   &attr->value);
    }
    spb_write_varint(out, field + 1, attrs->dropped);
}

SPB_HOT char *put_span_id(char *at, unsigned field, spb_span_id id) {
    at = spb_put_length(at, field, sizeof id);
    spb_store_big_endian(at, id);
    return at + sizeof id;
}

/* In every message, the span id has the number after the trace id's. */
SPB_HOT char *put_ids(char *at, unsigned field, const spb_trace_id *trace, spb_span_id span) {
    at = spb_put(spb_put_length(at, field, sizeof trace->bytes),
                 (spb_str){(const char *)trace->bytes, sizeof trace->bytes});
    return put_span_id(at, field + 1, span);
}

/* Enough for the ids, times and flags of any message. */
enum {
    FIXED_FIELDS_ROOM = 96
};

static void write_event(spb_buffer *out, const spb_event *event, spb_str site_prefix) {
    size_t body = spb_open_message(out, OTLP_SPAN_EVENTS);
    char *at = spb_buffer_reserve(out, FIXED_FIELDS_ROOM);
    if (at)
        spb_wrote_until(out, spb_put_fixed64(at, OTLP_EVENT_TIME, (uint64_t)event->time));
    spb_write_text(out, OTLP_EVENT_NAME, event->name);
    write_attrs(out, OTLP_EVENT_ATTRIBUTES, &event->attrs, site_prefix);
    spb_close_message(out, body);
}

static void write_link(spb_buffer *out, const spb_link *link, spb_str site_prefix) {
    size_t body = spb_open_message(out, OTLP_SPAN_LINKS);
    char *at = spb_buffer_reserve(out, FIXED_FIELDS_ROOM);
    if (at) {
        at = put_ids(at, OTLP_LINK_TRACE_ID, &link->trace_id, link->span_id);
        spb_wrote_until(out, link->flags ? spb_put_fixed32(at, OTLP_LINK_FLAGS, link->flags) : at);
    }
    spb_write_text(out, OTLP_LINK_TRACE_STATE, link->trace_state);
    write_attrs(out, OTLP_LINK_ATTRIBUTES, &link->attrs, site_prefix);
    spb_close_message(out, body);
}

static uint32_t write_span(spb_buffer *out, const spb_cleared *cleared, const spb_span *span) {
    size_t body = spb_open_message(out, OTLP_GROUP_MEMBERS);
    char *at = spb_buffer_reserve(out, FIXED_FIELDS_ROOM + span->name.len);
    if (!at)
        return 1;
    at = put_ids(at, OTLP_SPAN_TRACE_ID, &cleared->trace->id, span->id);
    if (span->parent)
        at = put_span_id(at, OTLP_SPAN_PARENT_ID, span->parent);
    at = spb_put(spb_put_length(at, OTLP_SPAN_NAME, span->name.len), span->name);
    if (span->kind)
        at = spb_put_varint(spb_put_tag(at, OTLP_SPAN_KIND, SPB_VARINT), span->kind);
    at = spb_put_fixed64(spb_put_fixed64(at, OTLP_SPAN_START, (uint64_t)span->start), OTLP_SPAN_END,
                         (uint64_t)span->end);
    spb_wrote_until(out, span->flags ? spb_put_fixed32(at, OTLP_SPAN_FLAGS, span->flags) : at);
    spb_write_text(out, OTLP_SPAN_TRACE_STATE, span->trace_state);
    write_attrs(out, OTLP_SPAN_ATTRIBUTES, &span->attrs, cleared->site_prefix);
    for (uint32_t i = 0; i < span->event_count; i++)
        write_event(out, &span->events[i], cleared->site_prefix);
    spb_write_varint(out, OTLP_SPAN_DROPPED_EVENTS, span->dropped_events);
    for (uint32_t i = 0; i < span->link_count; i++)
        write_link(out, &span->links[i], cleared->site_prefix);
    spb_write_varint(out, OTLP_SPAN_DROPPED_LINKS, span->dropped_links);
    if (span->status || span->status_message.len) {
        size_t status = spb_open_message(out, OTLP_SPAN_STATUS);
        spb_write_text(out, OTLP_STATUS_MESSAGE, span->status_message);
        spb_write_varint(out, OTLP_STATUS_CODE, span->status);
        spb_close_message(out, status);
    }
    spb_close_message(out, body);
    return 1;
}

static uint32_t write_evaluations(spb_buffer *out, const spb_cleared *cleared, const spb_span *span) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < span->event_count; i++) {
        const spb_event *event = &span->events[i];
        if (!spb_is_evaluation(event))
            continue;
        size_t body = spb_open_message(out, OTLP_GROUP_MEMBERS);
        char *at = spb_buffer_reserve(out, FIXED_FIELDS_ROOM);
        if (at) {
            at = spb_put_fixed64(spb_put_fixed64(at, OTLP_LOG_TIME, (uint64_t)event->time),
                                 OTLP_LOG_OBSERVED_TIME, (uint64_t)event->time);
            at = spb_put_fixed32(at, OTLP_LOG_FLAGS, span->flags & 0xFF);
            spb_wrote_until(out, put_ids(at, OTLP_LOG_TRACE_ID, &cleared->trace->id, span->id));
        }
        spb_write_text(out, OTLP_LOG_EVENT_NAME, event->name);
        write_attrs(out, OTLP_LOG_ATTRIBUTES, &event->attrs, cleared->site_prefix);
        spb_close_message(out, body);
        count++;
    }
    return count;
}

static void write_resource(spb_buffer *out, const spb_emitter *emitter, spb_str site_prefix) {
    size_t body = spb_open_message(out, OTLP_GROUP_OWNER);
    write_attrs(out, OTLP_RESOURCE_ATTRIBUTES, &emitter->resource, site_prefix);
    spb_close_message(out, body);
    spb_write_text(out, OTLP_GROUP_SCHEMA_URL, emitter->resource_schema_url);
}

static void write_scope(spb_buffer *out, const spb_emitter *emitter, spb_str site_prefix) {
    size_t body = spb_open_message(out, OTLP_GROUP_OWNER);
    spb_write_text(out, OTLP_SCOPE_NAME, emitter->scope_name);
    spb_write_text(out, OTLP_SCOPE_VERSION, emitter->scope_version);
    write_attrs(out, OTLP_SCOPE_ATTRIBUTES, &emitter->scope_attrs, site_prefix);
    spb_close_message(out, body);
    spb_write_text(out, OTLP_GROUP_SCHEMA_URL, emitter->scope_schema_url);
}

uint32_t spb_encode(spb_buffer *out, const spb_cleared *cleared, spb_signal signal) {
    const spb_trace *trace = cleared->trace;
    uint32_t total = 0;
    for (uint32_t i = 0; i < trace->span_count;) {
        const spb_emitter *emitter = trace->spans[i].emitter;
        size_t before = out->len, resource = spb_open_message(out, OTLP_REQUEST_RESOURCES);
        write_resource(out, emitter, cleared->site_prefix);
        size_t scope = spb_open_message(out, OTLP_GROUP_MEMBERS);
        write_scope(out, emitter, cleared->site_prefix);
        uint32_t count = 0;
        for (; i < trace->span_count && trace->spans[i].emitter == emitter; i++)
            count += signal == SPB_TRACES ? write_span(out, cleared, &trace->spans[i])
                                          : write_evaluations(out, cleared, &trace->spans[i]);
        spb_close_message(out, scope);
        spb_close_message(out, resource);
        if (!count)
            out->len = before;
        total += count;
    }
    return total;
}
