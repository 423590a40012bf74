"""The OpenAI Agents SDK's export, and ATIF trajectories."""

import json

from support import otlp
from support.apps import (
    CAPTURE,
    TRACE,
    agents_span,
    agents_trace,
    at,
    far_apart,
    nanoseconds,
    text_of,
    tokens,
    trajectory,
)

USAGE = {"input_tokens": 30, "output_tokens": 4, "input_tokens_details": {"cached_tokens": 20}}
AGENT = agents_span(1, {"type": "agent", "name": "Clerk"}, ended_at=at(9))
TURN = agents_span(
    2,
    {"type": "custom", "name": "turn", "data": {"sdk_span_type": "turn", "usage": USAGE}},
    parent_id=AGENT["id"],
)
ITEMS = [
    agents_span(3, {"type": "generation", "model": "gpt-4o", "usage": USAGE}, parent_id=TURN["id"]),
    agents_span(4, {"type": "handoff", "from_agent": "Clerk", "to_agent": "Purser"}, parent_id=AGENT["id"]),
    agents_span(5, {"type": "guardrail", "name": "polite", "triggered": True}, parent_id=AGENT["id"]),
    TURN,
    AGENT,
    agents_trace(group_id="c-1"),
]


def test_items_with_no_separator_make_one_trace(convert):
    spans = convert("".join(json.dumps(item, indent=2) for item in ITEMS))
    names = {span.span_id: span.name for span in spans}
    assert {span.name: names.get(span.parent_id) for span in spans} == {
        "invoke_workflow Ferry desk": None,
        "invoke_agent Clerk": "invoke_workflow Ferry desk",
        "turn": "invoke_agent Clerk",
        "handoff": "invoke_agent Clerk",
        "polite": "invoke_agent Clerk",
        "chat gpt-4o": "turn",
    }
    root = otlp.root_of(spans)
    assert (root.trace_id, root.duration, root.attributes["gen_ai.conversation.id"]) == (
        TRACE,
        8 * 10**9,
        "c-1",
    )
    assert tokens(spans) == (30, 4)
    assert otlp.named(spans, "handoff").attributes["site.to_agent"] == "Purser"
    assert otlp.named(spans, "polite").attributes["site.triggered"] is True


def test_a_span_that_was_written_at_its_start_and_its_end_is_one(convert):
    spans = convert([AGENT | {"ended_at": None}, AGENT, AGENT | {"ended_at": None}])
    assert [span.end for span in spans] == [nanoseconds(at(9))] * 2


def test_a_failed_function(convert):
    error = {"message": "Error running tool", "data": {"error": "no berth for Morag"}}
    record = agents_span(
        1, {"type": "function", "name": "book", "input": "{}", "output": "sorry"}, error=error
    )
    assert "Morag" not in text_of(convert(record))
    span = otlp.named(convert(record, CAPTURE), "execute_tool book")
    assert (span.status_code, span.attributes["site.error"], span.attributes["site.output"]) == (
        otlp.ERROR,
        error,
        "sorry",
    )


def test_a_late_span_gets_no_second_root(convert):
    spans = [span for span in convert(*far_apart([agents_trace(), TURN], [AGENT])) if span.trace_id == TRACE]
    assert len(otlp.by_id(spans)) == 3
    assert otlp.named(spans, "invoke_agent Clerk").parent_id == otlp.root_of(spans).span_id


def test_a_broken_item_is_named_and_the_others_go_through(spanbridge):
    result = spanbridge("convert", "-", stdin=json.dumps({"data": [AGENT, TURN | {"trace_id": None}]}))
    assert (result.code, len(otlp.spans_of_json(result.out))) == (1, 2)
    assert "data[1].trace_id must be" in result.err


ASK = {"source": "user", "message": "When is high tide?", "timestamp": at(0)}
ACT = {
    "source": "agent",
    "timestamp": at(3),
    "model_name": "gpt-4o",
    "message": '{"plan": "look"}',
    "reasoning_content": "hm",
    "tool_calls": [
        {"tool_call_id": "c1", "function_name": "tide", "arguments": {"port": "Oban"}},
        {"tool_call_id": "c2", "function_name": "clock", "arguments": {}},
    ],
    "observation": {"results": [{"source_call_id": "c2", "content": "noon"}, {"content": "stray"}]},
    "metrics": {"prompt_tokens": 30, "completion_tokens": 4, "cached_tokens": 20, "prompt_token_ids": [9906]},
}


