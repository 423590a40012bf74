/* Running a command so that it, and whoever waits for us, can hardly tell that we are in between. */
#ifndef SPB_CLI_CHILD_H
#define SPB_CLI_CHILD_H

#include <sys/types.h>

typedef struct cli_child {
    pid_t pid;     /* -1 if no process could be made. */
    int exit_code; /* As a shell would give it. */
    int signal;    /* That ended it, or 0. */
} cli_child;

/* Runs the command to its end, and passes signals on to it. They stay blocked afterwards. For a process
 * with one thread. */
cli_child cli_run_child(char **command);

/* Ends this process by the child's signal, if it had one. Else gives its exit status. */
int cli_end_like(const cli_child *child);

#endif
