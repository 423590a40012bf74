/* OTLP/HTTP through libcurl. */
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/encoding.h"
#include "base/time.h"
#include "export/credentials.h"
#include "export/transport.h"

enum {
    MOST_REDIRECTS = 5,
    UPLOAD_BUFFER = 256 << 10
};

typedef struct http_channel {
    const spb_export_options *options;
    const spb_target *target;
    spb_arena arena;
    const char *aws_scope, *aws_key_id, *aws_secret, *aws_token;
    spb_list secrets; /* What a request carries beside its own headers. */
} http_channel;

typedef struct http_connection {
    const http_channel *channel;
    CURL *curl;
    spb_buffer body;
    const atomic_bool *cancelled;
    int transmissions; /* Of the current request. */
    char curl_error[CURL_ERROR_SIZE];
} http_connection;

static const char *copy_variable(spb_arena *arena, const char *name) {
    spb_str value = spb_cstr(getenv(name));
    return value.len ? spb_arena_copy(arena, value).ptr : NULL;
}

static spb_status prepare_signing(http_channel *channel, spb_error *error) {
    const char *scope = channel->options->aws_sigv4;
    if (!scope)
        return SPB_OK;
    channel->aws_scope =
        spb_arena_printf(&channel->arena, "aws:amz:%s%s", scope, strchr(scope, ':') ? "" : ":xray").ptr;
    channel->aws_key_id = copy_variable(&channel->arena, "AWS_ACCESS_KEY_ID");
    channel->aws_secret = copy_variable(&channel->arena, "AWS_SECRET_ACCESS_KEY");
    channel->aws_token = copy_variable(&channel->arena, "AWS_SESSION_TOKEN");
    if (!channel->aws_key_id || !channel->aws_secret ||
        (channel->aws_token && strpbrk(channel->aws_token, "\r\n")))
        return spb_fail(error, SPB_ERR_CONFIG,
                        "SigV4 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; `aws configure "
                        "export-credentials --format env` prints them");
    return SPB_OK;
}

static spb_status list_secrets(http_channel *channel, spb_error *error) {
    spb_arena *arena = &channel->arena;
    const spb_url *url = &channel->target->url;
    spb_str login = url->user;
    spb_buffer basic = {0};
    if (!spb_percent_decode(arena, url->user, &login))
        login = url->user;
    spb_base64_encode(&basic, login);
    spb_list_add(&channel->secrets, arena, SPB_STR("login"), spb_buffer_view(&basic));
    arena->failed |= basic.status != SPB_OK;
    spb_buffer_free(&basic);
    spb_str_split(&login, ':');
    spb_list_add(&channel->secrets, arena, SPB_STR("password"), login);
    spb_list_add(&channel->secrets, arena, SPB_STR("token"), spb_cstr(channel->aws_token));
    for (spb_str rest = url->query; rest.len;) {
        spb_str value = spb_str_split(&rest, '&'), name = spb_str_split(&value, '=');
        spb_list_add(&channel->secrets, arena, name, value);
    }
    return arena->failed ? spb_fail_memory(error) : SPB_OK;
}

static void close_channel(void *opaque) {
    http_channel *channel = opaque;
    spb_arena_free(&channel->arena);
    free(channel);
    curl_global_cleanup();
}

static spb_status open_channel(const spb_export_options *options, const spb_target *target, void **opened,
                               spb_error *error) {
    http_channel *channel = malloc(sizeof *channel);
    if (!channel || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        free(channel);
        return spb_fail_memory(error);
    }
    *channel = (http_channel){.options = options, .target = target};
    spb_status status = prepare_signing(channel, error);
    if (status == SPB_OK)
        status = list_secrets(channel, error);
    if (status == SPB_OK)
        *opened = channel;
    else
        close_channel(channel);
    return status;
}

static size_t collect(char *bytes, size_t size, size_t count, void *body) {
    spb_buffer_add(body, bytes, size * count);
    return ((spb_buffer *)body)->status == SPB_OK ? size * count : 0;
}

static int check_cancelled(void *opaque, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                           curl_off_t sent) {
    (void)to_get, (void)got, (void)to_send, (void)sent;
    return atomic_load(((const http_connection *)opaque)->cancelled);
}

