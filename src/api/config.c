/* The public setters. */
#include "api/config.h"

#include <stdlib.h>

#include "base/time.h"

void spb_config_init(spb_config *config) {
    *config = (spb_config){.live = {.queue_steps = SPB_UNSET, .queue_bytes = SPB_UNSET, .delay = SPB_UNSET}};
    spb_settings_init(&config->settings);
    /* An application outlives any outage. */
    config->settings.export.persistent = true;
}

spb_config *spb_config_new(void) {
    spb_config *config = malloc(sizeof *config);
    if (config)
        spb_config_init(config);
    return config;
}

void spb_config_free(spb_config *config) {
    if (config)
        spb_settings_free(&config->settings);
    free(config);
}

static void set_text(spb_config *config, const char **setting, const char *text) {
    if (text)
        *setting = spb_arena_copy(&config->settings.arena, spb_cstr(text)).ptr;
}

static void add_pair(spb_config *config, spb_list *list, const char *key, const char *value) {
    if (key && value)
        spb_list_add(list, &config->settings.arena, spb_cstr(key), spb_cstr(value));
}

/* Every text and list that a setter below fills. */
void spb_config_copy(spb_config *copy, const spb_config *config) {
    spb_settings *settings = &copy->settings;
    *copy = *config;
    settings->arena = (spb_arena){.failed = config->settings.arena.failed};
    const char **texts[] = {&settings->export.endpoint,
                            &settings->export.bearer_token_file,
                            &settings->export.ca_file,
                            &settings->export.client_cert_file,
                            &settings->export.client_key_file,
                            &settings->backend,
                            &settings->service_name,
                            &settings->site_namespace,
                            &settings->map_file};
    spb_list *lists[] = {&settings->export.headers, &settings->policy.resource, &settings->policy.keep,
                         &settings->policy.drop, &settings->policy.redact_patterns};
    for (size_t i = 0; i < SPB_COUNT(texts); i++)
        set_text(copy, texts[i], *texts[i]);
    for (size_t i = 0; i < SPB_COUNT(lists); i++) {
        spb_list source = *lists[i];
        *lists[i] = (spb_list){0};
        for (uint32_t k = 0; k < source.count; k++)
            spb_list_add(lists[i], &settings->arena, source.items[k].key, source.items[k].value);
    }
}

/* Whether a setter may go on. */
static bool accepts(spb_config *config, bool valid, const char *mistake) {
    if (config && !valid)
        config->mistake = mistake;
    return config && valid;
}

static int64_t from_milliseconds(int64_t milliseconds) {
    return (milliseconds < INT32_MAX ? milliseconds : INT32_MAX) * SPB_MILLISECOND;
}

void spb_config_set_log(spb_config *config, spb_log_function *log, void *context) {
    if (config) {
        config->log = log;
        config->log_context = context;
    }
}

void spb_config_ignore_variables(spb_config *config) {
    if (config)
        config->settings.ignore_variables = true;
}

void spb_config_set_endpoint(spb_config *config, const char *url) {
    if (config)
        set_text(config, &config->settings.export.endpoint, url);
}

void spb_config_set_protocol(spb_config *config, spb_export_protocol protocol) {
    static const spb_protocol protocols[] = {[SPB_PROTOCOL_HTTP_PROTOBUF] = SPB_HTTP_PROTOBUF,
                                             [SPB_PROTOCOL_GRPC] = SPB_GRPC,
                                             [SPB_PROTOCOL_HTTP_JSON] = SPB_HTTP_JSON};
    if (accepts(config, (size_t)protocol < SPB_COUNT(protocols), "the protocol must be an SPB_PROTOCOL_*"))
        config->settings.export.protocol = (int)protocols[protocol];
}

void spb_config_set_backend(spb_config *config, const char *name) {
    if (config)
        set_text(config, &config->settings.backend, name);
}

void spb_config_set_gzip(spb_config *config, bool gzip) {
    if (config)
        config->settings.export.compression = gzip ? SPB_GZIP : SPB_UNCOMPRESSED;
}

void spb_config_add_header(spb_config *config, const char *name, const char *value) {
    if (config)
        add_pair(config, &config->settings.export.headers, name, value);
}

void spb_config_set_bearer_token_file(spb_config *config, const char *path) {
    if (config)
        set_text(config, &config->settings.export.bearer_token_file, path);
}

void spb_config_set_tls(spb_config *config, const char *ca, const char *certificate, const char *key) {
    if (config) {
        set_text(config, &config->settings.export.ca_file, ca);
        set_text(config, &config->settings.export.client_cert_file, certificate);
        set_text(config, &config->settings.export.client_key_file, key);
    }
}

void spb_config_set_timeout(spb_config *config, int64_t milliseconds) {
    if (accepts(config, milliseconds >= 0, "the timeout must not be negative"))
        config->settings.export.timeout = from_milliseconds(milliseconds);
}

void spb_config_set_queue(spb_config *config, int64_t steps, int64_t bytes) {
    if (accepts(config, steps >= 0 && bytes >= 0, "the queue's limits must not be negative")) {
        config->live.queue_steps = steps ? steps : config->live.queue_steps;
        config->live.queue_bytes = bytes ? bytes : config->live.queue_bytes;
    }
}

void spb_config_set_delay(spb_config *config, int64_t milliseconds) {
    if (accepts(config, milliseconds >= 0, "the delay must not be negative"))
        config->live.delay = from_milliseconds(milliseconds);
}

void spb_config_set_batch_spans(spb_config *config, int64_t spans) {
    if (accepts(config, spans > 0, "a batch must have room for a span"))
        config->settings.export.batch_spans = spans;
}

void spb_config_set_service_name(spb_config *config, const char *name) {
    if (config)
        set_text(config, &config->settings.service_name, name);
}

void spb_config_add_resource(spb_config *config, const char *key, const char *value) {
    if (accepts(config, !key || key[0], "a resource attribute's key must not be empty"))
        add_pair(config, &config->settings.policy.resource, key, value);
}

void spb_config_set_namespace(spb_config *config, const char *name) {
    if (config)
        set_text(config, &config->settings.site_namespace, name);
}

void spb_config_set_map_file(spb_config *config, const char *path) {
    if (config)
        set_text(config, &config->settings.map_file, path);
}

void spb_config_set_capture_content(spb_config *config, bool capture) {
    if (config)
        config->settings.policy.capture_content = capture;
}

void spb_config_keep(spb_config *config, const char *glob) {
    if (config)
        add_pair(config, &config->settings.policy.keep, "", glob);
}

void spb_config_drop(spb_config *config, const char *glob) {
    if (config)
        add_pair(config, &config->settings.policy.drop, "", glob);
}

void spb_config_redact(spb_config *config, const char *pattern) {
    if (config)
        add_pair(config, &config->settings.policy.redact_patterns, "", pattern);
}

void spb_config_set_sample(spb_config *config, double share) {
    if (accepts(config, share >= 0 && share <= 1, "the share to sample must be from 0 to 1"))
        config->settings.policy.sample = share;
}
