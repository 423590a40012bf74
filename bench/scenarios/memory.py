"""Memory must not grow with the input."""

from harness.bench import Bench
from harness.report import Figure
from scenarios import scenario


@scenario
def memory(bench: Bench) -> list[Figure]:
    """Step lists once, named ten times, as an array on one line, and to a slow sink. One run each."""
    lines, sink = bench.corpus("steps"), bench.sink()
    contenders = []
    for corpus in (lines, lines.repeated(10)):
        contenders += [bench.send(corpus, sink, "--protocol", name) for name in ("http/protobuf", "grpc")]
        contenders.append(bench.convert(corpus))
    contenders.append(bench.send(bench.corpus("steps", layout="array"), sink, label="spanbridge send ARRAY"))
    slow = bench.sink(delay_ms=100)
    for flags in (
        "--protocol http/protobuf",
        "--protocol grpc",
        "--protocol http/json",
        "--compression gzip",
    ):
        contenders.append(bench.send(lines, slow, *flags.split(), label=f"spanbridge send {flags} SLOW"))
    results = bench.race(*contenders, runs=1)
    return [Figure("Highest peak", max(result.peak_mib for result in results), " MiB", at_most=64)]
