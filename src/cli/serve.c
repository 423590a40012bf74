/* spanbridge serve */
#include <signal.h>
#include <stdlib.h>

#include "base/time.h"
#include "cli/console.h"
#include "cli/summary.h"
#include "export/transport.h"
#include "serve/drain.h"
#include "serve/follow.h"
#include "serve/listener.h"

#define TICK (100 * SPB_MILLISECOND)
#define TIME_FOR_REQUESTS (10 * SPB_SECOND)
#define LARGEST_BODY ((int64_t)SPB_MAX_RECORD_SIZE)

enum {
    TICKS_BETWEEN_NOTES = 20,
    MOST_NOTED_KEYS = 50
};

static serve_options options = {.listen_http = "127.0.0.1:4318",
                                .max_body = 64 << 20,
                                .max_connections = 512,
                                .connection_timeout = SPB_MINUTE,
                                .spool_size = 1 << 30,
                                .idle = SPB_MINUTE,
                                .hold = 5 * SPB_MINUTE,
                                .grace = 6 * SPB_SECOND,
                                .drain_for = 5 * SPB_SECOND};

typedef struct service {
    serve_guard guard;
    serve_bridge bridge;
    serve_http *http;
    serve_grpc *grpc;
    serve_follower *follower;
    spb_arena arena;
    spb_table noted_keys;
} service;

