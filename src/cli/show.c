/* spanbridge show */
#include <unistd.h>

#include "base/file.h"
#include "cli/console.h"
#include "cli/summary.h"
#include "view/page.h"
#include "view/waterfall.h"

static spb_waterfall style;
static const char *page_file;

static int show_all(cli_job *job) {
    spb_writing writing = {.render = spb_render_waterfall, .context = &style, .name = "standard output"};
    cli_job_open_output(job, NULL, &writing.fd);
    spb_waterfall_fit(&style, writing.fd);
    spb_sink sink = spb_writing_sink(&writing);
    int status = cli_job_run(job, &sink);
    cli_print_summary(&job->result, NULL);
    return status;
}

/* Frees the text. */
static int write_text(const spb_writing *writing, spb_buffer *text) {
    spb_error error;
    bool written = spb_buffer_check(text, &error) == SPB_OK &&
                   spb_write_all(writing->fd, writing->name, spb_buffer_view(text), &error) == SPB_OK;
    spb_buffer_free(text);
    return written ? CLI_OK : cli_fail(&error);
}

static int write_page(cli_job *job) {
    spb_writing writing = {.render = spb_render_page_trace, .name = page_file};
    spb_buffer text = {0};
    spb_error error;
    if (cli_job_open_output(job, page_file, &writing.fd) != CLI_OK)
        return CLI_USAGE;
    spb_page_head(&text, cli_settings.policy.capture_content == 1);
    int status = write_text(&writing, &text);
    if (status == CLI_OK) {
        spb_sink sink = spb_writing_sink(&writing);
        status = cli_job_run(job, &sink);
        spb_page_foot(&text);
        status = cli_worst(status, write_text(&writing, &text));
        cli_print_summary(&job->result, NULL);
    }
    if (close(writing.fd) != 0 && spb_fail_errno(&error, "write", page_file))
        status = cli_fail(&error);
    return status;
}

static int run(void) {
    cli_job job = {0};
    cli_settings.policy.list_withheld = page_file != NULL;
    int status = cli_job_open(&job);
    if (status == CLI_OK)
        status = page_file ? write_page(&job) : show_all(&job);
    cli_job_close(&job);
    return status;
}

static const cli_option own_rows[] = {
    {"attributes", NULL, cli_set_on, &style.with_attributes, "List each span's attributes under it.", 'a'},
    {"html", "FILE", cli_set_text, &page_file,
     "Write one self-contained page instead, to read in a browser."},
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
