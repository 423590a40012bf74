#include "export/progress.h"

#include <endian.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/time.h"
#include "export/store.h"

/* While a run lasts, each accepted request appends one row to `journal`, which is cheap. The next run moves
 * those into `accepted`, which can be searched. */
static const char schema[] =
    "CREATE TABLE run (output_options INTEGER, select_options INTEGER, started INTEGER, shift_to INTEGER,"
    "                  accepted INTEGER, rejected INTEGER, in_flight INTEGER);"
    "CREATE TABLE journal (runs BLOB);"
    "CREATE TABLE accepted (high INTEGER, low INTEGER, count INTEGER, PRIMARY KEY (high, low, count)) "
    "WITHOUT ROWID;"
    "CREATE TABLE files (path TEXT PRIMARY KEY, size INTEGER, modified INTEGER) WITHOUT ROWID;"
    "INSERT INTO run VALUES (0, 0, 0, 0, 0, 0, 0);";

enum {
    APPLICATION_ID = 0x53504250 /* "SPBP" */,
    VERSION = 1
};

typedef enum statement {
    READ_RUN,
    BEGIN_RUN,
    COUNT,
    START,
    COMMIT,
    APPEND,
    READ_JOURNAL,
    ADD_ACCEPTED,
    ANY_ACCEPTED,
    KNOWS_RECORD,
    FIND_ACCEPTED,
    FIND_FILE,
    MEET_FILE,
    STATEMENT_COUNT
} statement;

static const char *const queries[STATEMENT_COUNT] = {
    [READ_RUN] = "SELECT * FROM run",
    [BEGIN_RUN] = "UPDATE run SET output_options = ?, select_options = ?, started = ?, shift_to = ?",
    [COUNT] = "UPDATE run SET accepted = accepted + ?, rejected = rejected + ?, in_flight = in_flight + ?",
    [START] = "BEGIN",
    [COMMIT] = "COMMIT",
    [APPEND] = "INSERT INTO journal VALUES (?)",
    [READ_JOURNAL] = "SELECT runs FROM journal",
    [ADD_ACCEPTED] = "INSERT OR IGNORE INTO accepted VALUES (?, ?, ?)",
    [ANY_ACCEPTED] = "SELECT 1 FROM accepted LIMIT 1",
    [KNOWS_RECORD] = "SELECT 1 FROM accepted WHERE high = ? LIMIT 1",
    [FIND_ACCEPTED] =
        "SELECT low, count FROM accepted WHERE high = ? AND low <= ? ORDER BY low DESC, count DESC LIMIT 1",
    [FIND_FILE] = "SELECT size = ? AND modified = ? FROM files WHERE path = ?",
    [MEET_FILE] = "INSERT OR REPLACE INTO met (size, modified, path) VALUES (?, ?, ?)",
};

struct spb_progress {
    spb_progress_setup setup;
    bool has_history;
    pthread_mutex_t lock; /* Guards all below. */
    sqlite3 *db;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    spb_buffer row;
    bool broken;
};

static sqlite3_stmt *bound(spb_progress *progress, statement which, const int64_t *numbers, int count) {
    sqlite3_stmt *prepared = progress->statements[which];
    sqlite3_reset(prepared);
    for (int i = 0; i < count; i++)
        sqlite3_bind_int64(prepared, i + 1, numbers[i]);
    return prepared;
}

#define WITH(...) \
    (const int64_t[]){__VA_ARGS__}, (int)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

