"""Every format against the step list: speed by the byte, and memory at ten times the size."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import app_corpora
import tracer_corpora
from harness.bench import Bench
from harness.cache import Corpus
from harness.report import Figure
from scenarios import scenario

# A tenth of this must fill the assembly window, or the two peaks cannot be alike.
LARGE_BYTES = 400_000_000


def streams(seed: int) -> dict[str, Iterator[bytes]]:
    generators = tracer_corpora.GENERATORS | app_corpora.GENERATORS
    lines: dict[str, Iterator[bytes]] = {
        name: (json.dumps(record).encode() + b"\n" for record in generate(seed))
        for name, generate in generators.items()
    }
    return lines | {"otlp as protobuf": map(tracer_corpora.protobuf, generators["otlp"](seed))}


def write_part(path: Path, records: Iterator[bytes], size: float) -> Path:
    with open(path, "wb") as file:
        while file.tell() < size:
            file.write(next(records))
    return path


def corpus_of(bench: Bench, paths: list[Path]) -> Corpus:
    """Readers add roots and tool spans, so the program itself says how many spans the sink must get."""
    command: list[str | Path] = [bench.program, "convert", *paths, "-o", "/dev/null"]
    summary = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=True).stderr
    spans = re.findall(r"([\d,]+) spans? from", summary)[0].replace(",", "")
    return Corpus(tuple(paths), int(spans), sum(path.stat().st_size for path in paths))


@scenario
def formats(bench: Bench) -> list[Figure]:
    """`send --jobs 1` of generated agent runs in each format, in turns with step lists; then of a tenth."""
    sink, steps, figures = bench.sink(), bench.corpus("steps"), []
    yardstick = bench.send(steps, sink, "--jobs", "1", label="step-list")

    def compare(name: str, corpus: Corpus) -> float:
        step_list, result = bench.race(yardstick, bench.send(corpus, sink, "--jobs", "1", label=name))
        bench.measurements.remove(step_list)
        speed = result.bytes_per_cpu_second / step_list.bytes_per_cpu_second
        figures.append(
            Figure(f"{name}: bytes per CPU second, over the step list's", speed, "x", at_least=0.5)
        )
        return result.peak_mib

    bench.race(yardstick)
    compare("span-tree", bench.corpus("tree"))
    for name, records in streams(bench.seed).items():
        size = LARGE_BYTES * bench.scale
        tenth = write_part(bench.scratch / "tenth", records, size * 0.1)
        rest = write_part(bench.scratch / "rest", records, size * 0.9)
        peak = compare(name, corpus_of(bench, [tenth, rest]))
        small = bench.send(corpus_of(bench, [tenth]), sink, "--jobs", "1", label=f"{name}, a tenth")
        growth = peak / bench.race(small, runs=1)[0].peak_mib
        figures.append(Figure(f"{name}: peak memory at ten times the size", growth, "x", at_most=1.25))
        tenth.unlink()
        rest.unlink()
    return figures
