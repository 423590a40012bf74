"""Who may send, and how much."""

import gzip
import http.client
import io
import socket
import ssl
import subprocess
import tarfile
import zipfile
from contextlib import ExitStack, closing

import grpc
import pytest

from support.bridge import PROTOBUF, arrived, otlp_request
from support.loopback import HOST, free_ports, wait_until

SPAN = {"trace": 1, "id": 1}
ONLY_HTTP = ["--listen-grpc", "off", "--listen-http"]


def refusal_of(bridge, body, **options):
    with pytest.raises(grpc.RpcError) as refusal:
        bridge.call(body, **options)
    return refusal.value.code().name


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ([*ONLY_HTTP, "0"], "--print"),
        (["--print", *ONLY_HTTP, "0", "--shift-to", "now"], "spanbridge send --shift-to"),
        (["--print", *ONLY_HTTP, "0.0.0.0:0"], "--token-file"),
        (["--print", "--listen-http", "off", "--listen-grpc", "[::]:0"], "--token-file"),
        (["--print", *ONLY_HTTP, "off"], "nothing to do"),
        (["--print", *ONLY_HTTP, "localhost:http"], "HOST:PORT"),
        (["--print", *ONLY_HTTP, "0", "--tls-client-ca", "ca.pem"], "--tls-cert"),
        (["--print", *ONLY_HTTP, "0", "--token-file", "/dev/null"], "empty"),
    ],
)
def test_a_wrong_call_is_refused(spanbridge, flags, advice):
    result = spanbridge("serve", *flags)
    assert result.code == 2
    assert advice in result.err


def test_it_does_not_forward_to_itself(spanbridge):
    (port,) = free_ports(1)
    result = spanbridge("serve", *ONLY_HTTP, port, "--endpoint", f"http://localhost:{port}")
    assert result.code == 2
    assert "ourselves" in result.err


def test_a_port_or_a_spool_in_use_is_named(serve, spanbridge, backend):
    bridge = serve(with_grpc=True)
    for used, other in (("http", "grpc"), ("grpc", "http")):
        port = bridge.ports["HTTP" if used == "http" else "gRPC"]
        result = spanbridge("serve", "--print", f"--listen-{used}", port, f"--listen-{other}", "off")
        assert result.code == 2
        assert f"{port}: Address already in use" in result.err
    result = spanbridge("serve", *ONLY_HTTP, 0, *backend.flags, "--spool", bridge.spool)
    assert result.code == 2
    assert "in use by another" in result.err


def test_token(serve, backend, tmp_path):
    (tmp_path / "token").write_bytes(b"open-sesame\r\n")
    bridge, body = serve("--token-file", "token", with_grpc=True), otlp_request(SPAN)
    for wrong in ({}, {"Authorization": "Bearer open"}, {"Authorization": "Basic open-sesame"}):
        assert bridge.ask("POST", "/v1/traces", body, PROTOBUF | wrong).status == 401
    assert refusal_of(bridge, body, metadata=[("authorization", "Bearer open")]) == "UNAUTHENTICATED"
    assert [bridge.ask("GET", path).status for path in ("/metrics", "/healthz")] == [401, 200]
    assert (
        bridge.ask("POST", "/v1/traces", body, PROTOBUF | {"Authorization": "bearer open-sesame"}).status
        == 200
    )
    bridge.call(body, metadata=[("authorization", "Bearer open-sesame")])
    assert len(arrived(backend, 2)) == 2
    assert "sesame" not in bridge.log


def test_mutual_tls(serve, backend, certificates, tmp_path):
    files = ["--tls-cert", certificates.server_cert, "--tls-key", certificates.server_key]
    bridge, body = serve(*files, "--tls-client-ca", certificates.ca, with_grpc=True), otlp_request(SPAN)
    stranger = type(certificates)(tmp_path)

    def post(identity):
        context = ssl.create_default_context(cafile=certificates.ca)
        if identity:
            context.load_cert_chain(identity.client_cert, identity.client_key)
        with closing(http.client.HTTPSConnection(HOST, bridge.ports["HTTP"], context=context)) as connection:
            connection.request("POST", "/v1/traces", body, PROTOBUF)
            return connection.getresponse().status

    def credentials(identity):
        own = [identity.client_key.read_bytes(), identity.client_cert.read_bytes()] if identity else []
        return grpc.ssl_channel_credentials(certificates.ca.read_bytes(), *own)

    assert [post(None), post(stranger), post(certificates)] == [401, 401, 200]
    assert refusal_of(bridge, body, credentials=credentials(None)) == "UNAVAILABLE"
    assert refusal_of(bridge, body, credentials=credentials(stranger)) == "UNAVAILABLE"
    bridge.call(body, credentials=credentials(certificates))
    assert len(arrived(backend, 2)) == 2


