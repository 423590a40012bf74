/* The bounded queue between callers and the dispatcher, and the steps that it keeps for use again. */
#include <stdlib.h>

#include "api/exporter.h"
#include "base/thread.h"
#include "base/time.h"

enum {
    MOST_SPARE_STEPS = 4096
};

static void count_after_fork(spb_exporter *exporter, atomic_int_fast64_t *counter) {
    if (!exporter->config.live.disabled && atomic_fetch_add(counter, 1) == 0)
        spb_say(&exporter->reporter, SPB_PROBLEM,
                "an exporter from before a fork sends nothing; open another in the child");
}

static spb_step *allocate_step(void) {
    spb_step *step = malloc(sizeof *step);
    if (step)
        pthread_mutex_init(&step->lock, NULL);
    return step;
}

void spb_queue_count_lost_step(spb_exporter *exporter) {
    if (spb_is_inherited(exporter)) {
        count_after_fork(exporter, &exporter->steps_after_fork);
        return;
    }
    pthread_mutex_lock(&exporter->lock);
    exporter->counts[SPB_COUNT_RECORDED]++;
    exporter->counts[SPB_COUNT_DROPPED]++;
    pthread_mutex_unlock(&exporter->lock);
}

spb_step *spb_queue_new_step(spb_recording *recording) {
    spb_exporter *exporter = recording->exporter;
    spb_step *step = NULL;
    if (!spb_is_inherited(exporter)) {
        pthread_mutex_lock(&exporter->lock);
        step = exporter->spare_steps;
        if (step) {
            exporter->spare_steps = step->next;
            exporter->spare_count--;
        } else {
            step = allocate_step();
        }
        exporter->open_steps += step != NULL;
        recording->open_steps += step != NULL;
        recording->live_steps += step != NULL;
        pthread_mutex_unlock(&exporter->lock);
    }
    if (!step)
        spb_queue_count_lost_step(exporter);
    return step;
}

/* The lock is held, and the step's arena has been freed. */
static void recycle(spb_exporter *exporter, spb_step *step) {
    if (--step->recording->live_steps == 0)
        free(step->recording);
    if (exporter->spare_count < MOST_SPARE_STEPS) {
        step->next = exporter->spare_steps;
        exporter->spare_steps = step;
        exporter->spare_count++;
    } else {
        free(step);
    }
}

static bool is_crowded(const spb_exporter *exporter) {
    const spb_live_options *live = &exporter->config.live;
    return exporter->load.items > live->queue_steps / 2 || exporter->load.bytes > live->queue_bytes / 2;
}

static bool is_worth_a_round(const spb_exporter *exporter) {
    return exporter->waiting.items >= exporter->wake_at ||
           exporter->waiting.bytes >= exporter->config.settings.export.batch_bytes ||
           (exporter->waiting.items && is_crowded(exporter));
}

/* Takes room for one item, and wakes the dispatcher if it is needed. The lock is held. */
static bool admit(spb_exporter *exporter, int64_t bytes) {
    const spb_live_options *live = &exporter->config.live;
    if (exporter->closing || exporter->load.items >= live->queue_steps ||
        bytes > live->queue_bytes - exporter->load.bytes)
        return false;
    bool was_worth_it = is_worth_a_round(exporter);
    int64_t due = exporter->waiting.items ? SPB_FOREVER : spb_ticks() + live->delay;
    bool sooner = due < exporter->due;
    exporter->load = (spb_load){exporter->load.items + 1, exporter->load.bytes + bytes};
    exporter->waiting = (spb_load){exporter->waiting.items + 1, exporter->waiting.bytes + bytes};
    if (sooner)
        exporter->due = due;
    if (sooner || (!was_worth_it && is_worth_a_round(exporter)))
        pthread_cond_signal(&exporter->work_waiting);
    return true;
}

static void warn_of_first_drop(spb_exporter *exporter) {
    spb_say(&exporter->reporter, SPB_PROBLEM,
            "spans are being dropped, because the queue or the memory is full; the counters say how many");
}

