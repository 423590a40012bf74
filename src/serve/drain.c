#include "serve/drain.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/thread.h"
#include "base/time.h"
#include "export/rejects.h"

/* How long rows wait for others to share their request. */
#define LINGER (100 * SPB_MILLISECOND)
#define RETRY_PAUSE (500 * SPB_MILLISECOND)

enum {
    LARGEST_RESERVATION = 4 << 20
};

/* The rows of one batch, whose tag is the first row's id. */
typedef struct flight {
    int64_t first, last;
    int64_t unsettled; /* Items. */
    bool undelivered;
    struct flight *next;
} flight;

struct serve_drain {
    serve_bridge *bridge;
    spb_delivery *delivery;
    pthread_mutex_t rejecting; /* Guards the next line. */
    spb_rejects rejects;
    spb_buffer rejects_path;
    ZSTD_DCtx *unpacker;
    int64_t sent_until[SPB_SIGNAL_COUNT]; /* Row ids. */
    pthread_t thread;
    bool started;

    pthread_mutex_t lock; /* Guards all below. */
    pthread_cond_t changed;
    flight *flights;
    bool has_rows; /* There may be some that are not in flight. */
    bool has_settled, busy, stopping;
};

/* OTLP forbids sending refused spans again, even after an HTTP 500. They were acknowledged, so they are kept
 * for the user to send. */
static void set_aside(serve_drain *drain, const spb_batch *batch, const spb_settlement *settlement) {
    serve_bridge *bridge = drain->bridge;
    spb_rejects *rejects = &drain->rejects;
    struct stat file = {0};
    pthread_mutex_lock(&drain->rejecting);
    bool full = fstat(rejects->fd, &file) == 0 && !bridge->options->rejects_file &&
                file.st_size >= bridge->options->spool_size;
    if (!full)
        spb_rejects_add(rejects, batch, settlement);
    /* The rows are removed next. A pipe cannot be flushed. */
    if (rejects->failure.status == SPB_OK && S_ISREG(file.st_mode) && fdatasync(rejects->fd) != 0)
        spb_fail_errno(&rejects->failure, "flush", rejects->path);
    if (rejects->failure.status != SPB_OK) {
        /* The disk may have room next time, and half a line would spoil the one after it. */
        bool damaged = S_ISREG(file.st_mode) && ftruncate(rejects->fd, file.st_size) != 0;
        serve_complain(bridge, "refused spans are lost: %s%s", rejects->failure.message,
                       damaged ? "; its last line may be damaged" : "");
        rejects->failure.status = SPB_OK;
    } else {
        serve_complain(
            bridge,
            full ? "refused spans are lost, because %s has reached --spool-size; send it and empty it"
                 : "refused spans are set aside in %s, which `spanbridge send` reads",
            rejects->path);
    }
    pthread_mutex_unlock(&drain->rejecting);
}

static void on_settled(void *context, const spb_batch *batch, const spb_settlement *settlement) {
    serve_drain *drain = context;
    if (settlement->fate == SPB_FATE_REJECTED && batch->signal == SPB_TRACES)
        set_aside(drain, batch, settlement);
    pthread_mutex_lock(&drain->lock);
    flight *own = drain->flights;
    while (own->first != batch->tag)
        own = own->next;
    own->unsettled -= batch->count;
    own->undelivered |= settlement->fate == SPB_FATE_UNDELIVERED;
    drain->has_settled = true;
    pthread_cond_broadcast(&drain->changed);
    pthread_mutex_unlock(&drain->lock);
}

static bool remove_rows(serve_drain *drain, const flight *done) {
    serve_spool *spool = &drain->bridge->spool;
    spb_error error;
    serve_spool_begin(spool);
    sqlite3_stmt *sums =
        serve_query(spool, "SELECT sum(items), sum(length(body)) FROM queue WHERE id BETWEEN ? AND ?", "ii",
                    done->first, done->last);
    if (serve_next_row(spool, sums)) {
        spool->usage.queued[done->first >= serve_first_row(SPB_LOGS)] -= sqlite3_column_int64(sums, 0);
        spool->usage.bytes -= sqlite3_column_int64(sums, 1);
    }
    sqlite3_reset(sums);
    serve_execute(spool, "DELETE FROM queue WHERE id BETWEEN ? AND ?", "ii", done->first, done->last);
    bool removed = serve_spool_commit(spool, false, &error) == SPB_OK;
    serve_count(drain->bridge, SERVE_N_SPOOL_ERRORS, !removed);
    return removed;
}

/* Takes a settled flight off the list; NULL if there is none. */
static flight *take_settled(serve_drain *drain, bool undelivered) {
    pthread_mutex_lock(&drain->lock);
    flight **link = &drain->flights;
    while (*link && ((*link)->unsettled || (*link)->undelivered != undelivered))
        link = &(*link)->next;
    flight *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&drain->lock);
    return found;
}

