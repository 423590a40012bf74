#include <inttypes.h>

#include "serve/drain.h"

static void add_header(spb_buffer *out, const char *name, const char *suffix, const char *help) {
    spb_buffer_printf(out, "# HELP spanbridge_%s%s %s\n# TYPE spanbridge_%s%s %s\n", name, suffix, help, name,
                      suffix, suffix[0] ? "counter" : "gauge");
}

static void add_counter(spb_buffer *out, const char *name, const char *help, int64_t value) {
    add_header(out, name, "_total", help);
    spb_buffer_printf(out, "spanbridge_%s_total %" PRId64 "\n", name, value);
}

static void add_gauge(spb_buffer *out, const char *name, const char *help, int64_t value) {
    add_header(out, name, "", help);
    spb_buffer_printf(out, "spanbridge_%s %" PRId64 "\n", name, value);
}

static void add_findings(spb_buffer *out, const spb_findings *findings) {
    int64_t withheld = 0;
    for (uint32_t i = 0; i < findings->withheld.count; i++)
        withheld += ((const spb_withheld *)findings->withheld.entries[i].value)->count;
    add_counter(out, "values_withheld", "Attributes and status messages withheld as content.", withheld);
    add_header(out, "redactions", "_total", "Secrets and personal data replaced.");
    for (int kind = 0; kind < SPB_SECRET_COUNT; kind++)
        spb_buffer_printf(out, "spanbridge_redactions_total{kind=\"%.*s\"} %" PRId64 "\n",
                          SPB_PRINT(spb_secret_name((spb_secret)kind)), findings->redactions[kind]);
}

static void add_forwarding(serve_bridge *bridge, spb_buffer *out) {
    spb_delivery_totals totals = spb_delivery_get_totals(serve_drain_delivery(bridge->drain));
    bool refusing;
    serve_usage usage = serve_spool_usage(&bridge->spool, &refusing);
    add_counter(out, "spans_delivered", "Spans that the backend accepted.", totals.accepted[SPB_TRACES]);
    add_counter(out, "spans_rejected", "Spans that the backend refused for good.",
                totals.rejected[SPB_TRACES]);
    add_counter(out, "spans_possibly_repeated", "Spans sent again for want of an answer.",
                totals.possible_repeats);
    add_counter(out, "logs_delivered", "Log records that the backend accepted.", totals.accepted[SPB_LOGS]);
    add_counter(out, "logs_rejected", "Log records that the backend refused for good.",
                totals.rejected[SPB_LOGS]);
    add_counter(out, "export_requests", "Requests to the backend.", totals.requests);
    add_counter(out, "export_retries", "Those of them that were retries.", totals.retries);
    add_gauge(out, "spool_spans", "Spans that wait for the backend.", usage.queued[SPB_TRACES]);
    add_gauge(out, "spool_held_spans", "Spans that wait for more of their trace.", usage.held);
    add_gauge(out, "spool_bytes", "The compressed size of both.", usage.bytes);
    add_gauge(out, "spool_limit_bytes", "--spool-size.", bridge->spool.limit);
    add_gauge(out, "spool_refusing", "1 while the spool or its disk is full or failing.", refusing);
}

void serve_write_metrics(serve_bridge *bridge, spb_buffer *out) {
    spb_run_result result = {0};
    serve_bridge_report(bridge, &result);
#define X(id, name, help) add_counter(out, name, help, atomic_load(&bridge->events[SERVE_N_##id]));
    SERVE_EVENTS(X)
#undef X
    for (int counter = 0; counter < SPB_COUNTER_COUNT; counter++)
        add_counter(out, spb_counter_name((spb_counter)counter), "As in the report of `spanbridge send`.",
                    result.counters.n[counter]);
    add_findings(out, &result.findings);
    if (bridge->drain)
        add_forwarding(bridge, out);
    spb_run_result_free(&result);
}
