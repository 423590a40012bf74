"""Other instrumentors' attributes in the conventions' terms, and their content behind the gate."""

import json
import random
import re

import pytest

from formats.tracing import CAPTURE, SECRET, by_number, each_format, span, written
from support import otlp

CALL = {"type": "tool_call", "id": "c1", "name": "find", "arguments": {"q": 1}}
INPUT = [{"role": "user", "parts": [{"type": "text", "content": SECRET}]}]
MESSAGES = json.dumps([{"role": "user", "content": SECRET}])
OPENAI_CALLS = [{"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"q": 1}'}}]
REPLY = json.dumps({"role": "assistant", "tool_calls": OPENAI_CALLS})
MODEL = {"gen_ai.system": "OpenAI", "gen_ai.request.model": "small-1"}
OLD_USAGE = {"gen_ai.usage.prompt_tokens": 30, "gen_ai.usage.completion_tokens": 4}

# One model call, as each instrumentor records it: its attributes, and its events.
CALLS = {
    "openinference": {
        "openinference.span.kind": "LLM",
        "llm.model_name": "small-1",
        "llm.system": "openai",
        "llm.token_count.prompt": 30,
        "llm.token_count.completion": 4,
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.contents.0.message_content.type": "text",
        "llm.input_messages.0.message.contents.0.message_content.text": SECRET,
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.tool_calls.0.tool_call.id": "c1",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "find",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": '{"q": 1}',
    },
    "openllmetry": MODEL
    | OLD_USAGE
    | {
        "llm.request.type": "chat",
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": SECRET,
        "gen_ai.completion.0.role": "assistant",
        "gen_ai.completion.0.tool_calls.0.id": "c1",
        "gen_ai.completion.0.tool_calls.0.name": "find",
        "gen_ai.completion.0.tool_calls.0.arguments": '{"q": 1}',
    },
    "vercel": {
        "ai.operationId": "ai.streamText.doStream",
        "ai.model.id": "small-1",
        "ai.model.provider": "openai.chat",
        "ai.usage.inputTokens": 30,
        "ai.usage.outputTokens": 4,
        "ai.prompt.messages": MESSAGES,
        "ai.response.toolCalls": '[{"toolCallId": "c1", "toolName": "find", "input": {"q": 1}}]',
    },
    "mlflow": {
        "mlflow.spanType": '"CHAT_MODEL"',
        "mlflow.llm.model": '"small-1"',
        "mlflow.llm.provider": '"openai"',
        "mlflow.chat.tokenUsage": '{"input_tokens": 30, "output_tokens": 4}',
        "mlflow.spanInputs": f'{{"messages": {MESSAGES}}}',
        "mlflow.spanOutputs": f'{{"choices": [{{"message": {REPLY}}}]}}',
    },
    "langfuse": {
        "langfuse.observation.type": "generation",
        "langfuse.observation.model.name": "openai/small-1",
        "langfuse.observation.usage_details": '{"input": 30, "output": 4}',
        "langfuse.observation.input": MESSAGES,
        "langfuse.observation.output": REPLY,
    },
    "langsmith": MODEL
    | OLD_USAGE
    | {"langsmith.span.kind": "llm", "gen_ai.prompt": MESSAGES, "gen_ai.completion": REPLY},
    "content events": MODEL | OLD_USAGE,
    "message events": MODEL | OLD_USAGE,
}
EVENTS = {
    "content events": [
        ("gen_ai.content.prompt", {"gen_ai.prompt": MESSAGES}),
        ("gen_ai.content.completion", {"gen_ai.completion": REPLY}),
    ],
    "message events": [
        ("gen_ai.user.message", {"gen_ai.system": "openai", "content": SECRET}),
        ("gen_ai.choice", {"index": 0, "message": REPLY}),
    ],
}


@pytest.mark.parametrize("to", ["otlp", "jaeger", "zipkin", "span-dump"])
@pytest.mark.parametrize("vocabulary", CALLS)
def test_one_call_reads_the_same_in_every_vocabulary(convert, vocabulary, to):
    source = written(span(1, 0, CALLS[vocabulary], events=EVENTS.get(vocabulary, [])), to=to)
    metadata = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "small-1",
        "gen_ai.usage.input_tokens": 30,
        "gen_ai.usage.output_tokens": 4,
    }
    output = [{"role": "assistant", "parts": [CALL], "finish_reason": "unknown"}]
    content = {"gen_ai.input.messages": INPUT, "gen_ai.output.messages": output}
    for flags, expected in (([], metadata), ([CAPTURE], metadata | content)):
        (read,) = convert(source, *flags)
        assert (read.name, read.kind) == ("chat small-1", otlp.CLIENT)
        assert {key: value for key, value in read.attributes.items() if key.startswith("gen_ai.")} == expected
        assert (SECRET in repr(read)) == bool(flags)


CONTENT_KEYS = [
    "input.value",
    "output.value",
    "llm.input_messages.0.message.name",
    "llm.output_messages.3.message.content.0",
    "llm.prompts.0.prompt.text",
    "llm.prompt_template.variables",
    "llm.invocation_parameters",
    "llm.function_call",
    "llm.tools.0.tool.json_schema",
    "retrieval.documents.0.document.metadata",
    "reranker.query",
    "reranker.input_documents.0.document.metadata",
    "embedding.embeddings.0.embedding.vector",
    "tool.parameters",
    "metadata",
    "gen_ai.prompt",
    "gen_ai.completion",
    "gen_ai.prompt.0.user",
    "gen_ai.completion.0.refusal",
    "llm.headers",
    "llm.request.functions.0.description",
    "traceloop.entity.input",
    "traceloop.entity.output",
    "traceloop.association.properties.topic",
    "db.query.result.metadata",
    "ai.prompt",
    "ai.prompt.messages",
    "ai.prompt.tools",
    "ai.response.text",
    "ai.response.object",
    "ai.response.toolCalls",
    "ai.response.reasoning",
    "ai.toolCall.args",
    "ai.toolCall.result",
    "ai.value",
    "ai.embedding",
    "ai.telemetry.metadata.topic",
    "mlflow.spanInputs",
    "mlflow.spanOutputs",
    "mlflow.chat.tools",
    "mlflow.chunk.value",
    "langfuse.observation.input",
    "langfuse.trace.output",
    "langfuse.observation.metadata.topic",
    "langsmith.metadata.topic",
    "gcp.vertex.agent.llm_request",
    "gcp.vertex.agent.llm_response",
    "gcp.vertex.agent.tool_call_args",
    "gcp.vertex.agent.tool_response",
    "gen_ai.output",
    "gen_ai.tool.args",
    "gen_ai.system_instructions",
    "gen_ai.input.messages",
    "gen_ai.tool.call.result",
    "gen_ai.retrieval.documents",
    "gen_ai.retrieval.query.text",
    "pydantic_ai.all_messages",
    "lk.chat_ctx",
    "braintrust.input_json",
    "my.app.question",
]


@pytest.mark.parametrize("operation", ["chat", "execute_tool", "retrieval", "invoke_agent", "plan"])
@pytest.mark.parametrize("place", ["attribute", "event"])
def test_every_content_key_is_withheld_or_captured(spanbridge, convert, operation, place):
    spans = []
    for number, key in enumerate(CONTENT_KEYS, 1):
        planted, marks = {key: SECRET}, {"gen_ai.operation.name": operation}
        in_event = place == "event"
        spans.append(
            span(number, 0, marks if in_event else marks | planted, events=[("step", planted)] * in_event)
        )
    captured = spanbridge("convert", "-", CAPTURE, stdin=written(*spans)).out
    kept = by_number(otlp.spans_of_json(captured))
    assert [key for number, key in enumerate(CONTENT_KEYS, 1) if SECRET not in repr(kept[number])] == []
    for source in (written(*spans), captured):
        read = by_number(convert(source))
        assert [key for number, key in enumerate(CONTENT_KEYS, 1) if SECRET in repr(read[number])] == []
    assert spanbridge("convert", "-", CAPTURE, stdin=captured).out == captured


@pytest.mark.parametrize("to", each_format)
def test_text_in_an_events_name_is_content_in_an_llm_trace(convert, to):
    logged = span(2, 1, events=[(f"user asked: {SECRET}", {}), ("cache miss", {})])
    source = written(span(1, 0, MODEL), logged, to=to)
    assert [event.name for event in by_number(convert(source))[2].events] == ["log", "cache miss"]
    assert SECRET not in repr(convert(source))
    assert SECRET in repr(convert(source, CAPTURE))


def test_a_name_made_of_the_input_does_not_become_the_tools_name(convert):
    question = "where is the parcel that I ordered"
    attributes = {"openinference.span.kind": "TOOL", "input.value": question}
    assert "parcel" not in repr(convert(written(span(1, 0, attributes, name=question))))


def test_only_registry_keys_leave_under_gen_ai_and_with_its_types(convert):
    attributes = {
        "gen_ai.operation.name": "call_llm",
        "gen_ai.system": "az.ai.openai",
        "gen_ai.request.temperature": 1,
        "gen_ai.request.max_tokens": "20",
        "gen_ai.request.seed": "unset",
        "gen_ai.response.finish_reasons": '["stop"]',
        "gen_ai.openai.request.response_format": "json_schema",
        "gen_ai.task.id": "t1",
    }
    (read,) = convert(written(span(1, 0, attributes, name="chat", events=[("step", {"gen_ai.stage": "a"})])))
    assert repr(read.attributes) == repr(
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "azure.ai.openai",
            "gen_ai.request.temperature": 1.0,
            "gen_ai.request.max_tokens": 20,
            "gen_ai.response.finish_reasons": ["stop"],
            "gen_ai.output.type": "json",
            "site.gen_ai.task.id": "t1",
        }
    )
    assert read.events[0].attributes == {"site.gen_ai.stage": "a"}