static void add_flight(serve_drain *drain, flight *added) {
    pthread_mutex_lock(&drain->lock);
    added->next = drain->flights;
    drain->flights = added;
    pthread_mutex_unlock(&drain->lock);
}

/* On a full disk this fails; the rows then stay listed, and sending goes on past them. */
static bool remove_delivered(serve_drain *drain) {
    for (flight *done; (done = take_settled(drain, false)); free(done)) {
        if (!remove_rows(drain, done)) {
            add_flight(drain, done);
            return false;
        }
    }
    return true;
}

/* Fills the batch from the rows that `range` names, and narrows that to those taken. */
static bool read_rows(serve_drain *drain, flight *range, spb_batch *batch) {
    serve_spool *spool = &drain->bridge->spool;
    const spb_export_options *options = spb_delivery_options(drain->delivery);
    spb_error error;
    int64_t damaged = 0;
    /* The delivery keeps a batch of this size for the next use, which spares the faults of fresh pages. */
    if (options->batch_bytes <= LARGEST_RESERVATION)
        spb_buffer_reserve(&batch->bytes, (size_t)options->batch_bytes);
    serve_spool_begin(spool);
    sqlite3_stmt *rows =
        serve_query(spool, "SELECT id, items, body FROM queue WHERE id BETWEEN ? AND ? ORDER BY id", "ii",
                    range->first, range->last);
    for (range->last = 0; serve_next_row(spool, rows);) {
        int64_t items = sqlite3_column_int64(rows, 1);
        spb_str packed = serve_column(rows, 2);
        size_t size = (size_t)ZSTD_getFrameContentSize(packed.ptr, packed.len);
        if (batch->count && (batch->bytes.len + size > (size_t)options->batch_bytes ||
                             batch->count + items > options->batch_spans))
            break;
        if (serve_unpack(&drain->unpacker, packed, &batch->bytes))
            batch->count += (uint32_t)items;
        else
            damaged += items;
        range->last = sqlite3_column_int64(rows, 0);
    }
    if (serve_spool_commit(spool, false, &error) != SPB_OK || batch->bytes.status != SPB_OK)
        return false;
    serve_count(drain->bridge, SERVE_N_DAMAGED, damaged);
    if (damaged)
        serve_complain(drain->bridge, "%lld items in the spool are damaged, and are lost",
                       (long long)damaged);
    return true;
}

typedef enum progress {
    NOTHING_LEFT,
    SENT_SOME,
    FAILED
} progress;

/* Takes the flight. */
static progress send_rows(serve_drain *drain, flight *range) {
    spb_signal signal = range->first >= serve_first_row(SPB_LOGS) ? SPB_LOGS : SPB_TRACES;
    spb_batch *batch = spb_delivery_new_batch(drain->delivery, signal);
    bool read = batch && read_rows(drain, range, batch);
    if (!read || !range->last) {
        spb_batch_free(batch);
        free(range);
        return read ? NOTHING_LEFT : FAILED;
    }
    if (range->last > drain->sent_until[signal])
        drain->sent_until[signal] = range->last;
    *range = (flight){range->first, range->last, batch->count};
    batch->tag = range->first;
    add_flight(drain, range);
    if (batch->count)
        spb_delivery_submit(drain->delivery, batch);
    else
        spb_batch_free(batch);
    return SENT_SOME;
}

static progress send_next(serve_drain *drain, int signal) {
    flight *range = malloc(sizeof *range);
    if (!range)
        return FAILED;
    *range = (flight){drain->sent_until[signal] + 1, serve_first_row(signal + 1) - 1};
    return send_rows(drain, range);
}

/* A running delivery gives a batch back only for want of memory. Its rows go again once all that is in
 * flight has been settled and removed. */
static bool rewind_if_needed(serve_drain *drain) {
    flight *returned = take_settled(drain, true);
    if (!returned)
        return true;
    spb_delivery_drain(drain->delivery, SPB_FOREVER);
    if (!remove_delivered(drain)) {
        add_flight(drain, returned);
        return false;
    }
    for (; returned; returned = take_settled(drain, true))
        free(returned);
    for (int signal = 0; signal < SPB_SIGNAL_COUNT; signal++)
        drain->sent_until[signal] = serve_first_row(signal);
    return false;
}

