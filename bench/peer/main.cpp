// The converter that a capable user would build instead of using spanbridge: simdjson feeding the
// opentelemetry-cpp OTLP exporters. An input is a JSON Lines file, or a folder of files with one record each.
#include "formats.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <iostream>

namespace {

constexpr const char *usage = "usage: peer INPUT... --endpoint URL [--protocol P] [--compression gzip] "
                              "[--batch SPANS] [--capture-content] [--redact]";

class Converter {
  public:
    explicit Converter(Exporter &out) : out_(out), buffer_((1 << 18) + simdjson::SIMDJSON_PADDING) {}

    void convert(const std::filesystem::path &input) {
        if (!std::filesystem::is_directory(input))
            return convert_file(input, true);
        for (const auto &entry : std::filesystem::recursive_directory_iterator(input))
            if (entry.is_regular_file())
                convert_file(entry.path(), false);
    }

  private:
    size_t capacity() const {
        return buffer_.size() - simdjson::SIMDJSON_PADDING;
    }

    void convert_file(const std::filesystem::path &path, bool by_line) {
        int fd = open(path.c_str(), O_RDONLY);
        size_t used = 0;
        ssize_t got = -1;
        while (fd >= 0 && (got = read(fd, buffer_.data() + used, capacity() - used)) > 0) {
            used += got;
            if (by_line)
                used = convert_lines({buffer_.data(), used});
            if (used == capacity())
                buffer_.resize(buffer_.size() * 2);
        }
        if (got < 0)
            throw std::system_error(errno, std::generic_category(), path.string());
        close(fd);
        convert_record({buffer_.data(), used});
    }

    // Moves the unfinished last line to the start of the buffer, and returns its size.
    size_t convert_lines(std::string_view text) {
        for (size_t end; (end = text.find('\n')) != text.npos; text.remove_prefix(end + 1))
            convert_record(text.substr(0, end));
        std::memmove(buffer_.data(), text.data(), text.size());
        return text.size();
    }

    void convert_record(std::string_view text) {
        if (text.empty())
            return;
        simdjson::dom::object record = parser_.parse(text.data(), text.size(), false);
        if (record["steps"].is_array())
            convert_step_list(record, text, out_);
        else
            convert_span_tree(record, out_);
    }

    Exporter &out_;
    simdjson::dom::parser parser_;
    std::vector<char> buffer_;
};

Options parse_arguments(int argc, char **argv, std::vector<std::string> &inputs) {
    Options options;
    for (int i = 1; i < argc; i++) {
        std::string_view argument = argv[i];
        bool has_value = i + 1 < argc;
        if (argument == "--capture-content")
            options.capture = true;
        else if (argument == "--redact")
            options.redact = true;
        else if (argument == "--endpoint" && has_value)
            options.endpoint = argv[++i];
        else if (argument == "--protocol" && has_value)
            options.protocol = argv[++i];
        else if (argument == "--compression" && has_value)
            options.compression = argv[++i];
        else if (argument == "--batch" && has_value)
            options.batch_spans = std::stoul(argv[++i]);
        else if (argument.starts_with("--"))
            throw std::invalid_argument(usage);
        else
            inputs.emplace_back(argument);
    }
    if (inputs.empty() || options.endpoint.empty())
        throw std::invalid_argument(usage);
    return options;
}

} // namespace

int main(int argc, char **argv) try {
    // Otherwise glibc returns each batch's memory to the kernel and faults it in again.
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);

    std::vector<std::string> inputs;
    Exporter out(parse_arguments(argc, argv, inputs));
    Converter converter(out);
    for (const std::string &input : inputs)
        converter.convert(input);
    out.finish();
    return 0;
} catch (const std::exception &error) {
    std::cerr << "peer: " << error.what() << '\n';
    return 1;
}
