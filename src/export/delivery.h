/* Gets batches to a backend: several in flight, retried, halved when refused, and each item accounted for.
 * Every function but close may be called from any thread. */
#ifndef SPB_EXPORT_DELIVERY_H
#define SPB_EXPORT_DELIVERY_H

#include "export/batch.h"
#include "export/target.h"

typedef struct spb_delivery spb_delivery;

typedef enum spb_fate {
    SPB_FATE_ACCEPTED,   /* But for `rejected` of its items, which OTLP does not identify. */
    SPB_FATE_REJECTED,   /* Refused for good. */
    SPB_FATE_UNDELIVERED /* The delivery stopped first. */
} spb_fate;

typedef struct spb_settlement {
    spb_fate fate;
    int64_t rejected;
    bool may_have_arrived; /* Of an undelivered batch. */
    const char *cause;     /* Safe to show; "" if all went well. */
} spb_settlement;

/* Called on the sending threads, with no lock held. Either function may be NULL. A batch that is halved is
 * settled as its parts. */
typedef struct spb_delivery_observer {
    /* `count` items have gone on the wire, or, if negative, are known not to have been taken. */
    void (*in_flight)(void *context, spb_signal signal, int64_t count);
    void (*settled)(void *context, const spb_batch *batch, const spb_settlement *settlement);
    void *context;
} spb_delivery_observer;

typedef struct spb_delivery_totals {
    int64_t accepted[SPB_SIGNAL_COUNT], rejected[SPB_SIGNAL_COUNT], undelivered[SPB_SIGNAL_COUNT];
    int64_t requests, retries;
    int64_t possible_repeats; /* Spans sent again after an attempt that got no answer. */
} spb_delivery_totals;

/* The options must be resolved, and outlive the delivery. Nothing goes on the network yet. */
spb_status spb_delivery_open(const spb_export_options *options, spb_reporter reporter,
                             spb_delivery_observer observer, spb_delivery **delivery, spb_error *error);

const spb_export_options *spb_delivery_options(const spb_delivery *delivery);
const spb_target *spb_delivery_target(const spb_delivery *delivery);

/* The backend accepted data in an earlier run, so a bad start does not mean that the endpoint is wrong. */
void spb_delivery_trust(spb_delivery *delivery);

/* An empty batch, with memory from an earlier one where possible. NULL without memory. */
spb_batch *spb_delivery_new_batch(spb_delivery *delivery, spb_signal signal);

/* Takes the batch, and waits while the backend is behind. Once the delivery has stopped, the batch is
 * settled as undelivered and this gives SPB_ERR_STOPPED. */
spb_status spb_delivery_submit(spb_delivery *delivery, spb_batch *batch);

/* Waits until all that was submitted is settled, or until the deadline, in ticks. Gives which. */
bool spb_delivery_drain(spb_delivery *delivery, int64_t deadline);

/* Starts no more requests. Those under way may finish, unless `cancel`. */
void spb_delivery_stop(spb_delivery *delivery, bool cancel);
bool spb_delivery_stopped(spb_delivery *delivery);

spb_delivery_totals spb_delivery_get_totals(spb_delivery *delivery);

/* Cancels what is left, and frees the delivery. */
void spb_delivery_close(spb_delivery *delivery);

#endif
