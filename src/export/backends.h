/* What each backend takes. Adding one is a row in backends.c. */
#ifndef SPB_EXPORT_BACKENDS_H
#define SPB_EXPORT_BACKENDS_H

#include "export/options.h"
#include "policy/options.h"

/* 0 and NULL mean that no limit or rule is known. */
typedef struct spb_backend {
    const char *name;
    /* Globs with '|' between them, for the HOST/PATH that can only be this backend's. */
    const char *endpoints;
    spb_protocol protocol;
    const char *path;         /* For an HTTP endpoint that has none. */
    const char *auth;         /* The header that carries the credential, for people to read. */
    bool known_by_auth;       /* It has no endpoint of its own, and no other backend has that header. */
    const char *fixed_header; /* NAME=VALUE. */
    int64_t request_bytes, request_spans;
    int64_t timeout; /* For one that answers slowly. */
    int64_t span_bytes;
    int64_t value_length; /* In characters. */
    int64_t string_bytes;
    spb_content_form content_form;
    int64_t oldest;            /* Older spans are dropped or hidden. */
    const char *oldest_remedy; /* The backend's own setting for that, if it has one. */
    const char *aws_service;   /* Requests are signed with SigV4 for it. */
} spb_backend;

/* NULL past the last. */
const spb_backend *spb_backend_at(size_t index);
const spb_backend *spb_backend_named(spb_str name);
const spb_backend *spb_backend_of_endpoint(spb_str endpoint, const spb_list *headers);

#endif
