"""Time must grow no faster than the input, whichever way the input is large."""

import json
from collections.abc import Callable
from typing import Any

from harness.bench import Bench
from harness.cache import Corpus
from harness.report import Figure
from scenarios import scenario

Record = dict[str, Any]
STEP: Record = {"kind": "model", "decided_by": "code", "title": "Ask", "detail": "some words", "ms": 1}


def tree(spans: list[Record], **header: Any) -> tuple[Record, int]:
    return {"trace_id": "t", "feature": "f", "started_at": "2026-01-01", "spans": spans, **header}, len(spans)


def foreign(pairs: list[tuple[str, Any]]) -> tuple[Record, int]:
    attributes = [{"key": key, "value": value} for key, value in [*pairs, ("llm.model_name", text("m"))]]
    span = {
        "traceId": "1" * 32,
        "spanId": "1" * 16,
        "name": "n",
        "startTimeUnixNano": "1",
        "attributes": attributes,
    }
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}, 1


def text(value: str) -> Record:
    return {"stringValue": value}


def listed_content(size: int) -> tuple[Record, int]:
    names = [f"site.field{n}" for n in range(size)]
    listing = {"arrayValue": {"values": list(map(text, names))}}
    return foreign([*((name, text("v")) for name in names), ("spanbridge.content_keys", listing)])


SHAPES: dict[str, Callable[[int], tuple[Record, int]]] = {
    "steps in a trace": lambda size: ({"recorded_at": "2026-01-01", "steps": [STEP] * size}, size + 1),
    "spans in a chain": lambda size: tree(
        [{"span_id": n + 1, "parent_id": n, "gen_ai.usage.input_tokens": 1} for n in range(size)]
    ),
    "spans with one id": lambda size: tree([{"span_id": "a", "parent_id": "a"}] * size),
    "attributes on a span": lambda size: tree([{"attributes": {f"field{n}": "v" for n in range(size)}}]),
    "attributes on an OTLP span": listed_content,
    "messages": lambda size: tree([{"messages": [{"role": "user", "content": "kim@example.com"}] * size}]),
    "indexed messages": lambda size: foreign(
        [
            (f"llm.input_messages.{n}.message.{part}", text("user"))
            for n in range(size // 2)
            for part in ("role", "content")
        ]
    ),
    "scores": lambda size: tree([{}], scores={f"score{n}": 1 for n in range(size)}),
}


def one_record(bench: Bench, name: str, size: int) -> Corpus:
    record, spans = SHAPES[name](size)
    path = bench.scratch / f"{name} {size}.json"
    return Corpus((path,), spans, path.write_text(json.dumps(record)))


def one_folder(bench: Bench, files: int) -> Corpus:
    folder = bench.scratch / f"{files} files"
    folder.mkdir()
    record = json.dumps({"recorded_at": "2026-01-01", "steps": [STEP]})
    return Corpus((folder,), 2 * files, sum((folder / f"{n}.json").write_text(record) for n in range(files)))


@scenario
def growth(bench: Bench) -> list[Figure]:
    """`convert --capture-content` of 20,000 and 200,000 of each thing, and of 10,000 and 100,000 files."""
    size = max(round(20_000 * bench.scale), 2)
    pairs = {name: (one_record(bench, name, size), one_record(bench, name, 10 * size)) for name in SHAPES}
    pairs["files in a folder"] = one_folder(bench, size // 2), one_folder(bench, 5 * size)
    figures = []
    for name, corpora in pairs.items():
        small, large = bench.race(
            *(bench.convert(corpus, "--capture-content", label=name) for corpus in corpora)
        )
        figures.append(Figure(f"CPU time at ten times the {name}", large.cpu / small.cpu, "x", at_most=12))
    return figures
