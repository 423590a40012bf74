#include "pipeline/settings.h"

#include "base/thread.h"
#include "base/time.h"
#include "base/utf8.h"
#include "export/backends.h"
#include "export/credentials.h"
#include "export/target.h"

enum {
    MOST_JOBS = 256,
    MOST_IN_FLIGHT = 256,
    USUAL_IN_FLIGHT = 16,
    USUAL_BATCH_BYTES = 1280 << 10,
    /* gRPC servers stop at 4 MiB, and count a few bytes of their own. */
    USUAL_REQUEST_BYTES = (4 << 20) - 1024,
    USUAL_RESPONSE_BYTES = 4 << 20,
    USUAL_ASSEMBLY_WINDOW = 24 << 20,
    JSON_GROWTH = 4
};

void spb_settings_init(spb_settings *settings) {
    enum {
        U = SPB_UNSET
    };
    *settings = (spb_settings){.policy = {.max_age = U,
                                          .oldest_usable = U,
                                          .sample = U,
                                          .content_sample = U,
                                          .keep_costlier_than = U,
                                          .keep_slower_than = U,
                                          .capture_content = U,
                                          .content_form = U,
                                          .limits = {U, U, U, U, U, U, U, U, U}},
                               .export = {.protocol = U,
                                          .compression = U,
                                          .insecure = U,
                                          .timeout = U,
                                          .retry_for = U,
                                          .concurrency = U,
                                          .batch_bytes = U,
                                          .batch_spans = U,
                                          .max_request_bytes = U,
                                          .max_response_bytes = U},
                               .jobs = U,
                               .assembly_window = U};
}

void spb_settings_free(spb_settings *settings) {
    spb_arena_free(&settings->arena);
}

/* A value of 0 offers nothing. */
static void fill(int64_t *setting, int64_t value) {
    if (*setting == SPB_UNSET && value > 0)
        *setting = value;
}

static void fill_choice(int *setting, int value) {
    if (*setting == SPB_UNSET)
        *setting = value;
}

/* The region in xray.REGION.amazonaws.com. */
static const char *aws_scope(spb_settings *settings, const spb_backend *backend) {
    spb_str host = spb_split_url(spb_cstr(settings->export.endpoint)).host;
    if (!spb_str_icontains(host, SPB_STR(".amazonaws.com")))
        return NULL;
    spb_str_split(&host, '.');
    spb_str region = spb_str_split(&host, '.');
    return spb_arena_printf(&settings->arena, "%.*s:%s", SPB_PRINT(region), backend->aws_service).ptr;
}

static spb_status apply_backend(spb_settings *settings, spb_error *error) {
    spb_export_options *export = &settings->export;
    spb_policy_options *policy = &settings->policy;
    const spb_backend *backend = settings->backend ? spb_backend_named(spb_cstr(settings->backend)) : NULL;
    if (settings->backend && !backend)
        return spb_fail(error, SPB_ERR_CONFIG, "there is no backend \"%s\"; `spanbridge backends` lists them",
                        settings->backend);
    if (!backend && settings->sends)
        backend = spb_backend_of_endpoint(spb_cstr(export->endpoint), &export->headers);
    if (!(export->backend = backend))
        return SPB_OK;
    fill_choice(&export->protocol, (int)backend->protocol);
    fill_choice(&policy->content_form, (int)backend->content_form);
    fill(&export->max_request_bytes, backend->request_bytes ? backend->request_bytes - 1024 : 0);
    fill(&export->batch_spans, backend->request_spans);
    fill(&export->timeout, backend->timeout);
    if (policy->limits.value_length == SPB_UNSET)
        fill(&policy->limits.string_bytes, backend->string_bytes);
    fill(&policy->limits.value_length, backend->value_length);
    fill(&policy->limits.other_value_length, backend->value_length);
    fill(&policy->limits.span_bytes, backend->span_bytes);
    if (settings->sends && !settings->send_old)
        fill(&policy->oldest_usable, backend->oldest);
    if (backend->aws_service && !export->aws_sigv4)
        export->aws_sigv4 = aws_scope(settings, backend);
    return SPB_OK;
}

