/* spanbridge span */
#include <stdio.h>

#include "base/time.h"
#include "cli/console.h"
#include "cli/one_step.h"

static int64_t start, end, duration = SPB_UNSET, tokens_in = SPB_UNSET, tokens_out = SPB_UNSET;
static const char *output, *error_text, *error_type;

/* Gives what is wrong with the times, or NULL. */
static const char *complete_times(void) {
    if (start && end && duration >= 0)
        return "give at most two of --start, --end and --duration";
    if (!end)
        end = start && duration >= 0 ? spb_add_capped(start, duration) : spb_now();
    if (!start)
        start = duration >= 0 ? end - duration : end;
    return start <= 0    ? "--duration reaches back before 1970"
           : start > end ? "the step ends before its --start"
                         : NULL;
}

static int run(void) {
    const char *mistake =
        cli_operands.count ? "span takes only options; the step's name is --name NAME" : complete_times();
    if (mistake) {
        cli_error("%s", mistake);
        return CLI_USAGE;
    }
    cli_one_step one;
    spb_step *step;
    char traceparent[SPB_TRACEPARENT_SIZE];
    cli_place_step(&one);
    int status = cli_start_step(&one, NULL, &step);
    if (status != CLI_OK)
        return status;
    spb_step_set_times(step, start, end);
    spb_step_set_usage(step, tokens_in, tokens_out);
    spb_step_set_output(step, output);
    if (error_text || error_type)
        spb_step_fail(step, error_type, error_text);
    status = cli_send_step(&one, step);
    puts(spb_format_traceparent(traceparent, &one.context));
    return status;
}

static const cli_option own_rows[] = {
    {"output", "TEXT", cli_set_any_text, &output, "Content: the completion, the result or the documents."},
    {"tokens-in", "N", cli_set_limit, &tokens_in, "Input tokens."},
    {"tokens-out", "N", cli_set_limit, &tokens_out, "Output tokens."},
    {"error", "TEXT", cli_set_any_text, &error_text, "Content: the step failed with this message."},
    {"error-type", "CODE", cli_set_text, &error_type, "The step failed with this code or class."},
    {"start", "TIME", cli_set_time, &start, "When it started."},
    {"end", "TIME", cli_set_time, &end, "When it ended (default: now)."},
    {"duration", "DURATION", cli_set_duration, &duration, "How long it took (default: 0)."},
    {0},
};
static const cli_group own_options = {"What happened", own_rows};

const cli_command cli_span = {
    .name = "span",
    .operands = "",
    .summary = "Send one step that flags describe.",
    .description =
        "Sends one step that flags describe, under the span that TRACEPARENT names, and prints its own "
        "traceparent.",
    .groups = {&cli_step_options, &own_options, &cli_export_options, &cli_mapping_options,
               &cli_content_options, &cli_sampling_options, &cli_general_options},
    .run = run,
};
