// Usage: node export.js PROTOCOL URL
// Exports one trace with the official SDK, each span in a request of its own.
const { ROOT_CONTEXT, trace } = require("@opentelemetry/api");
const { BasicTracerProvider, SimpleSpanProcessor } = require("@opentelemetry/sdk-trace-base");

const [protocol, url] = process.argv.slice(2);
const flavour = { grpc: "grpc", "http/protobuf": "proto", "http/json": "http" }[protocol];
const { OTLPTraceExporter } = require(`@opentelemetry/exporter-trace-otlp-${flavour}`);
const exporter = new OTLPTraceExporter({ url: protocol === "grpc" ? url : `${url}/v1/traces`, compression: "gzip" });
const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
const tracer = provider.getTracer("shop");

async function main() {
  const root = tracer.startSpan("request");
  for (const [name, attributes] of Object.entries(JSON.parse(process.env.SPANS))) {
    tracer.startSpan(name, { attributes }, trace.setSpan(ROOT_CONTEXT, root)).end();
    await provider.forceFlush();
  }
  root.end();
  await provider.shutdown();
}

main();
