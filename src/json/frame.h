/* Finds the records in a stream of JSON without parsing them: one value, values laid end to end, JSON
 * Lines, or arrays of records. After a broken record it finds the next good one. */
#ifndef SPB_JSON_FRAME_H
#define SPB_JSON_FRAME_H

#include "base/str.h"

#define SPB_MAX_RECORD_SIZE ((size_t)256 << 20)

typedef enum spb_frame_kind {
    SPB_FRAME_RECORD,    /* An object whose brackets balance. */
    SPB_FRAME_SCALAR,    /* A string, number or literal where a record should be. */
    SPB_FRAME_NEED_MORE, /* Call again with the rest of the text and more after it. */
    SPB_FRAME_END,
    /* The others are broken input. */
    SPB_FRAME_NOT_JSON,
    SPB_FRAME_CUT_SHORT,
    SPB_FRAME_OPEN_STRING,
    SPB_FRAME_OPEN_ARRAY,
    SPB_FRAME_TOO_DEEP,
    SPB_FRAME_TOO_LARGE
} spb_frame_kind;

typedef struct spb_frame {
    spb_frame_kind kind;
    spb_str text;  /* Of a record. */
    uint64_t line; /* Where the record starts or the fault lies, from 1. */
} spb_frame;

/* Where the scan of one record stands, so that more text continues it instead of restarting it. */
typedef struct spb_record_scan {
    size_t at;
    uint64_t lines;
    int64_t depth;
    uint64_t curly; /* A bit for each of the first 64 levels. */
    bool mismatched, in_string;
    uint64_t escaped; /* 1 if the next byte follows a backslash. */
} spb_record_scan;

/* A zeroed struct stands at the start of a stream. */
typedef struct spb_framer {
    uint64_t lines;       /* Line ends passed. */
    uint64_t open_arrays; /* Around the records. */
    size_t column;        /* Bytes passed on this line. */
    size_t record_column; /* Where the last record that began a line did so. */
    bool line_has_text;
    bool recovering;    /* Passing over the rest of something broken. */
    bool passing_large; /* Passing over a record above the limit. */
    spb_record_scan scan;
} spb_framer;

/* Takes the next frame off the front of `text`. `last` says that nothing follows the text. Up to 64 bytes
 * past its end must be readable. */
spb_frame spb_frame_next(spb_framer *framer, spb_str *text, bool last);

/* What is wrong, and what to do, for a kind of broken input. */
const char *spb_frame_fault(spb_frame_kind kind);

#endif
