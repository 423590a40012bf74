#include "pipeline/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/time.h"

enum {
    MOST_LAYERS = 6,
    HEAD_SIZE = 32 << 10,
    TAR_MAGIC_AT = 257,
    ENOUGH_TO_TELL = 512,
    TAIL_SIZE = 1024,
    ZIP_END_SIZE = 22
};

typedef enum layer_kind {
    RAW,
    GZIP,
    ARCHIVE
} layer_kind;

/* Each layer reads from the one below. `head` first shows what the layer holds, and then serves the layer
 * above as its input buffer. */
typedef struct layer {
    struct spb_unpacker *owner;
    layer_kind kind;
    char *head;
    spb_str unread; /* Of the head. */
    bool used, failed;
    size_t name_len; /* Of the path up to this layer. */
    int64_t modified;
    bool in_archive;
    z_stream zlib;
    bool between_members; /* A gzip member has ended, and another may follow. */
    struct archive *archive;
    spb_error cause; /* Why libarchive's read from below failed. */
    uint64_t entries;
    unsigned char tail[TAIL_SIZE]; /* The last bytes read from below, where a zip counts its entries. */
} layer;

struct spb_unpacker {
    spb_raw_input input;
    atomic_int_fast64_t *consumed;
    layer layers[MOST_LAYERS];
    int depth;
    spb_buffer name;
};

static spb_status produce(layer *self, char *into, size_t room, size_t *got, spb_error *error);

static spb_status read_raw(spb_unpacker *unpacker, char *into, size_t room, size_t *got, spb_error *error) {
    spb_raw_input *input = &unpacker->input;
    ssize_t count = 0;
    if (input->fd < 0) {
        spb_str part = spb_str_head(input->bytes, room);
        count = spb_put(into, part) - into;
        input->bytes = spb_str_from(input->bytes, part.len);
    } else if (input->size != 0) {
        do
            count = read(input->fd, into,
                         input->size > 0 && (size_t)input->size < room ? (size_t)input->size : room);
        while (count < 0 && errno == EINTR);
        if (count < 0)
            return spb_fail(error, SPB_ERR_IO, "cannot read it: %s", strerror(errno));
        input->size = !count ? 0 : input->size > 0 ? input->size - count : input->size;
    }
    *got = (size_t)count;
    atomic_fetch_add_explicit(unpacker->consumed, count, memory_order_relaxed);
    return SPB_OK;
}

/* Hands the layer above its next input, which is empty at the end. */
static spb_status take_block(layer *self, spb_str *block, spb_error *error) {
    *block = self->unread;
    self->unread.len = 0;
    if (block->len)
        return SPB_OK;
    block->ptr = self->head;
    return produce(self, self->head, HEAD_SIZE, &block->len, error);
}

/* zlib rather than libarchive, which does not check gzip's CRC. */
static spb_status read_gzip(layer *self, char *into, size_t room, size_t *got, spb_error *error) {
    z_stream *zlib = &self->zlib;
    zlib->next_out = (Bytef *)into;
    zlib->avail_out = room < UINT32_MAX ? (uInt)room : UINT32_MAX;
    while (zlib->next_out == (Bytef *)into) {
        spb_str block;
        if (!zlib->avail_in) {
            SPB_TRY(take_block(self - 1, &block, error));
            zlib->next_in = (Bytef *)block.ptr;
            zlib->avail_in = (uInt)block.len;
        }
        if (self->between_members && !zlib->avail_in)
            break;
        if (self->between_members && !zlib->next_in[0]) { /* A tape's padding. */
            zlib->next_in++;
            zlib->avail_in--;
            continue;
        }
        int result = inflate(zlib, Z_NO_FLUSH);
        self->between_members = result == Z_STREAM_END;
        if (result == Z_STREAM_END)
            inflateReset(zlib);
        else if (result == Z_MEM_ERROR)
            return spb_fail_memory(error);
        else if (result != Z_OK && zlib->next_out == (Bytef *)into)
            return spb_fail(error, SPB_ERR_INPUT, "the gzip data is %s; fetch the file again",
                            result == Z_BUF_ERROR ? "truncated" : "damaged");
    }
    *got = (size_t)((char *)zlib->next_out - into);
    return SPB_OK;
}

