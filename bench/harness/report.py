"""Results as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.bench import Measurement

COLUMNS = ["Program", "Spans", "Input MB", "CPU s", "Wall s", "Spans per CPU s", "MB per CPU s", "Peak MiB"]


@dataclass(frozen=True)
class Figure:
    """A number that a scenario derives, and its target if it has one."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        text = f"{self.name}: **{self.value:.2f}{self.unit}**"
        for relation, bound in (("at least", self.at_least), ("at most", self.at_most)):
            if bound is not None:
                text += f" (target {relation} {bound:g}{self.unit}: {'MISSED' if self.missed else 'met'})"
        return text


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    name = model[1] if model else platform.machine()
    return f"{name}, {cores} cores, load {os.getloadavg()[0]:.1f} at the start"


def cells(result: Measurement) -> list[str]:
    return [
        f"`{result.label}`",
        f"{result.corpus.spans:,}",
        f"{result.corpus.size / 1e6:,.1f}",
        f"{result.cpu:.3f}",
        f"{result.wall:.3f}",
        f"{result.spans_per_cpu_second:,.0f}",
        f"{result.bytes_per_cpu_second / 1e6:,.0f}",
        f"{result.peak_mib:.1f}",
    ]


def section(name: str, about: str, results: Iterable[Measurement], figures: Sequence[Figure]) -> str:
    rows = [COLUMNS, ["---"] + ["--:"] * (len(COLUMNS) - 1), *map(cells, results)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    listed = "\n".join(f"- {figure}" for figure in figures)
    return "\n\n".join(part for part in (f"### {name}", about, table, listed) if part) + "\n"
