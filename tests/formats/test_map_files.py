import json

import pytest

from support import ROOT, otlp
from support.apps import CAPTURE, at, evaluations, lines, nanoseconds, text_of, tokens

MAPS = ROOT / "contrib/maps"
MS = 1_000_000
MINIMAL = {"version": 1, "steps": "/steps", "step": {"name": "/n"}}


@pytest.fixture
def example(convert):
    return lambda name, *flags: convert(
        MAPS / name, "--map", MAPS / (name.split(".")[0] + ".map.json"), *flags
    )


@pytest.fixture
def map_file(tmp_path):
    def write(mapping):
        path = tmp_path / "my.map"
        path.write_text(mapping if isinstance(mapping, str) else json.dumps(mapping))
        return path

    return write


def outline(spans):
    """Each span's parent, and its start and length in milliseconds."""
    names, zero = {span.span_id: span.name for span in spans}, nanoseconds(at(0))
    return {
        span.name: (names.get(span.parent_id), (span.start - zero) / MS, span.duration / MS) for span in spans
    }


def test_titled_steps(example):
    spans, root = example("titled-steps.json"), "invoke_workflow ferry-desk"
    assert outline(spans) == {
        root: (None, 0, 3822),
        "retrieval timetables": (root, 0, 120),
        "execute_tool search": (root, 120, 300),
        "execute_tool deck_space": (root, 420, 2000),
        "chat gpt-4o-mini": (root, 2420, 1400),
        "Format reply": (root, 3820, 2),
    }
    assert (tokens(spans), otlp.root_of(spans).attributes["site.plan"]) == ((412, 38), "commuter")
    assert otlp.named(spans, "execute_tool deck_space").attributes["error.type"] == "TimeoutError"
    assert evaluations(otlp.root_of(spans))[0]["name"] == "helpful"


def test_event_lines(example):
    both = example("event-lines.jsonl")
    spans = [span for span in both if span.trace_id == otlp.named(both, "execute_tool rebook").trace_id]
    assert outline(spans) == {
        "invoke_workflow change_ticket": (None, 0, 1750),
        "handle": ("invoke_workflow change_ticket", 0, 1750),
        "chat claude-haiku-4-5": ("handle", 50, 1200),
        "execute_tool rebook": ("handle", 1260, 440),
    }
    assert (tokens(spans), spans[0].resource["service.name"]) == ((920, 31), "ticket-bot")
    assert otlp.named(spans, "execute_tool rebook").status_code == otlp.ERROR
    assert otlp.named(spans, "handle").attributes["http.response.status_code"] == 200


def test_call_tree(example):
    spans, root = example("call-tree.json"), "invoke_workflow notice-writer"
    assert outline(spans) == {
        root: (None, 500, 2700),
        "invoke_agent editor": (root, 500, 2600),
        "execute_tool forecast": ("invoke_agent editor", 510, 300),
        "chat llama3.1:8b": ("invoke_agent editor", 820, 2230),
        "publish": (root, 3110, 90),
    }
    assert otlp.named(spans, "chat llama3.1:8b").attributes["site.cost_usd"] == 0.0004


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "titled-steps.json",
            ["upper deck", "take a bicycle", "early sailings", "before nine", "Harbour to", "did not answer"],
        ),
        ("event-lines.jsonl", ["You change", "Move my crossing", "Friday", "is full"]),
        ("call-tree.json", ["keep it short", "Outer sound", "force eight", "Write a notice", "cancelled"]),
    ],
)
def test_content_and_unmapped_fields_leave_only_under_capture(example, name, content):
    plain, captured = text_of(example(name)), text_of(example(name, CAPTURE))
    assert [text for text in content if text in plain or text not in captured] == []


def test_pointers_with_escapes_and_alternatives(convert, map_file):
    mapping = MINIMAL | {"step": {"name": ["/absent", "/a~1b/0/c~0"]}}
    spans = convert({"steps": [{"a/b": [{"c~": "found"}]}]}, "--map", map_file(mapping))
    assert spans[0].name == "found"


def test_lines_without_ids_get_the_same_ones_in_any_order(convert, map_file):
    path = map_file({"version": 1, "trace": {"id": "/t"}, "step": {"name": "/n", "start": "/at"}})
    steps = [{"t": 1, "n": name, "at": at(n)} for n, name in enumerate("abc")]
    spans = otlp.by_id(convert(steps, "--map", path))
    assert len(spans) == 4 and spans == otlp.by_id(convert(steps[::-1], "--map", path))


def test_a_bad_value_is_named_and_the_rest_goes_through(spanbridge, map_file):
    path = map_file(MINIMAL | {"step": {"name": "/n", "input_tokens": "/use/in"}})
    text = lines({"steps": [{"n": "a"}, {"n": "b", "use": {"in": "private"}}]}, {"other": 1})
    result = spanbridge("convert", "-", "--map", path, stdin=text)
    assert (result.code, len(otlp.spans_of_json(result.out))) == (1, 2)
    assert "steps[1].use/in must be a whole number" in result.err and "private" not in result.err
    assert "the record has no /steps" in result.err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ('{\n"version": 1,\n"steps" "/s"}', "line 3: not valid JSON"),
        ("[]", "the mapping must be an object"),
        ('{"version": 1, "steps": "/a", "steps": "/b"}', "/steps is given twice"),
        ({"version": 2}, "/version must be 1"),
        ({"step": None}, "/step must be an object"),
        ({"stepz": 1}, "/stepz is no key that belongs here"),
        ({"step": {"nmae": "/n"}}, "/step/nmae is no key that belongs here; use one of id|name|"),
        ({"step": {"name": "n"}}, "/step/name must be a JSON Pointer"),
        ({"step": {"name": ["/n", "/a~"]}}, '/step/name/1 has a "~"'),
        ({"step": {"duration": "/d"}}, "/step/duration needs a unit"),
        ({"step": {"duration": {"from": "/d", "unit": "min"}}}, "/step/duration/unit must be"),
        (
            {"step": {"kind": {"from": "/k", "values": {"x": "robot"}}}},
            "/step/kind/values/x must be model, tool",
        ),
        ({"step": {"start": {"from": "/t", "unit": "s", "relative": True}}}, "/trace/start is needed"),
        ({"step": {"parent": "/p"}}, "/step/id is needed"),
        (
            {"step": {"metadata": {"gen_ai.input.messages": "/m"}}},
            "/step/metadata/gen_ai.input.messages is content",
        ),
        ({"titles": [{"match": "Run {thing}"}]}, "/titles/0/match may hold only"),
        ({"titles": [{"match": "{tool}{input}"}]}, "/titles/0/match needs some text between"),
        ('{"version": 1, "step": {}}', "the mapping needs /steps"),
    ],
)
def test_a_mistake_is_reported_with_its_place(spanbridge, map_file, change, message):
    path = map_file(change if isinstance(change, str) else MINIMAL | change)
    result = spanbridge("convert", "-", "--map", path, stdin="{}")
    assert result.code == 2
    assert f"my.map: {message}" in result.err
