/* Where we may listen, and who may send. */
#ifndef SPB_SERVE_GUARD_H
#define SPB_SERVE_GUARD_H

#include <netinet/in.h>

#include "base/hash.h"
#include "serve/bridge.h"

enum {
    SERVE_ADDRESS_TEXT = 64
};

typedef union serve_address {
    struct sockaddr any; /* Its family is 0 for a listener that is off. */
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} serve_address;

/* Constant once the listeners have started. */
typedef struct serve_guard {
    const serve_options *options;
    serve_address http, grpc;
    uint8_t token_digest[SPB_SHA256_SIZE];
    spb_buffer cert, key, client_ca; /* PEM, each followed by a NUL; `data` is NULL if it was not given. */
} serve_guard;

/* Reads the options' addresses and files, and refuses what is unsafe. Close it after a failure too. */
spb_status serve_guard_open(serve_guard *guard, const serve_options *options, const spb_settings *settings,
                            spb_error *error);
void serve_guard_close(serve_guard *guard);

/* `authorization` is that header's value. True if no token is needed. */
bool serve_guard_admits(const serve_guard *guard, spb_str authorization);
bool serve_guard_allows_origin(const serve_guard *guard, spb_str origin);

/* Finds out why a listener did not start, which neither library tells. */
spb_status serve_fail_to_listen(const serve_guard *guard, const serve_address *address, const char *flag,
                                spb_error *error);

void serve_set_port(serve_address *address, int port);
/* HOST:PORT. Gives `out`. */
const char *serve_address_text(char out[SERVE_ADDRESS_TEXT], const serve_address *address);

#endif
