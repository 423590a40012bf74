/* What configures an exporter: the pipeline's settings, and those of the queue before it. */
#ifndef SPB_API_CONFIG_H
#define SPB_API_CONFIG_H

#include "api/traceparent.h"
#include "pipeline/settings.h"

/* Numbers are SPB_UNSET until they are resolved. */
typedef struct spb_live_options {
    int64_t queue_steps, queue_bytes, delay;
    bool disabled;       /* Nothing is recorded, and context passes through as it came. */
    bool ignores_parent; /* A parent that was not sampled does not decide for its children. */
} spb_live_options;

struct spb_config {
    spb_settings settings;
    spb_live_options live;
    spb_log_function *log;
    void *log_context;
    const char *mistake; /* What a setter was wrongly given, or NULL. */
};

void spb_config_init(spb_config *config);

/* The copy borrows nothing. Its arena remembers a failure. */
void spb_config_copy(spb_config *copy, const spb_config *config);

/* Reads the variables that decide whether anything is recorded: `disabled` and `ignores_parent`. */
void spb_read_switches(spb_config *config, const spb_reporter *reporter);

/* Fills in all that is unset. Call it once. */
spb_status spb_config_resolve(spb_config *config, const spb_reporter *reporter, spb_error *error);

/* The context of a step that starts under `parent`, which may be no span. */
spb_context spb_context_under(const spb_live_options *live, const spb_context *parent);

#endif
