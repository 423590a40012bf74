#include "otlp/decode.h"

#include "base/utf8.h"
#include "formats/tracer.h"
#include "otlp/fields.h"
#include "otlp/wire.h"

/* A known field with another wire type is an unknown field, so fields are told apart by both. */
#define BYTES(number) ((number) << 3 | SPB_DELIMITED)
#define VARINT(number) ((number) << 3 | SPB_VARINT)
#define FIXED64(number) ((number) << 3 | SPB_FIXED64)
#define FIXED32(number) ((number) << 3 | SPB_FIXED32)

/* Before OTLP 0.19, scopes were instrumentation libraries, with the same fields. */
enum {
    LIBRARY_SPANS = 1000
};

/* The functions that give a bool give false for a message that is malformed or nested too deeply. */

static inline uint32_t tag_of(const spb_wire_field *field) {
    return field->number << 3 | field->type;
}

static uint32_t count_fields(spb_str message, uint32_t tag) {
    uint32_t count = 0;
    for (spb_wire_field field; spb_take_field(&message, &field);)
        count += tag_of(&field) == tag;
    return count;
}

/* Nearly all text is a short ASCII key or word, for which a call would cost more than the test. */
static inline bool is_ascii(spb_str text) {
    uint64_t seen = 0, word;
    if (text.len < sizeof word) {
        for (size_t i = 0; i < text.len; i++)
            seen |= (unsigned char)text.ptr[i];
        return seen < 0x80;
    }
    memcpy(&seen, text.ptr + text.len - sizeof seen, sizeof seen);
    for (size_t at = 0; at + sizeof word < text.len; at += sizeof word) {
        memcpy(&word, text.ptr + at, sizeof word);
        seen |= word;
    }
    return !(seen & UINT64_C(0x8080808080808080));
}

static inline spb_str text_of(spb_arena *arena, const spb_wire_field *field) {
    return is_ascii(field->bytes) ? field->bytes : spb_utf8_repair(arena, field->bytes);
}

static inline int64_t time_of(const spb_wire_field *field) {
    return field->scalar > INT64_MAX ? INT64_MAX : (int64_t)field->scalar;
}

static bool read_container(spb_arena *arena, spb_str list, bool map, int depth, spb_value *value);

static inline bool read_value(spb_arena *arena, spb_str any, int depth, spb_value *value) {
    for (spb_wire_field field; spb_take_field(&any, &field);) {
        switch (tag_of(&field)) {
        case BYTES(OTLP_ANY_STRING):
            *value = spb_string(text_of(arena, &field));
            break;
        case VARINT(OTLP_ANY_BOOL):
            *value = spb_bool(field.scalar != 0);
            break;
        case VARINT(OTLP_ANY_INT):
            *value = spb_int((int64_t)field.scalar);
            break;
        case FIXED64(OTLP_ANY_DOUBLE):
            *value = spb_double(0);
            memcpy(&value->as.real, &field.scalar, sizeof field.scalar);
            break;
        case BYTES(OTLP_ANY_BYTES):
            *value = spb_bytes(field.bytes);
            break;
        case BYTES(OTLP_ANY_ARRAY):
        case BYTES(OTLP_ANY_MAP):
            if (!read_container(arena, field.bytes, field.number == OTLP_ANY_MAP, depth + 1, value))
                return false;
            break;
        default:
            break;
        }
    }
    return !any.len;
}

static inline bool read_pair(spb_arena *arena, spb_str pair, int depth, spb_member *member) {
    *member = (spb_member){.key = SPB_STR("")};
    for (spb_wire_field field; spb_take_field(&pair, &field);) {
        if (tag_of(&field) == BYTES(OTLP_PAIR_KEY))
            member->key = text_of(arena, &field);
        else if (tag_of(&field) == BYTES(OTLP_PAIR_VALUE) &&
                 !read_value(arena, field.bytes, depth, &member->value))
            return false;
    }
    return !pair.len;
}

static bool read_container(spb_arena *arena, spb_str list, bool map, int depth, spb_value *value) {
    spb_builder built = {.capacity = count_fields(list, BYTES(OTLP_LIST_VALUES))};
    built.entries = spb_arena_alloc(arena, built.capacity * (map ? sizeof(spb_member) : sizeof(spb_value)));
    if (depth > SPB_MAX_ATTRIBUTE_DEPTH || !built.entries)
        return false;
    for (spb_wire_field field; spb_take_field(&list, &field);) {
        spb_member entry = {0};
        if (tag_of(&field) != BYTES(OTLP_LIST_VALUES))
            continue;
        if (!(map ? read_pair(arena, field.bytes, depth, &entry)
                  : read_value(arena, field.bytes, depth, &entry.value)))
            return false;
        if (map)
            spb_push_member(arena, &built, entry.key, entry.value);
        else
            spb_push_item(arena, &built, entry.value);
    }
    *value = map ? spb_built_map(&built) : spb_built_array(&built);
    return !list.len;
}

