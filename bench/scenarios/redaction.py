"""The cost of scanning captured content."""

from harness.bench import Bench
from harness.report import Figure
from scenarios import scenario


@scenario
def redaction(bench: Bench) -> list[Figure]:
    """Span trees with capture on. Both redact; the peer uses one JIT-compiled PCRE2 alternation."""
    corpus, sink = bench.corpus("tree"), bench.sink()
    ours, peer = bench.race(
        bench.send(corpus, sink, "--capture-content"),
        bench.peer(corpus, sink, "--capture-content", "--redact"),
    )
    ratio = ours.bytes_per_cpu_second / peer.bytes_per_cpu_second
    return [Figure("Bytes per CPU second, over the peer's", ratio, "x", at_least=4)]
