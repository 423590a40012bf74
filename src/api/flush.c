/* Waiting for what was recorded before a call, however much other threads record after it. */
#include "api/exporter.h"
#include "base/thread.h"
#include "base/time.h"

spb_status spb_exporter_flush(spb_exporter *exporter, int64_t timeout_milliseconds) {
    if (!exporter || spb_is_inherited(exporter))
        return SPB_ERR_STOPPED;
    if (!exporter->dispatcher.started)
        return SPB_OK;
    int64_t deadline = timeout_milliseconds < 0 || timeout_milliseconds > INT32_MAX
                           ? SPB_FOREVER
                           : spb_ticks() + timeout_milliseconds * SPB_MILLISECOND;
    pthread_mutex_lock(&exporter->lock);
    spb_flush flush = {.next = exporter->flushes, .ticket = ++exporter->last_ticket};
    exporter->flushes = &flush;
    pthread_cond_signal(&exporter->work_waiting);
    while ((!flush.sealed || flush.unsettled > 0) &&
           spb_cond_wait_until(&exporter->settled, &exporter->lock, deadline)) {
    }
    spb_flush **link = &exporter->flushes;
    while (*link != &flush)
        link = &(*link)->next;
    *link = flush.next;
    pthread_mutex_unlock(&exporter->lock);
    return flush.sealed && flush.unsettled <= 0 ? SPB_OK : SPB_ERR_TIMEOUT;
}

void spb_seal_flushes(spb_exporter *exporter, uint64_t last_ticket, int64_t batched) {
    pthread_mutex_lock(&exporter->lock);
    for (spb_flush *flush = exporter->flushes; flush; flush = flush->next) {
        if (!flush->sealed && flush->ticket <= last_ticket) {
            flush->sealed = true;
            flush->unsettled = batched - exporter->settled_items;
        }
    }
    pthread_cond_broadcast(&exporter->settled);
    pthread_mutex_unlock(&exporter->lock);
}

void spb_note_settled(void *context, const spb_batch *batch, const spb_settlement *settlement) {
    spb_exporter *exporter = context;
    pthread_mutex_lock(&exporter->lock);
    if (batch->signal == SPB_TRACES) {
        exporter->counts[SPB_COUNT_REJECTED] += settlement->rejected;
        exporter->counts[settlement->fate == SPB_FATE_UNDELIVERED ? SPB_COUNT_DROPPED : SPB_COUNT_ACCEPTED] +=
            batch->count - settlement->rejected;
    }
    exporter->settled_items += batch->count;
    for (spb_flush *flush = exporter->flushes; flush; flush = flush->next)
        if (flush->sealed && (uint64_t)batch->tag < flush->ticket)
            flush->unsettled -= batch->count;
    pthread_cond_broadcast(&exporter->settled);
    pthread_mutex_unlock(&exporter->lock);
}
