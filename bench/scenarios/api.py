"""The cost of a span through the C API, beside opentelemetry-cpp's tracer with its batch processor."""

import os
from pathlib import Path

from harness.bench import Bench, Contender
from harness.cache import BENCH, CACHE, ROOT, Corpus, locked, run_quietly, short_hash
from harness.report import Figure
from scenarios import scenario

SPANS_A_TRACE = 8
# The SDK's default, and a larger one. The cheaper counts.
PEER_BATCHES = (512, 2048)


def build_peer(bench: Bench) -> Path:
    """Builds with the compiler and the packages that the other peer was built with."""
    names = ("CMAKE_PREFIX_PATH:", "CMAKE_C_COMPILER:", "CMAKE_CXX_COMPILER:")
    lines = (bench.tools / "CMakeCache.txt").read_text().splitlines()
    settings = [f"-D{line}" for line in lines if line.startswith(names)]
    folder = CACHE / f"api-{short_hash(bytes(bench.tools))}"
    with locked(folder):
        run_quietly("cmake", "-G", "Unix Makefiles", "-S", BENCH / "api", "-B", folder, *settings)
        run_quietly("cmake", "--build", folder)
    return folder / "api_peer"


def build_ours(bench: Bench) -> Path:
    """Links the shared library that lies beside the program, as an application would."""
    program, library = bench.scratch / "api_ours", bench.program.parent
    linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lspanbridge"]
    source = BENCH / "api" / "ours.c"
    run_quietly(os.environ.get("CC", "cc"), "-O2", f"-I{ROOT / 'include'}", source, "-o", program, *linking)
    return program


def share_of_peer(bench: Bench, protocol: str) -> Figure:
    traces, sink = max(round(60_000 * bench.scale), 1), bench.sink()
    workload = Corpus((), traces * SPANS_A_TRACE, 0)
    arguments = [sink.url, protocol, str(traces)]
    peer = build_peer(bench)
    ours, *peers = bench.race(
        Contender(f"C API, {protocol}", [build_ours(bench), *arguments], workload, sink),
        *(
            Contender(
                f"peer's tracer, {protocol}, batch {batch}", [peer, *arguments, str(batch)], workload, sink
            )
            for batch in PEER_BATCHES
        ),
    )
    share = ours.cpu / min(each.cpu for each in peers)
    return Figure(f"CPU time over the peer's, {protocol}", share, "x", at_most=0.25)


@scenario
def api(bench: Bench) -> list[Figure]:
    """Recording and exporting model calls with ten attributes each. spanbridge redacts; the peer does not."""
    return [share_of_peer(bench, protocol) for protocol in ("http/protobuf", "grpc")]
