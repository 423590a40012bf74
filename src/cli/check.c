/* spanbridge check */
#include "base/time.h"
#include "cli/console.h"
#include "cli/summary.h"
#include "export/backends.h"
#include "view/census.h"
#include "view/columns.h"

static int as_json;

/* The backends that would not show the oldest trace: the one that was named, or else all that we know. */
static void add_age_limits(cJSON *report, int64_t earliest) {
    char text[SPB_TIME_TEXT];
    const spb_backend *named = cli_settings.export.backend, *backend;
    cJSON *rows = cJSON_AddArrayToObject(report, "too_old_for");
    for (size_t i = 0; rows && earliest && !cli_settings.policy.shift_to && (backend = spb_backend_at(i));
         i++) {
        if ((named && named != backend) || !backend->oldest || spb_now() - earliest <= backend->oldest)
            continue;
        cJSON *row = cJSON_CreateObject();
        cJSON_AddItemToArray(rows, row);
        cJSON_AddStringToObject(row, "backend", backend->name);
        cJSON_AddStringToObject(row, "oldest_usable", spb_format_duration(text, backend->oldest));
        cJSON_AddStringToObject(row, "setting_to_raise",
                                backend->oldest_remedy ? backend->oldest_remedy : "");
    }
}

static void add_overview(spb_buffer *out, const spb_counters *counters, const spb_census *census) {
    char first[SPB_TIME_TEXT], last[SPB_TIME_TEXT], oldest[SPB_TIME_TEXT], newest[SPB_TIME_TEXT];
    const int64_t *n = counters->n;
    spb_buffer_printf(out,
                      "Traces: %lld\nSpans: %lld, of which %lld failed and %lld were decided by a "
                      "model\nTokens: %lld input, %lld output\n",
                      (long long)n[SPB_N_TRACES], (long long)n[SPB_N_SPANS], (long long)census->errors,
                      (long long)census->model_decided_steps, (long long)n[SPB_N_INPUT_TOKENS],
                      (long long)n[SPB_N_OUTPUT_TOKENS]);
    if (counters->earliest)
        spb_buffer_printf(out, "Time range: %s to %s (%s to %s old)\n",
                          spb_format_time(first, counters->earliest), spb_format_time(last, counters->latest),
                          spb_format_duration(oldest, spb_now() - counters->earliest),
                          spb_format_duration(newest, spb_now() - counters->latest));
}

static void add_tables(spb_buffer *out, const cJSON *report) {
    static const struct {
        const char *key, *title;
        int most_rows;
    } tables[] = {{"formats", "Formats", 30},
                  {"steps", "By step name", 30},
                  {"models", "By model", 30},
                  {"model_mismatches", "Request and response models that differ", 30},
                  {"withheld", "Keys that would be withheld (see --capture-content and --keep)", INT32_MAX},
                  {"sensitive", "Sensitive data in the archive (redacted if it leaves)", 50},
                  {"too_old_for", "Backends that drop or hide spans of this age (see --shift-to)", 30}};
    for (size_t i = 0; i < SPB_COUNT(tables); i++) {
        const cJSON *rows = cJSON_GetObjectItemCaseSensitive(report, tables[i].key);
        spb_buffer_printf(out, "\n%s:%s\n", tables[i].title, rows && rows->child ? "" : " none");
        spb_add_table(out, rows, tables[i].most_rows);
    }
}

static int check_all(cli_job *job) {
    spb_census census = {.redaction = spb_policy_redaction(job->pipeline.policy)};
    spb_sink sink = spb_census_sink(&census);
    int fd;
    cli_job_open_output(job, NULL, &fd);
    int status = cli_job_run(job, &sink);
    cJSON *report = cli_make_report(job, NULL);
    spb_census_report(&census, report);
    add_age_limits(report, job->result.counters.earliest);
    spb_buffer out = {0};
    if (as_json) {
        cli_add_json(&out, report);
    } else {
        add_overview(&out, &job->result.counters, &census);
        add_tables(&out, report);
        spb_buffer_add_char(&out, '\n');
    }
    cJSON_Delete(report);
    spb_arena_free(&census.arena);
    status = cli_worst(status, cli_print(&out));
    cli_print_summary(&job->result, NULL);
    return status;
}

static int run(void) {
    cli_job job = {0};
    cli_settings.policy.content_dir = NULL; /* A dry run writes nothing. */
    int status = cli_job_open(&job);
    if (status == CLI_OK)
        status = check_all(&job);
    cli_job_close(&job);
    return status;
}

static const cli_option own_rows[] = {
    {"json", NULL, cli_set_on, &as_json, "Write the report as JSON."},
    {0},
};
static const cli_group own_options = {"Output", own_rows};

const cli_command cli_check = {
    .name = "check",
    .operands = "INPUT...",
    .summary = "Report what an archive holds, and send nothing.",
    .description = "Sends nothing, and reports what an archive holds: its formats, times, tokens, errors and "
                   "durations, the keys that would be "
                   "withheld, and where sensitive data sits in it.",
    .groups = {&own_options, &cli_input_options, &cli_selection_options, &cli_mapping_options,
               &cli_content_options, &cli_sampling_options, &cli_general_options},
    .run = run,
};
