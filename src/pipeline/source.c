#include "pipeline/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/time.h"
#include "base/walk.h"
#include "json/parse.h"

/* A chunk and what is made from it stay in a core's own cache. */
enum {
    CHUNK_SIZE = 192 << 10,
    MOST_RECORDS = 4096,
    LARGEST_KEPT_BUFFER = 4 << 20,
    STALL_MS = 200
};

struct spb_source {
    spb_source_options options;
    atomic_int_fast64_t uncounted;
    spb_walk walk;
    spb_unpacker *unpacker;
    int fd; /* The open file that is ours to close, or -1. */
    bool input_open, named, took_own_input;

    /* The member being read; its name is NULL between members. */
    spb_member_stream member;
    spb_framing framing;
    spb_framer framer;
    bool at_end, after_scalar;
    spb_buffer carry; /* Its bytes that the last chunk left unframed. */
};

/* The filling of one chunk. Until that is over, a record's `text.ptr` is not final, so `offsets` stand in. */
typedef struct filling {
    spb_source *source;
    spb_chunk *chunk;
    spb_counters *counters;
    const char *file; /* The member's name, on the chunk's arena; NULL until a record needs it. */
    size_t framed;    /* How many of the chunk's bytes have been dealt with. */
    size_t *offsets;
    uint32_t offset_capacity;
} filling;

void spb_chunk_free(spb_chunk *chunk) {
    spb_buffer_free(&chunk->bytes);
    spb_arena_free(&chunk->arena);
}

spb_source *spb_source_new(const spb_source_options *options) {
    spb_source *source = malloc(sizeof *source);
    if (!source)
        return NULL;
    *source = (spb_source){.options = *options, .walk.roots = options->paths, .fd = -1};
    source->unpacker = spb_unpacker_new(options->consumed ? options->consumed : &source->uncounted);
    if (source->unpacker)
        return source;
    free(source);
    return NULL;
}

static void close_input(spb_source *source) {
    if (source->fd >= 0)
        close(source->fd);
    source->fd = -1;
    source->input_open = false;
}

void spb_source_free(spb_source *source) {
    if (!source)
        return;
    close_input(source);
    spb_unpacker_free(source->unpacker);
    spb_walk_free(&source->walk);
    spb_buffer_free(&source->carry);
    free(source);
}

static void add_record(filling *fill, spb_record record) {
    spb_chunk *chunk = fill->chunk;
    if (!fill->offsets || chunk->count == chunk->capacity) {
        size_t *offsets =
            spb_arena_grow(&chunk->arena, fill->offsets, &fill->offset_capacity, sizeof *offsets);
        spb_record *records =
            offsets ? spb_arena_grow(&chunk->arena, chunk->records, &chunk->capacity, sizeof *records) : NULL;
        fill->offsets = offsets ? offsets : fill->offsets;
        if (!records)
            return;
        chunk->records = records;
    }
    fill->offsets[chunk->count] =
        record.kind == SPB_RECORD_FAULT ? 0 : (size_t)(record.text.ptr - chunk->bytes.data);
    chunk->records[chunk->count++] = record;
}

static void add_fault(filling *fill, const char *file, uint64_t line, const char *message) {
    spb_arena *arena = &fill->chunk->arena;
    add_record(fill, (spb_record){.kind = SPB_RECORD_FAULT,
                                  .text = spb_arena_copy(arena, spb_cstr(message)),
                                  .file = spb_arena_copy(arena, spb_cstr(file)).ptr,
                                  .line = line});
}

static bool is_expected(const spb_source *source) {
    return source->named && !source->member.in_archive;
}

static int64_t modified_at(const struct stat *info) {
    return info->st_mtim.tv_sec > 0 && info->st_mtim.tv_sec < INT64_MAX / SPB_SECOND
               ? info->st_mtim.tv_sec * SPB_SECOND + info->st_mtim.tv_nsec
               : 0;
}

static void open_file(filling *fill, const spb_walked *file) {
    spb_source *source = fill->source;
    bool standard = file->named && strcmp(file->path, "-") == 0;
    struct stat info;
    int fd = standard ? STDIN_FILENO : (source->fd = open(file->path, O_RDONLY | O_CLOEXEC));
    if (fd < 0 || fstat(fd, &info) != 0) {
        add_fault(fill, file->path, 0,
                  spb_arena_printf(&fill->chunk->arena, "cannot open it: %s", strerror(errno)).ptr);
        return;
    }
    bool regular = S_ISREG(info.st_mode);
    if (regular && !standard && source->options.admit &&
        !source->options.admit(source->options.context, file->path, &info))
        return;
    spb_unpacker_start(source->unpacker, &(spb_raw_input){.name = standard ? "standard input" : file->path,
                                                          .fd = fd,
                                                          .size = regular && info.st_size ? info.st_size : -1,
                                                          .modified = regular ? modified_at(&info) : 0});
    source->named = file->named;
    source->input_open = true;
}