static la_ssize_t feed_archive(struct archive *archive, void *opaque, const void **bytes) {
    layer *self = opaque;
    spb_str block;
    if (take_block(self - 1, &block, &self->cause) != SPB_OK) {
        archive_set_error(archive, EIO, "%s", self->cause.message);
        return -1;
    }
    size_t fresh = block.len < TAIL_SIZE ? block.len : TAIL_SIZE;
    memmove(self->tail, self->tail + fresh, TAIL_SIZE - fresh);
    spb_put((char *)self->tail + TAIL_SIZE - fresh, spb_str_from(block, block.len - fresh));
    *bytes = block.ptr;
    return (la_ssize_t)block.len;
}

static spb_status fail_archive(layer *self, spb_error *error) {
    const char *cause = self->archive ? archive_error_string(self->archive) : NULL;
    if (self->cause.status != SPB_OK)
        return (*error = self->cause).status;
    return spb_fail(error, SPB_ERR_INPUT, "the archive is truncated, damaged or encrypted: %s",
                    cause ? cause : "no cause given");
}

static spb_status produce(layer *self, char *into, size_t room, size_t *got, spb_error *error) {
    spb_status status = SPB_OK;
    *got = 0;
    if (self->failed)
        return SPB_OK;
    if (self->kind == RAW) {
        status = read_raw(self->owner, into, room, got, error);
    } else if (self->kind == GZIP) {
        status = read_gzip(self, into, room, got, error);
    } else {
        la_ssize_t count = archive_read_data(self->archive, into, room);
        if (count >= 0)
            *got = (size_t)count;
        /* One damaged member of a zip does not spoil the next. */
        else if (count != ARCHIVE_FATAL)
            return fail_archive(self, error);
        else
            status = fail_archive(self, error);
    }
    self->failed = status != SPB_OK;
    return status;
}

/* A live stream of JSON is not made to wait for more bytes than it takes to tell. */
static spb_status fill_head(layer *self, spb_error *error) {
    size_t len = 0, got = 1;
    self->unread = (spb_str){self->head, 0};
    while (got && len < ENOUGH_TO_TELL &&
           !(len && self->owner->input.size < 0 && spb_is_one_of(self->head[0], "{["))) {
        SPB_TRY(produce(self, self->head + len, HEAD_SIZE - len, &got, error));
        self->unread.len = len += got;
    }
    return SPB_OK;
}

static layer *push(spb_unpacker *unpacker, layer_kind kind) {
    layer *self = &unpacker->layers[unpacker->depth++];
    char *head = self->head ? self->head : malloc(HEAD_SIZE);
    const layer *below = kind == RAW ? NULL : self - 1;
    *self = (layer){.owner = unpacker,
                    .kind = kind,
                    .head = head,
                    .name_len = unpacker->name.len,
                    .modified = below ? below->modified : unpacker->input.modified,
                    .in_archive = below && below->in_archive};
    return self;
}

static void pop(spb_unpacker *unpacker) {
    layer *self = &unpacker->layers[--unpacker->depth];
    if (self->kind == GZIP)
        inflateEnd(&self->zlib);
    else if (self->kind == ARCHIVE)
        archive_read_free(self->archive);
}

static spb_status open_archive(layer *self, int (*support)(struct archive *), spb_error *error) {
    bool compressed = support == archive_read_support_filter_zstd;
    if (!(self->archive = archive_read_new()))
        return spb_fail_memory(error);
    if (support(self->archive) != ARCHIVE_OK ||
        (compressed && archive_read_support_format_raw(self->archive) != ARCHIVE_OK) ||
        archive_read_open(self->archive, self, NULL, feed_archive, NULL) != ARCHIVE_OK)
        return fail_archive(self, error);
    return SPB_OK;
}

