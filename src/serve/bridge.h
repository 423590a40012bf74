/* What the parts of `serve` share. Listeners and followed files feed intakes; those write to the spool, and
 * the drain empties it into the delivery. */
#ifndef SPB_SERVE_BRIDGE_H
#define SPB_SERVE_BRIDGE_H

#include <stdatomic.h>

#include "pipeline/run.h"
#include "serve/spool.h"

typedef struct serve_options {
    const char *listen_http, *listen_grpc;
    const char *token_file, *tls_cert, *tls_key, *client_ca;
    int allow_unauthenticated;
    spb_list origins, watched;
    int64_t max_body, max_connections, connection_timeout;
    const char *spool, *rejects_file;
    int64_t spool_size, idle, hold, grace, drain_for;
    int print, with_attributes;
} serve_options;

/* The name in /metrics, and its help. */
#define SERVE_EVENTS(X)                                                                                      \
    X(ACCEPTED, "requests_accepted", "Requests answered with success.")                                      \
    X(INVALID, "requests_invalid", "Requests refused for their path, method, type or data.")                 \
    X(TOO_LARGE, "requests_too_large", "Requests refused for their size.")                                   \
    X(UNAUTHENTICATED, "requests_unauthenticated", "Requests refused for want of a token or certificate.")   \
    X(FORBIDDEN, "requests_forbidden", "Requests from web pages whose origin is not allowed.")               \
    X(UNAVAILABLE, "requests_unavailable", "Requests to be sent again, for want of room or memory.")         \
    X(BROKEN_OFF, "requests_broken_off", "Requests whose sender went away or fell silent.")                  \
    X(HELD_DROPPED, "spans_sampled_out", "Spans dropped because their trace stayed uninteresting.")          \
    X(HELD_PROMOTED, "spans_promoted", "Held spans sent because their trace turned out interesting.")        \
    X(HELD_GUARDED, "spans_guarded", "Held spans sent without what would be content in an LLM trace.")       \
    X(DAMAGED, "spool_items_damaged", "Spans and log records lost because the spool could not be unpacked.") \
    X(SPOOL_ERRORS, "spool_errors", "Changes to the spool that failed, and are tried again.")                \
    X(FILE_ERRORS, "watch_errors", "Watched files that could not be read.")

typedef enum serve_event {
#define X(id, name, help) SERVE_N_##id,
    SERVE_EVENTS(X)
#undef X
    SERVE_EVENT_COUNT
} serve_event;

typedef struct serve_bridge {
    const serve_options *options;
    spb_reporter reporter;
    spb_pipeline pipeline;
    /* Here `forced` means that a trace's root has been seen, and `has_llm` that an LLM span of it failed. */
    spb_history outcomes;

    /* Either the printer, or the other two. */
    struct serve_printer *printer;
    serve_spool spool;
    struct serve_drain *drain;

    pthread_mutex_t lock; /* Guards this group. */
    pthread_cond_t changed;
    struct serve_intake *intakes;
    int intake_count;
    spb_counters counters; /* Of what was committed. */
    int64_t complaints, complaints_since;

    atomic_bool stopping;
    atomic_int_fast64_t events[SERVE_EVENT_COUNT];
    atomic_int_fast64_t buffered; /* Bytes of request bodies in memory. */
} serve_bridge;

/* The settings must be resolved. The bridge must not move. Close it after a failure too. */
spb_status serve_bridge_open(serve_bridge *bridge, const spb_settings *settings, const serve_options *options,
                             spb_reporter reporter, spb_error *error);
void serve_bridge_close(serve_bridge *bridge);

/* Does what has become due: roots of idle runs, held spans, drawing. Call it several times a second. */
void serve_bridge_tick(serve_bridge *bridge);

/* After the last input: draws or delivers what it can. */
void serve_bridge_finish(serve_bridge *bridge);

/* Fills a zeroed result with the counters and findings so far. */
void serve_bridge_report(serve_bridge *bridge, spb_run_result *result);

static inline void serve_count(serve_bridge *bridge, serve_event event, int64_t more) {
    atomic_fetch_add(&bridge->events[event], more);
}

/* A warning, unless there have been many in the last minute: senders must not be able to flood the log. */
void serve_complain(serve_bridge *bridge, const char *format, ...) SPB_PRINTF(2, 3);

/* Prometheus's text format. */
void serve_write_metrics(serve_bridge *bridge, spb_buffer *out);

static inline spb_str serve_id_bytes(const spb_trace_id *id) {
    return (spb_str){(const char *)id->bytes, sizeof id->bytes};
}

#endif
