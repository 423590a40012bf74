/* OTLP/HTTP, records, feedback, health and metrics, through libmicrohttpd. */
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/time.h"
#include "serve/listener.h"
#include "serve/request.h"
#include "json/write.h"

#define PROTOBUF_TYPE "application/x-protobuf"
#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; version=0.0.4; charset=utf-8"

enum {
    CONNECTION_MEMORY = 64 << 10 /* Half of it is read at once. */
};

struct serve_http {
    serve_bridge *bridge;
    const serve_guard *guard;
    struct MHD_Daemon *daemon;
    atomic_int under_way;
};

typedef struct exchange {
    serve_request request;
    serve_http *listener;
    struct MHD_Connection *connection;
    unsigned status; /* 0 to go by the request's code. */
    bool in_protobuf, answered;
    const char *origin;  /* If it is an allowed one. */
    const char *methods; /* That the path allows. */
} exchange;

static spb_str header(const exchange *self, const char *name) {
    return spb_str_trim(spb_cstr(MHD_lookup_connection_value(self->connection, MHD_HEADER_KIND, name)));
}

static void add_headers(const exchange *self, struct MHD_Response *response, unsigned status) {
    char seconds[SPB_NUMBER_TEXT];
    snprintf(seconds, sizeof seconds, "%d", SERVE_RETRY_SECONDS);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", seconds);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", self->methods);
    if (atomic_load(&self->listener->bridge->stopping))
        MHD_add_response_header(response, "Connection", "close");
    if (self->origin) {
        MHD_add_response_header(response, "Access-Control-Allow-Origin", self->origin);
        MHD_add_response_header(response, "Access-Control-Allow-Methods", self->methods);
        MHD_add_response_header(response, "Access-Control-Allow-Headers",
                                "authorization, content-encoding, content-type");
        MHD_add_response_header(response, "Access-Control-Expose-Headers", "retry-after");
        MHD_add_response_header(response, "Vary", "Origin");
    }
}

/* Frees the body. */
static enum MHD_Result respond(exchange *self, unsigned status, const char *type, spb_buffer *body) {
    struct MHD_Response *response =
        body->status == SPB_OK ? MHD_create_response_from_buffer(body->len, body->data, MHD_RESPMEM_MUST_COPY)
                               : NULL;
    spb_buffer_free(body);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", type);
    add_headers(self, response, status);
    enum MHD_Result result = MHD_queue_response(self->connection, status, response);
    MHD_destroy_response(response);
    self->answered = true;
    return result;
}

static void write_json_answer(const serve_request *request, spb_buffer *out) {
    bool otlp = request->route <= SERVE_OTLP_JSON;
    if (request->code != SERVE_OK)
        spb_buffer_printf(out, "{\"code\":%d,\"message\":", request->code);
    else if (request->rejected)
        spb_buffer_printf(out, "{\"partialSuccess\":{\"%s\":\"%lld\",\"errorMessage\":",
                          otlp ? "rejectedSpans" : "rejectedRecords", (long long)request->rejected);
    else
        spb_buffer_add_char(out, '{');
    if (request->code != SERVE_OK || request->rejected)
        spb_json_write_string(out, spb_cstr(request->message));
    spb_buffer_add_cstr(out, request->code == SERVE_OK && request->rejected ? "}}" : "}");
}

static enum MHD_Result answer(exchange *self) {
    static const unsigned statuses[] = {[SERVE_OK] = MHD_HTTP_OK,
                                        [SERVE_INVALID] = MHD_HTTP_BAD_REQUEST,
                                        [SERVE_FORBIDDEN] = MHD_HTTP_FORBIDDEN,
                                        [SERVE_TOO_LARGE] = MHD_HTTP_CONTENT_TOO_LARGE,
                                        [SERVE_UNIMPLEMENTED] = MHD_HTTP_NOT_FOUND,
                                        [SERVE_UNAVAILABLE] = MHD_HTTP_SERVICE_UNAVAILABLE,
                                        [SERVE_UNAUTHENTICATED] = MHD_HTTP_UNAUTHORIZED};
    spb_buffer body = {0};
    (self->in_protobuf ? serve_write_answer : write_json_answer)(&self->request, &body);
    return respond(self, self->status ? self->status : statuses[self->request.code],
                   self->in_protobuf ? PROTOBUF_TYPE : JSON_TYPE, &body);
}

