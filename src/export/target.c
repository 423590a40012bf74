#include "export/target.h"

#include "base/hash.h"
#include "export/backends.h"

#define TRACES_PATH "/v1/traces"

enum {
    LONGEST_SHOWN_SEGMENT = 31
};

spb_url spb_split_url(spb_str text) {
    spb_url url = {0};
    const char *scheme_end = text.len ? memmem(text.ptr, text.len, "://", 3) : NULL;
    if (scheme_end) {
        url.scheme = spb_str_head(text, (size_t)(scheme_end - text.ptr));
        text = spb_str_from(text, url.scheme.len + 3);
    }
    spb_str rest = text, before_query = spb_str_split(&rest, '?');
    url.query = spb_str_from(text, before_query.len);
    rest = before_query;
    spb_str authority = spb_str_split(&rest, '/');
    url.path = spb_str_from(before_query, authority.len);
    const char *at_sign = authority.len ? memrchr(authority.ptr, '@', authority.len) : NULL;
    url.user = spb_str_head(authority, at_sign ? (size_t)(at_sign - authority.ptr) : 0);
    url.host = url.host_and_port = spb_str_from(authority, at_sign ? url.user.len + 1 : 0);
    const char *colon = url.host.len && !spb_str_ends(url.host, SPB_STR("]"))
                            ? memrchr(url.host.ptr, ':', url.host.len)
                            : NULL;
    if (colon) {
        url.host.len = (size_t)(colon - url.host.ptr);
        url.port = spb_str_from(url.host_and_port, url.host.len + 1);
    }
    return url;
}

bool spb_same_origin(const spb_url *a, const spb_url *b) {
    spb_str usual = spb_word_in(a->scheme, "https") ? SPB_STR("443") : SPB_STR("80");
    return spb_str_ieq(a->scheme, b->scheme) && spb_str_ieq(a->host, b->host) &&
           spb_str_eq(a->port.len ? a->port : usual, b->port.len ? b->port : usual);
}

bool spb_is_loopback(spb_str host) {
    bool numeric = spb_str_starts(host, SPB_STR("127."));
    for (size_t i = 0; i < host.len; i++)
        numeric &= spb_is_digit(host.ptr[i]) || host.ptr[i] == '.';
    return numeric || spb_word_in(host, "localhost|[::1]|::1");
}

static spb_str traces_path(const spb_export_options *options, spb_arena *arena, spb_str path) {
    if (options->endpoint_form == SPB_ENDPOINT_FINAL)
        return path.len ? path : SPB_STR("/");
    while (spb_str_ends(path, SPB_STR("/")))
        path.len--;
    if (!path.len && options->backend && options->backend->path)
        return spb_cstr(options->backend->path);
    if (options->endpoint_form == SPB_ENDPOINT_GIVEN && spb_str_ends(path, SPB_STR(TRACES_PATH)))
        return path;
    return spb_arena_join(arena, path, SPB_STR(TRACES_PATH), SPB_STR(""));
}

/* Some backends put the credential in the path. A hash keeps such endpoints apart. */
static spb_str without_tokens(spb_arena *arena, spb_str path) {
    for (spb_str rest = path; rest.len;) {
        spb_str tail = rest;
        if (spb_str_split(&rest, '/').len > LONGEST_SHOWN_SEGMENT)
            return spb_arena_printf(arena, "%.*s[hidden %08x]", (int)(path.len - tail.len), path.ptr,
                                    (unsigned)spb_hash(tail, 0));
    }
    return path;
}

