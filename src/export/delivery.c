/* The queue of batches, and the threads that serve it. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/thread.h"
#include "base/time.h"
#include "export/credentials.h"
#include "export/sender.h"

enum {
    FIRST_WINDOW = 4
};

static spb_status check_tls_files(const spb_export_options *options, spb_error *error) {
    const char *paths[] = {options->ca_file, options->client_cert_file, options->client_key_file};
    if (!options->client_cert_file != !options->client_key_file)
        return spb_fail(
            error, SPB_ERR_CONFIG,
            "a client certificate and its key go together; give both --client-cert and --client-key");
    for (size_t i = 0; i < SPB_COUNT(paths); i++) {
        if (paths[i] && access(paths[i], R_OK) != 0) {
            spb_fail_errno(error, "read", paths[i]);
            return error->status = SPB_ERR_CONFIG;
        }
    }
    return SPB_OK;
}

static spb_status prepare(spb_delivery *delivery, spb_error *error) {
    const spb_export_options *options = delivery->options;
    spb_list headers;
    SPB_TRY(spb_resolve_target(options, &delivery->arena, &delivery->target, error));
    SPB_TRY(spb_gather_headers(options, &delivery->arena, &headers, error));
    SPB_TRY(check_tls_files(options, error));
    if (!(delivery->senders = calloc((size_t)options->concurrency, sizeof *delivery->senders)))
        return spb_fail_memory(error);
    return delivery->transport->open(options, &delivery->target, &delivery->channel, error);
}

spb_status spb_delivery_open(const spb_export_options *options, spb_reporter reporter,
                             spb_delivery_observer observer, spb_delivery **opened, spb_error *error) {
    spb_delivery *delivery = malloc(sizeof *delivery);
    *opened = NULL;
    if (!delivery)
        return spb_fail_memory(error);
    *delivery = (spb_delivery){
        .options = options,
        .reporter = reporter,
        .observer = observer,
        .transport = options->protocol == SPB_GRPC ? &spb_grpc_transport : &spb_http_transport,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .window = options->concurrency < FIRST_WINDOW ? (int)options->concurrency : FIRST_WINDOW,
        .largest_body = (size_t)options->max_request_bytes};
    spb_cond_init(&delivery->work_waiting);
    spb_cond_init(&delivery->room_made);
    spb_cond_init(&delivery->turn_free);
    spb_status status = prepare(delivery, error);
    if (status == SPB_OK)
        *opened = delivery;
    else
        spb_delivery_close(delivery);
    return status;
}

const spb_export_options *spb_delivery_options(const spb_delivery *delivery) {
    return delivery->options;
}

const spb_target *spb_delivery_target(const spb_delivery *delivery) {
    return &delivery->target;
}

void spb_delivery_trust(spb_delivery *delivery) {
    pthread_mutex_lock(&delivery->lock);
    delivery->proven = true;
    pthread_mutex_unlock(&delivery->lock);
}

spb_batch *spb_delivery_new_batch(spb_delivery *delivery, spb_signal signal) {
    pthread_mutex_lock(&delivery->lock);
    spb_batch *batch = delivery->spare;
    if (batch)
        delivery->spare = batch->next;
    pthread_mutex_unlock(&delivery->lock);
    if (!batch)
        return spb_batch_new(signal);
    spb_buffer_clear(&batch->bytes);
    spb_buffer_clear(&batch->runs);
    *batch = (spb_batch){.bytes = batch->bytes, .runs = batch->runs, .signal = signal};
    return batch;
}

void spb_settle(spb_delivery *delivery, spb_batch *batch, const spb_settlement *settlement) {
    if (delivery->observer.settled)
        delivery->observer.settled(delivery->observer.context, batch, settlement);
    /* Only whole batches of ordinary size are worth keeping, and there are never many of those. */
    size_t usual = (size_t)delivery->options->batch_bytes;
    bool reusable = !batch->first && batch->bytes.capacity >= usual && batch->bytes.capacity <= 4 * usual;
    pthread_mutex_lock(&delivery->lock);
    spb_delivery_totals *totals = &delivery->totals;
    totals->rejected[batch->signal] += settlement->rejected;
    (settlement->fate == SPB_FATE_UNDELIVERED ? totals->undelivered : totals->accepted)[batch->signal] +=
        batch->count - settlement->rejected;
    int spares = 0;
    for (const spb_batch *spare = delivery->spare; spare; spare = spare->next)
        spares++;
    reusable &= spares < delivery->window;
    if (reusable) {
        batch->next = delivery->spare;
        delivery->spare = batch;
    }
    pthread_mutex_unlock(&delivery->lock);
    if (!reusable)
        spb_batch_free(batch);
}

