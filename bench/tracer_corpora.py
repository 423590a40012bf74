"""One agent run, written in each tracer's format. The format tests use the writers too."""

import base64
import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

Record = dict[str, Any]
START = 1_790_000_000_000_000_000
WORDS = [
    "the",
    "a",
    "refund",
    "order",
    "policy",
    "days",
    "within",
    "item",
    "was",
    "not",
    "delivered",
    "please",
    "check",
    "status",
    "of",
    "my",
    "and",
    "we",
    "can",
]


@dataclass
class Span:
    """Ids are hex, and times Unix nanoseconds. Events are names with attributes."""

    trace: str
    id: str
    parent: str
    name: str
    start: int
    end: int
    attributes: Record = field(default_factory=dict)
    events: list[tuple[str, Record]] = field(default_factory=list)
    failure: str | None = None


def any_value(value: object) -> Record:
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        return {"intValue": str(value)}
    return {"doubleValue" if isinstance(value, float) else "stringValue": value}


def pairs(attributes: Record) -> list[Record]:
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def otlp(spans: list[Span]) -> list[Record]:
    written = [
        {
            "traceId": span.trace,
            "spanId": span.id,
            "parentSpanId": span.parent,
            "name": span.name,
            "kind": 1,
            "startTimeUnixNano": str(span.start),
            "endTimeUnixNano": str(span.end),
            "attributes": pairs(span.attributes),
            "events": [
                {"timeUnixNano": str(span.start), "name": name, "attributes": pairs(attributes)}
                for name, attributes in span.events
            ],
            "status": {"code": 2, "message": span.failure} if span.failure else {},
        }
        for span in spans
    ]
    scope = {"scope": {"name": "shop.tracing"}, "spans": written}
    return [
        {
            "resourceSpans": [
                {"resource": {"attributes": pairs({"service.name": "shop"})}, "scopeSpans": [scope]}
            ]
        }
    ]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def tags(attributes: Record) -> list[Record]:
    types = {bool: "bool", int: "int64", float: "float64"}
    return [
        {
            "key": key,
            "type": types.get(type(value), "string"),
            "value": value if type(value) in types else as_text(value),
        }
        for key, value in attributes.items()
    ]