def test_tools_retrievals_and_parameters(convert):
    kind = "openinference.span.kind"
    document = {"id": "d1", "score": 0.5, "content": SECRET}
    parameters = {"llm.invocation_parameters": '{"model": "small", "temperature": 0.5}'}
    source = written(
        span(1, 0, {kind: "TOOL", "tool.name": "find", "input.value": '{"q": 1}', "session.id": "s1"}),
        span(
            2,
            1,
            {kind: "RETRIEVER"} | {f"retrieval.documents.0.document.{k}": v for k, v in document.items()},
        ),
        span(3, 1, {kind: "LLM", "llm.model_name": "small-2026"} | parameters),
        span(4, 1, {kind: "CHAIN", "llm.model_name": "small"}),
    )
    spans = by_number(convert(source, CAPTURE))
    assert [spans[n].name for n in (1, 2, 3, 4)] == ["execute_tool find", "retrieval", "chat small", "work"]
    assert spans[1].attributes["gen_ai.tool.call.arguments"] == {"q": 1}
    assert spans[1].attributes["gen_ai.conversation.id"] == "s1"
    assert spans[2].attributes["gen_ai.retrieval.documents"] == [document]
    assert spans[3].attributes["gen_ai.response.model"] == "small-2026"
    assert spans[3].attributes["gen_ai.request.temperature"] == 0.5


def test_many_indexed_keys_in_any_order(spanbridge):
    count = 20_000
    pairs = [
        (f"gen_ai.prompt.{i}.{key}", text)
        for i in range(count)
        for key, text in (("role", "user"), ("content", f"m{i}"))
    ]
    random.Random(2).shuffle(pairs)
    result = spanbridge(
        "convert", "-", CAPTURE, stdin=written(span(1, 0, MODEL | dict(pairs)), to="span-dump")
    )
    assert re.findall(r'"(m\d+)"', result.out) == [f"m{i}" for i in range(count)]
