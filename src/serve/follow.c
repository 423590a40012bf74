/* A file is known by its device and inode, so a rename changes nothing, and by a mark of what was read, so
 * that a truncation or a reused inode starts it anew. */
#include "serve/follow.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/thread.h"
#include "base/time.h"
#include "base/walk.h"
#include "serve/drain.h"
#include "serve/tail.h"

#define LEAST_PAUSE (100 * SPB_MILLISECOND)
#define REST SPB_SECOND
/* A writer may go on with a file that has been moved away, until it is told to open the new one. */
#define FAREWELL (5 * SPB_SECOND)

enum {
    MOST_KEPT_OPEN = 128,
    MOST_LOST_POSITIONS = 16,
    STRETCHES_A_TURN = 16
};

typedef struct watched {
    serve_tail tail; /* First, because it is the key. */
    char *path;      /* NULL until it has been seen. */
    int fd;          /* Kept open, for the case that the file is moved away or removed; or -1. */
    bool named, is_new, has_more, missed;
    bool candidate;        /* Beside a named file: read only if it turns out to be a copy of that. */
    int64_t size, changed; /* As last seen. */
    struct timespec modified;
    int64_t seen_in_scan, active_at;
    struct watched *next;
} watched;

struct serve_follower {
    serve_bridge *bridge;
    pthread_t thread;
    bool started;
    void *tree; /* Of the files below, for tsearch. */
    watched *files, **end;
    int64_t scan;
    int kept_open;
    /* Of files that were truncated or have gone. A new file that fits one is a copy, and goes on from there.
     */
    serve_position lost[MOST_LOST_POSITIONS];
    unsigned lost_count;
    spb_buffer bytes, path;
};

static int compare_files(const void *left, const void *right) {
    const serve_tail *a = left, *b = right;
    return a->inode != b->inode ? (a->inode > b->inode) - (a->inode < b->inode)
                                : (a->device > b->device) - (a->device < b->device);
}

/* NULL without memory. */
static watched *file_for(serve_follower *follower, serve_tail tail) {
    watched **known = tfind(&tail, &follower->tree, compare_files),
            *file = known ? *known : malloc(sizeof *file);
    if (known || !file)
        return file;
    *file = (watched){.tail = tail, .fd = -1, .is_new = true};
    if (!tsearch(file, &follower->tree, compare_files)) {
        free(file);
        return NULL;
    }
    *follower->end = file;
    follower->end = &file->next;
    return file;
}

static void load_positions(serve_follower *follower) {
    serve_spool *spool = &follower->bridge->spool;
    sqlite3_stmt *rows =
        serve_query(spool, "SELECT device, inode, position, mark, lines, open_arrays FROM files", "");
    while (serve_next_row(spool, rows)) {
        int64_t n[6];
        for (int i = 0; i < 6; i++)
            n[i] = sqlite3_column_int64(rows, i);
        watched *file = file_for(
            follower, (serve_tail){n[0], n[1], {n[2], (uint64_t)n[3], {(uint64_t)n[4], (uint64_t)n[5]}}});
        if (file)
            file->is_new = false;
        else
            (void)spb_fail_memory(&spool->failure);
    }
}

static bool is_same_file(const char *path, const struct stat *info) {
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == info->st_dev && other.st_ino == info->st_ino;
}

static bool is_our_output(const serve_follower *follower, const char *path, const struct stat *info) {
    const serve_bridge *bridge = follower->bridge;
    const char *slash = strrchr(path, '/');
    return spb_str_starts(spb_cstr(slash ? slash + 1 : path), SPB_STR("spool.db")) ||
           (bridge->drain && is_same_file(serve_drain_rejects_path(bridge->drain), info)) ||
           is_same_file("/dev/stdout", info) || is_same_file("/dev/stderr", info);
}

static void note_state(watched *file, const struct stat *info) {
    int64_t changed =
        (int64_t)((uint64_t)info->st_ctim.tv_sec * SPB_SECOND + (uint64_t)info->st_ctim.tv_nsec);
    if (file->size == info->st_size && file->changed == changed)
        return;
    file->size = info->st_size;
    file->changed = changed;
    file->active_at = spb_ticks();
    file->has_more = true;
}

