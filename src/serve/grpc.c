/* OTLP/gRPC through the gRPC C core. Each thread takes one call at a time; calls that wait for a thread are
 * held back by HTTP/2's flow control, which bounds the memory. */
#include "serve/listener.h"

#ifdef SPB_WITH_GRPC

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <stdlib.h>

#include "base/thread.h"
#include "base/time.h"
#include "export/grpc.h"
#include "serve/request.h"

enum {
    SPARE_THREADS = 4, /* For senders that are slow. */
    CALLS_A_CONNECTION = 32,
    WAITING_CALL_BYTES = 256 << 10,
    LEAST_QUOTA = 64 << 20
};

typedef struct handler {
    serve_grpc *listener;
    grpc_completion_queue *queue;
    pthread_t thread;
    bool started;
} handler;

struct serve_grpc {
    serve_bridge *bridge;
    const serve_guard *guard;
    grpc_server *server;
    grpc_completion_queue *shutdown_queue;
    atomic_int under_way;
    int handler_count;
    handler handlers[];
};

static gpr_timespec after(int64_t duration) {
    return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_nanos(duration, GPR_TIMESPAN));
}

static grpc_event next_event(grpc_completion_queue *queue, int64_t patience) {
    return grpc_completion_queue_next(queue, patience ? after(patience) : gpr_inf_future(GPR_CLOCK_MONOTONIC),
                                      NULL);
}

/* A sender that stalls has its call cancelled. */
static bool run_steps(const handler *self, grpc_call *call, const grpc_op *steps, size_t count) {
    if (grpc_call_start_batch(call, steps, count, call, NULL) != GRPC_CALL_OK)
        return false;
    grpc_event event = next_event(self->queue, self->listener->bridge->options->connection_timeout);
    if (event.type != GRPC_QUEUE_TIMEOUT)
        return event.success;
    grpc_call_cancel(call, NULL);
    next_event(self->queue, 0);
    return false;
}

static spb_str authorization_of(const grpc_metadata_array *headers) {
    for (size_t i = 0; i < headers->count; i++)
        if (spb_str_eq(spb_grpc_slice_text(&headers->metadata[i].key), SPB_STR("authorization")))
            return spb_grpc_slice_text(&headers->metadata[i].value);
    return SPB_STR("");
}

/* False if the call ended without a message. gRPC itself has answered one that was too large. */
static bool receive(const handler *self, grpc_call *call, serve_request *request) {
    serve_bridge *bridge = self->listener->bridge;
    grpc_byte_buffer *message = NULL;
    run_steps(self, call, &(grpc_op){.op = GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &message},
              1);
    if (!message)
        return false;
    const grpc_slice_buffer *slices = &message->data.raw.slice_buffer;
    request->compressed = message->data.raw.compression != GRPC_COMPRESS_NONE;
    serve_request_reserve(bridge, request, slices->length);
    for (size_t i = 0; i < slices->count; i++)
        serve_request_add(bridge, request, spb_grpc_slice_text(&slices->slices[i]));
    grpc_byte_buffer_destroy(message);
    return true;
}

static void answer(const handler *self, grpc_call *call, const serve_request *request) {
    spb_buffer bytes = {0};
    serve_write_answer(request, &bytes);
    bool success = request->code == SERVE_OK;
    grpc_slice body = grpc_slice_from_copied_buffer(bytes.data, bytes.status == SPB_OK ? bytes.len : 0);
    grpc_slice text = grpc_slice_from_copied_string(success ? "" : request->message);
    grpc_metadata details = {.key = grpc_slice_from_static_string("grpc-status-details-bin"), .value = body};
    grpc_byte_buffer *response = grpc_raw_byte_buffer_create(&body, 1);
    int cancelled;
    const grpc_op steps[] = {
        {.op = GRPC_OP_SEND_INITIAL_METADATA},
        {.op = GRPC_OP_RECV_CLOSE_ON_SERVER, .data.recv_close_on_server.cancelled = &cancelled},
        {.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
         .data.send_status_from_server = {.trailing_metadata_count = !success,
                                          .trailing_metadata = &details,
                                          .status = (grpc_status_code)request->code,
                                          .status_details = &text}},
        {.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = response}};
    run_steps(self, call, steps, SPB_COUNT(steps) - !success);
    grpc_byte_buffer_destroy(response);
    grpc_slice_unref(text);
    grpc_slice_unref(body);
    spb_buffer_free(&bytes);
}

