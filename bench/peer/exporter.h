// Fills the SDK's recordables directly and exports them in batches. A tracer and a span processor would only
// add cost.
#pragma once

#include "redactor.h"

#include <opentelemetry/sdk/instrumentationscope/instrumentation_scope.h>
#include <opentelemetry/sdk/resource/resource.h>
#include <opentelemetry/sdk/trace/exporter.h>
#include <opentelemetry/sdk/trace/recordable.h>

#include <array>
#include <map>
#include <optional>
#include <vector>

namespace otel = opentelemetry;

struct Options {
    std::string endpoint;
    std::string protocol = "http/protobuf";
    std::string compression = "none";
    size_t batch_spans = 2048; // the cheapest of 128, 512, 2048 and 8192
    bool capture = false;
    bool redact = false;
};

struct Trace {
    std::array<uint8_t, 16> id;
    const otel::sdk::resource::Resource *resource;
};

struct SpanHead {
    uint64_t id, parent_id; // a root's parent is 0
    std::string_view name;
    otel::trace::SpanKind kind;
    int64_t start_ns, duration_ns;
};

inline otel::nostd::string_view to_otel(std::string_view text) {
    return {text.data(), text.size()};
}

class Exporter {
  public:
    explicit Exporter(Options options);

    bool captures() const {
        return options_.capture;
    }

    const otel::sdk::resource::Resource *resource(std::string_view service);

    // The setters below write to this span until the next one begins.
    otel::sdk::trace::Recordable &begin(const Trace &trace, const SpanHead &head);

    // For numbers, and for text that is the peer's own or already redacted.
    void set(std::string_view key, const otel::common::AttributeValue &value) {
        batch_.back()->SetAttribute(to_otel(key), value);
    }

    // For text from the record.
    void set_text(std::string_view key, std::string_view text) {
        set_redacted(key, redact(text));
    }

    void set_redacted(std::string_view key, std::string_view text) {
        batch_text_bytes_ += text.size();
        set(key, to_otel(text));
    }

    // The result lasts until the next call.
    std::string_view redact(std::string_view text) {
        return redactor_ ? (*redactor_)(text) : text;
    }

    void finish();

  private:
    void flush();

    Options options_;
    std::optional<Redactor> redactor_;
    std::unique_ptr<otel::sdk::trace::SpanExporter> exporter_;
    otel::nostd::unique_ptr<otel::sdk::instrumentationscope::InstrumentationScope> scope_;
    std::map<std::string, otel::sdk::resource::Resource, std::less<>> resources_;
    std::vector<std::unique_ptr<otel::sdk::trace::Recordable>> batch_;
    size_t batch_text_bytes_ = 0;
};
