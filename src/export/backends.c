#include "export/backends.h"

#include "base/time.h"
#include "export/target.h"

#define MIB (INT64_C(1) << 20)

static const spb_backend backends[] = {
    {.name = "collector", .request_bytes = 4 * MIB},
    {.name = "jaeger",
     .request_bytes = 4 * MIB,
     .content_form = SPB_FORM_JSON_STRING,
     .oldest = 72 * SPB_HOUR,
     .oldest_remedy = "max_span_age, with Elasticsearch storage"},
    {.name = "tempo",
     .endpoints = "tempo-*.grafana.net/*",
     .auth = "X-Scope-OrgID",
     .request_bytes = 4 * MIB,
     .string_bytes = 2048,
     .oldest = 2 * SPB_MINUTE,
     .oldest_remedy = "ingestion_time_range_slack"},
    {.name = "honeycomb",
     .endpoints = "api.honeycomb.io/*|api.*.honeycomb.io/*",
     .auth = "x-honeycomb-team",
     .request_bytes = 20 * MIB,
     .string_bytes = 65535,
     .content_form = SPB_FORM_JSON_STRING,
     .oldest = 60 * SPB_DAY},
    {.name = "datadog",
     .endpoints = "*.datadoghq.com/*|*.datadoghq.eu/*|*.ddog-gov.com/*",
     .auth = "dd-api-key",
     .fixed_header = "dd-otlp-source=llmobs",
     .request_bytes = 3200000,
     .content_form = SPB_FORM_JSON_STRING,
     .oldest = 24 * SPB_HOUR},
    {.name = "newrelic",
     .endpoints = "*.nr-data.net/*",
     .auth = "api-key",
     .request_bytes = 1000000,
     .value_length = 4095,
     .content_form = SPB_FORM_JSON_STRING,
     .oldest = 24 * SPB_HOUR},
    {.name = "xray",
     .endpoints = "xray.*.amazonaws.com/*|xray.*.amazonaws.com.cn/*",
     .auth = "SigV4",
     .request_bytes = 5000000,
     .request_spans = 10000,
     .span_bytes = 200000,
     .content_form = SPB_FORM_JSON_STRING,
     .oldest = 14 * SPB_DAY,
     .aws_service = "xray"},
    {.name = "google",
     .endpoints = "telemetry.googleapis.com/*",
     .auth = "Authorization: Bearer",
     .request_spans = 500, /* It takes 8,192 attributes under one resource. */
     .string_bytes = 65536,
     .content_form = SPB_FORM_JSON_STRING,
     .oldest = 14 * SPB_DAY},
    {.name = "elastic",
     .endpoints = "*.apm.*.cloud.es.io/*|*.apm.*.elastic-cloud.com/*|*.apm.*.elastic.cloud/*",
     .auth = "Authorization: ApiKey",
     .value_length = 1024,
     .content_form = SPB_FORM_JSON_STRING},
    {.name = "langfuse",
     .endpoints = "*.langfuse.com/*|*/api/public/otel*",
     .path = "/api/public/otel/v1/traces",
     .auth = "Authorization: Basic",
     .fixed_header = "x-langfuse-ingestion-version=4",
     .request_bytes = 5000000,
     .content_form = SPB_FORM_JSON_STRING},
    {.name = "langsmith",
     .endpoints = "*.smith.langchain.com/*",
     .path = "/otel/v1/traces",
     .auth = "x-api-key",
     .content_form = SPB_FORM_JSON_STRING,
     .oldest = 24 * SPB_HOUR},
    {.name = "phoenix",
     .endpoints = "app.phoenix.arize.com/*",
     .auth = "Authorization: Bearer",
     .request_bytes = 4 * MIB,
     .request_spans = 1000,
     .content_form = SPB_FORM_JSON_STRING},
    {.name = "mlflow",
     .auth = "x-mlflow-experiment-id",
     .known_by_auth = true,
     .request_spans = 200,
     .timeout = 60 * SPB_SECOND},
    {.name = "signoz",
     .endpoints = "ingest.*.signoz.cloud/*",
     .auth = "signoz-ingestion-key",
     .request_bytes = 16000000,
     .content_form = SPB_FORM_JSON_STRING,
     .oldest = 15 * SPB_DAY},
    {.name = "dynatrace",
     .endpoints = "*.live.dynatrace.com/*",
     .path = "/api/v2/otlp/v1/traces",
     .auth = "Authorization: Api-Token",
     .request_bytes = 8000000,
     .content_form = SPB_FORM_JSON_STRING,
     .oldest = 60 * SPB_MINUTE},
    {.name = "sumologic",
     .endpoints = "*.sumologic.com/*",
     .content_form = SPB_FORM_JSON_STRING,
     .oldest = 24 * SPB_HOUR},
    {.name = "logfire",
     .endpoints = "logfire-*.pydantic.dev/*",
     .auth = "Authorization",
     .content_form = SPB_FORM_JSON_STRING,
     .oldest = 24 * SPB_HOUR},
};

const spb_backend *spb_backend_at(size_t index) {
    return index < SPB_COUNT(backends) ? &backends[index] : NULL;
}

const spb_backend *spb_backend_named(spb_str name) {
    for (size_t i = 0; i < SPB_COUNT(backends); i++)
        if (spb_str_ieq(name, spb_cstr(backends[i].name)))
            return &backends[i];
    return NULL;
}

const spb_backend *spb_backend_of_endpoint(spb_str endpoint, const spb_list *headers) {
    spb_url url = spb_split_url(endpoint);
    spb_str_strip(&url.path, SPB_STR("/"));
    for (size_t i = 0; i < SPB_COUNT(backends); i++) {
        if (backends[i].known_by_auth && spb_list_find(headers, spb_cstr(backends[i].auth)))
            return &backends[i];
        for (spb_str globs = spb_cstr(backends[i].endpoints); globs.len;) {
            spb_str path_glob = spb_str_split(&globs, '|'), host_glob = spb_str_split(&path_glob, '/');
            if (spb_glob_match(host_glob, url.host) && spb_glob_match(path_glob, url.path))
                return &backends[i];
        }
    }
    return NULL;
}
