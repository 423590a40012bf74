// Usage: sink DELAY_MS [CERTIFICATE KEY]
// An OTLP backend on loopback that counts spans and discards them. One port takes HTTP/1.1, HTTP/2 and gRPC.
// Prints its port. Each line on stdin then prints and clears "spans requests malformed". Ends with stdin.
#include "sink.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <string>
#include <thread>

namespace {

[[noreturn]] void fail(const char *what) {
    std::cerr << "sink: " << what << '\n';
    std::exit(1);
}

int choose_protocol(SSL *, const unsigned char **chosen, unsigned char *chosen_size,
                    const unsigned char *offered, unsigned offered_size, void *) {
    static const unsigned char ours[] = "\x02h2\x08http/1.1";
    int found = SSL_select_next_proto(const_cast<unsigned char **>(chosen), chosen_size, ours,
                                      sizeof ours - 1, offered, offered_size);
    return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

SSL_CTX *load_tls(const char *certificate, const char *key) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context || SSL_CTX_use_certificate_chain_file(context, certificate) != 1 ||
        SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1)
        fail("cannot load the certificate and key");
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);
    return context;
}

void serve(int fd, SSL_CTX *tls, std::chrono::milliseconds delay) {
    int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    Connection connection{fd, tls ? SSL_new(tls) : nullptr};
    if (!tls || (SSL_set_fd(connection.tls, fd) == 1 && SSL_accept(connection.tls) == 1)) {
        char start[3];
        std::string_view received(start, connection.read(start, sizeof start));
        (received == "PRI" ? serve_http2 : serve_http1)(connection, received, delay);
    }
    SSL_free(connection.tls);
    close(fd);
}

int listen_on_free_port() {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto *generic = reinterpret_cast<sockaddr *>(&address);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || bind(fd, generic, size) || listen(fd, SOMAXCONN) || getsockname(fd, generic, &size))
        fail("cannot listen on loopback");
    std::cout << ntohs(address.sin_port) << std::endl;
    return fd;
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 2 && argc != 4)
        fail("usage: sink DELAY_MS [CERTIFICATE KEY]");
    std::signal(SIGPIPE, SIG_IGN);
    std::chrono::milliseconds delay(std::atoi(argv[1]));
    SSL_CTX *tls = argc == 4 ? load_tls(argv[2], argv[3]) : nullptr;
    std::thread([tls, delay, listener = listen_on_free_port()] {
        for (int fd; (fd = accept(listener, nullptr, nullptr)) >= 0;)
            std::thread(serve, fd, tls, delay).detach();
    }).detach();

    for (std::string line; std::getline(std::cin, line);)
        std::cout << totals.spans.exchange(0) << ' ' << totals.requests.exchange(0) << ' '
                  << totals.malformed.exchange(0) << std::endl;
    // Connection threads may still run, so no destructors.
    std::_Exit(0);
}
