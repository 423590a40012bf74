/* The options that several commands share. */
#include "cli/command.h"

#define MAPPING(field) &cli_settings.mapping.field
#define POLICY(field) &cli_settings.policy.field
#define EXPORT(field) &cli_settings.export.field

static const char *set_shard(const cli_option *option, const char *value) {
    spb_policy_options *policy = option->target;
    spb_str count = spb_cstr(value), index = spb_str_split(&count, '/');
    bool valid = spb_parse_int(index, &policy->shard) && spb_parse_int(count, &policy->shard_count) &&
                 policy->shard >= 1 && policy->shard <= policy->shard_count;
    return valid ? NULL : "K/N, with K from 1 to N";
}

static const char *set_rate(const cli_option *option, const char *value) {
    spb_export_options *export = option->target;
    spb_str unit;
    bool valid = spb_parse_quantity(spb_cstr(value), &export->rate, &unit) && export->rate >= 0.001;
    unit.len -= spb_str_ends(unit, SPB_STR("/s")) ? 2 : 0;
    export->rate_in_requests = spb_word_in(unit, "requests|request|req|r|rps");
    return valid && (!unit.len || export->rate_in_requests || spb_word_in(unit, "spans|span"))
               ? NULL
               : "a number a second, such as 5000, 5000spans or 10requests";
}

/* Turning capture off wins wherever it stands, so that a wrapper script can insist on it. */
static const char *allow_capture(const cli_option *option, const char *value) {
    return *(int *)option->target == 0 ? NULL : cli_set_on(option, value);
}

static const cli_option input_rows[] = {
    {"format", "NAME", cli_set_text, &cli_settings.format,
     "Read every record as this format, instead of recognising each."},
    {"map", "FILE", cli_set_text, &cli_settings.map_file,
     "Read home-made JSON as this mapping file describes it."},
    {"jobs", "N", cli_set_count, &cli_settings.jobs, "Threads that read and convert (default: all cores).",
     'j'},
    {"assembly-window", "SIZE", cli_set_size, &cli_settings.assembly_window,
     "Memory for joining traces that are spread over records (default: 24MiB)."},
    {0},
};
const cli_group cli_input_options = {"Input", input_rows};

static const cli_option selection_rows[] = {
    {"id", "ID", cli_add_text, POLICY(ids), "Only this trace, by its source id or its OTLP id. May repeat."},
    {"where", "TEST", cli_add_text, POLICY(conditions),
     "Only traces with a span that passes: KEY, KEY=GLOB, KEY>N and the like; KEY!=GLOB means that none has "
     "the value. May repeat."},
    {"since", "TIME", cli_set_time, POLICY(since), "Only traces that start at or after this time."},
    {"until", "TIME", cli_set_time, POLICY(until), "Only traces that start before this time."},
    {"max-age", "DURATION", cli_set_duration, POLICY(max_age), "Only traces younger than this, such as 90d."},
    {"shard", "K/N", set_shard, &cli_settings.policy,
     "Only the K-th of N shares of the traces, counting from 1."},
    {0},
};
const cli_group cli_selection_options = {"Selecting traces", selection_rows};

static const cli_option mapping_rows[] = {
    {"service-name", "NAME", cli_set_text, &cli_settings.service_name,
     "The service.name (default: the record's example or feature)."},
    {"resource", "KEY=VALUE", cli_add_pair, POLICY(resource), "A resource attribute. May repeat."},
    {"namespace", "NAME", cli_set_text, &cli_settings.site_namespace,
     "The prefix of attributes that the conventions have no name for (default: site)."},
    {"provider", "NAME", cli_set_text, MAPPING(provider),
     "The gen_ai.provider.name of model calls that have none."},
    {"names", "convention|source|generic", cli_set_choice, MAPPING(names),
     "Name spans by the convention (default), as the source does, or with none of the source's words."},
    {"semconv", "1.41|genai-0.1", cli_set_choice, MAPPING(semconv),
     "The release of the conventions (default: 1.41)."},
    {"events", "span|logs", cli_set_choice, &cli_settings.events_as_logs,
     "Evaluation results as span events (default), or as log records too."},
    {"results", "PATH", cli_add_text, POLICY(result_paths),
     "Join evaluation result files to the traces of the same commit, example and model. May repeat."},
    {"id-salt", "TEXT", cli_set_text, POLICY(id_salt),
     "Change all ids, to send the same traces again as new ones."},
    {"shift-to", "TIME", cli_set_time, POLICY(shift_to),
     "Move each trace so that it ends at this time, such as now."},
    {"backend", "NAME", cli_set_text, &cli_settings.backend,
     "Apply this backend's protocol, path and limits; see `spanbridge backends`."},
    {0},
};
const cli_group cli_mapping_options = {"Mapping", mapping_rows};

