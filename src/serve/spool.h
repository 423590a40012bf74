/* The spool: one SQLite file with all that has been acknowledged and not yet delivered (docs/serve.md).
 *
 * All use lies between serve_spool_begin and serve_spool_commit, which one thread at a time may be in.
 * Failure is sticky there: later statements do nothing, and the commit undoes the rest and reports it. */
#ifndef SPB_SERVE_SPOOL_H
#define SPB_SERVE_SPOOL_H

#include <pthread.h>
#include <stdatomic.h>
#include <zstd.h>

#include "base/buffer.h"
#include "export/store.h"
#include "otlp/fields.h"

enum {
    SERVE_MOST_STATEMENTS = 40
};

/* What the tables hold, kept in step with them. */
typedef struct serve_usage {
    int64_t bytes; /* Of the packed bodies, queued or held. */
    int64_t queued[SPB_SIGNAL_COUNT];
    int64_t held, unguarded_bytes;
    int64_t last_row, last_note;
} serve_usage;

typedef struct serve_spool {
    pthread_mutex_t lock;
    sqlite3 *db;
    spb_buffer path;
    int log_fd; /* SQLite's write-ahead log. */
    int64_t limit;
    int64_t reserve; /* Bytes of the disk that new data leaves alone. */
    serve_usage usage, usage_at_begin;
    bool refusing; /* The last commit that brought data failed. */
    spb_error failure;
    struct {
        const char *sql;
        sqlite3_stmt *prepared;
    } statements[SERVE_MOST_STATEMENTS];

    atomic_int_fast64_t commits;
    pthread_mutex_t flush_lock; /* Guards the next line. */
    int64_t flushed, doubtful;  /* The last commit that a flush covered, and that a failed one did. */
} serve_spool;

/* An OTLP request as it is stored: one zstd frame. */
typedef struct serve_packed {
    spb_signal signal;
    int64_t items;
    spb_str bytes;
} serve_packed;

/* `folder` may be NULL, for the default. Close the spool after a failure too. */
spb_status serve_spool_open(serve_spool *spool, const char *folder, int64_t limit, spb_error *error);
void serve_spool_close(serve_spool *spool);

void serve_spool_begin(serve_spool *spool);
/* SPB_ERR_LIMIT means that the spool or the disk is full. With `durable`, success means that the disk has it.
 */
spb_status serve_spool_commit(serve_spool *spool, bool durable, spb_error *error);
void serve_spool_abandon(serve_spool *spool);

/* Starts a statement, which is prepared once and known by the address of `sql`. Each letter of `types` takes
 * an argument: i an int64_t, b an spb_str that lasts while the statement is stepped. */
sqlite3_stmt *serve_query(serve_spool *spool, const char *sql, const char *types, ...);
bool serve_next_row(serve_spool *spool, sqlite3_stmt *statement);
#define serve_execute(spool, ...) ((void)serve_next_row((spool), serve_query((spool), __VA_ARGS__)))
spb_str serve_column(sqlite3_stmt *statement, int column);

/* Each signal's rows have a range of ids to themselves, which starts here. */
static inline int64_t serve_first_row(int signal) {
    return (int64_t)signal << 56;
}

void serve_spool_enqueue(serve_spool *spool, const serve_packed *packed);

/* Both append to `out`, and give false on failure. The context is made on first use. */
bool serve_pack(ZSTD_CCtx **context, spb_str request, spb_buffer *out);
bool serve_unpack(ZSTD_DCtx **context, spb_str packed, spb_buffer *out);

/* These two take the lock themselves. Tidying gives back the room of an outage, and retries a spool that
 * has been refusing. */
serve_usage serve_spool_usage(serve_spool *spool, bool *refusing);
void serve_spool_tidy(serve_spool *spool);

#endif
