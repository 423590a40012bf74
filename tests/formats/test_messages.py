"""The one message translator, reached through a Langfuse generation's input and output."""

import json
import random

import pytest

from support import otlp
from support.apps import CAPTURE, assert_parts_are_whole, lines, observation, text_of

PNG = "iVBORw0KGgo="


def text(content):
    return {"type": "text", "content": content}


def said(role, *parts, **more):
    return {"role": role, "parts": list(parts), **more}


def answered(reason, *parts):
    return [said("assistant", *parts, finish_reason=reason)]


def constructor(name, **kwargs):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", name], "kwargs": kwargs}


CALL = {"type": "tool_call", "id": "c1", "name": "tide", "arguments": {"port": "Oban"}}
RESPONSE = {"type": "tool_call_response", "id": "c1", "response": "high"}
THOUGHT = {"type": "reasoning", "content": "hm"}
BLOB = {"type": "blob", "modality": "image", "mime_type": "image/png", "content": PNG}
URI = {"type": "uri", "modality": "image", "uri": "https://example.org/a.png"}
OPENAI_CALL = {"id": "c1", "type": "function", "function": {"name": "tide", "arguments": '{"port":"Oban"}'}}
RESPONSES_CALL = {"type": "function_call", "call_id": "c1", "name": "tide", "arguments": '{"port":"Oban"}'}
ANTHROPIC_CALL = {"type": "tool_use", "id": "c1", "name": "tide", "input": {"port": "Oban"}}
LANGCHAIN_CALL = {"type": "tool_call", "id": "c1", "name": "tide", "args": {"port": "Oban"}}
GEMINI_CALL = {"functionCall": {"id": "c1", "name": "tide", "args": {"port": "Oban"}}}
VERCEL_CALL = {"type": "tool-call", "toolCallId": "c1", "toolName": "tide", "input": {"port": "Oban"}}
EXCHANGE = [said("user", text("when?")), said("assistant", CALL), said("tool", RESPONSE)]
ANSWERED_BY_USER = [*EXCHANGE[:2], said("user", RESPONSE)]

