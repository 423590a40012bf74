/* spanbridge send */
#include <unistd.h>

#include "base/file.h"
#include "cli/console.h"
#include "cli/summary.h"

static spb_sending_options options = {.inputs = &cli_operands};
static const char *report_file;

/* Stops first, so that no request starts after the message. */
static void stop_sending(void *delivery) {
    spb_delivery_stop(delivery, false);
    spb_say(&cli_reporter, SPB_WARNING,
            "interrupted; waiting for the requests in flight (once more ends at once)");
}

static int write_report(const cli_job *job, const spb_accounts *accounts, int fd) {
    spb_buffer text = {0};
    spb_error error;
    cJSON *report = cli_make_report(job, accounts);
    cli_add_json(&text, report);
    cJSON_Delete(report);
    bool written = spb_buffer_check(&text, &error) == SPB_OK &&
                   spb_write_all(fd, report_file, spb_buffer_view(&text), &error) == SPB_OK;
    spb_buffer_free(&text);
    return written ? CLI_OK : cli_fail(&error);
}

static int send_all(cli_job *job, spb_sending *sending) {
    spb_error error;
    int report_fd = -1;
    if (cli_job_check_output(options.rejects_file) != CLI_OK ||
        (report_file && cli_job_open_output(job, report_file, &report_fd) != CLI_OK))
        return CLI_USAGE;
    if (spb_sending_open(sending, &cli_settings, &options, cli_reporter, &error) != SPB_OK)
        return cli_fail(&error);
    cli_job_ignore(job, sending->rejects.fd);
    job->pipeline.tracks_origins = sending->progress != NULL;
    job->watch.on_interrupt = stop_sending;
    job->watch.context = sending->delivery;

    int status = cli_job_run(job, &sending->sink);
    spb_accounts accounts = spb_sending_finish(sending, &job->result);
    cli_watch_stop(&job->watch);
    if (accounts.rejected || accounts.undelivered || accounts.delivery.rejected[SPB_LOGS] ||
        accounts.delivery.undelivered[SPB_LOGS])
        status = CLI_INCOMPLETE;
    if (sending->rejects.failure.status != SPB_OK)
        status = cli_fail(&sending->rejects.failure);
    cli_print_summary(&job->result, &accounts);
    return report_file ? cli_worst(status, write_report(job, &accounts, report_fd)) : status;
}

static int run(void) {
    spb_sending sending = {0};
    cli_job job = {.sending = &sending};
    cli_settings.sends = true;
    int status = cli_job_open(&job);
    if (status == CLI_OK)
        status = send_all(&job, &sending);
    spb_sending_close(&sending);
    cli_job_close(&job);
    return status;
}

static const cli_option own_rows[] = {
    {"state", "FILE", cli_set_text, &options.state_file,
     "Keep progress here for good, so that each run sends only what is new."},
    {"no-resume", NULL, cli_set_on, &options.no_resume, "Send everything, and record no progress."},
    {"report", "FILE", cli_set_text, &report_file, "Write the accounting as JSON; - is standard output."},
    {"rejects", "FILE", cli_set_text, &options.rejects_file,
     "Write refused spans here, in a form that can be sent again."},
    {0},
};
static const cli_group own_options = {"Progress and accounting", own_rows};

const cli_command cli_send = {
    .name = "send",
    .operands = "INPUT...",
    .summary = "Export traces to an OpenTelemetry backend.",
    .description = "Exports traces to an OpenTelemetry backend. After an interruption, the same command goes "
                   "on where it stopped.",
    .groups = {&cli_export_options, &own_options, &cli_input_options, &cli_selection_options,
               &cli_mapping_options, &cli_content_options, &cli_sampling_options, &cli_general_options},
    .run = run,
};
