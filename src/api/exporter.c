/* Opening and closing an exporter, and its counters. */
#include "api/exporter.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/thread.h"
#include "base/time.h"
#include "base/utf8.h"

enum {
    USUAL_ROUND = 512
};

const char *spb_version(void) {
    return SPB_VERSION;
}

const char *spb_status_text(spb_status status) {
    switch (status) {
    case SPB_OK:
        return "success";
    case SPB_ERR_MEMORY:
        return "out of memory";
    case SPB_ERR_CONFIG:
        return "an option, variable or argument is wrong";
    case SPB_ERR_INPUT:
        return "a record is broken, or was rejected";
    case SPB_ERR_FORMAT:
        return "the input is no trace in a known format";
    case SPB_ERR_LIMIT:
        return "a limit was passed";
    case SPB_ERR_IO:
        return "a file could not be read or written";
    case SPB_ERR_TIMEOUT:
        return "the deadline passed";
    case SPB_ERR_STOPPED:
        return "the work was ended early";
    }
    return "an unknown status";
}

static void say(void *context, spb_level level, const char *text) {
    static const spb_log_level levels[] = {
        [SPB_NOTE] = SPB_LOG_NOTE, [SPB_WARNING] = SPB_LOG_WARNING, [SPB_PROBLEM] = SPB_LOG_ERROR};
    const spb_config *config = context;
    spb_buffer line = {0};
    spb_add_printable(&line, spb_cstr(text));
    const char *printable = spb_buffer_cstr(&line);
    config->log(config->log_context, levels[level], line.status == SPB_OK ? printable : "out of memory");
    spb_buffer_free(&line);
}

static spb_status start(spb_exporter *exporter, spb_error *error) {
    const spb_settings *settings = &exporter->config.settings;
    if (!spb_watch_forks())
        return spb_fail_memory(error);
    SPB_TRY(spb_config_resolve(&exporter->config, &exporter->reporter, error));
    if (exporter->config.live.disabled)
        return SPB_OK;
    if (settings->export.protocol == SPB_GRPC && !spb_claim_grpc())
        return spb_fail(error, SPB_ERR_CONFIG,
                        "gRPC cannot work in the child of a process that has used it; open exporters only "
                        "after the fork, or use http/protobuf");
    exporter->wake_at =
        settings->export.batch_spans < USUAL_ROUND ? settings->export.batch_spans : USUAL_ROUND;
    SPB_TRY(spb_pipeline_open(&exporter->pipeline, settings, exporter->reporter, error));
    SPB_TRY(spb_delivery_open(&settings->export, exporter->reporter,
                              (spb_delivery_observer){.settled = spb_note_settled, .context = exporter},
                              &exporter->delivery, error));
    return spb_dispatcher_start(exporter, error);
}

static void stop(spb_exporter *exporter) {
    spb_dispatcher_stop(exporter);
    spb_delivery_close(exporter->delivery);
    spb_pipeline_close(&exporter->pipeline);
    spb_settings_free(&exporter->config.settings);
}

void spb_exporter_free(spb_exporter *exporter) {
    for (spb_step *step = exporter->spare_steps, *next; step; step = next) {
        next = step->next;
        free(step);
    }
    pthread_cond_destroy(&exporter->work_waiting);
    pthread_cond_destroy(&exporter->settled);
    pthread_mutex_destroy(&exporter->lock);
    free(exporter);
}

spb_status spb_exporter_adopt(spb_config *config, spb_exporter **opened, spb_error *error) {
    spb_exporter *exporter = *opened = malloc(sizeof *exporter);
    if (!exporter) {
        spb_settings_free(&config->settings);
        return spb_fail_memory(error);
    }
    *exporter = (spb_exporter){.config = *config,
                               .reporter = {config->log ? say : NULL, &exporter->config},
                               .forks = spb_forks,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .steps_end = &exporter->steps,
                               .submissions_end = &exporter->submissions,
                               .due = SPB_FOREVER};
    spb_cond_init(&exporter->work_waiting);
    spb_cond_init(&exporter->settled);
    spb_status status = start(exporter, error);
    if (status != SPB_OK) {
        stop(exporter);
        spb_exporter_free(exporter);
        *opened = NULL;
    }
    return status;
}

spb_status spb_exporter_open(const spb_config *config, spb_exporter **exporter, char *message,
                             size_t message_size) {
    spb_config own;
    spb_error error;
    if (!exporter)
        return SPB_ERR_CONFIG;
    if (config)
        spb_config_copy(&own, config);
    else
        spb_config_init(&own);
    spb_status status = spb_exporter_adopt(&own, exporter, &error);
    if (message)
        snprintf(message, message_size, "%s", status == SPB_OK ? "" : error.message);
    return status;
}

void spb_exporter_counts(spb_exporter *exporter, int64_t *counts, size_t kinds) {
    int64_t n[SPB_COUNT_KINDS] = {0};
    if (exporter && spb_is_inherited(exporter)) {
        n[SPB_COUNT_RECORDED] = n[SPB_COUNT_DROPPED] = atomic_load(&exporter->steps_after_fork);
        n[SPB_COUNT_SUBMISSIONS_DROPPED] = atomic_load(&exporter->submissions_after_fork);
    } else if (exporter) {
        pthread_mutex_lock(&exporter->lock);
        memcpy(n, exporter->counts, sizeof n);
        pthread_mutex_unlock(&exporter->lock);
    }
    n[SPB_COUNT_PENDING] = n[SPB_COUNT_RECORDED] - n[SPB_COUNT_ACCEPTED] - n[SPB_COUNT_REJECTED] -
                           n[SPB_COUNT_SAMPLED_OUT] - n[SPB_COUNT_DROPPED];
    for (size_t i = 0; counts && i < kinds; i++)
        counts[i] = i < SPB_COUNT_KINDS ? n[i] : 0;
}

/* The lock is held. */
static spb_status report_losses(spb_exporter *exporter, spb_status flushed) {
    const int64_t *n = exporter->counts;
    int64_t dropped = n[SPB_COUNT_DROPPED] + (exporter->config.live.disabled ? 0 : exporter->open_steps),
            unread = n[SPB_COUNT_SUBMISSIONS_DROPPED] + n[SPB_COUNT_RECORDS_UNREADABLE];
    if (!dropped && !unread && !n[SPB_COUNT_REJECTED])
        return SPB_OK;
    spb_say(&exporter->reporter, SPB_PROBLEM, "spans: %lld accepted, %lld rejected, %lld dropped%s",
            (long long)n[SPB_COUNT_ACCEPTED], (long long)n[SPB_COUNT_REJECTED], (long long)dropped,
            unread ? "; and some submitted records were not read" : "");
    if (flushed != SPB_OK)
        return flushed;
    return dropped || n[SPB_COUNT_SUBMISSIONS_DROPPED] ? SPB_ERR_LIMIT : SPB_ERR_INPUT;
}

spb_status spb_exporter_close(spb_exporter *exporter, int64_t timeout_milliseconds) {
    /* In a child of fork nothing can be freed: the threads that were using it are gone, mid-call. */
    if (!exporter || spb_is_inherited(exporter))
        return SPB_ERR_STOPPED;
    spb_status flushed = spb_exporter_flush(exporter, timeout_milliseconds);
    stop(exporter);
    pthread_mutex_lock(&exporter->lock);
    spb_status status = report_losses(exporter, flushed);
    bool unused = !exporter->open_steps;
    exporter->closed = true;
    pthread_mutex_unlock(&exporter->lock);
    if (unused)
        spb_exporter_free(exporter);
    return status;
}