static void handle(const handler *self, grpc_call *call, const grpc_call_details *details,
                   const grpc_metadata_array *headers) {
    serve_bridge *bridge = self->listener->bridge;
    serve_request request = {.route = SERVE_OTLP_PROTOBUF};
    if (!serve_guard_admits(self->listener->guard, authorization_of(headers)))
        serve_refuse(bridge, &request, SERVE_UNAUTHENTICATED, SERVE_NEEDS_TOKEN);
    if (!spb_str_eq(spb_grpc_slice_text(&details->method), SPB_STR(SPB_GRPC_TRACES_METHOD)))
        serve_refuse(bridge, &request, SERVE_UNIMPLEMENTED,
                     "there is no such method; we take traces, and no metrics or logs");
    if (request.code == SERVE_OK && !receive(self, call, &request)) {
        serve_count(bridge, SERVE_N_BROKEN_OFF, 1);
        serve_complain(bridge, "a gRPC request broke off, or was larger than --max-body-size");
        return;
    }
    serve_request_finish(bridge, &request);
    answer(self, call, &request);
}

static void *take_calls(void *opaque) {
    handler *self = opaque;
    for (bool open = true; open;) {
        grpc_call *call = NULL;
        grpc_call_details details;
        grpc_metadata_array headers;
        grpc_call_details_init(&details);
        grpc_metadata_array_init(&headers);
        open = grpc_server_request_call(self->listener->server, &call, &details, &headers, self->queue,
                                        self->queue, self) == GRPC_CALL_OK &&
               next_event(self->queue, 0).success;
        if (open) {
            atomic_fetch_add(&self->listener->under_way, 1);
            handle(self, call, &details, &headers);
            grpc_call_unref(call);
            atomic_fetch_sub(&self->listener->under_way, 1);
        }
        grpc_metadata_array_destroy(&headers);
        grpc_call_details_destroy(&details);
    }
    return NULL;
}

static grpc_arg number_arg(const char *name, int64_t number) {
    return (grpc_arg){
        GRPC_ARG_INTEGER, (char *)name, {.integer = number < INT32_MAX ? (int)number : INT32_MAX}};
}

static grpc_server *create_server(const serve_options *options) {
    int64_t timeout = options->connection_timeout ? options->connection_timeout / SPB_MILLISECOND : INT32_MAX;
    grpc_resource_quota *quota = grpc_resource_quota_create("spanbridge");
    grpc_resource_quota_resize(quota, (size_t)(LEAST_QUOTA + 2 * options->max_body));
    grpc_arg arguments[] = {
        {GRPC_ARG_POINTER,
         (char *)GRPC_ARG_RESOURCE_QUOTA,
         {.pointer = {quota, grpc_resource_quota_arg_vtable()}}},
        number_arg(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, options->max_body),
        /* gRPC would inflate a message whole before it looked at its size. */
        number_arg(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0),
        number_arg(GRPC_ARG_ALLOW_REUSEPORT, 0),
        number_arg(GRPC_ARG_MAX_CONCURRENT_STREAMS, CALLS_A_CONNECTION),
        number_arg(GRPC_ARG_HTTP2_BDP_PROBE, 0),
        number_arg(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, WAITING_CALL_BYTES),
        number_arg(GRPC_ARG_MAX_CONNECTION_IDLE_MS, timeout),
        number_arg(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, timeout),
    };
    grpc_server *server = grpc_server_create(&(grpc_channel_args){SPB_COUNT(arguments), arguments}, NULL);
    grpc_resource_quota_unref(quota);
    return server;
}

