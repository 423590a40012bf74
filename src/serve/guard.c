#include "serve/guard.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "export/target.h"

enum {
    LARGEST_SECRET = 4 << 20
};

static int port_of(const serve_address *address) {
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

void serve_set_port(serve_address *address, int port) {
    *(address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port) =
        htons((uint16_t)port);
}

static spb_str host_bytes(const serve_address *address) {
    if (address->any.sa_family == AF_INET)
        return (spb_str){(const char *)&address->v4.sin_addr, sizeof address->v4.sin_addr};
    spb_str bytes = {(const char *)&address->v6.sin6_addr, sizeof address->v6.sin6_addr};
    return IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr) ? spb_str_from(bytes, 12) : bytes;
}

static bool is_loopback(const serve_address *address) {
    spb_str host = host_bytes(address);
    return host.len == 4 ? host.ptr[0] == 127 : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

static bool is_wildcard(const serve_address *address) {
    spb_str host = host_bytes(address);
    return memcmp(host.ptr, &in6addr_any, host.len) == 0;
}

const char *serve_address_text(char out[SERVE_ADDRESS_TEXT], const serve_address *address) {
    char host[INET6_ADDRSTRLEN] = "";
    spb_str bytes = host_bytes(address);
    inet_ntop(bytes.len == 4 ? AF_INET : AF_INET6, bytes.ptr, host, sizeof host);
    snprintf(out, SERVE_ADDRESS_TEXT, bytes.len == 4 ? "%s:%d" : "[%s]:%d", host, port_of(address));
    return out;
}

/* NULL if the host is not known. */
static struct addrinfo *look_up(spb_str host) {
    char name[NI_MAXHOST];
    struct addrinfo *found;
    if (spb_str_ends(host, SPB_STR("]")) && spb_str_strip(&host, SPB_STR("[")))
        host.len--;
    snprintf(name, sizeof name, "%.*s", SPB_PRINT(host));
    return getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) == 0 ? found
                                                                                                : NULL;
}

static serve_address address_of(const struct addrinfo *found) {
    serve_address address = {0};
    memcpy(&address, found->ai_addr, found->ai_addrlen < sizeof address ? found->ai_addrlen : sizeof address);
    return address;
}

static spb_status read_address(const char *flag, const char *text, serve_address *address, spb_error *error) {
    spb_url url = spb_split_url(spb_cstr(text));
    uint64_t port;
    if (spb_word_in(spb_cstr(text), "off|none"))
        return SPB_OK;
    if (!url.port.len)
        url = (spb_url){.port = spb_cstr(text)};
    if (url.scheme.len || url.path.len || !spb_parse_uint(url.port, &port) || port > UINT16_MAX)
        return spb_fail(error, SPB_ERR_CONFIG, "%s takes HOST:PORT, a port on 127.0.0.1, or off", flag);
    struct addrinfo *found =
        look_up(url.host.len && !spb_word_in(url.host, "localhost") ? url.host : SPB_STR("127.0.0.1"));
    if (!found)
        return spb_fail(error, SPB_ERR_CONFIG, "%s: there is no host \"%.*s\"", flag, SPB_PRINT(url.host));
    *address = address_of(found);
    freeaddrinfo(found);
    serve_set_port(address, (int)port);
    return SPB_OK;
}

/* Gives 0, or errno. */
static int try_binding(const serve_address *address) {
    int probe = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return errno;
    setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    int fault = bind(probe, (const struct sockaddr *)(const void *)address, sizeof *address) == 0 ? 0 : errno;
    close(probe);
    return fault;
}

/* Only an address of this machine can be bound. */
static bool is_local(serve_address address) {
    serve_set_port(&address, 0);
    return try_binding(&address) == 0;
}

spb_status serve_fail_to_listen(const serve_guard *guard, const serve_address *address, const char *flag,
                                spb_error *error) {
    char text[SERVE_ADDRESS_TEXT];
    int fault = try_binding(address);
    if (!fault && guard->cert.data)
        return spb_fail(
            error, SPB_ERR_CONFIG,
            "TLS does not start; the files must be PEM, and --tls-key the unencrypted key of --tls-cert");
    return spb_fail(error, SPB_ERR_CONFIG, "cannot listen on %s: %s; %s takes another address, or off",
                    serve_address_text(text, address), fault ? strerror(fault) : "out of threads or files",
                    flag);
}

static bool reaches(const spb_target *target, const serve_address *listener) {
    spb_url url = target->url;
    uint64_t port = target->secure ? 443 : 80;
    if (spb_word_in(url.scheme, "dns") && url.path.len)
        url = spb_split_url(spb_str_from(url.path, 1));
    if (!listener->any.sa_family || (url.port.len && !spb_parse_uint(url.port, &port)) ||
        port != (uint64_t)port_of(listener))
        return false;
    bool same = false;
    struct addrinfo *found = look_up(url.host);
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        serve_address address = address_of(each);
        same |= is_wildcard(listener)   ? is_local(address)
                : is_wildcard(&address) ? is_loopback(listener)
                                        : spb_str_eq(host_bytes(&address), host_bytes(listener));
    }
    if (found)
        freeaddrinfo(found);
    return same;
}