/* When a reused connection dies, curl would send the request again by itself, and nobody would count that.
 * NOLINTNEXTLINE(readability-non-const-parameter): curl sets the signature. */
static int allow_once(void *opaque, char *remote_ip, char *local_ip, int remote_port, int local_port) {
    (void)remote_ip, (void)local_ip, (void)remote_port, (void)local_port;
    return ((http_connection *)opaque)->transmissions++ ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

#define SET(option, value) (curl_easy_setopt(connection->curl, CURLOPT_##option, (value)) == CURLE_OK)
#define SET_IF(condition, option, value) (!(condition) || SET(option, value))

static bool configure(http_connection *connection) {
    const http_channel *channel = connection->channel;
    const spb_export_options *options = channel->options;
    long timeout = (long)((options->timeout + SPB_MILLISECOND - 1) / SPB_MILLISECOND);
    return SET(NOSIGNAL, 1L) && SET(USERAGENT, SPB_USER_AGENT) && SET(TIMEOUT_MS, timeout) &&
           SET(TCP_KEEPALIVE, 1L) && SET(UPLOAD_BUFFERSIZE, (long)UPLOAD_BUFFER) &&
           SET(ACCEPT_ENCODING, "gzip") && SET(ERRORBUFFER, connection->curl_error) &&
           SET(WRITEFUNCTION, collect) && SET(WRITEDATA, &connection->body) && SET(NOPROGRESS, 0L) &&
           SET(XFERINFOFUNCTION, check_cancelled) && SET(XFERINFODATA, connection) &&
           SET(PREREQFUNCTION, allow_once) && SET(PREREQDATA, connection) && SET(EXPECT_100_TIMEOUT_MS, 0L) &&
           SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
           SET_IF(spb_is_loopback(channel->target->url.host), NOPROXY, "localhost,127.0.0.0/8,::1") &&
           SET_IF(options->ca_file, CAINFO, options->ca_file) &&
           SET_IF(options->ca_file, CAPATH, (const char *)NULL) &&
           SET_IF(options->client_cert_file, SSLCERT, options->client_cert_file) &&
           SET_IF(options->client_key_file, SSLKEY, options->client_key_file) &&
           SET_IF(channel->aws_scope, AWS_SIGV4, channel->aws_scope) &&
           SET_IF(channel->aws_scope, USERNAME, channel->aws_key_id) &&
           SET_IF(channel->aws_scope, PASSWORD, channel->aws_secret);
}

static void disconnect(void *opaque) {
    http_connection *connection = opaque;
    curl_easy_cleanup(connection->curl);
    spb_buffer_free(&connection->body);
    free(connection);
}

static void *connect_to(void *opaque) {
    const http_channel *channel = opaque;
    http_connection *connection = malloc(sizeof *connection);
    if (!connection)
        return NULL;
    *connection = (http_connection){.channel = channel,
                                    .curl = curl_easy_init(),
                                    .body.limit = (size_t)channel->options->max_response_bytes};
    if (connection->curl && configure(connection))
        return connection;
    disconnect(connection);
    return NULL;
}

/* The list is on the arena, so it is not for curl_slist_free_all. */
static void add_line(spb_arena *arena, struct curl_slist **lines, spb_str name, spb_str value) {
    struct curl_slist *line = SPB_NEW(arena, struct curl_slist);
    if (line) {
        *line = (struct curl_slist){
            (char *)spb_arena_join(arena, name, value.len ? SPB_STR(": ") : SPB_STR(";"), value).ptr, *lines};
        *lines = line;
    }
}

static struct curl_slist *header_lines(const http_channel *channel, spb_arena *arena,
                                       const spb_list *headers) {
    /* Without this, curl waits for a 100 Continue before a large body. Before 8.1 it would sign this line
     * without sending it, so a signed request makes do with not waiting. */
    static char no_expectation[] = "Expect:";
    struct curl_slist *lines =
        channel->aws_scope
            ? NULL
            : spb_arena_clone(arena, &(struct curl_slist){no_expectation, NULL}, sizeof *lines);
    bool json = channel->options->protocol == SPB_HTTP_JSON;
    add_line(arena, &lines, SPB_STR("Content-Type"),
             json ? SPB_STR("application/json") : SPB_STR("application/x-protobuf"));
    if (channel->options->compression == SPB_GZIP)
        add_line(arena, &lines, SPB_STR("Content-Encoding"), SPB_STR("gzip"));
    if (channel->aws_token)
        add_line(arena, &lines, SPB_STR("x-amz-security-token"), spb_cstr(channel->aws_token));
    for (uint32_t i = 0; i < headers->count; i++)
        add_line(arena, &lines, headers->items[i].key, headers->items[i].value);
    return lines;
}

static spb_str answer_header(CURL *curl, const char *name) {
    struct curl_header *header;
    return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? spb_cstr(header->value)
                                                                                   : SPB_STR("");
}

static void describe_failure(const http_connection *connection, CURLcode code, spb_reply *reply) {
    const char *detail = connection->curl_error[0] ? connection->curl_error : curl_easy_strerror(code);
    if (connection->body.status == SPB_ERR_LIMIT) {
        spb_set_reply(reply, SPB_REFUSED, SPB_ANSWER_TOO_LARGE);
    } else if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
               code == CURLE_SSL_CACERT_BADFILE || code == CURLE_URL_MALFORMAT ||
               strstr(detail, "alert certificate") || strstr(detail, "alert unknown ca")) {
        spb_set_reply(reply, SPB_MISDIRECTED, "%s; see --ca-cert, --client-cert and --client-key", detail);
    } else {
        spb_set_reply(reply, SPB_RETRY, "%s",
                      connection->transmissions > 1 ? "the connection closed without an answer" : detail);
        reply->unreachable = !connection->transmissions;
        reply->unanswered = !reply->unreachable;
        reply->timed_out = code == CURLE_OPERATION_TIMEDOUT && !reply->unreachable;
    }
}

