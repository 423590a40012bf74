/* Our wire writer against protobuf-c, on random values. */
#include "genai/attrs.h"
#include "opentelemetry/proto/collector/trace/v1/trace_service.pb-c.h"
#include "otlp/encode.h"
#include "otlp/slice.h"
#include "unit.h"

typedef Opentelemetry__Proto__Collector__Trace__V1__ExportTraceServiceRequest request;
typedef Opentelemetry__Proto__Trace__V1__ScopeSpans scope_spans;
typedef Opentelemetry__Proto__Common__V1__AnyValue any_value;

enum {
    SPANS = 12,
    ATTRS = 5
};

/* The lengths are those around which a length prefix grows. */
static spb_str random_text(spb_arena *arena, uint64_t *seed) {
    static const size_t lengths[] = {0, 0, 8, 100, 120, 16375};
    size_t len = lengths[random_below(seed, SPB_COUNT(lengths))] + random_below(seed, 16);
    char *text = spb_arena_alloc(arena, len);
    memset(text, 'a' + (int)random_below(seed, 26), len);
    return (spb_str){text, len};
}

static spb_value random_value(spb_arena *arena, uint64_t *seed, int depth) {
    spb_builder entries = {0};
    spb_type type = (spb_type)random_below(seed, depth ? SPB_MAP + 1 : SPB_ARRAY);
    for (size_t count = type >= SPB_ARRAY ? random_below(seed, 4) : 0; count > 0; count--) {
        if (type == SPB_MAP)
            spb_push_member(arena, &entries, random_text(arena, seed), random_value(arena, seed, depth - 1));
        else
            spb_push_item(arena, &entries, random_value(arena, seed, depth - 1));
    }
    int64_t number = (int64_t)(next_random(seed) >> random_below(seed, 64));
    spb_str text = random_text(arena, seed);
    const spb_value choices[] = {
        spb_null,         spb_bool(number & 1), spb_int(number),           spb_double((double)number / 7),
        spb_string(text), spb_bytes(text),      spb_built_array(&entries), spb_built_map(&entries)};
    return choices[type];
}

static void assert_same(const any_value *found, const spb_value *expected) {
    static const int cases[] = {0,
                                OTLP_ANY_BOOL,
                                OTLP_ANY_INT,
                                OTLP_ANY_DOUBLE,
                                OTLP_ANY_STRING,
                                OTLP_ANY_BYTES,
                                OTLP_ANY_ARRAY,
                                OTLP_ANY_MAP};
    spb_str text = {expected->as.text, expected->count};
    assert_int_equal(found->value_case, cases[expected->type]);
    assert_true(expected->type != SPB_BOOL || found->bool_value == expected->as.boolean);
    assert_true(expected->type != SPB_INT || found->int_value == expected->as.integer);
    assert_true(expected->type != SPB_DOUBLE || found->double_value == expected->as.real);
    assert_true(expected->type != SPB_STRING || spb_str_eq(spb_cstr(found->string_value), text));
    assert_true(expected->type != SPB_BYTES ||
                spb_str_eq((spb_str){(const char *)found->bytes_value.data, found->bytes_value.len}, text));
    if (!spb_is_container(expected))
        return;
    bool map = expected->type == SPB_MAP;
    assert_int_equal(map ? found->kvlist_value->n_values : found->array_value->n_values, expected->count);
    for (uint32_t i = 0; i < expected->count; i++) {
        assert_true(!map ||
                    spb_str_eq(spb_cstr(found->kvlist_value->values[i]->key), expected->as.members[i].key));
        assert_same(map ? found->kvlist_value->values[i]->value : found->array_value->values[i],
                    spb_child(expected, i));
    }
}

static void assert_holds(const spb_buffer *bytes, const spb_span *spans, size_t count) {
    request *found = opentelemetry__proto__collector__trace__v1__export_trace_service_request__unpack(
        NULL, bytes->len, (const uint8_t *)bytes->data);
    const spb_span *expected = spans;
    assert_non_null(found);
    for (size_t group = 0; group < found->n_resource_spans; group++) {
        const scope_spans *scope = found->resource_spans[group]->scope_spans[0];
        for (size_t i = 0; i < scope->n_spans; i++, expected++) {
            assert_true(spb_str_eq(spb_cstr(scope->scope->name), expected->emitter->scope_name));
            assert_int_equal(spb_load_big_endian(scope->spans[i]->span_id.data), expected->id);
            assert_int_equal(scope->spans[i]->end_time_unix_nano, expected->end);
            assert_true(spb_str_eq(spb_cstr(scope->spans[i]->name), expected->name));
            assert_int_equal(scope->spans[i]->n_attributes, ATTRS);
            for (size_t k = 0; k < ATTRS; k++) {
                assert_true(spb_str_eq(spb_cstr(scope->spans[i]->attributes[k]->key + sizeof "site"),
                                       spb_attr_name(&expected->attrs.items[k])));
                assert_same(scope->spans[i]->attributes[k]->value, &expected->attrs.items[k].value);
            }
        }
    }
    assert_int_equal(expected - spans, count);
    opentelemetry__proto__collector__trace__v1__export_trace_service_request__free_unpacked(found, NULL);
}

static void requests_and_their_slices_decode_to_what_was_encoded(void **unused) {
    static const spb_emitter emitters[] = {{.scope_name = SPB_STR_INIT("one")},
                                           {.scope_name = SPB_STR_INIT("two")}};
    (void)unused;
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round << 32;
        spb_arena arena = {0};
        spb_trace trace = {.id = {{1}}};
        for (int i = 0; i < SPANS; i++) {
            spb_span *span = spb_trace_add_span(&arena, &trace);
            *span = (spb_span){.id = next_random(&seed),
                               .end = (int64_t)(next_random(&seed) >> 1),
                               .name = random_text(&arena, &seed),
                               .emitter = &emitters[random_below(&seed, 2)]};
            for (int k = 0; k < ATTRS; k++)
                spb_add_attr(
                    &arena, &span->attrs,
                    spb_site_attr(random_text(&arena, &seed), SPB_METADATA, random_value(&arena, &seed, 3)));
        }
        spb_buffer whole = {0}, slice = {0};
        assert_int_equal(spb_encode(&whole, &(spb_cleared){&trace, SPB_STR("site.")}, SPB_TRACES), SPANS);
        assert_holds(&whole, trace.spans, SPANS);
        size_t first = random_below(&seed, SPANS), count = 1 + random_below(&seed, SPANS - first);
        spb_slice_request(&slice, spb_buffer_view(&whole), (uint32_t)first, (uint32_t)count);
        assert_holds(&slice, trace.spans + first, count);
        spb_buffer_free(&whole);
        spb_buffer_free(&slice);
        spb_arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_and_their_slices_decode_to_what_was_encoded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
