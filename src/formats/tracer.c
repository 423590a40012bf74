#include "formats/tracer.h"

#include "base/encoding.h"
#include "base/number.h"
#include "model/tree.h"

void spb_add_tracer_span(spb_arena *arena, spb_trace *trace, const spb_span *span) {
    if (!trace || (trace->span_count == trace->span_capacity &&
                   !spb_trace_reserve(arena, trace, trace->span_count ? 1 : 4)))
        return;
    trace->foreign = true;
    trace->spans[trace->span_count++] = *span;
}

static bool from_decimal(spb_str text, uint8_t *bytes, size_t size) {
    memset(bytes, 0, size);
    for (size_t i = 0; i < text.len; i++) {
        if (!spb_is_digit(text.ptr[i]))
            return false;
        unsigned carry = (unsigned)(text.ptr[i] - '0');
        for (size_t k = size; k-- > 0; carry >>= 8) {
            carry += bytes[k] * 10U;
            bytes[k] = (uint8_t)carry;
        }
        if (carry)
            return false;
    }
    return true;
}

static bool from_short_hex(spb_str text, uint8_t *bytes, size_t size) {
    char padded[2 * sizeof(spb_trace_id)];
    if (text.len > 2 * size)
        return false;
    memset(padded, '0', sizeof padded);
    spb_put(padded + 2 * size - text.len, text);
    return spb_hex_decode((spb_str){padded, 2 * size}, bytes, size);
}

/* Hex is valid base64 too, so only the padding and the length tell. */
static bool from_base64(spb_arena *arena, spb_str text, uint8_t *bytes, size_t size) {
    spb_str decoded;
    if (text.len != (size + 2) / 3 * 4 || text.ptr[text.len - 1] != '=' ||
        !spb_base64_decode(arena, text, &decoded) || decoded.len != size)
        return false;
    memcpy(bytes, decoded.ptr, size);
    return true;
}

/* Undoes an id's spelling. False leaves text that has to be hashed. A missing id is all zero. */
static bool id_bytes(spb_arena *arena, spb_str *text, spb_id_spelling spelling, uint8_t *bytes, size_t size) {
    if (spb_str_strip(text, SPB_STR("0x")) || !text->len)
        spelling = SPB_IDS_UNPADDED;
    if (spelling == SPB_IDS_DECIMAL && from_decimal(*text, bytes, size))
        return true;
    return spb_hex_decode(*text, bytes, size) || from_base64(arena, *text, bytes, size) ||
           (spelling == SPB_IDS_UNPADDED && from_short_hex(*text, bytes, size));
}

static spb_span_id span_id_from(spb_arena *arena, const spb_trace_id *trace, const spb_value *value,
                                spb_id_spelling spelling) {
    uint8_t bytes[sizeof(spb_span_id)];
    spb_str text = spb_as_text(arena, value);
    if (id_bytes(arena, &text, spelling, bytes, sizeof bytes))
        return spb_load_big_endian(bytes);
    return spb_word_in(text, "none|null") ? 0 : spb_span_id_from_text(trace, text);
}

/* Gives the source's spelling if the id replaces it. */
static spb_str trace_id_from(spb_arena *arena, spb_source_ids ids, spb_trace_id *id) {
    spb_str source = spb_as_text(arena, ids.trace), text = source;
    if (!spb_str_strip(&text, SPB_STR("tr-")))
        spb_str_strip(&text, SPB_STR("trace_"));
    if (id_bytes(arena, &text, ids.spelling, id->bytes, sizeof id->bytes) || spb_trace_id_from_text(text, id))
        return SPB_STR("");
    return source;
}

spb_status spb_read_ids(spb_reading *reading, spb_field place, spb_source_ids ids, spb_span *span,
                        spb_trace **trace) {
    spb_trace_id id;
    spb_str replaced = trace_id_from(reading->arena, ids, &id);
    span->id = span_id_from(reading->arena, &id, ids.span, ids.spelling);
    span->parent = span_id_from(reading->arena, &id, ids.parent, ids.spelling);
    if (spb_trace_id_is_zero(&id) || !span->id) {
        place.name = place.list ? SPB_STR("") : SPB_STR("the record");
        return spb_bad_field(reading, place,
                             span->id ? "a span with a trace id that is not all zeros"
                                      : "a span with a span id that is not all zeros");
    }
    *trace = spb_fragment_with_id(reading, &id);
    if (!*trace)
        return SPB_ERR_MEMORY;
    (*trace)->source_id = replaced;
    return SPB_OK;
}