static spb_status refuse_loop(const serve_guard *guard, const spb_settings *settings, spb_error *error) {
    spb_arena arena = {0};
    spb_target target;
    spb_status status = spb_resolve_target(&settings->export, &arena, &target, error);
    if (status == SPB_OK && (reaches(&target, &guard->http) || reaches(&target, &guard->grpc)))
        status =
            spb_fail(error, SPB_ERR_CONFIG,
                     "the endpoint %s is where we listen, so we would forward to ourselves; name the backend "
                     "with --endpoint, or move --listen-http or --listen-grpc",
                     target.shown);
    spb_arena_free(&arena);
    return status;
}

static spb_status read_secret(const char *path, spb_buffer *text, spb_error *error) {
    text->limit = LARGEST_SECRET;
    if (!path)
        return SPB_OK;
    if (spb_read_file(path, text, error) != SPB_OK)
        return error->status = SPB_ERR_CONFIG;
    if (!spb_str_trim(spb_buffer_view(text)).len)
        return spb_fail(error, SPB_ERR_CONFIG, "%s is empty", path);
    spb_buffer_cstr(text);
    return spb_buffer_check(text, error);
}

static spb_status read_token(serve_guard *guard, spb_error *error) {
    spb_buffer text = {0};
    spb_status status = read_secret(guard->options->token_file, &text, error);
    spb_str token = spb_buffer_view(&text);
    spb_str_strip(&token, SPB_STR("\xEF\xBB\xBF"));
    token = spb_str_trim(token);
    if (status == SPB_OK && text.len && (!token.len || memchr(token.ptr, '\n', token.len)))
        status =
            spb_fail(error, SPB_ERR_CONFIG, "%s must hold one token on one line", guard->options->token_file);
    spb_sha256(&token, 1, guard->token_digest);
    spb_buffer_free(&text);
    return status;
}

static spb_status refuse_exposure(const serve_guard *guard, const serve_address *address, spb_error *error) {
    const serve_options *options = guard->options;
    char text[SERVE_ADDRESS_TEXT];
    if (!address->any.sa_family || is_loopback(address) || options->token_file || options->client_ca ||
        options->allow_unauthenticated)
        return SPB_OK;
    return spb_fail(error, SPB_ERR_CONFIG,
                    "%s can be reached from other machines; give --token-file or --tls-client-ca, or say "
                    "--allow-unauthenticated",
                    serve_address_text(text, address));
}

spb_status serve_guard_open(serve_guard *guard, const serve_options *options, const spb_settings *settings,
                            spb_error *error) {
    *guard = (serve_guard){.options = options};
    SPB_TRY(read_address("--listen-http", options->listen_http, &guard->http, error));
    SPB_TRY(read_address("--listen-grpc", options->listen_grpc, &guard->grpc, error));
    if (!guard->http.any.sa_family && !guard->grpc.any.sa_family && !options->watched.count)
        return spb_fail(error, SPB_ERR_CONFIG,
                        "with both listeners off and no --watch, there is nothing to do");
    if (!options->tls_cert != !options->tls_key || (options->client_ca && !options->tls_cert))
        return spb_fail(error, SPB_ERR_CONFIG,
                        "TLS takes both --tls-cert and --tls-key, and --tls-client-ca needs them");
    SPB_TRY(refuse_exposure(guard, &guard->http, error));
    SPB_TRY(refuse_exposure(guard, &guard->grpc, error));
    SPB_TRY(read_token(guard, error));
    SPB_TRY(read_secret(options->tls_cert, &guard->cert, error));
    SPB_TRY(read_secret(options->tls_key, &guard->key, error));
    SPB_TRY(read_secret(options->client_ca, &guard->client_ca, error));
    return options->print ? SPB_OK : refuse_loop(guard, settings, error);
}

void serve_guard_close(serve_guard *guard) {
    spb_buffer_free(&guard->cert);
    spb_buffer_free(&guard->key);
    spb_buffer_free(&guard->client_ca);
}

/* Digests are compared, so that the time taken tells nothing of the token or its length. */
bool serve_guard_admits(const serve_guard *guard, spb_str authorization) {
    uint8_t digest[SPB_SHA256_SIZE];
    if (!guard->options->token_file)
        return true;
    spb_str scheme = spb_str_split(&authorization, ' '), token = spb_str_trim(authorization);
    spb_sha256(&token, 1, digest);
    return spb_word_in(scheme, "bearer") && CRYPTO_memcmp(digest, guard->token_digest, sizeof digest) == 0;
}

bool serve_guard_allows_origin(const serve_guard *guard, spb_str origin) {
    const spb_list *allowed = &guard->options->origins;
    for (uint32_t i = 0; i < allowed->count; i++) {
        spb_str glob = allowed->items[i].value;
        glob.len -= spb_str_ends(glob, SPB_STR("/"));
        if (spb_glob_match(glob, origin))
            return true;
    }
    return false;
}
