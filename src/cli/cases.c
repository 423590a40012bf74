/* spanbridge cases */
#include "base/file.h"
#include "cli/console.h"
#include "cli/summary.h"
#include "replay/promotion.h"

static const char *folder;

static void print_totals(const spb_promotion *promotion) {
    spb_buffer out = {0};
    spb_buffer_printf(&out, "  cases written: %lld\n", (long long)promotion->written);
    if (promotion->with_gaps)
        spb_buffer_printf(&out, "  of those, with gaps that their \"lacks\" lists: %lld\n",
                          (long long)promotion->with_gaps);
    if (promotion->kept)
        spb_buffer_printf(&out, "  cases left as they are, having been edited: %lld\n",
                          (long long)promotion->kept);
    if (promotion->refused)
        spb_buffer_printf(&out, "  traces that give no case: %lld\n", (long long)promotion->refused);
    if (!cli_quiet)
        cli_say_lines(spb_buffer_view(&out));
    spb_buffer_free(&out);
}

static int promote_all(cli_job *job) {
    spb_error error;
    if (cli_settings.policy.capture_content != 1) {
        cli_error(
            "a case holds prompts and answers, so `cases` needs --capture-content; redaction still applies");
        return CLI_USAGE;
    }
    if (spb_make_folders(folder, &error) != SPB_OK) {
        cli_error("%s", error.message);
        return CLI_USAGE;
    }
    spb_promotion promotion = {.folder = folder, .reporter = cli_reporter};
    spb_sink sink = spb_promotion_sink(&promotion);
    int status = cli_job_run(job, &sink);
    cli_print_summary(&job->result, NULL);
    print_totals(&promotion);
    spb_promotion_free(&promotion);
    return cli_worst(status, promotion.refused ? CLI_INCOMPLETE : CLI_OK);
}

static int run(void) {
    spb_policy_options *policy = &cli_settings.policy;
    if (!folder) {
        cli_error("name the folder for the cases: -o DIR");
        return CLI_USAGE;
    }
    /* A case is whole in itself, and no backend's limits bind it. */
    policy->content_dir = NULL;
    policy->content_form = SPB_FORM_STRUCTURED;
    policy->limits.attributes = policy->limits.events = INT32_MAX;
    cli_job job = {0};
    int status = cli_job_open(&job);
    if (status == CLI_OK)
        status = promote_all(&job);
    cli_job_close(&job);
    return status;
}

static const cli_option own_rows[] = {
    {"output", "DIR", cli_set_text, &folder, "Write a file for each trace here. Required.", 'o'},
    {0},
};
static const cli_group own_options = {"Output", own_rows};

const cli_command cli_cases = {
    .name = "cases",
    .operands = "INPUT... -o DIR",
    .summary = "Turn traces into test cases for `replay`.",
    .description =
        "Writes a self-contained case file for each trace: its input, passages, tool calls, clock and "
        "answer. It needs --capture-content, and redaction applies. A file whose \"expected\" is "
        "filled in is never replaced.",
    .groups = {&own_options, &cli_input_options, &cli_selection_options, &cli_mapping_options,
               &cli_content_options, &cli_general_options},
    .run = run,
};