def test_a_trajectory(convert):
    spans = convert(trajectory(ASK, ACT), CAPTURE)
    root, call = otlp.root_of(spans), otlp.named(spans, "chat gpt-4o")
    assert (len(spans), root.name, tokens(spans)) == (5, "invoke_agent deckhand", (30, 4))
    assert (root.start, call.start) == (nanoseconds(at(0)), nanoseconds(at(3)))
    assert call.attributes["gen_ai.provider.name"] == "openai"
    parts = call.attributes["gen_ai.output.messages"][0]["parts"]
    assert [part.get("content") or part["name"] for part in parts] == ["hm", ACT["message"], "tide", "clock"]
    assert otlp.named(spans, "execute_tool clock").attributes["gen_ai.tool.call.result"] == "noon"
    assert "gen_ai.tool.call.result" not in otlp.named(spans, "execute_tool tide").attributes
    assert call.attributes["site.observation"] == {"results": [{"content": "stray"}]}
    assert root.attributes["gen_ai.input.messages"][0]["parts"][0]["content"] == ASK["message"]


def test_token_ids_are_content(convert):
    record = trajectory(ACT)
    assert "site.metrics" not in otlp.named(convert(record), "chat gpt-4o").attributes
    assert otlp.named(convert(record, CAPTURE), "chat gpt-4o").attributes["site.metrics"] == {
        "prompt_token_ids": [9906]
    }


def test_a_continuation_is_another_trace_and_counts_only_its_own_steps(convert):
    totals = {"total_prompt_tokens": 60, "total_completion_tokens": 8}
    spans = convert(
        [trajectory(ACT), trajectory(ACT | {"is_copied_context": True}, ACT, final_metrics=totals)]
    )
    assert (len({span.trace_id for span in spans}), tokens(spans)) == (2, (60, 8))


def test_the_totals_serve_where_steps_have_no_metrics(convert):
    totals = {"total_prompt_tokens": 60, "total_completion_tokens": 8}
    assert tokens(convert(trajectory(ASK, ACT | {"metrics": None}, final_metrics=totals))) == (60, 8)


def test_an_embedded_subagent(convert):
    helper = trajectory(ACT | {"timestamp": at(7)}, agent={"name": "lookout"})
    spans = convert(trajectory(ASK, subagent_trajectories=[helper]))
    root, inner = otlp.root_of(spans), otlp.named(spans, "invoke_agent lookout")
    assert (inner.parent_id, inner.start, inner.end) == (root.span_id, nanoseconds(at(7)), root.end)
    assert otlp.named(spans, "chat gpt-4o").parent_id == inner.span_id


def test_steps_without_times_keep_their_order(convert):
    spans = convert(trajectory(*(step | {"timestamp": None} for step in (ASK, ACT, ASK))))
    starts = [span.start for span in spans[1:]]
    assert starts == sorted(set(starts))
    assert spans[0].attributes["spanbridge.timing"] == "inferred"


def test_respelled_times_and_numbers_leave_the_ids_alone(convert):
    metrics = ACT["metrics"] | {"prompt_tokens": "30"}
    respelled = ACT | {"timestamp": "2026-03-04 10:15:03+01:00", "metrics": metrics}
    assert convert(trajectory(ASK, respelled)) == convert(trajectory(ASK, ACT))


def test_a_turn_counts_cached_tokens_within_its_input(convert):
    counts = {
        "input_tokens": 30,
        "output_tokens": 4,
        "cached_input_tokens": 20,
        "cache_write_input_tokens": 0,
    }
    turn = agents_span(
        2, {"type": "custom", "name": "turn", "data": {"sdk_span_type": "turn", "usage": counts}}
    )
    response = {"choices": [], "usage": {"prompt_tokens": 30, "completion_tokens": 4}}
    call = agents_span(
        3, {"type": "generation", "model": "gpt-4o", "output": [response]}, parent_id=turn["id"]
    )
    assert tokens(convert(json.dumps(turn))) == (30, 4)
    spans = convert(json.dumps([turn, call]))
    assert tokens(spans) == tokens([otlp.named(spans, "chat gpt-4o")]) == (30, 4)
