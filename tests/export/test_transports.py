"""Spans arrive unchanged over each protocol, with TLS and gzip, at a pace that the backend sets."""

import socket
import subprocess
import threading
import time

import pytest

from support import ROOT, otlp, records
from support.loopback import HOST, free_ports, is_listening, wait_until
from support.program import require_grpc
from support.receiver import PROTOCOLS, Answer

TRANSPORTS = PROTOCOLS[:2]


@pytest.fixture(params=["examples", "samples"])
def inputs(request):
    if request.param == "examples":
        return [ROOT / "examples" / "rag.json", ROOT / "examples" / "booking.json"]
    samples = request.getfixturevalue("shared") / "samples"
    return [samples / "step-list" / "rag.json", samples / "span-tree" / "support-reply.json"]


@pytest.mark.parametrize("flags", [[], ["--capture-content"]], ids=["withheld", "captured"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_what_arrives_equals_what_convert_writes(send, convert, receiver, inputs, protocol, flags):
    server = receiver(protocol)
    result = send(server, *inputs, *flags)
    assert result.code == 0, result.err
    assert otlp.by_id(server.spans) == otlp.by_id(convert(inputs, *flags))
    assert f"{len(server.spans)} read = {len(server.spans)} accepted" in result.err
    assert "stored" not in result.err
    assert "OTel-OTLP-Exporter-C/" in server.requests[0].headers["user-agent"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_gzip(send, convert, receiver, archive, protocol):
    server, path = receiver(protocol), archive(60)
    assert send(server, path, "--compression", "gzip").code == 0
    assert otlp.by_id(server.spans) == otlp.by_id(convert(path))
    assert server.wire_bytes < sum(request.size for request in server.requests) / 3


@pytest.mark.parametrize("security", ["tls", "mtls"])
@pytest.mark.parametrize("protocol", TRANSPORTS)
def test_tls(send, receiver, archive, protocol, security):
    server = receiver(protocol, **{security: True})
    assert send(server, archive()).counts == (3, 0, 0)
    assert len(server.spans) == 3


@pytest.mark.parametrize("unset", [["CERTIFICATE"], ["CLIENT_CERTIFICATE", "CLIENT_KEY"]])
@pytest.mark.parametrize("protocol", TRANSPORTS)
def test_nothing_passes_without_trust_on_both_sides(send, receiver, archive, protocol, unset):
    server = receiver(protocol, mtls=True)
    env = {f"OTEL_EXPORTER_OTLP_{name}": None for name in unset}
    result = send(server, archive(), "--retry-for", "0", env=env)
    assert (result.code, result.counts, server.requests) == (1, (0, 0, 3), [])


@pytest.mark.parametrize("flag", ["--ca-cert", "--client-key"])
@pytest.mark.parametrize("protocol", TRANSPORTS)
def test_a_file_that_is_no_pem_is_named_as_the_cause(send, receiver, archive, protocol, flag):
    result = send(receiver(protocol, mtls=True), archive(), flag, archive(), "--retry-for", "1s")
    assert (result.code, result.counts) == (1, (0, 0, 3))
    assert flag in result.err and "retrying" not in result.err


@pytest.fixture
def http2_proxy(certificates, tmp_path):
    """http2_proxy(receiver) puts nghttpx in front, and returns its URL and its log of protocols."""
    started = []

    def start(server):
        [port], log = free_ports(1), tmp_path / "access.log"
        options = [f"-f{HOST},{port}", f"-b{HOST},{server.port}", "--conf=/dev/null", "--single-process"]
        options += ["--no-ocsp", f"--accesslog-file={log}", "--accesslog-format=$alpn $remote_port"]
        command = ["/usr/sbin/nghttpx", *options, certificates.server_key, certificates.server_cert]
        started.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        wait_until(lambda: is_listening(port))
        return f"https://{HOST}:{port}", log

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_http2_over_tls(send, receiver, archive, certificates, http2_proxy):
    server = receiver()
    url, log = http2_proxy(server)
    flags = ["--ca-cert", certificates.ca, "--concurrency", 1, "--batch-spans", 300]
    assert send(None, archive(300), "--endpoint", url, *flags).code == 0
    assert len(otlp.by_id(server.spans)) == 900
    wait_until(lambda: len(log.read_text().splitlines()) == len(server.requests) > 1)
    [only_connection] = set(log.read_text().splitlines())
    assert only_connection.startswith("h2 ")


@pytest.mark.parametrize("protocol", TRANSPORTS)
def test_requests_overlap_on_reused_connections(send, receiver, archive, protocol):
    all_three = threading.Barrier(3)

    def respond(request):
        if request.index < 3:
            all_three.wait(20)

    server = receiver(protocol, respond)
    assert send(server, archive(30), "--batch-spans", 3, "--concurrency", 3).code == 0
    assert (len(server.requests), server.max_in_flight) == (30, 3)
    assert len({request.peer_port for request in server.requests}) == (1 if protocol == "grpc" else 3)


def test_reading_waits_for_a_slow_backend(spanbridge, receiver, tmp_path):
    released = threading.Event()
    server = receiver(respond=lambda request: released.wait(30) and None)
    path = records.write(
        tmp_path / "long.jsonl", [records.step_list([records.code_step(detail="x" * 9000)])] * 400
    )
    with path.open("rb") as source:
        flags = ["--jobs", 1, "--batch-spans", 20, "--concurrency", 2]
        process = spanbridge.start("send", "-", *server.flags, *flags, stdin=source)
        wait_until(lambda: len(server.requests) == 2)
        time.sleep(0.2)
        assert source.raw.tell() < path.stat().st_size / 3
        released.set()
        process.communicate(timeout=30)
    assert (process.returncode, len(server.spans)) == (0, 800)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_request_passes_the_byte_budget(send, receiver, tmp_path, protocol):
    made, server = records.span_trees(25), receiver(protocol)
    path = records.write(tmp_path / "trees.jsonl", made)
    assert send(server, path, "--capture-content", "--max-request-size", "6000").code == 0
    assert len(otlp.by_id(server.spans)) == records.span_count(made)
    assert all(request.spans and request.size <= 6000 for request in server.requests)


@pytest.mark.parametrize(("rate", "requests"), [("90", 4), ("10requests", 4)])
def test_rate(send, receiver, archive, rate, requests):
    server, start = receiver(), time.monotonic()
    assert send(server, archive(12), "--rate", rate, "--batch-spans", 9).code == 0
    times = sorted(request.time - start for request in server.requests)
    assert len(times) == requests
    assert all(at >= turn / 10 for turn, at in enumerate(times))


@pytest.mark.parametrize("protocol", TRANSPORTS)
def test_a_stalled_request_is_sent_again_and_counted(send, receiver, archive, protocol):
    server = receiver(protocol, lambda request: Answer(delay=30) if request.index == 0 else None)
    result = send(server, archive(), env={"OTEL_EXPORTER_OTLP_TIMEOUT": 400})
    assert result.counts == (3, 0, 0)
    assert result.report["possible_repeats"] >= 3 * (len(server.requests) - 1) > 0


def test_grpc_keeps_a_body_that_a_stalled_connection_still_holds(send, archive):
    require_grpc()
    settings = bytes.fromhex("000006040000000000" + "00047fffffff") + bytes.fromhex(
        "000004080000000000" + "7f000000"
    )
    with socket.create_server((HOST, 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        accepted = []

        def open_the_window_and_read_nothing():
            accepted.append(listener.accept()[0])
            accepted[0].sendall(settings)

        threading.Thread(target=open_the_window_and_read_nothing, daemon=True).start()
        flags = ["--protocol", "grpc", "--timeout", "200ms", "--retry-for", "300ms", "--no-resume"]
        url = f"http://{HOST}:{listener.getsockname()[1]}"
        result = send(None, *[archive(1000)] * 8, "--endpoint", url, *flags)
        accepted[0].close()
    assert result.code == 1 and result.counts[:2] == (0, 0)
    assert "DEADLINE_EXCEEDED" in result.err


@pytest.mark.parametrize("protocol", TRANSPORTS)
def test_evaluations_as_log_records(send, receiver, protocol):
    server = receiver(protocol)
    result = send(server, ROOT / "examples" / "booking.json", "--events", "logs")
    root = otlp.root_of(server.spans)
    assert result.code == 0 and result.report["log_records"]["accepted"] == len(root.events) == 2
    assert [(log.event_name, log.span_id, log.time, log.attributes) for log in server.logs] == [
        (event.name, root.span_id, event.time, event.attributes) for event in root.events
    ]


def test_a_backend_without_logs_still_gets_the_spans(send, receiver):
    server = receiver(respond=lambda request: Answer(status=404) if request.signal == "logs" else None)
    result = send(server, ROOT / "examples" / "booking.json", "--events", "logs")
    assert (result.code, result.counts, result.report["log_records"]["rejected"]) == (1, (5, 0, 0), 2)
