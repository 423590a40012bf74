"""Frameworks that keep content in events, or in places of their own, as their exporters dump it."""

import json

import pytest

from formats.tracing import CAPTURE, SECRET, TRACE, by_number
from support import otlp

TIME = "2026-03-04T09:15:00Z"
PARTS = [{"type": "text", "content": SECRET}]
ASKED = [{"role": "user", "parts": PARTS}]
ANSWERED = [{"role": "assistant", "parts": PARTS, "finish_reason": "unknown"}]
MONOCLE = {"monocle_apptrace.version": "0.6.0", "span_source": f"/home/{SECRET}/a.py:3", "scope.who": SECRET}
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "small-1"}
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"}
MESSAGES = {"gen_ai.input.messages": ASKED, "gen_ai.output.messages": ANSWERED}
PAYLOADS = {"gen_ai.tool.call.arguments": {"q": SECRET}, "gen_ai.tool.call.result": SECRET}

# A span's attributes, its events, and what its attributes must hold under capture.
CASES = {
    "monocle call": (
        MONOCLE
        | {
            "span.type": "inference",
            "entity.1.type": "inference.aws_bedrock",
            "entity.2.type": "model.llm.small-1",
            "entity.2.name": "small-1",
            "scope.agentic.session": "s-1",
        },
        {
            "data.input": {"input": [json.dumps({"user": SECRET})]},
            "data.output": {"response": json.dumps({"model": SECRET})},
            "metadata": {"prompt_tokens": 30, "completion_tokens": 4},
        },
        CHAT
        | MESSAGES
        | {
            "gen_ai.provider.name": "aws.bedrock",
            "gen_ai.conversation.id": "s-1",
            "gen_ai.usage.input_tokens": 30,
            "gen_ai.usage.output_tokens": 4,
        },
    ),
    "monocle tool": (
        MONOCLE
        | {"span.type": "agentic.tool.invocation", "entity.1.type": "tool.x", "entity.1.name": "find"},
        {"data.input": {"input": json.dumps({"q": SECRET})}, "data.output": {"response": SECRET}},
        TOOL | PAYLOADS,
    ),
    "monocle other": (MONOCLE | {"span.type": "generic"}, {"data.input": {"odd": SECRET}}, {}),
    "strands tool": (
        TOOL,
        {"gen_ai.tool.message": {"content": json.dumps({"q": SECRET})}, "gen_ai.choice": {"message": SECRET}},
        PAYLOADS,
    ),
    "pydantic": (
        CHAT
        | {
            "events": json.dumps(
                [
                    {"event.name": "gen_ai.user.message", "content": SECRET},
                    {"event.name": "gen_ai.choice", "index": 0, "message": {"content": SECRET}},
                ]
            )
        },
        {},
        MESSAGES,
    ),
    "adk": (
        {
            "gen_ai.provider.name": "gcp.vertex.agent",
            "gen_ai.request.model": "bedrock/small-1",
            "gcp.vertex.agent.llm_request": json.dumps(
                {"config": {"system_instruction": SECRET}, "contents": [{"parts": [{"text": SECRET}]}]}
            ),
        },
        {},
        CHAT | {"gen_ai.provider.name": "aws.bedrock", "gen_ai.system_instructions": PARTS},
    ),
    "mlflow 2": (
        {
            "mlflow.spanType": '"CHAT_MODEL"',
            "mlflow.spanInputs": json.dumps({"model": "small-1", "messages": ASKED}),
            "mlflow.spanOutputs": json.dumps(
                {
                    "generations": [[{"text": SECRET, "generation_info": None}]],
                    "llm_output": {"model_name": "small-1-b", "token_usage": {"prompt_tokens": 30}},
                }
            ),
        },
        {},
        CHAT | MESSAGES | {"gen_ai.response.model": "small-1-b", "gen_ai.usage.input_tokens": 30},
    ),
    "any-agent": (CHAT | {"genai.output": SECRET}, {}, {"gen_ai.output.messages": ANSWERED}),
    "flattened": (TOOL | {"tool.parameters.city": SECRET}, {}, {"site.tool.parameters.city": SECRET}),
}


def dumped(attributes, events, number=1):
    return {
        "name": "work",
        "context": {"trace_id": TRACE, "span_id": f"{number:016x}"},
        "start_time": TIME,
        "end_time": TIME,
        "attributes": attributes,
        "events": [{"name": name, "timestamp": TIME, "attributes": own} for name, own in events.items()],
    }


@pytest.mark.parametrize("name", CASES)
def test_content_is_withheld_or_shaped(convert, name):
    attributes, events, expected = CASES[name]
    source = json.dumps(dumped(attributes, events))
    assert SECRET not in repr(convert(source))
    (captured,) = convert(source, CAPTURE)
    assert SECRET in repr(captured)
    assert {key: captured.attributes.get(key) for key in expected} == expected


def test_the_body_of_an_event_is_content(convert):
    source = json.dumps(dumped({}, {}) | {"events": [{"event_name": "said", "body": {"input": SECRET}}]})
    assert SECRET not in repr(convert(source))
    assert otlp.root_of(convert(source, CAPTURE)).events[0].attributes["site.body"] == {"input": SECRET}


def test_lists_of_spans_may_have_any_names(convert):
    runs = {"first": [dumped({}, {}, 1), dumped({}, {}, 2)], "second": [dumped({}, {}, 3)]}
    assert sorted(by_number(convert(json.dumps(runs)))) == [1, 2, 3]
