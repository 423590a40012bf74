/* spanbridge exec. The command runs first, with nothing opened. A detached process then sends the span, so
 * that a backend which is slow or absent holds nobody up. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/time.h"
#include "cli/child.h"
#include "cli/console.h"
#include "cli/one_step.h"

static int64_t longest_wait = 250 * SPB_MILLISECOND;

typedef struct execution {
    cli_one_step one;
    cli_child child;
    int64_t start, end;
} execution;

static size_t command_length(void) {
    size_t count = 0;
    while (cli_after_dashes && cli_after_dashes[count])
        count++;
    return count;
}

static void describe(spb_step *step, const execution *run, const char *program) {
    char code[SPB_NUMBER_TEXT];
    spb_step_set_times(step, run->start, run->end);
    spb_step_set_text(step, "process.executable.name", program);
    spb_step_set_texts(step, "process.command_args", (const char *const *)cli_after_dashes, command_length());
    spb_step_set_int(step, "process.exit.code", run->child.exit_code);
    if (run->child.pid > 0)
        spb_step_set_int(step, "process.pid", run->child.pid);
    if (run->child.signal && sigabbrev_np(run->child.signal))
        snprintf(code, sizeof code, "SIG%s", sigabbrev_np(run->child.signal));
    else
        snprintf(code, sizeof code, "%d", run->child.exit_code);
    if (run->child.exit_code)
        spb_step_fail(step, code, NULL);
}

/* The first trouble on the way to the backend ends the caller's wait; the attempts go on. */
static void log_to_caller(void *sending, spb_log_level level, const char *text) {
    if (level == SPB_LOG_NOTE)
        return;
    spb_say(&cli_reporter, SPB_WARNING, "%s", text);
    if (*(bool *)sending)
        dup2(STDOUT_FILENO, STDERR_FILENO);
}

/* Lets go of the terminal, and of every pipe whose reader waits for its end. */
static void detach(int messages) {
    sigset_t none;
    setsid();
    sigemptyset(&none);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(messages, STDERR_FILENO);
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
}

static int send_span(execution *run) {
    const char *slash = strrchr(cli_after_dashes[0], '/'), *program = slash ? slash + 1 : cli_after_dashes[0];
    bool sending = false;
    spb_step *step;
    spb_config_set_log(&run->one.config, log_to_caller, &sending);
    if (cli_start_step(&run->one, program, &step) != CLI_OK)
        return CLI_INCOMPLETE;
    describe(step, run, program);
    sending = true;
    return cli_send_step(&run->one, step);
}

/* A request to end cuts the wait short, and nothing else. */
static void relay_messages(int messages) {
    char text[1024];
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    struct pollfd sources[] = {{.fd = messages, .events = POLLIN},
                               {.fd = signalfd(-1, &endings, 0), .events = POLLIN}};
    int64_t deadline = spb_add_capped(spb_ticks(), longest_wait);
    for (int64_t left; (left = deadline - spb_ticks()) > 0;) {
        struct timespec wait = {left / SPB_SECOND, left % SPB_SECOND};
        if (ppoll(sources, SPB_COUNT(sources), &wait, NULL) <= 0)
            continue;
        ssize_t got = sources[0].revents ? read(messages, text, sizeof text) : 0;
        if (got <= 0)
            return;
        cli_say_lines((spb_str){text, (size_t)got});
    }
    if (longest_wait)
        spb_say(&cli_reporter, SPB_NOTE,
                "the backend has not answered yet; sending goes on in the background");
}

static void send_in_background(execution *run) {
    int ends[2];
    pid_t sender = pipe(ends) == 0 ? fork() : -1;
    if (sender == 0) {
        detach(ends[1]);
        _exit(send_span(run));
    }
    if (sender < 0) {
        spb_say(&cli_reporter, SPB_WARNING, "the span is lost: no process could be started to send it");
        return;
    }
    close(ends[1]);
    relay_messages(ends[0]);
}

static void pass_context(const cli_one_step *one) {
    char traceparent[SPB_TRACEPARENT_SIZE];
    if (one->context.span_id)
        setenv("TRACEPARENT", spb_format_traceparent(traceparent, &one->context), 1);
    if (one->context.span_id && !one->state.len)
        unsetenv("TRACESTATE");
}

static int run(void) {
    if (!command_length() || command_length() != cli_operands.count) {
        cli_error("the command goes after two dashes, as in: spanbridge exec --name build -- make all");
        return CLI_USAGE;
    }
    execution done;
    cli_place_step(&done.one);
    pass_context(&done.one);
    int64_t started = spb_ticks();
    done.start = spb_now();
    done.child = cli_run_child(cli_after_dashes);
    done.end = done.start + (spb_ticks() - started);
    if (!done.one.config.live.disabled)
        send_in_background(&done);
    return cli_end_like(&done.child);
}

static const cli_option own_rows[] = {
    {"wait", "DURATION", cli_set_duration, &longest_wait,
     "After the command, wait this long at most for the backend's answer (default: 250ms)."},
    {0},
};
static const cli_group own_options = {"Ending", own_rows};

const cli_command cli_exec = {
    .name = "exec",
    .operands = "-- COMMAND [ARGUMENT]...",
    .summary = "Run a command inside a span.",
    .description = "Runs a command inside a span. The command gets TRACEPARENT and all signals, and its exit "
                   "status is ours, whatever becomes of the span. Its arguments are content.",
    .groups = {&cli_step_options, &own_options, &cli_export_options, &cli_mapping_options,
               &cli_content_options, &cli_sampling_options, &cli_general_options},
    .run = run,
};
