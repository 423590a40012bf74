#include "serve/bridge.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/thread.h"
#include "base/time.h"
#include "serve/drain.h"
#include "serve/intake.h"
#include "serve/printer.h"
#include "serve/runs.h"

enum {
    COMPLAINTS_A_MINUTE = 20,
    /* Beside one for each core: some always wait for the disk. */
    SPARE_INTAKES = 2
};

static spb_status open_intakes(serve_bridge *bridge, spb_error *error) {
    int count = (int)bridge->pipeline.settings->jobs + SPARE_INTAKES;
    if (!(bridge->intakes = calloc((size_t)count, sizeof *bridge->intakes)))
        return spb_fail_memory(error);
    while (bridge->intake_count < count)
        SPB_TRY(serve_intake_open(&bridge->intakes[bridge->intake_count++], bridge, error));
    return SPB_OK;
}

spb_status serve_bridge_open(serve_bridge *bridge, const spb_settings *settings, const serve_options *options,
                             spb_reporter reporter, spb_error *error) {
    *bridge = (serve_bridge){.options = options, .reporter = reporter, .lock = PTHREAD_MUTEX_INITIALIZER};
    spb_cond_init(&bridge->changed);
    SPB_TRY(spb_pipeline_open(&bridge->pipeline, settings, reporter, error));
    if (!spb_history_init(&bridge->outcomes))
        return spb_fail_memory(error);
    SPB_TRY(open_intakes(bridge, error));
    if (options->print)
        return serve_printer_open(bridge, &bridge->printer, error);
    spb_status status = serve_spool_open(&bridge->spool, options->spool, options->spool_size, error);
    if (status != SPB_OK) {
        spb_error cause = *error;
        return spb_fail(error, SPB_ERR_CONFIG, "%.500s; --spool DIR names another place", cause.message);
    }
    serve_recall_notes(bridge);
    return serve_drain_open(bridge, &bridge->drain, error);
}

void serve_bridge_close(serve_bridge *bridge) {
    serve_drain_close(bridge->drain);
    serve_printer_close(bridge->printer);
    for (int i = 0; i < bridge->intake_count; i++)
        serve_intake_close(&bridge->intakes[i]);
    free(bridge->intakes);
    serve_spool_close(&bridge->spool);
    spb_history_free(&bridge->outcomes);
    spb_pipeline_close(&bridge->pipeline);
}

void serve_bridge_tick(serve_bridge *bridge) {
    if (bridge->printer) {
        serve_printer_tick(bridge->printer, false);
        return;
    }
    while (serve_close_idle_runs(bridge)) {
    }
    while (serve_release_held(bridge)) {
    }
    serve_spool_tidy(&bridge->spool);
}

void serve_bridge_finish(serve_bridge *bridge) {
    if (bridge->printer) {
        serve_printer_tick(bridge->printer, true);
        return;
    }
    serve_bridge_tick(bridge);
    serve_drain_finish(bridge->drain, spb_add_capped(spb_ticks(), bridge->options->drain_for));
}

void serve_bridge_report(serve_bridge *bridge, spb_run_result *result) {
    pthread_mutex_lock(&bridge->lock);
    for (int i = 0; i < bridge->intake_count; i++) {
        serve_intake *intake = &bridge->intakes[i];
        intake->wanted++;
        while (intake->busy)
            pthread_cond_wait(&bridge->changed, &bridge->lock);
        intake->wanted--;
        spb_gate_report(intake->worker.gate, &result->findings);
        pthread_cond_broadcast(&bridge->changed);
    }
    result->counters = bridge->counters;
    pthread_mutex_unlock(&bridge->lock);
    if (bridge->printer)
        serve_printer_report(bridge->printer, result);
    result->read_all = true;
}

void serve_complain(serve_bridge *bridge, const char *format, ...) {
    char text[sizeof(spb_error) + 512];
    pthread_mutex_lock(&bridge->lock);
    if (spb_ticks() - bridge->complaints_since > SPB_MINUTE) {
        bridge->complaints_since = spb_ticks();
        bridge->complaints = 0;
    }
    int64_t count = ++bridge->complaints;
    pthread_mutex_unlock(&bridge->lock);
    if (count > COMPLAINTS_A_MINUTE)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    spb_say(&bridge->reporter, SPB_WARNING, "%s%s", text,
            count == COMPLAINTS_A_MINUTE ? " (more in this minute are only counted, in /metrics)" : "");
}
