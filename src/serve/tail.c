#include "serve/tail.h"

#include <errno.h>
#include <unistd.h>

#include "base/time.h"
#include "serve/intake.h"

enum {
    MARKED_BYTES = 1024,
    HEAD_BYTES = 512,
    STRETCH = 1 << 20 /* About this much is committed at once. */
};

/* From the file's start and from just before the offset. */
static uint64_t mark_at(int fd, int64_t offset) {
    char bytes[2][MARKED_BYTES] = {0};
    size_t size = offset < MARKED_BYTES ? (size_t)offset : MARKED_BYTES;
    bool whole = pread(fd, bytes[0], size, 0) == (ssize_t)size &&
                 pread(fd, bytes[1], size, offset - (int64_t)size) == (ssize_t)size;
    return spb_hash((spb_str){(const char *)bytes, sizeof bytes}, whole);
}

bool serve_position_fits(const serve_position *position, int fd) {
    return !position->offset || mark_at(fd, position->offset) == position->mark;
}

static int64_t modified_at(const serve_open_file *file) {
    const struct timespec *time = &file->info.st_mtim;
    return time->tv_sec > 0 && time->tv_sec < INT64_MAX / SPB_SECOND
               ? time->tv_sec * SPB_SECOND + time->tv_nsec
               : spb_now();
}

/* Returns the intake. */
static bool commit(serve_intake *intake, serve_tail *tail, const serve_open_file *file,
                   serve_position *reached) {
    serve_bridge *bridge = intake->bridge;
    spb_error error;
    serve_intake_assemble(intake);
    if (!bridge->printer)
        serve_execute(serve_intake_spool(intake),
                      "REPLACE INTO files (device, inode, position, mark, lines, open_arrays) VALUES (?, ?, "
                      "?, ?, ?, ?)",
                      "iiiiii", tail->device, tail->inode, reached->offset, (int64_t)reached->mark,
                      (int64_t)reached->framer.lines, (int64_t)reached->framer.open_arrays);
    bool committed = serve_intake_commit(intake, &error) == SPB_OK;
    serve_intake_return(intake);
    tail->unsaved &= !committed;
    if (committed)
        tail->position = *reached;
    else
        serve_complain(bridge, "%s waits: %s", file->path, error.message);
    return committed;
}

/* Reads up to the end of the record that the framer has begun, and a stretch more. Gives whether the file
 * ends there. */
static bool read_stretch(serve_bridge *bridge, const serve_position *from, const serve_open_file *file,
                         spb_buffer *bytes) {
    size_t wanted = 2 * from->framer.scan.at + STRETCH;
    spb_buffer_clear(bytes);
    char *at = spb_buffer_reserve(bytes, wanted + SPB_JSON_PADDING);
    ssize_t got = at ? pread(file->fd, at, wanted, from->offset) : -1;
    if (got < 0) {
        bytes->status = SPB_ERR_IO;
        serve_count(bridge, SERVE_N_FILE_ERRORS, 1);
        serve_complain(bridge, "cannot read %s: %s", file->path, strerror(errno));
        return false;
    }
    bytes->len = (size_t)got;
    memset(at + got, 0, SPB_JSON_PADDING);
    return bytes->len < wanted;
}

static serve_reading read_json(serve_bridge *bridge, serve_tail *tail, const serve_open_file *file,
                               spb_buffer *bytes) {
    serve_position reached = tail->position;
    bool at_end = read_stretch(bridge, &reached, file, bytes);
    if (bytes->status != SPB_OK || bytes->len < reached.framer.scan.at) {
        tail->position.framer.scan = (spb_record_scan){0};
        return SERVE_READ_BLOCKED;
    }
    serve_intake *intake = serve_intake_take(bridge);
    spb_str rest = spb_buffer_view(bytes);
    for (;;) {
        spb_frame frame = spb_frame_next(&reached.framer, &rest, at_end && file->final);
        if (frame.kind == SPB_FRAME_NEED_MORE || frame.kind == SPB_FRAME_END)
            break;
        bool sound = frame.kind == SPB_FRAME_RECORD;
        spb_record record = {sound ? SPB_RECORD_JSON : SPB_RECORD_FAULT,
                             sound ? frame.text : spb_cstr(spb_frame_fault(frame.kind)),
                             file->path,
                             frame.line,
                             modified_at(file),
                             file->named};
        if (frame.kind == SPB_FRAME_SCALAR && !file->named)
            intake->worker.counters.n[SPB_N_RECORDS_SKIPPED]++;
        else
            serve_intake_read(intake, &record, NULL, false);
    }
    if (rest.len == bytes->len && !tail->unsaved) {
        serve_intake_return(intake);
        tail->position = reached;
    } else {
        intake->worker.counters.n[SPB_N_FILES] += !reached.offset;
        reached.offset += (int64_t)(bytes->len - rest.len);
        reached.mark = mark_at(file->fd, reached.offset);
        if (!commit(intake, tail, file, &reached))
            return SERVE_READ_BLOCKED;
    }
    return at_end ? SERVE_READ_ALL : SERVE_READ_SOME;
}

