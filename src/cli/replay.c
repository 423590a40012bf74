/* spanbridge replay */
#include <signal.h>
#include <stdio.h>

#include "base/time.h"
#include "cli/console.h"
#include "cli/job.h"
#include "replay/report.h"

static spb_replay replay = {.program = {.role = "the program", .time_limit = 2 * SPB_MINUTE},
                            .judge = {.pass_at = 0.5},
                            .repeat = 1,
                            .jobs = 1};
static const char *judge_command;
static int as_json, strict;

static void on_interrupt(void *delivery) {
    if (delivery)
        spb_delivery_stop(delivery, false);
}

static void draw_progress(uint32_t done, uint32_t count) {
    char line[64];
    snprintf(line, sizeof line, "%u of %u cases replayed", done, count);
    cli_show_progress(done < count ? line : "");
}

static int send_scores(cli_job *job) {
    spb_worker worker;
    spb_error error;
    spb_status status = spb_worker_open(&worker, &job->pipeline, &job->sending->sink, &error);
    if (status == SPB_OK)
        status = spb_report_as_spans(&replay, &worker, &error);
    job->result.counters = worker.counters;
    spb_accounts accounts = spb_sending_finish(job->sending, &job->result);
    spb_worker_close(&worker);
    /* A delivery that stops has said why. */
    if (status != SPB_OK && status != SPB_ERR_STOPPED)
        return cli_fail(&error);
    bool whole = status == SPB_OK && accounts.accepted == accounts.read &&
                 !accounts.delivery.rejected[SPB_LOGS] && !accounts.delivery.undelivered[SPB_LOGS];
    spb_say(&cli_reporter, whole ? SPB_NOTE : SPB_PROBLEM,
            "the backend accepted the verdicts of %lld of %lld judged cases", (long long)accounts.accepted,
            (long long)accounts.read);
    return whole ? CLI_OK : CLI_INCOMPLETE;
}

static int print_report(void) {
    const int64_t *n = replay.outcomes;
    int64_t cases = 0;
    for (int outcome = 0; outcome < SPB_OUTCOME_COUNT; outcome++)
        cases += n[outcome];
    if (!cases && replay.failure.status == SPB_OK) {
        cli_error("no case found; `spanbridge cases` makes them from traces");
        return CLI_INCOMPLETE;
    }
    if (cases < replay.count && replay.failure.status == SPB_OK)
        spb_say(&cli_reporter, SPB_NOTE, "files skipped, being JSON but no case: %lld",
                (long long)(replay.count - cases));
    spb_buffer out = {0};
    (as_json ? spb_report_as_json : spb_report_as_text)(&replay, &out);
    bool failed = n[SPB_PASS_TO_FAIL] || n[SPB_ERRORED] || (strict && (n[SPB_UNSTABLE] || n[SPB_OFF_TRACE]));
    return cli_worst(cli_print(&out), failed ? CLI_INCOMPLETE : CLI_OK);
}

static int replay_all(cli_job *job) {
    char *judge_arguments[] = {"/bin/sh", "-c", (char *)judge_command, NULL};
    spb_error error;
    /* Opened first, so that a wrong setting shows before the model's time is spent. */
    if (job->sending && spb_sending_open(job->sending, &cli_settings, &(spb_sending_options){.no_resume = 1},
                                         cli_reporter, &error) != SPB_OK)
        return cli_fail(&error);
    replay.program.arguments = cli_after_dashes;
    replay.program.interrupt = &job->watch.interrupted;
    replay.judge.program = (spb_program){judge_command ? judge_arguments : NULL, "the judge",
                                         replay.program.time_limit, replay.program.interrupt};
    replay.redaction = spb_policy_redaction(job->pipeline.policy);
    replay.on_progress = job->watch.draw ? draw_progress : NULL;
    job->watch.draw = false;
    job->watch.on_interrupt = on_interrupt;
    job->watch.context = job->sending ? job->sending->delivery : NULL;
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, exit statuses would be lost. */
    cli_watch_start(&job->watch);

    spb_status status = spb_replay_run(&replay, &cli_operands, &error);
    replay.judge.program.arguments = NULL;
    if (status != SPB_OK && status != SPB_ERR_STOPPED)
        return cli_fail(&error);
    int exit_status = print_report();
    if (status != SPB_OK)
        return cli_fail(&error);
    return job->sending ? cli_worst(exit_status, send_scores(job)) : exit_status;
}

/* Leaves the cases in cli_operands. */
static bool split_operands(void) {
    for (char **word = cli_after_dashes; word && *word; word++)
        cli_operands.count--;
    bool valid = cli_after_dashes && *cli_after_dashes && cli_operands.count;
    for (uint32_t i = 0; i < cli_operands.count; i++)
        valid &= !spb_str_eq(cli_operands.items[i].value, SPB_STR("-"));
    if (!valid)
        cli_error("name the case files or their folder, then --, then your program: replay cases -- ./app");
    return valid;
}

static int run(void) {
    if (!split_operands())
        return CLI_USAGE;
    /* The OTEL_* variables may be there for the user's program, so only the flag sends. */
    spb_sending sending = {0};
    cli_settings.sends = cli_settings.export.endpoint != NULL;
    cli_job job = {.sending = cli_settings.sends ? &sending : NULL};
    int status = cli_job_open(&job);
    if (status == CLI_OK)
        status = replay_all(&job);
    cli_watch_stop(&job.watch);
    if (job.sending)
        spb_sending_close(&sending);
    cli_job_close(&job);
    spb_arena_free(&replay.arena);
    return status;
}

static const cli_option own_rows[] = {
    {"judge", "COMMAND", cli_set_text, &judge_command, "A shell command that scores an answer, old or new."},
    {"pass-at", "SCORE", cli_set_amount, &replay.judge.pass_at,
     "The least score that passes, if the judge gives no verdict (default: 0.5)."},
    {"repeat", "N", cli_set_count, &replay.repeat,
     "Run and judge each case N times; a verdict that varies is unstable."},
    {"time-limit", "DURATION", cli_set_duration, &replay.program.time_limit,
     "For one run of the program or the judge (default: 2m; 0 is none)."},
    {"jobs", "N", cli_set_count, &replay.jobs, "Cases to replay at once (default: 1).", 'j'},
    {"strict", NULL, cli_set_on, &strict, "Exit 1 for unstable and off-trace cases too."},
    {"json", NULL, cli_set_on, &as_json, "Write the report as JSON."},
    {0},
};
static const cli_group own_options = {"Replay", own_rows};

const cli_command cli_replay = {
    .name = "replay",
    .operands = "CASES... -- COMMAND [ARGUMENT...]",
    .summary = "Run your program on recorded cases, and compare the answers.",
    .description =
        "Runs your program once for each case, answers its tool calls from the record, and compares "
        "its answer with the original. It exits 1 if a case goes from pass to fail, or errors. With "
        "--endpoint, the verdicts go to the original traces.",
    .groups = {&own_options, &cli_export_options, &cli_mapping_options, &cli_content_options,
               &cli_general_options},
    .run = run,
};
