/* spanbridge convert */
#include <unistd.h>

#include "base/file.h"
#include "cli/console.h"
#include "cli/summary.h"
#include "pipeline/writing.h"

static const char *output_file;

static int convert_all(cli_job *job) {
    spb_str name = spb_cstr(output_file);
    spb_writing writing = {.render = spb_render_otlp_json,
                           .context = &cli_settings,
                           .name = output_file ? output_file : "standard output",
                           .packing = spb_str_ends(name, SPB_STR(".gz"))    ? SPB_PACK_GZIP
                                      : spb_str_ends(name, SPB_STR(".zst")) ? SPB_PACK_ZSTD
                                                                            : SPB_PLAIN};
    if (cli_job_open_output(job, output_file, &writing.fd) != CLI_OK)
        return CLI_USAGE;
    spb_sink sink = spb_writing_sink(&writing);
    spb_error error;
    int status = cli_job_run(job, &sink);
    if (close(writing.fd) != 0 && spb_fail_errno(&error, "write", writing.name))
        status = cli_fail(&error);
    cli_print_summary(&job->result, NULL);
    return status;
}

static int run(void) {
    cli_job job = {0};
    int status = cli_job_open(&job);
    if (status == CLI_OK)
        status = convert_all(&job);
    cli_job_close(&job);
    return status;
}

static const cli_option own_rows[] = {
    {"output", "FILE", cli_set_text, &output_file,
     "Write here instead of to standard output; .gz and .zst compress.", 'o'},
    {0},
};
static const cli_group own_options = {"Output", own_rows};

const cli_command cli_convert = {
    .name = "convert",
    .operands = "INPUT...",
    .summary = "Write the same spans as OTLP/JSON, a line a trace.",
    .groups = {&own_options, &cli_input_options, &cli_selection_options, &cli_mapping_options,
               &cli_content_options, &cli_sampling_options, &cli_general_options},
    .run = run,
};
