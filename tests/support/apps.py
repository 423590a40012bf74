"""Small records in the formats that applications export, and checks on what becomes of them."""

import dataclasses
import json
from datetime import UTC, datetime, timedelta

TRACE = "5b8efff798038103d269b633813fc60c"
RUN = "0198c5e9-dbf1-7013-ac8c-c100c254d28e"
START = datetime(2026, 3, 4, 9, 15, tzinfo=UTC)
CAPTURE = "--capture-content"

_REQUIRED_IN_PART = {
    "text": {"content": str},
    "reasoning": {"content": str},
    "tool_call": {"name": str},
    "tool_call_response": {"response": object},
    "blob": {"modality": str, "content": str},
    "file": {"modality": str, "file_id": str},
    "uri": {"modality": str, "uri": str},
    "server_tool_call": {"name": str, "server_tool_call": dict},
    "server_tool_call_response": {"server_tool_call_response": dict},
}


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def nanoseconds(time):
    """Of an ISO time, which is UTC without a zone, or of epoch milliseconds."""
    if isinstance(time, int):
        return time * 1_000_000
    moment = datetime.fromisoformat(time)
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
    return since // timedelta(microseconds=1) * 1000


def strings_in(value):
    """Every string in a value or a span, keys aside."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from strings_in(child)


def text_of(spans):
    return "\n".join(strings_in(spans))


def tokens(spans):
    return tuple(
        sum(s.attributes.get(f"gen_ai.usage.{way}_tokens", 0) for s in spans) for way in ("input", "output")
    )


def evaluations(span):
    prefix = "gen_ai.evaluation."
    return [
        {key.removeprefix(prefix): value for key, value in event.attributes.items() if key.startswith(prefix)}
        for event in span.events
    ]


def assert_parts_are_whole(span):
    """The published schemas accept any part that has a type, so this is stricter than they are."""
    messages = [m for way in ("input", "output") for m in span.attributes.get(f"gen_ai.{way}.messages", [])]
    for part in [p for m in messages for p in m["parts"]] + span.attributes.get(
        "gen_ai.system_instructions", []
    ):
        for key, kind in _REQUIRED_IN_PART[part["type"]].items():
            assert isinstance(part[key], kind), part


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def observation(id_="00000000000000a1", **fields):
    return {
        "id": id_,
        "traceId": TRACE,
        "parentObservationId": None,
        "type": "GENERATION",
        "name": "draft",
        "startTime": at(1),
        "endTime": at(2),
        "model": "gpt-4o",
    } | fields


def langfuse_trace(**fields):
    return {"id": TRACE, "name": "desk", "timestamp": at(0), "bookmarked": False} | fields


def score(**fields):
    return {
        "id": "s1",
        "traceId": TRACE,
        "timestamp": at(60),
        "name": "helpful",
        "value": 0.5,
        "dataType": "NUMERIC",
    } | fields


def run(id_=RUN, **fields):
    return {
        "id": id_,
        "trace_id": RUN,
        "name": "desk",
        "run_type": "chain",
        "start_time": at(0),
        "end_time": at(5),
    } | fields


def agents_span(id_, data, **fields):
    return {
        "object": "trace.span",
        "id": f"span_{id_:024x}",
        "trace_id": f"trace_{TRACE}",
        "parent_id": None,
        "started_at": at(1),
        "ended_at": at(2),
        "span_data": data,
        "error": None,
    } | fields


def agents_trace(**fields):
    return {"object": "trace", "id": f"trace_{TRACE}", "workflow_name": "Ferry desk"} | fields


def trajectory(*steps, **fields):
    return {
        "schema_version": "ATIF-v1.7",
        "session_id": "s-1",
        "agent": {"name": "deckhand", "version": "2.0", "model_name": "openai/gpt-4o"},
        "steps": [{"step_id": number} | step for number, step in enumerate(steps, 1)],
    } | fields


def far_apart(first, second):
    """Text and flags under which the second records come after the first ones' trace has left."""
    filler = [observation(traceId=f"{n + 1:032x}", input="x" * 50_000) for n in range(120)]
    return lines(*first, *filler, *second), "--assembly-window", "1", "--jobs", "1"
