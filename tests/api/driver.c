/* Makes the public API's calls that standard input names, one a line, and answers each with a line.
 * Fields are separated by spaces and percent-encoded; "*" is NULL. Steps are numbered from 1; 0 is NULL. */
#include <pthread.h>
#include <spanbridge/spanbridge.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_FIELDS = 8,
    MOST_STEPS = 4096,
    THREADS = 4
};

static spb_config *config;
static spb_exporter *exporter;
static spb_step *steps[MOST_STEPS];
static int step_count;
static char *field[MOST_FIELDS];

static struct {
    pthread_t threads[THREADS];
    spb_step *shared;
    int64_t least_traces;
    atomic_int_fast64_t steps;
    atomic_bool stop;
} load;

#define CALL(name, call)               \
    if (strcmp(field[0], name) == 0) { \
        call;                          \
        return true;                   \
    }

static int64_t number(int index) {
    return strtoll(field[index], NULL, 10);
}

static spb_step *step(int index) {
    return steps[number(index)];
}

static void keep(spb_step *started) {
    steps[++step_count] = started;
    printf("%d", step_count);
}

static void end(void) {
    spb_step_end(step(1));
    steps[number(1)] = NULL;
}

static void print_log(void *context, spb_log_level level, const char *text) {
    fprintf(context, "%d %s\n", level, text);
}

static void open_exporter(void) {
    char message[700];
    spb_status status = spb_exporter_open(config, &exporter, message, sizeof message);
    printf("%d %s", status, message);
}

static void close_exporter(void) {
    printf("%d", spb_exporter_close(exporter, number(1)));
    exporter = NULL;
}

static void print_counts(void) {
    int64_t counts[SPB_COUNT_KINDS];
    spb_exporter_counts(exporter, counts, SPB_COUNT_KINDS);
    for (int i = 0; i < SPB_COUNT_KINDS; i++)
        printf("%lld ", (long long)counts[i]);
}

/* Traces of its own, children and attributes of a step that all threads share, and a flush now and then. */
static void *record(void *unused) {
    int64_t counts[SPB_COUNT_KINDS];
    for (int64_t i = 0; i < load.least_traces || !atomic_load(&load.stop); i++) {
        spb_step *root = spb_step_start(exporter, i % 2 ? load.shared : NULL, SPB_STEP_CODE, "root");
        spb_step *call = spb_step_start(exporter, root, SPB_STEP_MODEL, "openai/small");
        spb_step_set_int(load.shared, "last", i);
        spb_step_set_usage(call, i, 1);
        spb_step_end(i % 3 ? call : root);
        spb_step_end(i % 3 ? root : call);
        atomic_fetch_add(&load.steps, 2);
        if (i % 100 == 99)
            spb_exporter_flush(exporter, 0);
        spb_exporter_counts(exporter, counts, SPB_COUNT_KINDS);
        if (counts[SPB_COUNT_PENDING] < 0)
            abort();
        if (i >= load.least_traces)
            usleep(5000);
    }
    return unused;
}

static void start_threads(void) {
    load.least_traces = number(1);
    load.shared = step(2);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&load.threads[i], NULL, record, NULL);
}

static void join_threads(void) {
    atomic_store(&load.stop, true);
    for (int i = 0; i < THREADS; i++)
        pthread_join(load.threads[i], NULL);
    printf("%lld", (long long)atomic_load(&load.steps));
}

/* The child answers until it is told to leave; then the parent does, with the child's status. */
static void fork_and_wait(void) {
    int status = 0;
    pid_t child = fork();
    if (child)
        waitpid(child, &status, 0);
    printf("%d", status);
}

