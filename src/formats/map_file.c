#include "formats/map_file.h"

spb_status spb_load_map(spb_arena *arena, const char *path, const spb_format **format, spb_error *error) {
    (void)arena, (void)format;
    return spb_fail(error, SPB_ERR_CONFIG, "%s: this release reads no mapping files", path);
}
