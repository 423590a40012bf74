/* The SQLite plumbing that every stored file shares. */
#ifndef SPB_EXPORT_STORE_H
#define SPB_EXPORT_STORE_H

#include <sqlite3.h>

#include "base/error.h"

/* What a kind of file is. `schema` creates the current version in an empty database. */
typedef struct spb_store_kind {
    const char *name; /* For messages. */
    int application_id, version;
    const char *schema;
    const char *synchronous; /* SQLite's setting. */
} spb_store_kind;

/* Opens or creates the file, for the owner alone, and holds it against other processes. SPB_ERR_CONFIG
 * means that it is in use, is some other file, or comes from a later release; SPB_ERR_IO, that it cannot
 * be written. The connection is for one thread at a time. */
spb_status spb_store_open(const spb_store_kind *kind, const char *path, sqlite3 **db, spb_error *error);

/* Fails with the connection's last error. */
spb_status spb_store_fail(sqlite3 *db, spb_error *error);

#endif
