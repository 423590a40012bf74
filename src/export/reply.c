#include "export/reply.h"

#include <cjson/cJSON.h>
#include <curl/curl.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/number.h"
#include "base/time.h"
#include "base/utf8.h"
#include "google/rpc/status.pb-c.h"
#include "opentelemetry/proto/collector/trace/v1/trace_service.pb-c.h"

#define LONGEST_DELAY (365 * SPB_DAY)

void spb_set_reply(spb_reply *reply, spb_outcome outcome, const char *cause_format, ...) {
    *reply = (spb_reply){.outcome = outcome, .delay = -1};
    va_list arguments;
    va_start(arguments, cause_format);
    vsnprintf(reply->cause, sizeof reply->cause, cause_format, arguments);
    va_end(arguments);
}

static void set_message(spb_arena *arena, spb_reply *reply, spb_str text) {
    text = spb_utf8_repair(arena, spb_str_head(spb_str_trim(text), 2 * sizeof reply->message));
    *spb_put(reply->message, spb_utf8_prefix(text, SIZE_MAX, sizeof reply->message - 1)) = '\0';
}

static void *allocate(void *arena, size_t size) {
    return spb_arena_alloc(arena, size);
}

static void leave_to_arena(void *arena, void *memory) {
    (void)arena;
    (void)memory;
}

/* NULL if the bytes are no such message. None of the messages read here can nest without end. */
static const void *unpack(spb_arena *arena, const ProtobufCMessageDescriptor *type, spb_str bytes) {
    ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};
    return bytes.len ? protobuf_c_message_unpack(type, &allocator, bytes.len, (const uint8_t *)bytes.ptr)
                     : NULL;
}

static int64_t delay_of(int64_t seconds, int64_t nanoseconds) {
    if (seconds < 0)
        return 0;
    return seconds > LONGEST_DELAY / SPB_SECOND ? LONGEST_DELAY
                                                : seconds * SPB_SECOND + (nanoseconds > 0 ? nanoseconds : 0);
}

/* Reads a google.rpc.Status for its message and its RetryInfo. */
static bool read_status(spb_arena *arena, spb_str bytes, spb_reply *reply) {
    const Google__Rpc__Status *status = unpack(arena, &google__rpc__status__descriptor, bytes);
    if (!status)
        return false;
    if (!reply->message[0])
        set_message(arena, reply, spb_cstr(status->message));
    for (size_t i = 0; i < status->n_details; i++) {
        const Google__Rpc__Status__Any *detail = status->details[i];
        if (!spb_str_ends(spb_cstr(detail->type_url), SPB_STR("/google.rpc.RetryInfo")))
            continue;
        const Google__Rpc__RetryInfo *info =
            unpack(arena, &google__rpc__retry_info__descriptor,
                   (spb_str){(const char *)detail->value.data, detail->value.len});
        reply->delay =
            info && info->retry_delay ? delay_of(info->retry_delay->seconds, info->retry_delay->nanos) : 0;
    }
    return status->message[0] || status->n_details;
}

/* The response for logs has the same fields. */
static void read_protobuf_response(spb_arena *arena, spb_str body, spb_reply *reply) {
    const Opentelemetry__Proto__Collector__Trace__V1__ExportTraceServiceResponse *response = unpack(
        arena, &opentelemetry__proto__collector__trace__v1__export_trace_service_response__descriptor, body);
    if (response && response->partial_success) {
        reply->rejected = response->partial_success->rejected_spans;
        set_message(arena, reply, spb_cstr(response->partial_success->error_message));
    }
}

static const cJSON *json_member(const cJSON *object, const char *const *names) {
    const cJSON *found = NULL;
    for (; !found && *names; names++)
        found = cJSON_GetObjectItemCaseSensitive(object, *names);
    return found;
}

#define MEMBER(object, ...) json_member((object), (const char *const[]){__VA_ARGS__, NULL})

static bool read_json(spb_arena *arena, spb_str body, spb_reply *reply) {
    cJSON *root =
        spb_str_starts(spb_str_trim(body), SPB_STR("{")) ? cJSON_ParseWithLength(body.ptr, body.len) : NULL;
    if (!root)
        return false;
    const cJSON *partial = MEMBER(root, "partialSuccess", "partial_success");
    const cJSON *count =
        MEMBER(partial, "rejectedSpans", "rejected_spans", "rejectedLogRecords", "rejected_log_records");
    const cJSON *text = reply->outcome == SPB_ACCEPTED ? MEMBER(partial, "errorMessage", "error_message")
                                                       : MEMBER(root, "message", "detail", "error");
    if (cJSON_IsNumber(count))
        reply->rejected = count->valueint;
    else
        spb_parse_int(spb_cstr(cJSON_GetStringValue(count)), &reply->rejected);
    set_message(arena, reply,
                cJSON_IsString(text) || reply->outcome == SPB_ACCEPTED ? spb_cstr(cJSON_GetStringValue(text))
                                                                       : body);
    cJSON_Delete(root);
    return true;
}

