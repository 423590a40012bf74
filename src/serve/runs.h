/* Runs that come as step lines, over many requests. The spool keeps what their roots will need. */
#ifndef SPB_SERVE_RUNS_H
#define SPB_SERVE_RUNS_H

#include "serve/intake.h"

/* Makes spans of the trace's lines, going on from the run's earlier ones. */
void serve_continue_run(serve_intake *intake, spb_trace *trace);

/* Sends the roots of some runs that have been idle for long enough. Gives whether there may be more. */
bool serve_close_idle_runs(serve_bridge *bridge);

#endif
