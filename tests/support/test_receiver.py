"""The receiver does what tests script, as seen by clients that are not the program."""

import gzip
import http.client
import ssl
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from support import otlp
from support.loopback import HOST
from support.receiver import Answer, in_turn
from support.schema import RetryInfo, RpcStatus, TraceRequest, TraceResponse

JSON_LINE = '{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%s","spanId":"%s","name":"one"%s}]}]}]}'


def one_span():
    request = TraceRequest()
    request.resource_spans.add().scope_spans.add().spans.add(trace_id=b"t" * 16, span_id=b"s" * 8, name="one")
    return request.SerializeToString()


def post(server, tls=None):
    if tls:
        connection = http.client.HTTPSConnection(HOST, server.port, context=tls)
    else:
        connection = http.client.HTTPConnection(HOST, server.port)
    headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
    connection.request("POST", "/v1/traces", gzip.compress(one_span()), headers)
    return connection.getresponse()


def call(server, credentials=None):
    target = f"{HOST}:{server.port}"
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    channel = grpc.secure_channel(target, credentials, options) if credentials else None
    with channel or grpc.insecure_channel(target, options) as channel:
        export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
        return TraceResponse.FromString(export(one_span(), timeout=20))


def test_http_answers_follow_the_script(receiver):
    script = in_turn(Answer(status=429, retry_after=3), Answer(reset=True), Answer(garbage=b"nonsense\r\n"))
    server = receiver("http/protobuf", script)
    throttled = post(server)
    assert (throttled.status, throttled.headers["Retry-After"]) == (429, "3")
    with pytest.raises(ConnectionResetError):
        post(server)
    with pytest.raises(http.client.BadStatusLine):
        post(server)
    assert post(server).status == 200
    assert [span.name for span in server.spans] == ["one"]


def test_grpc_answers_follow_the_script(receiver):
    script = in_turn(Answer(code=8, retry_info=1.5), Answer(reset=True), Answer(rejected=1, message="old"))
    server = receiver("grpc", script)
    with pytest.raises(grpc.RpcError) as throttled:
        call(server)
    status = RpcStatus.FromString(dict(throttled.value.trailing_metadata())["grpc-status-details-bin"])
    delay = RetryInfo.FromString(status.details[0].value).retry_delay
    assert (status.code, delay.seconds, delay.nanos) == (8, 1, 500_000_000)
    with pytest.raises(grpc.RpcError) as reset:
        call(server)
    assert reset.value.code() == grpc.StatusCode.UNAVAILABLE
    assert call(server).partial_success.rejected_spans == 1


@pytest.mark.parametrize(("protocol", "send"), [("grpc", call), ("http/protobuf", post)])
def test_serves_requests_side_by_side_after_a_restart(receiver, protocol, send):
    server = receiver(protocol, lambda request: Answer(delay=1))
    port = server.port
    server.stop()
    with pytest.raises((grpc.RpcError, ConnectionRefusedError)):
        send(server)
    server.start()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send, [server] * 3))
    assert (server.port, server.max_in_flight, len(server.spans)) == (port, 3, 3)


def test_mutual_tls_over_http_needs_a_client_certificate(receiver, certificates):
    server = receiver("http/protobuf", mtls=True)
    context = ssl.create_default_context(cafile=certificates.ca)
    with pytest.raises(OSError):
        post(server, context)
    context.load_cert_chain(certificates.client_cert, certificates.client_key)
    assert post(server, context).status == 200


def test_mutual_tls_over_grpc_needs_a_client_certificate(receiver, certificates):
    server = receiver("grpc", mtls=True)
    files = [
        path.read_bytes() for path in (certificates.ca, certificates.client_key, certificates.client_cert)
    ]
    with pytest.raises(grpc.RpcError):
        call(server, grpc.ssl_channel_credentials(files[0]))
    call(server, grpc.ssl_channel_credentials(*files))
    assert len(server.spans) == 1


def test_json_decodes_like_protobuf():
    assert otlp.spans_of_json(JSON_LINE % ("74" * 16, "73" * 8, "")) == otlp.spans_of_request(one_span())


@pytest.mark.parametrize(
    ("trace_id", "more_fields", "complaint"),
    [
        ("00" * 16, "", "invalid id"),
        ("74" * 16, ',"kind":"SPAN_KIND_CLIENT"', "not an integer"),
        ("74" * 16, ',"attributes":[{"key":"a"},{"key":"a"}]', "duplicate key"),
    ],
)
def test_json_that_breaks_the_protocol_is_refused(trace_id, more_fields, complaint):
    with pytest.raises(AssertionError, match=complaint):
        otlp.spans_of_json(JSON_LINE % (trace_id, "73" * 8, more_fields))
