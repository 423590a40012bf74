"""OTLP's rules for a receiver, and the bridge's own routes."""

import gzip
import json
import random
import re
import signal
import time
from contextlib import closing

import grpc
import pytest

from support import records
from support.bridge import CHAT, PROTOBUF, START, arrived, lines, otlp_request, trace_id
from support.loopback import wait_until
from support.schema import RpcStatus, TraceRequest, TraceResponse

JSON = {"Content-Type": "application/json; charset=utf-8"}
PROMPT = {"gen_ai.input.messages": '[{"role":"user","parts":[{"type":"text","content":"MARKER"}]}]'}


def chat(number):
    return {"trace": number, "id": 1, "attributes": CHAT | PROMPT}


def json_request(number):
    span = {"traceId": trace_id(number), "spanId": "00000000000000aa", "name": "work"}
    span |= {"startTimeUnixNano": str(START), "endTimeUnixNano": str(START + 1)}
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()


def test_every_transport_forwards_without_content(serve, backend):
    variables = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}
    bridge = serve(with_grpc=True, env=variables)
    packed = {"Content-Encoding": "gzip"}
    plain = bridge.export(chat(1))
    assert (plain.status, plain.body, plain.headers["Content-Type"]) == (200, b"", "application/x-protobuf")
    members = gzip.compress(otlp_request(chat(2))) + gzip.compress(otlp_request(chat(3)))
    assert bridge.ask("POST", "/v1/traces", members, PROTOBUF | packed).status == 200
    assert bridge.ask("POST", "/v1/traces", json_request(4), JSON).json == {}
    assert bridge.ask("POST", "/v1/traces", gzip.compress(json_request(5)), JSON | packed).json == {}
    assert bridge.call(otlp_request(chat(6))) == b""
    assert (
        bridge.call(
            otlp_request(*[chat(7) | {"id": n} for n in (1, 2, 3)]), compression=grpc.Compression.Gzip
        )
        == b""
    )
    assert {span.trace_id for span in arrived(backend, 9)} == {trace_id(n) for n in range(1, 8)}
    assert not any(b"MARKER" in request.body for request in backend.requests)
    assert bridge.metric("values_withheld_total") == 7
    bridge.stop()
    assert "gen_ai.input.messages (7)" in bridge.log


def test_the_flag_captures(serve, backend):
    serve("--capture-content").export(chat(1))
    assert "MARKER" in str(arrived(backend, 1)[0].attributes["gen_ai.input.messages"])


def test_empty_and_bad_requests(serve):
    bridge = serve(with_grpc=True)
    assert bridge.ask("POST", "/v1/traces", b"", PROTOBUF).status == 200
    assert bridge.ask("POST", "/v1/traces", b"{}", JSON).status == 200
    assert bridge.call(b"") == b""
    cut = otlp_request(chat(1))[:-3]
    for status, method, path, body, headers in [
        (400, "POST", "/v1/traces", cut, PROTOBUF),
        (400, "POST", "/v1/traces", b"plain", PROTOBUF | {"Content-Encoding": "gzip"}),
        (415, "POST", "/v1/traces", b"", PROTOBUF | {"Content-Encoding": "br"}),
        (405, "PUT", "/v1/traces", b"", PROTOBUF),
        (404, "POST", "/v1/logs", b"", PROTOBUF),
    ]:
        reply = bridge.ask(method, path, body, headers)
        assert reply.status == status
        assert RpcStatus.FromString(reply.body).message
    assert bridge.ask("POST", "/v1/traces", b"x", {"Content-Type": "text/plain"}).status == 415
    for text in (b'{"resourceSpans": [', b"[" * 5000 + b"]" * 5000, b"7"):
        reply = bridge.ask("POST", "/v1/traces", text, JSON)
        assert (reply.status, reply.json["code"]) == (400, 3)
    for code, body, options in [
        ("INVALID_ARGUMENT", cut, {}),
        ("UNIMPLEMENTED", b"", {"method": "/no.Such/Method"}),
    ]:
        with pytest.raises(grpc.RpcError) as refusal:
            bridge.call(body, **options)
        assert refusal.value.code().name == code
    assert bridge.metric("requests_invalid_total") == 11


def test_a_bad_span_makes_a_partial_success(serve, backend):
    request = TraceRequest.FromString(otlp_request(chat(1), chat(2)))
    request.resource_spans[0].scope_spans[0].spans[1].trace_id = b"short"
    reply = serve().ask("POST", "/v1/traces", request.SerializeToString(), PROTOBUF)
    assert reply.status == 200
    assert TraceResponse.FromString(reply.body).partial_success.rejected_spans == 1
    assert [span.trace_id for span in arrived(backend, 1)] == [trace_id(1)]


