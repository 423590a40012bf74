#include "serve/spool.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"

enum {
    PACKING_LEVEL = -7, /* Fast, and still less to write, flush and copy than it costs. */
    PAGE_SIZE = 4096,
    /* Removing a row is a write too, so new data leaves this much alone, or a quarter of a small disk. */
    DISK_RESERVE = 16 << 20,
    LARGEST_IDLE_FILE = 64 << 20
};

/* We flush the log ourselves, outside the lock, so that requests share their waits for the disk. */
static const spb_store_kind kind = {
    .name = "spool",
    .application_id = 0x53504253,
    .version = 1,
    .synchronous = "NORMAL",
    .schema = "CREATE TABLE queue (id INTEGER PRIMARY KEY, items INTEGER, body BLOB);"
              "CREATE TABLE held (id INTEGER PRIMARY KEY, trace BLOB, state INTEGER, due INTEGER,"
              "  signal INTEGER, items INTEGER, body BLOB);"
              "CREATE INDEX held_by_trace ON held (trace); CREATE INDEX held_by_due ON held (due);"
              "CREATE TABLE notes (id INTEGER PRIMARY KEY, body BLOB);"
              "CREATE TABLE runs (id INTEGER PRIMARY KEY, trace BLOB UNIQUE, due INTEGER, state BLOB);"
              "CREATE INDEX runs_by_due ON runs (due) WHERE due > 0;"
              "CREATE TABLE files (inode INTEGER, mark INTEGER, position INTEGER, lines INTEGER,"
              "  open_arrays INTEGER, device INTEGER, PRIMARY KEY (device, inode));"};

static void note_failure(serve_spool *spool) {
    if (spool->failure.status == SPB_OK) {
        spb_store_fail(spool->db, &spool->failure);
        spool->failure.status = sqlite3_errcode(spool->db) == SQLITE_FULL ? SPB_ERR_LIMIT : SPB_ERR_IO;
    }
}

static sqlite3_stmt *prepared(serve_spool *spool, const char *sql) {
    size_t i = 0;
    while (spool->statements[i].sql && spool->statements[i].sql != sql && i + 1 < SERVE_MOST_STATEMENTS)
        i++;
    if (spool->statements[i].sql != sql) {
        sqlite3_finalize(spool->statements[i].prepared);
        bool made = sqlite3_prepare_v2(spool->db, sql, -1, &spool->statements[i].prepared, NULL) == SQLITE_OK;
        spool->statements[i].sql = made ? sql : NULL;
        if (!made)
            note_failure(spool);
    }
    sqlite3_reset(spool->statements[i].prepared);
    return spool->statements[i].prepared;
}

sqlite3_stmt *serve_query(serve_spool *spool, const char *sql, const char *types, ...) {
    sqlite3_stmt *statement = spool->failure.status == SPB_OK ? prepared(spool, sql) : NULL;
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; statement && types[i]; i++) {
        spb_str bytes = types[i] == 'b' ? va_arg(arguments, spb_str) : SPB_STR("");
        int code = types[i] == 'b'
                       ? sqlite3_bind_blob64(statement, i + 1, bytes.ptr, bytes.len, SQLITE_STATIC)
                       : sqlite3_bind_int64(statement, i + 1, va_arg(arguments, int64_t));
        if (code != SQLITE_OK)
            note_failure(spool);
    }
    va_end(arguments);
    return statement;
}

bool serve_next_row(serve_spool *spool, sqlite3_stmt *statement) {
    int code = spool->failure.status == SPB_OK ? sqlite3_step(statement) : SQLITE_DONE;
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        note_failure(spool);
    return code == SQLITE_ROW;
}

spb_str serve_column(sqlite3_stmt *statement, int column) {
    const char *bytes = sqlite3_column_blob(statement, column);
    return (spb_str){bytes, bytes ? (size_t)sqlite3_column_bytes(statement, column) : 0};
}

