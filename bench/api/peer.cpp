// api_peer ENDPOINT PROTOCOL TRACES BATCH: the workload through opentelemetry-cpp's tracer and batch
// processor.
#include "workload.h"

#include <opentelemetry/exporters/otlp/otlp_grpc_exporter_factory.h>
#include <opentelemetry/exporters/otlp/otlp_http_exporter_factory.h>
#include <opentelemetry/sdk/trace/batch_span_processor_factory.h>
#include <opentelemetry/sdk/trace/batch_span_processor_options.h>
#include <opentelemetry/sdk/trace/tracer_provider.h>

namespace otel = opentelemetry;
namespace otlp = otel::exporter::otlp;

static void record_trace(otel::trace::Tracer &tracer, long number) {
    static const otel::nostd::string_view reasons[] = {"stop"};
    auto root = tracer.StartSpan("invoke_workflow " WORKFLOW);
    root->SetAttribute("gen_ai.operation.name", "invoke_workflow");
    root->SetAttribute("gen_ai.workflow.name", WORKFLOW);
    otel::trace::StartSpanOptions options;
    options.parent = root->GetContext();
    options.kind = otel::trace::SpanKind::kClient;
    for (int i = 0; i < CALLS; i++) {
        auto call = tracer.StartSpan("chat " MODEL, options);
        call->SetAttribute("gen_ai.operation.name", "chat");
        call->SetAttribute("gen_ai.provider.name", PROVIDER);
        call->SetAttribute("gen_ai.request.model", MODEL);
        call->SetAttribute("gen_ai.request.temperature", 0.2);
        call->SetAttribute("gen_ai.request.max_tokens", 1024);
        call->SetAttribute("gen_ai.response.model", RESPONSE_MODEL);
        call->SetAttribute("gen_ai.response.id", RESPONSE_ID);
        call->SetAttribute("gen_ai.response.finish_reasons",
                           otel::nostd::span<const otel::nostd::string_view>(reasons));
        call->SetAttribute("gen_ai.usage.input_tokens", 200 + number % 3000);
        call->SetAttribute("gen_ai.usage.output_tokens", 20 + i);
        call->End();
    }
    root->End();
}

int main(int count, char **arguments) {
    if (count != 5)
        return 2;
    setenv("OTEL_EXPORTER_OTLP_ENDPOINT", arguments[1], 1);
    auto exporter = std::string_view(arguments[2]) == "grpc" ? otlp::OtlpGrpcExporterFactory::Create()
                                                             : otlp::OtlpHttpExporterFactory::Create();
    otel::sdk::trace::BatchSpanProcessorOptions batching;
    batching.max_queue_size = QUEUE_SPANS;
    // A flush that comes during an export is noticed only after this delay.
    batching.schedule_delay_millis = std::chrono::milliseconds(20);
    batching.max_export_batch_size = std::stoul(arguments[4]);
    otel::sdk::trace::TracerProvider provider(
        otel::sdk::trace::BatchSpanProcessorFactory::Create(std::move(exporter), batching),
        otel::sdk::resource::Resource::Create({{"service.name", "bench"}}));
    auto tracer = provider.GetTracer("peer");
    for (long i = 1, traces = std::stol(arguments[3]); i <= traces; i++) {
        record_trace(*tracer, i);
        if (i % TRACES_A_FLUSH == 0)
            provider.ForceFlush();
    }
    return !provider.ForceFlush();
}
