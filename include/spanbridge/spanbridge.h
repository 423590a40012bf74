/* Records the steps of an LLM application, and exports them as OpenTelemetry spans.
 *
 * Text is NUL-terminated UTF-8, and is copied before a call returns; bad bytes become U+FFFD. A NULL handle
 * or text makes a call do nothing. Exporters and steps may be used from any thread. Only flush and close
 * wait for the network. The library never prints, exits or touches a signal handler. */
#ifndef SPANBRIDGE_SPANBRIDGE_H
#define SPANBRIDGE_SPANBRIDGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <spanbridge/status.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPB_API __attribute__((visibility("default")))

typedef struct spb_config spb_config;
typedef struct spb_exporter spb_exporter;
typedef struct spb_step spb_step;

/* Both give static text. */
SPB_API const char *spb_version(void);
SPB_API const char *spb_status_text(spb_status status);

/* ---- Configuration, for one thread at a time. What is set here beats the OTEL_* variables. A bad value,
 * or a lack of memory, is reported by spb_exporter_open. */

typedef enum spb_export_protocol {
    SPB_PROTOCOL_HTTP_PROTOBUF,
    SPB_PROTOCOL_GRPC,
    SPB_PROTOCOL_HTTP_JSON
} spb_export_protocol;

typedef enum spb_log_level {
    SPB_LOG_NOTE,
    SPB_LOG_WARNING,
    SPB_LOG_ERROR
} spb_log_level;

/* Called from any thread, also from several at once, with one printable line that lasts for the call. It
 * must not call this library. */
typedef void spb_log_function(void *context, spb_log_level level, const char *text);

/* NULL without memory. Check it: a NULL configuration opens an exporter from the variables alone. */
SPB_API spb_config *spb_config_new(void);
SPB_API void spb_config_free(spb_config *config);

SPB_API void spb_config_set_log(spb_config *config, spb_log_function *log, void *context);
SPB_API void spb_config_ignore_variables(spb_config *config);

SPB_API void spb_config_set_endpoint(spb_config *config, const char *url);
SPB_API void spb_config_set_protocol(spb_config *config, spb_export_protocol protocol);
/* A name that `spanbridge backends` lists. */
SPB_API void spb_config_set_backend(spb_config *config, const char *name);
SPB_API void spb_config_set_gzip(spb_config *config, bool gzip);
SPB_API void spb_config_add_header(spb_config *config, const char *name, const char *value);
/* The file is read again for each request. */
SPB_API void spb_config_set_bearer_token_file(spb_config *config, const char *path);
/* Paths of PEM files. Any may be NULL. */
SPB_API void spb_config_set_tls(spb_config *config, const char *ca, const char *certificate, const char *key);
/* For one request; 0 is no limit. */
SPB_API void spb_config_set_timeout(spb_config *config, int64_t milliseconds);

/* The queue is full when it holds either amount. 0 leaves one as it is. */
SPB_API void spb_config_set_queue(spb_config *config, int64_t steps, int64_t bytes);
/* The longest that an ended step waits for others to share its request. */
SPB_API void spb_config_set_delay(spb_config *config, int64_t milliseconds);
SPB_API void spb_config_set_batch_spans(spb_config *config, int64_t spans);

SPB_API void spb_config_set_service_name(spb_config *config, const char *name);
SPB_API void spb_config_add_resource(spb_config *config, const char *key, const char *value);
/* The prefix of attributes that the conventions have no name for. */
SPB_API void spb_config_set_namespace(spb_config *config, const char *name);
/* A mapping file that describes all submitted JSON. */
SPB_API void spb_config_set_map_file(spb_config *config, const char *path);

/* Lets messages, arguments, results and error text leave. By default they do not. */
SPB_API void spb_config_set_capture_content(spb_config *config, bool capture);
/* Attributes whose keys match are metadata, or content. */
SPB_API void spb_config_keep(spb_config *config, const char *glob);
SPB_API void spb_config_drop(spb_config *config, const char *glob);
/* Also redacts what this PCRE2 pattern matches. */
SPB_API void spb_config_redact(spb_config *config, const char *pattern);
/* Keeps this share of the traces, from 0 to 1, and every interesting one. */
SPB_API void spb_config_set_sample(spb_config *config, double share);

/* ---- The exporter. In a child of fork, an inherited one sends nothing and counts the child's steps as
 * dropped; the child opens its own. */

/* `config` may be NULL, and is not needed afterwards. On failure `*exporter` is NULL, and `message`, unless
 * it is NULL, says what to do. Nothing goes on the network yet. */
SPB_API spb_status spb_exporter_open(const spb_config *config, spb_exporter **exporter, char *message,
                                     size_t message_size);

/* Queues a copy of records in any format that `spanbridge send` reads. They are parsed later, so a broken
 * one shows in the log and as SPB_COUNT_RECORDS_UNREADABLE. SPB_ERR_LIMIT means that the queue has no room.
 */
SPB_API spb_status spb_exporter_submit(spb_exporter *exporter, const char *json, size_t size);

