import json

import pytest

from support import otlp
from support.apps import CAPTURE, RUN, at, evaluations, far_apart, lines, nanoseconds, run, text_of, tokens

# Like recent ids, it shares its first eight bytes with the root's.
CHILD = RUN[:-4] + "ffff"
ORDER = f"20260304T091500000000Z{RUN}.20260304T091501000000Z{CHILD}"
USAGE = {"input_tokens": 30, "output_tokens": 4, "input_token_details": {"cache_read": 20}}
POST = {
    "id": CHILD,
    "trace_id": RUN,
    "dotted_order": ORDER,
    "name": "ChatOpenAI",
    "run_type": "llm",
    "start_time": at(1),
    "outputs": {},
    "extra": {"metadata": {"ls_provider": "openai", "ls_model_name": "gpt-4o"}},
}
PATCH = {"dotted_order": ORDER, "end_time": at(2), "outputs": {"usage_metadata": USAGE}}
CALL = POST | PATCH | {"parent_run_id": RUN}
BARE_CALL = {
    key: value for key, value in CALL.items() if key not in ("trace_id", "dotted_order", "parent_run_id")
}
FEEDBACK = {"id": "f1", "run_id": CHILD, "trace_id": RUN, "key": "correct", "score": 1, "created_at": at(90)}

CONTAINERS = {
    "flat": [CALL, run()],
    "nested": [run(child_runs=[BARE_CALL])],
    "nested and flat": [run(child_runs=[CALL]), CALL],
    "table": [
        {key: json.dumps(value) if isinstance(value, dict) else value for key, value in CALL.items()},
        run(),
    ],
    "query": [{"runs": [run(), CALL], "cursors": {}}],
    "rolled up": [run(prompt_tokens=30, completion_tokens=4), CALL],
    "batch": [{"post": [run(), POST], "patch": [PATCH | {"extra": {"metadata": {"late": 1}}}]}],
    "patch first": [{"operation": "patch"} | PATCH, {"operation": "post"} | POST, run()],
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_trace(convert, name):
    spans = convert(lines(*CONTAINERS[name]))
    root, call = otlp.root_of(spans), otlp.named(spans, "chat gpt-4o")
    assert (len(spans), root.name, root.trace_id) == (2, "invoke_workflow desk", RUN.replace("-", ""))
    assert (call.parent_id, call.start, call.end) == (root.span_id, nanoseconds(at(1)), nanoseconds(at(2)))
    assert (tokens(spans), call.attributes["gen_ai.usage.cache_read.input_tokens"]) == ((30, 4), 20)


def generation(**kwargs):
    return [{"message": {"lc": 1, "id": ["AIMessage"], "kwargs": kwargs}}]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"outputs": {"generations": [generation(usage_metadata=USAGE)] * 2}}, (60, 8)),
        ({"outputs": {"llm_output": {"tokenUsage": {"promptTokens": 30, "completionTokens": 4}}}}, (30, 4)),
        (
            {"outputs": {"usage": {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 4}}},
            (30, 4),
        ),
        ({"outputs": None, "prompt_tokens": 30, "completion_tokens": 4}, (30, 4)),
    ],
)
def test_each_place_of_the_usage(convert, fields, expected):
    assert tokens(convert(CALL | fields)) == expected


def test_a_streamed_call(convert):
    events = [{"name": "new_token", "time": at(1.5), "kwargs": {"token": "private"}}]
    (span,) = convert(
        CALL | {"events": events, "total_cost": "0.25", "session_name": "desk", "session_id": "p"}
    )
    assert (span.attributes["gen_ai.response.time_to_first_chunk"], span.attributes["site.cost_usd"]) == (
        0.5,
        0.25,
    )
    assert span.resource["service.name"] == "desk"
    assert "gen_ai.conversation.id" not in span.attributes and "private" not in text_of(span)


def test_a_tool_run(convert):
    output = {"type": "tool", "content": "high", "tool_call_id": "c1", "status": "success"}
    record = run(
        run_type="tool", name="tide", inputs={"input": '{"port": "Oban"}'}, outputs={"output": output}
    )
    attributes = otlp.named(convert(record, CAPTURE), "execute_tool tide").attributes
    assert [attributes[f"gen_ai.tool.call.{key}"] for key in ("id", "arguments", "result")] == [
        "c1",
        {"port": "Oban"},
        "high",
    ]


def test_an_errors_text_is_content(convert):
    (span,) = convert(run(error="ValueError('no berth for Morag')\n\nTraceback"))
    assert (span.status_code, span.attributes["error.type"]) == (otlp.ERROR, "ValueError")
    assert "Morag" not in text_of(span)


def test_feedback_joins_its_run_and_replaces_the_stored_average(convert):
    stored = CALL | {"feedback_stats": {"correct": {"n": 2, "avg": 0.5}}}
    assert evaluations(convert(stored)[0]) == [{"name": "correct", "score.value": 0.5}]
    (span,) = convert([FEEDBACK | {"comment": "private"}, stored])
    assert (evaluations(span), span.events[0].time) == (
        [{"name": "correct", "score.value": 1.0}],
        nanoseconds(at(90)),
    )


def test_feedback_without_its_run_hangs_under_it(convert):
    (carrier,), (call,) = convert(FEEDBACK), convert(CALL)
    assert (carrier.trace_id, carrier.parent_id, len(carrier.events)) == (call.trace_id, call.span_id, 1)


def test_a_patch_without_its_post_is_still_a_span(convert):
    (span,), (call,) = convert({"patch": [PATCH]}), convert(CALL)
    assert (span.span_id, span.parent_id, span.start, span.end) == (
        call.span_id,
        call.parent_id,
        call.start,
        call.end,
    )
    assert tokens([span]) == (30, 4)


def test_a_late_patch_becomes_a_child_of_its_run(convert):
    spans = convert(*far_apart([POST], [{"patch": [PATCH]}]))
    first, late = (span for span in spans if span.trace_id == RUN.replace("-", ""))
    assert (late.parent_id, late.attributes["site.late_update"], tokens([first, late])) == (
        first.span_id,
        True,
        (30, 4),
    )


def test_a_broken_run_is_named_and_the_others_go_through(spanbridge):
    result = spanbridge("convert", "-", stdin=json.dumps({"post": [run(), POST | {"start_time": "soon"}]}))
    assert (result.code, len(otlp.spans_of_json(result.out))) == (1, 1)
    assert "post[1].start_time must be a time" in result.err