static int64_t read_number(serve_spool *spool, const char *sql) {
    sqlite3_stmt *statement = serve_query(spool, sql, "");
    int64_t number = serve_next_row(spool, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return number;
}

static int64_t free_bytes_in_file(serve_spool *spool) {
    return read_number(spool, "PRAGMA freelist_count") * PAGE_SIZE;
}

static void check_room(serve_spool *spool, int64_t held, int64_t more) {
    struct statvfs disk;
    /* An empty spool takes anything, or a large request would be refused for ever. */
    if (held && held + more > spool->limit) {
        spb_error_set(&spool->failure, SPB_ERR_LIMIT, "the spool is full (--spool-size)");
    } else if (fstatvfs(spool->log_fd, &disk) == 0 && disk.f_blocks) {
        int64_t room = (int64_t)(disk.f_bavail * disk.f_frsize), needed = 2 * more + spool->reserve;
        if (room < needed && room + free_bytes_in_file(spool) < needed)
            spb_error_set(&spool->failure, SPB_ERR_LIMIT, "the spool's disk is full");
    }
}

void serve_spool_begin(serve_spool *spool) {
    pthread_mutex_lock(&spool->lock);
    spool->failure.status = SPB_OK;
    spool->usage_at_begin = spool->usage;
    serve_execute(spool, "BEGIN", "");
}

static void end_statements(serve_spool *spool) {
    for (size_t i = 0; i < SERVE_MOST_STATEMENTS && spool->statements[i].sql; i++)
        sqlite3_reset(spool->statements[i].prepared);
}

void serve_spool_abandon(serve_spool *spool) {
    end_statements(spool);
    sqlite3_exec(spool->db, "ROLLBACK", NULL, NULL, NULL);
    spool->usage = spool->usage_at_begin;
    /* A log that could not grow is used again from its start once it has been copied to the file. */
    if (spool->failure.status != SPB_OK)
        sqlite3_wal_checkpoint(spool->db, NULL);
    pthread_mutex_unlock(&spool->lock);
}

/* One flush serves all the commits that were made while the one before it ran. */
static spb_status flush(serve_spool *spool, int64_t commit, spb_error *error) {
    spb_status status = SPB_OK;
    pthread_mutex_lock(&spool->flush_lock);
    int64_t written = atomic_load(&spool->commits);
    if (spool->flushed < commit && commit > spool->doubtful) {
        status = fdatasync(spool->log_fd) == 0 ? SPB_OK : spb_fail_errno(error, "flush", "the spool");
        *(status == SPB_OK ? &spool->flushed : &spool->doubtful) = written;
    } else if (commit <= spool->doubtful) {
        status = spb_fail(error, SPB_ERR_IO, "cannot flush the spool");
    }
    pthread_mutex_unlock(&spool->flush_lock);
    return status;
}

spb_status serve_spool_commit(serve_spool *spool, bool durable, spb_error *error) {
    int64_t more = spool->usage.bytes - spool->usage_at_begin.bytes;
    end_statements(spool);
    if (durable && more > 0 && spool->failure.status == SPB_OK)
        check_room(spool, spool->usage_at_begin.bytes, more);
    serve_execute(spool, "COMMIT", "");
    spb_status status = spool->failure.status;
    if (durable && (more > 0 || status != SPB_OK))
        spool->refusing = status != SPB_OK;
    if (status != SPB_OK) {
        *error = spool->failure;
        serve_spool_abandon(spool);
        return status;
    }
    int64_t commit = atomic_fetch_add(&spool->commits, 1) + 1;
    pthread_mutex_unlock(&spool->lock);
    return durable ? flush(spool, commit, error) : SPB_OK;
}

void serve_spool_enqueue(serve_spool *spool, const serve_packed *packed) {
    serve_execute(spool, "INSERT INTO queue VALUES (?, ?, ?)", "iib",
                  serve_first_row((int)packed->signal) + ++spool->usage.last_row, packed->items,
                  packed->bytes);
    spool->usage.bytes += (int64_t)packed->bytes.len;
    spool->usage.queued[packed->signal] += packed->items;
}

static spb_status count_contents(serve_spool *spool, spb_error *error) {
    serve_usage *usage = &spool->usage;
    serve_spool_begin(spool);
    sqlite3_stmt *rows = serve_query(
        spool,
        "SELECT id >> 56 > 0, sum(items), sum(length(body)), max(id % (1 << 56)) FROM queue GROUP BY 1", "");
    while (serve_next_row(spool, rows)) {
        int64_t last = sqlite3_column_int64(rows, 3);
        usage->queued[sqlite3_column_int(rows, 0)] = sqlite3_column_int64(rows, 1);
        usage->bytes += sqlite3_column_int64(rows, 2);
        usage->last_row = last > usage->last_row ? last : usage->last_row;
    }
    usage->bytes += read_number(spool, "SELECT sum(length(body)) FROM held");
    usage->held = read_number(spool, "SELECT sum(items) FROM held WHERE signal = 0");
    usage->last_note = read_number(spool, "SELECT max(id) FROM notes");
    return serve_spool_commit(spool, false, error);
}

static spb_status open_log(serve_spool *spool, spb_error *error) {
    const char *log = sqlite3_filename_wal(sqlite3_db_filename(spool->db, "main"));
    spool->log_fd = open(log, O_RDONLY | O_CLOEXEC);
    if (spool->log_fd < 0)
        return spb_fail_errno(error, "open", log);
    struct statvfs disk;
    int64_t quarter = fstatvfs(spool->log_fd, &disk) == 0 ? (int64_t)(disk.f_blocks / 4 * disk.f_frsize) : 0;
    spool->reserve = quarter && quarter < DISK_RESERVE ? quarter : DISK_RESERVE;
    /* Delivered rows give their pages to new ones, so the longer the log, the less of it is ever copied to
     * the file. The reserve must have room for that copy. */
    sqlite3_wal_autocheckpoint(spool->db, (int)(spool->reserve / 2 / PAGE_SIZE));
    return SPB_OK;
}

spb_status serve_spool_open(serve_spool *spool, const char *folder, int64_t limit, spb_error *error) {
    *spool = (serve_spool){.lock = PTHREAD_MUTEX_INITIALIZER,
                           .flush_lock = PTHREAD_MUTEX_INITIALIZER,
                           .log_fd = -1,
                           .limit = limit};
    if (folder)
        spb_buffer_add_cstr(&spool->path, folder);
    else
        SPB_TRY(spb_state_path(&spool->path, "spool", error));
    SPB_TRY(spb_make_folders(spb_buffer_cstr(&spool->path), error));
    spb_buffer_add_cstr(&spool->path, "/spool.db");
    SPB_TRY(spb_buffer_check(&spool->path, error));
    SPB_TRY(spb_store_open(&kind, spb_buffer_cstr(&spool->path), &spool->db, error));
    /* `unguarded` holds what must not reach the disk. */
    if (sqlite3_exec(spool->db,
                     "PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY;"
                     "CREATE TEMP TABLE unguarded (id INTEGER PRIMARY KEY, body BLOB)",
                     NULL, NULL, NULL) != SQLITE_OK)
        return spb_store_fail(spool->db, error);
    SPB_TRY(open_log(spool, error));
    return count_contents(spool, error);
}

void serve_spool_close(serve_spool *spool) {
    for (size_t i = 0; i < SERVE_MOST_STATEMENTS; i++)
        sqlite3_finalize(spool->statements[i].prepared);
    if (spool->db && spool->log_fd >= 0)
        close(spool->log_fd);
    sqlite3_close(spool->db);
    spb_buffer_free(&spool->path);
}

serve_usage serve_spool_usage(serve_spool *spool, bool *refusing) {
    pthread_mutex_lock(&spool->lock);
    serve_usage usage = spool->usage;
    if (refusing)
        *refusing = spool->refusing;
    pthread_mutex_unlock(&spool->lock);
    return usage;
}

void serve_spool_tidy(serve_spool *spool) {
    pthread_mutex_lock(&spool->lock);
    spool->failure.status = SPB_OK;
    if (!spool->usage.bytes && free_bytes_in_file(spool) > LARGEST_IDLE_FILE)
        sqlite3_exec(spool->db, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)", NULL, NULL, NULL);
    /* A load balancer sends nothing while we are not ready, so no request would show that there is room. */
    if (spool->refusing) {
        check_room(spool, spool->usage.bytes,
                   spool->limit / 10 < spool->reserve / 4 ? spool->limit / 10 : spool->reserve / 4);
        serve_execute(spool, "REPLACE INTO notes VALUES (0, x'')", "");
        spool->refusing = spool->failure.status != SPB_OK;
    }
    pthread_mutex_unlock(&spool->lock);
}

bool serve_pack(ZSTD_CCtx **context, spb_str request, spb_buffer *out) {
    size_t room = ZSTD_compressBound(request.len);
    char *at = *context || (*context = ZSTD_createCCtx()) ? spb_buffer_reserve(out, room) : NULL;
    size_t size = at ? ZSTD_compressCCtx(*context, at, room, request.ptr, request.len, PACKING_LEVEL) : 0;
    out->len += ZSTD_isError(size) ? 0 : size;
    return at && !ZSTD_isError(size);
}

bool serve_unpack(ZSTD_DCtx **context, spb_str packed, spb_buffer *out) {
    unsigned long long size = ZSTD_getFrameContentSize(packed.ptr, packed.len);
    if (size >= SPB_BUFFER_DEFAULT_LIMIT / 2)
        return false;
    char *at = *context || (*context = ZSTD_createDCtx()) ? spb_buffer_reserve(out, size) : NULL;
    if (!at)
        out->status = SPB_ERR_MEMORY;
    if (!at || ZSTD_decompressDCtx(*context, at, size, packed.ptr, packed.len) != size)
        return false;
    out->len += size;
    return true;
}