/* Reads a field if it is one of the attributes, which have the given number, or their dropped count. */
static inline bool read_attr_field(spb_arena *arena, const spb_wire_field *field, uint32_t number,
                                   spb_attrs *attrs) {
    spb_member member;
    if (tag_of(field) == VARINT(number + 1))
        attrs->dropped = (uint32_t)field->scalar;
    if (tag_of(field) != BYTES(number))
        return true;
    if (!read_pair(arena, field->bytes, 0, &member))
        return false;
    spb_add_foreign(arena, attrs, member.key, member.value);
    return true;
}

static bool read_event(spb_arena *arena, spb_str message, spb_span *span) {
    spb_event *event = spb_span_add_event(arena, span, SPB_STR(""), 0);
    for (spb_wire_field field; event && spb_take_field(&message, &field);) {
        if (tag_of(&field) == FIXED64(OTLP_EVENT_TIME))
            event->time = time_of(&field);
        else if (tag_of(&field) == BYTES(OTLP_EVENT_NAME))
            event->name = text_of(arena, &field);
        else if (!read_attr_field(arena, &field, OTLP_EVENT_ATTRIBUTES, &event->attrs))
            return false;
    }
    return !message.len;
}

/* An id of the wrong length is read as none. */
static inline spb_span_id span_id_of(const spb_wire_field *field) {
    return field->bytes.len == sizeof(spb_span_id) ? spb_load_big_endian(field->bytes.ptr) : 0;
}

static inline spb_trace_id trace_id_of(const spb_wire_field *field) {
    spb_trace_id id = {{0}};
    if (field->bytes.len == sizeof id.bytes)
        memcpy(id.bytes, field->bytes.ptr, sizeof id.bytes);
    return id;
}

static bool read_link(spb_arena *arena, spb_str message, spb_span *span) {
    spb_link *link = spb_span_add_link(arena, span);
    for (spb_wire_field field; link && spb_take_field(&message, &field);) {
        if (tag_of(&field) == BYTES(OTLP_LINK_TRACE_ID))
            link->trace_id = trace_id_of(&field);
        else if (tag_of(&field) == BYTES(OTLP_LINK_SPAN_ID))
            link->span_id = span_id_of(&field);
        else if (tag_of(&field) == BYTES(OTLP_LINK_TRACE_STATE))
            link->trace_state = text_of(arena, &field);
        else if (tag_of(&field) == FIXED32(OTLP_LINK_FLAGS))
            link->flags = (uint32_t)field.scalar;
        else if (!read_attr_field(arena, &field, OTLP_LINK_ATTRIBUTES, &link->attrs))
            return false;
    }
    return !message.len;
}

static bool read_status(spb_arena *arena, spb_str message, spb_span *span) {
    for (spb_wire_field field; spb_take_field(&message, &field);) {
        if (tag_of(&field) == BYTES(OTLP_STATUS_MESSAGE))
            span->status_message = text_of(arena, &field);
        else if (tag_of(&field) == VARINT(OTLP_STATUS_CODE))
            span->status = field.scalar <= SPB_STATUS_ERROR ? (uint8_t)field.scalar : SPB_STATUS_UNSET;
    }
    return !message.len;
}

typedef struct decoded_span {
    spb_span span;
    spb_trace_id trace_id;
    bool bad_parent;
} decoded_span;

static inline bool read_span_field(spb_arena *arena, const spb_wire_field *field, decoded_span *decoded) {
    spb_span *span = &decoded->span;
    switch (tag_of(field)) {
    case BYTES(OTLP_SPAN_TRACE_ID):
        decoded->trace_id = trace_id_of(field);
        return true;
    case BYTES(OTLP_SPAN_ID):
        span->id = span_id_of(field);
        return true;
    case BYTES(OTLP_SPAN_PARENT_ID):
        span->parent = span_id_of(field);
        decoded->bad_parent = field->bytes.len && field->bytes.len != sizeof span->parent;
        return true;
    case BYTES(OTLP_SPAN_TRACE_STATE):
        span->trace_state = text_of(arena, field);
        return true;
    case BYTES(OTLP_SPAN_NAME):
        span->name = text_of(arena, field);
        return true;
    case VARINT(OTLP_SPAN_KIND):
        span->kind = field->scalar <= SPB_KIND_CONSUMER ? (uint8_t)field->scalar : SPB_KIND_UNSPECIFIED;
        return true;
    case FIXED64(OTLP_SPAN_START):
        span->start = time_of(field);
        return true;
    case FIXED64(OTLP_SPAN_END):
        span->end = time_of(field);
        return true;
    case FIXED32(OTLP_SPAN_FLAGS):
        span->flags = (uint32_t)field->scalar;
        return true;
    case VARINT(OTLP_SPAN_DROPPED_EVENTS):
        span->dropped_events = (uint32_t)field->scalar;
        return true;
    case VARINT(OTLP_SPAN_DROPPED_LINKS):
        span->dropped_links = (uint32_t)field->scalar;
        return true;
    case BYTES(OTLP_SPAN_EVENTS):
        return read_event(arena, field->bytes, span);
    case BYTES(OTLP_SPAN_LINKS):
        return read_link(arena, field->bytes, span);
    case BYTES(OTLP_SPAN_STATUS):
        return read_status(arena, field->bytes, span);
    default:
        return read_attr_field(arena, field, OTLP_SPAN_ATTRIBUTES, &span->attrs);
    }
}

