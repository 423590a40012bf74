"""Long migrations: what resume state costs, and the pace against a distant backend."""

from harness.bench import Bench
from harness.report import Figure
from scenarios import scenario

# Waiting dominates here, so the peer gets about the largest batch that stays under gRPC's usual 4 MiB.
PEER_BATCH_SPANS = "16000"


@scenario
def resume(bench: Bench) -> list[Figure]:
    """Step lists over HTTP/protobuf, with resume state and without."""
    corpus, sink = bench.corpus("steps"), bench.sink()
    kept, bare = bench.race(bench.send(corpus, sink), bench.send(corpus, sink, "--no-resume"))
    return [
        Figure("Spans a second lost", 100 * (1 - bare.wall / kept.wall), "%", at_most=5),
        Figure("Spans per CPU second lost", 100 * (1 - bare.cpu / kept.cpu), "%", at_most=5),
    ]


@scenario
def slow_backend(bench: Bench) -> list[Figure]:
    """Step lists to a sink that takes 100 ms a request. The peer's exporter sends one request at a time."""
    corpus, sink = bench.corpus("steps"), bench.sink(delay_ms=100)
    figures = []
    for protocol in ("http/protobuf", "grpc"):
        ours, peer = bench.race(
            bench.send(corpus, sink, "--protocol", protocol),
            bench.peer(corpus, sink, "--protocol", protocol, "--batch", PEER_BATCH_SPANS),
        )
        ratio = ours.spans_per_second / peer.spans_per_second
        figures.append(Figure(f"Spans a second, over the peer's, by {protocol}", ratio, "x", at_least=4))
    return figures
