/* The formats that we read. Adding one is a file, and a row in table.c. */
#ifndef SPB_FORMATS_FORMAT_H
#define SPB_FORMATS_FORMAT_H

#include "base/table.h"
#include "genai/mapping.h"

/* The reading of one record. */
typedef struct spb_reading {
    spb_workspace *work;
    spb_arena *arena; /* The workspace's. */
    const struct spb_format *format;
    int64_t fallback_time;   /* The file's modification time, or the time of arrival. */
    spb_trace *first, *last; /* What has been read, linked by `next`. */
    spb_table fragments;
    spb_error *error;
    /* For a record that holds many traces or spans: those that were unreadable while the rest went
     * through. `error` describes the first. */
    uint32_t broken_parts;
} spb_reading;

typedef struct spb_format {
    const char *name, *description;
    /* Decides from the record's keys, cheaply. The record is an object. */
    bool (*recognises)(const struct spb_format *format, const spb_value *record);
    /* Adds traces to the reading. On failure they are all discarded. Running out of memory need not be
     * reported; the arena remembers it. */
    spb_status (*read)(spb_reading *reading, const spb_value *record);
    /* Optional. Runs once on each assembled fragment, to turn pieces into spans and to add a root. It gives
     * each span that it makes an origin. */
    void (*finish)(spb_workspace *work, spb_trace *trace);
} spb_format;

/* In the order in which they are tried; NULL past the last. */
const spb_format *spb_format_at(size_t index);
const spb_format *spb_format_named(spb_str name);
/* Adds the formats' names, with commas between them. */
void spb_list_formats(spb_buffer *out);

/* Reads a record with reading->format, or with the one that recognises it if that is NULL.
 * SPB_ERR_FORMAT means that it is no trace. */
spb_status spb_read_record(spb_reading *reading, const spb_value *record);

#endif
