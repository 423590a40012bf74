"""Each protocol, with and without gzip and TLS, on a small input and a large one."""

import itertools

from harness.bench import Bench
from harness.report import Figure
from scenarios import scenario


@scenario
def protocols(bench: Bench) -> list[Figure]:
    """One step list, and the step-list corpus, in every way that `send` can; the peer sends protobuf."""
    small, large = bench.corpus("steps", 1), bench.corpus("steps")
    figures = []
    for protocol, gzip, tls in itertools.product(
        ("http/protobuf", "grpc", "http/json"), (False, True), (False, True)
    ):
        sink = bench.sink(tls=tls)
        flags = ["--protocol", protocol, *(["--compression", "gzip"] if gzip else [])]
        way = ", ".join([protocol, *["gzip"] * gzip, *["TLS"] * tls])
        label = f"spanbridge send: {way}"
        bench.race(bench.send(small, sink, *flags, label=label), runs=3 * bench.runs)
        contenders = [bench.send(large, sink, *flags, label=label)]
        # conda-forge's build of the peer's HTTP exporter takes the gzip option, but does not compress.
        if protocol == "grpc" or (protocol == "http/protobuf" and not gzip):
            contenders.append(bench.peer(large, sink, *flags))
        ours, *peer = bench.race(*contenders)
        figures += [
            Figure(f"Spans per CPU second, over the peer's: {way}", each.cpu / ours.cpu, "x") for each in peer
        ]
    return figures