/* Waits until the backend has answered for all that was ended or submitted before the call. A negative
 * timeout is no limit. After SPB_ERR_TIMEOUT the spans stay queued. */
SPB_API spb_status spb_exporter_flush(spb_exporter *exporter, int64_t timeout_milliseconds);

/* Flushes, drops what is left, and frees the exporter. Gives SPB_OK only if, in the exporter's whole life,
 * nothing was dropped, rejected or unreadable. Steps that are still open must be ended, and are dropped. */
SPB_API spb_status spb_exporter_close(spb_exporter *exporter, int64_t timeout_milliseconds);

/* RECORDED = ACCEPTED + REJECTED + SAMPLED_OUT + DROPPED + PENDING, in spans. */
typedef enum spb_count {
    SPB_COUNT_RECORDED,    /* Steps that have ended, and spans read from submitted records. */
    SPB_COUNT_ACCEPTED,    /* By the backend. */
    SPB_COUNT_REJECTED,    /* By the backend, for good. */
    SPB_COUNT_SAMPLED_OUT, /* By the sampler, or by a parent that was not sampled. */
    SPB_COUNT_DROPPED,     /* For a full queue, a lack of memory, their age, or a fork. */
    SPB_COUNT_PENDING,
    SPB_COUNT_SUBMISSIONS_DROPPED, /* Calls of spb_exporter_submit whose records were not all read. */
    SPB_COUNT_RECORDS_UNREADABLE,
    SPB_COUNT_KINDS /* Later releases may add more. */
} spb_count;

/* Fills counts[0] to counts[kinds - 1], all as of one moment. */
SPB_API void spb_exporter_counts(spb_exporter *exporter, int64_t *counts, size_t kinds);

/* ---- Steps. Each becomes one span. */

/* The comments say what a step's name is. */
typedef enum spb_step_kind {
    SPB_STEP_CODE,      /* The span's name. */
    SPB_STEP_MODEL,     /* The model, with or without its provider: "openai/gpt-4.1". */
    SPB_STEP_TOOL,      /* The tool. */
    SPB_STEP_RETRIEVAL, /* The index. */
    SPB_STEP_AGENT,     /* The agent. */
    SPB_STEP_WORKFLOW,  /* The workflow. */
    SPB_STEP_EMBEDDINGS /* The model. */
} spb_step_kind;

/* Starts a step under `parent`, which must be open, or a new trace if that is NULL. Without
 * memory it gives NULL, and counts a drop. */
SPB_API spb_step *spb_step_start(spb_exporter *exporter, spb_step *parent, spb_step_kind kind,
                                 const char *name);

/* Starts a step under the span that W3C trace context names; or a new trace if `traceparent` is NULL or
 * malformed. `tracestate` may be NULL. */
SPB_API spb_step *spb_step_continue(spb_exporter *exporter, const char *traceparent, const char *tracestate,
                                    spb_step_kind kind, const char *name);

/* Queues the step and ends its handle. Its children may still be open. */
SPB_API void spb_step_end(spb_step *step);

#define SPB_TRACEPARENT_SIZE 56

/* The two values to pass to whatever the step calls; "" where there is none. The first is written to `out`;
 * the second lasts as long as the step. */
SPB_API const char *spb_step_traceparent(const spb_step *step, char out[SPB_TRACEPARENT_SIZE]);
SPB_API const char *spb_step_tracestate(const spb_step *step);

/* In Unix nanoseconds, for a step that is recorded after it ran. 0 leaves a time to the clock. */
SPB_API void spb_step_set_times(spb_step *step, int64_t start, int64_t end);
/* A negative count is left out. */
SPB_API void spb_step_set_usage(spb_step *step, int64_t input_tokens, int64_t output_tokens);
/* `type` is a code or a class name; `message` is content. Either may be NULL. */
SPB_API void spb_step_fail(spb_step *step, const char *type, const char *message);
/* An evaluation result. `score` may be NAN, and `label` NULL. */
SPB_API void spb_step_add_score(spb_step *step, const char *name, double score, const char *label);

/* Attributes: metadata, unless the key is known to hold content. The last value of a key wins. */
SPB_API void spb_step_set_text(spb_step *step, const char *key, const char *value);
SPB_API void spb_step_set_int(spb_step *step, const char *key, int64_t value);
SPB_API void spb_step_set_double(spb_step *step, const char *key, double value);
SPB_API void spb_step_set_bool(spb_step *step, const char *key, bool value);
SPB_API void spb_step_set_texts(spb_step *step, const char *key, const char *const *values, size_t count);

/* Content, which leaves only under capture. Input and output are a model's or an agent's prompt and
 * completion, a tool's arguments and result, or a retrieval's query and its documents as JSON. */
SPB_API void spb_step_set_input(spb_step *step, const char *text);
SPB_API void spb_step_set_output(spb_step *step, const char *text);
/* One message of the conversation that a model is given. The input, if there is one, follows them. */
SPB_API void spb_step_add_message(spb_step *step, const char *role, const char *text);
/* Any other content, under the site namespace. */
SPB_API void spb_step_set_content(spb_step *step, const char *key, const char *text);

#ifdef __cplusplus
}
#endif
#endif