def test_damaged_requests_get_an_answer(serve):
    bridge, rng, whole = serve(), random.Random(1), otlp_request(chat(1), chat(2))
    for _ in range(100):
        body = bytearray(whole)
        body[rng.randrange(len(body))] = rng.randrange(256)
        assert bridge.ask("POST", "/v1/traces", bytes(body), PROTOBUF).status in (200, 400)
    bridge.kill()


def test_records_give_what_convert_gives(serve, backend, convert):
    given = [*records.step_lists(20), *records.span_trees(20)]
    expected = convert(given)
    bridge = serve()
    assert bridge.ask("POST", "/v1/records", gzip.compress(lines(*given).encode())).json == {}
    key = lambda span: (span.trace_id, span.span_id)  # noqa: E731
    assert sorted(arrived(backend, len(expected)), key=key) == sorted(expected, key=key)


def test_good_records_pass_a_bad_one(serve, backend):
    bridge = serve()
    good = {"trace_id": "a", "kind": "code", "title": "Load"}
    reply = bridge.ask("POST", "/v1/records", lines(good, good | {"ms": "MARKER"}, good))
    assert reply.json["partialSuccess"]["rejectedRecords"] == "1"
    assert reply.json["partialSuccess"]["errorMessage"].startswith("line 2: ms must be")
    assert len(arrived(backend, 2)) == 2
    assert bridge.ask("POST", "/v1/records", lines({"no": "trace"})).status == 400
    assert "MARKER" not in bridge.log


def test_evaluations_go_as_logs_too(serve, backend):
    serve("--events", "logs").post({"trace_id": "a", "name": "thumbs", "label": "up"})
    assert wait_until(lambda: backend.logs)[0].trace_id == arrived(backend, 1)[0].trace_id


def test_health_and_metrics(serve):
    bridge = serve()
    assert [bridge.ask("GET", path).status for path in ("/healthz", "/readyz")] == [200, 200]
    text = bridge.ask("GET", "/metrics").body.decode()
    declared = re.findall(r"^# TYPE (\w+) (?:counter|gauge)$", text, re.MULTILINE)
    samples = [
        re.fullmatch(r'(\w+)(\{kind="\w+"\})? \d+', line) for line in text.splitlines() if line[0] != "#"
    ]
    assert len(declared) == len(set(declared))
    assert {sample[1] for sample in samples} == set(declared)


def test_sigterm_finishes_a_request_under_way(serve, backend):
    bridge, body = serve("--drain-for", "20s"), otlp_request(chat(1))
    with closing(bridge.connect()) as connection:
        connection.request(
            "POST", "/v1/traces", None, PROTOBUF | {"Content-Length": len(body), "Expect": "100-continue"}
        )
        assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
        bridge.process.send_signal(signal.SIGTERM)
        wait_until(lambda: bridge.ask("GET", "/readyz").status == 503)
        assert bridge.export(chat(2)).status == 503
        connection.send(body)
        assert connection.getresponse().status == 200
    assert bridge.process.wait(30) == 0
    assert [span.trace_id for span in backend.spans] == [trace_id(1)]


def test_print_draws_a_run_whole_and_keeps_escapes_as_text(serve):
    bridge = serve("--print")
    bridge.post({"trace_id": "a", "example": "booking", "kind": "code", "title": "Load\x1b[2J", "ms": 5})
    bridge.post({"trace_id": "a", "kind": "model", "model_id": "openai/small", "ms": 7, "detail": "MARKER"})
    assert not bridge.drawing
    bridge.post({"trace_id": "a", "end": True})
    assert all(word in bridge.drawing for word in ("invoke_workflow booking", "Load", "chat small"))
    assert "\x1b" not in bridge.drawing
    assert "MARKER" not in bridge.drawing
    assert not bridge.spool.exists()


def test_max_age_follows_the_clock(serve, backend):
    bridge, request = serve("--max-age", "1s"), TraceRequest.FromString(otlp_request({"trace": 1, "id": 1}))
    span = request.resource_spans[0].scope_spans[0].spans[0]
    span.start_time_unix_nano = span.end_time_unix_nano = time.time_ns()
    time.sleep(1.1)
    assert bridge.ask("POST", "/v1/traces", request.SerializeToString(), PROTOBUF).status == 200
    assert bridge.metric("spans_not_selected_total") == 1
    span.start_time_unix_nano = span.end_time_unix_nano = time.time_ns() + 60 * 10**9
    assert bridge.ask("POST", "/v1/traces", request.SerializeToString(), PROTOBUF).status == 200
    assert len(arrived(backend, 1)) == 1
