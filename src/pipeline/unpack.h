/* Opens what an input holds: gzip, zstd, tar and zip, also inside each other. */
#ifndef SPB_PIPELINE_UNPACK_H
#define SPB_PIPELINE_UNPACK_H

#include <stdatomic.h>

#include "base/buffer.h"

/* One file, or one member of an archive, with all compression undone. */
typedef struct spb_member_stream {
    const char *name; /* It lasts until the next member. */
    spb_str head;     /* The first bytes, which reading gives again. */
    int64_t modified;
    bool in_archive;
} spb_member_stream;

typedef struct spb_unpacker spb_unpacker;

/* `consumed` counts the bytes taken from inputs. NULL without memory. */
spb_unpacker *spb_unpacker_new(atomic_int_fast64_t *consumed);
void spb_unpacker_free(spb_unpacker *unpacker);

/* Starts on an input: the first `size` bytes of a file, or with a negative size all of a stream; or, if
 * `fd` is negative, `bytes`. The caller keeps the descriptor open, and the name and bytes alive. */
typedef struct spb_raw_input {
    const char *name;
    int fd;
    int64_t size, modified;
    spb_str bytes;
} spb_raw_input;

void spb_unpacker_start(spb_unpacker *unpacker, const spb_raw_input *input);

/* Moves to the next member; its name is NULL when there is none. A failure names its member, and the
 * next call goes on after it where the archive allows. */
spb_status spb_unpacker_next(spb_unpacker *unpacker, spb_member_stream *member, spb_error *error);

/* Reads from the current member; `*got` is 0 at its end. */
spb_status spb_unpacker_read(spb_unpacker *unpacker, char *into, size_t room, size_t *got, spb_error *error);

/* Whether a stream gives nothing within this many milliseconds. Files never stall. */
bool spb_unpacker_stalls(spb_unpacker *unpacker, int milliseconds);

#endif
