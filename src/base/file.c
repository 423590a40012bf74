#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

spb_status spb_fail_errno(spb_error *error, const char *verb, const char *name) {
    return spb_fail(error, SPB_ERR_IO, "cannot %s %s: %s", verb, name, strerror(errno));
}

spb_status spb_read_all(int fd, const char *name, spb_buffer *out, spb_error *error) {
    char block[16384];
    while (out->status == SPB_OK) {
        ssize_t got = read(fd, block, sizeof block);
        if (got == 0)
            return SPB_OK;
        if (got > 0)
            spb_buffer_add(out, block, (size_t)got);
        else if (errno != EINTR)
            return spb_fail_errno(error, "read", name);
    }
    if (out->status == SPB_ERR_LIMIT)
        return spb_fail(error, SPB_ERR_LIMIT, "%s is larger than the limit of %zu bytes", name,
                        out->limit ? out->limit : SPB_BUFFER_DEFAULT_LIMIT);
    return spb_fail_memory(error);
}

spb_status spb_read_file(const char *path, spb_buffer *out, spb_error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return spb_fail_errno(error, "open", path);
    spb_status status = spb_read_all(fd, path, out, error);
    close(fd);
    return status;
}

spb_status spb_write_all(int fd, const char *name, spb_str bytes, spb_error *error) {
    while (bytes.len) {
        ssize_t written = write(fd, bytes.ptr, bytes.len);
        if (written >= 0)
            bytes = spb_str_from(bytes, (size_t)written);
        else if (errno != EINTR)
            return spb_fail_errno(error, "write", name);
    }
    return SPB_OK;
}

spb_status spb_write_file(const char *path, spb_str bytes, mode_t mode, spb_error *error) {
    char partial[PATH_MAX];
    errno = ENAMETOOLONG;
    bool fits = snprintf(partial, sizeof partial, "%s.%d.partial", path, (int)gettid()) < (int)sizeof partial;
    int fd = fits ? open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode) : -1;
    if (fd < 0)
        return spb_fail_errno(error, "create", path);
    spb_status status = spb_write_all(fd, path, bytes, error);
    if ((close(fd) != 0 && status == SPB_OK) || (status == SPB_OK && rename(partial, path) != 0))
        status = spb_fail_errno(error, "write", path);
    if (status != SPB_OK)
        unlink(partial);
    return status;
}

spb_status spb_make_folders(const char *path, spb_error *error) {
    char prefix[PATH_MAX];
    size_t len = strlen(path);
    errno = len ? ENAMETOOLONG : ENOENT;
    if (!len || len >= sizeof prefix)
        return spb_fail_errno(error, "create", path);
    for (size_t end = 1; end <= len; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        memcpy(prefix, path, end);
        prefix[end] = '\0';
        if (mkdir(prefix, 0700) != 0 && errno != EEXIST)
            return spb_fail_errno(error, "create", prefix);
    }
    return SPB_OK;
}

spb_status spb_state_path(spb_buffer *path, const char *name, spb_error *error) {
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && state[0] == '/')
        spb_buffer_printf(path, "%s/spanbridge", state);
    else if (home && home[0])
        spb_buffer_printf(path, "%s/.local/state/spanbridge", home);
    else
        return spb_fail(error, SPB_ERR_IO, "neither XDG_STATE_HOME nor HOME is set");
    SPB_TRY(spb_buffer_check(path, error));
    SPB_TRY(spb_make_folders(spb_buffer_cstr(path), error));
    spb_buffer_printf(path, "/%s", name);
    return spb_buffer_check(path, error);
}
