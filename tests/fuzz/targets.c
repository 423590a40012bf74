/* The table of targets, and those that test one parser. */
#include <sys/mman.h>
#include <unistd.h>

#include "api/traceparent.h"
#include "base/file.h"
#include "base/time.h"
#include "base/utf8.h"
#include "export/credentials.h"
#include "export/reply.h"
#include "export/target.h"
#include "formats/format.h"
#include "fuzz.h"
#include "pipeline/settings.h"
#include "policy/redact.h"
#include "json/frame.h"

static bool is_utf8(spb_str text) {
    return spb_utf8_valid_length(text) == text.len;
}

/* A hash of the records found, with `step` more bytes to be had at each read. */
static uint64_t frame_all(spb_str input, size_t step) {
    spb_framer framer = {0};
    spb_str text = {input.ptr, 0};
    for (uint64_t found = 0, calls = 0;; calls++) {
        size_t unread = (size_t)(input.ptr + input.len - text.ptr) - text.len;
        spb_frame frame = spb_frame_next(&framer, &text, unread == 0);
        REQUIRE(calls < 4 * input.len + 8 && (unread || frame.kind != SPB_FRAME_NEED_MORE));
        if (frame.kind == SPB_FRAME_END)
            return found;
        if (frame.kind == SPB_FRAME_NEED_MORE)
            text.len += step < unread ? step : unread;
        else if (frame.kind == SPB_FRAME_RECORD)
            found = spb_hash(frame.text, found + frame.line);
    }
}

static void fuzz_framing(spb_workspace *work, spb_str input) {
    char *padded = spb_arena_zeroed(&work->arena, input.len + SPB_JSON_PADDING);
    spb_put(padded, input);
    REQUIRE(frame_all((spb_str){padded, input.len}, SIZE_MAX) ==
            frame_all((spb_str){padded, input.len}, 1 + input.len % 67));
    fuzz_pipeline(input, NULL, NULL);
}

/* After four bytes of length, which make it protobuf whatever else it looks like. */
static void fuzz_protobuf(spb_workspace *work, spb_str input) {
    char length[8];
    spb_store_big_endian(length, input.len);
    fuzz_pipeline(spb_arena_join(&work->arena, (spb_str){length + 4, 4}, input, SPB_STR("")), NULL, NULL);
}

/* The first line is the mapping file, and the rest its input. */
static void fuzz_map_file(spb_workspace *work, spb_str input) {
    spb_error error;
    int fd = memfd_create("map", 0);
    REQUIRE(spb_write_all(fd, "map", spb_str_split(&input, '\n'), &error) == SPB_OK);
    fuzz_pipeline(input, NULL, spb_arena_printf(&work->arena, "/proc/self/fd/%d", fd).ptr);
    close(fd);
}

static void check_reply(spb_reply *reply, spb_str request) {
    REQUIRE(is_utf8(spb_cstr(reply->message)) && reply->delay >= -1 && reply->delay <= 400 * SPB_DAY);
    spb_scrub_message(reply->message,
                      &(spb_list){&(spb_pair){SPB_STR("a"), SPB_STR("Bearer abcdefghi")}, 1, 1}, request);
    REQUIRE(is_utf8(spb_cstr(reply->message)));
}

/* Lines: a status, a content type, Retry-After; and then the body. */
static void fuzz_reply(spb_workspace *work, spb_str input) {
    spb_reply reply;
    int64_t status = 200;
    spb_parse_int(spb_str_head(spb_str_split(&input, '\n'), 3), &status);
    spb_str type = spb_str_split(&input, '\n'), retry_after = spb_str_split(&input, '\n');
    spb_read_http_answer(&work->arena, &(spb_http_answer){status, type, retry_after, input}, &reply);
    check_reply(&reply, type);
    spb_read_grpc_answer(&work->arena, &(spb_grpc_answer){(int)(status % 20), type, input, input}, &reply);
    check_reply(&reply, retry_after);
}

static void fuzz_time(spb_workspace *work, spb_str input) {
    char text[SPB_TIME_TEXT];
    int64_t time, again;
    (void)work;
    if (spb_parse_duration(input, &time))
        REQUIRE(time >= 0 && is_utf8(spb_cstr(spb_format_duration(text, time))));
    if (spb_parse_time(input, &time))
        REQUIRE(time >= 0 && (!spb_parse_time(spb_cstr(spb_format_time(text, time)), &again)
                                  ? strncmp(text, "2262", 4) == 0
                                  : again == time));
}

