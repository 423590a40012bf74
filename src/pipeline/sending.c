#include "pipeline/sending.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/time.h"
#include "export/backends.h"
#include "export/batcher.h"
#include "genai/evaluation.h"

/* The strictest backend hides spans older than this. */
#define AGE_WORTH_A_NOTE (2 * SPB_MINUTE)

typedef struct lane {
    spb_batcher batcher;
    spb_origin_run memo;
} lane;

static void on_in_flight(void *context, spb_signal signal, int64_t count) {
    spb_sending *sending = context;
    if (sending->progress && signal == SPB_TRACES)
        spb_progress_in_flight(sending->progress, count);
}

static void on_settled(void *context, const spb_batch *batch, const spb_settlement *settlement) {
    spb_sending *sending = context;
    if (sending->progress)
        spb_progress_record(sending->progress, batch, settlement);
    spb_rejects_add(&sending->rejects, batch, settlement);
}

/* Behind a Collector nobody tells us what is dropped, so the user is told what to look out for. */
static void describe_spans(spb_sending *sending, const spb_trace *trace) {
    const spb_policy_options *policy = &sending->settings->policy;
    char text[SPB_TIME_TEXT];
    int64_t start, end;
    spb_trace_extent(trace, &start, &end);
    int64_t age = spb_now() - start;
    if ((age < AGE_WORTH_A_NOTE && !policy->capture_content) ||
        atomic_exchange(&sending->described_spans, true))
        return;
    const char *form = !policy->capture_content                      ? "withheld"
                       : policy->content_form == SPB_FORM_STRUCTURED ? "structured"
                                                                     : "in JSON strings";
    spb_say(&sending->reporter, SPB_NOTE,
            "these spans are %s old, and content is %s; some backends take old spans or structured values "
            "and then drop them: --backend NAME applies the rules of yours",
            spb_format_duration(text, age), form);
}

/* A span's log records go again together if a halved request left one of them out. */
static bool was_accepted(spb_progress *progress, lane *own, const spb_span *span, spb_signal signal) {
    if (signal == SPB_TRACES)
        return spb_progress_was_accepted(progress, span->origin, &own->memo);
    for (uint32_t i = 0, n = 0; i < span->event_count; i++)
        if (spb_is_evaluation(&span->events[i]) &&
            !spb_progress_was_accepted(progress, spb_log_origin(span->origin, n++), &own->memo))
            return false;
    return true;
}

static spb_status add_signal(spb_sending *sending, lane *own, spb_arena *arena, const spb_cleared *cleared,
                             spb_signal signal, spb_error *error) {
    if (!sending->progress || !spb_progress_has_history(sending->progress))
        return spb_batcher_add(&own->batcher, cleared, signal, error);
    const spb_trace *trace = cleared->trace;
    bool *accepted = SPB_NEW_ARRAY(arena, bool, trace->span_count);
    for (uint32_t i = 0; accepted && i < trace->span_count; i++)
        accepted[i] = was_accepted(sending->progress, own, &trace->spans[i], signal);
    spb_cleared rest;
    if (!accepted || !spb_cleared_subset(arena, cleared, accepted, &rest))
        return spb_fail_memory(error);
    if (signal == SPB_TRACES)
        atomic_fetch_add(&sending->skipped, trace->span_count - rest.trace->span_count);
    return spb_batcher_add(&own->batcher, &rest, signal, error);
}

static spb_status take(void *context, void *opaque, spb_workspace *work, const spb_cleared *cleared,
                       spb_error *error) {
    spb_sending *sending = context;
    lane *own = opaque;
    own->batcher.delivery = sending->delivery;
    own->batcher.with_origins = sending->progress != NULL;
    if (!atomic_load_explicit(&sending->described_spans, memory_order_relaxed))
        describe_spans(sending, cleared->trace);
    SPB_TRY(add_signal(sending, own, &work->arena, cleared, SPB_TRACES, error));
    return sending->settings->events_as_logs
               ? add_signal(sending, own, &work->arena, cleared, SPB_LOGS, error)
               : SPB_OK;
}

static spb_status flush(void *context, void *opaque, spb_error *error) {
    spb_sending *sending = context;
    SPB_TRY(spb_batcher_flush(&((lane *)opaque)->batcher, error));
    return spb_delivery_stopped(sending->delivery)
               ? spb_fail(error, SPB_ERR_STOPPED, "the delivery has stopped")
               : SPB_OK;
}

static spb_status name_state_file(spb_sending *sending, const spb_list *inputs, spb_error *error) {
    char path[PATH_MAX], name[64];
    uint64_t hash = spb_hash(spb_cstr(spb_delivery_target(sending->delivery)->shown), 0);
    for (uint32_t i = 0; i < inputs->count; i++)
        hash = spb_hash(realpath(inputs->items[i].value.ptr, path) ? spb_cstr(path) : inputs->items[i].value,
                        hash);
    /* Shards that share a home folder must not share a file. */
    snprintf(name, sizeof name, "send-%016" PRIx64 ".db", hash + (uint64_t)sending->settings->policy.shard);
    return spb_state_path(&sending->state_path, name, error);
}

static spb_status open_progress(spb_sending *sending, const spb_sending_options *options, spb_error *error) {
    spb_progress_setup setup = {
        .path = options->state_file, .lasting = sending->lasting, .reporter = sending->reporter};
    SPB_TRY(spb_settings_fingerprints(sending->settings, spb_delivery_target(sending->delivery)->shown,
                                      &setup.output_options, &setup.select_options, error));
    if (!setup.lasting) {
        SPB_TRY(name_state_file(sending, options->inputs, error));
        setup.path = spb_buffer_cstr(&sending->state_path);
    }
    SPB_TRY(spb_progress_open(&setup, &sending->progress, &sending->unfinished, error));
    char log[PATH_MAX];
    snprintf(log, sizeof log, "%s-wal", setup.path);
    stat(setup.path, &sending->state_files[0]);
    stat(log, &sending->state_files[1]);
    return SPB_OK;
}

