#include "exporter.h"

#include <opentelemetry/exporters/otlp/otlp_grpc_exporter_factory.h>
#include <opentelemetry/exporters/otlp/otlp_grpc_exporter_options.h>
#include <opentelemetry/exporters/otlp/otlp_http_exporter_factory.h>
#include <opentelemetry/exporters/otlp/otlp_http_exporter_options.h>
#include <opentelemetry/trace/span_context.h>

#include <bit>
#include <stdexcept>

namespace otlp = otel::exporter::otlp;

namespace {

// Keeps a request with captured content under the 4 MiB that gRPC servers usually take.
constexpr size_t max_batch_text_bytes = 3 << 20;

std::unique_ptr<otel::sdk::trace::SpanExporter> connect(const Options &options) {
    if (options.protocol == "grpc") {
        otlp::OtlpGrpcExporterOptions grpc;
        grpc.endpoint = options.endpoint;
        grpc.use_ssl_credentials = options.endpoint.starts_with("https:");
        grpc.compression = options.compression;
        return otlp::OtlpGrpcExporterFactory::Create(grpc);
    }
    otlp::OtlpHttpExporterOptions http;
    http.url = options.endpoint + "/v1/traces";
    http.content_type = options.protocol == "http/json" ? otlp::HttpRequestContentType::kJson
                                                        : otlp::HttpRequestContentType::kBinary;
    http.compression = options.compression;
    return otlp::OtlpHttpExporterFactory::Create(http);
}

otel::trace::SpanId span_id(uint64_t id) {
    auto bytes = std::bit_cast<std::array<uint8_t, 8>>(id);
    return otel::trace::SpanId({bytes.data(), bytes.size()});
}

} // namespace

Exporter::Exporter(Options options)
    : options_(std::move(options)), exporter_(connect(options_)),
      scope_(otel::sdk::instrumentationscope::InstrumentationScope::Create("peer")) {
    if (options_.redact)
        redactor_.emplace();
}

const otel::sdk::resource::Resource *Exporter::resource(std::string_view service) {
    auto known = resources_.find(service);
    if (known == resources_.end()) {
        auto made = otel::sdk::resource::Resource::Create({{"service.name", to_otel(redact(service))}});
        known = resources_.emplace(service, made).first;
    }
    return &known->second;
}

otel::sdk::trace::Recordable &Exporter::begin(const Trace &trace, const SpanHead &head) {
    if (batch_.size() >= options_.batch_spans || batch_text_bytes_ >= max_batch_text_bytes)
        flush();
    auto &span = *batch_.emplace_back(exporter_->MakeRecordable());
    otel::trace::TraceId trace_id({trace.id.data(), trace.id.size()});
    otel::trace::TraceFlags sampled(otel::trace::TraceFlags::kIsSampled);
    span.SetIdentity({trace_id, span_id(head.id), sampled, false}, span_id(head.parent_id));
    span.SetResource(*trace.resource);
    span.SetInstrumentationScope(*scope_);
    span.SetName(to_otel(redact(head.name)));
    span.SetSpanKind(head.kind);
    span.SetStartTime(otel::common::SystemTimestamp(std::chrono::nanoseconds(head.start_ns)));
    span.SetDuration(std::chrono::nanoseconds(head.duration_ns));
    return span;
}

void Exporter::flush() {
    if (exporter_->Export({batch_.data(), batch_.size()}) != otel::sdk::common::ExportResult::kSuccess)
        throw std::runtime_error("the export failed");
    batch_.clear();
    batch_text_bytes_ = 0;
}

void Exporter::finish() {
    if (!batch_.empty())
        flush();
    exporter_->Shutdown();
}
