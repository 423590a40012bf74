"""`convert`: how it scales with jobs, and how soon it finishes a small file."""

from harness.bench import Bench
from harness.report import Figure
from scenarios import scenario


@scenario
def convert(bench: Bench) -> list[Figure]:
    """One large file of step lists to OTLP/JSON, written to /dev/null."""
    corpus = bench.corpus("steps")
    one, two = bench.race(bench.convert(corpus, "--jobs", "1"), bench.convert(corpus, "--jobs", "2"))
    return [Figure("Speed with two jobs, over one", one.wall / two.wall, "x", at_least=1.7)]


@scenario
def startup(bench: Bench) -> list[Figure]:
    """One small file, from starting the process to its exit, with ten times the usual number of runs."""
    (result,) = bench.race(bench.convert(bench.corpus("steps", 1)), runs=10 * bench.runs)
    return [Figure("Time", result.wall * 1000, " ms", at_most=15)]
