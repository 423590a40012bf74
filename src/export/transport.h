/* One request to a backend, over HTTP or gRPC. */
#ifndef SPB_EXPORT_TRANSPORT_H
#define SPB_EXPORT_TRANSPORT_H

#include <stdatomic.h>

#include "base/buffer.h"
#include "export/reply.h"
#include "export/target.h"

#define SPB_USER_AGENT "spanbridge/" SPB_VERSION " OTel-OTLP-Exporter-C/" SPB_VERSION
#define SPB_ANSWER_TOO_LARGE "the answer is larger than --max-response-size"
#define SPB_WITHOUT_GRPC "this build cannot speak gRPC, because it was configured with -DSPB_WITH_GRPC=OFF"

typedef struct spb_request {
    spb_signal signal;
    /* Compressed already, if the options say so. The call may move the bytes, and does not change them. */
    spb_buffer *body;
    const spb_list *headers;
    const atomic_bool *cancelled; /* Ends the call early. */
} spb_request;

/* A channel is shared by the threads that send; each of those has a connection of its own on it. */
typedef struct spb_transport {
    /* Nothing goes on the network yet. The options and the target outlive the channel. */
    spb_status (*open)(const spb_export_options *options, const spb_target *target, void **channel,
                       spb_error *error);
    void (*close)(void *channel);
    /* NULL without memory. */
    void *(*connect)(void *channel);
    void (*disconnect)(void *connection);
    /* Blocks for at most the options' timeout. */
    void (*call)(void *connection, spb_arena *arena, const spb_request *request, spb_reply *reply);
} spb_transport;

extern const spb_transport spb_http_transport, spb_grpc_transport;

#endif