/* Gives the file, unless it is none to watch or has been seen in this scan. */
static watched *see(serve_follower *follower, const char *path, bool named, bool beside) {
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return NULL;
    watched *file = file_for(follower, (serve_tail){(int64_t)info.st_dev, (int64_t)info.st_ino});
    if (!file || (beside && file->seen_in_scan == follower->scan))
        return NULL;
    if (!file->path || strcmp(file->path, path) != 0) {
        char *copy = is_our_output(follower, path, &info) ? NULL : strdup(path);
        if (!copy)
            return NULL;
        free(file->path);
        file->path = copy;
    }
    file->has_more |= file->candidate && !beside;
    file->candidate = beside && file->is_new && !file->missed;
    file->named = named;
    file->seen_in_scan = follower->scan;
    file->modified = info.st_mtim;
    note_state(file, &info);
    return file;
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* A rotation of the named file that is younger than the one we were reading came and went while we were
 * stopped. `prefix` is the named file's path. */
static void find_missed(serve_follower *follower, spb_str prefix, struct timespec last_read) {
    for (watched *file = follower->files; file; file = file->next) {
        spb_str suffix = spb_cstr(file->path);
        if (file->candidate && is_later(file->modified, last_read) && spb_str_strip(&suffix, prefix) &&
            strspn(suffix.ptr, ".-_0123456789") == suffix.len) {
            file->missed = true;
            file->candidate = false;
        }
    }
}

/* Rotation leaves runs.jsonl.1 or runs-2026-09-23.jsonl beside runs.jsonl. */
static void see_beside(serve_follower *follower, const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    spb_str stem = {name, name[0] ? 1 + strcspn(name + 1, ".") : 0};
    spb_buffer_clear(&follower->path);
    spb_buffer_add_str(&follower->path, slash ? (spb_str){path, (size_t)(name - path)} : SPB_STR("./"));
    size_t folder_length = follower->path.len;
    struct timespec last_read = {0};
    DIR *folder = opendir(spb_buffer_cstr(&follower->path));
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!spb_str_starts(spb_cstr(entry->d_name), stem))
            continue;
        follower->path.len = folder_length;
        spb_buffer_add_cstr(&follower->path, entry->d_name);
        const watched *file = see(follower, spb_buffer_cstr(&follower->path), true, true);
        if (file && !file->is_new && is_later(file->modified, last_read))
            last_read = file->modified;
    }
    if (folder)
        closedir(folder);
    follower->path.len = folder_length;
    spb_buffer_add_cstr(&follower->path, name);
    if (follower->scan == 1 && last_read.tv_sec)
        find_missed(follower, spb_buffer_view(&follower->path), last_read);
}

static void scan(serve_follower *follower) {
    spb_walk walk = {.roots = &follower->bridge->options->watched};
    spb_walked found;
    spb_error error;
    follower->scan++;
    for (spb_status status; (status = spb_walk_next(&walk, &found, &error)) != SPB_ERR_MEMORY;) {
        if (status != SPB_OK) {
            serve_count(follower->bridge, SERVE_N_FILE_ERRORS, 1);
            serve_complain(follower->bridge, "%s", error.message);
        } else if (!found.path) {
            break;
        } else {
            see(follower, found.path, found.named, false);
            if (found.named)
                see_beside(follower, found.path);
        }
    }
    spb_walk_free(&walk);
}

static void lose_position(serve_follower *follower, const serve_position *position) {
    if (position->offset)
        follower->lost[follower->lost_count++ % MOST_LOST_POSITIONS] = *position;
}

static void adopt_lost_position(serve_follower *follower, watched *file, int fd) {
    for (serve_position *lost = follower->lost; lost < follower->lost + MOST_LOST_POSITIONS; lost++) {
        if (lost->offset > file->tail.position.offset && serve_position_fits(lost, fd)) {
            file->tail.position = *lost;
            file->tail.position.framer.scan = (spb_record_scan){0};
            file->candidate = false;
            file->tail.unsaved = true;
            *lost = (serve_position){0};
        }
    }
}

static void close_file(serve_follower *follower, watched *file) {
    if (file->fd >= 0) {
        close(file->fd);
        follower->kept_open--;
    }
    file->fd = -1;
}

/* False also if the path has just come to name another file. */
static bool open_file(serve_follower *follower, watched *file, struct stat *info) {
    if (file->fd < 0 && (file->fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) >= 0)
        follower->kept_open++;
    if (file->fd < 0 && errno != ENOENT) {
        serve_count(follower->bridge, SERVE_N_FILE_ERRORS, 1);
        serve_complain(follower->bridge, "cannot open %s: %s", file->path, strerror(errno));
        file->has_more = errno != EACCES; /* A chmod shows as a change. */
    }
    if (file->fd >= 0 && (fstat(file->fd, info) != 0 || (int64_t)info->st_ino != file->tail.inode))
        close_file(follower, file);
    return file->fd >= 0;
}

