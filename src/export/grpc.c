/* OTLP/gRPC through the gRPC C core. */
#include "export/transport.h"

#ifdef SPB_WITH_GRPC

#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpc/support/log.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/time.h"
#include "export/grpc.h"

enum {
    CANCEL_POLL_MS = 100,
    RECONNECT_MS = 500,
    LONGEST_STALL_MS = 20000,
    LARGEST_PEM = 4 << 20
};

typedef struct rpc_channel {
    const spb_export_options *options;
    grpc_channel *channel;
} rpc_channel;

typedef struct rpc_connection {
    const rpc_channel *channel;
    grpc_completion_queue *queue;
} rpc_connection;

#ifdef __SANITIZE_THREAD__
/* The distribution's gRPC is not instrumented, so TSan sees what it and its libraries ask of libc,
 * but not its locks. */
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void) {
    return "called_from_lib:libgrpc.so\ncalled_from_lib:libgpr.so\n"
           "race:libgrpc.so\nrace:libgpr.so\nrace:libabsl_\nrace:libstdc++.so\nrace:libcrypto.so\nrace:"
           "libssl.so\n";
}
#endif

static void discard_log(gpr_log_func_args *entry) {
    (void)entry;
}

/* For the calls in which gRPC starts threads, which inherit the mask: signals are the program's. */
static sigset_t block_signals(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

void spb_grpc_start(void) {
    if (!getenv("GRPC_VERBOSITY"))
        gpr_set_log_function(discard_log);
    sigset_t before = block_signals();
    grpc_init();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static spb_status make_credentials(const spb_export_options *options, grpc_channel_credentials **credentials,
                                   spb_error *error) {
    const char *paths[] = {options->ca_file, options->client_key_file, options->client_cert_file};
    spb_buffer files[SPB_COUNT(paths)] = {
        {.limit = LARGEST_PEM}, {.limit = LARGEST_PEM}, {.limit = LARGEST_PEM}};
    spb_status status = SPB_OK;
    for (size_t i = 0; i < SPB_COUNT(paths) && status == SPB_OK; i++)
        status = paths[i] ? spb_read_file(paths[i], &files[i], error) : SPB_OK;
    if (status == SPB_OK) {
        grpc_ssl_pem_key_cert_pair client = {spb_buffer_cstr(&files[1]), spb_buffer_cstr(&files[2])};
        *credentials = grpc_ssl_credentials_create(paths[0] ? spb_buffer_cstr(&files[0]) : NULL,
                                                   paths[2] ? &client : NULL, NULL, NULL);
    }
    for (size_t i = 0; i < SPB_COUNT(paths); i++)
        spb_buffer_free(&files[i]);
    return status;
}

#define NUMBER_ARG(name, number)            \
    {                                       \
        GRPC_ARG_INTEGER, (char *)(name), { \
            .integer = (number)             \
        }                                   \
    }
#define TEXT_ARG(name, text)               \
    {                                      \
        GRPC_ARG_STRING, (char *)(name), { \
            .string = (char *)(text)       \
        }                                  \
    }

/* gRPC has the same words for a request and for an answer that is too large, and quotes the limit in them.
 * Ours is odd, so that it differs from a server's. */
static int answer_limit(const spb_export_options *options) {
    return options->max_response_bytes < INT32_MAX ? (int)options->max_response_bytes | 1 : INT32_MAX;
}

static grpc_channel *create_channel(const spb_export_options *options, const spb_target *target,
                                    grpc_channel_credentials *credentials) {
    int64_t timeout_ms = options->timeout / SPB_MILLISECOND;
    grpc_arg arguments[] = {
        TEXT_ARG(GRPC_ARG_PRIMARY_USER_AGENT_STRING, SPB_USER_AGENT),
        TEXT_ARG(GRPC_ARG_LB_POLICY_NAME, "round_robin"),
        NUMBER_ARG(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, answer_limit(options)),
        NUMBER_ARG(GRPC_COMPRESSION_CHANNEL_DEFAULT_ALGORITHM,
                   options->compression == SPB_GZIP ? GRPC_COMPRESS_GZIP : GRPC_COMPRESS_NONE),
        NUMBER_ARG(GRPC_ARG_ENABLE_HTTP_PROXY, !spb_is_loopback(target->url.host)),
        /* Retries are ours, so that each is counted; and a backend that is back is noticed soon. */
        NUMBER_ARG(GRPC_ARG_ENABLE_RETRIES, 0),
        NUMBER_ARG(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100),
        NUMBER_ARG(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000),
        NUMBER_ARG(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1),
        /* Servers hang up on clients that ping more often than this. */
        NUMBER_ARG(GRPC_ARG_KEEPALIVE_TIME_MS, 300000),
        /* A call outlasts its deadline while its write is stuck. This ends such a connection. */
        NUMBER_ARG(GRPC_ARG_KEEPALIVE_TIMEOUT_MS,
                   timeout_ms && timeout_ms < LONGEST_STALL_MS ? (int)timeout_ms : LONGEST_STALL_MS),
    };
    return grpc_channel_create(target->address[SPB_TRACES], credentials,
                               &(grpc_channel_args){SPB_COUNT(arguments), arguments});
}

static void close_channel(void *opaque) {
    rpc_channel *channel = opaque;
    if (channel->channel)
        grpc_channel_destroy(channel->channel);
    free(channel);
    grpc_shutdown();
}

static spb_status open_channel(const spb_export_options *options, const spb_target *target, void **opened,
                               spb_error *error) {
    if (options->aws_sigv4)
        return spb_fail(error, SPB_ERR_CONFIG,
                        "SigV4 signs HTTP requests only; use --protocol http/protobuf");
    rpc_channel *channel = malloc(sizeof *channel);
    if (!channel)
        return spb_fail_memory(error);
    *channel = (rpc_channel){.options = options};
    spb_grpc_start();
    grpc_channel_credentials *credentials = target->secure ? NULL : grpc_insecure_credentials_create();
    spb_status status = target->secure ? make_credentials(options, &credentials, error) : SPB_OK;
    if (status != SPB_OK) {
        close_channel(channel);
        return status;
    }
    sigset_t before = block_signals();
    channel->channel = create_channel(options, target, credentials);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    grpc_channel_credentials_release(credentials);
    *opened = channel;
    return SPB_OK;
}

static void *connect_to(void *channel) {
    rpc_connection *connection = malloc(sizeof *connection);
    if (connection)
        *connection = (rpc_connection){channel, grpc_completion_queue_create_for_pluck(NULL)};
    return connection;
}

static void disconnect(void *opaque) {
    rpc_connection *connection = opaque;
    grpc_completion_queue_shutdown(connection->queue);
    grpc_completion_queue_destroy(connection->queue);
    free(connection);
}

spb_str spb_grpc_slice_text(const grpc_slice *slice) {
    return (spb_str){(const char *)GRPC_SLICE_START_PTR(*slice), GRPC_SLICE_LENGTH(*slice)};
}

static gpr_timespec after(int64_t duration) {
    return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_nanos(duration, GPR_TIMESPAN));
}

/* A call on a failed channel fails at once, and gRPC connects only while someone polls. Left alone, it
 * would take many seconds to notice a backend that is back. */
static void reconnect(rpc_connection *connection) {
    grpc_channel *channel = connection->channel->channel;
    if (grpc_channel_check_connectivity_state(channel, 0) != GRPC_CHANNEL_TRANSIENT_FAILURE)
        return;
    grpc_channel_reset_connect_backoff(channel);
    grpc_channel_watch_connectivity_state(channel, GRPC_CHANNEL_TRANSIENT_FAILURE,
                                          after(RECONNECT_MS * SPB_MILLISECOND), connection->queue,
                                          connection);
    grpc_completion_queue_pluck(connection->queue, connection, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
}

/* The slices are copies, because gRPC keeps metadata in its compression table after the call. */
static grpc_metadata *make_metadata(spb_arena *arena, const spb_list *headers) {
    grpc_metadata *metadata = spb_arena_zeroed(arena, headers->count * sizeof *metadata);
    for (uint32_t i = 0; metadata && i < headers->count; i++) {
        spb_str name = headers->items[i].key, value = headers->items[i].value, bytes;
        if (spb_str_ends(name, SPB_STR("-bin")) && spb_base64_decode(arena, value, &bytes))
            value = bytes;
        metadata[i].key = grpc_slice_from_copied_buffer(name.ptr, name.len);
        metadata[i].value = grpc_slice_from_copied_buffer(value.ptr, value.len);
    }
    return metadata;
}

/* gRPC borrows the body instead of copying it. After a call that ended early it may hold on to the bytes
 * for as long as the connection stalls; then it keeps that memory, and the buffer gets a copy. */
typedef struct loan {
    atomic_int parties;
    char *kept;
} loan;

static void leave_loan(void *opaque) {
    loan *lent = opaque;
    if (atomic_fetch_sub(&lent->parties, 1) == 1) {
        free(lent->kept);
        free(lent);
    }
}

static void end_loan(loan *lent, spb_buffer *body) {
    while (atomic_load(&lent->parties) > 1 && !lent->kept) {
        char *copy = malloc(body->capacity);
        if (copy) {
            lent->kept = body->data;
            body->data = memcpy(copy, body->data, body->len);
        } else {
            gpr_sleep_until(after(CANCEL_POLL_MS * SPB_MILLISECOND));
        }
    }
    leave_loan(lent);
}

typedef struct exchange {
    loan *lent;
    grpc_metadata_array initial, trailing;
    grpc_byte_buffer *response;
    grpc_status_code code;
    grpc_slice message;
    bool started;
} exchange;

static void run_call(const rpc_connection *connection, const spb_request *request, grpc_call *call,
                     grpc_metadata *metadata, exchange *result) {
    *result->lent = (loan){.parties = 2};
    grpc_slice body =
        grpc_slice_new_with_user_data(request->body->data, request->body->len, leave_loan, result->lent);
    /* Marking it as compressed keeps gRPC from compressing it again. */
    bool gzip = connection->channel->options->compression == SPB_GZIP;
    grpc_byte_buffer *message =
        grpc_raw_compressed_byte_buffer_create(&body, 1, gzip ? GRPC_COMPRESS_GZIP : GRPC_COMPRESS_NONE);
    grpc_slice_unref(body);
    const grpc_op steps[] = {
        {.op = GRPC_OP_SEND_INITIAL_METADATA,
         .data.send_initial_metadata = {.count = request->headers->count, .metadata = metadata}},
        {.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = message},
        {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        {.op = GRPC_OP_RECV_INITIAL_METADATA,
         .data.recv_initial_metadata.recv_initial_metadata = &result->initial},
        {.op = GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &result->response},
        {.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
         .data.recv_status_on_client = {.trailing_metadata = &result->trailing,
                                        .status = &result->code,
                                        .status_details = &result->message}},
    };
    result->started = grpc_call_start_batch(call, steps, SPB_COUNT(steps), result, NULL) == GRPC_CALL_OK;
    while (result->started && grpc_completion_queue_pluck(connection->queue, result,
                                                          after(CANCEL_POLL_MS * SPB_MILLISECOND), NULL)
                                      .type == GRPC_QUEUE_TIMEOUT)
        if (atomic_load(request->cancelled))
            grpc_call_cancel(call, NULL);
    grpc_byte_buffer_destroy(message);
}

/* Some failures come from our own side of gRPC, which has only words to say so. */
static void recognise_own_failure(const spb_export_options *options, grpc_status_code code,
                                  spb_reply *reply) {
    char our_limit[32];
    snprintf(our_limit, sizeof our_limit, " vs. %d)", answer_limit(options));
    if (code == GRPC_STATUS_RESOURCE_EXHAUSTED && strstr(reply->message, our_limit)) {
        spb_set_reply(reply, SPB_REFUSED, SPB_ANSWER_TOO_LARGE);
    } else if (code == GRPC_STATUS_UNAVAILABLE && (options->ca_file || options->client_key_file) &&
               strstr(reply->message, "empty address list")) {
        spb_set_reply(reply, SPB_MISDIRECTED,
                      "TLS cannot be set up; see --ca-cert, --client-cert and --client-key");
    } else if (code == GRPC_STATUS_UNAVAILABLE && (strstr(reply->message, "connect to all addresses") ||
                                                   strstr(reply->message, "connections to all backends") ||
                                                   strstr(reply->message, "DNS resolution"))) {
        reply->unreachable = true;
        reply->unanswered = reply->from_backend = false;
    }
}

static void read_answer(spb_arena *arena, exchange *result, spb_reply *reply) {
    spb_grpc_answer answer = {.code = (int)result->code, .message = spb_grpc_slice_text(&result->message)};
    for (size_t i = 0; i < result->trailing.count; i++)
        if (spb_str_eq(spb_grpc_slice_text(&result->trailing.metadata[i].key),
                       SPB_STR("grpc-status-details-bin")))
            answer.details = spb_grpc_slice_text(&result->trailing.metadata[i].value);
    grpc_byte_buffer_reader reader;
    grpc_slice body = grpc_empty_slice();
    if (result->response && grpc_byte_buffer_reader_init(&reader, result->response)) {
        body = grpc_byte_buffer_reader_readall(&reader);
        grpc_byte_buffer_reader_destroy(&reader);
    }
    answer.body = spb_grpc_slice_text(&body);
    spb_read_grpc_answer(arena, &answer, reply);
    grpc_slice_unref(body);
}

static void call(void *opaque, spb_arena *arena, const spb_request *request, spb_reply *reply) {
    static const char *const methods[SPB_SIGNAL_COUNT] = {
        SPB_GRPC_TRACES_METHOD, "/opentelemetry.proto.collector.logs.v1.LogsService/Export"};
    rpc_connection *connection = opaque;
    reconnect(connection);
    exchange result = {.lent = malloc(sizeof(loan)), .message = grpc_empty_slice()};
    grpc_metadata *metadata = result.lent ? make_metadata(arena, request->headers) : NULL;
    if (!metadata) {
        free(result.lent);
        spb_set_reply(reply, SPB_RETRY, "out of memory");
        return;
    }
    int64_t timeout = connection->channel->options->timeout;
    grpc_call *rpc =
        grpc_channel_create_call(connection->channel->channel, NULL, GRPC_PROPAGATE_DEFAULTS,
                                 connection->queue, grpc_slice_from_static_string(methods[request->signal]),
                                 NULL, timeout ? after(timeout) : gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
    run_call(connection, request, rpc, metadata, &result);
    if (result.started) {
        read_answer(arena, &result, reply);
        recognise_own_failure(connection->channel->options, result.code, reply);
    } else {
        spb_set_reply(reply, SPB_MISDIRECTED, "gRPC cannot send these headers");
    }
    for (uint32_t i = 0; i < request->headers->count; i++) {
        grpc_slice_unref(metadata[i].key);
        grpc_slice_unref(metadata[i].value);
    }
    grpc_slice_unref(result.message);
    grpc_byte_buffer_destroy(result.response);
    grpc_metadata_array_destroy(&result.initial);
    grpc_metadata_array_destroy(&result.trailing);
    grpc_call_unref(rpc);
    end_loan(result.lent, request->body);
}

const spb_transport spb_grpc_transport = {open_channel, close_channel, connect_to, disconnect, call};

#else

static spb_status refuse(const spb_export_options *options, const spb_target *target, void **opened,
                         spb_error *error) {
    (void)options, (void)target, (void)opened;
    return spb_fail(error, SPB_ERR_CONFIG, SPB_WITHOUT_GRPC "; use --protocol http/protobuf");
}

const spb_transport spb_grpc_transport = {.open = refuse};

#endif
