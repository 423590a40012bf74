/* spanbridge show */
#include "cli/summary.h"
#include "view/waterfall.h"

static spb_waterfall style;

static int show_all(cli_job *job) {
    spb_writing writing = {.render = spb_render_waterfall, .context = &style, .name = "standard output"};
    cli_job_open_output(job, NULL, &writing.fd);
    spb_waterfall_fit(&style, writing.fd);
    spb_sink sink = spb_writing_sink(&writing);
    int status = cli_job_run(job, &sink);
    cli_print_summary(&job->result, NULL);
    return status;
}

static int run(void) {
    cli_job job = {0};
    int status = cli_job_open(&job);
    if (status == CLI_OK)
        status = show_all(&job);
    cli_job_close(&job);
    return status;
}

static const cli_option own_rows[] = {
    {"attributes", NULL, cli_set_on, &style.with_attributes, "List each span's attributes under it.", 'a'},
    {0},
};
static const cli_group own_options = {"Output", own_rows};

const cli_command cli_show = {
    .name = "show",
    .operands = "INPUT...",
    .summary = "Draw what would be sent as a waterfall.",
    .description = "Draws what would be sent as a waterfall. A step that the model decided on is dashed; one "
                   "that code decided on is solid.",
    .groups = {&own_options, &cli_input_options, &cli_selection_options, &cli_mapping_options,
               &cli_content_options, &cli_sampling_options, &cli_general_options},
    .run = run,
};
