/* The JSON report of `send --report` and `check --json`. */
#include "base/time.h"
#include "cli/summary.h"

static void add_count(cJSON *object, const char *name, int64_t count) {
    cJSON_AddNumberToObject(object, name, (double)count);
}

static cJSON *add_row(cJSON *array) {
    cJSON *row = array ? cJSON_CreateObject() : NULL;
    cJSON_AddItemToArray(array, row);
    return row;
}

static void add_time(cJSON *object, const char *name, int64_t time) {
    char text[SPB_TIME_TEXT];
    if (time)
        cJSON_AddStringToObject(object, name, spb_format_time(text, time));
    else
        cJSON_AddNullToObject(object, name);
}

static void add_findings(cJSON *report, const spb_findings *findings) {
    spb_arena arena = {0};
    const spb_table_entry *entries = cli_sorted_withheld(&arena, findings);
    cJSON *withheld = cJSON_AddArrayToObject(report, "withheld"),
          *redacted = cJSON_AddObjectToObject(report, "redacted");
    for (uint32_t i = 0; entries && i < findings->withheld.count; i++) {
        const spb_withheld *found = entries[i].value;
        cJSON *row = add_row(withheld);
        cJSON_AddStringToObject(row, "key", entries[i].key.ptr);
        add_count(row, "count", found->count);
        cJSON_AddStringToObject(row, "because", found->unknown ? "not known to be metadata" : "content");
    }
    for (int kind = 0; kind < SPB_SECRET_COUNT; kind++)
        if (findings->redactions[kind])
            add_count(redacted, spb_arena_copy(&arena, spb_secret_name((spb_secret)kind)).ptr,
                      findings->redactions[kind]);
    spb_arena_free(&arena);
}

static void add_accounts(cJSON *report, const spb_accounts *accounts, const spb_rejects *rejects) {
    const spb_delivery_totals *totals = &accounts->delivery;
    add_count(report, "read", accounts->read);
    add_count(report, "accepted", accounts->accepted);
    add_count(report, "sampled_out", accounts->sampled_out);
    add_count(report, "rejected", accounts->rejected);
    add_count(report, "undelivered", accounts->undelivered);
    add_count(report, "accepted_earlier", accounts->accepted_earlier);
    add_count(report, "possible_repeats", accounts->possible_repeats);
    add_count(report, "requests", totals->requests);
    add_count(report, "retries", totals->retries);
    cJSON_AddBoolToObject(report, "resumable", accounts->resumable);
    cJSON *logs = cJSON_AddObjectToObject(report, "log_records"),
          *requests = cJSON_AddArrayToObject(report, "rejections");
    add_count(logs, "accepted", totals->accepted[SPB_LOGS]);
    add_count(logs, "rejected", totals->rejected[SPB_LOGS]);
    add_count(logs, "undelivered", totals->undelivered[SPB_LOGS]);
    for (const spb_refusal *refusal = rejects->first; refusal; refusal = refusal->next) {
        cJSON *row = add_row(requests);
        cJSON_AddStringToObject(row, "signal", refusal->signal == SPB_TRACES ? "traces" : "logs");
        add_count(row, "sent", refusal->sent);
        add_count(row, "rejected", refusal->rejected);
        cJSON_AddBoolToObject(row, "partial", refusal->partial);
        cJSON_AddStringToObject(row, "cause", refusal->cause);
    }
}

cJSON *cli_make_report(const cli_job *job, const spb_accounts *accounts) {
    const spb_counters *counters = &job->result.counters;
    cJSON *report = cJSON_CreateObject();
    add_count(report, "version", 1);
    add_count(report, "traces", counters->n[SPB_N_TRACES]);
    add_count(report, "spans", counters->n[SPB_N_SPANS]);
    add_time(report, "earliest", counters->earliest);
    add_time(report, "latest", counters->latest);
    cJSON_AddBoolToObject(report, "read_all_input", job->result.read_all);
    cJSON_AddBoolToObject(report, "content_captured", cli_settings.policy.capture_content == 1);
    if (accounts)
        add_accounts(report, accounts, &job->sending->rejects);
    cJSON *counts = cJSON_AddObjectToObject(report, "counts");
    for (int counter = 0; counter < SPB_COUNTER_COUNT; counter++)
        add_count(counts, spb_counter_name((spb_counter)counter), counters->n[counter]);
    add_findings(report, &job->result.findings);
    cJSON_AddItemReferenceToObject(report, "unreadable", job->unreadable);
    return report;
}

void cli_add_json(spb_buffer *out, const cJSON *value) {
    char *text = cJSON_Print(value);
    if (text)
        spb_buffer_printf(out, "%s\n", text);
    else
        out->status = SPB_ERR_MEMORY;
    cJSON_free(text);
}
