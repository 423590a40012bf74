/* The two listeners. Starting one writes the port that it got into the guard's address, and may leave a
 * listener to be stopped even when it fails. Stopping finishes the requests under way until the deadline, in
 * ticks, and frees the listener; NULL is fine. */
#ifndef SPB_SERVE_LISTENER_H
#define SPB_SERVE_LISTENER_H

#include "serve/guard.h"

typedef struct serve_http serve_http;
spb_status serve_http_start(serve_bridge *bridge, serve_guard *guard, serve_http **listener,
                            spb_error *error);
void serve_http_stop(serve_http *listener, int64_t deadline);

typedef struct serve_grpc serve_grpc;
spb_status serve_grpc_start(serve_bridge *bridge, serve_guard *guard, serve_grpc **listener,
                            spb_error *error);
void serve_grpc_stop(serve_grpc *listener, int64_t deadline);

#endif
