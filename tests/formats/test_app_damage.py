"""The benchmark's records, with values of the wrong type, through each application format."""

import itertools
import json
import random

import pytest

from support import ROOT, otlp
from support.apps import CAPTURE, assert_parts_are_whole, lines

ODD = [None, "", "odd", "Z.Z", 0, -1, 2**63 - 1, 1e300, True, [], {}, [None], [[1]], {"a": {}}, "{}", '"']
MAPPED = {"titled-steps.json", "event-lines.jsonl", "call-tree.json"}


def damaged(rng, value):
    if rng.random() < 0.03:
        return rng.choice(ODD)
    if isinstance(value, list):
        return [damaged(rng, item) for item in value]
    if isinstance(value, dict):
        return {key: damaged(rng, child) for key, child in value.items() if rng.random() > 0.02}
    return value[:60] if isinstance(value, str) and " " in value else value


def assert_survives(spanbridge, records, *flags):
    rng = random.Random(5)
    result = spanbridge("convert", "-", CAPTURE, *flags, stdin=lines(*(damaged(rng, r) for r in records)))
    spans = otlp.spans_of_json(result.out)
    assert result.code in (0, 1) and len(spans) > len(records) / 3
    for span in spans:
        assert 0 < span.start <= span.end and span.span_id != span.parent_id
        assert_parts_are_whole(span)


@pytest.mark.parametrize("name", ["langfuse", "langsmith", "openai-agents", "atif"])
def test_damaged_exports_give_sound_spans_or_a_message(spanbridge, monkeypatch, name):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from app_corpora import GENERATORS

    records = list(itertools.islice(GENERATORS[name](1), 240 if name == "langsmith" else 30))
    assert_survives(spanbridge, records, "--format", name)


@pytest.mark.parametrize("name", sorted(MAPPED))
def test_damaged_records_under_a_mapping(spanbridge, name):
    path = ROOT / "contrib/maps" / name
    texts = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
    assert_survives(
        spanbridge, [json.loads(text) for text in texts] * 40, "--map", path.with_suffix(".map.json")
    )