/* For what HTTP has a status of its own for. */
static void refuse(exchange *self, unsigned status, const char *message) {
    if (self->request.code == SERVE_OK)
        self->status = status;
    serve_refuse(self->listener->bridge, &self->request, SERVE_UNIMPLEMENTED, "%s", message);
}

/* libmicrohttpd asks for the client's certificate, and leaves the checking to us. */
static bool has_trusted_certificate(const exchange *self) {
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(self->connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID, (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0};
    unsigned faults;
    return info &&
           gnutls_certificate_verify_peers(info->tls_session, &purpose, 1, &faults) == GNUTLS_E_SUCCESS &&
           !faults;
}

static void check_origin(exchange *self) {
    const char *origin = MHD_lookup_connection_value(self->connection, MHD_HEADER_KIND, "Origin");
    if (origin && serve_guard_allows_origin(self->listener->guard, spb_cstr(origin)))
        self->origin = origin;
    else if (origin)
        serve_refuse(self->listener->bridge, &self->request, SERVE_FORBIDDEN,
                     "it comes from a web page whose origin --allow-origin does not name");
}

static void check_sender(exchange *self) {
    const serve_guard *guard = self->listener->guard;
    if (guard->client_ca.data && !has_trusted_certificate(self))
        serve_refuse(self->listener->bridge, &self->request, SERVE_UNAUTHENTICATED,
                     "it needs a client certificate that --tls-client-ca has signed");
    if (!serve_guard_admits(guard, header(self, "Authorization")))
        serve_refuse(self->listener->bridge, &self->request, SERVE_UNAUTHENTICATED, SERVE_NEEDS_TOKEN);
}

static enum MHD_Result answer_get(exchange *self, spb_str path) {
    serve_bridge *bridge = self->listener->bridge;
    spb_buffer body = {0};
    bool refusing = false;
    if (spb_word_in(path, "/metrics")) {
        check_sender(self);
        if (self->request.code != SERVE_OK)
            return answer(self);
        serve_write_metrics(bridge, &body);
        return respond(self, MHD_HTTP_OK, TEXT_TYPE, &body);
    }
    if (bridge->drain && spb_word_in(path, "/readyz"))
        serve_spool_usage(&bridge->spool, &refusing);
    bool stopping = spb_word_in(path, "/readyz") && atomic_load(&bridge->stopping);
    spb_buffer_add_cstr(&body, stopping ? "stopping\n" : refusing ? "the spool takes no more\n" : "ok\n");
    return respond(self, stopping || refusing ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK, TEXT_TYPE, &body);
}

static void prepare_for_body(exchange *self, int path, spb_str type) {
    serve_request *request = &self->request;
    spb_str encoding = header(self, "Content-Encoding");
    uint64_t length;
    request->route = path == 0   ? (self->in_protobuf ? SERVE_OTLP_PROTOBUF : SERVE_OTLP_JSON)
                     : path == 1 ? SERVE_RECORDS
                                 : SERVE_FEEDBACK;
    request->compressed = spb_word_in(encoding, "gzip|x-gzip|deflate");
    if (path == 0 && !self->in_protobuf && !spb_word_in(type, JSON_TYPE))
        refuse(self, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
               "the Content-Type must be " PROTOBUF_TYPE " or " JSON_TYPE);
    if (encoding.len && !request->compressed && !spb_word_in(encoding, "identity"))
        refuse(self, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "the Content-Encoding must be gzip or none");
    if (spb_parse_uint(header(self, "Content-Length"), &length))
        serve_request_reserve(self->listener->bridge, request, length);
    if (atomic_load(&self->listener->bridge->stopping))
        serve_refuse(self->listener->bridge, request, SERVE_UNAVAILABLE, "the bridge is stopping");
}

static enum MHD_Result on_headers(exchange *self, spb_str path, spb_str method) {
    spb_str rest = header(self, "Content-Type"), type = spb_str_trim(spb_str_split(&rest, ';'));
    int posted = spb_word_index(path, "/v1/traces|/v1/records|/v1/feedback");
    self->in_protobuf = posted <= 0 && spb_word_in(type, PROTOBUF_TYPE "|application/protobuf");
    self->methods = posted >= 0 ? "POST" : "GET, HEAD";
    check_origin(self);
    if (posted < 0 && !spb_word_in(path, "/healthz|/readyz|/metrics"))
        refuse(self, MHD_HTTP_NOT_FOUND,
               "there is no such path; we take traces at /v1/traces, /v1/records and /v1/feedback, and no "
               "metrics or logs");
    else if (self->origin && spb_word_in(method, "OPTIONS"))
        return respond(self, MHD_HTTP_NO_CONTENT, TEXT_TYPE, &(spb_buffer){0});
    else if (!spb_word_in(method, posted >= 0 ? "POST" : "GET|HEAD"))
        refuse(self, MHD_HTTP_METHOD_NOT_ALLOWED, "the path does not take this method");
    if (posted < 0 && self->request.code == SERVE_OK)
        return answer_get(self, path);
    if (self->request.code == SERVE_OK)
        check_sender(self);
    prepare_for_body(self, posted, type);
    /* An answer now closes the connection, which a client that is still writing takes for a failure of the
     * network. So the body is read and thrown away first, unless the client waits to be asked for it. */
    return self->request.code != SERVE_OK && header(self, "Expect").len ? answer(self) : MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data, size_t *size,
                                  void **state) {
    serve_http *listener = context;
    exchange *self = *state;
    (void)version;
    if (!self) {
        if (!(*state = self = malloc(sizeof *self)))
            return MHD_NO;
        *self = (exchange){.listener = listener, .connection = connection};
        atomic_fetch_add(&listener->under_way, 1);
        return on_headers(self, spb_cstr(path), spb_cstr(method));
    }
    if (*size) {
        serve_request_add(listener->bridge, &self->request, (spb_str){data, *size});
        *size = 0;
        return MHD_YES;
    }
    serve_request_finish(listener->bridge, &self->request);
    return answer(self);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode why) {
    serve_http *listener = context;
    exchange *self = *state;
    (void)connection, (void)why;
    if (!self)
        return;
    serve_count(listener->bridge, SERVE_N_BROKEN_OFF, !self->answered && self->request.code == SERVE_OK);
    serve_request_free(listener->bridge, &self->request);
    free(self);
    atomic_fetch_sub(&listener->under_way, 1);
}

spb_status serve_http_start(serve_bridge *bridge, serve_guard *guard, serve_http **started,
                            spb_error *error) {
    const serve_options *options = bridge->options;
    serve_http *listener = *started = malloc(sizeof *listener);
    if (!listener)
        return spb_fail_memory(error);
    *listener = (serve_http){.bridge = bridge, .guard = guard};
    int threads = options->max_connections < bridge->intake_count ? (int)options->max_connections
                                                                  : bridge->intake_count;
    struct MHD_OptionItem items[] = {
        {MHD_OPTION_SOCK_ADDR, 0, &guard->http.any},
        {MHD_OPTION_THREAD_POOL_SIZE, threads > 1 ? threads : 0, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, options->max_connections, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, (options->connection_timeout + SPB_SECOND - 1) / SPB_SECOND, NULL},
        {guard->cert.data ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, guard->cert.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, guard->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {guard->client_ca.data ? MHD_OPTION_HTTPS_MEM_TRUST : MHD_OPTION_END, 0, guard->client_ca.data},
        {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | (guard->cert.data ? MHD_USE_TLS : 0) |
                     (guard->http.any.sa_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0);
    listener->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, on_request, listener, MHD_OPTION_NOTIFY_COMPLETED,
                         on_completed, listener, MHD_OPTION_ARRAY, items, MHD_OPTION_END);
    if (!listener->daemon)
        return serve_fail_to_listen(guard, &guard->http, "--listen-http", error);
    serve_set_port(&guard->http, MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    return SPB_OK;
}

void serve_http_stop(serve_http *listener, int64_t deadline) {
    if (listener && listener->daemon) {
        while (atomic_load(&listener->under_way) && spb_ticks() < deadline)
            nanosleep(&(struct timespec){0, 10 * SPB_MILLISECOND}, NULL);
        MHD_stop_daemon(listener->daemon);
    }
    free(listener);
}
