"""A running `spanbridge serve`, and the requests that tests send to it."""

import http.client
import json
import re
import signal
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass

import grpc

from support.loopback import HOST, wait_until
from support.program import require_grpc
from support.schema import TraceRequest

EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
PROTOBUF = {"Content-Type": "application/x-protobuf"}
START = 1_790_000_000 * 10**9
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": "m"}


def trace_id(number):
    """Ids that sampling takes for random, and keeps last of all."""
    return f"{number:016x}{1 << 30:016x}"


def otlp_request(*spans):
    """Each span is a dict of trace (a number), id, and maybe parent, name, error, message, attributes."""
    request = TraceRequest()
    resource = request.resource_spans.add()
    resource.resource.attributes.add(key="service.name").value.string_value = "shop"
    scope = resource.scope_spans.add()
    for given in spans:
        span = scope.spans.add(
            name=given.get("name", "work"), kind=1, trace_id=bytes.fromhex(trace_id(given["trace"]))
        )
        span.span_id = given["id"].to_bytes(8, "big")
        span.parent_span_id = given["parent"].to_bytes(8, "big") if "parent" in given else b""
        span.start_time_unix_nano, span.end_time_unix_nano = START, START + 10**6
        if given.get("error"):
            span.status.code, span.status.message = 2, given.get("message", "")
        for key, value in given.get("attributes", {}).items():
            span.attributes.add(key=key).value.string_value = value
    return request.SerializeToString()


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Bridge:
    """Listens on ports that the system picks. gRPC is off unless asked for."""

    def __init__(self, program, name, *flags, with_grpc=False, env=None):
        if with_grpc:
            require_grpc()
        self._program, self._env = program, env
        self._log, self._drawing = program.folder / f"{name}.err", program.folder / f"{name}.out"
        self.spool = program.folder / f"{name}-spool"
        self._flags = ["--listen-http", f"{HOST}:0", "--listen-grpc", f"{HOST}:0" if with_grpc else "off"]
        self._flags += ["--spool", self.spool, "--jobs", 2, *flags]
        self.start()

    def start(self, *more_flags):
        with self._log.open("wb") as log, self._drawing.open("wb") as drawing:
            self.process = self._program.start(
                "serve", *self._flags, *more_flags, env=self._env, stderr=log, stdout=drawing
            )
        wait_until(lambda: "ready;" in self.log or self.process.poll() is not None)
        assert "ready;" in self.log, self.log
        self.ports = {
            kind: int(port) for kind, port in re.findall(r"listening for (\w+) on \S+:(\d+)", self.log)
        }

    @property
    def log(self):
        text = self._log.read_text(errors="replace")
        assert not re.search(r"\w+Sanitizer|runtime error: ", text), self._log.read_text()
        return text

    @property
    def drawing(self):
        return self._drawing.read_text()

    @property
    def url(self):
        return f"http://{HOST}:{self.ports['HTTP']}"

    def kill(self):
        self.process.kill()
        self.process.wait()
        assert self.log

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(30) == 0, self.log
        assert self.log

    def connect(self):
        return http.client.HTTPConnection(HOST, self.ports["HTTP"], timeout=30)

    def ask(self, method, path, body=None, headers=None):
        with closing(self.connect()) as connection:
            connection.request(method, path, body.encode() if isinstance(body, str) else body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def export(self, *spans):
        return self.ask("POST", "/v1/traces", otlp_request(*spans), PROTOBUF)

    def post(self, *records, path="/v1/records"):
        reply = self.ask("POST", path, lines(*records))
        assert (reply.status, reply.json) == (200, {})

    def call(self, body, method=EXPORT, credentials=None, **options):
        address, settings = f"{HOST}:{self.ports['gRPC']}", [("grpc.enable_http_proxy", 0)]
        channel = (
            grpc.secure_channel(address, credentials, settings)
            if credentials
            else grpc.insecure_channel(address, settings)
        )
        with channel:
            return channel.unary_unary(method)(body, timeout=30, **options)

    def metric(self, name):
        text = self.ask("GET", "/metrics").body.decode()
        return int(re.search(rf"^spanbridge_{name} (\d+)$", text, re.MULTILINE)[1])

    def spooled_bytes(self):
        """All that a stopped bridge's spool holds: its files as they are, and its bodies unpacked."""
        raw = b"".join(path.read_bytes() for path in self.spool.iterdir())
        with closing(sqlite3.connect(self.spool / "spool.db")) as db:
            frames = [
                body for (body,) in db.execute("SELECT body FROM queue UNION ALL SELECT body FROM held")
            ]
        return (
            raw
            + subprocess.run(["zstd", "-dc"], input=b"".join(frames), capture_output=True, check=True).stdout
        )


def arrived(backend, count):
    """The backend's spans, once it has that many."""
    wait_until(lambda: len(backend.spans) >= count)
    return backend.spans
