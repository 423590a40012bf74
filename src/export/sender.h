/* The inside of a delivery: its shared state (delivery.c), and one sending thread's work (sender.c). */
#ifndef SPB_EXPORT_SENDER_H
#define SPB_EXPORT_SENDER_H

#include <pthread.h>

#include "export/delivery.h"
#include "export/transport.h"

typedef struct spb_sender {
    spb_delivery *delivery;
    pthread_t thread;
    void *connection;
    struct libdeflate_compressor *compressor;
    spb_buffer json, compressed;
    spb_arena arena; /* For one attempt. */
    uint64_t jitter;
} spb_sender;

struct spb_delivery {
    const spb_export_options *options;
    spb_reporter reporter;
    spb_delivery_observer observer;
    spb_arena arena;
    spb_target target;
    const spb_transport *transport;
    void *channel;
    atomic_bool cancelled;

    pthread_mutex_t lock; /* Guards all below. */
    pthread_cond_t work_waiting, room_made, turn_free;
    spb_batch *queue, *spare;
    spb_sender *senders;
    int sender_count, unsettled;
    bool stopped, closing;

    /* Pace. The window of requests in flight grows while answers come quickly, and halves when they don't. */
    int in_flight, window;
    int64_t not_before; /* In ticks, as are the next two. */
    int64_t last_acceptance, last_complaint;
    size_t largest_body; /* Lowered by each refusal for size. */
    bool answered;       /* The backend has answered at least once. */
    bool proven;         /* It has accepted something, in this run or an earlier one. */
    int refusals_before_acceptance, warnings;
    spb_delivery_totals totals;
};

/* Settles the batch, or its parts, and frees it. */
void spb_sender_deliver(spb_sender *sender, spb_batch *batch);
void spb_sender_free(spb_sender *sender);

/* Counts the batch and tells the observer; then takes its memory back. */
void spb_settle(spb_delivery *delivery, spb_batch *batch, const spb_settlement *settlement);

#endif