spb_link *spb_read_link(spb_arena *arena, spb_span *span, spb_source_ids ids) {
    spb_link *link = spb_span_add_link(arena, span);
    if (link) {
        trace_id_from(arena, ids, &link->trace_id);
        link->span_id = span_id_from(arena, &link->trace_id, ids.span, ids.spelling);
    }
    return link;
}

/* The number itself, or the position of the name's last word among `words`. 0 if it is neither. */
static int enumerated(const spb_value *value, const char *words, int last) {
    int64_t number;
    spb_str name = spb_text(value);
    size_t start = name.len;
    while (start && spb_is_alpha(name.ptr[start - 1]))
        start--;
    if (start < name.len)
        number = spb_word_index(spb_str_from(name, start), words);
    else if (!spb_as_int(value, &number))
        return 0;
    return number > 0 && number <= last ? (int)number : 0;
}

spb_span_kind spb_kind_from(const spb_value *value) {
    return (spb_span_kind)enumerated(value, "unspecified|internal|server|client|producer|consumer",
                                     SPB_KIND_CONSUMER);
}

spb_span_status spb_status_from(const spb_value *value) {
    return (spb_span_status)enumerated(value, "unset|ok|error", SPB_STATUS_ERROR);
}

uint32_t spb_count_from(const spb_value *value) {
    int64_t number = 0;
    return value->type != SPB_NULL && spb_as_int(value, &number) && number > 0 && number <= UINT32_MAX
               ? (uint32_t)number
               : 0;
}

static spb_value typed_value(spb_arena *arena, const spb_value *any);

static spb_member typed_pair(spb_arena *arena, const spb_value *pair) {
    static const spb_str names[] = {SPB_STR_INIT("key"), SPB_STR_INIT("value")};
    const spb_value *found[SPB_COUNT(names)];
    spb_pick(pair, names, SPB_COUNT(names), found);
    return (spb_member){spb_text(found[0]), typed_value(arena, found[1])};
}

static spb_value typed_container(spb_arena *arena, const spb_value *list, bool map) {
    spb_builder built = {0};
    for (uint32_t i = 0; i < spb_item_count(list); i++) {
        if (map) {
            spb_member member = typed_pair(arena, &list->as.items[i]);
            spb_push_member(arena, &built, member.key, member.value);
        } else {
            spb_push_item(arena, &built, typed_value(arena, &list->as.items[i]));
        }
    }
    return map ? spb_built_map(&built) : spb_built_array(&built);
}

static spb_value typed_double(const spb_value *value) {
    static const double special[] = {NAN, INFINITY, -INFINITY};
    double real;
    if (spb_as_double(value, &real))
        return spb_double(real);
    int index = spb_word_index(spb_text(value), "NaN|Infinity|-Infinity");
    return index < 0 ? *value : spb_double(special[index]);
}

/* An AnyValue. What is not of the type that it claims, or claims none, stays as it is written. */
static spb_value typed_value(spb_arena *arena, const spb_value *any) {
    enum {
        STRING,
        INT,
        DOUBLE,
        BOOL,
        ARRAY,
        MAP,
        BYTES,
        COUNT
    };
    static const spb_str names[COUNT] = {SPB_STR_INIT("stringValue"), SPB_STR_INIT("intValue"),
                                         SPB_STR_INIT("doubleValue"), SPB_STR_INIT("boolValue"),
                                         SPB_STR_INIT("arrayValue"),  SPB_STR_INIT("kvlistValue"),
                                         SPB_STR_INIT("bytesValue")};
    const spb_value *found[COUNT];
    if (any->type != SPB_MAP || spb_pick(any, names, COUNT, found))
        return *any;
    int type = STRING;
    while (type < COUNT && found[type]->type == SPB_NULL)
        type++;
    int64_t number;
    bool boolean;
    spb_str bytes;
    switch (type) {
    case STRING:
        return *found[type];
    case INT:
        return spb_as_int(found[type], &number) ? spb_int(number) : *found[type];
    case DOUBLE:
        return typed_double(found[type]);
    case BOOL:
        return spb_as_bool(found[type], &boolean) ? spb_bool(boolean) : *found[type];
    case ARRAY:
    case MAP:
        return typed_container(arena, spb_get(found[type], "values"), type == MAP);
    case BYTES:
        return spb_base64_decode(arena, spb_text(found[type]), &bytes) ? spb_bytes(bytes) : *found[type];
    default:
        return spb_null;
    }
}