/* Pushes the layer that the top one's head calls for, if any. */
static spb_status open_inner(spb_unpacker *unpacker, spb_error *error) {
    spb_str head = unpacker->layers[unpacker->depth - 1].unread;
    bool gzip = spb_str_starts(head, SPB_STR("\x1F\x8B")), zip = spb_str_starts(head, SPB_STR("PK\3\4"));
    bool zstd = spb_str_starts(head, SPB_STR("\x28\xB5\x2F\xFD")) ||
                spb_str_starts(head, SPB_STR("\x50\x2A\x4D\x18"));
    bool tar = head.len > TAR_MAGIC_AT &&
               spb_str_starts(spb_str_from(head, TAR_MAGIC_AT), SPB_STR("ustar")) &&
               memchr(head.ptr, '\0', TAR_MAGIC_AT);
    if (!gzip && !zip && !zstd && !tar)
        return SPB_OK;
    if (unpacker->depth == MOST_LAYERS)
        return spb_fail(error, SPB_ERR_LIMIT, "packed in more than the limit of %d layers", MOST_LAYERS - 1);
    layer *self = push(unpacker, gzip ? GZIP : ARCHIVE);
    spb_status status = SPB_OK;
    if (!self->head || (gzip && inflateInit2(&self->zlib, MAX_WBITS + 16) != Z_OK))
        status = spb_fail_memory(error);
    else if (!gzip)
        status = open_archive(self,
                              zstd  ? archive_read_support_filter_zstd
                              : zip ? archive_read_support_format_zip_streamable
                                    : archive_read_support_format_tar,
                              error);
    self->failed = status != SPB_OK;
    return status;
}

/* libarchive passes over a member with a damaged header in silence, so the zip's own count must tell. */
static spb_status check_zip_count(layer *self, spb_error *error) {
    const void *unused;
    la_ssize_t got;
    do
        got = feed_archive(self->archive, self, &unused);
    while (got > 0);
    if (got < 0)
        return fail_archive(self, error);
    for (int comment = 0; comment <= TAIL_SIZE - ZIP_END_SIZE; comment++) {
        const unsigned char *end = self->tail + TAIL_SIZE - ZIP_END_SIZE - comment;
        if (memcmp(end, "PK\5\6", 4) != 0 || (end[20] | end[21] << 8) != comment)
            continue;
        unsigned listed = (unsigned)(end[10] | end[11] << 8);
        if (listed > self->entries && listed != UINT16_MAX) /* Zip64 keeps its count elsewhere. */
            return spb_fail(
                error, SPB_ERR_INPUT,
                "the archive is damaged: %llu of its %u members can be found; fetch the file again",
                (unsigned long long)self->entries, listed);
        break;
    }
    return SPB_OK;
}

static spb_status next_entry(layer *self, bool *found, spb_error *error) {
    spb_buffer *name = &self->owner->name;
    struct archive_entry *entry;
    int result;
    do {
        result = archive_read_next_header(self->archive, &entry);
        *found = result == ARCHIVE_OK || result == ARCHIVE_WARN;
        self->entries += *found;
    } while (*found && archive_entry_filetype(entry) != AE_IFREG);
    self->failed = !*found;
    if (result == ARCHIVE_EOF && archive_format(self->archive) == ARCHIVE_FORMAT_ZIP)
        return check_zip_count(self, error);
    if (!*found)
        return result == ARCHIVE_EOF ? SPB_OK : fail_archive(self, error);
    if (archive_format(self->archive) != ARCHIVE_FORMAT_RAW) {
        const char *path = archive_entry_pathname(entry);
        spb_buffer_printf(name, "(%s)", path ? path : "a member");
        self->in_archive = true;
        if (archive_entry_mtime(entry) > 0 && archive_entry_mtime(entry) < INT64_MAX / SPB_SECOND)
            self->modified = archive_entry_mtime(entry) * SPB_SECOND;
    }
    return SPB_OK;
}

