/* The two things that belong to the process rather than to an exporter: its forks, and random ids. */
#ifndef SPB_API_PROCESS_H
#define SPB_API_PROCESS_H

#include "api/traceparent.h"

/* How many forks lie between the first call of spb_watch_forks and this process. It changes only in a new
 * child, which has one thread. */
extern unsigned spb_forks;

/* False without memory. */
bool spb_watch_forks(void);

/* gRPC's threads are gone in a child of fork, and it cannot start again. False if an ancestor claimed it. */
bool spb_claim_grpc(void);

/* Never 0. Threads, and children of a watched fork, each have a sequence of their own. */
spb_span_id spb_random_id(void);

/* A new span under `parent`, or in a new trace if that is no span. */
spb_context spb_child_context(const spb_context *parent);

#endif
