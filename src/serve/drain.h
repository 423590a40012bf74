/* The thread that hands the spool's queue to the delivery, and removes what has been settled. */
#ifndef SPB_SERVE_DRAIN_H
#define SPB_SERVE_DRAIN_H

#include "export/delivery.h"
#include "serve/bridge.h"

typedef struct serve_drain serve_drain;

/* Close it after a failure too. */
spb_status serve_drain_open(serve_bridge *bridge, serve_drain **drain, spb_error *error);
void serve_drain_close(serve_drain *drain);

/* Says that the queue has grown. */
void serve_drain_wake(serve_drain *drain);

/* Delivers until the queue is empty or the deadline, in ticks, has come; then stops for good. */
void serve_drain_finish(serve_drain *drain, int64_t deadline);

spb_delivery *serve_drain_delivery(const serve_drain *drain);
const char *serve_drain_rejects_path(const serve_drain *drain);

#endif
