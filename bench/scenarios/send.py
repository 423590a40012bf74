"""The cost of `send`, beside the peer's. spanbridge redacts and keeps resume state, as it does by default."""

from harness.bench import Bench
from harness.cache import Corpus
from harness.report import Figure
from scenarios import scenario


def against_peer(bench: Bench, corpus: Corpus, *flags: str, at_least: float | None = None) -> Figure:
    sink = bench.sink()
    ours, peer = bench.race(bench.send(corpus, sink, *flags), bench.peer(corpus, sink, *flags))
    name = "Spans per CPU second, over the peer's" + (f", with `{' '.join(flags)}`" if flags else "")
    return Figure(name, ours.spans_per_cpu_second / peer.spans_per_cpu_second, "x", at_least)


@scenario
def steps_http(bench: Bench) -> list[Figure]:
    """Step lists over HTTP/protobuf. spanbridge redacts; the peer does not."""
    return [against_peer(bench, bench.corpus("steps"), at_least=4)]


@scenario
def steps_grpc(bench: Bench) -> list[Figure]:
    """Step lists over gRPC. spanbridge redacts; the peer does not."""
    return [against_peer(bench, bench.corpus("steps"), "--protocol", "grpc", at_least=3)]


@scenario
def trees(bench: Bench) -> list[Figure]:
    """Span trees over HTTP/protobuf, with capture off and on. spanbridge redacts; the peer does not."""
    corpus = bench.corpus("tree")
    return [against_peer(bench, corpus), against_peer(bench, corpus, "--capture-content")]


@scenario
def small_files(bench: Bench) -> list[Figure]:
    """Step lists over HTTP/protobuf, each an indented trace.json in its own folder (50,000 at scale 1)."""
    return [against_peer(bench, bench.corpus("steps", 50_000, "files"))]
