/* A program in a process group of its own, with lines of JSON going both ways. Writing never blocks: what
 * the program has not read yet waits here while we read from it. Use it on a thread that blocks SIGPIPE. */
#ifndef SPB_REPLAY_CHILD_H
#define SPB_REPLAY_CHILD_H

#include <stdatomic.h>
#include <sys/types.h>

#include "json/workspace.h"

enum {
    SPB_LONGEST_LINE = 16 << 20
};

typedef struct spb_program {
    char *const *arguments; /* Ends in NULL. The first is looked up in PATH. */
    const char *role;       /* For messages: "the program" or "the judge". */
    int64_t time_limit;     /* For one run; 0 is none. */
    const atomic_bool *interrupt;
} spb_program;

typedef struct spb_child_process {
    const spb_program *program;
    pid_t pid;
    int to, from; /* -1 once closed. */
    int64_t deadline;
    spb_buffer outgoing, incoming;
    size_t sent, taken, searched; /* Offsets in those two. */
    bool said_all;                /* Its input ends after `outgoing`. */
    int64_t lines_passed_over;
} spb_child_process;

/* SPB_ERR_CONFIG if the program cannot be started. Close the child whatever this gives. */
spb_status spb_child_start(spb_child_process *child, const spb_program *program, spb_error *error);

void spb_child_send(spb_child_process *child, const spb_value *message);

/* The next line that is a JSON object and that `wanted` accepts, on the workspace's arena; programs log,
 * so other lines are passed over. `awaited` names it for the message of a failure. */
spb_status spb_child_receive(spb_child_process *child, spb_workspace *work, bool (*wanted)(const spb_value *),
                             const char *awaited, spb_value *message, spb_error *error);

/* Ends the program's input, and gives it a moment to exit. Fails if it exits with a failure. */
spb_status spb_child_finish(spb_child_process *child, spb_error *error);

/* Kills what is left of its process group. */
void spb_child_close(spb_child_process *child);

#endif