def jaeger(spans: list[Span]) -> list[Record]:
    written = [
        {
            "traceID": span.trace,
            "spanID": span.id,
            "operationName": span.name,
            "references": [{"refType": "CHILD_OF", "traceID": span.trace, "spanID": span.parent}]
            * bool(span.parent),
            "startTime": span.start // 1000,
            "duration": (span.end - span.start) // 1000,
            "tags": tags(
                span.attributes
                | {"otel.scope.name": "shop.tracing"}
                | ({"error": True, "otel.status_description": span.failure} if span.failure else {})
            ),
            "logs": [
                {"timestamp": span.start // 1000, "fields": tags({"event": name} | attributes)}
                for name, attributes in span.events
            ],
            "processID": "p1",
            "warnings": None,
        }
        for span in spans
    ]
    processes = {"p1": {"serviceName": "shop", "tags": []}}
    return [{"data": [{"traceID": spans[0].trace, "spans": written, "processes": processes}]}]


def zipkin(spans: list[Span]) -> list[Record]:
    return [
        {
            "traceId": span.trace,
            **({"parentId": span.parent} if span.parent else {}),
            "id": span.id,
            "name": span.name,
            "timestamp": span.start // 1000,
            "duration": (span.end - span.start) // 1000,
            "localEndpoint": {"serviceName": "shop"},
            "annotations": [
                {
                    "timestamp": span.start // 1000,
                    "value": json.dumps({name: attributes}) if attributes else name,
                }
                for name, attributes in span.events
            ],
            "tags": {key: as_text(value) for key, value in span.attributes.items()}
            | ({"error": span.failure} if span.failure else {}),
        }
        for span in spans
    ]


def iso(time: int) -> str:
    return f"{datetime.fromtimestamp(time // 10**9, UTC):%Y-%m-%dT%H:%M:%S}.{time // 1000 % 10**6:06}Z"


def python_dump(spans: list[Span]) -> list[Record]:
    return [
        {
            "name": span.name,
            "context": {"trace_id": f"0x{span.trace}", "span_id": f"0x{span.id}", "trace_state": "[]"},
            "kind": "SpanKind.INTERNAL",
            "parent_id": f"0x{span.parent}" if span.parent else None,
            "start_time": iso(span.start),
            "end_time": iso(span.end),
            "status": {"status_code": "ERROR", "description": span.failure}
            if span.failure
            else {"status_code": "UNSET"},
            "attributes": span.attributes,
            "events": [
                {"name": name, "timestamp": iso(span.start), "attributes": attributes}
                for name, attributes in span.events
            ],
            "links": [],
            "resource": {"attributes": {"service.name": "shop"}, "schema_url": ""},
        }
        for span in spans
    ]


def mlflow(spans: list[Span]) -> list[Record]:
    def encoded(hex_id: str) -> str:
        return base64.b64encode(bytes.fromhex(hex_id)).decode()

    written = [
        {
            "trace_id": encoded(span.trace),
            "span_id": encoded(span.id),
            "parent_span_id": encoded(span.parent) or None,
            "name": span.name,
            "start_time_unix_nano": span.start,
            "end_time_unix_nano": span.end,
            "events": [
                {"name": name, "time_unix_nano": span.start, "attributes": attributes}
                for name, attributes in span.events
            ],
            "status": {
                "code": "STATUS_CODE_ERROR" if span.failure else "STATUS_CODE_OK",
                "message": span.failure or "",
            },
            "attributes": {
                key: json.dumps(value)
                for key, value in ({"mlflow.traceRequestId": f"tr-{span.trace}"} | span.attributes).items()
            },
        }
        for span in spans
    ]
    return [{"info": {"trace_id": f"tr-{spans[0].trace}", "state": "OK"}, "data": {"spans": written}}]


WRITERS = {"otlp": otlp, "jaeger": jaeger, "zipkin": zipkin, "span-dump": python_dump, "mlflow": mlflow}

# A vocabulary gives the attributes of a span of some kind, from its messages, its answer and its tokens.
Vocabulary = Callable[[str, list[Record], str, tuple[int, int]], Record]


def indexed(pattern: str, messages: list[Record]) -> Record:
    return {
        pattern.format(i, key): text for i, message in enumerate(messages) for key, text in message.items()
    }


def openinference(kind: str, messages: list[Record], answer: str, tokens: tuple[int, int]) -> Record:
    common = {"openinference.span.kind": kind, "input.value": json.dumps(messages), "output.value": answer}
    if kind != "LLM":
        return common | {"input.mime_type": "application/json"}
    return (
        common
        | {
            "llm.model_name": "small-1",
            "llm.provider": "openai",
            "llm.invocation_parameters": '{"temperature": 0.2}',
        }
        | {"llm.token_count.prompt": tokens[0], "llm.token_count.completion": tokens[1]}
        | indexed("llm.input_messages.{}.message.{}", messages)
        | indexed("llm.output_messages.{}.message.{}", [{"role": "assistant", "content": answer}])
    )


def openllmetry(kind: str, messages: list[Record], answer: str, tokens: tuple[int, int]) -> Record:
    if kind != "LLM":
        entity = {"traceloop.entity.input": json.dumps(messages), "traceloop.entity.output": answer}
        return {"traceloop.span.kind": kind.lower(), "traceloop.entity.name": "lookup"} | entity
    return (
        {"llm.request.type": "chat", "gen_ai.system": "OpenAI", "gen_ai.request.model": "small-1"}
        | {"gen_ai.usage.prompt_tokens": tokens[0], "gen_ai.usage.completion_tokens": tokens[1]}
        | indexed("gen_ai.prompt.{}.{}", messages)
        | indexed(
            "gen_ai.completion.{}.{}", [{"role": "assistant", "content": answer, "finish_reason": "stop"}]
        )
    )


def mlflow_terms(kind: str, messages: list[Record], answer: str, tokens: tuple[int, int]) -> Record:
    common = {
        "mlflow.spanType": kind,
        "mlflow.spanInputs": {"messages": messages},
        "mlflow.spanOutputs": answer,
    }
    usage = {"input_tokens": tokens[0], "output_tokens": tokens[1], "total_tokens": sum(tokens)}
    return common | (
        {"mlflow.llm.model": "small-1", "mlflow.chat.tokenUsage": usage} if kind == "LLM" else {}
    )


def agent_run(rng: random.Random, vocabulary: Vocabulary) -> list[Span]:
    """An agent over turns of a model call, its HTTP request and a tool call. Children come first."""

    def prose(words: int) -> str:
        return " ".join(rng.choices(WORDS, k=words))

    trace, root, spans = rng.randbytes(16).hex(), rng.randbytes(8).hex(), list[Span]()
    now = start = START + rng.randrange(10**11) * 1000
    history = [{"role": "system", "content": prose(80)}, {"role": "user", "content": prose(25)}]
    for _ in range(rng.randint(1, 5)):
        call, request, tool = (rng.randbytes(8).hex() for _ in range(3))
        answer, result, end = prose(40), prose(50), now + rng.randrange(10**5, 10**6) * 1000
        http = {
            "http.request.method": "POST",
            "server.address": "llm.example",
            "http.response.status_code": 200,
        }
        spans += [
            Span(trace, request, call, "POST", now, end, http),
            Span(
                trace,
                call,
                root,
                "ask",
                now,
                end,
                vocabulary("LLM", history, answer, (rng.randrange(4000), 50)),
            ),
            Span(
                trace,
                tool,
                root,
                "lookup",
                end,
                end + 10**6,
                vocabulary("TOOL", history[1:2], result, (0, 0)),
            ),
        ]
        history += [{"role": "assistant", "content": answer}, {"role": "tool", "content": result}]
        now = end + 10**6
    return [
        *spans,
        Span(trace, root, "", "helper", start, now, vocabulary("AGENT", history[1:2], prose(40), (0, 0))),
    ]


def generator(writer: str, vocabulary: Vocabulary) -> Callable[[int], Iterator[Record]]:
    def generate(seed: int) -> Iterator[Record]:
        rng = random.Random(seed)
        while True:
            yield from WRITERS[writer](agent_run(rng, vocabulary))

    return generate


GENERATORS = {
    "otlp": generator("otlp", openinference),
    "jaeger": generator("jaeger", openllmetry),
    "zipkin": generator("zipkin", openllmetry),
    "span-dump": generator("span-dump", openinference),
    "mlflow": generator("mlflow", mlflow_terms),
}


# The numbers of the fields that `otlp` writes, by their message's field and their own name.
FIELD_NUMBERS = {
    "": {"resourceSpans": 1},
    "resourceSpans": {"resource": 1, "scopeSpans": 2},
    "resource": {"attributes": 1},
    "scopeSpans": {"scope": 1, "spans": 2},
    "scope": {"name": 1},
    "spans": {"traceId": 1, "spanId": 2, "parentSpanId": 4, "name": 5, "kind": 6}
    | {"startTimeUnixNano": 7, "endTimeUnixNano": 8, "attributes": 9, "status": 15},
    "attributes": {"key": 1, "value": 2},
    "value": {"stringValue": 1, "intValue": 3},
}


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def protobuf(message: Record, owner: str = "") -> bytes:
    """A generated OTLP/JSON request on the wire. Requests laid end to end are one request."""
    out = bytearray()
    for name, values in message.items():
        for value in values if isinstance(values, list) else [values]:
            tag = FIELD_NUMBERS[owner][name] << 3
            if name in ("kind", "intValue"):
                out += varint(tag) + varint(int(value))
            elif name.endswith("UnixNano"):
                out += varint(tag | 1) + int(value).to_bytes(8, "little")
            else:
                spell = bytes.fromhex if name.endswith("Id") else str.encode
                body = protobuf(value, name) if isinstance(value, dict) else spell(value)
                out += varint(tag | 2) + varint(len(body)) + body
    return bytes(out)
