/* A thread beside a run, which draws its progress on a terminal and can turn Ctrl-C into a request to stop.
 */
#ifndef SPB_CLI_WATCH_H
#define SPB_CLI_WATCH_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/list.h"

/* Zero it, and set what applies of the first group. */
typedef struct cli_watch {
    const spb_list *inputs;
    bool draw;
    /* Called for the first SIGINT or SIGTERM; the second ends the process. Without it, so does the first. */
    void (*on_interrupt)(void *context);
    void *context;

    atomic_int_fast64_t consumed;
    atomic_bool interrupted, over;
    pthread_t thread;
    bool started;
} cli_watch;

/* Call both on the main thread. */
void cli_watch_start(cli_watch *watch);
void cli_watch_stop(cli_watch *watch);

#endif
