/* What a backend's answer means, by OTLP's rules. */
#ifndef SPB_EXPORT_REPLY_H
#define SPB_EXPORT_REPLY_H

#include "base/arena.h"

typedef enum spb_outcome {
    SPB_ACCEPTED, /* But for `rejected` items. */
    SPB_RETRY,
    SPB_TOO_LARGE,  /* Halves may go through. */
    SPB_BAD_DATA,   /* A half without the bad item may go through. */
    SPB_REFUSED,    /* For good. */
    SPB_DENIED,     /* Every request would be, for its credentials. */
    SPB_MISDIRECTED /* Every request would be, for where or how it is sent. */
} spb_outcome;

typedef struct spb_reply {
    spb_outcome outcome;
    int64_t rejected;
    int64_t delay;     /* What the backend asks us to wait; -1 if it does not say. */
    bool unreachable;  /* No connection came about, so nothing arrived. */
    bool unanswered;   /* The request may have arrived, so sending it again may repeat it. */
    bool from_backend; /* Something that speaks the protocol is there. */
    bool timed_out;
    char cause[200];   /* In our words, such as "HTTP 503". */
    char message[320]; /* In the backend's. */
} spb_reply;

typedef struct spb_http_answer {
    long status;
    spb_str content_type, retry_after, body;
} spb_http_answer;

typedef struct spb_grpc_answer {
    int code;
    spb_str message, details, body; /* `details` is grpc-status-details-bin, decoded. */
} spb_grpc_answer;

void spb_read_http_answer(spb_arena *arena, const spb_http_answer *answer, spb_reply *reply);
void spb_read_grpc_answer(spb_arena *arena, const spb_grpc_answer *answer, spb_reply *reply);

/* Starts a reply for a failure that no answer describes. */
void spb_set_reply(spb_reply *reply, spb_outcome outcome, const char *cause_format, ...) SPB_PRINTF(3, 4);

#endif
