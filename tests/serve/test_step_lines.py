"""Step lines and feedback, from files and live."""

import json
import random
import re
import subprocess
import sys

import jsonschema
import pytest

from support import ROOT, otlp, records
from support.bridge import arrived, lines
from support.loopback import wait_until

SCHEMA = json.loads((ROOT / "docs" / "step-line.schema.json").read_text())
NOON = 1_790_000_000 * 10**9
MS = 10**6


def step(**fields):
    return {"trace_id": "order-1"} | fields


RUN = [
    step(
        example="support",
        model_id="openai/small",
        kind="agent",
        name="triage",
        span_id="top",
        ms=90,
        time=NOON,
    ),
    step(
        kind="retrieval",
        name="policies",
        parent_id="top",
        query="MARKER",
        result=[{"id": "p1", "score": 0.5}],
        ms=10,
    ),
    step(
        kind="model",
        parent_id="top",
        tokens_in=7,
        tokens_out=3,
        ms=50,
        messages=[{"role": "user", "content": "MARKER"}],
    ),
    step(kind="tool", title="find_order", parent_id="top", arguments={"id": "MARKER"}, error="MARKER", ms=20),
    step(kind="code", title="Save", model="MARKER", ms=0),
    step(end=True, outcome="resolved"),
]


def test_kinds_parents_and_times(convert):
    spans = convert(RUN)
    root, by_name = otlp.root_of(spans), {span.name: span for span in spans}
    agent = by_name["invoke_agent triage"]
    children = [by_name[name] for name in ("retrieval policies", "chat small", "execute_tool find_order")]
    assert root.name == "invoke_workflow support"
    assert (root.attributes["site.tokens_in"], root.attributes["site.outcome"]) == (7, "resolved")
    assert agent.parent_id == by_name["Save"].parent_id == root.span_id
    assert {span.parent_id for span in children} == {agent.span_id}
    assert [(span.end - NOON) // MS for span in children] == [-70, -20, 0]
    assert (root.start, root.end, by_name["Save"].start) == (NOON - 90 * MS, NOON, NOON)
    assert [span.status_code for span in children] == [0, 0, 2]
    assert not any(key.startswith("gen_ai.") for key in by_name["Save"].attributes)
    assert {span.resource["service.name"] for span in spans} == {"support"}
    assert "MARKER" not in str(spans)


def test_captured_content_takes_the_conventions_keys(convert):
    keys = {key for span in convert(RUN, "--capture-content") for key in span.attributes}
    assert keys >= {"gen_ai.input.messages", "gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text"}


def test_a_step_list_cut_into_lines_keeps_its_spans(convert):
    def shape(spans):
        return sorted(
            (span.start, span.end, span.name, str(sorted(span.attributes.items())))
            for span in spans
            if span.parent_id
        )

    for whole in records.step_lists(8, seed=3):
        header = {key: whole[key] for key in ("example", "model_id", "recorded_at")}
        assert shape(convert([step(**header, **each) for each in whole["steps"]])) == shape(convert(whole))


def test_the_schema_takes_the_examples_and_refuses_what_we_refuse(spanbridge):
    shown = re.findall(r'^\{"trace_id".*\}$', (ROOT / "docs" / "step-lines.md").read_text(), re.MULTILINE)
    for line in [*RUN, *map(json.loads, shown)]:
        jsonschema.validate(line, SCHEMA)
    for bad, field in [
        (step(title="x", ms=-1), "ms"),
        (step(title="x", tokens_in=1.5), "tokens_in"),
        (step(title="x", trace_id=""), "trace_id"),
    ]:
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(bad, SCHEMA)
        result = spanbridge("convert", "-", stdin=lines(bad))
        assert result.code == 1
        assert f":1: {field} must be" in result.err


def test_live_ids_are_those_of_the_file_however_it_is_cut(serve, backend, convert):
    rng, bridge = random.Random(1), serve()
    given = [{"trace_id": rng.randrange(4), "title": rng.choice("ab"), "kind": "code"} for _ in range(40)]
    given += [{"trace_id": number, "end": True} for number in range(4)]
    cuts = [0, *sorted(rng.sample(range(1, 44), 12)), 44]
    for start, end in zip(cuts, cuts[1:], strict=False):
        bridge.post(*given[start:end])
    expected = {(span.trace_id, span.span_id, span.parent_id) for span in convert(given)}
    assert len(expected) == 44
    assert {(span.trace_id, span.span_id, span.parent_id) for span in arrived(backend, 44)} == expected


def test_an_open_run_gets_one_root_across_a_restart(serve, backend):
    bridge = serve()
    bridge.post(step(example="support", kind="model", tokens_in=5, time=NOON, ms=10))
    wait_until(lambda: backend.spans and bridge.metric("spool_spans") == 0)
    bridge.kill()
    bridge.start("--idle", "50ms")
    root = otlp.root_of(arrived(backend, 2))
    assert (root.name, root.start, root.attributes["site.tokens_in"]) == (
        "invoke_workflow support",
        NOON - 10 * MS,
        5,
    )
    assert root.attributes["spanbridge.source.trace_id"] == "order-1"
    bridge.post(step(kind="code", title="Late"), step(end=True, status="failed"))
    late, closing = arrived(backend, 4)[2:]
    assert late.parent_id == closing.parent_id == root.span_id
    assert (late.resource["service.name"], closing.status_code) == ("support", 2)


def test_feedback_joins_its_trace(serve, backend, spanbridge):
    bridge = serve()
    bridge.post(*RUN)
    root = otlp.root_of(arrived(backend, 6))
    bridge.post(step(name="helpful", score=0.5, span_id="top", comment="MARKER"), path="/v1/feedback")
    scored = arrived(backend, 7)[6]
    result = spanbridge(
        "feedback", "order-1", "--name", "thumbs", "--label", "down", "--comment", "MARKER", *backend.flags
    )
    assert result.code == 0, result.err
    thumbs = backend.spans[7]
    assert (thumbs.trace_id, thumbs.parent_id) == (root.trace_id, root.span_id)
    assert scored.parent_id == otlp.named(backend.spans, "invoke_agent triage").span_id
    assert [(event.name, event.attributes) for event in thumbs.events + scored.events] == [
        (
            "gen_ai.evaluation.result",
            {"gen_ai.evaluation.name": "thumbs", "gen_ai.evaluation.score.label": "down"},
        ),
        (
            "gen_ai.evaluation.result",
            {"gen_ai.evaluation.name": "helpful", "gen_ai.evaluation.score.value": 0.5},
        ),
    ]
    assert bridge.ask("POST", "/v1/feedback", lines(step(name="thumbs"))).status == 400
    assert spanbridge("feedback", "order-1", "--name", "n", "--score", "high", *backend.flags).code == 2


def test_the_python_recorder(convert, tmp_path):
    program = """
from spanbridge_steps import Run
with Run("steps.jsonl", "support") as run:
    with run.step("agent", name="triage"):
        with run.step("model", model_id="openai/small") as call:
            call.update(tokens_in=7, completion="MARKER", odd={1, 2})
    with run.step("tool", name="find"):
        raise KeyError("MARKER")
"""
    result = subprocess.run(
        [sys.executable, "-B", "-c", program],
        cwd=tmp_path,
        env={"PYTHONPATH": str(ROOT / "contrib")},
        capture_output=True,
    )
    assert b"KeyError" in result.stderr
    for line in (tmp_path / "steps.jsonl").read_text().splitlines():
        jsonschema.validate(json.loads(line), SCHEMA)
    spans = convert(tmp_path / "steps.jsonl")
    assert otlp.named(spans, "chat small").parent_id == otlp.named(spans, "invoke_agent triage").span_id
    assert otlp.named(spans, "execute_tool find").attributes["error.type"] == "KeyError"
    assert otlp.root_of(spans).status_code == 2
    assert "MARKER" not in str(spans)


def test_the_curl_example(serve, backend, spanbridge):
    subprocess.run(
        [ROOT / "contrib" / "curl-steps.sh", serve().url],
        check=True,
        capture_output=True,
        env=spanbridge.environment(),
    )
    assert {span.name for span in arrived(backend, 4)} == {
        "retrieval policies",
        "chat gpt-4.1-mini",
        "invoke_workflow support",
        "feedback",
    }
