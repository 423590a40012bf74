/* Runs a scenario again and again, and fails its first allocation, then its second, and so on: first that
 * one alone, then all from there on. A run must give the whole result or say that it did not. Under
 * AddressSanitizer every object on an arena is an allocation, and leaks show at the end.
 *
 * allocation_sweep api FILE: records a trace, and submits the file. The variables name the backend.
 * allocation_sweep run FILE: converts the file, with capture and redaction. */
#include <spanbridge/spanbridge.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "otlp/encode.h"
#include "pipeline/run.h"

static atomic_long made, first_failure, last_failure;
static const char *path;
static spb_buffer file, expected, output;

static bool fails(void) {
    long number = atomic_fetch_add(&made, 1) + 1;
    return number >= atomic_load(&first_failure) && number <= atomic_load(&last_failure);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
#define WRAP(name, parameters, arguments)                      \
    void *__real_##name parameters, *__wrap_##name parameters; \
    void *__wrap_##name parameters {                           \
        return fails() ? NULL : __real_##name arguments;       \
    }
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *memory, size_t size), (memory, size))
WRAP(strdup, (const char *text), (text))
WRAP(_ZnwmRKSt9nothrow_t, (size_t size, const void *tag), (size, tag))
WRAP(_ZnamRKSt9nothrow_t, (size_t size, const void *tag), (size, tag))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */

static void record_trace(spb_exporter *exporter) {
    static const char *const reasons[] = {"stop"};
    spb_step *root = spb_step_continue(exporter, "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
                                       "vendor=1", SPB_STEP_WORKFLOW, "support");
    spb_step *call = spb_step_start(exporter, root, SPB_STEP_MODEL, "openai/small");
    spb_step_add_message(call, "system", "Be brief \xff");
    spb_step_set_input(call, "Write to sweep@example.com");
    spb_step_set_output(call, "Done");
    spb_step_set_usage(call, 12, 5);
    spb_step_set_texts(call, "gen_ai.response.finish_reasons", reasons, 1);
    spb_step_set_text(call, "note", "order 7731-SWEEP");
    spb_step_end(call);
    spb_step *tool = spb_step_start(exporter, root, SPB_STEP_TOOL, "lookup");
    spb_step_set_input(tool, "{\"to\": \"sweep@example.com\"}");
    spb_step_fail(tool, "timeout", "no answer from sweep@example.com");
    spb_step_end(tool);
    spb_step *search = spb_step_start(exporter, root, SPB_STEP_RETRIEVAL, "policies");
    spb_step_set_output(search, "[{\"id\": \"a\", \"score\": 0.5}]");
    spb_step_set_content(search, "plan", "look it up");
    spb_step_end(search);
    spb_step_add_score(root, "thumbs", 0, "down");
    spb_step_end(root);
}

static void ignore_log(void *context, spb_log_level level, const char *text) {
    (void)context, (void)level, (void)text;
}

/* Each scenario gives whether it claims that all went well, and leaves its result in `output`. */
static bool use_api(void) {
    spb_exporter *exporter = NULL;
    int64_t counts[SPB_COUNT_KINDS];
    spb_config *config = spb_config_new();
    spb_config_set_log(config, ignore_log, NULL);
    spb_config_set_capture_content(config, true);
    spb_config_redact(config, "[0-9]+-SWEEP");
    spb_config_add_header(config, "x-team", "a");
    if (config)
        spb_exporter_open(config, &exporter, NULL, 0);
    spb_config_free(config);
    record_trace(exporter);
    spb_exporter_submit(exporter, file.data, file.len);
    /* Without any more memory, requests are tried again for ever. */
    spb_status flushed;
    do
        flushed = spb_exporter_flush(exporter, 20);
    while (flushed == SPB_ERR_TIMEOUT && !(last_failure > first_failure && made >= first_failure));
    spb_exporter_counts(exporter, counts, SPB_COUNT_KINDS);
    if (flushed == SPB_OK && counts[SPB_COUNT_PENDING]) {
        fprintf(stderr, "allocation %ld: spans are pending after a flush\n", first_failure);
        exit(1);
    }
    spb_buffer_add(&output, &counts[SPB_COUNT_ACCEPTED], sizeof counts[0]);
    return spb_exporter_close(exporter, 0) == SPB_OK && flushed == SPB_OK;
}

static spb_status encode(void *context, void *lane, spb_workspace *work, const spb_cleared *cleared,
                         spb_error *error) {
    (void)context, (void)lane, (void)work;
    spb_encode(&output, cleared, SPB_TRACES);
    return spb_buffer_check(&output, error);
}

static void ignore_problem(void *context, const spb_problem *problem) {
    (void)context, (void)problem;
}

static bool convert_file(void) {
    spb_settings settings;
    spb_pipeline pipeline = {0};
    spb_run_result result = {0};
    spb_list paths = {0};
    spb_error error;
    spb_settings_init(&settings);
    settings.jobs = 1;
    settings.assembly_window = 1 << 20;
    settings.policy.capture_content = 1;
    settings.policy.sample = 1;
    spb_list_add(&settings.policy.redact_patterns, &settings.arena, SPB_STR(""), SPB_STR("[0-9]+-SWEEP"));
    spb_list_add(&paths, &settings.arena, SPB_STR(""), spb_cstr(path));
    const spb_run_options options = {.source.paths = &paths, .on_problem = ignore_problem};
    bool done = spb_settings_resolve(&settings, &(spb_reporter){0}, &error) == SPB_OK &&
                spb_pipeline_open(&pipeline, &settings, (spb_reporter){0}, &error) == SPB_OK &&
                spb_run(&pipeline, &options, &(spb_sink){.take = encode}, &result, &error) == SPB_OK;
    spb_run_result_free(&result);
    spb_pipeline_close(&pipeline);
    spb_settings_free(&settings);
    return done && !result.counters.n[SPB_N_RECORDS_UNREADABLE];
}

static bool output_has(const char *text) {
    return memmem(output.data, output.len, text, strlen(text)) != NULL;
}

/* Gives how many runs were wrong. */
static int sweep(bool (*scenario)(void), long failures_in_a_row) {
    int wrong = 0;
    long number = 0;
    do {
        spb_buffer_clear(&output);
        made = 0;
        first_failure = ++number;
        last_failure = number + failures_in_a_row - 1;
        bool claims_success = scenario();
        last_failure = 0;
        bool differs = claims_success && !spb_str_eq(spb_buffer_view(&output), spb_buffer_view(&expected)),
             leaks = output_has("sweep@example.com") || output_has("-SWEEP");
        if (differs || leaks)
            fprintf(stderr, "allocation %ld: %s\n", number,
                    leaks ? "not redacted" : "another result, in silence");
        wrong += differs || leaks;
    } while (made >= number);
    printf("%ld\n", number - 1);
    return wrong;
}

int main(int count, char **arguments) {
    spb_error error;
    if (count != 3 || spb_read_file(path = arguments[2], &file, &error) != SPB_OK)
        return 2;
    bool (*scenario)(void) = strcmp(arguments[1], "api") == 0 ? use_api : convert_file;
    if (!spb_buffer_reserve(&output, 1 << 20) || !scenario() || !output.len) {
        fputs("the scenario fails with all its memory\n", stderr);
        return 2;
    }
    spb_buffer_add_str(&expected, spb_buffer_view(&output));
    return sweep(scenario, 1) + sweep(scenario, INT32_MAX) > 0;
}
