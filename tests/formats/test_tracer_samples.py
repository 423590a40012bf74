"""Real files of the tracers' formats, and reading our own output again."""

import base64
import csv
import json
import re

import jsonschema
import pytest

from formats import token_totals
from formats.tracing import CAPTURE, each_format
from support import ROOT, otlp, records
from support.apps import tokens
from tracer_corpora import GENERATORS

FOLDERS = ["otlp", "jaeger", "zipkin", "openinference", "openllmetry-vercel"]
CONTENT_KEY = re.compile(
    r"(content|\.text|\.value|arguments|args|result|messages|ai\.prompt|\.output|documents|template"
    r"|llm_request|llm_response|tool_response|response\.object)$"
)
OPTIONS = [
    [],
    [CAPTURE],
    [CAPTURE, "--content-form", "json-string"],
    [CAPTURE, "--semconv", "genai-0.1"],
    ["--semconv", "genai-0.1", "--provider", "openai", "--namespace", "acme"],
]


def samples_in(shared, folder):
    paths = sorted((shared / "samples" / folder).iterdir())
    assert paths
    return paths


def hex_id(source):
    if isinstance(source, int):
        return f"{source:016x}"
    return base64.b64decode(source).hex() if source and source.endswith("=") else source or ""


def source_times(source):
    if "duration" in source:
        start = 1000 * (source.get("startTime") or source["timestamp"])
        return start, start + 1000 * source["duration"]
    times = [
        token_totals.first(source, f"{n}TimeUnixNano", f"{n}_time", f"{n}Time") for n in ("start", "end")
    ]
    return tuple(time[0] * 10**9 + time[1] if isinstance(time, list) else int(time) for time in times)


@pytest.mark.parametrize("folder", FOLDERS)
def test_samples_keep_their_spans_parents_times_and_tokens(convert, shared, folder):
    with open(shared / "samples" / "SOURCES.tsv") as table:
        listed = {row["file"]: row for row in csv.DictReader(table, delimiter="\t")}
    for path in samples_in(shared, folder):
        spans, row = convert(path), listed[f"{folder}/{path.name}"]
        assert len(otlp.by_id(spans)) == int(row["span count"]), path
        assert len({each.trace_id for each in spans}) == int(row["trace count"]), path
        assert tokens(spans) == token_totals.totals(path), path
        sources = token_totals.spans_of(path)
        assert sorted((each.start, each.end) for each in spans) == sorted(map(source_times, sources)), path
        if folder != "zipkin":  # Its shared ids move children; see test_tracers.py.
            links = {tuple(map(hex_id, token_totals.ids_of(source))) for source in sources}
            assert {(each.span_id, each.parent_id) for each in spans} >= links, path


def texts_in(value):
    if isinstance(value, str) and value[:1] in ("{", "["):
        try:
            value = json.loads(value)
        except ValueError:
            return
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_in(inner)


def phrases_in(path):
    """A few plain words, which no escaping or redaction touches, from each text under a content key."""
    for source in token_totals.spans_of(path):
        for key, value in token_totals.attributes_of(source).items():
            for text in texts_in(value) if CONTENT_KEY.search(key) else ():
                yield from re.findall(r"(?:[A-Za-z]+ ){3}[A-Za-z]+", text)[:1]


@pytest.mark.parametrize("folder", ["otlp", "jaeger", "openinference", "openllmetry-vercel"])
def test_samples_content_leaves_only_under_capture(spanbridge, shared, folder):
    checked = 0
    for path in samples_in(shared, folder):
        phrases, captured = set(phrases_in(path)), spanbridge("convert", path, CAPTURE).out
        plain = spanbridge("convert", path).out + spanbridge("convert", "-", stdin=captured).out
        assert [phrase for phrase in phrases if phrase in plain] == [], path
        assert [phrase for phrase in phrases if phrase not in captured] == [], path
        checked += len(phrases)
    assert checked


@pytest.mark.parametrize("folder", FOLDERS)
def test_samples_fit_the_registry_and_its_schemas(convert, shared, folder):
    reference = shared / "reference" / "semconv-1.41.1"
    registry = json.loads((reference / "attributes.json").read_text())
    for each in convert(samples_in(shared, folder), CAPTURE):
        for key, value in each.attributes.items():
            assert not key.startswith("gen_ai.") or not registry[key]["deprecated"]
            schema = reference / (re.sub("[._]", "-", key) + ".json")
            if schema.exists():
                jsonschema.Draft202012Validator(json.loads(schema.read_text())).validate(value)


def assert_settled(spanbridge, path, flags):
    first = spanbridge("convert", path, *flags)
    second = spanbridge("convert", "-", *flags, stdin=first.out)
    assert (first.code, second.code, bool(first.out)) == (0, 0, True)
    if sorted(first.out.split("\n")) != sorted(second.out.split("\n")):
        assert otlp.by_id(otlp.spans_of_json(second.out)) == otlp.by_id(otlp.spans_of_json(first.out)), path


@pytest.mark.parametrize("flags", OPTIONS, ids=" ".join)
def test_converting_any_samples_output_changes_nothing(spanbridge, shared, flags):
    for folder in sorted(path for path in (shared / "samples").iterdir() if path.is_dir()):
        assert_settled(spanbridge, folder, flags)


@pytest.mark.parametrize("flags", OPTIONS, ids=" ".join)
def test_converting_our_own_output_changes_nothing(spanbridge, tmp_path, flags):
    generated = [
        record for name in each_format for record, _ in zip(GENERATORS[name](name), range(8), strict=False)
    ]
    native = [*records.step_lists(20), *records.span_trees(20)]
    (tmp_path / "all.jsonl").write_text(records.json_lines(generated + native))
    for path in (tmp_path / "all.jsonl", *(ROOT / "examples").glob("*.json")):
        assert_settled(spanbridge, path, flags)


def test_captured_native_output_loses_its_content_when_read_again(spanbridge, convert):
    source = records.json_lines([*records.step_lists(20), *records.span_trees(20)])
    captured = spanbridge("convert", "-", CAPTURE, stdin=source).out
    assert (
        otlp.by_id(convert(captured))
        == otlp.by_id(convert(source))
        != otlp.by_id(otlp.spans_of_json(captured))
    )