static void resume(spb_sending *sending) {
    spb_policy_options *policy = &sending->settings->policy;
    const spb_unfinished *earlier = &sending->unfinished;
    if (earlier->started && (earlier->accepted || earlier->in_flight))
        spb_say(&sending->reporter, SPB_NOTE,
                "resuming an earlier run, in which %" PRId64 " spans were accepted; %" PRId64
                " were in flight and may repeat (--no-resume sends everything)",
                earlier->accepted, earlier->in_flight);
    if (policy->shift_to && earlier->shift_to) {
        if (policy->oldest_usable <= 0 || policy->shift_to - earlier->shift_to < policy->oldest_usable / 2)
            policy->shift_to = earlier->shift_to;
        else
            spb_say(&sending->reporter, SPB_NOTE,
                    "the time that the earlier run moved traces to is too old for this backend, so the rest "
                    "move to the present");
    }
    if (spb_progress_has_history(sending->progress))
        spb_delivery_trust(sending->delivery);
    spb_progress_begin(sending->progress, policy->shift_to);
}

spb_status spb_sending_open(spb_sending *sending, spb_settings *settings, const spb_sending_options *options,
                            spb_reporter reporter, spb_error *error) {
    const spb_backend *backend = settings->export.backend;
    *sending =
        (spb_sending){.sink = {.context = sending, .lane_size = sizeof(lane), .take = take, .flush = flush},
                      .settings = settings,
                      .reporter = reporter,
                      .lasting = options->state_file != NULL,
                      .described_spans = backend && strcmp(backend->name, "collector") != 0};
    if (options->no_resume && options->state_file)
        return spb_fail(error, SPB_ERR_CONFIG, "--no-resume does not go with --state");
    SPB_TRY(spb_delivery_open(&settings->export, reporter,
                              (spb_delivery_observer){on_in_flight, on_settled, sending}, &sending->delivery,
                              error));
    spb_status status = options->no_resume ? SPB_OK : open_progress(sending, options, error);
    /* Going on without a lasting file that exists would send everything again. */
    if (status == SPB_ERR_CONFIG && sending->lasting)
        return status;
    if (status != SPB_OK)
        spb_say(&reporter, SPB_WARNING, "this run cannot resume if it is interrupted: %s", error->message);
    if (sending->progress)
        resume(sending);
    return spb_rejects_open(&sending->rejects, options->rejects_file, false, error);
}

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * SPB_SECOND + (uint64_t)time.tv_nsec);
}

bool spb_sending_admit(spb_sending *sending, const char *path, const struct stat *info) {
    char absolute[PATH_MAX];
    if (!sending->progress)
        return true;
    for (size_t i = 0; i < SPB_COUNT(sending->state_files); i++)
        if (info->st_ino == sending->state_files[i].st_ino && info->st_dev == sending->state_files[i].st_dev)
            return false;
    spb_file_state state = SPB_FILE_NEW;
    if (sending->lasting)
        state = spb_progress_meet_file(sending->progress,
                                       path[0] != '/' && realpath(path, absolute) ? absolute : path,
                                       info->st_size, nanoseconds(info->st_ctim));
    bool changed = state == SPB_FILE_CHANGED ||
                   (sending->unfinished.accepted && nanoseconds(info->st_ctim) > sending->unfinished.started);
    if (changed && !sending->noted_change)
        spb_say(&sending->reporter, SPB_NOTE,
                "input has changed since the last run (first: %s); records that are new or changed are sent",
                path);
    sending->noted_change |= changed;
    sending->unchanged_files += state == SPB_FILE_FINISHED;
    return state != SPB_FILE_FINISHED;
}

spb_accounts spb_sending_finish(spb_sending *sending, spb_run_result *result) {
    int64_t *n = result->counters.n;
    spb_delivery_drain(sending->delivery, SPB_FOREVER);
    spb_delivery_totals totals = spb_delivery_get_totals(sending->delivery);
    /* The spans that an earlier run's partial rejections stood for are among those that we passed over. */
    int64_t skipped = atomic_load(&sending->skipped),
            rejected_earlier =
                sending->unfinished.rejected < skipped ? sending->unfinished.rejected : skipped;
    spb_accounts accounts = {.read = n[SPB_N_SPANS],
                             .accepted_earlier = skipped - rejected_earlier,
                             .accepted = totals.accepted[SPB_TRACES] + skipped - rejected_earlier,
                             .sampled_out = n[SPB_N_SPANS_NOT_SAMPLED] + n[SPB_N_SPANS_NOT_SELECTED],
                             .rejected = totals.rejected[SPB_TRACES] + rejected_earlier,
                             .possible_repeats = totals.possible_repeats + sending->unfinished.in_flight,
                             .delivery = totals};
    accounts.undelivered = accounts.read - accounts.accepted - accounts.sampled_out - accounts.rejected;
    n[SPB_N_FILES_UNCHANGED] = sending->unchanged_files;
    bool finished = result->read_all && !accounts.undelivered && !totals.undelivered[SPB_LOGS] &&
                    !sending->rejects.any_whole && !n[SPB_N_RECORDS_UNREADABLE];
    if (sending->progress)
        accounts.resumable = spb_progress_close(sending->progress, finished);
    sending->progress = NULL;
    return accounts;
}

void spb_sending_close(spb_sending *sending) {
    spb_delivery_close(sending->delivery);
    if (sending->progress)
        spb_progress_close(sending->progress, false);
    spb_rejects_close(&sending->rejects);
    spb_buffer_free(&sending->state_path);
}
