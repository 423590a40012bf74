#include "replay/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/time.h"
#include "base/utf8.h"
#include "json/write.h"

/* No descriptor tells of an interruption, or of an exit while a grandchild holds the pipe, so we look this
 * often. Once the output has ended the exit is near, and we look sooner. */
#define LONGEST_WAIT (50 * SPB_MILLISECOND)
#define SHORTEST_WAIT (40 * SPB_MICROSECOND)
#define TIME_TO_EXIT (2 * SPB_SECOND)

enum {
    READ_SIZE = 65536
};

static void close_end(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Gives an errno value. The signals that we block or ignore are the program's to have. */
static int spawn(spb_child_process *child, int input, int output) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, restored;
    sigemptyset(&none);
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    char *const *arguments = child->program->arguments;
    pid_t pid = 0;
    int failure = posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawnp(&pid, arguments[0], &files, &attributes, arguments, environ);
    child->pid = failure ? 0 : pid;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

spb_status spb_child_start(spb_child_process *child, const spb_program *program, spb_error *error) {
    int input[2] = {-1, -1}, output[2] = {-1, -1};
    *child = (spb_child_process){
        .program = program,
        .deadline = program->time_limit ? spb_add_capped(spb_ticks(), program->time_limit) : SPB_FOREVER};
    bool piped = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 &&
                 fcntl(input[1], F_SETFL, O_NONBLOCK) == 0;
    int failure = piped ? spawn(child, input[0], output[1]) : errno;
    child->to = input[1];
    child->from = output[0];
    close_end(&input[0]);
    close_end(&output[1]);
    if (!failure)
        return SPB_OK;
    errno = failure;
    spb_fail_errno(error, "start", program->arguments[0]);
    return error->status = SPB_ERR_CONFIG;
}

void spb_child_send(spb_child_process *child, const spb_value *message) {
    spb_json_write(&child->outgoing, message);
    spb_buffer_add_char(&child->outgoing, '\n');
}

/* It is not reaped, so that its id, which names the group, cannot pass to another process. */
static bool has_exited(const spb_child_process *child, siginfo_t *how) {
    memset(how, 0, sizeof *how);
    return waitid(P_PID, (id_t)child->pid, how, WEXITED | WNOHANG | WNOWAIT) == 0 && how->si_pid != 0;
}

static void write_some(spb_child_process *child) {
    ssize_t written = write(child->to, child->outgoing.data + child->sent, child->outgoing.len - child->sent);
    if (written >= 0)
        child->sent += (size_t)written;
    else if (errno != EAGAIN && errno != EINTR)
        close_end(&child->to);
}

static void read_some(spb_child_process *child) {
    spb_buffer *in = &child->incoming;
    if (child->taken) {
        memmove(in->data, in->data + child->taken, in->len - child->taken);
        in->len -= child->taken;
        child->searched -= child->taken;
        child->taken = 0;
    }
    char *room = spb_buffer_reserve(in, READ_SIZE);
    ssize_t got = room ? read(child->from, room, READ_SIZE) : 0;
    if (got > 0)
        in->len += (size_t)got;
    else if (got == 0 || errno != EINTR)
        close_end(&child->from);
}

/* Moves bytes both ways. Gives whether any came from the program, or its output ended. */
static bool exchange(spb_child_process *child, int64_t patience) {
    bool pending = child->sent < child->outgoing.len;
    if (!pending && child->said_all)
        close_end(&child->to);
    struct pollfd ends[] = {{child->from, POLLIN, 0}, {pending ? child->to : -1, POLLOUT, 0}};
    if (ppoll(ends, SPB_COUNT(ends), &(struct timespec){0, patience}, NULL) <= 0)
        return false;
    if (ends[1].revents)
        write_some(child);
    if (ends[0].revents)
        read_some(child);
    return ends[0].revents != 0;
}

static spb_status check_limits(const spb_child_process *child, spb_error *error) {
    char limit[SPB_TIME_TEXT];
    const spb_program *program = child->program;
    SPB_TRY(spb_buffer_check(&child->outgoing, error));
    SPB_TRY(spb_buffer_check(&child->incoming, error));
    if (atomic_load(program->interrupt))
        return spb_fail(error, SPB_ERR_STOPPED, "interrupted");
    if (spb_ticks() >= child->deadline)
        return spb_fail(error, SPB_ERR_TIMEOUT,
                        "%s timed out after %s; it must flush each line, and --time-limit allows more",
                        program->role, spb_format_duration(limit, program->time_limit));
    return SPB_OK;
}

/* One that lingers is no failure: it has said what we wanted, or all that it will. */
spb_status spb_child_finish(spb_child_process *child, spb_error *error) {
    siginfo_t how;
    int64_t until = spb_ticks() + TIME_TO_EXIT, patience = SHORTEST_WAIT;
    child->said_all = true;
    while (!has_exited(child, &how)) {
        if (spb_ticks() >= until || atomic_load(child->program->interrupt))
            return SPB_OK;
        child->incoming.len = child->taken = child->searched = 0;
        exchange(child, child->from >= 0 ? LONGEST_WAIT : patience);
        if (child->from < 0 && patience < LONGEST_WAIT)
            patience += patience / 2;
    }
    if (how.si_code != CLD_EXITED)
        return spb_fail(error, SPB_ERR_IO, "%s was ended by signal %d", child->program->role, how.si_status);
    return how.si_status
               ? spb_fail(error, SPB_ERR_IO, "%s exited with status %d", child->program->role, how.si_status)
               : SPB_OK;
}

static bool take_line(spb_child_process *child, spb_str *line) {
    const spb_buffer *in = &child->incoming;
    const char *newline = in->len > child->searched
                              ? memchr(in->data + child->searched, '\n', in->len - child->searched)
                              : NULL;
    child->searched = newline ? (size_t)(newline - in->data) + 1 : in->len;
    *line = spb_str_from(spb_str_head(spb_buffer_view(in), child->searched), child->taken);
    if (!newline && (child->from >= 0 || !line->len))
        return false;
    child->taken = child->searched;
    return true;
}

/* The line is empty once the output has ended. */
static spb_status next_line(spb_child_process *child, spb_str *line, spb_error *error) {
    for (;;) {
        siginfo_t how;
        bool whole = take_line(child, line);
        if (line->len > SPB_LONGEST_LINE)
            return spb_fail(error, SPB_ERR_LIMIT, "%s wrote a line of more than %d MiB", child->program->role,
                            SPB_LONGEST_LINE >> 20);
        if (whole || child->from < 0)
            return SPB_OK;
        SPB_TRY(check_limits(child, error));
        if (!exchange(child, LONGEST_WAIT) && has_exited(child, &how) && !exchange(child, 0))
            close_end(&child->from);
    }
}

/* Lines are tried on an arena of their own, so that endless logging takes no memory. */
static bool parse_wanted(spb_workspace *work, spb_str line, bool (*wanted)(const spb_value *),
                         spb_value *message) {
    spb_arena trial = {0};
    spb_error ignored;
    spb_str_strip(&line, SPB_STR("\xEF\xBB\xBF"));
    line = spb_str_trim(line);
    bool found =
        spb_str_starts(line, SPB_STR("{")) &&
        spb_json_parse(&work->json, &trial, spb_utf8_repair(&trial, line), message, &ignored) == SPB_OK &&
        wanted(message);
    *message = found ? spb_value_copy(&work->arena, message) : spb_null;
    spb_arena_free(&trial);
    return found;
}

spb_status spb_child_receive(spb_child_process *child, spb_workspace *work, bool (*wanted)(const spb_value *),
                             const char *awaited, spb_value *message, spb_error *error) {
    spb_str line;
    spb_status status;
    while ((status = next_line(child, &line, error)) == SPB_OK && line.len) {
        if (parse_wanted(work, line, wanted, message))
            return work->arena.failed ? spb_fail_memory(error) : SPB_OK;
        child->lines_passed_over += spb_str_trim(line).len > 0;
    }
    if (status == SPB_OK && (status = spb_child_finish(child, error)) == SPB_OK)
        status = spb_fail(error, SPB_ERR_INPUT, "%s ended without %s", child->program->role, awaited);
    spb_error cause = *error;
    if (child->lines_passed_over)
        spb_error_set(error, status, "%s (lines passed over as not being of the protocol: %lld)",
                      cause.message, (long long)child->lines_passed_over);
    return status;
}

void spb_child_close(spb_child_process *child) {
    /* Before the pipes close, or it would complain of them as it dies. */
    if (child->pid > 0) {
        kill(-child->pid, SIGKILL);
        kill(child->pid, SIGKILL); /* It may have left the group. */
        while (waitpid(child->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    close_end(&child->to);
    close_end(&child->from);
    spb_buffer_free(&child->outgoing);
    spb_buffer_free(&child->incoming);
}
