#include "serve/request.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/time.h"
#include "base/utf8.h"
#include "formats/step_line.h"
#include "otlp/wire.h"
#include "pipeline/source.h"
#include "serve/intake.h"

enum {
    /* All bodies together may take this much, or two of the largest. */
    LEAST_BODY_MEMORY = 32 << 20,
    LARGEST_RESERVATION = 1 << 20,
    GZIP_OR_ZLIB = 15 + 32,
    INFLATED_AT_ONCE = 32 << 10,
    MEMBER_HEADER_SIZE = 512 /* As in tar, so that empty members count. */
};

static const char *const route_names[] = {"OTLP request", "OTLP request", "/v1/records", "/v1/feedback"};

void serve_refuse(serve_bridge *bridge, serve_request *request, serve_code code, const char *format, ...) {
    if (request->code != SERVE_OK)
        return;
    request->code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request->message, sizeof request->message, format, arguments);
    va_end(arguments);
    serve_count(bridge,
                code == SERVE_TOO_LARGE         ? SERVE_N_TOO_LARGE
                : code == SERVE_UNAVAILABLE     ? SERVE_N_UNAVAILABLE
                : code == SERVE_UNAUTHENTICATED ? SERVE_N_UNAUTHENTICATED
                : code == SERVE_FORBIDDEN       ? SERVE_N_FORBIDDEN
                                                : SERVE_N_INVALID,
                1);
    if (code != SERVE_INVALID) /* The intake has said what is wrong with data. */
        serve_complain(bridge, "refused a request: %s", request->message);
}

static void check_size(serve_bridge *bridge, serve_request *request, uint64_t size) {
    if (size > (uint64_t)bridge->options->max_body)
        serve_refuse(bridge, request, SERVE_TOO_LARGE,
                     "the body is larger than %" PRId64 " bytes (--max-body-size); send less at once",
                     bridge->options->max_body);
}

void serve_request_reserve(serve_bridge *bridge, serve_request *request, uint64_t size) {
    check_size(bridge, request, size);
    if (request->code == SERVE_OK && size <= LARGEST_RESERVATION)
        spb_buffer_reserve(&request->body, size + SPB_JSON_PADDING);
}

void serve_request_free(serve_bridge *bridge, serve_request *request) {
    atomic_fetch_sub(&bridge->buffered, request->charged);
    request->charged = 0;
    spb_buffer_free(&request->body);
}

void serve_request_add(serve_bridge *bridge, serve_request *request, spb_str bytes) {
    int64_t size = (int64_t)bytes.len, two_bodies = 2 * bridge->options->max_body;
    check_size(bridge, request, request->body.len + bytes.len);
    if (request->code == SERVE_OK) {
        request->charged += size;
        if (atomic_fetch_add(&bridge->buffered, size) + size >
            (two_bodies > LEAST_BODY_MEMORY ? two_bodies : LEAST_BODY_MEMORY))
            serve_refuse(bridge, request, SERVE_UNAVAILABLE, "too many large requests are under way");
        else if (spb_buffer_reserve(&request->body, bytes.len + SPB_JSON_PADDING))
            spb_buffer_add_str(&request->body, bytes);
        else
            serve_refuse(bridge, request, SERVE_UNAVAILABLE, "out of memory");
    }
    if (request->code != SERVE_OK)
        serve_request_free(bridge, request);
}

static void inflate_body(serve_bridge *bridge, serve_request *request) {
    spb_buffer packed = request->body;
    z_stream stream = {.next_in = (const Bytef *)packed.data, .avail_in = (uInt)packed.len};
    char piece[INFLATED_AT_ONCE];
    int code = inflateInit2(&stream, GZIP_OR_ZLIB);
    request->body = (spb_buffer){0};
    while (code == Z_OK && request->code == SERVE_OK) {
        stream.next_out = (Bytef *)piece;
        stream.avail_out = sizeof piece;
        code = inflate(&stream, Z_NO_FLUSH);
        serve_request_add(bridge, request, (spb_str){piece, sizeof piece - stream.avail_out});
        if (code == Z_STREAM_END && stream.avail_in)
            code = inflateReset(&stream); /* gzip members may follow each other. */
    }
    if (code == Z_MEM_ERROR)
        serve_refuse(bridge, request, SERVE_UNAVAILABLE, "out of memory");
    else if (code != Z_STREAM_END)
        serve_refuse(bridge, request, SERVE_INVALID, "the compressed body is damaged or cut short");
    inflateEnd(&stream);
    spb_buffer_free(&packed);
}

static void read_otlp(serve_intake *intake, serve_request *request) {
    spb_str text = spb_buffer_view(&request->body);
    bool json = request->route == SERVE_OTLP_JSON;
    memset(request->body.data + text.len, 0, SPB_JSON_PADDING);
    if (json)
        spb_str_strip(&text, SPB_STR("\xEF\xBB\xBF"));
    spb_record record = {json ? SPB_RECORD_JSON : SPB_RECORD_PROTOBUF,
                         text,
                         route_names[request->route],
                         json,
                         spb_now(),
                         true};
    serve_intake_read(intake, &record, spb_format_named(SPB_STR("otlp")), true);
}

/* The body may be an archive. This pass keeps nothing, so a bomb is refused before it takes any memory, and
 * members that the reading would pass over count too. Damage is left for the reading to report. */