/* Sends all that was queued when it began. False if something is to be tried again. */
static bool work(serve_drain *drain, bool has_rows) {
    serve_usage usage = serve_spool_usage(&drain->bridge->spool, NULL);
    bool fine = remove_delivered(drain);
    for (int signal = 0; has_rows && signal < SPB_SIGNAL_COUNT; signal++) {
        progress made = usage.queued[signal] ? SENT_SOME : NOTHING_LEFT;
        while (made == SENT_SOME && drain->sent_until[signal] < serve_first_row(signal) + usage.last_row &&
               !spb_delivery_stopped(drain->delivery)) {
            made = send_next(drain, signal);
            fine &= remove_delivered(drain) && made != FAILED;
        }
    }
    return spb_delivery_stopped(drain->delivery) || (rewind_if_needed(drain) && fine);
}

static void *run(void *opaque) {
    serve_drain *drain = opaque;
    int64_t not_before = 0;
    pthread_mutex_lock(&drain->lock);
    while (!drain->stopping) {
        bool sends = drain->has_rows && spb_ticks() >= not_before;
        if (!sends && !drain->has_settled) {
            spb_cond_wait_until(&drain->changed, &drain->lock, drain->has_rows ? not_before : SPB_FOREVER);
            continue;
        }
        drain->has_rows &= !sends;
        drain->has_settled = false;
        drain->busy = true;
        int64_t began = spb_ticks();
        pthread_mutex_unlock(&drain->lock);
        bool fine = work(drain, sends);
        pthread_mutex_lock(&drain->lock);
        drain->busy = false;
        drain->has_rows |= !fine;
        not_before = !fine ? spb_ticks() + RETRY_PAUSE : sends ? began + LINGER : not_before;
        pthread_cond_broadcast(&drain->changed);
    }
    pthread_mutex_unlock(&drain->lock);
    return NULL;
}

static spb_status open_rejects(serve_drain *drain, spb_error *error) {
    const char *path = drain->bridge->options->rejects_file, *spool = drain->bridge->spool.path.data;
    if (!path)
        spb_buffer_printf(&drain->rejects_path, "%.*s/rejected.jsonl", (int)(strrchr(spool, '/') - spool),
                          spool);
    SPB_TRY(spb_buffer_check(&drain->rejects_path, error));
    return spb_rejects_open(&drain->rejects, path ? path : spb_buffer_cstr(&drain->rejects_path), true,
                            error);
}

const char *serve_drain_rejects_path(const serve_drain *drain) {
    return drain->rejects.path;
}

spb_status serve_drain_open(serve_bridge *bridge, serve_drain **opened, spb_error *error) {
    serve_drain *drain = *opened = malloc(sizeof *drain);
    if (!drain)
        return spb_fail_memory(error);
    *drain = (serve_drain){.bridge = bridge,
                           .sent_until = {serve_first_row(SPB_TRACES), serve_first_row(SPB_LOGS)},
                           .rejecting = PTHREAD_MUTEX_INITIALIZER,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .has_rows = true};
    spb_cond_init(&drain->changed);
    SPB_TRY(open_rejects(drain, error));
    SPB_TRY(spb_delivery_open(&bridge->pipeline.settings->export, bridge->reporter,
                              (spb_delivery_observer){.settled = on_settled, .context = drain},
                              &drain->delivery, error));
    drain->started = spb_start_thread(&drain->thread, run, drain);
    return drain->started ? SPB_OK : spb_fail_memory(error);
}

void serve_drain_wake(serve_drain *drain) {
    pthread_mutex_lock(&drain->lock);
    if (!drain->has_rows)
        pthread_cond_broadcast(&drain->changed);
    drain->has_rows = true;
    pthread_mutex_unlock(&drain->lock);
}

void serve_drain_finish(serve_drain *drain, int64_t deadline) {
    if (!drain->started)
        return;
    pthread_mutex_lock(&drain->lock);
    while ((drain->has_rows || drain->busy || drain->flights) &&
           spb_cond_wait_until(&drain->changed, &drain->lock, deadline)) {
    }
    drain->stopping = true;
    pthread_cond_broadcast(&drain->changed);
    pthread_mutex_unlock(&drain->lock);
    spb_delivery_stop(drain->delivery, true);
    pthread_join(drain->thread, NULL);
    drain->started = false;
    spb_delivery_drain(drain->delivery, SPB_FOREVER);
    remove_delivered(drain);
}

void serve_drain_close(serve_drain *drain) {
    if (!drain)
        return;
    serve_drain_finish(drain, 0);
    spb_delivery_close(drain->delivery);
    for (flight *left = drain->flights, *next; left; left = next) {
        next = left->next;
        free(left);
    }
    spb_rejects_close(&drain->rejects);
    spb_buffer_free(&drain->rejects_path);
    ZSTD_freeDCtx(drain->unpacker);
    free(drain);
}

spb_delivery *serve_drain_delivery(const serve_drain *drain) {
    return drain->delivery;
}
