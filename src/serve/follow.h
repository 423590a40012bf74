/* --watch: the thread that looks for files that are new, have grown or were rotated. */
#ifndef SPB_SERVE_FOLLOW_H
#define SPB_SERVE_FOLLOW_H

#include "serve/bridge.h"

typedef struct serve_follower serve_follower;

/* Stop it after a failure too. */
spb_status serve_follower_start(serve_bridge *bridge, serve_follower **follower, spb_error *error);

/* The bridge must be stopping. Frees the follower; NULL is fine. */
void serve_follower_stop(serve_follower *follower);

#endif
