#include "cli/summary.h"

#include <stdlib.h>

#include "base/time.h"
#include "base/utf8.h"
#include "cli/console.h"

enum {
    MOST_NAMED_KEYS = 12
};

static int most_frequent_first(const void *left, const void *right) {
    const spb_table_entry *a = left, *b = right;
    int64_t in_a = ((const spb_withheld *)a->value)->count, in_b = ((const spb_withheld *)b->value)->count;
    return in_a != in_b ? (in_a < in_b) - (in_a > in_b) : strcmp(a->key.ptr, b->key.ptr);
}

spb_table_entry *cli_sorted_withheld(spb_arena *arena, const spb_findings *findings) {
    spb_table_entry *entries =
        spb_arena_clone(arena, findings->withheld.entries, findings->withheld.count * sizeof *entries);
    if (entries)
        qsort(entries, findings->withheld.count, sizeof *entries, most_frequent_first);
    return entries;
}

static void add_counted(spb_buffer *out, const char *before, int64_t count, const char *noun) {
    spb_buffer_printf(out, "%s%lld %s%s", before, (long long)count, noun, count == 1 ? "" : "s");
}

static void add_totals(spb_buffer *out, const int64_t *n) {
    add_counted(out, "spanbridge: ", n[SPB_N_TRACES], "trace");
    add_counted(out, ", ", n[SPB_N_SPANS], "span");
    add_counted(out, " from ", n[SPB_N_FILES], "file");
    spb_buffer_printf(out, "; %lld input and %lld output tokens\n", (long long)n[SPB_N_INPUT_TOKENS],
                      (long long)n[SPB_N_OUTPUT_TOKENS]);
}

static void add_accounts(spb_buffer *out, const spb_accounts *accounts) {
    const spb_delivery_totals *totals = &accounts->delivery;
    spb_buffer_printf(
        out, "  spans: %lld read = %lld accepted + %lld sampled out + %lld rejected + %lld undelivered\n",
        (long long)accounts->read, (long long)accounts->accepted, (long long)accounts->sampled_out,
        (long long)accounts->rejected, (long long)accounts->undelivered);
    if (accounts->accepted_earlier)
        spb_buffer_printf(out, "  accepted in an earlier run, and not sent again: %lld\n",
                          (long long)accounts->accepted_earlier);
    if (accounts->possible_repeats)
        spb_buffer_printf(out, "  sent again for want of an answer, so possibly repeated: %lld\n",
                          (long long)accounts->possible_repeats);
    if (cli_settings.events_as_logs)
        spb_buffer_printf(out, "  log records: %lld accepted, %lld rejected, %lld undelivered\n",
                          (long long)totals->accepted[SPB_LOGS], (long long)totals->rejected[SPB_LOGS],
                          (long long)totals->undelivered[SPB_LOGS]);
}