static bool has_endpoint(void) {
    return cli_settings.export.endpoint || spb_cstr(getenv("OTEL_EXPORTER_OTLP_ENDPOINT")).len ||
           spb_cstr(getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")).len;
}

static spb_status check_call(spb_error *error) {
    if (cli_operands.count)
        return spb_fail(error, SPB_ERR_CONFIG,
                        "serve takes no INPUT; --watch PATH follows a file or a folder");
    if (options.print ? cli_settings.export.endpoint != NULL : !has_endpoint())
        return spb_fail(error, SPB_ERR_CONFIG,
                        "give one of --endpoint URL, to forward traces, and --print, to draw them here");
    if (cli_settings.policy.shift_to)
        return spb_fail(error, SPB_ERR_CONFIG,
                        "--shift-to would end every live trace at one moment, so serve does not take it; "
                        "`spanbridge send --shift-to now` moves old traces to the present");
    if (options.max_body > LARGEST_BODY || options.max_connections > INT32_MAX ||
        options.connection_timeout > SPB_DAY)
        return spb_fail(
            error, SPB_ERR_CONFIG,
            "--max-body-size is at most 256MiB, --connection-timeout 1d, and --max-connections 2^31");
    if (!options.listen_grpc) {
#ifdef SPB_WITH_GRPC
        options.listen_grpc = "127.0.0.1:4317";
#else
        options.listen_grpc = "off";
        spb_say(&cli_reporter, SPB_NOTE, SPB_WITHOUT_GRPC ", so it listens for HTTP only");
#endif
    }
    cli_settings.sends = !options.print;
    cli_settings.ignore_capture_variables = true;
    cli_settings.export.persistent = true;
    return spb_settings_resolve(&cli_settings, &cli_reporter, error);
}

/* Also under --quiet, since with port 0 nothing else tells. */
static void announce(const service *self) {
    const char *scheme = options.tls_cert ? "https" : "http";
    char text[SERVE_ADDRESS_TEXT];
    spb_buffer out = {0};
    if (self->grpc)
        spb_buffer_printf(&out, "spanbridge: listening for gRPC on %s://%s\n", scheme,
                          serve_address_text(text, &self->guard.grpc));
    if (self->http)
        spb_buffer_printf(&out, "spanbridge: listening for HTTP on %s://%s\n", scheme,
                          serve_address_text(text, &self->guard.http));
    spb_buffer_printf(&out, "spanbridge: ready; content is %s\n",
                      cli_settings.policy.capture_content ? "captured" : "withheld");
    cli_say_lines(spb_buffer_view(&out));
    spb_buffer_free(&out);
}

static spb_status start(service *self, spb_error *error) {
    serve_bridge *bridge = &self->bridge;
    SPB_TRY(serve_bridge_open(bridge, &cli_settings, &options, cli_reporter, error));
    if (self->guard.http.any.sa_family)
        SPB_TRY(serve_http_start(bridge, &self->guard, &self->http, error));
    if (self->guard.grpc.any.sa_family)
        SPB_TRY(serve_grpc_start(bridge, &self->guard, &self->grpc, error));
    if (options.watched.count)
        SPB_TRY(serve_follower_start(bridge, &self->follower, error));
    if (bridge->drain)
        spb_say(&cli_reporter, SPB_NOTE, "forwarding to %s through %s",
                spb_delivery_target(serve_drain_delivery(bridge->drain))->shown, bridge->spool.path.data);
    announce(self);
    return SPB_OK;
}

/* The closing summary may be months away, so each key is also named when it is first withheld. */
static void note_withheld_keys(service *self) {
    spb_run_result result = {0};
    serve_bridge_report(&self->bridge, &result);
    for (uint32_t i = 0; i < result.findings.withheld.count && self->noted_keys.count < MOST_NOTED_KEYS;
         i++) {
        const spb_table_entry *entry = &result.findings.withheld.entries[i];
        if (spb_table_find(&self->noted_keys, entry->key))
            continue;
        spb_table_count(&self->noted_keys, &self->arena, entry->key, 1);
        spb_say(&cli_reporter, SPB_NOTE, "withholding %s; %s lets it through", entry->key.ptr,
                ((const spb_withheld *)entry->value)->unknown ? "--keep or --capture-content"
                                                              : "--capture-content");
    }
    spb_run_result_free(&result);
}

static void serve_until_signalled(service *self, const sigset_t *signals) {
    for (unsigned tick = 1; sigtimedwait(signals, NULL, &(struct timespec){0, TICK}) < 0; tick++) {
        serve_bridge_tick(&self->bridge);
        if (tick % TICKS_BETWEEN_NOTES == 0 && !cli_quiet && self->noted_keys.count < MOST_NOTED_KEYS)
            note_withheld_keys(self);
    }
    /* A second signal ends the process, which loses nothing that was acknowledged. */
    pthread_sigmask(SIG_UNBLOCK, signals, NULL);
}

static void stop_inputs(service *self) {
    int64_t deadline = spb_ticks() + TIME_FOR_REQUESTS;
    atomic_store(&self->bridge.stopping, true);
    serve_grpc_stop(self->grpc, deadline);
    serve_http_stop(self->http, deadline);
    serve_follower_stop(self->follower);
}

static void summarise(serve_bridge *bridge) {
    spb_run_result result = {0};
    serve_bridge_report(bridge, &result);
    /* Parts that come apart are the rule here, and the held ones rejoin their trace. */
    result.counters.n[SPB_N_SPANS_LATE] = result.counters.n[SPB_N_SPANS_LATE_INTERESTING] = 0;
    if (bridge->drain)
        result.counters.n[SPB_N_SPANS_NOT_SAMPLED] = atomic_load(&bridge->events[SERVE_N_HELD_DROPPED]);
    cli_print_summary(&result, NULL);
    spb_run_result_free(&result);
    if (!bridge->drain)
        return;
    spb_delivery_totals totals = spb_delivery_get_totals(serve_drain_delivery(bridge->drain));
    serve_usage usage = serve_spool_usage(&bridge->spool, NULL);
    int64_t left = usage.queued[SPB_TRACES] + usage.held;
    spb_say(&cli_reporter, left || totals.rejected[SPB_TRACES] ? SPB_WARNING : SPB_NOTE,
            "spans: %lld delivered, %lld rejected, and %lld left in the spool for the next start",
            (long long)totals.accepted[SPB_TRACES], (long long)totals.rejected[SPB_TRACES], (long long)left);
}

static int run(void) {
    service self = {0};
    spb_error error;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    /* A reader that has gone and a limit on file size must be failed writes, not the end. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    bool started = check_call(&error) == SPB_OK &&
                   serve_guard_open(&self.guard, &options, &cli_settings, &error) == SPB_OK &&
                   start(&self, &error) == SPB_OK;
    if (started)
        serve_until_signalled(&self, &signals);
    stop_inputs(&self);
    if (started) {
        serve_bridge_finish(&self.bridge);
        summarise(&self.bridge);
    }
    serve_bridge_close(&self.bridge);
    serve_guard_close(&self.guard);
    spb_arena_free(&self.arena);
    return started ? CLI_OK : cli_fail(&error);
}

static const cli_option input_rows[] = {
    {"listen-http", "ADDRESS", cli_set_text, &options.listen_http,
     "HOST:PORT for OTLP/HTTP, records, feedback and metrics, or off (default: 127.0.0.1:4318; port 0 picks "
     "one)."},
    {"listen-grpc", "ADDRESS", cli_set_text, &options.listen_grpc,
     "HOST:PORT for OTLP/gRPC, or off (default: 127.0.0.1:4317)."},
    {"watch", "PATH", cli_add_text, &options.watched,
     "Follow this file, or the files in this folder. May repeat."},
    {"print", NULL, cli_set_on, &options.print, "Draw the traces here, instead of forwarding them."},
    {"attributes", NULL, cli_set_on, &options.with_attributes, "With --print, list each span's attributes.",
     'a'},
    {"idle", "DURATION", cli_set_duration, &options.idle,
     "Send the root of step lines that have paused for this long (default: 1m)."},
    {0},
};
static const cli_group input_options = {"Serving", input_rows};

static const cli_option spool_rows[] = {
    {"spool", "DIR", cli_set_text, &options.spool,
     "Where spans wait (default: $XDG_STATE_HOME/spanbridge/spool)."},
    {"spool-size", "SIZE", cli_set_size, &options.spool_size,
     "Refuse more once the waiting spans, compressed, take this much (default: 1GiB)."},
    {"hold", "DURATION", cli_set_duration, &options.hold,
     "How long spans wait for their trace to turn out interesting, or to end (default: 5m)."},
    {"grace", "DURATION", cli_set_duration, &options.grace,
     "How long after a trace's root an LLM span may still come (default: 6s)."},
    {"drain-for", "DURATION", cli_set_duration, &options.drain_for,
     "On SIGTERM, deliver for at most this long (default: 5s)."},
    {"rejects", "FILE", cli_set_text, &options.rejects_file,
     "Append refused spans here, to be sent again (default: rejected.jsonl beside the spool)."},
    {0},
};
static const cli_group spool_options = {"Spool", spool_rows};

static const cli_option guard_rows[] = {
    {"token-file", "FILE", cli_set_text, &options.token_file, "Senders must present this bearer token."},
    {"tls-cert", "FILE", cli_set_text, &options.tls_cert, "Listen with TLS, under this certificate."},
    {"tls-key", "FILE", cli_set_text, &options.tls_key, "Its key."},
    {"tls-client-ca", "FILE", cli_set_text, &options.client_ca,
     "Senders must present a certificate that this one has signed."},
    {"allow-unauthenticated", NULL, cli_set_on, &options.allow_unauthenticated,
     "Listen beyond loopback with neither a token nor client certificates."},
    {"allow-origin", "GLOB", cli_add_text, &options.origins,
     "Take requests from web pages of this origin, such as https://app.example.com. May repeat."},
    {"max-body-size", "SIZE", cli_set_size, &options.max_body,
     "Of a request, before and after inflating (default: 64MiB)."},
    {"max-connections", "N", cli_set_count, &options.max_connections,
     "Open HTTP connections (default: 512)."},
    {"connection-timeout", "DURATION", cli_set_duration, &options.connection_timeout,
     "Close a connection that is silent for this long (default: 1m)."},
    {0},
};
static const cli_group guard_options = {"Guards", guard_rows};

const cli_command cli_serve = {
    .name = "serve",
    .operands = "",
    .summary = "Take live traces from sockets and files, and forward or draw them.",
    .description =
        "Takes OTLP over gRPC and HTTP, records in any format that we read, and growing files. What it "
        "has acknowledged has passed the policy and is in the spool, until the backend has it.",
    .groups = {&input_options, &cli_export_options, &spool_options, &guard_options, &cli_input_options,
               &cli_selection_options, &cli_mapping_options, &cli_content_options, &cli_sampling_options,
               &cli_general_options},
    .run = run,
};
