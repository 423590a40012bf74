/* The OTEL_* variables. */
#include <stdio.h>
#include <stdlib.h>

#include "base/encoding.h"
#include "base/time.h"
#include "pipeline/settings.h"

typedef struct variable {
    char name[80];
    spb_str value; /* Empty if it is unset. */
} variable;

typedef struct environment {
    spb_settings *settings;
    const spb_reporter *reporter;
} environment;

static variable named(const char *prefix, const char *suffix) {
    variable found;
    snprintf(found.name, sizeof found.name, "%s%s", prefix, suffix);
    found.value = spb_str_trim(spb_cstr(getenv(found.name)));
    return found;
}

static variable general(const char *suffix) {
    return named("OTEL_", suffix);
}

/* The form for traces comes first, then the one for all signals. */
static variable exporter(const char *suffix, int form) {
    return named(form == 0 ? "OTEL_EXPORTER_OTLP_TRACES_" : "OTEL_EXPORTER_OTLP_", suffix);
}

static void ignore(const environment *env, const variable *bad, const char *expected) {
    spb_say(env->reporter, SPB_WARNING, "%s is ignored: it must be %s", bad->name, expected);
}

static void take_text(const environment *env, variable source, const char **setting) {
    if (!*setting && source.value.len)
        *setting = spb_arena_copy(&env->settings->arena, source.value).ptr;
}

static void take_choice(const environment *env, variable source, const char *choices, int *setting) {
    if (*setting != SPB_UNSET || !source.value.len)
        return;
    *setting = spb_word_index(source.value, choices);
    if (*setting == SPB_UNSET)
        ignore(env, &source, choices);
}

static void take_number(const environment *env, variable source, int64_t least, int64_t unit,
                        int64_t *setting) {
    int64_t number;
    if (*setting != SPB_UNSET || !source.value.len)
        return;
    if (spb_parse_int(source.value, &number) && number >= least)
        *setting = (number > INT32_MAX ? INT32_MAX : number) * unit;
    else
        ignore(env, &source, least ? "a whole number from 1" : "a whole number from 0");
}

int64_t spb_number_variable(const spb_reporter *reporter, const char *name, int least) {
    int64_t number = SPB_UNSET;
    take_number(&(environment){.reporter = reporter}, named(name, ""), least, 1, &number);
    return number;
}

/* Reads k=v,k=v with percent escapes. A '%' that starts no escape is an error only where `strict`. */
static bool parse_pairs(spb_arena *arena, spb_str text, bool strict, spb_list *pairs) {
    while (text.len) {
        spb_str entry = spb_str_trim(spb_str_split(&text, ',')), value = entry,
                key = spb_str_trim(spb_str_split(&value, '='));
        spb_pair decoded;
        if (!entry.len)
            continue;
        if (!key.len || !memchr(entry.ptr, '=', entry.len) || !spb_percent_decode(arena, key, &decoded.key))
            return false;
        if (!spb_percent_decode(arena, spb_str_trim(value), &decoded.value)) {
            if (strict)
                return false;
            decoded.value = spb_str_trim(value);
        }
        spb_list_add(pairs, arena, decoded.key, decoded.value);
    }
    return true;
}

/* Later pairs win, so the caller's go after the variable's. */
static void put_before(spb_arena *arena, spb_list earlier, spb_list *list) {
    for (uint32_t i = 0; i < list->count; i++)
        spb_list_add(&earlier, arena, list->items[i].key, list->items[i].value);
    *list = earlier;
}

static spb_status read_exporter(const environment *env, spb_error *error) {
    spb_export_options *export = &env->settings->export;
    for (int form = 0; form < 2; form++) {
        if (!export->endpoint && exporter("ENDPOINT", form).value.len) {
            export->endpoint_form = form == 0 ? SPB_ENDPOINT_FINAL : SPB_ENDPOINT_BASE;
            take_text(env, exporter("ENDPOINT", form), &export->endpoint);
            if (env->settings->events_as_logs)
                take_text(env, general("EXPORTER_OTLP_LOGS_ENDPOINT"), &export->logs_endpoint);
        }
        take_choice(env, exporter("PROTOCOL", form), SPB_PROTOCOL_NAMES, &export->protocol);
        take_choice(env, exporter("COMPRESSION", form), SPB_COMPRESSION_NAMES, &export->compression);
        take_choice(env, exporter("INSECURE", form), "false|true", &export->insecure);
        take_text(env, exporter("CERTIFICATE", form), &export->ca_file);
        take_text(env, exporter("CLIENT_CERTIFICATE", form), &export->client_cert_file);
        take_text(env, exporter("CLIENT_KEY", form), &export->client_key_file);
        take_number(env, exporter("TIMEOUT", form), 0, SPB_MILLISECOND, &export->timeout);
    }
    take_number(env, general("BSP_MAX_EXPORT_BATCH_SIZE"), 1, 1, &export->batch_spans);
    variable source = exporter("HEADERS", 0).value.len ? exporter("HEADERS", 0) : exporter("HEADERS", 1);
    spb_list headers = {0};
    if (!parse_pairs(&env->settings->arena, source.value, false, &headers) && !env->settings->arena.failed)
        return spb_fail(
            error, SPB_ERR_CONFIG,
            "%s must be NAME=VALUE pairs with commas between them; write a comma in a value as %%2C",
            source.name);
    put_before(&env->settings->arena, headers, &export->headers);
    return SPB_OK;
}