/* Gives the top layer its next content, if it has more. */
static spb_status advance(layer *self, bool *found, spb_error *error) {
    self->owner->name.len = self->name_len;
    *found = !self->used && !self->failed;
    self->used = true;
    return self->kind == ARCHIVE && !self->failed ? next_entry(self, found, error) : SPB_OK;
}

/* gzip's checksum comes after the end of a tar inside it. */
static spb_status read_to_end(layer *self, spb_error *error) {
    for (size_t got = 1; self->kind == GZIP && got;)
        SPB_TRY(produce(self, self->head, HEAD_SIZE, &got, error));
    return SPB_OK;
}

static spb_status find_member(spb_unpacker *unpacker, spb_member_stream *member, spb_error *error) {
    while (unpacker->depth) {
        layer *top = &unpacker->layers[unpacker->depth - 1];
        int depth = unpacker->depth;
        bool found;
        SPB_TRY(advance(top, &found, error));
        if (!found) {
            bool was_tar = top->kind == ARCHIVE && top->in_archive;
            pop(unpacker);
            if (was_tar)
                SPB_TRY(read_to_end(top - 1, error));
            continue;
        }
        SPB_TRY(fill_head(top, error));
        SPB_TRY(open_inner(unpacker, error));
        if (unpacker->depth == depth) {
            *member = (spb_member_stream){"", top->unread, top->modified, top->in_archive};
            break;
        }
    }
    return spb_buffer_check(&unpacker->name, error);
}

spb_status spb_unpacker_next(spb_unpacker *unpacker, spb_member_stream *member, spb_error *error) {
    *member = (spb_member_stream){0};
    spb_status status = find_member(unpacker, member, error);
    if (member->name || status != SPB_OK)
        member->name = spb_buffer_cstr(&unpacker->name);
    return status;
}

spb_status spb_unpacker_read(spb_unpacker *unpacker, char *into, size_t room, size_t *got, spb_error *error) {
    layer *top = &unpacker->layers[unpacker->depth - 1];
    if (!top->unread.len)
        return produce(top, into, room, got, error);
    spb_str part = spb_str_head(top->unread, room);
    *got = (size_t)(spb_put(into, part) - into);
    top->unread = spb_str_from(top->unread, part.len);
    return SPB_OK;
}

bool spb_unpacker_stalls(spb_unpacker *unpacker, int milliseconds) {
    const layer *raw = &unpacker->layers[0];
    if (unpacker->depth != 1 || raw->unread.len || unpacker->input.fd < 0 || unpacker->input.size >= 0)
        return false;
    return poll(&(struct pollfd){.fd = unpacker->input.fd, .events = POLLIN}, 1, milliseconds) == 0;
}

void spb_unpacker_start(spb_unpacker *unpacker, const spb_raw_input *input) {
    while (unpacker->depth)
        pop(unpacker);
    unpacker->input = *input;
    spb_buffer_clear(&unpacker->name);
    spb_buffer_add_cstr(&unpacker->name, input->name);
    push(unpacker, RAW);
}

spb_unpacker *spb_unpacker_new(atomic_int_fast64_t *consumed) {
    spb_unpacker *unpacker = calloc(1, sizeof *unpacker);
    if (unpacker && (unpacker->layers[0].head = malloc(HEAD_SIZE))) {
        unpacker->consumed = consumed;
        return unpacker;
    }
    free(unpacker);
    return NULL;
}

void spb_unpacker_free(spb_unpacker *unpacker) {
    if (!unpacker)
        return;
    while (unpacker->depth)
        pop(unpacker);
    for (int i = 0; i < MOST_LAYERS; i++)
        free(unpacker->layers[i].head);
    spb_buffer_free(&unpacker->name);
    free(unpacker);
}