/* The input is the value of each variable that has a syntax. */
static void fuzz_headers(spb_workspace *work, spb_str input) {
    static const char *const names[] = {"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_RESOURCE_ATTRIBUTES",
                                        "OTEL_EXPORTER_OTLP_ENDPOINT"};
    spb_settings settings;
    spb_error error;
    spb_list headers = {0};
    for (size_t i = 0; i < SPB_COUNT(names); i++)
        setenv(names[i], spb_arena_copy(&work->arena, input).ptr, 1);
    spb_settings_init(&settings);
    settings.sends = true;
    settings.export.protocol = (int)(input.len % 2);
    if (spb_settings_resolve(&settings, &(spb_reporter){0}, &error) == SPB_OK) {
        spb_resolve_target(&settings.export, &work->arena, &(spb_target){0}, &error);
        spb_gather_headers(&settings.export, &work->arena, &headers, &error);
        for (uint32_t i = 0; i < settings.policy.resource.count; i++)
            REQUIRE(is_utf8(settings.policy.resource.items[i].key) &&
                    is_utf8(settings.policy.resource.items[i].value));
    }
    for (uint32_t i = 0; i < headers.count; i++)
        REQUIRE(strcspn(headers.items[i].key.ptr, "\r\n: ") == headers.items[i].key.len &&
                strcspn(headers.items[i].value.ptr, "\r\n") == headers.items[i].value.len);
    spb_settings_free(&settings);
}

static void fuzz_traceparent(spb_workspace *work, spb_str input) {
    char text[SPB_TRACEPARENT_SIZE];
    spb_context context, again;
    (void)work;
    REQUIRE(is_utf8(spb_checked_tracestate(input)));
    if (!spb_parse_traceparent(input, &context))
        return;
    REQUIRE(context.span_id && !spb_trace_id_is_zero(&context.trace_id));
    REQUIRE(spb_parse_traceparent(spb_cstr(spb_format_traceparent(text, &context)), &again));
    REQUIRE(again.span_id == context.span_id && spb_trace_id_eq(&again.trace_id, &context.trace_id) &&
            again.flags == context.flags);
}

static void fuzz_redaction(spb_workspace *work, spb_str input) {
    static spb_redaction rules;
    spb_error error;
    if (!rules.scanner.kinds)
        REQUIRE(spb_redaction_open(&rules, &(spb_list){0}, &(spb_list){0}, NULL, &error) == SPB_OK);
    spb_value text = spb_string(spb_utf8_repair(&work->arena, input)),
              parsed = spb_json_unwrap(&work->json, &work->arena, &text);
    spb_str redacted = spb_redact_text(&(spb_redactor){.rules = &rules, .work = work}, spb_text(&text));
    REQUIRE(is_utf8(redacted));
    text = spb_string(redacted);
    REQUIRE(!spb_is_container(&parsed) ||
            spb_json_unwrap(&work->json, &work->arena, &text).type == parsed.type);
}

static const struct {
    const char *name;
    void (*run)(spb_workspace *work, spb_str input);
} targets[] = {{"framing", fuzz_framing},     {"protobuf", fuzz_protobuf},
               {"map-file", fuzz_map_file},   {"reply", fuzz_reply},
               {"time", fuzz_time},           {"headers", fuzz_headers},
               {"redaction", fuzz_redaction}, {"traceparent", fuzz_traceparent}};

void fuzz_list_targets(void) {
    for (size_t i = 0; i < SPB_COUNT(targets); i++)
        puts(targets[i].name);
    for (size_t i = 0; spb_format_at(i); i++)
        puts(spb_format_at(i)->name);
}

void fuzz_run(const char *target, spb_str input) {
    for (size_t i = 0; i < SPB_COUNT(targets); i++) {
        if (strcmp(targets[i].name, target) == 0) {
            spb_workspace work = {0};
            targets[i].run(&work, input);
            spb_workspace_free(&work);
            return;
        }
    }
    fuzz_pipeline(input, target, NULL);
}