static bool call_config(void) {
    CALL("ignore_variables", spb_config_ignore_variables(config))
    CALL("endpoint", spb_config_set_endpoint(config, field[1]))
    CALL("protocol", spb_config_set_protocol(config, (spb_export_protocol)number(1)))
    CALL("backend", spb_config_set_backend(config, field[1]))
    CALL("gzip", spb_config_set_gzip(config, number(1)))
    CALL("header", spb_config_add_header(config, field[1], field[2]))
    CALL("bearer_token_file", spb_config_set_bearer_token_file(config, field[1]))
    CALL("tls", spb_config_set_tls(config, field[1], field[2], field[3]))
    CALL("timeout", spb_config_set_timeout(config, number(1)))
    CALL("queue", spb_config_set_queue(config, number(1), number(2)))
    CALL("delay", spb_config_set_delay(config, number(1)))
    CALL("batch_spans", spb_config_set_batch_spans(config, number(1)))
    CALL("service_name", spb_config_set_service_name(config, field[1]))
    CALL("resource", spb_config_add_resource(config, field[1], field[2]))
    CALL("namespace", spb_config_set_namespace(config, field[1]))
    CALL("map_file", spb_config_set_map_file(config, field[1]))
    CALL("capture", spb_config_set_capture_content(config, number(1)))
    CALL("keep", spb_config_keep(config, field[1]))
    CALL("drop", spb_config_drop(config, field[1]))
    CALL("redact", spb_config_redact(config, field[1]))
    CALL("sample", spb_config_set_sample(config, strtod(field[1], NULL)))
    CALL("free_config", (spb_config_free(config), config = NULL))
    return false;
}

static bool call_step(void) {
    char traceparent[SPB_TRACEPARENT_SIZE];
    CALL("start", keep(spb_step_start(exporter, step(1), (spb_step_kind)number(2), field[3])))
    CALL("continue", keep(spb_step_continue(exporter, field[1], field[2], SPB_STEP_CODE, "continued")))
    CALL("end", end())
    CALL("traceparent", fputs(spb_step_traceparent(step(1), traceparent), stdout))
    CALL("tracestate", fputs(spb_step_tracestate(step(1)), stdout))
    CALL("times", spb_step_set_times(step(1), number(2), number(3)))
    CALL("usage", spb_step_set_usage(step(1), number(2), number(3)))
    CALL("fail", spb_step_fail(step(1), field[2], field[3]))
    CALL("score", spb_step_add_score(step(1), field[2], strtod(field[3], NULL), field[4]))
    CALL("text", spb_step_set_text(step(1), field[2], field[3]))
    CALL("int", spb_step_set_int(step(1), field[2], number(3)))
    CALL("double", spb_step_set_double(step(1), field[2], strtod(field[3], NULL)))
    CALL("bool", spb_step_set_bool(step(1), field[2], number(3)))
    CALL("texts", spb_step_set_texts(step(1), field[2], (const char *const *)field + 3, 2))
    CALL("input", spb_step_set_input(step(1), field[2]))
    CALL("output", spb_step_set_output(step(1), field[2]))
    CALL("message", spb_step_add_message(step(1), field[2], field[3]))
    CALL("content", spb_step_set_content(step(1), field[2], field[3]))
    return false;
}

static bool call_exporter(void) {
    CALL("open", open_exporter())
    CALL("submit", printf("%d", spb_exporter_submit(exporter, field[1], strlen(field[1]))))
    CALL("flush", printf("%d", spb_exporter_flush(exporter, number(1))))
    CALL("close", close_exporter())
    CALL("counts", print_counts())
    CALL("start_threads", start_threads())
    CALL("join_threads", join_threads())
    CALL("fork", fork_and_wait())
    CALL("leave", _exit(0))
    return false;
}

static char *decoded(char *text) {
    char *out = text;
    if (!text || strcmp(text, "*") == 0)
        return NULL;
    for (const char *at = text; *at;) {
        bool escaped = *at == '%';
        *out++ = (char)(escaped ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += escaped ? 3 : 1;
    }
    *out = '\0';
    return text;
}

int main(void) {
    char *line = NULL;
    size_t capacity = 0;
    config = spb_config_new();
    spb_config_set_log(config, print_log, stderr);
    while (getline(&line, &capacity, stdin) > 0) {
        char *rest = line;
        line[strcspn(line, "\n")] = '\0';
        for (int i = 0; i < MOST_FIELDS; i++)
            field[i] = decoded(strsep(&rest, " "));
        if (!field[0] || (!call_config() && !call_step() && !call_exporter()))
            abort();
        putchar('\n');
        fflush(stdout);
    }
    free(line);
    spb_exporter_close(exporter, 0);
    for (int i = 1; i <= step_count; i++)
        spb_step_end(steps[i]);
    spb_config_free(config);
    return 0;
}
