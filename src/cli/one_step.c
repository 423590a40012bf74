#include "cli/one_step.h"

#include <stdlib.h>

#include "api/exporter.h"
#include "cli/console.h"

static struct {
    const char *name, *traceparent, *input;
    int kind;
    spb_list texts, numbers;
} flags;

static const char *set_traceparent(const cli_option *option, const char *value) {
    spb_context ignored;
    cli_set_text(option, value);
    return spb_parse_traceparent(spb_cstr(value), &ignored) ? NULL
                                                            : "00-TRACE_ID-SPAN_ID-FLAGS, in lower-case hex";
}

static const char *add_number(const cli_option *option, const char *value) {
    double ignored;
    spb_str number = spb_cstr(value);
    spb_str_split(&number, '=');
    return spb_parse_double(spb_str_trim(number), &ignored) ? cli_add_pair(option, value) : option->argument;
}

const char *cli_set_any_text(const cli_option *option, const char *value) {
    cli_set_text(option, value);
    return NULL;
}

static const cli_option step_rows[] = {
    {"kind", "code|model|tool|retrieval|agent|workflow|embeddings", cli_set_choice, &flags.kind,
     "What the step is (default: code)."},
    {"name", "NAME", cli_set_text, &flags.name,
     "The span's name; or the model, tool, index, agent or workflow.", 'n'},
    {"attribute", "KEY=VALUE", cli_add_pair, &flags.texts, "An attribute. May repeat.", 'a'},
    {"number", "KEY=NUMBER", add_number, &flags.numbers, "A numeric attribute. May repeat."},
    {"input", "TEXT", cli_set_any_text, &flags.input, "Content: the prompt, the arguments or the query."},
    {"traceparent", "VALUE", set_traceparent, &flags.traceparent,
     "The parent span (default: the TRACEPARENT variable)."},
    {0},
};
const cli_group cli_step_options = {"The step", step_rows};

static void log_to_console(void *context, spb_log_level level, const char *text) {
    (void)context;
    spb_say(&cli_reporter,
            level == SPB_LOG_NOTE      ? SPB_NOTE
            : level == SPB_LOG_WARNING ? SPB_WARNING
                                       : SPB_PROBLEM,
            "%s", text);
}

void cli_place_step(cli_one_step *one) {
    spb_str given = spb_cstr(flags.traceparent ? flags.traceparent : getenv("TRACEPARENT"));
    *one = (cli_one_step){0};
    spb_config_init(&one->config);
    one->config.settings = cli_settings;
    one->config.settings.arena = (spb_arena){0};
    one->config.log = log_to_console;
    spb_read_switches(&one->config, &(spb_reporter){0});
    if (!spb_parse_traceparent(given, &one->parent) && given.len)
        spb_say(&cli_reporter, SPB_WARNING, "TRACEPARENT is malformed, so this step starts a new trace");
    if (one->parent.span_id && !flags.traceparent)
        one->state = spb_checked_tracestate(spb_cstr(getenv("TRACESTATE")));
    one->context = spb_context_under(&one->config.live, &one->parent);
}

static void set_number(spb_step *step, const spb_pair *pair) {
    int64_t integer;
    double real;
    if (spb_parse_int(pair->value, &integer))
        spb_step_set_int(step, pair->key.ptr, integer);
    else if (spb_parse_double(pair->value, &real))
        spb_step_set_double(step, pair->key.ptr, real);
}

int cli_start_step(cli_one_step *one, const char *name, spb_step **step) {
    spb_error error;
    if (!flags.name && !name) {
        cli_error("the step needs a --name");
        return CLI_USAGE;
    }
    if (spb_exporter_adopt(&one->config, &one->exporter, &error) != SPB_OK)
        return cli_fail(&error);
    *step = spb_step_start_at(one->exporter, &one->context, one->parent.span_id, one->state,
                              (spb_step_kind)flags.kind, flags.name ? flags.name : name);
    for (uint32_t i = 0; i < flags.texts.count; i++)
        spb_step_set_text(*step, flags.texts.items[i].key.ptr, flags.texts.items[i].value.ptr);
    for (uint32_t i = 0; i < flags.numbers.count; i++)
        set_number(*step, &flags.numbers.items[i]);
    spb_step_set_input(*step, flags.input);
    return CLI_OK;
}

int cli_send_step(cli_one_step *one, spb_step *step) {
    int64_t counts[SPB_COUNT_KINDS];
    spb_step_end(step);
    spb_exporter_flush(one->exporter, -1);
    spb_exporter_counts(one->exporter, counts, SPB_COUNT_KINDS);
    if (counts[SPB_COUNT_SAMPLED_OUT])
        spb_say(&cli_reporter, SPB_NOTE, "the span was not sent, because its trace is not sampled");
    return spb_exporter_close(one->exporter, 0) == SPB_OK ? CLI_OK : CLI_INCOMPLETE;
}