static void read_resource(const environment *env) {
    spb_arena *arena = &env->settings->arena;
    variable attributes = general("RESOURCE_ATTRIBUTES"), service = general("SERVICE_NAME");
    spb_list resource = {0};
    if (!parse_pairs(arena, attributes.value, true, &resource)) {
        ignore(env, &attributes,
               "KEY=VALUE pairs with commas between them, and ',', '=' and '%' percent-encoded");
        resource.count = 0;
    }
    if (service.value.len)
        spb_list_add(&resource, arena, SPB_STR("service.name"), service.value);
    put_before(arena, resource, &env->settings->policy.resource);
}

static void read_limits(const environment *env) {
    spb_limits *limits = &env->settings->policy.limits;
    int64_t count = SPB_UNSET, length = SPB_UNSET;
    take_number(env, general("ATTRIBUTE_COUNT_LIMIT"), 0, 1, &count);
    take_number(env, general("ATTRIBUTE_VALUE_LENGTH_LIMIT"), 0, 1, &length);
    const struct {
        const char *name;
        int64_t *setting, otherwise;
    } rows[] = {{"SPAN_ATTRIBUTE_COUNT_LIMIT", &limits->attributes, count},
                {"EVENT_ATTRIBUTE_COUNT_LIMIT", &limits->event_attributes, count},
                {"LINK_ATTRIBUTE_COUNT_LIMIT", &limits->link_attributes, count},
                {"SPAN_EVENT_COUNT_LIMIT", &limits->events, SPB_UNSET},
                {"SPAN_LINK_COUNT_LIMIT", &limits->links, SPB_UNSET},
                {"SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", &limits->value_length, length}};
    for (size_t i = 0; i < SPB_COUNT(rows); i++) {
        take_number(env, general(rows[i].name), 0, 1, rows[i].setting);
        if (*rows[i].setting == SPB_UNSET)
            *rows[i].setting = rows[i].otherwise;
    }
    if (limits->other_value_length == SPB_UNSET)
        limits->other_value_length = limits->value_length;
}

static void read_capture(const environment *env) {
    static const char *const names[] = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT",
                                        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"};
    spb_settings *settings = env->settings;
    for (size_t i = 0; i < SPB_COUNT(names) && settings->policy.capture_content == SPB_UNSET; i++) {
        variable source = named(names[i], "");
        if (!source.value.len)
            continue;
        settings->policy.capture_content =
            spb_word_in(source.value, i == 0 ? "span_only|span_and_event" : "span_only|span_and_event|true");
        if (settings->policy.capture_content)
            settings->capture_variable = names[i];
        else if (!spb_word_in(source.value, "no_content|event_only|false"))
            spb_say(env->reporter, SPB_WARNING, "%s captures nothing: only SPAN_ONLY and SPAN_AND_EVENT do",
                    names[i]);
    }
}

static void read_sampler(const environment *env) {
    enum {
        ON,
        OFF,
        RATIO
    };
    double *sample = &env->settings->policy.sample, share = 1;
    variable sampler = general("TRACES_SAMPLER"), argument = general("TRACES_SAMPLER_ARG");
    int choice = SPB_UNSET;
    if (*sample >= 0)
        return;
    take_choice(env, sampler,
                "always_on|always_off|traceidratio|parentbased_always_on|parentbased_always_off|parentbased_"
                "traceidratio",
                &choice);
    if (choice % 3 == RATIO && argument.value.len &&
        (!spb_parse_double(argument.value, &share) || share < 0 || share > 1))
        ignore(env, &argument, "a number from 0 to 1");
    else if (choice % 3 > ON)
        *sample = choice % 3 == OFF ? 0 : share;
    if (*sample >= 0)
        spb_say(env->reporter, SPB_NOTE,
                "%s keeps a share of %g of the ordinary traces; --sample 1 keeps all", sampler.name, *sample);
}

spb_status spb_read_variables(spb_settings *settings, const spb_reporter *reporter, spb_error *error) {
    static const char *const unsupported[] = {"CONFIG_FILE", "EXPERIMENTAL_CONFIG_FILE", "ENTITIES"};
    const environment env = {settings, reporter};
    for (size_t i = 0; i < SPB_COUNT(unsupported); i++)
        if (general(unsupported[i]).value.len)
            spb_say(reporter, SPB_WARNING, "OTEL_%s is ignored: spanbridge does not support it",
                    unsupported[i]);
    if (settings->sends)
        SPB_TRY(read_exporter(&env, error));
    read_resource(&env);
    read_limits(&env);
    read_sampler(&env);
    if (!settings->ignore_capture_variables)
        read_capture(&env);
    return SPB_OK;
}