INPUTS = {
    "text": ("when?", EXCHANGE[:1]),
    "prompts": ({"prompts": ["when?"]}, EXCHANGE[:1]),
    "pairs": ([["human", "when?"]], EXCHANGE[:1]),
    "conventions": (EXCHANGE, EXCHANGE),
    "openai": (
        [
            {"role": "user", "content": "when?"},
            {"role": "assistant", "content": None, "tool_calls": [OPENAI_CALL]},
            {"role": "tool", "tool_call_id": "c1", "content": "high"},
        ],
        EXCHANGE,
    ),
    "responses": (
        {
            "input": [
                {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "when?"}]},
                RESPONSES_CALL,
                {"type": "function_call_output", "call_id": "c1", "output": "high"},
            ]
        },
        EXCHANGE,
    ),
    "anthropic": (
        [
            {"role": "user", "content": [{"type": "text", "text": "when?"}]},
            {"role": "assistant", "content": [ANTHROPIC_CALL]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "high"}]},
        ],
        ANSWERED_BY_USER,
    ),
    "gemini": (
        {
            "contents": [
                {"role": "user", "parts": [{"text": "when?"}]},
                {"role": "model", "parts": [GEMINI_CALL]},
                {"role": "user", "parts": [{"function_response": {"id": "c1", "response": "high"}}]},
            ]
        },
        ANSWERED_BY_USER,
    ),
    "bedrock": (
        [
            {"role": "user", "content": [{"text": "when?"}]},
            {
                "role": "assistant",
                "content": [{"toolUse": {"toolUseId": "c1", "name": "tide", "input": {"port": "Oban"}}}],
            },
            {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": "high"}}]},
        ],
        ANSWERED_BY_USER,
    ),
    "langchain constructors": (
        {
            "messages": [
                [
                    constructor("HumanMessage", content="when?"),
                    constructor("AIMessageChunk", content="", tool_calls=[LANGCHAIN_CALL]),
                    constructor("ToolMessage", content="high", tool_call_id="c1"),
                ]
            ]
        },
        EXCHANGE,
    ),
    "langchain objects": (
        [
            {"type": "human", "data": {"content": "when?"}},
            {"type": "ai", "content": "", "additional_kwargs": {"tool_calls": [OPENAI_CALL]}},
            {"type": "tool", "content": "high", "tool_call_id": "c1"},
        ],
        EXCHANGE,
    ),
    "vercel": (
        [
            {"role": "user", "parts": [{"type": "text", "text": "when?"}]},
            {"role": "assistant", "content": [VERCEL_CALL]},
            {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c1", "output": "high"}]},
        ],
        EXCHANGE,
    ),
    "result for response": (
        [said("tool", {"type": "tool_call_response", "id": "c1", "result": "high"})],
        EXCHANGE[2:],
    ),
}
OUTPUTS = {
    "text": ("soon", answered("unknown", text("soon"))),
    "openai": (
        {
            "choices": [
                {
                    "index": 0,
                    "finish_reason": "tool_calls",
                    "message": {"role": "assistant", "tool_calls": [OPENAI_CALL]},
                },
                {"index": 1, "finish_reason": "length", "message": {"role": "assistant", "content": "so"}},
            ]
        },
        answered("tool_call", CALL) + answered("length", text("so")),
    ),
    "completions": ({"choices": [{"text": "soon", "finish_reason": "stop"}]}, answered("stop", text("soon"))),
    "responses": (
        {
            "output": [
                {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}]},
                {
                    "type": "message",
                    "role": "assistant",
                    "content": [{"type": "output_text", "text": "soon"}],
                },
                RESPONSES_CALL,
            ]
        },
        answered("unknown", THOUGHT, text("soon"), CALL),
    ),
    "anthropic": (
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "hm"}, ANTHROPIC_CALL],
            "stop_reason": "tool_use",
        },
        answered("tool_call", THOUGHT, CALL),
    ),
    "gemini": (
        {
            "candidates": [
                {
                    "content": {"role": "model", "parts": [{"text": "hm", "thought": True}, GEMINI_CALL]},
                    "finishReason": "STOP",
                }
            ]
        },
        answered("stop", THOUGHT, CALL),
    ),
    "langchain": (
        {
            "generations": [
                [
                    {
                        "generation_info": {"finish_reason": "stop"},
                        "message": constructor("AIMessage", content="soon"),
                    }
                ]
            ]
        },
        answered("stop", text("soon")),
    ),
    "vercel": (
        {"text": "soon", "toolCalls": [VERCEL_CALL], "finishReason": "tool-calls"},
        answered("tool_call", text("soon"), CALL),
    ),
}
MEDIA = [
    ({"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}, BLOB),
    ({"type": "image_url", "image_url": {"url": URI["uri"]}}, URI),
    ({"type": "input_image", "image_url": URI["uri"]}, URI),
    ({"type": "image", "image": URI["uri"]}, URI),
    ({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}, BLOB),
    ({"inlineData": {"mimeType": "image/png", "data": PNG}}, BLOB),
    ({"type": "file", "mediaType": "image/png", "data": PNG}, BLOB),
    (
        {"type": "input_audio", "input_audio": {"data": PNG}},
        {"type": "blob", "modality": "audio", "content": PNG},
    ),
    ({"type": "file", "file": {"file_id": "f1"}}, {"type": "file", "modality": "document", "file_id": "f1"}),
    (
        {"fileData": {"mimeType": "video/mp4", "fileUri": "gs://b/v"}},
        {"type": "uri", "modality": "video", "mime_type": "video/mp4", "uri": "gs://b/v"},
    ),
]


@pytest.fixture
def translate(convert):
    def run(**fields):
        return otlp.named(convert(observation(**fields), CAPTURE), "chat gpt-4o").attributes

    return run


@pytest.mark.parametrize(
    ("way", "source", "expected"),
    [
        pytest.param(way, *case, id=f"{way}-{name}")
        for way, cases in {"input": INPUTS, "output": OUTPUTS}.items()
        for name, case in cases.items()
    ],
)
def test_each_shape_as_a_value_and_as_json_text(convert, way, source, expected):
    spellings = (
        [source] if isinstance(source, str) else [source, json.dumps(source), json.dumps(json.dumps(source))]
    )
    spans = convert(
        lines(*(observation(f"o{n}", **{way: each}) for n, each in enumerate(spellings))), CAPTURE
    )
    calls = [span.attributes for span in spans if span.parent_id]
    assert [call[f"gen_ai.{way}.messages"] for call in calls] == [expected] * len(spellings)
    assert not [key for key in calls[0] if "unplaced" in key]


def test_media(translate):
    attributes = translate(input=[{"role": "user", "content": [source for source, _ in MEDIA]}])
    assert attributes["gen_ai.input.messages"] == [said("user", *(part for _, part in MEDIA))]


SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}}
TOOL = {"name": "tide", "description": "Tide times", "parameters": SCHEMA}