static void add_counters(spb_buffer *out, const int64_t *n) {
    static const struct {
        spb_counter counter;
        const char *text, *advice;
    } lines[] = {
        {SPB_N_RECORDS_UNREADABLE, "records rejected as unreadable", ""},
        {SPB_N_RECORDS_SKIPPED, "records skipped, being JSON but no trace", ""},
        {SPB_N_FILES_SKIPPED, "files skipped, being empty or not JSON", ""},
        {SPB_N_FILES_UNCHANGED, "files unchanged since they were sent", ""},
        {SPB_N_SPANS_NOT_SELECTED, "spans not selected", ""},
        {SPB_N_SPANS_NOT_SAMPLED, "spans sampled out", ""},
        {SPB_N_TRACES_FORCED, "traces kept as interesting", ""},
        {SPB_N_SPANS_TOO_OLD, "spans too old for the backend", "; see --shift-to and --send-old"},
        {SPB_N_SPANS_LATE, "spans that came after their trace had left",
         "; a larger --assembly-window waits longer"},
        {SPB_N_SPANS_LATE_INTERESTING, "of those, interesting ones sent without the rest of their trace", ""},
        {SPB_N_TRACES_UNDATED, "traces without a time",
         "; the file's modification time serves, or on a stream the arrival time"},
        {SPB_N_MISSING_PROVIDER, "spans missing the required gen_ai.provider.name", "; --provider fills it"},
        {SPB_N_MISSING_TOOL_NAME, "spans missing the required gen_ai.tool.name", ""},
        {SPB_N_NAMES_REPLACED, "names replaced, for repeating withheld content", ""},
        {SPB_N_VALUES_CUT, "values cut to fit a limit", "; spanbridge.truncated_keys names them"},
        {SPB_N_ITEMS_DROPPED, "attributes, events and links dropped, as repeats or past a count limit",
         "; see --max-attributes"},
        {SPB_N_BLOBS_READ, "blobs read", ""},
        {SPB_N_BLOBS_MISSING, "blobs missing",
         "; they must be regular files of at most 64 MiB inside --blob-root"},
        {SPB_N_RESULTS_JOINED, "traces joined to evaluation results", ""},
    };
    for (size_t i = 0; i < SPB_COUNT(lines); i++)
        if (n[lines[i].counter] ||
            (lines[i].counter == SPB_N_RESULTS_JOINED && cli_settings.policy.result_paths.count))
            spb_buffer_printf(out, "  %s: %lld%s\n", lines[i].text, (long long)n[lines[i].counter],
                              lines[i].advice);
}

static void add_withheld(spb_buffer *out, const spb_findings *findings) {
    spb_arena arena = {0};
    const spb_table_entry *entries = cli_sorted_withheld(&arena, findings);
    uint32_t count = entries ? findings->withheld.count : 0;
    bool any_unknown = false;
    for (uint32_t i = 0; i < count; i++) {
        const spb_withheld *withheld = entries[i].value;
        any_unknown |= withheld->unknown;
        if (i >= MOST_NAMED_KEYS)
            continue;
        spb_buffer_add_cstr(out, i ? ", " : "  withheld: ");
        spb_add_printable(out, entries[i].key);
        spb_buffer_printf(out, " (%lld)", (long long)withheld->count);
    }
    if (count > MOST_NAMED_KEYS)
        spb_buffer_printf(out, ", and %u more that `spanbridge check` lists", count - MOST_NAMED_KEYS);
    if (count)
        spb_buffer_printf(out, "\n    %s lets content through%s\n",
                          cli_settings.policy.capture_content ? "a larger --content-sample"
                                                              : "--capture-content",
                          any_unknown ? "; --keep KEY declares a key to be metadata" : "");
    spb_arena_free(&arena);
}

static void add_redactions(spb_buffer *out, const spb_findings *findings) {
    size_t before = out->len;
    for (int kind = 0; kind < SPB_SECRET_COUNT; kind++)
        if (findings->redactions[kind])
            spb_buffer_printf(out, "%s%.*s (%lld)", out->len > before ? ", " : "  redacted: ",
                              SPB_PRINT(spb_secret_name((spb_secret)kind)),
                              (long long)findings->redactions[kind]);
    spb_buffer_add_cstr(out, out->len > before ? "\n" : "");
}

void cli_print_summary(const spb_run_result *result, const spb_accounts *accounts) {
    bool lost = accounts && (accounts->rejected || accounts->undelivered);
    if (cli_quiet && !lost)
        return;
    spb_buffer out = {0};
    add_totals(&out, result->counters.n);
    if (accounts)
        add_accounts(&out, accounts);
    add_counters(&out, result->counters.n);
    add_withheld(&out, &result->findings);
    add_redactions(&out, &result->findings);
    if (cli_settings.policy.capture_content)
        spb_buffer_printf(&out, "  content is captured%s%s\n",
                          cli_settings.capture_variable ? ", because of " : "",
                          cli_settings.capture_variable ? cli_settings.capture_variable : "");
    if (!result->read_all)
        spb_buffer_add_cstr(&out, "  the run stopped before the end of its input\n");
    if (accounts && accounts->resumable)
        spb_buffer_add_cstr(&out, "  the same command resumes, and sends only what was not accepted\n");
    cli_say_lines(spb_buffer_view(&out));
    spb_buffer_free(&out);
}