/* False when there are no more inputs. */
static bool try_next_input(filling *fill) {
    spb_source *source = fill->source;
    close_input(source);
    if (source->options.input) {
        if (source->took_own_input)
            return false;
        spb_unpacker_start(source->unpacker, source->options.input);
        return source->took_own_input = source->input_open = source->named = true;
    }
    spb_walked file;
    spb_error error;
    spb_status status = spb_walk_next(&source->walk, &file, &error);
    fill->chunk->arena.failed |= status == SPB_ERR_MEMORY;
    if (status != SPB_OK)
        add_fault(fill, "", 0, error.message);
    else if (file.path)
        open_file(fill, &file);
    return status != SPB_OK || file.path;
}

/* A name such as runs.jsonl.2.gz promises JSON, so what is wrong with that file is an error. */
static bool promises_json(spb_str name) {
    const char *slash = memrchr(name.ptr, '/', name.len), *bracket = memrchr(name.ptr, '(', name.len);
    const char *start =
        bracket && spb_str_ends(name, SPB_STR(")")) && (!slash || bracket > slash) ? bracket : slash;
    spb_str base = start ? spb_str_from(name, (size_t)(start - name.ptr) + 1) : name;
    if (spb_str_starts(base, SPB_STR("._"))) /* macOS keeps a file's metadata beside it under this name. */
        return false;
    for (spb_str_split(&base, '.'); base.len;) {
        spb_str part = spb_str_split(&base, '.');
        if (spb_word_in(spb_str_split(&part, ')'), "json|jsonl|ndjson"))
            return !base.len || spb_is_digit(base.ptr[0]) ||
                   spb_word_in(spb_str_split(&base, ')'), "gz|zst|xz|bz2|lz4");
    }
    return false;
}

static const char *unreadable_because(spb_framing framing) {
    if (framing == SPB_FRAMING_WIDE_TEXT)
        return "its text encoding is UTF-16 or UTF-32; save it as UTF-8, or convert it with `iconv -f UTF-16 "
               "-t UTF-8`";
    if (framing == SPB_FRAMING_OTHER_PACKING)
        return "it is packed as xz, bzip2, 7z, LZ4 or Parquet, and we read gzip, zstd, tar and zip; unpack "
               "it first";
    return framing == SPB_FRAMING_EMPTY ? "it is empty" : NULL;
}

static void start_member(filling *fill) {
    spb_source *source = fill->source;
    spb_member_stream *member = &source->member;
    spb_error error;
    spb_status status = spb_unpacker_next(source->unpacker, member, &error);
    fill->chunk->arena.failed |= status == SPB_ERR_MEMORY;
    fill->file = NULL;
    source->input_open = member->name != NULL;
    if (!member->name)
        return;
    spb_framing framing = status == SPB_OK ? spb_sniff(member->head) : SPB_FRAMING_UNKNOWN;
    bool promised =
        framing > SPB_FRAMING_PREFIXED &&
        (is_expected(source) || (framing != SPB_FRAMING_EMPTY && promises_json(spb_cstr(member->name))));
    const char *fault = status != SPB_OK                               ? error.message
                        : promised || framing == SPB_FRAMING_WIDE_TEXT ? unreadable_because(framing)
                                                                       : NULL;
    if (fault)
        add_fault(fill, member->name, 0, fault);
    bool readable = !fault && (promised || framing <= SPB_FRAMING_PREFIXED);
    fill->counters->n[readable || fault ? SPB_N_FILES : SPB_N_FILES_SKIPPED]++;
    if (!readable)
        member->name = NULL;
    source->framing = promised ? SPB_FRAMING_JSON : framing;
    source->framer = (spb_framer){0};
    source->at_end = source->after_scalar = false;
}

static void end_member(filling *fill) {
    fill->source->member.name = NULL;
    fill->chunk->bytes.len = fill->framed;
}

static void add_frame(filling *fill, const spb_frame *frame) {
    spb_source *source = fill->source;
    bool json = source->framing == SPB_FRAMING_JSON, scalar = frame->kind == SPB_FRAME_SCALAR;
    /* A run of scalars is one thing that is no trace. */
    if (scalar && !source->after_scalar && is_expected(source))
        add_fault(fill, source->member.name, frame->line,
                  "a bare string or number is no trace; records are JSON objects");
    fill->counters->n[SPB_N_RECORDS_SKIPPED] += scalar && !source->after_scalar && !is_expected(source);
    source->after_scalar = scalar;
    if (frame->kind == SPB_FRAME_RECORD) {
        if (!fill->file)
            fill->file = spb_arena_copy(&fill->chunk->arena, spb_cstr(source->member.name)).ptr;
        add_record(fill,
                   (spb_record){json ? SPB_RECORD_JSON : SPB_RECORD_PROTOBUF, frame->text, fill->file,
                                frame->line, source->member.modified ? source->member.modified : spb_now(),
                                is_expected(source)});
    } else if (!scalar) {
        bool own_words = json || frame->kind == SPB_FRAME_TOO_LARGE;
        add_fault(fill, source->member.name, frame->line,
                  own_words ? spb_frame_fault(frame->kind)
                            : "the OTLP protobuf data is truncated or damaged");
    }
}

