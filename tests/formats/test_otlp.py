"""OTLP in both encodings: what has no LLM span passes unchanged, and a bad span costs only itself."""

import json
import random

import pytest
from google.protobuf import json_format

from formats.tracing import TRACE, span, written
from support import otlp
from support.schema import TraceRequest

TEXTS = ["", "plain", "ünï ✓ 😀", 'a "b"\\\n\0c', '{"json": [1]}', "long " * 60]
KEYS = [
    "http.method",
    "db.statement",
    "input",
    "message",
    "site.name",
    "metadata",
    "tool.name",
    "ai.cloud.role",
]


def fill_value(rng, value, depth=0):
    kind = rng.randrange(8 if depth < 3 else 6)
    value.SetInParent()
    if kind == 0:
        value.string_value = rng.choice(TEXTS)
    elif kind == 1:
        value.int_value = rng.choice([0, -1, 2**63 - 1, -(2**63), 42])
    elif kind == 2:
        value.double_value = rng.choice([0.0, 2.0, -1.5e300, rng.random(), float("inf")])
    elif kind == 3:
        value.bool_value = rng.random() < 0.5
    elif kind == 4:
        value.bytes_value = rng.randbytes(rng.randrange(5))
    elif kind == 6:
        value.array_value.SetInParent()
        for _ in range(rng.randrange(3)):
            fill_value(rng, value.array_value.values.add(), depth + 1)
    elif kind == 7:
        value.kvlist_value.SetInParent()
        for key in rng.sample(KEYS, rng.randrange(3)):
            fill_value(rng, value.kvlist_value.values.add(key=key).value, depth + 1)


def fill_attributes(rng, owner):
    for key in rng.sample(KEYS, rng.randrange(4)):
        fill_value(rng, owner.attributes.add(key=key).value)
    owner.dropped_attributes_count = rng.choice([0, 3])


def fill_span(rng, made, traces):
    made.trace_id, made.span_id = rng.choice(traces), rng.randbytes(8)
    made.parent_span_id = rng.choice([b"", rng.randbytes(8)])
    made.name, made.kind = rng.choice(TEXTS[1:]), rng.randrange(6)
    made.start_time_unix_nano, made.end_time_unix_nano = (
        rng.choice([0, 5, rng.randrange(2**62)]) for _ in "se"
    )
    made.trace_state, made.flags = rng.choice(["", "a=1,b=2"]), rng.choice([0, 1, 0x301])
    made.status.code, made.status.message = rng.randrange(3), rng.choice(TEXTS)
    made.dropped_events_count, made.dropped_links_count = rng.randrange(3), rng.randrange(3)
    fill_attributes(rng, made)
    for _ in range(rng.randrange(3)):
        fill_attributes(rng, made.events.add(name=rng.choice(TEXTS), time_unix_nano=rng.randrange(2**62)))
        link = made.links.add(trace_id=rng.randbytes(16), span_id=rng.randbytes(8), trace_state="c=3")
        link.flags = rng.randrange(2)
        fill_attributes(rng, link)


def random_request(seed):
    rng, request = random.Random(seed), TraceRequest()
    traces = [rng.randbytes(16) for _ in range(5)]
    for _ in range(4):
        by_resource = request.resource_spans.add(schema_url=rng.choice(["", "https://example.com/1"]))
        fill_attributes(rng, by_resource.resource)
        for _ in range(3):
            by_scope = by_resource.scope_spans.add(schema_url=rng.choice(["", "https://example.com/2"]))
            by_scope.scope.name, by_scope.scope.version = rng.choice(["", "library"]), rng.choice(["", "1.2"])
            fill_attributes(rng, by_scope.scope)
            for _ in range(rng.randrange(8)):
                fill_span(rng, by_scope.spans.add(), traces)
    return request


