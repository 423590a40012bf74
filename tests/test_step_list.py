"""The step list, mapped as docs/mapping.md says."""

import os

import pytest

from support import records
from support.otlp import CLIENT, INTERNAL, named, root_of
from support.records import code_step, model_step, step_list

RECORDED_AT = 1772618400 * 10**9
MS = 10**6


def test_root_is_a_workflow_with_the_header_and_totals(convert):
    root = root_of(convert(step_list([model_step(), model_step(tokens_in=5, tokens_out=1)])))
    assert (root.name, root.kind) == ("invoke_workflow ferry_desk", INTERNAL)
    assert root.resource == {"service.name": "ferry_desk"}
    assert root.attributes == {
        "gen_ai.operation.name": "invoke_workflow",
        "gen_ai.workflow.name": "ferry_desk",
        "vcs.ref.head.revision": "4f2a9c1",
        "site.example": "ferry_desk",
        "site.level": 1,
        "site.model_id": "ollama:llama3.1:8b",
        "site.recorded_at": "2026-03-04T10:00:00+00:00",
        "site.illustrative": False,
        "site.stub": False,
        "site.model_decided_steps": 2,
        "site.tokens_in": 125,
        "site.tokens_out": 31,
        "spanbridge.timing": "inferred",
    }


def test_a_run_without_a_model_has_no_gen_ai_key(convert):
    spans = convert(step_list([code_step(), code_step(kind="cache", title="Look up")]))
    assert [span.name for span in spans] == ["ferry_desk", "Load timetable", "Look up"]
    assert [key for span in spans for key in span.attributes if key.startswith("gen_ai.")] == []
    assert spans[2].attributes["site.kind"] == "cache"


def test_model_step(convert):
    spans = convert(step_list())
    chat = named(spans, "chat llama3.1:8b")
    assert (chat.kind, chat.parent_id) == (CLIENT, root_of(spans).span_id)
    assert chat.attributes == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "ollama",
        "gen_ai.request.model": "llama3.1:8b",
        "gen_ai.usage.input_tokens": 120,
        "gen_ai.usage.output_tokens": 30,
        "site.decided_by": "model",
        "site.kind": "model",
        "site.step": 1,
        "site.title": "Draft the reply",
    }


def test_kind_and_decider_are_independent_and_an_odd_edge_is_kept(convert):
    steps = [code_step(decided_by="model", edge="dashed"), model_step(decided_by="code", edge="dashed")]
    _, tool, chat = convert(step_list(steps))
    assert tool.attributes == {"site.decided_by": "model", "site.kind": "code", "site.step": 0}
    assert (chat.attributes["site.decided_by"], chat.attributes["site.edge"]) == ("code", "dashed")


@pytest.mark.parametrize(
    ("model_id", "provider", "model"),
    [
        ("ollama:llama3.1:8b", "ollama", "llama3.1:8b"),
        ("llama3.1:8b", None, "llama3.1:8b"),
        ("mistral:7b", None, "mistral:7b"),
        ("mistral:mistral-large", "mistral_ai", "mistral-large"),
        ("OpenAI/gpt-4.1", "openai", "gpt-4.1"),
        ("bedrock/anthropic.claude-v2:1", "aws.bedrock", "anthropic.claude-v2:1"),
        ("openrouter/meta-llama/llama-3", "openrouter", "meta-llama/llama-3"),
        ("meta-llama/llama-3", None, "meta-llama/llama-3"),
    ],
)
def test_model_id_splits_only_after_a_provider(convert, model_id, provider, model):
    attributes = convert(step_list([model_step()], model_id=model_id))[1].attributes
    assert (attributes.get("gen_ai.provider.name"), attributes["gen_ai.request.model"]) == (provider, model)


def test_a_missing_provider_is_counted_or_filled(spanbridge, convert, tmp_path):
    path = records.write(tmp_path / "t.json", step_list(model_id="local-model"))
    assert "gen_ai.provider.name: 1" in spanbridge("convert", path).err
    assert convert(path, "--provider", "vllm")[2].attributes["gen_ai.provider.name"] == "vllm"
    assert convert(step_list(), "--provider", "vllm")[2].attributes["gen_ai.provider.name"] == "ollama"


def test_what_the_source_lacks_is_left_out(convert):
    root, chat = convert(
        {"recorded_at": "2026-03-04T10:00:00Z", "model_id": None, "steps": [{"kind": "model"}]}
    )
    assert (root.name, chat.name) == ("invoke_workflow", "chat")
    assert chat.attributes == {"gen_ai.operation.name": "chat", "site.kind": "model"}
    assert "site.tokens_in" not in root.attributes
    assert root.resource["service.name"] == "unknown_service"


def test_steps_end_at_recorded_at_with_a_gap_after_each_instant(convert):
    root, *steps = convert(
        step_list([code_step(ms=0), code_step(ms=0), model_step(ms=8.4109), code_step(ms=0)])
    )
    assert [step.duration for step in steps] == [0, 0, 8_410_900, 0]
    assert [after.start - before.end for before, after in zip(steps, steps[1:], strict=False)] == [
        1000,
        1000,
        0,
    ]
    assert (root.start, root.end, steps[-1].end) == (steps[0].start, RECORDED_AT, RECORDED_AT)


def test_without_a_time_the_file_gives_one_and_the_summary_says_so(spanbridge, convert, tmp_path):
    path = records.write(tmp_path / "t.json", step_list(recorded_at=None))
    os.utime(path, ns=(0, RECORDED_AT + 5 * MS))
    assert root_of(convert(path)).end == RECORDED_AT + 5 * MS
    assert "modification time" in spanbridge("convert", path).err


def test_a_step_can_fail(convert):
    record = step_list(
        [code_step(error="OSError: no /home/kim"), code_step(status="failed"), code_step(error=None)]
    )
    assert [span.attributes.get("error.type") for span in convert(record)] == [
        None,
        "OSError",
        "_OTHER",
        None,
    ]
    assert "kim" not in repr(convert(record))
    assert convert(record, "--capture-content")[1].status_message == "OSError: no /home/kim"


def test_names_and_namespace_options(convert):
    spans = convert(step_list(), "--names", "source", "--namespace", "com.acme")
    assert [span.name for span in spans] == ["ferry_desk", "Load timetable", "Draft the reply"]
    assert spans[2].attributes["com.acme.step"] == 1
    assert not any(key.startswith("site.") for span in spans for key in span.attributes)


@pytest.mark.parametrize(
    ("record", "field"),
    [
        (step_list([code_step(), model_step(tokens_in="1,305")]), "steps[1].tokens_in"),
        (step_list([code_step(ms=-1)]), "steps[0].ms"),
        (step_list([code_step(ms="2,5")]), "steps[0].ms"),
        (step_list(recorded_at="03/04/2026 10:00"), "recorded_at"),
        (step_list(recorded_at="2026-03-04 10:00:00 CST"), "recorded_at"),
        (step_list() | {"steps": [7]}, "steps[0]"),
    ],
)
def test_a_bad_field_is_named_and_costs_its_record_only(spanbridge, tmp_path, record, field):
    result = spanbridge("convert", records.write(tmp_path / "t.jsonl", [step_list(), record, step_list()]))
    assert (result.code, result.out.count("\n")) == (1, 2)
    assert f"t.jsonl:2: {field} must be" in result.err
