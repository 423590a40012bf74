/* Turns inputs into chunks of whole records, in bounded memory. For one thread at a time. */
#ifndef SPB_PIPELINE_SOURCE_H
#define SPB_PIPELINE_SOURCE_H

#include <sys/stat.h>

#include "base/list.h"
#include "model/counters.h"
#include "pipeline/record.h"
#include "pipeline/unpack.h"

/* A zeroed struct is empty. Filling it again ends the records that it held. */
typedef struct spb_chunk {
    spb_buffer bytes;
    spb_arena arena;
    spb_record *records;
    uint32_t count, capacity;
    bool stalled; /* A stream had nothing more for now. */
    bool last;
} spb_chunk;

void spb_chunk_free(spb_chunk *chunk);

typedef struct spb_source_options {
    const spb_list *paths; /* Files, folders, and "-" for standard input. */
    /* Instead of paths: one input that is open already or lies in memory. It counts as named. */
    const spb_raw_input *input;
    /* Optional. Gives whether a regular file is to be read. */
    bool (*admit)(void *context, const char *path, const struct stat *info);
    void *context;
    atomic_int_fast64_t *consumed; /* Optional: counts the bytes read, for a progress bar. */
} spb_source_options;

typedef struct spb_source spb_source;

/* NULL without memory. */
spb_source *spb_source_new(const spb_source_options *options);
void spb_source_free(spb_source *source);

/* What is wrong with an input comes as a record of kind SPB_RECORD_FAULT; this fails only for memory. */
spb_status spb_source_fill(spb_source *source, spb_chunk *chunk, spb_counters *counters, spb_error *error);

#endif