static void *serve_queue(void *opaque) {
    spb_sender *sender = opaque;
    spb_delivery *delivery = sender->delivery;
    pthread_mutex_lock(&delivery->lock);
    while (delivery->queue || !delivery->closing) {
        spb_batch *batch = delivery->queue;
        if (!batch) {
            pthread_cond_wait(&delivery->work_waiting, &delivery->lock);
            continue;
        }
        delivery->queue = batch->next;
        pthread_mutex_unlock(&delivery->lock);
        spb_sender_deliver(sender, batch);
        pthread_mutex_lock(&delivery->lock);
        delivery->unsettled--;
        pthread_cond_broadcast(&delivery->room_made);
    }
    pthread_mutex_unlock(&delivery->lock);
    spb_sender_free(sender);
    return NULL;
}

static void start_sender(spb_delivery *delivery) {
    spb_sender *sender = &delivery->senders[delivery->sender_count];
    *sender = (spb_sender){.delivery = delivery, .jitter = (uint64_t)spb_now() | 1};
    delivery->sender_count += spb_start_thread(&sender->thread, serve_queue, sender);
}

spb_status spb_delivery_submit(spb_delivery *delivery, spb_batch *batch) {
    pthread_mutex_lock(&delivery->lock);
    /* One batch more than the window, so that a free turn is taken at once. */
    while (!delivery->stopped && delivery->unsettled > delivery->window)
        pthread_cond_wait(&delivery->room_made, &delivery->lock);
    if (!delivery->stopped && delivery->unsettled >= delivery->sender_count &&
        delivery->sender_count < delivery->options->concurrency)
        start_sender(delivery);
    bool taken = !delivery->stopped && delivery->sender_count > 0;
    if (taken) {
        spb_batch **end = &delivery->queue;
        while (*end)
            end = &(*end)->next;
        batch->next = NULL;
        *end = batch;
        delivery->unsettled++;
        pthread_cond_signal(&delivery->work_waiting);
    }
    pthread_mutex_unlock(&delivery->lock);
    if (taken)
        return SPB_OK;
    spb_settle(delivery, batch, &(spb_settlement){.fate = SPB_FATE_UNDELIVERED, .cause = ""});
    return SPB_ERR_STOPPED;
}

bool spb_delivery_drain(spb_delivery *delivery, int64_t deadline) {
    pthread_mutex_lock(&delivery->lock);
    while (delivery->unsettled && spb_cond_wait_until(&delivery->room_made, &delivery->lock, deadline)) {
    }
    bool drained = !delivery->unsettled;
    pthread_mutex_unlock(&delivery->lock);
    return drained;
}

void spb_delivery_stop(spb_delivery *delivery, bool cancel) {
    if (cancel)
        atomic_store(&delivery->cancelled, true);
    pthread_mutex_lock(&delivery->lock);
    delivery->stopped = true;
    pthread_cond_broadcast(&delivery->room_made);
    pthread_cond_broadcast(&delivery->turn_free);
    pthread_mutex_unlock(&delivery->lock);
}

bool spb_delivery_stopped(spb_delivery *delivery) {
    pthread_mutex_lock(&delivery->lock);
    bool stopped = delivery->stopped;
    pthread_mutex_unlock(&delivery->lock);
    return stopped;
}

spb_delivery_totals spb_delivery_get_totals(spb_delivery *delivery) {
    pthread_mutex_lock(&delivery->lock);
    spb_delivery_totals totals = delivery->totals;
    pthread_mutex_unlock(&delivery->lock);
    return totals;
}

void spb_delivery_close(spb_delivery *delivery) {
    if (!delivery)
        return;
    spb_delivery_stop(delivery, true);
    pthread_mutex_lock(&delivery->lock);
    delivery->closing = true;
    pthread_cond_broadcast(&delivery->work_waiting);
    pthread_mutex_unlock(&delivery->lock);
    for (int i = 0; i < delivery->sender_count; i++)
        pthread_join(delivery->senders[i].thread, NULL);
    for (spb_batch *batch = delivery->spare, *next; batch; batch = next) {
        next = batch->next;
        spb_batch_free(batch);
    }
    if (delivery->channel)
        delivery->transport->close(delivery->channel);
    pthread_cond_destroy(&delivery->work_waiting);
    pthread_cond_destroy(&delivery->room_made);
    pthread_cond_destroy(&delivery->turn_free);
    pthread_mutex_destroy(&delivery->lock);
    free(delivery->senders);
    spb_arena_free(&delivery->arena);
    free(delivery);
}