/* Seconds or an HTTP date; -1 for anything else. */
static int64_t parse_retry_after(spb_arena *arena, spb_str text) {
    double seconds;
    text = spb_str_trim(text);
    if (spb_parse_double(text, &seconds))
        return seconds < 0                             ? -1
               : seconds * 1e9 > (double)LONGEST_DELAY ? LONGEST_DELAY
                                                       : (int64_t)(seconds * 1e9);
    time_t date = text.len ? curl_getdate(spb_arena_copy(arena, text).ptr, NULL) : -1;
    int64_t now = spb_now();
    return date < 0 ? -1 : delay_of(date - now / SPB_SECOND - 1, SPB_SECOND - now % SPB_SECOND);
}

static bool says_too_large(const spb_reply *reply) {
    spb_str message = spb_cstr(reply->message);
    return spb_str_icontains(message, SPB_STR("too large")) ||
           spb_str_icontains(message, SPB_STR("larger than"));
}

static spb_outcome http_outcome(long status) {
    if (status >= 200 && status < 300)
        return SPB_ACCEPTED;
    if (status == 429 || (status >= 502 && status <= 504))
        return SPB_RETRY;
    if (status == 401 || status == 403 || status == 407)
        return SPB_DENIED;
    if (status < 400 || status == 404 || status == 405 || status == 415)
        return SPB_MISDIRECTED;
    return status == 413 ? SPB_TOO_LARGE : status == 400 || status == 422 ? SPB_BAD_DATA : SPB_REFUSED;
}

void spb_read_http_answer(spb_arena *arena, const spb_http_answer *answer, spb_reply *reply) {
    spb_set_reply(reply, http_outcome(answer->status), "HTTP %ld", answer->status);
    reply->from_backend = true;
    bool page = spb_str_istarts(answer->content_type, SPB_STR("text/html")),
         text = spb_str_istarts(answer->content_type, SPB_STR("text/"));
    if (page && reply->outcome == SPB_ACCEPTED && spb_str_trim(answer->body).len) {
        /* Some servers label every answer as HTML, an OTLP one too. */
        if (!read_json(arena, answer->body, reply))
            spb_set_reply(reply, SPB_MISDIRECTED,
                          "HTTP %ld with a web page, such as a login page, in place of an OTLP answer; check "
                          "the endpoint and the credentials",
                          answer->status);
    } else if (!page && !read_json(arena, answer->body, reply)) {
        if (reply->outcome == SPB_ACCEPTED && !text)
            read_protobuf_response(arena, answer->body, reply);
        else if (reply->outcome != SPB_ACCEPTED && (text || !read_status(arena, answer->body, reply)))
            set_message(arena, reply, answer->body);
    }
    int64_t delay = parse_retry_after(arena, answer->retry_after);
    reply->delay = delay >= 0 ? delay : reply->delay;
    reply->unanswered = answer->status == 502 || answer->status == 504;
    if (reply->outcome == SPB_BAD_DATA && says_too_large(reply))
        reply->outcome = SPB_TOO_LARGE;
}

void spb_read_grpc_answer(spb_arena *arena, const spb_grpc_answer *answer, spb_reply *reply) {
    enum {
        OK,
        CANCELLED,
        UNKNOWN,
        DEADLINE_EXCEEDED = 4,
        UNAVAILABLE = 14
    };
    static const struct {
        const char *name;
        spb_outcome outcome;
    } codes[] = {{"OK", SPB_ACCEPTED},
                 {"CANCELLED", SPB_RETRY},
                 {"UNKNOWN", SPB_REFUSED},
                 {"INVALID_ARGUMENT", SPB_BAD_DATA},
                 {"DEADLINE_EXCEEDED", SPB_RETRY},
                 {"NOT_FOUND", SPB_MISDIRECTED},
                 {"ALREADY_EXISTS", SPB_REFUSED},
                 {"PERMISSION_DENIED", SPB_DENIED},
                 {"RESOURCE_EXHAUSTED", SPB_TOO_LARGE},
                 {"FAILED_PRECONDITION", SPB_REFUSED},
                 {"ABORTED", SPB_RETRY},
                 {"OUT_OF_RANGE", SPB_RETRY},
                 {"UNIMPLEMENTED", SPB_MISDIRECTED},
                 {"INTERNAL", SPB_REFUSED},
                 {"UNAVAILABLE", SPB_RETRY},
                 {"DATA_LOSS", SPB_RETRY},
                 {"UNAUTHENTICATED", SPB_DENIED}};
    int code = answer->code >= 0 && answer->code < (int)SPB_COUNT(codes) ? answer->code : UNKNOWN;
    spb_set_reply(reply, codes[code].outcome, "gRPC %d %s", answer->code, codes[code].name);
    reply->from_backend = true;
    if (code == OK) {
        read_protobuf_response(arena, answer->body, reply);
        return;
    }
    set_message(arena, reply, answer->message);
    read_status(arena, answer->details, reply);
    if (reply->outcome == SPB_TOO_LARGE && reply->delay >= 0)
        reply->outcome = SPB_RETRY;
    reply->timed_out = code == DEADLINE_EXCEEDED;
    reply->unanswered =
        (code == CANCELLED || code == DEADLINE_EXCEEDED || code == UNAVAILABLE) && reply->delay < 0;
}