void spb_queue_add_step(spb_step *step) {
    spb_recording *recording = step->recording;
    spb_exporter *exporter = recording->exporter;
    /* The step is the parent's to send, and its memory may be in the middle of another thread's call. */
    if (spb_is_inherited(exporter))
        return;
    step->size = (int64_t)(sizeof *step + step->arena.reserved);
    pthread_mutex_lock(&exporter->lock);
    bool first_drop = false, frees_exporter = --exporter->open_steps == 0 && exporter->closed;
    step->closes_recording = --recording->open_steps == 0;
    exporter->counts[SPB_COUNT_RECORDED] += !exporter->config.live.disabled;
    if (recording->recorded && !step->arena.failed && admit(exporter, step->size)) {
        *exporter->steps_end = step;
        exporter->steps_end = &step->next;
    } else {
        if (recording->recorded)
            first_drop = exporter->counts[SPB_COUNT_DROPPED]++ == 0 && !exporter->closing;
        else
            exporter->counts[SPB_COUNT_SAMPLED_OUT] += !exporter->config.live.disabled;
        spb_arena_free(&step->arena);
        recycle(exporter, step);
    }
    /* Once the lock is given up, another thread may close the exporter. */
    if (first_drop)
        warn_of_first_drop(exporter);
    pthread_mutex_unlock(&exporter->lock);
    if (frees_exporter)
        spb_exporter_free(exporter);
}

spb_status spb_exporter_submit(spb_exporter *exporter, const char *json, size_t size) {
    if (!exporter || !json || !size || exporter->config.live.disabled)
        return exporter ? SPB_OK : SPB_ERR_STOPPED;
    if (spb_is_inherited(exporter)) {
        count_after_fork(exporter, &exporter->submissions_after_fork);
        return SPB_ERR_STOPPED;
    }
    bool could_fit = size <= (size_t)exporter->config.live.queue_bytes;
    spb_submission *submission = could_fit ? malloc(sizeof *submission + size) : NULL;
    if (submission) {
        *submission = (spb_submission){.arrival = spb_now(), .size = size};
        memcpy(submission->bytes, json, size);
    }
    pthread_mutex_lock(&exporter->lock);
    bool admitted = submission && admit(exporter, (int64_t)size);
    if (admitted) {
        *exporter->submissions_end = submission;
        exporter->submissions_end = &submission->next;
    } else if (exporter->counts[SPB_COUNT_SUBMISSIONS_DROPPED]++ == 0) {
        warn_of_first_drop(exporter);
    }
    pthread_mutex_unlock(&exporter->lock);
    if (admitted)
        return SPB_OK;
    spb_status status = could_fit && !submission ? SPB_ERR_MEMORY : SPB_ERR_LIMIT;
    free(submission);
    return status;
}

void spb_queue_await_round(spb_exporter *exporter, spb_round *round, bool holding) {
    uint64_t served = round->last_ticket;
    pthread_mutex_lock(&exporter->lock);
    if (holding && exporter->due == SPB_FOREVER)
        exporter->due = spb_ticks() +
                        (exporter->config.live.delay > SPB_SECOND ? exporter->config.live.delay : SPB_SECOND);
    while (!exporter->closing && exporter->last_ticket == served && !is_worth_a_round(exporter) &&
           spb_cond_wait_until(&exporter->work_waiting, &exporter->lock, exporter->due)) {
    }
    *round = (spb_round){.steps = exporter->steps,
                         .submissions = exporter->submissions,
                         .last_ticket = exporter->last_ticket,
                         .flushing = exporter->last_ticket != served || exporter->closing,
                         .due = spb_ticks() >= exporter->due,
                         .crowded = is_crowded(exporter),
                         .last = exporter->closing};
    if (round->due || round->flushing)
        exporter->due = SPB_FOREVER;
    /* A tag keeps a batch's memory from being used again, so there is none while nobody waits. */
    if (!exporter->flushes)
        exporter->dispatcher.tag = 0;
    *(exporter->steps_end = &exporter->steps) = NULL;
    *(exporter->submissions_end = &exporter->submissions) = NULL;
    exporter->waiting = (spb_load){0};
    pthread_mutex_unlock(&exporter->lock);
}

void spb_queue_return_round(spb_exporter *exporter, spb_round *round) {
    pthread_mutex_lock(&exporter->lock);
    for (spb_step *step = round->used_steps, *next; step; step = next) {
        next = step->next;
        recycle(exporter, step);
    }
    exporter->load.items -= round->freed.items;
    exporter->load.bytes -= round->freed.bytes;
    for (int i = 0; i < SPB_COUNT_KINDS; i++)
        exporter->counts[i] += round->counts[i];
    pthread_mutex_unlock(&exporter->lock);
    round->used_steps = NULL;
    round->freed = (spb_load){0};
    memset(round->counts, 0, sizeof round->counts);
}
