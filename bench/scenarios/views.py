"""`show`, `show --html`, `check`, `cases` and `replay`."""

import shutil
from pathlib import Path

from harness.bench import Bench, Contender
from harness.cache import Corpus
from harness.report import Figure
from scenarios import scenario

CASES = 2000
ANSWER_AT_ONCE = ["echo", '{"type": "answer", "answer": "No."}']


def contender(bench: Bench, corpus: Corpus, label: str, *arguments: str | Path) -> Contender:
    return Contender(f"spanbridge {label}", [bench.program, *arguments], corpus, emits_spans=False)


def viewers(bench: Bench, corpus: Corpus) -> list[Contender]:
    commands = [["show"], ["show", "--html", "-"], ["check"]]
    return [contender(bench, corpus, " ".join(words), *words, *corpus.paths) for words in commands]


def promote_and_replay(bench: Bench, corpus: Corpus) -> tuple[list[Contender], Path]:
    folder = bench.scratch / "cases"
    shutil.rmtree(folder, ignore_errors=True)
    return [
        contender(bench, corpus, "cases", "cases", *corpus.paths, "--capture-content", "-o", folder),
        contender(bench, corpus, "replay", "replay", folder, "--", *ANSWER_AT_ONCE),
    ], folder


@scenario
def views(bench: Bench) -> list[Figure]:
    """One large file of each shape, drawn and checked; `convert` on the same file is the yardstick."""
    figures = []
    for shape in "steps", "tree":
        corpus = bench.corpus(shape)
        yardstick, *results = bench.race(bench.convert(corpus), *viewers(bench, corpus))
        for result in results:
            name = f"CPU time of `{result.label}` over that of `convert`, {shape}"
            figures.append(Figure(name, result.cpu / yardstick.cpu, "x"))
    return figures


@scenario
def cases(bench: Bench) -> list[Figure]:
    """Span trees written as cases, and replayed on `echo`, which answers at once and calls no tool."""
    contenders, folder = promote_and_replay(bench, bench.corpus("tree", CASES))
    results = bench.race(*contenders)
    count = len(list(folder.iterdir()))
    return [Figure(f"`{each.label}`, a case", each.wall / count * 1000, " ms") for each in results]


@scenario
def small_views(bench: Bench) -> list[Figure]:
    """One span tree, from starting the process to its exit."""
    corpus = bench.corpus("tree", 1)
    results = bench.race(*viewers(bench, corpus), *promote_and_replay(bench, corpus)[0], runs=10 * bench.runs)
    return [Figure(f"`{each.label}`", each.wall * 1000, " ms") for each in results]
