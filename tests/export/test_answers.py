"""What each answer of a backend leads to."""

import socket
import threading
import time
from email.utils import formatdate

import pytest

from support import otlp, records
from support.loopback import HOST, wait_until
from support.program import require_grpc
from support.receiver import PROTOCOLS, Answer, in_turn

TRANSPORTS = PROTOCOLS[:2]

# After that answer to the first request of three spans: the spans in each request, and the accounting.
OUTCOMES = {
    "accepted": ([3], (3, 0, 0)),
    "retried": ([3, 3], (3, 0, 0)),
    "halved": ([3, 1, 2], (3, 0, 0)),
    "rejected": ([3], (0, 3, 0)),
    "stopped": ([3], (0, 0, 3)),
}
GRPC_CODES = {
    "accepted": [0],
    "retried": [1, 4, 10, 11, 14, 15],
    "halved": [3, 8],
    "rejected": [2, 6, 9, 13],
    "stopped": [5, 7, 12, 16],
}
HTTP_STATUSES = {
    "accepted": [200, 202, 204],
    "retried": [429, 502, 503, 504],
    "halved": [400, 413, 422],
    "rejected": [408, 409, 500, 501, 505],
    "stopped": [303, 401, 403, 404, 405, 415],
}


@pytest.mark.parametrize(
    ("protocol", "number", "outcome"),
    [
        (protocol, number, outcome)
        for protocol, table in (("grpc", GRPC_CODES), ("http/protobuf", HTTP_STATUSES))
        for outcome, numbers in table.items()
        for number in numbers
    ],
)
def test_every_code_and_status(send, receiver, archive, protocol, number, outcome):
    server = receiver(protocol, in_turn(Answer(code=number) if protocol == "grpc" else Answer(status=number)))
    result = send(server, archive())
    assert ([len(request.spans) for request in server.requests], result.counts) == OUTCOMES[outcome]
    assert result.code == (outcome in ("rejected", "stopped"))
    assert not result.code or f"{'gRPC' if protocol == 'grpc' else 'HTTP'} {number}" in result.err


@pytest.mark.parametrize(
    ("protocol", "answer", "wait"),
    [
        ("grpc", lambda: Answer(code=8, retry_info=0.4), 0.4),
        ("http/protobuf", lambda: Answer(status=429, retry_after=1), 1),
        (
            "http/protobuf",
            lambda: Answer(status=503, retry_after=formatdate(time.time() + 1.5, usegmt=True)),
            0.5,
        ),
        ("http/protobuf", lambda: Answer(status=503, retry_after="Wed, 21 Oct 2015 07:28:00 GMT"), 0.2),
        ("http/protobuf", lambda: Answer(status=429, retry_after="soon"), 0.2),
    ],
    ids=["retry-info", "seconds", "date", "past-date", "junk"],
)
def test_a_throttled_request_waits(send, receiver, archive, protocol, answer, wait):
    server = receiver(protocol, lambda request: answer() if request.index == 0 else None)
    assert send(server, archive()).counts == (3, 0, 0)
    first, second = server.requests
    assert second.time - first.time >= wait and second.body == first.body


def test_a_wait_past_the_limit_ends_the_run_at_once(send, receiver, archive):
    server = receiver(respond=in_turn(Answer(status=429, retry_after="9" * 30)))
    result = send(server, archive())
    assert (result.counts, len(server.requests)) == ((0, 0, 3), 1)
    assert "--retry-for" in result.err


def test_the_wait_grows_until_retry_for_is_used_up(send, receiver, archive):
    server = receiver("grpc", lambda request: Answer(code=14, retry_info=0.001))
    result = send(server, archive(), "--retry-for", "700ms")
    assert result.counts == (0, 0, 3) and 2 <= len(server.requests) <= 4


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_partial_success_is_never_sent_again(send, receiver, archive, protocol):
    empty = Answer(body=b'{"partialSuccess":{}}' if protocol == "http/json" else b"\x0a\x00")
    for answer, counts in [
        (empty, (3, 0, 0)),
        (Answer(message="slow down"), (3, 0, 0)),
        (Answer(rejected=2, message="over quota"), (1, 2, 0)),
    ]:
        server = receiver(protocol, in_turn(answer))
        result = send(server, archive())
        assert (result.code, result.counts, len(server.requests)) == (answer.rejected > 0, counts, 1)
        assert answer.message in result.err and ("warning" in result.err) == (answer.message == "slow down")
    [rejection] = result.report["rejections"]
    assert (rejection["sent"], rejection["rejected"], rejection["partial"]) == (3, 2, True)


@pytest.mark.parametrize("body", [b"", b"OK", b'{"status":"queued"}', b"\xff\xfe\x00"])
def test_success_with_a_foreign_body(send, receiver, archive, body):
    assert send(receiver(respond=in_turn(Answer(body=body))), archive()).counts == (3, 0, 0)


@pytest.mark.parametrize("protocol", TRANSPORTS)
def test_an_oversized_answer_is_final(send, receiver, archive, protocol):
    server = receiver(protocol, in_turn(Answer(message="x" * 3000)))
    result = send(server, archive(), "--max-response-size", 2000)
    assert (result.counts, len(server.requests)) == ((0, 3, 0), 1)
    assert "--max-response-size" in result.err