static spb_status read_span(spb_reading *reading, spb_str message, const spb_emitter *emitter,
                            uint32_t index) {
    static const decoded_span blank;
    decoded_span decoded = blank;
    decoded.span.emitter = emitter;
    /* A guess at the number of attributes, since counting them takes a second pass. */
    bool sound = spb_attrs_reserve(reading->arena, &decoded.span.attrs,
                                   message.len < 640 ? (uint32_t)message.len / 20 : 32);
    for (spb_wire_field field; sound && spb_take_field(&message, &field);)
        sound = read_span_field(reading->arena, &field, &decoded);
    if (!sound || message.len)
        return spb_bad_field(reading, (spb_field){.list = "spans", .index = index},
                             "a protobuf Span whose attributes nest " SPB_ATTRIBUTE_DEPTH_RULE);
    if (spb_trace_id_is_zero(&decoded.trace_id))
        return spb_bad_field(reading, (spb_field){"spans", index, SPB_STR("trace_id")},
                             "16 bytes, not all zero");
    if (!decoded.span.id)
        return spb_bad_field(reading, (spb_field){"spans", index, SPB_STR("span_id")},
                             "8 bytes, not all zero");
    if (decoded.bad_parent)
        return spb_bad_field(reading, (spb_field){"spans", index, SPB_STR("parent_span_id")},
                             "8 bytes or empty");
    spb_add_tracer_span(reading->arena, spb_fragment_with_id(reading, &decoded.trace_id), &decoded.span);
    return SPB_OK;
}

static bool read_scope(spb_arena *arena, spb_str message, spb_emitter *emitter) {
    for (spb_wire_field field; spb_take_field(&message, &field);) {
        if (tag_of(&field) == BYTES(OTLP_SCOPE_NAME))
            emitter->scope_name = text_of(arena, &field);
        else if (tag_of(&field) == BYTES(OTLP_SCOPE_VERSION))
            emitter->scope_version = text_of(arena, &field);
        else if (!read_attr_field(arena, &field, OTLP_SCOPE_ATTRIBUTES, &emitter->scope_attrs))
            return false;
    }
    return !message.len;
}

static bool read_scope_spans(spb_reading *reading, spb_str message, const spb_emitter *resource) {
    spb_emitter *emitter = spb_arena_clone(reading->arena, resource, sizeof *resource);
    uint32_t index = 0;
    for (spb_wire_field field; emitter && spb_take_field(&message, &field);) {
        if (tag_of(&field) == BYTES(OTLP_GROUP_MEMBERS))
            reading->broken_parts += read_span(reading, field.bytes, emitter, index++) != SPB_OK;
        else if (tag_of(&field) == BYTES(OTLP_GROUP_SCHEMA_URL))
            emitter->scope_schema_url = text_of(reading->arena, &field);
        else if (tag_of(&field) == BYTES(OTLP_GROUP_OWNER) &&
                 !read_scope(reading->arena, field.bytes, emitter))
            return false;
    }
    return !message.len;
}

static bool read_resource(spb_arena *arena, spb_str message, spb_attrs *attrs) {
    for (spb_wire_field field; spb_take_field(&message, &field);)
        if (!read_attr_field(arena, &field, OTLP_RESOURCE_ATTRIBUTES, attrs))
            return false;
    return !message.len;
}

/* Fields come in any order, so the resource is read in a pass of its own. */
static bool read_resource_spans(spb_reading *reading, spb_str message) {
    spb_emitter resource = {0};
    spb_wire_field field;
    for (spb_str rest = message; spb_take_field(&rest, &field);) {
        if (tag_of(&field) == BYTES(OTLP_GROUP_SCHEMA_URL))
            resource.resource_schema_url = text_of(reading->arena, &field);
        else if (tag_of(&field) == BYTES(OTLP_GROUP_OWNER) &&
                 !read_resource(reading->arena, field.bytes, &resource.resource))
            return false;
    }
    while (spb_take_field(&message, &field))
        if ((tag_of(&field) == BYTES(OTLP_GROUP_MEMBERS) || tag_of(&field) == BYTES(LIBRARY_SPANS)) &&
            !read_scope_spans(reading, field.bytes, &resource))
            return false;
    return !message.len;
}

spb_status spb_decode_request(spb_reading *reading, spb_str request) {
    bool sound = true;
    /* The parts of one trace are joined whichever encoding brought each. */
    reading->format = &spb_otlp_format;
    for (spb_wire_field field; sound && spb_take_field(&request, &field);)
        sound = tag_of(&field) != BYTES(OTLP_REQUEST_RESOURCES) || read_resource_spans(reading, field.bytes);
    if (reading->arena->failed)
        return spb_fail_memory(reading->error);
    if (!sound || request.len)
        return spb_fail(reading->error, SPB_ERR_INPUT,
                        "this is no OTLP trace request in protobuf, or it is damaged; export it again");
    return SPB_OK;
}