static void frame_bytes(filling *fill) {
    spb_source *source = fill->source;
    spb_buffer *bytes = &fill->chunk->bytes;
    spb_str rest = spb_str_from(spb_buffer_view(bytes), fill->framed);
    bool json = source->framing == SPB_FRAMING_JSON;
    while (!fill->chunk->arena.failed) {
        spb_frame frame = json ? spb_frame_next(&source->framer, &rest, source->at_end)
                               : spb_frame_protobuf(source->framing, &rest, source->at_end);
        fill->framed = bytes->len - rest.len;
        if (frame.kind == SPB_FRAME_NEED_MORE)
            return;
        if (frame.kind != SPB_FRAME_END)
            add_frame(fill, &frame);
        /* Protobuf has no way to find its place again. */
        if (frame.kind == SPB_FRAME_END || (!json && frame.kind != SPB_FRAME_RECORD)) {
            end_member(fill);
            return;
        }
    }
}

static bool pad(spb_buffer *bytes) {
    char *padding = spb_buffer_reserve(bytes, SPB_JSON_PADDING);
    return padding && memset(padding, 0, SPB_JSON_PADDING);
}

static void read_bytes(filling *fill) {
    spb_source *source = fill->source;
    spb_buffer *bytes = &fill->chunk->bytes;
    /* Text that was passed over need not be kept. */
    if (!fill->chunk->count && fill->framed) {
        memmove(bytes->data, bytes->data + fill->framed, bytes->len -= fill->framed);
        fill->framed = 0;
    }
    size_t room = bytes->len < CHUNK_SIZE - CHUNK_SIZE / 4 ? CHUNK_SIZE - bytes->len : CHUNK_SIZE / 4,
           got = 0;
    char *into = spb_buffer_reserve(bytes, room + SPB_JSON_PADDING);
    spb_error error;
    spb_status status = into ? spb_unpacker_read(source->unpacker, into, room, &got, &error) : SPB_ERR_MEMORY;
    bytes->len += got;
    source->at_end = !got;
    fill->chunk->arena.failed |= status == SPB_ERR_MEMORY || !pad(bytes);
    if (status != SPB_OK && status != SPB_ERR_MEMORY) {
        add_fault(fill, source->member.name, 0, error.message);
        end_member(fill);
    }
}

static void reset_chunk(spb_chunk *chunk) {
    if (chunk->bytes.capacity > LARGEST_KEPT_BUFFER)
        spb_buffer_free(&chunk->bytes);
    spb_buffer_clear(&chunk->bytes);
    spb_arena_reset(&chunk->arena);
    *chunk = (spb_chunk){.bytes = chunk->bytes, .arena = chunk->arena};
}

spb_status spb_source_fill(spb_source *source, spb_chunk *chunk, spb_counters *counters, spb_error *error) {
    filling fill = {.source = source, .chunk = chunk, .counters = counters};
    reset_chunk(chunk);
    spb_buffer_add_str(&chunk->bytes, spb_buffer_view(&source->carry));
    chunk->arena.failed |= !pad(&chunk->bytes);
    while (!chunk->arena.failed && !chunk->last && !chunk->stalled &&
           (!chunk->count || (chunk->bytes.len < CHUNK_SIZE && chunk->count < MOST_RECORDS))) {
        if (source->member.name) {
            chunk->stalled = spb_unpacker_stalls(source->unpacker, STALL_MS);
            if (!chunk->stalled)
                read_bytes(&fill);
            if (source->member.name)
                frame_bytes(&fill);
        } else if (!source->input_open) {
            chunk->last = !try_next_input(&fill);
        } else if (!(chunk->stalled = spb_unpacker_stalls(source->unpacker, STALL_MS))) {
            start_member(&fill);
        }
    }
    spb_buffer_clear(&source->carry);
    spb_buffer_add_str(&source->carry, spb_str_from(spb_buffer_view(&chunk->bytes), fill.framed));
    if (chunk->arena.failed || chunk->bytes.status != SPB_OK || source->carry.status != SPB_OK) {
        chunk->count = 0;
        return spb_fail_memory(error);
    }
    for (uint32_t i = 0; fill.offsets && i < chunk->count; i++)
        if (chunk->records[i].kind != SPB_RECORD_FAULT)
            chunk->records[i].text.ptr = chunk->bytes.data + fill.offsets[i];
    return SPB_OK;
}
