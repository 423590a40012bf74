/* An endpoint as the transports need it. */
#ifndef SPB_EXPORT_TARGET_H
#define SPB_EXPORT_TARGET_H

#include "export/options.h"

/* The parts of SCHEME://USER@HOST:PORT/PATH?QUERY. `query` keeps its '?'. */
typedef struct spb_url {
    spb_str scheme, user, host, port, path, query;
    spb_str host_and_port;
} spb_url;

spb_url spb_split_url(spb_str text);
bool spb_same_origin(const spb_url *a, const spb_url *b);
bool spb_is_loopback(spb_str host);

typedef struct spb_target {
    const char *address[SPB_SIGNAL_COUNT]; /* A URL; for gRPC, the channel's target. */
    const char *shown;                     /* For messages: it has no user, password, query or token. */
    spb_url url;
    bool secure;
} spb_target;

spb_status spb_resolve_target(const spb_export_options *options, spb_arena *arena, spb_target *target,
                              spb_error *error);

/* What the endpoint's port or scheme suggests is wrong, starting with "; ", or "". */
const char *spb_target_hint(const spb_export_options *options, const spb_target *target);

#endif
