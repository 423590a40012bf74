/* Where and how spans are sent. Numbers are SPB_UNSET, and text NULL, until something sets them. Text is
 * borrowed, and must outlive the delivery. */
#ifndef SPB_EXPORT_OPTIONS_H
#define SPB_EXPORT_OPTIONS_H

#include "base/list.h"
#include "base/number.h"
#include "otlp/fields.h"

#define SPB_PROTOCOL_NAMES "http/protobuf|grpc|http/json"
typedef enum spb_protocol {
    SPB_HTTP_PROTOBUF,
    SPB_GRPC,
    SPB_HTTP_JSON
} spb_protocol;

#define SPB_COMPRESSION_NAMES "none|gzip"
typedef enum spb_compression {
    SPB_UNCOMPRESSED,
    SPB_GZIP
} spb_compression;

/* How an HTTP endpoint's path is completed. */
typedef enum spb_endpoint_form {
    SPB_ENDPOINT_GIVEN, /* From the user directly: /v1/traces is added unless it is there. */
    SPB_ENDPOINT_BASE,  /* It is always added. */
    SPB_ENDPOINT_FINAL  /* It never is. */
} spb_endpoint_form;

typedef struct spb_export_options {
    const char *endpoint, *logs_endpoint;
    spb_endpoint_form endpoint_form;
    int protocol, compression;
    int insecure; /* For a gRPC endpoint without a scheme. */
    const char *ca_file, *client_cert_file, *client_key_file;

    spb_list headers, header_files;
    const char *bearer_token_file;
    const char *aws_sigv4; /* REGION or REGION:SERVICE. */

    int64_t timeout; /* Of one attempt; 0 is none. */
    int64_t retry_for;
    int64_t concurrency;
    int64_t batch_bytes, batch_spans; /* What a request aims at. */
    int64_t max_request_bytes, max_response_bytes;
    double rate; /* A second; 0 is no limit. */
    bool rate_in_requests;
    /* Never give up and never stop: for a caller that keeps its data until it is accepted or rejected. */
    bool persistent;
    const struct spb_backend *backend; /* NULL if it is not known. */
} spb_export_options;

#endif
