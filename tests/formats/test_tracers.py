"""What is particular to Jaeger, Zipkin, MLflow and span dumps, and what holds for each tracer's format."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from formats.tracing import CAPTURE, SECRET, TRACE, by_number, each_format, span, written
from support import otlp
from support.apps import tokens
from support.conda import conda_env
from tracer_corpora import GENERATORS, START, WRITERS

MICROSECONDS = START // 1000
USAGE = {"gen_ai.usage.input_tokens": 30, "gen_ai.usage.output_tokens": 4}
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "small-1"} | USAGE
RUN = [
    span(2, 1, CHAT, failure=SECRET, events=[("exception", {"exception.type": "TimeoutError"})]),
    span(1, 0, {"gen_ai.operation.name": "invoke_agent"} | USAGE),
]


@pytest.mark.parametrize("to", each_format)
def test_ids_times_failure_and_events_survive(convert, to):
    spans = by_number(convert(written(*RUN, to=to)))
    assert [(each.trace_id, each.parent_id, each.start, each.end) for each in (spans[2], spans[1])] == [
        (each.trace, each.parent, each.start, each.end) for each in RUN
    ]
    assert (spans[2].name, spans[2].status_code, spans[2].status_message) == ("chat small-1", otlp.ERROR, "")
    assert spans[2].attributes["error.type"] == "TimeoutError"
    assert [(event.name, event.time) for event in spans[2].events] == [("exception", RUN[0].start)]
    assert by_number(convert(written(*RUN, to=to), CAPTURE, "--format", to))[2].status_message == SECRET


@pytest.mark.parametrize("to", each_format)
def test_a_trace_is_assembled_across_lines_and_files(convert, tmp_path, to):
    paths = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    paths[0].write_text(written(span(3, 1, CHAT), to=to) + written(RUN[0], to=to))
    paths[1].write_text(written(RUN[1], to=to))
    spans = convert(paths)
    assert (len(spans), tokens(spans)) == (3, (60, 8))


def test_a_late_wrapper_is_sent_and_not_counted_again(spanbridge):
    records = GENERATORS["otlp"](1)
    between = "".join(json.dumps(next(records)) + "\n" for _ in range(250))
    late = span(1, 0, RUN[1].attributes | {"last.answer": SECRET})
    stream = written(span(2, 1, CHAT)) + between + written(late)
    result = spanbridge("convert", "-", "--assembly-window", "64KiB", "--jobs", "1", stdin=stream)
    lines = [line for line in result.out.split("\n") if TRACE in line]
    spans = otlp.spans_of_json("\n".join(lines))
    assert (result.code, len(spans), tokens(spans)) == (0, 2, (30, 4))
    assert "came after" in result.err
    assert SECRET not in result.out


def reshuffled(value, rng):
    if isinstance(value, dict):
        return {key: reshuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    return [reshuffled(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("to", each_format)
def test_ordinary_resavings_give_the_same_spans(convert, to):
    records = WRITERS[to](RUN)
    clean = otlp.by_id(convert(records))
    for text in (
        b"\xef\xbb\xbf" + json.dumps(records, indent=2).replace("\n", "\r\n").encode(),
        json.dumps(records, separators=(",", ":"), sort_keys=True),
        "".join(json.dumps(record, indent=4) for record in records),
        json.dumps([reshuffled(records, random.Random(1))]),
    ):
        assert otlp.by_id(convert(text)) == clean


def test_jaeger_pads_ids_and_sorts_references(convert):
    references = [
        {"refType": "FOLLOWS_FROM", "traceID": "abc", "spanID": "7"},
        {"refType": "CHILD_OF", "traceID": "def", "spanID": "8"},
        {"refType": "CHILD_OF", "traceID": "0abc", "spanID": "9"},
    ]
    tags = [
        {"key": "span.kind", "type": "string", "value": "server"},
        {"key": "otel.library.name", "type": "string", "value": "web"},
        {"key": "ratio", "type": "float64", "value": 2},
        {"key": "size", "type": "int64", "value": "9007199254740993"},
        {"key": "raw", "type": "binary", "value": "AAE="},
    ]
    source = {
        "traceID": "abc",
        "spanID": "1f",
        "operationName": "GET",
        "references": references,
        "tags": tags,
    }
    source |= {"startTime": MICROSECONDS, "duration": 5, "processID": "p2"}
    processes = {"p1": {"serviceName": "other"}, "p2": {"serviceName": "shop", "tags": tags[2:3]}}
    (read,) = convert({"data": {"spans": [source], "processes": processes}})
    assert (read.trace_id, read.span_id, read.parent_id) == ("abc".zfill(32), "1f".zfill(16), "9".zfill(16))
    assert [link.span_id[-1] for link in read.links] == ["7", "8"]
    assert (read.kind, read.scope.name, read.duration) == (otlp.SERVER, "web", 5000)
    assert repr(read.attributes) == repr({"ratio": 2.0, "size": 9007199254740993, "raw": b"\0\1"})
    assert read.resource == {"service.name": "shop", "ratio": 2.0}


def zipkin(name, span_id, parent, service, **fields):
    times = {"timestamp": MICROSECONDS, "duration": 9}
    ids = {"traceId": "a1", "id": span_id, "parentId": parent}
    return ids | times | {"name": name, "localEndpoint": {"serviceName": service}} | fields


@pytest.mark.parametrize("seed", range(4))
def test_zipkin_shared_ids_keep_the_tree(convert, seed):
    source = [
        zipkin("root", "1", None, "web", kind="SERVER", shared=True),
        zipkin("call", "2", "1", "web", kind="CLIENT"),
        zipkin("serve", "2", "1", "stock", kind="SERVER", shared=True),
        zipkin("serve again", "2", "1", "spare", kind="SERVER", shared=True),
        zipkin("query", "3", "2", "stock"),
        zipkin("query again", "4", "2", "spare"),
        zipkin("connect", "5", "2", "web"),
        zipkin("twin", "5", "2", "web"),
    ]
    random.Random(seed).shuffle(source)
    spans = convert(source)
    names = {span_id: each.name for (_, span_id), each in otlp.by_id(spans).items()}
    assert {each.name: names.get(each.parent_id) for each in spans} == {
        "root": None,
        "call": "root",
        **dict.fromkeys(["serve", "serve again", "connect", "twin"], "call"),
        "query": "serve",
        "query again": "serve again",
    }
    assert (names["1".zfill(16)], names["2".zfill(16)]) == ("root", "call")


def test_zipkin_spans_without_times_are_placed(convert):
    marks = [{"timestamp": MICROSECONDS + offset, "value": "ws"} for offset in (3, 7)]
    source = [
        zipkin("root", "1", None, "web"),
        zipkin("undated", "2", "1", "web", timestamp=None, duration=4),
        zipkin("marked", "3", "1", "web", timestamp=None, duration=None, annotations=marks),
    ]
    spans = by_number(convert(source))
    assert [(spans[n].start - START, spans[n].duration) for n in (2, 3)] == [(0, 4000), (3000, 4000)]
    assert spans[2].attributes["spanbridge.timing"] == "inferred"


@pytest.mark.parametrize(
    "value", ['"retry":{"try":2}', 'retry: {"try":2}', 'retry|{"try":2}|0', '{"retry": {"try": 2}}']
)
def test_zipkin_annotations_are_unpacked(convert, value):
    (read,) = convert(
        zipkin("root", "1", None, "web", annotations=[{"timestamp": MICROSECONDS, "value": value}])
    )
    assert [(event.name, event.attributes) for event in read.events] == [("retry", {"try": 2})]


ID, PARENT, SECONDS = "f000000000000002", "0000000000000001", START // 10**9
DUMPS = {
    "python": {
        "context": {"trace_id": TRACE, "span_id": ID},
        "parent_id": "0x1",
        "kind": "SpanKind.CLIENT",
        "start_time": "2026-09-21T14:13:20.000000Z",
        "end_time": "2026-09-21T14:13:21.000000Z",
    },
    "any-agent": {
        "context": {"trace_id": int(TRACE, 16), "span_id": int(ID, 16)},
        "parent": {"span_id": 1},
        "kind": "client",
        "start_time": START,
        "end_time": START + 10**9,
    },
    "javascript span": {
        "_spanContext": {"traceId": TRACE, "spanId": ID},
        "parentSpanContext": {"spanId": PARENT},
        "kind": 2,
        "startTime": [SECONDS, 0],
        "endTime": [SECONDS + 1, 0],
    },
    "javascript console": {
        "traceId": TRACE,
        "id": ID,
        "parentId": PARENT,
        "kind": 2,
        "timestamp": MICROSECONDS,
        "duration": 10**6,
    },
    "flat": {
        "trace_id": TRACE,
        "span_id": ID,
        "parent_span_id": PARENT,
        "kind": 3,
        "start_time_unix_nano": START,
        "end_time_unix_nano": START + 10**9,
    },
}


@pytest.mark.parametrize("layout", DUMPS)
@pytest.mark.parametrize("listed", [False, True])
def test_span_dump_layouts(convert, layout, listed):
    source = DUMPS[layout] | {"name": "GET", "attributes": {"retries": 1, "gone": None}, "remark": SECRET}
    (read,) = convert({"spans": [source], "final_output": SECRET} if listed else source)
    assert (read.trace_id, read.span_id, read.parent_id, read.kind) == (TRACE, ID, PARENT, otlp.CLIENT)
    assert (read.start, read.duration, read.attributes) == (START, 10**9, {"retries": 1})


def test_python_trace_state_and_links(convert):
    context = {
        "trace_id": "0x" + TRACE,
        "span_id": "0x" + ID,
        "trace_state": "['{key=a, value=1}', '{key=b, value=2}']",
    }
    (read,) = convert(DUMPS["python"] | {"name": "GET", "context": context, "links": [{"context": context}]})
    assert (read.trace_state, read.links[0].span_id) == ("a=1,b=2", ID)


@pytest.mark.parametrize(
    "fields",
    [
        {
            "context": {"trace_id": TRACE, "span_id": ID},
            "attributes": {
                "llm": {
                    "model_name": "small-1",
                    "token_count": {"prompt": 30, "completion": 4},
                    "input_messages": [{"message": {"role": "user", "content": SECRET}}],
                }
            },
        },
        {
            "context.trace_id": TRACE,
            "context.span_id": ID,
            "attributes.llm.model_name": "small-1",
            "attributes.llm.token_count.prompt": 30.0,
            "attributes.llm.token_count.completion": 4.0,
            "attributes.llm.input_messages": [{"message.role": "user", "message.content": SECRET}],
            "attributes.tool.name": float("nan"),
        },
    ],
    ids=["json", "dataframe row"],
)
def test_phoenix(convert, fields):
    times = {"start_time": START // 10**6, "end_time": START // 10**6 + 5}
    source = {"name": "Chat", "span_kind": "LLM", "parent_id": None, "status_code": "ERROR"} | times | fields
    (read,) = convert(source, CAPTURE)
    assert (read.name, read.status_code, read.start, tokens([read])) == (
        "chat small-1",
        otlp.ERROR,
        START,
        (30, 4),
    )
    assert read.attributes["gen_ai.input.messages"][0]["parts"] == [{"type": "text", "content": SECRET}]
    assert SECRET not in repr(convert(source))


def test_mlflow_2(convert):
    answer = {"choices": [{"message": {"role": "assistant", "content": SECRET}}]}
    answer["usage"] = {"prompt_tokens": 30, "completion_tokens": 4}
    attributes = {"mlflow.spanType": "CHAT_MODEL", "mlflow.spanOutputs": answer, "remark": SECRET}
    source = DUMPS["python"] | {"name": "ask", "parent_id": None, "status_code": "OK"}
    source["attributes"] = {key: json.dumps(value) for key, value in attributes.items()}
    info = {"request_id": "request-7", "request_metadata": {"mlflow.trace.user": "u1"}, "tags": {"a": SECRET}}
    (read,) = convert({"info": info | {"new": SECRET}, "data": {"spans": [source], "response": SECRET}})
    assert (read.trace_id, read.name, tokens([read])) == (TRACE, "chat", (30, 4))
    assert (read.attributes["spanbridge.source.trace_id"], read.attributes["user.id"]) == ("request-7", "u1")
    assert SECRET not in repr(read)


def test_mlflow_assessments_become_evaluations(convert):
    (record,) = WRITERS["mlflow"](RUN)
    record["info"]["assessments"] = [
        {
            "assessment_name": "grounded",
            "feedback": {"value": "yes"},
            "span_id": RUN[0].id,
            "rationale": SECRET,
        },
        {"assessment_name": "overridden", "feedback": {"value": 0}, "valid": False},
        {"assessment_name": "wanted", "expectation": {"value": SECRET}},
        {"assessment_name": "helpful", "feedback": {"value": 0.5}},
    ]
    spans = by_number(convert(record))
    assert [list(each.events[-1].attributes.values()) for each in (spans[2], spans[1])] == [
        ["grounded", "yes"],
        ["helpful", 0.5],
    ]
    assert len(spans[1].events) == 1
    assert SECRET not in repr(spans)


@pytest.mark.interop
def test_files_that_mlflow_wrote(convert, tmp_path):
    script = Path(__file__).with_name("make_mlflow_traces.py")
    environment = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    subprocess.run([conda_env("mlflow") / "bin" / "python", script, tmp_path], env=environment, check=True)
    for path in (tmp_path / "trace.json", tmp_path / "rows.jsonl", *tmp_path.rglob("traces.json")):
        spans = convert(path)
        names = {"invoke_agent helper", "retrieval", "execute_tool find_order", "chat small-1"}
        assert ({each.name for each in spans}, tokens(spans)) == (names, (120, 9))
        assert "SECRET" not in repr(spans)
    captured = convert(tmp_path / "trace.json", CAPTURE)
    for word in [
        "question",
        "query",
        "passage",
        "argument",
        "error",
        "answer",
        "attribute",
        "tag",
        "rationale",
        "expectation",
    ]:
        assert f"SECRET-{word}" in repr(captured)
    chat = otlp.named(captured, "chat small-1")
    assert (chat.attributes["site.cost_usd"], chat.events[0].attributes["gen_ai.evaluation.name"]) == (
        0.75,
        "grounded",
    )