static void apply_export_defaults(spb_settings *settings) {
    spb_export_options *export = &settings->export;
    fill_choice(&export->protocol, SPB_HTTP_PROTOBUF);
    fill_choice(&export->compression, SPB_UNCOMPRESSED);
    if (!export->endpoint)
        export->endpoint = export->protocol == SPB_GRPC ? "http://localhost:4317" : "http://localhost:4318";
    fill(&export->timeout, 10 * SPB_SECOND);
    fill(&export->concurrency, USUAL_IN_FLIGHT);
    fill(&export->max_request_bytes, USUAL_REQUEST_BYTES);
    fill(&export->max_response_bytes, USUAL_RESPONSE_BYTES);
    fill(&export->batch_bytes, USUAL_BATCH_BYTES);
    fill(&export->batch_spans, INT32_MAX);
    if (export->batch_bytes > export->max_request_bytes)
        export->batch_bytes = export->max_request_bytes;
    /* Batches are filled as protobuf. */
    if (export->protocol == SPB_HTTP_JSON)
        export->batch_bytes = export->batch_bytes / JSON_GROWTH + 1;
    /* A tenth of a second's worth, so that the rate holds over short stretches too. */
    if (export->rate > 0 && !export->rate_in_requests && export->rate / 10 < (double)export->batch_spans)
        export->batch_spans = export->rate < 10 ? 1 : (int64_t)(export->rate / 10);
    if (settings->sends)
        fill(&settings->policy.limits.span_bytes, export->max_request_bytes - export->max_request_bytes / 8);
}

static spb_status set_namespace(spb_settings *settings, spb_error *error) {
    spb_str name = settings->site_namespace ? spb_cstr(settings->site_namespace) : SPB_STR("site"),
            rest = name;
    bool valid =
        name.len > 0 && name.len <= 64 && !spb_str_ends(name, SPB_STR(".")) && spb_is_alpha(name.ptr[0]);
    for (size_t i = 0; i < name.len; i++)
        valid &= spb_is_alnum(name.ptr[i]) || spb_is_one_of(name.ptr[i], "_.-");
    if (!valid || spb_word_in(spb_str_split(&rest, '.'), "gen_ai|spanbridge|otel"))
        return spb_fail(
            error, SPB_ERR_CONFIG,
            "the namespace must be a name such as acme or com.acme, and not gen_ai, otel or spanbridge");
    settings->mapping.site_prefix = spb_arena_join(&settings->arena, name, SPB_STR("."), SPB_STR(""));
    return SPB_OK;
}

/* What the user typed goes into spans, which must be UTF-8 whatever the terminal's encoding is. */
static void repair_texts(spb_settings *settings) {
    spb_arena *arena = &settings->arena;
    for (uint32_t i = 0; i < settings->policy.resource.count; i++) {
        spb_pair *pair = &settings->policy.resource.items[i];
        *pair = (spb_pair){spb_utf8_repair(arena, pair->key), spb_utf8_repair(arena, pair->value)};
    }
    if (settings->mapping.provider)
        settings->mapping.provider =
            spb_arena_copy(arena, spb_utf8_repair(arena, spb_cstr(settings->mapping.provider))).ptr;
}

spb_status spb_settings_resolve(spb_settings *settings, const spb_reporter *reporter, spb_error *error) {
    spb_policy_options *policy = &settings->policy;
    if (settings->service_name)
        spb_list_add(&policy->resource, &settings->arena, SPB_STR("service.name"),
                     spb_cstr(settings->service_name));
    if (policy->limits.other_value_length == SPB_UNSET)
        policy->limits.other_value_length = policy->limits.value_length;
    if (!settings->ignore_variables)
        SPB_TRY(spb_read_variables(settings, reporter, error));
    SPB_TRY(apply_backend(settings, error));
    SPB_TRY(set_namespace(settings, error));
    apply_export_defaults(settings);
    SPB_TRY(spb_read_piped_headers(&settings->export, &settings->arena, error));
    repair_texts(settings);
    fill_choice(&policy->content_form, SPB_FORM_STRUCTURED);
    fill_choice(&policy->capture_content, 0);
    fill(&settings->jobs, spb_core_count() < MOST_JOBS ? spb_core_count() : MOST_JOBS);
    fill(&settings->assembly_window, USUAL_ASSEMBLY_WINDOW);
    if (settings->jobs > MOST_JOBS || settings->export.concurrency > MOST_IN_FLIGHT)
        return spb_fail(error, SPB_ERR_CONFIG, "--jobs and --concurrency are at most %d", MOST_JOBS);
    return settings->arena.failed ? spb_fail_memory(error) : SPB_OK;
}

