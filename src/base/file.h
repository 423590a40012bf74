/* Whole-file reads and writes. */
#ifndef SPB_BASE_FILE_H
#define SPB_BASE_FILE_H

#include <sys/types.h>

#include "base/buffer.h"

/* Appends all that is left to read, up to the buffer's ceiling. `name` is for messages. */
spb_status spb_read_all(int fd, const char *name, spb_buffer *out, spb_error *error);
spb_status spb_read_file(const char *path, spb_buffer *out, spb_error *error);

spb_status spb_write_all(int fd, const char *name, spb_str bytes, spb_error *error);

/* Writes the file under another name and renames it, so that nobody sees half of it. */
spb_status spb_write_file(const char *path, spb_str bytes, mode_t mode, spb_error *error);

/* Creates the folder and its missing parents, for the owner alone. */
spb_status spb_make_folders(const char *path, spb_error *error);

/* Writes the path of `name` under $XDG_STATE_HOME/spanbridge, and creates that folder. */
spb_status spb_state_path(spb_buffer *path, const char *name, spb_error *error);

/* Fails with "cannot VERB NAME: " and errno's text. */
spb_status spb_fail_errno(spb_error *error, const char *verb, const char *name);

#endif
