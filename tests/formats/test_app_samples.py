"""Real exports of applications, against what is worked out here from the source alone."""

import csv
import json
from collections import Counter

import jsonschema
import pytest

from support import apps, otlp
from support.apps import CAPTURE, nanoseconds, strings_in, text_of, tokens

FOLDERS = ["langfuse", "langsmith", "openai-agents", "trajectories"]
CONTENT_FIELDS = {
    *("input", "output", "inputs", "outputs", "comment", "events", "tools", "tool_definitions"),
    *("message", "arguments", "observation", "instructions"),
}
# Within content, these members hold ids and names that the conventions count as metadata.
NAMING_FIELDS = {"id", "model", "model_name", "name", "tool_call_id", "source_call_id", "time"}


def load(path):
    text = path.read_text()
    return [json.loads(line) for line in text.splitlines()] if path.suffix == ".jsonl" else [json.loads(text)]


def samples(shared, folder):
    with (shared / "samples/SOURCES.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["file"].startswith(folder + "/")]
    assert rows
    return [
        (shared / "samples" / row["file"], int(row["trace count"]), int(row["span count"])) for row in rows
    ]


def langfuse_steps(records):
    """Steps as (id, parent's id, start, end, input tokens, output tokens)."""
    for each in records[0]["observations"]:
        usage = each["usageDetails"]
        cached = sum(count for key, count in usage.items() if "cache" in key)
        times = each["startTime"], each["endTime"] or each["startTime"]
        yield (
            each["id"],
            each["parentObservationId"],
            *times,
            usage.get("input", 0) + cached,
            usage.get("output", 0),
        )


def langsmith_steps(records):
    runs = {}
    for record in records:
        for part in [record] if "operation" in record else record["post"] + record["patch"]:
            runs.setdefault(part["dotted_order"][-36:], {}).update(part)
    for id_, run in runs.items():
        outputs = run["outputs"] if run["run_type"] == "llm" else {}
        usage = outputs.get("usage_metadata") or outputs.get("llm_output", {}).get("token_usage") or {}
        used = usage.get("input_tokens", usage.get("prompt_tokens", 0))
        made = usage.get("output_tokens", usage.get("completion_tokens", 0))
        yield id_, run.get("parent_run_id"), run["start_time"], run["end_time"], used, made


def agents_steps(records):
    for item in records[0]["data"]:
        if item["object"] == "trace.span":
            yield item["id"], item["parent_id"], item["started_at"], item["ended_at"], 0, 0


@pytest.mark.parametrize(
    ("folder", "steps_of", "adds_roots"),
    [
        ("langfuse", langfuse_steps, True),
        ("langsmith", langsmith_steps, False),
        ("openai-agents", agents_steps, True),
    ],
)
def test_counts_parents_times_and_tokens(convert, shared, folder, steps_of, adds_roots):
    for path, trace_count, span_count in samples(shared, folder):
        spans, steps = convert(path), list(steps_of(load(path)))
        assert len({span.trace_id for span in spans}) == trace_count, path
        assert len(otlp.by_id(spans)) == span_count + adds_roots * trace_count, path
        assert tokens(spans) == (sum(step[4] for step in steps), sum(step[5] for step in steps)), path
        # Ids are hashed, so a span and its parent are known by their times.
        times = {id_: (nanoseconds(start), nanoseconds(end)) for id_, _, start, end, *_ in steps}
        expected = Counter((times[id_], parent and times.get(parent, "absent")) for id_, parent, *_ in steps)
        ours = {s.span_id: None if adds_roots and not s.parent_id else (s.start, s.end) for s in spans}
        found = Counter(
            (ours[s.span_id], ours.get(s.parent_id, "absent") if s.parent_id else None)
            for s in spans
            if ours[s.span_id]
        )
        assert found == expected, path


def test_trajectories(convert, shared):
    for path, _, span_count in samples(shared, "trajectories"):
        spans, steps = convert(path), load(path)[0]["steps"]
        root = otlp.root_of(spans)
        assert len(spans) == span_count + 1 + sum(len(step.get("tool_calls", [])) for step in steps)
        assert {span.parent_id for span in spans} == {"", root.span_id}
        assert tokens(spans) == tuple(
            sum(step.get("metrics", {}).get(key, 0) for step in steps)
            for key in ("prompt_tokens", "completion_tokens")
        )


def content_in(value, inside=False):
    """The innermost strings of content fields that are long enough to be somebody's writing."""
    if isinstance(value, str) and inside:
        try:
            parsed = json.loads(value)
        except ValueError:
            parsed = None
        if isinstance(parsed, dict | list | str):
            yield from content_in(parsed, True)
        elif " " in value.strip() and len(value) > 12:
            yield value
    elif isinstance(value, dict):
        for key, child in value.items():
            if key not in NAMING_FIELDS:
                yield from content_in(child, inside or key in CONTENT_FIELDS)
    elif isinstance(value, list):
        for item in value:
            yield from content_in(item, inside)


def planted(value, markers, depth=3):
    """Adds a key of no format to every object near the top."""
    if isinstance(value, list):
        return [planted(item, markers, depth) for item in value]
    if not isinstance(value, dict) or not depth:
        return value
    result = {key: planted(child, markers, depth - 1) for key, child in value.items()}
    markers.append(f"planted{len(markers)}x")
    return result | {"zz_remark": markers[-1]}


@pytest.mark.parametrize("folder", FOLDERS)
def test_content_leaves_only_under_capture(convert, shared, folder):
    checked = 0
    for path, _, _ in samples(shared, folder):
        records = load(path)
        content, plain = set(content_in(records)), text_of(convert(path))
        captured = convert(path, CAPTURE)
        # What is JSON in a string may stay so.
        everything = text_of(captured) + text_of(
            [list(content_in(text, True)) for text in strings_in(captured)]
        )
        assert [text for text in content if text[:40] in plain] == [], path
        # Redaction rewrites addresses and the like, so the start of each text is looked for.
        assert [text for text in content if text[:24] not in everything] == [], path
        assert "planted" not in text_of(convert(planted(records, []))), path
        checked += len(content)
    assert checked >= 4


@pytest.mark.parametrize("folder", FOLDERS)
def test_captured_values_fit_the_schemas_and_convert_to_themselves(spanbridge, shared, folder):
    conventions = shared / "reference/semconv-1.41.1"
    registry = json.loads((conventions / "attributes.json").read_text())
    first = spanbridge("convert", shared / "samples" / folder, CAPTURE).out
    spans = otlp.spans_of_json(first)
    assert spans
    for span in spans:
        apps.assert_parts_are_whole(span)
        for key, value in span.attributes.items():
            assert not key.startswith("gen_ai.") or not registry[key]["deprecated"]
            schema = conventions / (key.replace(".", "-").replace("_", "-") + ".json")
            if schema.exists():
                jsonschema.Draft202012Validator(json.loads(schema.read_text())).validate(value)
    assert otlp.spans_of_json(spanbridge("convert", "-", CAPTURE, stdin=first).out) == spans


OWN = {
    "langfuse": {
        "trace": apps.langfuse_trace(scores=[apps.score()], metadata={}),
        "observations": [apps.observation(metadata={}, modelParameters={})],
    },
    "langsmith": apps.run(
        run_type="llm", inputs={}, outputs={}, serialized={}, extra={"metadata": {}, "runtime": {}}
    ),
    "openai-agents": [
        apps.agents_trace(metadata={}),
        apps.agents_span(1, {"type": "generation", "model_config": {}}),
    ],
    "atif": apps.trajectory(
        {
            "source": "agent",
            "metrics": {},
            "tool_calls": [{"function_name": "f"}],
            "observation": {"results": [{}]},
        }
    ),
}


@pytest.mark.parametrize("name", OWN)
def test_an_unknown_key_is_content_at_every_level(convert, name):
    markers = []
    record = planted(OWN[name], markers, depth=9)
    assert "planted" not in text_of(convert(record))
    captured = text_of(convert(record, CAPTURE))
    assert [marker for marker in markers if marker not in captured] == []
