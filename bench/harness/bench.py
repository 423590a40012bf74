"""What a scenario works with: corpora, sinks, contenders, and the race between them."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.cache import Corpus, cached_corpus
from harness.sink import Sink

# At --scale 1: about a million step-list spans, and about as many bytes of span trees.
DEFAULT_TRACES = {"steps": 60_000, "tree": 15_000}
OUTSIDE_SETTING = re.compile(r"OTEL_.*|TRACEPARENT|TRACESTATE|.*_proxy", re.IGNORECASE)


@dataclass(frozen=True)
class Contender:
    label: str
    command: Sequence[str | Path]
    corpus: Corpus
    sink: Sink | None = None  # without one, the spans are expected on stdout
    emits_spans: bool = True


@dataclass(frozen=True)
class Measurement:
    label: str
    corpus: Corpus
    wall: float
    cpu: float
    peak_mib: float

    @property
    def spans_per_cpu_second(self) -> float:
        return self.corpus.spans / self.cpu

    @property
    def bytes_per_cpu_second(self) -> float:
        return self.corpus.size / self.cpu

    @property
    def spans_per_second(self) -> float:
        return self.corpus.spans / self.wall


@dataclass
class Bench:
    program: Path
    tools: Path
    scratch: Path
    seed: int
    scale: float
    runs: int
    measurements: list[Measurement] = field(default_factory=list)
    _sinks: list[Sink] = field(default_factory=list)

    def corpus(self, shape: str, traces: int | None = None, layout: str = "jsonl") -> Corpus:
        scaled = round((traces or DEFAULT_TRACES[shape]) * self.scale)
        return cached_corpus(shape, 1 if traces == 1 else max(scaled, 1), layout, self.seed)

    def sink(self, delay_ms: int = 0, tls: bool = False) -> Sink:
        self._sinks.append(Sink(self.tools / "sink", self.scratch, delay_ms, tls))
        return self._sinks[-1]

    def send(self, corpus: Corpus, sink: Sink, *flags: str, label: str = "") -> Contender:
        command: list[str | Path] = [self.program, "send", *corpus.paths, "--endpoint", sink.url, *flags]
        return Contender(label or " ".join(["spanbridge send", *flags]), command, corpus, sink)

    def convert(self, corpus: Corpus, *flags: str, label: str = "") -> Contender:
        command: list[str | Path] = [self.program, "convert", *corpus.paths, *flags]
        return Contender(label or " ".join(["spanbridge convert", *flags]), command, corpus)

    def peer(self, corpus: Corpus, sink: Sink, *flags: str) -> Contender:
        command: list[str | Path] = [self.tools / "peer", *corpus.paths, "--endpoint", sink.url, *flags]
        return Contender(" ".join(["peer", *flags]), command, corpus, sink)

    def race(self, *contenders: Contender, runs: int | None = None) -> list[Measurement]:
        """Each contender's best times and worst memory. They take turns, so a busy spell hits them alike."""
        for contender in contenders:
            if contender.emits_spans and not contender.sink:
                check_span_count(contender, self._count_spans_on_stdout(contender))
        rounds = [[self._measure(contender) for contender in contenders] for _ in range(runs or self.runs)]
        results = [summarise(tries) for tries in zip(*rounds, strict=True)]
        self.measurements += results
        return results

    def close(self) -> None:
        for sink in self._sinks:
            sink.close()

    def _environment(self, contender: Contender) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not OUTSIDE_SETTING.fullmatch(name)}
        trust = contender.sink.client_env if contender.sink else {}
        return inherited | trust | {"XDG_STATE_HOME": str(self.scratch / "state")}

    def _measure(self, contender: Contender) -> Measurement:
        report = self.scratch / "measured"
        result = subprocess.run(
            [self.tools / "measure", report, *contender.command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=self._environment(contender),
            text=True,
        )
        if result.returncode:
            command = shlex.join(map(str, contender.command))
            raise SystemExit(f"{result.stderr}{command} exited with {result.returncode}")
        if contender.sink:
            check_span_count(contender, contender.sink.take_span_count())
        wall, cpu, peak_kib = map(float, report.read_text().split())
        return Measurement(contender.label, contender.corpus, wall, cpu, peak_kib / 1024)

    def _count_spans_on_stdout(self, contender: Contender) -> int:
        """A run of its own, because a reader on the pipe would slow the timed ones."""
        environment = self._environment(contender)
        with subprocess.Popen(
            contender.command,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            bufsize=1 << 20,
        ) as process:
            assert process.stdout
            return sum(line.count(b'"startTimeUnixNano"') for line in process.stdout)


def check_span_count(contender: Contender, delivered: int) -> None:
    if delivered != contender.corpus.spans:
        raise SystemExit(f"{contender.label} delivered {delivered:,} spans of {contender.corpus.spans:,}")


def summarise(tries: Sequence[Measurement]) -> Measurement:
    return Measurement(
        label=tries[0].label,
        corpus=tries[0].corpus,
        wall=min(each.wall for each in tries),
        cpu=min(each.cpu for each in tries),
        peak_mib=max(each.peak_mib for each in tries),
    )