def test_grpc_takes_no_answer_without_a_status_for_success(send, archive):
    """HTTP/2 frames by hand: SETTINGS, then `:status 200` with END_STREAM on the first stream."""
    require_grpc()

    def serve():
        with listener.accept()[0] as connection:
            connection.sendall(bytes.fromhex("000000040000000000"))
            received = b""
            while b"spanbridge.timing" not in received:
                received += connection.recv(1 << 16)
            connection.sendall(bytes.fromhex("00000101050000000188"))
            while connection.recv(1 << 16):
                pass

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        result = send(
            None, archive(), "--protocol", "grpc", "--endpoint", f"http://{HOST}:{listener.getsockname()[1]}"
        )
    assert (result.code, result.counts) == (1, (0, 3, 0))


@pytest.mark.parametrize(
    ("protocol", "refusal"),
    [
        ("http/protobuf", Answer(status=413)),
        ("http/json", Answer(status=400, message="http: request body too large")),
        ("grpc", None),
    ],
)
def test_a_stricter_backend_gets_smaller_requests(send, receiver, archive, protocol, refusal):
    server = receiver(
        protocol, lambda request: refusal if request.size > 9000 else None, max_message_size=9000
    )
    result = send(server, archive(100))
    assert result.counts == (300, 0, 0) and len(otlp.by_id(server.spans)) == 300
    assert 0 < result.report["requests"] - sum(request.accepted for request in server.requests) < 10


def with_one_odd_span(tmp_path, **fields):
    made = [records.step_list([records.code_step()] * 9, commit=f"{n:07x}") for n in range(100)]
    made[37]["steps"][4] |= {"title": "odd"} | fields
    return records.write(tmp_path / "thousand.jsonl", made)


def test_a_huge_span_is_cut_to_fit(send, receiver, tmp_path):
    server, path = receiver("grpc"), with_one_odd_span(tmp_path, detail="long " * 1_000_000)
    assert send(server, path, "--capture-content").counts == (1000, 0, 0)
    assert otlp.named(server.spans, "odd").attributes["spanbridge.truncated_keys"] == ["site.detail"]


@pytest.mark.parametrize(
    ("protocol", "refusal"), [("http/protobuf", Answer(status=413)), ("grpc", Answer(code=3))]
)
def test_a_bad_span_costs_that_span_only_and_can_be_sent_again(
    send, convert, receiver, tmp_path, protocol, refusal
):
    path, rejects = with_one_odd_span(tmp_path, detail="private words"), tmp_path / "rejects.jsonl"
    server = receiver(
        protocol, lambda request: refusal if any(s.name == "odd" for s in request.spans) else None
    )
    result = send(server, path, "--rejects", rejects)
    assert (result.code, result.counts, len(otlp.by_id(server.spans))) == (1, (999, 1, 0), 999)
    assert "private words" not in rejects.read_text()

    kinder = receiver(protocol)
    assert send(kinder, rejects).counts == (1, 0, 0)
    assert kinder.spans == [otlp.named(convert(path), "odd")]


# Of the hundred batches, a few may set out between the first 401 and the stop.
@pytest.mark.parametrize(("status", "most_requests"), [(401, 10), (400, 210)])
def test_a_backend_that_refuses_everything_stops_the_run(send, receiver, archive, status, most_requests):
    server = receiver(respond=lambda request: Answer(status=status, message="no such tenant"))
    result = send(server, archive(300), "--batch-spans", 3)
    assert result.code == 1 and len(server.requests) <= most_requests
    assert f"refuses every request: HTTP {status}: no such tenant" in result.err


def test_content_that_a_backend_quotes_is_not_shown(send, receiver, tmp_path):
    words = "the passenger in cabin twelve asked about a refund"
    path = records.write(tmp_path / "run.json", records.step_list([records.code_step(detail=words)]))
    server = receiver(respond=in_turn(Answer(status=500, message=f"cannot store {words}\x1b[2J")))
    result = send(server, path, "--capture-content")
    assert "cannot store" in result.err and "\x1b" not in result.err
    assert "cabin twelve" not in result.err + str(result.report)


def test_a_reset_on_a_reused_connection_is_counted(send, receiver, archive):
    server = receiver(respond=in_turn(None, Answer(reset=True)))
    result = send(server, archive(2), "--batch-spans", 3, "--concurrency", 1)
    assert (result.counts, result.report["requests"], result.report["possible_repeats"]) == ((6, 0, 0), 3, 3)


@pytest.mark.parametrize("protocol", TRANSPORTS)
def test_a_backend_that_starts_late_and_restarts(spanbridge, receiver, archive, protocol):
    server = receiver(protocol, lambda request: Answer(delay=0.01))
    server.stop()
    process = spanbridge.start(
        "send", archive(60), *server.flags, "--batch-spans", 3, "--concurrency", 2, "-q"
    )
    assert b"cannot reach" in process.stderr.readline()
    server.start()
    for grace in (5, None):
        seen = len(server.requests)
        wait_until(lambda seen=seen: len(server.requests) > seen or process.poll() is not None)
        server.restart(grace)
    process.communicate(timeout=60)
    assert process.returncode == 0
    assert len({span.span_id for span in server.spans}) == 180


@pytest.mark.parametrize(
    ("body", "counts"), [(b"<html>Sign in</html>", (0, 0, 3)), (b"", (3, 0, 0)), (b"{}", (3, 0, 0))]
)
def test_a_web_page_is_no_acceptance(send, receiver, archive, body, counts):
    server = receiver("http/protobuf", lambda _: Answer(body=body, headers={"Content-Type": "text/html"}))
    result = send(server, archive())
    assert (result.counts, "web page" in result.err) == (counts, counts[2] > 0)
