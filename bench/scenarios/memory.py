"""Memory must not grow with the input."""

from harness.bench import Bench
from harness.report import Figure
from scenarios import scenario


@scenario
def memory(bench: Bench) -> list[Figure]:
    """Step lists once, named ten times, and as an array on one line. One run each."""
    lines, sink = bench.corpus("steps"), bench.sink()
    contenders = []
    for corpus in (lines, lines.repeated(10)):
        contenders += [bench.send(corpus, sink, "--protocol", name) for name in ("http/protobuf", "grpc")]
        contenders.append(bench.convert(corpus))
    contenders.append(bench.send(bench.corpus("steps", layout="array"), sink, label="spanbridge send ARRAY"))
    results = bench.race(*contenders, runs=1)
    return [Figure("Highest peak", max(result.peak_mib for result in results), " MiB", at_most=64)]
