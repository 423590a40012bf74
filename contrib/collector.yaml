# An OpenTelemetry Collector between `spanbridge send` and a backend.
#
#   BACKEND_URL=https://backend.example.com BACKEND_TOKEN=... otelcol --config contrib/collector.yaml
#   spanbridge send runs/ --backend NAME --endpoint http://localhost:4318/v1/traces
#
# By default a Collector answers first, and drops what it later fails to deliver. This one has no batch
# processor, queue or retries, so it answers after the backend has, and spanbridge retries and resumes.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:4317
      http:
        endpoint: localhost:4318

exporters:
  otlphttp:
    endpoint: ${env:BACKEND_URL}
    headers:
      authorization: Bearer ${env:BACKEND_TOKEN}
    timeout: 8s # Less than spanbridge's --timeout.
    sending_queue:
      enabled: false
    retry_on_failure:
      enabled: false

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [otlphttp]
