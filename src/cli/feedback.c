/* spanbridge feedback */
#include "base/time.h"
#include "base/utf8.h"
#include "cli/console.h"
#include "cli/summary.h"
#include "json/write.h"

static const char *name, *label, *score, *comment, *span_id;
static int64_t given_at;

static void add_member(spb_buffer *record, const char *key, const char *text) {
    if (!text)
        return;
    spb_buffer_printf(record, "%c\"%s\":", record->len ? ',' : '{', key);
    spb_json_write_string(record, spb_utf8_repair(&cli_settings.arena, spb_cstr(text)));
}

static void write_record(spb_buffer *record) {
    char time[SPB_TIME_TEXT];
    add_member(record, "trace_id", cli_operands.items[0].value.ptr);
    add_member(record, "span_id", span_id);
    add_member(record, "name", name);
    add_member(record, "label", label);
    add_member(record, "score", score);
    add_member(record, "comment", comment);
    add_member(record, "time", spb_format_time(time, given_at ? given_at : spb_now()));
    spb_buffer_add_char(record, '}');
}

static void on_problem(void *context, const spb_problem *problem) {
    (void)context;
    cli_error("%s", problem->error.message);
}

static int send_record(spb_str record, spb_pipeline *pipeline, spb_sending *sending, spb_run_result *result) {
    spb_raw_input input = {.name = "feedback", .fd = -1, .bytes = record};
    spb_error error;
    if (spb_settings_resolve(&cli_settings, &cli_reporter, &error) != SPB_OK ||
        spb_pipeline_open(pipeline, &cli_settings, cli_reporter, &error) != SPB_OK ||
        spb_sending_open(sending, &cli_settings, &(spb_sending_options){.no_resume = true}, cli_reporter,
                         &error) != SPB_OK)
        return cli_fail(&error);
    spb_status status =
        spb_run(pipeline, &(spb_run_options){.source.input = &input, .on_problem = on_problem},
                &sending->sink, result, &error);
    if (status != SPB_OK && status != SPB_ERR_STOPPED)
        return cli_fail(&error);
    spb_accounts accounts = spb_sending_finish(sending, result);
    if (result->counters.n[SPB_N_RECORDS_UNREADABLE])
        return CLI_USAGE;
    result->counters.n[SPB_N_FILES] = 0;
    cli_print_summary(result, &accounts);
    return accounts.accepted ? CLI_OK : CLI_INCOMPLETE;
}

static int run(void) {
    if (cli_operands.count != 1 || !name || (!label && !score)) {
        cli_error("give a trace's id, --name, and --label or --score; as in: feedback ID --name thumbs "
                  "--label down");
        return CLI_USAGE;
    }
    spb_buffer record = {0};
    spb_pipeline pipeline = {0};
    spb_sending sending = {0};
    spb_run_result result = {0};
    spb_error error;
    cli_settings.sends = true;
    cli_settings.format = "feedback";
    cli_settings.jobs = 1;
    write_record(&record);
    int status = spb_buffer_check(&record, &error) == SPB_OK
                     ? send_record(spb_buffer_view(&record), &pipeline, &sending, &result)
                     : cli_fail(&error);
    spb_sending_close(&sending);
    spb_pipeline_close(&pipeline);
    spb_run_result_free(&result);
    spb_buffer_free(&record);
    return status;
}

static const cli_option own_rows[] = {
    {"name", "NAME", cli_set_text, &name, "What is judged, such as thumbs."},
    {"label", "WORD", cli_set_text, &label, "The verdict as a word, such as down."},
    {"score", "NUMBER", cli_set_text, &score, "The verdict as a number."},
    {"comment", "TEXT", cli_set_text, &comment,
     "Why. It is content, so it leaves only under --capture-content."},
    {"span-id", "ID", cli_set_text, &span_id,
     "The span that is judged (default: the root of step lines or a step list)."},
    {"time", "TIME", cli_set_time, &given_at, "When it was given (default: now)."},
    {0},
};
static const cli_group own_options = {"Feedback", own_rows};

const cli_command cli_feedback = {
    .name = "feedback",
    .operands = "TRACE_ID",
    .summary = "Add a label or a score to a trace that has been sent.",
    .groups = {&own_options, &cli_export_options, &cli_mapping_options, &cli_content_options,
               &cli_general_options},
    .run = run,
};
