/* The files under some paths, in an order that is the same on every machine. */
#ifndef SPB_BASE_WALK_H
#define SPB_BASE_WALK_H

#include "base/buffer.h"
#include "base/list.h"

/* Zero it, and set `roots`. */
typedef struct spb_walk {
    const spb_list *roots;
    uint32_t next_root;
    struct spb_walk_level *level; /* The folder being listed, linked to its parents. */
    spb_buffer path;
} spb_walk;

typedef struct spb_walked {
    const char *path; /* NULL at the end. It lasts until the next call. */
    bool named;       /* One of the roots, rather than something found in a folder. */
} spb_walked;

/* A root that is no folder is given as it is. Inside folders it gives regular files, follows links but
 * not in a circle, and leaves out .git. After a failure, which is one folder's, the walk can go on. */
spb_status spb_walk_next(spb_walk *walk, spb_walked *file, spb_error *error);
void spb_walk_free(spb_walk *walk);

#endif
