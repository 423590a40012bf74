/* Everything that configures the pipeline. What the caller sets beats the OTEL_* variables, which beat the
 * backend's row, which beats the defaults. */
#ifndef SPB_PIPELINE_SETTINGS_H
#define SPB_PIPELINE_SETTINGS_H

#include "export/options.h"
#include "genai/mapping.h"
#include "policy/options.h"

typedef struct spb_settings {
    spb_arena arena; /* Holds the lists, and any text that the caller copies here. */
    spb_mapping mapping;
    spb_policy_options policy;
    spb_export_options export;

    const char *format, *map_file;
    int64_t jobs, assembly_window;
    const char *site_namespace, *service_name, *backend;
    int send_old;
    int events_as_logs;

    bool sends; /* Spans go to a backend, so its limits and the endpoint's row apply. */
    bool ignore_variables;
    bool ignore_capture_variables;
    const char *capture_variable; /* Set by resolving: the variable that turned capture on, or NULL. */
} spb_settings;

void spb_settings_init(spb_settings *settings);
void spb_settings_free(spb_settings *settings);

/* Fills in all that is unset, and checks the whole. Call it once. */
spb_status spb_settings_resolve(spb_settings *settings, const spb_reporter *reporter, spb_error *error);

/* The part of resolving that reads the variables. A bad value is reported and ignored, as OpenTelemetry
 * prescribes, unless data would then go somewhere or in some way that the user did not mean. */
spb_status spb_read_variables(spb_settings *settings, const spb_reporter *reporter, spb_error *error);

/* A whole number from `least`, which is 0 or 1; else SPB_UNSET, with a warning if the variable is set. */
int64_t spb_number_variable(const spb_reporter *reporter, const char *name, int least);

/* Hashes of the settings that decide what is sent where, and of those that decide which traces are. */
spb_status spb_settings_fingerprints(const spb_settings *settings, const char *endpoint, uint64_t *output,
                                     uint64_t *selection, spb_error *error);

#endif
