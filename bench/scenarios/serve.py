"""The cost of forwarding OTLP through `serve`, with the policy and the spool on."""

import http.client
import http.server
import itertools
import os
import re
import socket
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.bench import OUTSIDE_SETTING, Bench, Measurement, summarise
from harness.cache import Corpus
from harness.report import Figure
from harness.sink import Sink
from scenarios import scenario

SPANS_A_REQUEST = 512
CLIENTS = 4
SOAK_SPANS_A_SECOND = 50_000


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not OUTSIDE_SETTING.fullmatch(name)}


def record_requests(bench: Bench, corpus: Corpus) -> list[bytes]:
    """The corpus as `send` cuts it into OTLP requests, with its content in them for the policy to remove."""
    bodies = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.wfile.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/x-protobuf\r\nContent-Length: 0\r\n\r\n"
            )

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever).start()
        flags = [
            "--endpoint",
            f"http://127.0.0.1:{server.server_port}",
            "--batch-spans",
            str(SPANS_A_REQUEST),
        ]
        try:
            command: list[str | Path] = [bench.program, "send", *corpus.paths, *flags]
            subprocess.run(
                [*command, "--capture-content", "--no-resume", "-q"], check=True, env=environment()
            )
        finally:
            server.shutdown()
    return bodies


@dataclass
class Server:
    pid: int
    port: int

    def memory_mib(self, field: str) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def connect(self) -> "closing[http.client.HTTPConnection]":
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.connect()
        connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return closing(connection)

    def post_all(self, bodies: list[bytes], pause: float = 0) -> list[float]:
        """Gives the seconds that each took to be acknowledged."""
        times = []
        with self.connect() as connection:
            for body in bodies:
                start = time.perf_counter()
                connection.request("POST", "/v1/traces", body, {"Content-Type": "application/x-protobuf"})
                response = connection.getresponse()
                if response.read() or response.status != 200:
                    raise SystemExit(f"serve answered {response.status}")
                times.append(time.perf_counter() - start)
                time.sleep(max(pause - times[-1], 0))
        return times

    def await_delivery(self) -> None:
        while True:
            with self.connect() as connection:
                connection.request("GET", "/metrics")
                if b"\nspanbridge_spool_spans 0\n" in connection.getresponse().read():
                    return
            time.sleep(0.05)


@contextmanager
def serving(bench: Bench, sink: Sink, spans: list[int]) -> Iterator[Server]:
    """At the end, the sink must have had as many spans as `spans` then adds up to."""
    flags = [
        "--listen-http",
        "0",
        "--listen-grpc",
        "0",
        "--endpoint",
        sink.url,
        "--spool",
        str(bench.scratch / "spool"),
    ]
    with subprocess.Popen(
        [bench.program, "serve", "-q", *flags], stderr=subprocess.PIPE, text=True, env=environment()
    ) as process:
        try:
            ports = (re.search(r"HTTP on \S+:(\d+)", line) for line in process.stderr or [])
            yield Server(process.pid, int(next(filter(None, ports))[1]))
        finally:
            process.terminate()
    if (delivered := sink.take_span_count()) != sum(spans):
        raise SystemExit(f"serve delivered {delivered:,} spans of {sum(spans):,}")


def acknowledgement_figures(times: list[float], load: str) -> list[Figure]:
    percentiles = statistics.quantiles(times, n=100)
    return [Figure(f"Time to acknowledge {load}, p{p}", percentiles[p - 1] * 1000, " ms") for p in (50, 99)]


@scenario
def serve(bench: Bench) -> list[Figure]:
    """Step lists with content, as OTLP/HTTP requests of up to 512 spans, from four clients at full speed."""
    corpus, sink = bench.corpus("steps"), bench.sink()
    (sending,) = bench.race(bench.send(corpus, sink))
    bodies = record_requests(bench, corpus)
    requests = Corpus((), corpus.spans, sum(map(len, bodies)))
    tries = []
    times: list[float] = []
    for _ in range(bench.runs):
        with serving(bench, sink, [corpus.spans]) as server, ThreadPoolExecutor(CLIENTS) as clients:
            start = time.perf_counter()
            times += itertools.chain(
                *clients.map(server.post_all, (bodies[n::CLIENTS] for n in range(CLIENTS)))
            )
            server.await_delivery()
            wall = time.perf_counter() - start
            tries.append(
                Measurement(
                    "spanbridge serve", requests, wall, server.cpu_seconds(), server.memory_mib("VmHWM")
                )
            )
    bench.measurements.append(forwarding := summarise(tries))
    return [
        Figure("Spans per CPU second, over `send`'s", sending.cpu / forwarding.cpu, "x", at_least=0.5),
        Figure("Peak memory", forwarding.peak_mib, " MiB", at_most=64),
        *acknowledgement_figures(times, "at full speed"),
    ]


@scenario
def serve_soak(bench: Bench) -> list[Figure]:
    """The same from one client at 50,000 spans a second, for $SOAK_SECONDS (default: 600 x the scale)."""
    corpus, sink = bench.corpus("steps", 3000), bench.sink()
    bodies = record_requests(bench, corpus)
    duration = float(os.environ.get("SOAK_SECONDS") or 600 * bench.scale)
    spans: list[int] = []
    times: list[float] = []
    sizes: list[float] = []
    with serving(bench, sink, spans) as server:
        start = time.perf_counter()
        while time.perf_counter() - start < duration or len(sizes) < 4:
            times += server.post_all(bodies, corpus.spans / len(bodies) / SOAK_SPANS_A_SECOND)
            spans.append(corpus.spans)
            sizes.append(server.memory_mib("VmRSS"))
        server.await_delivery()
        posted = Corpus((), sum(spans), len(spans) * sum(map(len, bodies)))
        wall, peak = time.perf_counter() - start, server.memory_mib("VmHWM")
        bench.measurements.append(Measurement("spanbridge serve", posted, wall, server.cpu_seconds(), peak))
    quarter = len(sizes) // 4
    growth = statistics.median(sizes[-quarter:]) - statistics.median(sizes[quarter : 2 * quarter])
    return [
        Figure("Peak memory", peak, " MiB", at_most=64),
        Figure("Growth from the second quarter to the last", growth, " MiB", at_most=2),
        *acknowledgement_figures(times, "at this rate"),
    ]