void spb_add_tracer_attrs(spb_arena *arena, spb_attrs *attrs, const spb_value *source) {
    if (!spb_is_container(source) || !source->count || !spb_attrs_reserve(arena, attrs, source->count + 1))
        return;
    for (uint32_t i = 0; i < source->count; i++) {
        spb_member member =
            source->type == SPB_MAP ? source->as.members[i] : typed_pair(arena, &source->as.items[i]);
        /* OTLP can say "empty"; in a plain map, null says that there is no such attribute. */
        if (source->type == SPB_ARRAY || member.value.type != SPB_NULL)
            spb_add_foreign(arena, attrs, member.key, member.value);
    }
}

bool spb_read_otlp_tag(spb_span *span, spb_emitter *emitter, spb_str key, const spb_value *value) {
    if (spb_str_eq(key, SPB_STR("span.kind")) && spb_kind_from(value)) {
        span->kind = (uint8_t)spb_kind_from(value);
        return true;
    }
    if (spb_str_eq(key, SPB_STR("w3c.tracestate"))) {
        span->trace_state = spb_text(value);
        return true;
    }
    if (!spb_str_strip(&key, SPB_STR("otel.")))
        return false;
    if (spb_word_in(key, "scope.name|library.name"))
        emitter->scope_name = spb_text(value);
    else if (spb_word_in(key, "scope.version|library.version"))
        emitter->scope_version = spb_text(value);
    else if (spb_word_in(key, "status_code"))
        span->status = span->status == SPB_STATUS_ERROR ? span->status : (uint8_t)spb_status_from(value);
    else if (spb_word_in(key, "status_description"))
        span->status_message = spb_text(value);
    else
        return false;
    return true;
}

spb_status spb_read_microseconds(spb_reading *reading, spb_field start_field, const spb_value *start,
                                 const spb_value *duration, spb_span *span) {
    int64_t length = 0, number;
    if (spb_as_int(start, &number) && number >= 0 && number <= INT64_MAX / SPB_MICROSECOND)
        span->start = number * SPB_MICROSECOND;
    else
        SPB_TRY(spb_read_time(reading, start_field, start, &span->start));
    start_field.name = SPB_STR("duration");
    SPB_TRY(spb_read_duration(reading, start_field, duration, SPB_MICROSECOND, &length));
    span->end = spb_add_capped(span->start, length);
    return SPB_OK;
}

/* Only the scalars that resources are made of count as equal. */
static bool same_attrs(const spb_attrs *a, const spb_attrs *b) {
    for (uint32_t i = 0; a->count == b->count && a->items != b->items && i < a->count; i++) {
        const spb_value *left = &a->items[i].value, *right = &b->items[i].value;
        bool same = left->type == SPB_INT
                        ? left->as.integer == right->as.integer
                        : left->type == SPB_STRING && spb_str_eq(spb_text(left), spb_text(right));
        if (!same || left->type != right->type ||
            !spb_str_eq(spb_attr_name(&a->items[i]), spb_attr_name(&b->items[i])))
            return false;
    }
    return a->count == b->count;
}

static bool same_emitter(const spb_emitter *a, const spb_emitter *b) {
    return a && b && a->own == b->own && spb_str_eq(a->scope_name, b->scope_name) &&
           spb_str_eq(a->scope_version, b->scope_version) &&
           spb_str_eq(a->resource_schema_url, b->resource_schema_url) &&
           spb_str_eq(a->scope_schema_url, b->scope_schema_url) && same_attrs(&a->resource, &b->resource) &&
           same_attrs(&a->scope_attrs, &b->scope_attrs);
}

/* Until here, the `end` of a span without a start is its duration. */
static void place_undated(spb_arena *arena, spb_trace *trace) {
    spb_tree tree;
    int64_t earliest, latest;
    spb_trace_extent(trace, &earliest, &latest);
    trace->used_fallback_time |= !earliest;
    if (!spb_tree_build(arena, trace, &tree))
        return;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[tree.order[i]];
        uint32_t parent = tree.nodes[tree.order[i]].parent;
        if (span->start)
            continue;
        span->start = parent != SPB_NO_SPAN ? trace->spans[parent].start
                      : earliest            ? earliest
                                            : trace->fallback_time;
        span->end = spb_add_capped(span->start, span->end);
        for (uint32_t k = 0; k < span->event_count; k++)
            span->events[k].time = span->events[k].time ? span->events[k].time : span->start;
        spb_add(arena, &span->attrs, SPB_KEY_TIMING, SPB_CONSTANT("inferred"));
    }
}

void spb_finish_tracer_spans(spb_workspace *work, spb_trace *trace) {
    bool undated = false;
    for (uint32_t i = 0; i < trace->span_count; i++) {
        spb_span *span = &trace->spans[i];
        undated |= !span->start;
        if (i && same_emitter(span[-1].emitter, span->emitter))
            span->emitter = span[-1].emitter;
    }
    if (undated)
        place_undated(&work->arena, trace);
}