static void resolve_http(const spb_export_options *options, spb_arena *arena, spb_target *target) {
    const spb_url *url = &target->url;
    spb_str origin = {options->endpoint,
                      (size_t)(url->host_and_port.ptr - options->endpoint) + url->host_and_port.len};
    spb_str path = traces_path(options, arena, url->path), base = path;
    base.len -= spb_str_ends(path, SPB_STR(TRACES_PATH)) ? sizeof TRACES_PATH - 1 : path.len;
    target->address[SPB_TRACES] = spb_arena_join(arena, origin, path, url->query).ptr;
    target->address[SPB_LOGS] =
        options->logs_endpoint
            ? options->logs_endpoint
            : spb_arena_join(arena, spb_arena_join(arena, origin, base, SPB_STR("/v1/logs")), url->query,
                             SPB_STR(""))
                  .ptr;
    path = without_tokens(arena, path);
    target->shown = spb_arena_printf(arena, "%.*s://%.*s%.*s", SPB_PRINT(url->scheme),
                                     SPB_PRINT(url->host_and_port), SPB_PRINT(path))
                        .ptr;
}

static void resolve_grpc(const spb_export_options *options, spb_arena *arena, spb_target *target,
                         bool web_scheme) {
    const spb_url *url = &target->url;
    const char *port = url->port.len ? "" : target->secure ? ":443" : ":80";
    target->shown = web_scheme ? spb_arena_printf(arena, "%.*s%s", SPB_PRINT(url->host_and_port), port).ptr
                               : options->endpoint;
    target->address[SPB_TRACES] = target->address[SPB_LOGS] = target->shown;
}

spb_status spb_resolve_target(const spb_export_options *options, spb_arena *arena, spb_target *target,
                              spb_error *error) {
    spb_str endpoint = spb_cstr(options->endpoint);
    *target = (spb_target){.url = spb_split_url(endpoint)};
    const spb_url *url = &target->url;
    bool web_scheme = spb_word_in(url->scheme, "http|https");
    uint64_t port = 1;
    if (options->protocol != SPB_GRPC && !web_scheme)
        return spb_fail(error, SPB_ERR_CONFIG,
                        "the endpoint must start with http:// or https://, or the protocol be grpc");
    if (url->scheme.len && !web_scheme && !spb_word_in(url->scheme, "dns|unix"))
        return spb_fail(error, SPB_ERR_CONFIG,
                        "a gRPC endpoint starts with http://, https://, dns:// or unix://, or is HOST:PORT");
    if (!endpoint.len || strpbrk(options->endpoint, " \t\r\n") ||
        (web_scheme && (!url->host.len || (url->port.len && !spb_parse_uint(url->port, &port)) || port < 1 ||
                        port > 65535)))
        return spb_fail(
            error, SPB_ERR_CONFIG,
            "the endpoint is no URL; write it as http://HOST:PORT, and percent-encode any password");
    if (options->protocol == SPB_GRPC && url->user.len)
        return spb_fail(error, SPB_ERR_CONFIG, "a gRPC endpoint takes no user or password; use --header");
    /* Log records go with the spans' headers and certificates. */
    spb_url logs = spb_split_url(spb_cstr(options->logs_endpoint));
    if (options->logs_endpoint && !spb_same_origin(url, &logs))
        return spb_fail(
            error, SPB_ERR_CONFIG,
            "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT names another server than the spans go to; unset it, or "
            "send both through a Collector");
    target->secure = web_scheme ? spb_word_in(url->scheme, "https") : options->insecure != 1;
    if (options->protocol == SPB_GRPC)
        resolve_grpc(options, arena, target, web_scheme);
    else
        resolve_http(options, arena, target);
    return arena->failed ? spb_fail_memory(error) : SPB_OK;
}

const char *spb_target_hint(const spb_export_options *options, const spb_target *target) {
    if (options->protocol != SPB_GRPC)
        return spb_word_in(target->url.port, "4317")
                   ? "; port 4317 is usually gRPC: try --protocol grpc, or port 4318"
                   : "";
    if (spb_word_in(target->url.port, "4318"))
        return "; port 4318 is usually OTLP/HTTP: try --protocol http/protobuf, or port 4317";
    return target->secure && !target->url.scheme.len
               ? "; an endpoint without a scheme means TLS: write http:// for plain text"
               : "";
}