static bool run_sql(spb_progress *progress, const char *sql) {
    return sqlite3_exec(progress->db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool is_done(sqlite3_stmt *prepared) {
    return sqlite3_step(prepared) == SQLITE_DONE;
}

/* After one failed write the run goes on without recording. */
static void check_write(spb_progress *progress, bool written) {
    spb_error error;
    if (written || progress->broken)
        return;
    progress->broken = true;
    spb_store_fail(progress->db, &error);
    spb_say(&progress->setup.reporter, SPB_WARNING, "from here on this run cannot resume: %s", error.message);
    run_sql(progress, "ROLLBACK");
}

static bool fold_journal(spb_progress *progress) {
    sqlite3_stmt *rows = bound(progress, READ_JOURNAL, NULL, 0);
    bool folded = run_sql(progress, "BEGIN");
    while (folded && sqlite3_step(rows) == SQLITE_ROW) {
        const char *bytes = sqlite3_column_blob(rows, 0);
        int64_t words[3];
        for (size_t at = 0; folded && bytes && at + sizeof words <= (size_t)sqlite3_column_bytes(rows, 0);
             at += sizeof words) {
            memcpy(words, bytes + at, sizeof words);
            for (size_t i = 0; i < SPB_COUNT(words); i++)
                words[i] = (int64_t)le64toh((uint64_t)words[i]);
            folded = is_done(bound(progress, ADD_ACCEPTED, words, SPB_COUNT(words)));
        }
    }
    return sqlite3_reset(rows) == SQLITE_OK && folded && run_sql(progress, "DELETE FROM journal; COMMIT");
}

static spb_status compare_options(spb_progress *progress, uint64_t output_options, uint64_t select_options,
                                  spb_unfinished *unfinished, spb_error *error) {
    const spb_progress_setup *setup = &progress->setup;
    if (output_options != setup->output_options) {
        if (setup->lasting)
            return spb_fail(error, SPB_ERR_CONFIG,
                            "%s was made with other options or another endpoint; go back to those, or name a "
                            "new --state to send everything again",
                            setup->path);
        spb_say(&setup->reporter, SPB_NOTE,
                "the options have changed since the run that was interrupted, so this one starts over");
        *unfinished = (spb_unfinished){0};
        progress->has_history = false;
        return run_sql(progress,
                       "DELETE FROM accepted; UPDATE run SET accepted = 0, rejected = 0, in_flight = 0")
                   ? SPB_OK
                   : spb_store_fail(progress->db, error);
    }
    if (select_options == setup->select_options)
        return SPB_OK;
    spb_say(&setup->reporter, SPB_NOTE,
            "the options that select traces have changed, so all input is read again; what was accepted is "
            "not sent again");
    return run_sql(progress, "DELETE FROM files") ? SPB_OK : spb_store_fail(progress->db, error);
}

static spb_status load(spb_progress *progress, spb_unfinished *unfinished, spb_error *error) {
    bool ready = run_sql(progress, "PRAGMA temp_store = MEMORY; CREATE TEMP TABLE met (path TEXT PRIMARY "
                                   "KEY, size, modified) WITHOUT ROWID");
    for (int i = 0; ready && i < STATEMENT_COUNT; i++)
        ready = sqlite3_prepare_v2(progress->db, queries[i], -1, &progress->statements[i], NULL) == SQLITE_OK;
    sqlite3_stmt *run = progress->statements[READ_RUN];
    if (!ready || !fold_journal(progress) || sqlite3_step(run) != SQLITE_ROW)
        return spb_store_fail(progress->db, error);
    int64_t row[7];
    for (int i = 0; i < (int)SPB_COUNT(row); i++)
        row[i] = sqlite3_column_int64(run, i);
    sqlite3_reset(run);
    progress->has_history = sqlite3_step(progress->statements[ANY_ACCEPTED]) == SQLITE_ROW;
    sqlite3_reset(progress->statements[ANY_ACCEPTED]);
    *unfinished = (spb_unfinished){row[2], row[3], row[4], row[5], row[6]};
    if (progress->has_history)
        return compare_options(progress, (uint64_t)row[0], (uint64_t)row[1], unfinished, error);
    /* A first run only appends. It is fastest when the same few pages of cache and log go round. */
    return run_sql(progress, "DELETE FROM files; PRAGMA cache_size = 32; PRAGMA wal_autocheckpoint = 128")
               ? SPB_OK
               : spb_store_fail(progress->db, error);
}

static void release(spb_progress *progress) {
    for (int i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(progress->statements[i]);
    sqlite3_close(progress->db);
    spb_buffer_free(&progress->row);
    pthread_mutex_destroy(&progress->lock);
    free(progress);
}

spb_status spb_progress_open(const spb_progress_setup *setup, spb_progress **opened,
                             spb_unfinished *unfinished, spb_error *error) {
    /* Either setting survives kill -9. Only a lasting file is worth the flushes that a power cut needs. */
    const spb_store_kind kind = {"state file", APPLICATION_ID, VERSION, schema,
                                 setup->lasting ? "NORMAL" : "OFF"};
    spb_progress *progress = malloc(sizeof *progress);
    *opened = NULL;
    *unfinished = (spb_unfinished){0};
    if (!progress)
        return spb_fail_memory(error);
    *progress = (spb_progress){.setup = *setup, .lock = PTHREAD_MUTEX_INITIALIZER};
    spb_status status = spb_store_open(&kind, setup->path, &progress->db, error);
    if (status == SPB_OK)
        status = load(progress, unfinished, error);
    if (status == SPB_OK)
        *opened = progress;
    else
        release(progress);
    return status;
}

void spb_progress_begin(spb_progress *progress, int64_t shift_to) {
    const spb_progress_setup *setup = &progress->setup;
    check_write(progress, is_done(bound(progress, BEGIN_RUN,
                                        WITH((int64_t)setup->output_options, (int64_t)setup->select_options,
                                             spb_now(), shift_to))));
}

bool spb_progress_has_history(const spb_progress *progress) {
    return progress->has_history;
}

static bool covers(const spb_origin_run *run, spb_origin origin) {
    return run->first.high == origin.high && origin.low - run->first.low < run->count;
}

bool spb_progress_was_accepted(spb_progress *progress, spb_origin origin, spb_origin_run *memo) {
    /* A memo with no count says that nothing of its record is known. */
    if (covers(memo, origin) || (memo->first.high == origin.high && !memo->count))
        return memo->count > 0;
    pthread_mutex_lock(&progress->lock);
    sqlite3_stmt *row = bound(progress, FIND_ACCEPTED, WITH((int64_t)origin.high, (int64_t)origin.low));
    if (sqlite3_step(row) == SQLITE_ROW) {
        *memo = (spb_origin_run){{origin.high, (uint64_t)sqlite3_column_int64(row, 0)},
                                 (uint64_t)sqlite3_column_int64(row, 1)};
    } else {
        sqlite3_reset(row);
        row = bound(progress, KNOWS_RECORD, WITH((int64_t)origin.high));
        if (sqlite3_step(row) != SQLITE_ROW)
            *memo = (spb_origin_run){.first = origin};
    }
    sqlite3_reset(row);
    pthread_mutex_unlock(&progress->lock);
    return covers(memo, origin);
}

spb_file_state spb_progress_meet_file(spb_progress *progress, const char *path, int64_t size,
                                      int64_t modified) {
    pthread_mutex_lock(&progress->lock);
    sqlite3_stmt *find = bound(progress, FIND_FILE, WITH(size, modified)),
                 *meet = bound(progress, MEET_FILE, WITH(size, modified));
    sqlite3_bind_text(find, 3, path, -1, SQLITE_STATIC);
    sqlite3_bind_text(meet, 3, path, -1, SQLITE_STATIC);
    spb_file_state state = sqlite3_step(find) != SQLITE_ROW ? SPB_FILE_NEW
                           : sqlite3_column_int(find, 0)    ? SPB_FILE_FINISHED
                                                            : SPB_FILE_CHANGED;
    sqlite3_reset(find);
    if (state != SPB_FILE_FINISHED)
        check_write(progress, is_done(meet));
    pthread_mutex_unlock(&progress->lock);
    return state;
}

void spb_progress_in_flight(spb_progress *progress, int64_t spans) {
    pthread_mutex_lock(&progress->lock);
    check_write(progress, progress->broken || is_done(bound(progress, COUNT, WITH(0, 0, spans))));
    pthread_mutex_unlock(&progress->lock);
}

static bool append(spb_progress *progress, const spb_batch *batch, int64_t rejected) {
    spb_buffer *row = &progress->row;
    spb_buffer_clear(row);
    for (size_t at = 0; at < batch->runs.len; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, batch->runs.data + at, sizeof word);
        word = htole64(word);
        spb_buffer_add(row, &word, sizeof word);
    }
    int64_t spans = batch->signal == SPB_TRACES ? batch->count : 0, lost = spans ? rejected : 0;
    sqlite3_stmt *insert = bound(progress, APPEND, NULL, 0);
    return row->status == SPB_OK && is_done(bound(progress, START, NULL, 0)) &&
           sqlite3_bind_blob(insert, 1, row->data, (int)row->len, SQLITE_STATIC) == SQLITE_OK &&
           is_done(insert) && is_done(bound(progress, COUNT, WITH(spans - lost, lost, -spans))) &&
           is_done(bound(progress, COMMIT, NULL, 0));
}

void spb_progress_record(spb_progress *progress, const spb_batch *batch, const spb_settlement *settlement) {
    if (settlement->fate != SPB_FATE_ACCEPTED)
        return;
    pthread_mutex_lock(&progress->lock);
    check_write(progress, progress->broken || append(progress, batch, settlement->rejected));
    pthread_mutex_unlock(&progress->lock);
}

bool spb_progress_close(spb_progress *progress, bool finished) {
    spb_progress_setup setup = progress->setup;
    if (finished && setup.lasting && !progress->broken)
        check_write(progress, run_sql(progress, "BEGIN; INSERT OR REPLACE INTO files SELECT * FROM met;"
                                                "UPDATE run SET started = 0, shift_to = 0, accepted = 0, "
                                                "rejected = 0, in_flight = 0; COMMIT"));
    sqlite3_stmt *rows = bound(progress, READ_JOURNAL, NULL, 0);
    bool resumable = !finished && (progress->has_history || sqlite3_step(rows) == SQLITE_ROW);
    release(progress);
    if (!resumable && !setup.lasting)
        unlink(setup.path);
    return resumable;
}
