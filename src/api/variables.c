/* The OTEL_* variables that only a live application has, and their defaults. */
#include <stdlib.h>

#include "api/config.h"
#include "api/process.h"
#include "base/time.h"

enum {
    USUAL_QUEUE_STEPS = 32768,
    USUAL_QUEUE_BYTES = 64 << 20,
    USUAL_DELAY_MS = 5000
};

static spb_str variable(const spb_config *config, const char *name) {
    return spb_str_trim(spb_cstr(config->settings.ignore_variables ? NULL : getenv(name)));
}

static int64_t number_or(const spb_config *config, const spb_reporter *reporter, const char *name, int least,
                         int64_t otherwise) {
    int64_t number =
        config->settings.ignore_variables ? SPB_UNSET : spb_number_variable(reporter, name, least);
    return number == SPB_UNSET ? otherwise : number;
}

void spb_read_switches(spb_config *config, const spb_reporter *reporter) {
    spb_str disabled = variable(config, "OTEL_SDK_DISABLED");
    if (disabled.len && !spb_word_in(disabled, "true|false"))
        spb_say(reporter, SPB_WARNING, "OTEL_SDK_DISABLED is ignored: it must be true or false");
    config->live.disabled =
        spb_word_in(disabled, "true") || spb_word_in(variable(config, "OTEL_TRACES_EXPORTER"), "none");
    config->live.ignores_parent =
        config->settings.policy.sample >= 0 ||
        spb_word_in(variable(config, "OTEL_TRACES_SAMPLER"), "always_on|always_off|traceidratio");
}

spb_status spb_config_resolve(spb_config *config, const spb_reporter *reporter, spb_error *error) {
    spb_live_options *live = &config->live;
    spb_export_options *export = &config->settings.export;
    if (config->settings.arena.failed)
        return spb_fail_memory(error);
    if (config->mistake)
        return spb_fail(error, SPB_ERR_CONFIG, "%s", config->mistake);
    spb_read_switches(config, reporter);
    if (live->disabled)
        return SPB_OK;
    if (live->queue_steps == SPB_UNSET)
        live->queue_steps = number_or(config, reporter, "OTEL_BSP_MAX_QUEUE_SIZE", 1, USUAL_QUEUE_STEPS);
    if (live->queue_bytes == SPB_UNSET)
        live->queue_bytes = USUAL_QUEUE_BYTES;
    if (live->delay == SPB_UNSET)
        live->delay =
            number_or(config, reporter, "OTEL_BSP_SCHEDULE_DELAY", 0, USUAL_DELAY_MS) * SPB_MILLISECOND;
    int64_t longest_export =
        export->timeout == SPB_UNSET
            ? number_or(config, reporter, "OTEL_BSP_EXPORT_TIMEOUT", 0, 0) * SPB_MILLISECOND
            : 0;
    config->settings.sends = true;
    SPB_TRY(spb_settings_resolve(&config->settings, reporter, error));
    if (longest_export && (!export->timeout || longest_export < export->timeout))
        export->timeout = longest_export;
    if (config->settings.capture_variable)
        spb_say(reporter, SPB_NOTE, "%s turned the capture of content on", config->settings.capture_variable);
    return SPB_OK;
}

spb_context spb_context_under(const spb_live_options *live, const spb_context *parent) {
    if (live->disabled)
        return *parent;
    spb_context context = spb_child_context(parent);
    context.flags |= live->ignores_parent ? SPB_FLAG_SAMPLED : 0;
    return context;
}
