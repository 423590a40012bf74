#include "base/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

typedef struct spb_walk_level {
    struct spb_walk_level *parent;
    spb_buffer entries; /* For each: its type, its name and a NUL. */
    const char **sorted;
    size_t count, next, path_len;
    dev_t device;
    ino_t inode;
} level;

static int compare_entries(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a + 1, *(const char *const *)b + 1);
}

/* getdents64 rather than readdir, which adds two system calls and a large buffer to each of what may be a
 * million folders of one file. */
static spb_status list_folder(int fd, const char *path, level *folder, spb_error *error) {
    _Alignas(struct dirent64) char block[8192];
    for (ssize_t got; (got = getdents64(fd, block, sizeof block)) != 0;) {
        if (got < 0)
            return spb_fail_errno(error, "list", path);
        for (ssize_t at = 0; at < got;) {
            const struct dirent64 *entry = (const void *)(block + at);
            at += entry->d_reclen;
            if (spb_word_in(spb_cstr(entry->d_name), ".|..|.git"))
                continue;
            spb_buffer_add_char(&folder->entries, (char)entry->d_type);
            spb_buffer_add(&folder->entries, entry->d_name, strlen(entry->d_name) + 1);
            folder->count++;
        }
    }
    SPB_TRY(spb_buffer_check(&folder->entries, error));
    if (!(folder->sorted = calloc(folder->count + 1, sizeof *folder->sorted)))
        return spb_fail_memory(error);
    const char *entry = folder->entries.data;
    for (size_t i = 0; i < folder->count; i++, entry += 2 + strlen(entry + 1))
        folder->sorted[i] = entry;
    qsort(folder->sorted, folder->count, sizeof *folder->sorted, compare_entries);
    return SPB_OK;
}

static void leave_folder(spb_walk *walk) {
    level *folder = walk->level;
    walk->level = folder->parent;
    spb_buffer_free(&folder->entries);
    free(folder->sorted);
    free(folder);
}

static bool is_being_walked(const spb_walk *walk, const struct stat *info) {
    for (const level *folder = walk->level; folder; folder = folder->parent)
        if (folder->device == info->st_dev && folder->inode == info->st_ino)
            return true;
    return false;
}

static spb_status enter_folder(spb_walk *walk, spb_error *error) {
    const char *path = spb_buffer_cstr(&walk->path);
    struct stat info;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return spb_fail_errno(error, "open", path);
    spb_status status = fstat(fd, &info) == 0 ? SPB_OK : spb_fail_errno(error, "open", path);
    if (status == SPB_OK && !is_being_walked(walk, &info)) {
        level *folder = malloc(sizeof *folder);
        if (folder) {
            *folder = (level){.parent = walk->level,
                              .path_len = walk->path.len,
                              .device = info.st_dev,
                              .inode = info.st_ino};
            walk->level = folder;
        }
        status = folder ? list_folder(fd, path, folder, error) : spb_fail_memory(error);
        if (folder && status != SPB_OK)
            leave_folder(walk);
    }
    close(fd);
    return status;
}

/* Moves `path` to the next root or entry, and gives its type. False at the end. */
static bool advance(spb_walk *walk, int *type) {
    while (walk->level && walk->level->next == walk->level->count)
        leave_folder(walk);
    level *folder = walk->level;
    if (!folder && walk->next_root == walk->roots->count)
        return false;
    const char *entry = folder ? folder->sorted[folder->next++] : NULL;
    walk->path.len = folder ? folder->path_len : 0;
    if (folder && walk->path.data[walk->path.len - 1] != '/')
        spb_buffer_add_char(&walk->path, '/');
    spb_buffer_add_cstr(&walk->path, entry ? entry + 1 : walk->roots->items[walk->next_root++].value.ptr);
    *type = entry ? entry[0] : DT_UNKNOWN;
    return true;
}

spb_status spb_walk_next(spb_walk *walk, spb_walked *file, spb_error *error) {
    for (int type; advance(walk, &type);) {
        struct stat info;
        SPB_TRY(spb_buffer_check(&walk->path, error));
        *file = (spb_walked){spb_buffer_cstr(&walk->path), walk->level == NULL};
        /* What cannot be examined is given as a file, so that opening it reports why. */
        if (type == DT_UNKNOWN || type == DT_LNK)
            type = stat(file->path, &info) == 0 ? (int)IFTODT(info.st_mode) : DT_REG;
        if (type == DT_DIR)
            SPB_TRY(enter_folder(walk, error));
        else if (type == DT_REG || file->named)
            return SPB_OK;
    }
    *file = (spb_walked){0};
    return SPB_OK;
}

void spb_walk_free(spb_walk *walk) {
    while (walk->level)
        leave_folder(walk);
    spb_buffer_free(&walk->path);
}