/* Gives whether there is more to read at once. */
static bool read_file(serve_follower *follower, watched *file, bool final) {
    serve_open_file open = {.path = file->path, .named = file->named, .final = final};
    if (!open_file(follower, file, &open.info))
        return false;
    note_state(file, &open.info);
    open.fd = file->fd;
    open.resting = spb_ticks() - file->active_at >= REST;
    if (!serve_position_fits(&file->tail.position, open.fd)) {
        lose_position(follower, &file->tail.position);
        file->tail.position = (serve_position){0};
    } else if (file->is_new) {
        adopt_lost_position(follower, file, open.fd);
    }
    serve_reading reading = file->candidate ? SERVE_READ_ALL : SERVE_READ_SOME;
    for (int i = 0;
         i < STRETCHES_A_TURN && reading == SERVE_READ_SOME && !atomic_load(&follower->bridge->stopping); i++)
        reading = serve_tail_read(follower->bridge, &file->tail, &open, &follower->bytes);
    file->has_more = reading != SERVE_READ_ALL;
    file->is_new &= !file->tail.position.offset;
    if (file->candidate || (follower->kept_open > MOST_KEPT_OPEN && file->seen_in_scan == follower->scan))
        close_file(follower, file);
    return reading == SERVE_READ_SOME;
}

/* Reads the rest of a file that is no longer among the watched. Gives whether it is done with. */
static bool see_off(serve_follower *follower, watched *file) {
    if (file->seen_in_scan + 1 == follower->scan) {
        file->active_at = spb_ticks();
        if (file->fd >= 0)
            read_file(follower, file, false);
        lose_position(follower, &file->tail.position);
    } else if (file->fd >= 0) {
        read_file(follower, file, spb_ticks() - file->active_at >= FAREWELL);
    }
    return spb_ticks() - file->active_at >= FAREWELL + REST && (file->fd < 0 || !file->has_more);
}

static void forget(serve_follower *follower, watched **link) {
    watched *file = *link;
    if (!(*link = file->next))
        follower->end = link;
    tdelete(file, &follower->tree, compare_files);
    close_file(follower, file);
    free(file->path);
    free(file);
}

static void forget_in_spool(serve_bridge *bridge, const serve_tail *tail) {
    spb_error error;
    if (bridge->printer)
        return;
    serve_spool_begin(&bridge->spool);
    serve_execute(&bridge->spool, "DELETE FROM files WHERE device = ? AND inode = ?", "ii", tail->device,
                  tail->inode);
    serve_count(bridge, SERVE_N_SPOOL_ERRORS, serve_spool_commit(&bridge->spool, false, &error) != SPB_OK);
}

/* Known files come first, because new ones may be their copies. Gives whether there is more to read at once.
 */
static bool take_turns(serve_follower *follower) {
    bool more = false;
    unsigned lost_before = follower->lost_count;
    for (watched **link = &follower->files, *file; (file = *link);) {
        bool present = file->seen_in_scan == follower->scan;
        if (present && file->has_more && !file->is_new)
            more |= read_file(follower, file, false);
        /* One that this process never saw may be on a disk that is not mounted yet, so its position stays. */
        if (!present && see_off(follower, file) && file->path) {
            forget_in_spool(follower->bridge, &file->tail);
            forget(follower, link);
        } else {
            link = &file->next;
        }
    }
    for (watched *file = follower->files; file; file = file->next)
        if (file->seen_in_scan == follower->scan && file->is_new &&
            (file->has_more || (file->candidate && follower->lost_count != lost_before)))
            more |= read_file(follower, file, false);
    return more;
}

static void *follow(void *opaque) {
    serve_follower *follower = opaque;
    while (!atomic_load(&follower->bridge->stopping)) {
        int64_t began = spb_ticks();
        scan(follower);
        /* Looking takes at most a twentieth of the time, however many files there are. */
        int64_t next = began + LEAST_PAUSE + 20 * (spb_ticks() - began);
        bool more = take_turns(follower);
        while (!more && spb_ticks() < next && !atomic_load(&follower->bridge->stopping))
            nanosleep(&(struct timespec){0, LEAST_PAUSE / 2}, NULL);
    }
    return NULL;
}

spb_status serve_follower_start(serve_bridge *bridge, serve_follower **started, spb_error *error) {
    serve_follower *follower = *started = malloc(sizeof *follower);
    if (!follower)
        return spb_fail_memory(error);
    *follower = (serve_follower){.bridge = bridge, .end = &follower->files};
    if (!bridge->printer) {
        serve_spool_begin(&bridge->spool);
        load_positions(follower);
        SPB_TRY(serve_spool_commit(&bridge->spool, false, error));
    }
    for (uint32_t i = 0; i < bridge->options->watched.count; i++)
        if (access(bridge->options->watched.items[i].value.ptr, F_OK) != 0)
            spb_say(&bridge->reporter, SPB_WARNING, "%s does not exist yet; waiting for it",
                    bridge->options->watched.items[i].value.ptr);
    follower->started = spb_start_thread(&follower->thread, follow, follower);
    return follower->started ? SPB_OK : spb_fail_memory(error);
}

void serve_follower_stop(serve_follower *follower) {
    if (!follower)
        return;
    if (follower->started)
        pthread_join(follower->thread, NULL);
    while (follower->files)
        forget(follower, &follower->files);
    spb_buffer_free(&follower->bytes);
    spb_buffer_free(&follower->path);
    free(follower);
}