static void check_unpacked_size(serve_bridge *bridge, serve_request *request) {
    atomic_int_fast64_t consumed = 0;
    spb_unpacker *unpacker = spb_unpacker_new(&consumed);
    spb_member_stream member;
    spb_error error;
    char piece[INFLATED_AT_ONCE];
    uint64_t size = 0;
    spb_status status = unpacker ? SPB_OK : SPB_ERR_MEMORY;
    if (unpacker)
        spb_unpacker_start(unpacker,
                           &(spb_raw_input){.name = "", .fd = -1, .bytes = spb_buffer_view(&request->body)});
    while (status != SPB_ERR_MEMORY && request->code == SERVE_OK) {
        status = spb_unpacker_next(unpacker, &member, &error);
        if (!member.name)
            break;
        size += member.in_archive ? MEMBER_HEADER_SIZE : 0;
        for (size_t got = 1; got && status == SPB_OK && request->code == SERVE_OK;) {
            status = spb_unpacker_read(unpacker, piece, sizeof piece, &got, &error);
            check_size(bridge, request, size += got);
        }
    }
    if (status == SPB_ERR_MEMORY)
        serve_refuse(bridge, request, SERVE_UNAVAILABLE, "out of memory");
    spb_unpacker_free(unpacker);
}

static void read_records(serve_intake *intake, serve_request *request) {
    spb_raw_input input = {.name = route_names[request->route],
                           .fd = -1,
                           .modified = spb_now(),
                           .bytes = spb_buffer_view(&request->body)};
    spb_source *source = spb_source_new(&(spb_source_options){.input = &input});
    spb_chunk chunk = {0};
    spb_counters of_files = {0};
    if (!source)
        (void)spb_fail_memory(&intake->failure);
    while (!chunk.last && intake->failure.status == SPB_OK &&
           spb_source_fill(source, &chunk, &of_files, &intake->failure) == SPB_OK)
        for (uint32_t i = 0; i < chunk.count; i++)
            serve_intake_read(intake, &chunk.records[i],
                              request->route == SERVE_FEEDBACK ? &spb_feedback_format : NULL, false);
    spb_chunk_free(&chunk);
    spb_source_free(source);
}

static void commit(serve_intake *intake, serve_request *request) {
    serve_bridge *bridge = intake->bridge;
    const spb_problem *problem = &intake->problem;
    char line[SPB_NUMBER_TEXT + 8] = "";
    spb_error error;
    if (serve_intake_commit(intake, &error) != SPB_OK) {
        serve_refuse(bridge, request, SERVE_UNAVAILABLE, "%s", error.message);
        return;
    }
    if (problem->error.status == SPB_OK)
        return;
    if (problem->line)
        snprintf(line, sizeof line, "line %" PRIu64 ": ", problem->line);
    if (!intake->has_traces) {
        serve_refuse(bridge, request, SERVE_INVALID, "%s%s", line, problem->error.message);
        return;
    }
    request->rejected = intake->worker.counters.n[SPB_N_RECORDS_UNREADABLE];
    snprintf(request->message, sizeof request->message, "%s%s", line, problem->error.message);
}

void serve_request_finish(serve_bridge *bridge, serve_request *request) {
    /* A posted .gz file says so only in its first bytes. */
    request->compressed |= request->route > SERVE_OTLP_JSON &&
                           spb_str_starts(spb_buffer_view(&request->body), SPB_STR("\x1F\x8B"));
    if (request->code == SERVE_OK && request->compressed && request->body.len)
        inflate_body(bridge, request);
    if (request->code == SERVE_OK && request->route > SERVE_OTLP_JSON && request->body.len)
        check_unpacked_size(bridge, request);
    if (request->code == SERVE_OK && (request->body.len || request->route == SERVE_FEEDBACK)) {
        serve_intake *intake = serve_intake_take(bridge);
        (request->route <= SERVE_OTLP_JSON ? read_otlp : read_records)(intake, request);
        commit(intake, request);
        serve_intake_return(intake);
    }
    serve_request_free(bridge, request);
    /* Protobuf and JSON take UTF-8 only, and a message may name a file or be cut in a character. */
    request->message[spb_utf8_valid_length(spb_cstr(request->message))] = '\0';
    serve_count(bridge, SERVE_N_ACCEPTED, request->code == SERVE_OK);
}

/* Status and ExportTracePartialSuccess both start with a number and a message; Any and RetryInfo have the
 * fields below. */
enum {
    NUMBER = 1,
    MESSAGE,
    STATUS_DETAILS,
    PARTIAL_SUCCESS = 1,
    ANY_TYPE = 1,
    ANY_VALUE = 2,
    RETRY_DELAY = 1,
    DURATION_SECONDS = 1
};

static void write_retry_info(spb_buffer *out) {
    size_t any = spb_open_message(out, STATUS_DETAILS);
    spb_write_text(out, ANY_TYPE, SPB_STR("type.googleapis.com/google.rpc.RetryInfo"));
    size_t info = spb_open_message(out, ANY_VALUE), delay = spb_open_message(out, RETRY_DELAY);
    spb_write_varint(out, DURATION_SECONDS, SERVE_RETRY_SECONDS);
    spb_close_message(out, delay);
    spb_close_message(out, info);
    spb_close_message(out, any);
}

void serve_write_answer(const serve_request *request, spb_buffer *out) {
    bool success = request->code == SERVE_OK;
    if (success && !request->rejected)
        return;
    size_t partial = success ? spb_open_message(out, PARTIAL_SUCCESS) : 0;
    spb_write_varint(out, NUMBER, success ? (uint64_t)request->rejected : request->code);
    spb_write_text(out, MESSAGE, spb_cstr(request->message));
    if (success)
        spb_close_message(out, partial);
    if (request->code == SERVE_UNAVAILABLE)
        write_retry_info(out);
}
