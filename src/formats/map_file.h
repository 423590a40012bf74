/* A format that a user describes in a mapping file. */
#ifndef SPB_FORMATS_MAP_FILE_H
#define SPB_FORMATS_MAP_FILE_H

#include "formats/format.h"

/* The format lives on the arena. A mistake in the file gives SPB_ERR_CONFIG, and its place. */
spb_status spb_load_map(spb_arena *arena, const char *path, const spb_format **format, spb_error *error);

#endif
