/* Keeps what a backend refused: the spans as OTLP/JSON lines that can be sent again, and a list of the
 * requests. Thread-safe. */
#ifndef SPB_EXPORT_REJECTS_H
#define SPB_EXPORT_REJECTS_H

#include <pthread.h>

#include "export/delivery.h"

typedef struct spb_refusal {
    spb_signal signal;
    int64_t sent, rejected;
    bool partial; /* The backend took the rest, and did not say which. */
    const char *cause;
    struct spb_refusal *next;
} spb_refusal;

typedef struct spb_rejects {
    pthread_mutex_t lock;
    const char *path;
    int fd;
    spb_arena arena;
    spb_refusal *first, *last; /* The first ten thousand. */
    int64_t count;
    bool any_whole;
    spb_error failure; /* The first write that failed. */
} spb_rejects;

/* `path` may be NULL, for the list alone. The file is emptied unless `append`. Close it after a failure too.
 */
spb_status spb_rejects_open(spb_rejects *rejects, const char *path, bool append, spb_error *error);
void spb_rejects_close(spb_rejects *rejects);

/* Does nothing for a batch of which nothing was rejected. */
void spb_rejects_add(spb_rejects *rejects, const spb_batch *batch, const spb_settlement *settlement);

#endif
