#include "export/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

spb_status spb_store_fail(sqlite3 *db, spb_error *error) {
    const char *path = db ? sqlite3_db_filename(db, "main") : NULL;
    int code = sqlite3_errcode(db);
    if (code == SQLITE_BUSY)
        return spb_fail(error, SPB_ERR_CONFIG, "%s is in use by another spanbridge", path);
    return spb_fail(error, code == SQLITE_NOTADB || code == SQLITE_CORRUPT ? SPB_ERR_CONFIG : SPB_ERR_IO,
                    "%s: %s", path ? path : "SQLite", sqlite3_errmsg(db));
}

static bool read_number(sqlite3 *db, const char *query, int *number) {
    sqlite3_stmt *statement;
    bool found = sqlite3_prepare_v2(db, query, -1, &statement, NULL) == SQLITE_OK &&
                 sqlite3_step(statement) == SQLITE_ROW;
    *number = found ? sqlite3_column_int(statement, 0) : 0;
    sqlite3_finalize(statement);
    return found;
}

static bool run(sqlite3 *db, const char *sql) {
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static spb_status prepare(const spb_store_kind *kind, const char *path, sqlite3 *db, spb_error *error) {
    int id, version, tables;
    char sql[160];
    /* Nothing is written until the file is known to be ours. */
    if (!run(db, "PRAGMA locking_mode = EXCLUSIVE") || !read_number(db, "PRAGMA application_id", &id) ||
        !read_number(db, "PRAGMA user_version", &version) ||
        !read_number(db, "SELECT count(*) FROM sqlite_master", &tables))
        return spb_store_fail(db, error);
    if (tables && id != kind->application_id)
        return spb_fail(error, SPB_ERR_CONFIG, "%s is not a spanbridge %s", path, kind->name);
    if (tables && version != kind->version)
        return spb_fail(error, SPB_ERR_CONFIG,
                        "%s is a %s of version %d, and this release reads version %d; upgrade spanbridge",
                        path, kind->name, version, kind->version);
    snprintf(sql, sizeof sql, "PRAGMA synchronous = %s; PRAGMA journal_mode = WAL; BEGIN EXCLUSIVE",
             kind->synchronous);
    if (!run(db, sql))
        return spb_store_fail(db, error);
    snprintf(sql, sizeof sql, "PRAGMA application_id = %d; PRAGMA user_version = %d", kind->application_id,
             kind->version);
    if ((!tables && (!run(db, kind->schema) || !run(db, sql))) || !run(db, "COMMIT"))
        return spb_store_fail(db, error);
    return SPB_OK;
}

spb_status spb_store_open(const spb_store_kind *kind, const char *path, sqlite3 **db, spb_error *error) {
    /* SQLite would create it readable by all; its other files take this one's mode. */
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    *db = NULL;
    if (fd < 0)
        return spb_fail_errno(error, "write", path);
    close(fd);
    spb_status status =
        sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK
            ? prepare(kind, path, *db, error)
            : spb_store_fail(*db, error);
    if (status != SPB_OK) {
        sqlite3_close(*db);
        *db = NULL;
    }
    return status;
}