static void add_list(spb_buffer *text, const spb_list *list) {
    for (uint32_t i = 0; i < list->count; i++)
        spb_buffer_printf(text, "%.*s=%.*s\n", SPB_PRINT(list->items[i].key),
                          SPB_PRINT(list->items[i].value));
    spb_buffer_add_char(text, '\0');
}

/* Credentials are left out: a run must resume with a renewed one. */
static void add_routing(spb_buffer *text, const spb_export_options *export) {
    spb_arena arena = {0};
    spb_list headers;
    spb_error error;
    if (spb_gather_headers(export, &arena, &headers, &error) != SPB_OK)
        text->status = SPB_ERR_MEMORY;
    for (uint32_t i = 0; i < headers.count; i++)
        if (spb_is_routing_header(headers.items[i].key))
            add_list(text, &(spb_list){&headers.items[i], 1, 1});
    spb_arena_free(&arena);
}

/* Stored progress depends on these bytes. A new setting must add none while it is unset. */
spb_status spb_settings_fingerprints(const spb_settings *settings, const char *endpoint, uint64_t *output,
                                     uint64_t *selection, spb_error *error) {
    const spb_policy_options *policy = &settings->policy;
    const spb_limits *limits = &policy->limits;
    const char *const texts[] = {endpoint,
                                 settings->format,
                                 settings->map_file,
                                 settings->mapping.site_prefix.ptr,
                                 settings->mapping.provider,
                                 policy->blob_root,
                                 policy->content_dir,
                                 policy->redact_key_file,
                                 policy->id_salt};
    const spb_list *const lists[] = {
        &policy->keep,     &policy->drop,        &policy->redact_patterns, &policy->unredacted_kinds,
        &policy->resource, &policy->result_paths};
    const int64_t numbers[] = {settings->mapping.names, settings->mapping.semconv,
                               policy->capture_content, policy->content_form,
                               policy->shift_to != 0,   limits->attributes,
                               limits->value_length,    (int64_t)(policy->content_sample * 1e12)};
    spb_buffer text = {0};
    for (size_t i = 0; i < SPB_COUNT(texts); i++)
        spb_buffer_printf(&text, "%s\n", texts[i] ? texts[i] : "");
    for (size_t i = 0; i < SPB_COUNT(lists); i++)
        add_list(&text, lists[i]);
    for (size_t i = 0; i < SPB_COUNT(numbers); i++)
        spb_buffer_printf(&text, "%lld\n", (long long)numbers[i]);
    add_routing(&text, &settings->export);
    *output = spb_hash(spb_buffer_view(&text), 0);

    text.len = 0;
    add_list(&text, &policy->ids);
    add_list(&text, &policy->conditions);
    const int64_t choices[] = {policy->max_age,
                               policy->since,
                               policy->until,
                               policy->shard,
                               policy->shard_count,
                               (int64_t)(policy->sample * 1e12),
                               policy->keep_slower_than,
                               (int64_t)(policy->keep_costlier_than * 1e6),
                               settings->events_as_logs};
    for (size_t i = 0; i < SPB_COUNT(choices); i++)
        spb_buffer_printf(&text, "%lld\n", (long long)choices[i]);
    *selection = spb_hash(spb_buffer_view(&text), 0);
    spb_status status = spb_buffer_check(&text, error);
    spb_buffer_free(&text);
    return status;
}