@pytest.mark.parametrize(
    "request_",
    [
        {"instructions": "be brief", "input": "when?", "tools": [{"type": "function", "function": TOOL}]},
        {
            "system": [{"type": "text", "text": "be brief"}],
            "messages": [{"role": "user", "content": "when?"}],
            "tools": [{"name": "tide", "description": "Tide times", "input_schema": SCHEMA}],
        },
        {
            "systemInstruction": {"parts": [{"text": "be brief"}]},
            "contents": "when?",
            "tools": [{"functionDeclarations": [TOOL]}],
        },
    ],
)
def test_a_request_gives_instructions_and_tools(translate, request_):
    attributes = translate(input=request_)
    assert attributes["gen_ai.input.messages"] == EXCHANGE[:1]
    assert attributes["gen_ai.system_instructions"] == [text("be brief")]
    assert attributes["gen_ai.tool.definitions"] == [{"type": "function"} | TOOL]


def test_what_has_no_place_is_kept_beside_the_messages(translate):
    content = [{"type": "hologram", "depth": "kept-1"}, {"type": "text", "text": "when?", "hint": "kept-2"}]
    attributes = translate(
        input={"messages": [{"role": "user", "content": content, "mood": "kept-3"}], "x": "kept-4"}
    )
    assert attributes["gen_ai.input.messages"] == EXCHANGE[:1]
    assert attributes["site.unplaced.input.messages"] == [
        content[0],
        {"hint": "kept-2"},
        {"mood": "kept-3"},
        {"x": "kept-4"},
    ]
    assert "site.unplaced.input.messages" in attributes["spanbridge.content_keys"]


@pytest.mark.parametrize("source", [{"question": "when?"}, [1, 2], '[{"role":"user","content":"whe'])
def test_what_is_no_message_stays_whole(translate, source):
    attributes = translate(input=source)
    assert attributes["site.input"] == source
    assert "gen_ai.input.messages" not in attributes


def test_documents_of_frameworks(convert):
    found = [{"page_content": "Bicycles go free.", "metadata": {"id": "d1", "relevance_score": 0.5}}]
    record = observation(
        type="RETRIEVER", model=None, input={"query": "bicycles"}, output={"documents": found}
    )
    attributes = otlp.named(convert(record, CAPTURE), "retrieval").attributes
    assert attributes["gen_ai.retrieval.query.text"] == "bicycles"
    assert attributes["gen_ai.retrieval.documents"] == [{"id": "d1", "score": 0.5} | found[0]]
    assert otlp.named(convert(record), "retrieval").attributes["site.retrieval.ids"] == ["d1"]


def test_documents_without_scores_are_not_given_any(convert):
    found = [{"page_content": "Bicycles go free."}]
    span = otlp.named(convert(observation(type="RETRIEVER", output=found), CAPTURE), "retrieval")
    assert span.attributes["site.output"] == found


def damaged(rng, value, planted):
    """The value with strings replaced by markers, and members lost, added and given other types."""

    def marker():
        planted.append(f"mark{len(planted)}x")
        return planted[-1]

    if rng.random() < 0.04:
        return rng.choice([marker, lambda: [marker()], lambda: {"odd": marker()}, lambda: 7, lambda: None])()
    if isinstance(value, list):
        return [damaged(rng, item, planted) for item in value]
    if not isinstance(value, dict):
        return marker() if value in ("when?", "high", "soon", "hm", "Oban") else value
    # These four say what an object is, and the translation says it in its own way.
    result = {
        key: child if key in ("type", "id", "lc", "index") else damaged(rng, child, planted)
        for key, child in value.items()
        if rng.random() > 0.04
    }
    extra = rng.choice(["extra", "content", "text", "data", "name", "tool_calls", "message", "output"])
    return result | {extra: marker()} if extra not in result and rng.random() < 0.15 else result


def test_no_string_is_lost_and_the_result_is_stable(spanbridge):
    rng, planted = random.Random(14), []
    media = [{"role": "user", "content": [source for source, _ in MEDIA]}]
    sources = [source for source, _ in [*INPUTS.values(), *OUTPUTS.values()]] + [media]
    records = [
        observation(
            f"o{n}", **{way: damaged(rng, rng.choice(sources), planted) for way in ("input", "output")}
        )
        for n in range(300)
    ]
    first = spanbridge("convert", "-", CAPTURE, stdin=lines(*records)).out
    spans = otlp.spans_of_json(first)
    everything = text_of(spans)
    assert len(planted) > 1000
    assert [marker for marker in planted if marker not in everything] == []
    for span in spans:
        assert_parts_are_whole(span)
    again = otlp.spans_of_json(spanbridge("convert", "-", CAPTURE, stdin=first).out)
    assert otlp.by_id(again) == otlp.by_id(spans)
    assert "mark" not in spanbridge("convert", "-", stdin=first).out