SPELLINGS = {
    "protobuf": lambda request: request.SerializeToString(),
    "length first": lambda request: request.ByteSize().to_bytes(4, "big") + request.SerializeToString(),
    "base64 ids and enum names": json_format.MessageToJson,
    "snake_case": lambda request: json_format.MessageToJson(request, preserving_proto_field_name=True),
    "tempo": lambda request: (
        json_format.MessageToJson(request)
        .replace('"resourceSpans"', '"batches"')
        .replace('"scopeSpans"', '"instrumentationLibrarySpans"')
        .replace('"scope"', '"instrumentationLibrary"')
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("seed", range(4))
def test_spans_without_llm_content_come_out_equal(spanbridge, convert, seed, spelling):
    request = random_request(seed)
    expected = otlp.by_id(otlp.spans_of_request(request))
    first = spanbridge("convert", "-", stdin=SPELLINGS[spelling](request))
    assert first.code == 0, first.err
    assert otlp.by_id(otlp.spans_of_json(first.out)) == expected
    assert otlp.by_id(convert(first.out)) == expected


def three_spans():
    request = otlp.request_of_json(written(span(1), span(2, 1), span(3, 1)))
    return request, request.resource_spans[0].scope_spans[0].spans[1]


@pytest.mark.parametrize(
    ("field", "value"),
    [("trace_id", bytes(16)), ("trace_id", b"short"), ("span_id", b""), ("parent_span_id", b"odd")],
)
def test_a_bad_id_costs_only_its_span(spanbridge, field, value):
    request, middle = three_spans()
    setattr(middle, field, value)
    result = spanbridge("convert", "-", stdin=request.SerializeToString())
    assert (result.code, len(otlp.spans_of_json(result.out))) == (1, 2)
    assert f"spans[1].{field} must be" in result.err


@pytest.mark.parametrize("fault", [{"spanId": ""}, {"traceId": "0" * 32}, {"startTimeUnixNano": "soon"}])
def test_a_bad_json_span_costs_only_itself(spanbridge, fault):
    record = json.loads(written(span(1), span(2, 1), span(3, 1)))
    record["resourceSpans"][0]["scopeSpans"][0]["spans"][1] |= fault
    result = spanbridge("convert", "-", stdin=json.dumps(record))
    assert (result.code, len(otlp.spans_of_json(result.out))) == (1, 2)
    assert "spans[1]" in result.err


def test_values_out_of_range_are_brought_in(convert):
    request, middle = three_spans()
    middle.kind, middle.status.code, middle.end_time_unix_nano, middle.name = 99, 7, 2**64 - 1, "a??b"
    read = convert(request.SerializeToString().replace(b"a??b", b"a\xff\xfeb"))[1]
    assert (read.kind, read.status_code, read.end, read.name) == (0, 0, 2**63 - 1, "a\ufffd\ufffdb")


def test_an_attribute_nested_too_deeply_is_refused(spanbridge):
    request, middle = three_spans()
    value = middle.attributes.add(key="deep").value
    for _ in range(130):
        value = value.array_value.values.add()
    result = spanbridge("convert", "-", stdin=request.SerializeToString())
    assert (result.code, len(otlp.spans_of_json(result.out))) == (1, 2)
    assert "at most 120 deep" in result.err


def test_damaged_protobuf_never_crashes_or_gives_bad_output(spanbridge, tmp_path):
    rng, sound = random.Random(5), random_request(9).SerializeToString()
    for number in range(150):
        damaged = bytearray(sound)
        for _ in range(3):
            damaged[rng.randrange(70, len(damaged))] = rng.randrange(256)
        (tmp_path / f"{number}.pb").write_bytes(damaged)
    result = spanbridge("convert", *tmp_path.glob("*.pb"))
    assert result.code == 1
    assert all(json.loads(line)["resourceSpans"] for line in result.out.split("\n")[:-1])
    assert result.out


def test_other_signals_in_the_file_are_passed_over(convert):
    spans = convert('{"resourceLogs": []}\n' + written(span(1)) + '{"resourceMetrics": []}\n')
    assert [each.trace_id for each in spans] == [TRACE]
