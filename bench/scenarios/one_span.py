"""The commands that a script calls once for each step."""

from dataclasses import replace

from harness.bench import Bench, Contender
from harness.report import Figure
from scenarios import scenario

COMMANDS = {
    "exec": ["--", "true"],
    "span": ["--kind", "tool", "--name", "lookup", "--duration", "1s"],
    "feedback": ["order-1", "--name", "thumbs", "--label", "down"],
}


@scenario
def one_span(bench: Bench) -> list[Figure]:
    """One span over HTTP/protobuf, from starting the process to its exit."""
    sink, one = bench.sink(), replace(bench.corpus("steps", 1), spans=1, size=0)
    contenders = [
        Contender(f"spanbridge {name}", [bench.program, name, "--endpoint", sink.url, *arguments], one, sink)
        for name, arguments in COMMANDS.items()
    ]
    results = bench.race(*contenders, runs=10 * bench.runs)
    return [Figure(f"`{each.label}`", each.wall * 1000, " ms") for each in results]