static const cli_option content_rows[] = {
    {"capture-content", NULL, allow_capture, POLICY(capture_content),
     "Let prompts, completions and all other content leave."},
    {"no-capture-content", NULL, cli_set_off, POLICY(capture_content),
     "Withhold content, whatever the variables or other flags say."},
    {"content-form", "structured|json-string", cli_set_choice, POLICY(content_form),
     "How structured content is sent (default: structured)."},
    {"keep", "GLOB", cli_add_text, POLICY(keep),
     "Treat unknown keys that match as metadata. Known content takes its exact name. May repeat."},
    {"drop", "GLOB", cli_add_text, POLICY(drop), "Treat keys that match as content. May repeat."},
    {"redact", "REGEX", cli_add_text, POLICY(redact_patterns),
     "Also redact what this PCRE2 pattern matches. May repeat."},
    {"no-redact", "KIND", cli_add_text, POLICY(unredacted_kinds),
     "Leave one kind as it is: email, card, iban, ssn, phone, url_password, bearer, jwt, private_key, "
     "api_key, secret, or all. May repeat."},
    {"redact-key-file", "FILE", cli_set_text, POLICY(redact_key_file),
     "Add a keyed hash to each redaction, so that equal values can be joined."},
    {"blob-root", "DIR", cli_set_text, POLICY(blob_root),
     "Under capture, read blob:// references from this folder."},
    {"content-dir", "DIR", cli_set_text, POLICY(content_dir),
     "Under capture, write messages to files here, and send references."},
    {"max-value-length", "N", cli_set_limit, POLICY(limits.value_length),
     "Cut strings in attributes to this many characters."},
    {"max-attributes", "N", cli_set_limit, POLICY(limits.attributes), "Attributes on a span (default: 128)."},
    {0},
};
const cli_group cli_content_options = {"Content and redaction", content_rows};

static const cli_option sampling_rows[] = {
    {"sample", "SHARE", cli_set_share, POLICY(sample),
     "Keep this share of the traces, and every interesting one."},
    {"content-sample", "SHARE", cli_set_share, POLICY(content_sample),
     "Under capture, keep the content of this share only, and of every interesting trace."},
    {"keep-slower-than", "DURATION", cli_set_duration, POLICY(keep_slower_than),
     "A trace that takes longer is interesting."},
    {"keep-costlier-than", "USD", cli_set_amount, POLICY(keep_costlier_than),
     "A trace that costs more is interesting."},
    {0},
};
const cli_group cli_sampling_options = {"Sampling", sampling_rows};

static const cli_option export_rows[] = {
    {"endpoint", "URL", cli_set_text, EXPORT(endpoint),
     "Where to send (default: http://localhost:4318, or :4317 for gRPC)."},
    {"protocol", SPB_PROTOCOL_NAMES, cli_set_choice, EXPORT(protocol),
     "How to send (default: http/protobuf)."},
    {"compression", SPB_COMPRESSION_NAMES, cli_set_choice, EXPORT(compression),
     "Of requests (default: none)."},
    {"header", "NAME=VALUE", cli_add_pair, EXPORT(headers), "A header for each request. May repeat.", 'H'},
    {"header-file", "NAME=FILE", cli_add_pair, EXPORT(header_files),
     "A header whose value is in a file. May repeat."},
    {"bearer-token-file", "FILE", cli_set_text, EXPORT(bearer_token_file),
     "A bearer token, read again for each request."},
    {"aws-sigv4", "REGION[:SERVICE]", cli_set_text, EXPORT(aws_sigv4),
     "Sign requests with the AWS_* credentials (default service: xray)."},
    {"ca-cert", "FILE", cli_set_text, EXPORT(ca_file), "Trust these certificates instead of the system's."},
    {"client-cert", "FILE", cli_set_text, EXPORT(client_cert_file), "A client certificate, for mTLS."},
    {"client-key", "FILE", cli_set_text, EXPORT(client_key_file), "Its key."},
    {"insecure", NULL, cli_set_on, EXPORT(insecure), "No TLS for a gRPC endpoint without a scheme."},
    {"timeout", "DURATION", cli_set_duration, EXPORT(timeout), "For one request (default: 10s; 0 is none)."},
    {"retry-for", "DURATION", cli_set_duration, EXPORT(retry_for),
     "Give up once nothing was accepted for this long (default: 5m, or 10s until the first answer)."},
    {"concurrency", "N", cli_set_count, EXPORT(concurrency), "The most requests in flight (default: 16)."},
    {"batch-size", "SIZE", cli_set_size, EXPORT(batch_bytes),
     "The size that requests aim at (default: 1.25MiB)."},
    {"batch-spans", "N", cli_set_count, EXPORT(batch_spans), "The most spans in a request."},
    {"max-request-size", "SIZE", cli_set_size, EXPORT(max_request_bytes),
     "No request is larger, before compression (default: 4MiB)."},
    {"max-response-size", "SIZE", cli_set_size, EXPORT(max_response_bytes),
     "No answer may be larger (default: 4MiB)."},
    {"rate", "N[spans|requests]", set_rate, &cli_settings.export, "Send at most this many a second."},
    {"send-old", NULL, cli_set_on, &cli_settings.send_old,
     "Send spans that the backend would drop or hide for their age."},
    {0},
};
const cli_group cli_export_options = {"Backend", export_rows};

static const cli_option general_rows[] = {
    {"quiet", NULL, cli_set_on, &cli_quiet, "Print problems only: no progress, notes or summary.", 'q'},
    {"help", NULL, cli_set_on, &cli_wants_help, "Print this help.", 'h'},
    {0},
};
const cli_group cli_general_options = {"General", general_rows};
