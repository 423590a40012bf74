// What the parts of the sink share.
#pragma once

#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

struct Totals {
    std::atomic<uint64_t> spans, requests, malformed;
};

extern Totals totals;

struct BodyForm {
    bool gzip = false;
    bool json = false;
};

// Adds one export request to the totals.
void count_request(std::string_view body, BodyForm form);

// A connected socket, with or without TLS.
struct Connection {
    int fd;
    SSL *tls;

    // Returns 0 at the end or on failure.
    size_t read(char *buffer, size_t size) const {
        ssize_t got = tls ? SSL_read(tls, buffer, static_cast<int>(size)) : ::read(fd, buffer, size);
        return got > 0 ? got : 0;
    }

    bool write(std::string_view data) const {
        while (!data.empty()) {
            ssize_t put = tls ? SSL_write(tls, data.data(), static_cast<int>(data.size()))
                              : ::write(fd, data.data(), data.size());
            if (put <= 0)
                return false;
            data.remove_prefix(put);
        }
        return true;
    }

    bool readable_within(std::chrono::milliseconds wait) const {
        pollfd watched{fd, POLLIN, 0};
        return (tls && SSL_pending(tls)) || poll(&watched, 1, static_cast<int>(wait.count())) > 0;
    }
};

// Each serves until the client leaves. `received` was already read, to tell the two apart.
void serve_http1(Connection connection, std::string_view received, std::chrono::milliseconds delay);
void serve_http2(Connection connection, std::string_view received, std::chrono::milliseconds delay);
