/* Reading on in one watched file. Its position is committed together with what was read. */
#ifndef SPB_SERVE_TAIL_H
#define SPB_SERVE_TAIL_H

#include <sys/stat.h>

#include "serve/bridge.h"

typedef struct serve_position {
    int64_t offset;
    uint64_t mark;     /* A hash of bytes before the offset, which tells whether they are still there. */
    spb_framer framer; /* In a file that is read whole, `lines` counts the records that are done. */
} serve_position;

typedef struct serve_tail {
    int64_t device, inode;
    serve_position position;
    bool unsaved; /* The spool does not have this position. */
} serve_tail;

/* What an attempt came to. */
typedef enum serve_reading {
    SERVE_READ_ALL,    /* Until the file changes. */
    SERVE_READ_SOME,   /* There is more. */
    SERVE_READ_BLOCKED /* By the file's writer or the spool; try again later. */
} serve_reading;

typedef struct serve_open_file {
    const char *path;
    int fd;
    struct stat info;
    bool named;   /* By the user, rather than found in a folder. */
    bool resting; /* It has not changed for a while. */
    bool final;   /* Nothing will be added. */
} serve_open_file;

/* Whether the file holds the bytes that were read up to this position. */
bool serve_position_fits(const serve_position *position, int fd);

/* `bytes` is working memory. */
serve_reading serve_tail_read(serve_bridge *bridge, serve_tail *tail, const serve_open_file *file,
                              spb_buffer *bytes);

#endif
