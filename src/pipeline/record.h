/* One record of an input, and telling from an input's first bytes how its records are framed. */
#ifndef SPB_PIPELINE_RECORD_H
#define SPB_PIPELINE_RECORD_H

#include "json/frame.h"

typedef enum spb_record_kind {
    SPB_RECORD_JSON,
    SPB_RECORD_PROTOBUF, /* An OTLP request. */
    SPB_RECORD_FAULT     /* The text says what is wrong at this place. */
} spb_record_kind;

typedef struct spb_record {
    spb_record_kind kind;
    spb_str text; /* JSON is followed by SPB_JSON_PADDING readable bytes. */
    const char *file;
    uint64_t line; /* 0 where lines mean nothing. */
    int64_t fallback_time;
    bool expected; /* Its file was named outright, so it is an error if it is no trace. */
} spb_record;

typedef enum spb_framing {
    SPB_FRAMING_JSON,
    SPB_FRAMING_PROTOBUF,      /* One request. */
    SPB_FRAMING_PREFIXED,      /* Requests, each after four bytes of length. */
    SPB_FRAMING_WIDE_TEXT,     /* JSON in UTF-16 or UTF-32. */
    SPB_FRAMING_OTHER_PACKING, /* Compressed or columnar in a way that we do not read. */
    SPB_FRAMING_EMPTY,
    SPB_FRAMING_UNKNOWN
} spb_framing;

spb_framing spb_sniff(spb_str head);

/* Like spb_frame_next, for the two protobuf framings. A large request comes as one frame a resource. */
spb_frame spb_frame_protobuf(spb_framing framing, spb_str *bytes, bool last);

#endif