/* Gives where to send the request again, or NULL once `reply` is filled. */
static const char *post(http_connection *connection, spb_arena *arena, const char *address,
                        spb_reply *reply) {
    spb_buffer_clear(&connection->body);
    connection->curl_error[0] = '\0';
    connection->transmissions = 0;
    CURLcode code = SET(URL, address) ? curl_easy_perform(connection->curl) : CURLE_OUT_OF_MEMORY;
    spb_http_answer answer = {.body = spb_buffer_view(&connection->body)};
    curl_easy_getinfo(connection->curl, CURLINFO_RESPONSE_CODE, &answer.status);
    /* A server may refuse, and hang up, before the upload is over. */
    if (code != CURLE_OK && (answer.status < 300 || connection->body.status != SPB_OK)) {
        describe_failure(connection, code, reply);
        return NULL;
    }
    answer.content_type = answer_header(connection->curl, "Content-Type");
    answer.retry_after = answer_header(connection->curl, "Retry-After");
    spb_read_http_answer(arena, &answer, reply);

    const char *location = NULL;
    curl_easy_getinfo(connection->curl, CURLINFO_REDIRECT_URL, &location);
    if (!location || answer.status == 303)
        return NULL;
    spb_url from = spb_split_url(spb_cstr(address)), to = spb_split_url(spb_cstr(location));
    if (spb_same_origin(&from, &to))
        return spb_arena_copy(arena, spb_cstr(location)).ptr;
    spb_set_reply(reply, SPB_MISDIRECTED,
                  "HTTP %ld to another origin, %.*s://%.*s, which is not followed; if you trust it, make it "
                  "the endpoint",
                  answer.status, SPB_PRINT(to.scheme), SPB_PRINT(to.host_and_port));
    return NULL;
}

static void call(void *opaque, spb_arena *arena, const spb_request *request, spb_reply *reply) {
    http_connection *connection = opaque;
    connection->cancelled = request->cancelled;
    struct curl_slist *lines = header_lines(connection->channel, arena, request->headers);
    if (arena->failed || !SET(HTTPHEADER, lines) ||
        !SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body->len) || !SET(POSTFIELDS, request->body->data)) {
        spb_set_reply(reply, SPB_RETRY, "out of memory");
        return;
    }
    const char *address = connection->channel->target->address[request->signal];
    for (int redirects = 0; address && redirects <= MOST_REDIRECTS; redirects++)
        address = post(connection, arena, address, reply);
    spb_scrub_message(reply->message, &connection->channel->secrets, SPB_STR(""));
}

const spb_transport spb_http_transport = {open_channel, close_channel, connect_to, disconnect, call};