/* Gives the port, or 0. */
static int add_port(grpc_server *server, const serve_guard *guard) {
    char address[SERVE_ADDRESS_TEXT];
    grpc_ssl_pem_key_cert_pair identity = {guard->key.data, guard->cert.data};
    grpc_server_credentials *credentials =
        !guard->cert.data
            ? grpc_insecure_server_credentials_create()
            : grpc_ssl_server_credentials_create_ex(
                  guard->client_ca.data, &identity, 1,
                  guard->client_ca.data ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                        : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
                  NULL);
    int port = grpc_server_add_http2_port(server, serve_address_text(address, &guard->grpc), credentials);
    grpc_server_credentials_release(credentials);
    return port;
}

static grpc_completion_queue *add_queue(grpc_server *server) {
    grpc_completion_queue *queue = grpc_completion_queue_create_for_next(NULL);
    grpc_server_register_completion_queue(server, queue, NULL);
    return queue;
}

spb_status serve_grpc_start(serve_bridge *bridge, serve_guard *guard, serve_grpc **started,
                            spb_error *error) {
    int count = bridge->intake_count + SPARE_THREADS;
    serve_grpc *listener = *started = calloc(1, sizeof *listener + (size_t)count * sizeof(handler));
    if (!listener)
        return spb_fail_memory(error);
    spb_grpc_start();
    listener->bridge = bridge;
    listener->guard = guard;
    listener->server = create_server(bridge->options);
    listener->shutdown_queue = add_queue(listener->server);
    listener->handler_count = count;
    for (int i = 0; i < count; i++)
        listener->handlers[i] = (handler){.listener = listener, .queue = add_queue(listener->server)};
    int port = add_port(listener->server, guard);
    if (!port)
        return serve_fail_to_listen(guard, &guard->grpc, "--listen-grpc", error);
    serve_set_port(&guard->grpc, port);
    grpc_server_start(listener->server);
    for (handler *each = listener->handlers; each < listener->handlers + count; each++)
        if (!(each->started = spb_start_thread(&each->thread, take_calls, each)))
            return spb_fail_memory(error);
    return SPB_OK;
}

static void close_queue(grpc_completion_queue *queue) {
    grpc_completion_queue_shutdown(queue);
    while (next_event(queue, 0).type != GRPC_QUEUE_SHUTDOWN) {
    }
    grpc_completion_queue_destroy(queue);
}

void serve_grpc_stop(serve_grpc *listener, int64_t deadline) {
    if (!listener)
        return;
    grpc_server_shutdown_and_notify(listener->server, listener->shutdown_queue, listener);
    /* Not until gRPC is done, which waits for idle clients to answer its goodbye. */
    bool done = false;
    while (!done && atomic_load(&listener->under_way) && spb_ticks() < deadline)
        done = next_event(listener->shutdown_queue, 10 * SPB_MILLISECOND).type != GRPC_QUEUE_TIMEOUT;
    grpc_server_cancel_all_calls(listener->server);
    if (!done)
        next_event(listener->shutdown_queue, 0);
    for (int i = 0; i < listener->handler_count; i++)
        if (listener->handlers[i].started)
            pthread_join(listener->handlers[i].thread, NULL);
    grpc_server_destroy(listener->server);
    for (int i = 0; i < listener->handler_count; i++)
        close_queue(listener->handlers[i].queue);
    close_queue(listener->shutdown_queue);
    free(listener);
    grpc_shutdown();
}

#else

#include "export/transport.h"

spb_status serve_grpc_start(serve_bridge *bridge, serve_guard *guard, serve_grpc **listener,
                            spb_error *error) {
    (void)bridge, (void)guard, (void)listener;
    return spb_fail(error, SPB_ERR_CONFIG, SPB_WITHOUT_GRPC "; leave out --listen-grpc");
}

void serve_grpc_stop(serve_grpc *listener, int64_t deadline) {
    (void)listener, (void)deadline;
}

#endif
