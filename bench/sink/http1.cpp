// OTLP over HTTP/1.1 with keep-alive. Requests must state their length.
#include "sink.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

namespace {

class Reader {
  public:
    Reader(Connection connection, std::string_view received)
        : connection_(connection), buffer_(received.begin(), received.end()), used_(received.size()) {}

    // The request line and headers in lower case, or "" when the client has left.
    std::string take_head() {
        size_t end;
        while ((end = buffered().find("\r\n\r\n")) == std::string_view::npos)
            if (!fill(used_ + 1))
                return "";
        std::string head(buffered().substr(0, end + 4));
        std::ranges::transform(head, head.begin(), [](unsigned char c) { return std::tolower(c); });
        drop(head.size());
        return head;
    }

    bool fill(size_t size) {
        buffer_.resize(std::max(buffer_.size(), size + 4096));
        while (used_ < size) {
            size_t got = connection_.read(buffer_.data() + used_, size + 4096 - used_);
            if (!got)
                return false;
            used_ += got;
        }
        return true;
    }

    std::string_view buffered() const {
        return {buffer_.data(), used_};
    }

    void drop(size_t size) {
        used_ -= size;
        std::memmove(buffer_.data(), buffer_.data() + size, used_);
    }

  private:
    Connection connection_;
    std::vector<char> buffer_;
    size_t used_;
};

std::string header(const std::string &head, const std::string &name) {
    size_t start = head.find("\r\n" + name + ":");
    if (start == std::string::npos)
        return "";
    start = head.find_first_not_of(' ', start + name.size() + 3);
    return head.substr(start, head.find('\r', start) - start);
}

} // namespace

void serve_http1(Connection connection, std::string_view received, std::chrono::milliseconds delay) {
    Reader reader(connection, received);
    for (std::string head; !(head = reader.take_head()).empty();) {
        std::string length = header(head, "content-length");
        if (length.empty()) {
            connection.write("HTTP/1.1 411 Length Required\r\nContent-Length: 0\r\n\r\n");
            return;
        }
        if (header(head, "expect") == "100-continue")
            connection.write("HTTP/1.1 100 Continue\r\n\r\n");
        size_t size = std::strtoull(length.c_str(), nullptr, 10);
        if (!reader.fill(size))
            return;
        BodyForm form{header(head, "content-encoding") == "gzip",
                      header(head, "content-type").starts_with("application/json")};
        count_request(reader.buffered().substr(0, size), form);
        reader.drop(size);
        std::this_thread::sleep_for(delay);
        connection.write(
            form.json ? "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}"
                      : "HTTP/1.1 200 OK\r\nContent-Type: application/x-protobuf\r\n"
                        "Content-Length: 0\r\n\r\n");
    }
}