/* Passes over the records that are done. Gives whether it got to the end. */
static bool read_source(serve_bridge *bridge, serve_tail *tail, const serve_open_file *file,
                        spb_source *source, spb_chunk *chunk) {
    serve_position reached = tail->position;
    uint64_t seen = 0;
    while (!chunk->last && !atomic_load(&bridge->stopping)) {
        serve_intake *intake = serve_intake_take(bridge);
        for (size_t size = 0;
             size < STRETCH && !chunk->last &&
             spb_source_fill(source, chunk, &intake->worker.counters, &intake->failure) == SPB_OK;) {
            for (uint32_t i = 0; i < chunk->count; i++) {
                if (++seen <= reached.framer.lines)
                    continue;
                size += chunk->records[i].text.len;
                chunk->records[i].expected &= file->named;
                serve_intake_read(intake, &chunk->records[i], NULL, false);
                /* A cut in the file is not a record that is done: the writer may only have paused. */
                bool cut = chunk->last && i + 1 == chunk->count && chunk->records[i].kind == SPB_RECORD_FAULT;
                reached.framer.lines = seen - cut;
            }
        }
        /* Until the end, the position only tells the file from another. */
        reached.offset = chunk->last ? file->info.st_size : file->info.st_size - 1;
        reached.mark = mark_at(file->fd, reached.offset);
        if (!commit(intake, tail, file, &reached))
            return false;
    }
    return chunk->last;
}

/* What is compressed, packed or protobuf has no place to go on from, so it is read from its start. */
static serve_reading read_whole(serve_bridge *bridge, serve_tail *tail, const serve_open_file *file) {
    if (tail->position.offset == file->info.st_size)
        return SERVE_READ_ALL;
    if (!file->resting || lseek(file->fd, 0, SEEK_SET) != 0)
        return SERVE_READ_BLOCKED;
    spb_raw_input input = {file->path, file->fd, file->info.st_size, modified_at(file)};
    spb_source *source = spb_source_new(&(spb_source_options){.input = &input});
    spb_chunk chunk = {0};
    bool done = source && read_source(bridge, tail, file, source, &chunk);
    spb_chunk_free(&chunk);
    spb_source_free(source);
    return done ? SERVE_READ_ALL : SERVE_READ_BLOCKED;
}

static bool is_text(spb_str head) {
    for (size_t i = 0; i < head.len; i++)
        if ((unsigned char)head.ptr[i] < '\t')
            return false;
    return true;
}

/* logrotate's runs.jsonl.1.gz and runs.jsonl-20260923.gz hold what was read under another name. */
static bool is_compressed_rotation(spb_str path) {
    const char *slash = memrchr(path.ptr, '/', path.len);
    spb_str name = slash ? spb_str_from(path, (size_t)(slash - path.ptr)) : path;
    if (!spb_word_in(spb_pop_word(&name), "gz|zst|xz|bz2"))
        return false;
    size_t digits = 0;
    for (; name.len && (spb_is_digit(name.ptr[name.len - 1]) || spb_is_one_of(name.ptr[name.len - 1], ".-"));
         name.len--)
        digits += spb_is_digit(name.ptr[name.len - 1]);
    return digits && spb_word_in(spb_pop_word(&name), "json|jsonl|ndjson|log");
}

serve_reading serve_tail_read(serve_bridge *bridge, serve_tail *tail, const serve_open_file *file,
                              spb_buffer *bytes) {
    char first[HEAD_BYTES];
    ssize_t got = pread(file->fd, first, sizeof first, 0);
    spb_str head = {first, got > 0 ? (size_t)got : 0}, path = spb_cstr(file->path), name = path;
    spb_framing framing = spb_sniff(head);
    if (framing == SPB_FRAMING_EMPTY)
        return SERVE_READ_ALL;
    if (framing == SPB_FRAMING_JSON)
        return read_json(bridge, tail, file, bytes);
    if (framing == SPB_FRAMING_UNKNOWN && is_text(head))
        return file->named || tail->position.offset || spb_word_in(spb_pop_word(&name), "json|jsonl|ndjson")
                   ? read_json(bridge, tail, file, bytes)
                   : SERVE_READ_ALL;
    if (!file->named && is_compressed_rotation(path)) {
        serve_complain(bridge, "%s is passed over as a rotated copy; `spanbridge send` reads it", file->path);
        return SERVE_READ_ALL;
    }
    return read_whole(bridge, tail, file);
}
