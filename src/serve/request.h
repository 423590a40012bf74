/* What a request means and how it is answered, whichever listener took it. */
#ifndef SPB_SERVE_REQUEST_H
#define SPB_SERVE_REQUEST_H

#include "serve/bridge.h"

typedef enum serve_route {
    SERVE_OTLP_PROTOBUF,
    SERVE_OTLP_JSON,
    SERVE_RECORDS,
    SERVE_FEEDBACK
} serve_route;

/* The numbers are gRPC's. */
typedef enum serve_code {
    SERVE_OK = 0,
    SERVE_INVALID = 3,
    SERVE_FORBIDDEN = 7,
    SERVE_TOO_LARGE = 8,
    SERVE_UNIMPLEMENTED = 12,
    SERVE_UNAVAILABLE = 14,
    SERVE_UNAUTHENTICATED = 16
} serve_code;

enum {
    SERVE_RETRY_SECONDS = 1
};

#define SERVE_NEEDS_TOKEN \
    "it needs the header \"Authorization: Bearer TOKEN\", with the token of --token-file"

/* A zeroed struct is a request to which nothing has happened yet. */
typedef struct serve_request {
    serve_route route;
    bool compressed; /* With gzip or zlib. */
    spb_buffer body;
    int64_t charged; /* Its share of the bridge's `buffered`. */

    serve_code code;
    int64_t rejected; /* With SERVE_OK: the spans or records that were unreadable. */
    char message[sizeof(spb_error) + 64];
} serve_request;

/* The first refusal stands, and is counted. */
void serve_refuse(serve_bridge *bridge, serve_request *request, serve_code code, const char *format, ...)
    SPB_PRINTF(4, 5);

/* For a body whose size is announced: refuses it, or makes room. */
void serve_request_reserve(serve_bridge *bridge, serve_request *request, uint64_t size);

/* Adds to the body, or refuses the request if there is no room. */
void serve_request_add(serve_bridge *bridge, serve_request *request, spb_str bytes);

/* Takes the whole body to the spool, unless the request has been refused. */
void serve_request_finish(serve_bridge *bridge, serve_request *request);

/* Frees the body; the answer stays. */
void serve_request_free(serve_bridge *bridge, serve_request *request);

/* In protobuf: an ExportTraceServiceResponse for success, and otherwise a google.rpc.Status. */
void serve_write_answer(const serve_request *request, spb_buffer *out);

#endif
