/* The target behind every reader: input to cleared spans, and those decoded by protobuf-c and simdjson. */
#include "base/ids.h"
#include "fuzz.h"
#include "opentelemetry/proto/collector/trace/v1/trace_service.pb-c.h"
#include "otlp/encode.h"
#include "otlp/to_json.h"
#include "pipeline/run.h"
#include "json/simd_parser.h"

void fuzz_require_json(spb_str text) {
    static spb_simd_parser *parser;
    spb_arena arena = {0};
    spb_value value;
    parser = parser ? parser : spb_simd_parser_new();
    REQUIRE(spb_simd_parse(parser, text, false, &arena, &value) == SPB_SIMD_OK);
    spb_arena_free(&arena);
}

static void check_span(const Opentelemetry__Proto__Trace__V1__Span *span, spb_table *ids, spb_arena *arena) {
    REQUIRE(span->trace_id.len == 16 && span->span_id.len == 8 && spb_load_big_endian(span->span_id.data));
    REQUIRE(spb_load_big_endian(span->trace_id.data) || spb_load_big_endian(span->trace_id.data + 8));
    REQUIRE(span->start_time_unix_nano <= INT64_MAX && span->end_time_unix_nano <= INT64_MAX);
    int *seen = spb_table_ensure(ids, arena, (spb_str){(const char *)span->span_id.data, 8}, sizeof *seen);
    REQUIRE(seen && ++*seen == 1);
}

static spb_status check_trace(void *context, void *lane, spb_workspace *work, const spb_cleared *cleared,
                              spb_error *error) {
    (void)context, (void)lane, (void)error;
    for (int signal = SPB_SIGNAL_COUNT - 1; signal >= 0; signal--) {
        spb_buffer json = {0};
        spb_buffer_clear(&work->scratch);
        spb_encode(&work->scratch, cleared, (spb_signal)signal);
        spb_request_to_json(&json, spb_buffer_view(&work->scratch), (spb_signal)signal);
        fuzz_require_json(spb_buffer_view(&json));
        spb_buffer_free(&json);
    }
    Opentelemetry__Proto__Collector__Trace__V1__ExportTraceServiceRequest *request =
        opentelemetry__proto__collector__trace__v1__export_trace_service_request__unpack(
            NULL, work->scratch.len, (const uint8_t *)work->scratch.data);
    spb_table ids = {0};
    REQUIRE(request);
    for (size_t group = 0; group < request->n_resource_spans; group++)
        for (size_t i = 0; i < request->resource_spans[group]->scope_spans[0]->n_spans; i++)
            check_span(request->resource_spans[group]->scope_spans[0]->spans[i], &ids, &work->arena);
    REQUIRE(ids.count == cleared->trace->span_count);
    opentelemetry__proto__collector__trace__v1__export_trace_service_request__free_unpacked(request, NULL);
    return SPB_OK;
}

static void ignore_problem(void *context, const spb_problem *problem) {
    (void)context;
    REQUIRE(problem->file && problem->error.message[0]);
}

static void choose_options(spb_settings *settings, uint64_t bits) {
    spb_policy_options *policy = &settings->policy;
    policy->capture_content = bits % 4 != 0;
    policy->content_form = (bits >> 2 & 3) == 0 ? SPB_FORM_JSON_STRING : SPB_FORM_STRUCTURED;
    policy->limits.value_length = (bits >> 4 & 3) == 0 ? (int64_t)(bits >> 32 & 127) : SPB_UNSET;
    policy->limits.attributes = (bits >> 6 & 7) == 0 ? 4 : SPB_UNSET;
    policy->limits.span_bytes = (bits >> 9 & 7) == 0 ? 2000 : SPB_UNSET;
    policy->sample = (bits >> 12 & 7) == 0 ? 0.9 : SPB_UNSET;
    policy->id_salt = (bits >> 15 & 7) == 0 ? "salt" : NULL;
    policy->shift_to = (bits >> 18 & 7) == 0 ? INT64_C(1790000000000000000) : 0;
    settings->mapping.semconv = (bits >> 21 & 3) == 0;
    settings->mapping.names = (int)((bits >> 23 & 7) % 3);
}

void fuzz_pipeline(spb_str input, const char *format, const char *map_file) {
    spb_settings settings;
    spb_pipeline pipeline;
    spb_error error;
    spb_settings_init(&settings);
    settings.ignore_variables = true;
    settings.format = format;
    settings.map_file = map_file;
    settings.jobs = 1;
    settings.assembly_window = 1 << 16;
    choose_options(&settings, spb_hash(input, 0));
    REQUIRE(spb_settings_resolve(&settings, &(spb_reporter){0}, &error) == SPB_OK);
    spb_status status = spb_pipeline_open(&pipeline, &settings, (spb_reporter){0}, &error);
    REQUIRE(status == SPB_OK || (map_file && status == SPB_ERR_CONFIG));
    if (status == SPB_OK) {
        spb_raw_input raw = {
            .name = "input", .fd = -1, .modified = INT64_C(1780000000000000000), .bytes = input};
        spb_run_result result = {0};
        pipeline.tracks_origins = true;
        REQUIRE(spb_run(&pipeline, &(spb_run_options){.source.input = &raw, .on_problem = ignore_problem},
                        &(spb_sink){.take = check_trace}, &result, &error) == SPB_OK);
        REQUIRE(result.read_all);
        spb_run_result_free(&result);
    }
    spb_pipeline_close(&pipeline);
    spb_settings_free(&settings);
}