def test_web_pages_need_an_allowed_origin(serve):
    bridge, line = serve("--allow-origin", "https://app.example.com"), '{"trace_id": 1, "title": "Load"}'
    for origin in ("https://app.example.com.example.org", "null"):
        for method in ("POST", "OPTIONS"):
            reply = bridge.ask(method, "/v1/records", line, {"Origin": origin})
            assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (403, None)
    for method, status in (("OPTIONS", 204), ("POST", 200)):
        reply = bridge.ask(
            method, "/v1/records", line if method == "POST" else None, {"Origin": "https://app.example.com"}
        )
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (
            status,
            "https://app.example.com",
        )
    assert bridge.metric("spans_read_total") == 1


def test_size_is_limited_before_and_after_inflating(serve):
    bridge = serve("--max-body-size", "64KiB", with_grpc=True)
    large = otlp_request(SPAN | {"name": "x" * 100_000})
    assert bridge.ask("POST", "/v1/traces", large, PROTOBUF).status == 413
    assert bridge.ask("POST", "/v1/traces", iter([large[:50_000], large[50_000:]]), PROTOBUF).status == 413
    assert (
        bridge.ask("POST", "/v1/traces", gzip.compress(large), PROTOBUF | {"Content-Encoding": "gzip"}).status
        == 413
    )
    assert (
        bridge.ask("POST", "/v1/records", gzip.compress(b'{"trace_id": 1, "title": "Load"}\n' * 5000)).status
        == 413
    )
    assert refusal_of(bridge, large) == "RESOURCE_EXHAUSTED"
    assert refusal_of(bridge, large, compression=grpc.Compression.Gzip) == "RESOURCE_EXHAUSTED"
    assert bridge.metric("spans_read_total") == 0
    assert bridge.export(SPAN).status == 200


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def zipped(*members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, data in enumerate(members):
            archive.writestr(f"part-{number}", data)
    return out.getvalue()


def tarred(*members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for number, data in enumerate(members):
            entry = tarfile.TarInfo(f"part-{number}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def test_all_that_an_archive_holds_counts_toward_the_limit(serve, backend):
    bridge, good, blank = serve("--max-body-size", "64KiB"), otlp_request(SPAN), b"\n" * 40_000
    too_large = [
        zstd(b"{}" + 2 * blank),
        zipped(good, blank, blank),
        zipped(good, b"no record " * 8000),
        tarred(good, gzip.compress(blank), zstd(blank)),
        zstd(tarred(good, *[b""] * 200)),
    ]
    assert max(map(len, too_large)) < 20_000
    assert [bridge.ask("POST", "/v1/records", body).status for body in too_large] == [413] * 5
    assert bridge.metric("spans_read_total") == 0
    for body in (zstd(good), zipped(good, blank), zstd(tarred(good, blank))):
        assert bridge.ask("POST", "/v1/records", body).status == 200
    assert len(arrived(backend, 3)) == 3
    assert bridge.ask("POST", "/v1/records", zstd(good)[:-8]).status == 400


def test_unfinished_bodies_share_one_budget(serve):
    bridge, piece = serve("--max-body-size", "4MiB"), b"\n" * (3 << 20)
    with ExitStack() as stack:
        for _ in range(16):
            connection = stack.enter_context(closing(bridge.connect()))
            connection.request("POST", "/v1/records", piece, {"Content-Length": len(piece) + 1})
        wait_until(lambda: bridge.metric("requests_unavailable_total"))
    wait_until(
        lambda: bridge.metric("requests_broken_off_total") + bridge.metric("requests_unavailable_total") == 16
    )
    assert bridge.export(SPAN | {"name": "x" * len(piece)}).status == 200


def test_silent_connections_are_closed_and_make_room(serve):
    bridge = serve("--max-connections", 2, "--connection-timeout", "1s")
    with ExitStack() as stack:
        silent = [
            stack.enter_context(socket.create_connection((HOST, bridge.ports["HTTP"]), 30)) for _ in range(2)
        ]
        assert bridge.export(SPAN).status == 200
        assert [each.recv(1) for each in silent] == [b"", b""]
