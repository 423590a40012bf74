"""Strict decoding of OTLP into plain Python values, through Google's protobuf."""

import base64
import json
import re
from dataclasses import dataclass

from google.protobuf import json_format

from support.schema import LogsRequest, TraceRequest

INTERNAL, SERVER, CLIENT, PRODUCER, CONSUMER = 1, 2, 3, 4, 5
UNSET, OK, ERROR = 0, 1, 2

_ID_KEYS = {"traceId", "spanId", "parentSpanId"}
_ENUM_KEYS = {"kind", "code", "severityNumber"}
_INT64_KEYS = {"intValue", "timeUnixNano", "startTimeUnixNano", "endTimeUnixNano", "observedTimeUnixNano"}


@dataclass
class Scope:
    name: str
    version: str
    attributes: dict


@dataclass
class Event:
    name: str
    time: int
    attributes: dict
    dropped_attributes: int


@dataclass
class Link:
    trace_id: str
    span_id: str
    trace_state: str
    attributes: dict
    flags: int
    dropped_attributes: int


@dataclass
class Span:
    """Ids are lower-case hex, and a root's parent_id is "". Times are Unix nanoseconds."""

    trace_id: str
    span_id: str
    parent_id: str
    name: str
    kind: int
    start: int
    end: int
    attributes: dict
    events: list[Event]
    links: list[Link]
    status_code: int
    status_message: str
    trace_state: str
    flags: int
    dropped_attributes: int
    dropped_events: int
    dropped_links: int
    resource: dict
    scope: Scope
    schema_url: str

    @property
    def duration(self):
        return self.end - self.start


@dataclass
class LogRecord:
    event_name: str
    trace_id: str
    span_id: str
    time: int
    observed_time: int
    severity_number: int
    severity_text: str
    body: object
    attributes: dict
    flags: int
    dropped_attributes: int
    resource: dict
    scope: Scope
    schema_url: str


def _value(any_value):
    field = any_value.WhichOneof("value")
    if field == "array_value":
        return [_value(item) for item in any_value.array_value.values]
    if field == "kvlist_value":
        return _unique((pair.key, _value(pair.value)) for pair in any_value.kvlist_value.values)
    return getattr(any_value, field) if field else None


def _unique(pairs):
    result = {}
    for key, value in pairs:
        assert key not in result, f"duplicate key {key!r}"
        result[key] = value
    return result


def _attributes(owner):
    attributes = _unique((pair.key, _value(pair.value)) for pair in owner.attributes)
    assert "" not in attributes, "empty attribute key"
    return attributes


def _id(raw, size, optional=False):
    assert (optional and not raw) or (len(raw) == size and any(raw)), f"invalid id {raw.hex()!r}"
    return raw.hex()


def _origin(by_resource, by_scope):
    return {
        "resource": _attributes(by_resource.resource),
        "scope": Scope(by_scope.scope.name, by_scope.scope.version, _attributes(by_scope.scope)),
        "schema_url": by_scope.schema_url or by_resource.schema_url,
    }


def _link(link):
    return Link(
        trace_id=link.trace_id.hex(),
        span_id=link.span_id.hex(),
        trace_state=link.trace_state,
        attributes=_attributes(link),
        flags=link.flags,
        dropped_attributes=link.dropped_attributes_count,
    )


def _span(span, origin):
    return Span(
        trace_id=_id(span.trace_id, 16),
        span_id=_id(span.span_id, 8),
        parent_id=_id(span.parent_span_id, 8, optional=True),
        name=span.name,
        kind=span.kind,
        start=span.start_time_unix_nano,
        end=span.end_time_unix_nano,
        attributes=_attributes(span),
        events=[
            Event(e.name, e.time_unix_nano, _attributes(e), e.dropped_attributes_count) for e in span.events
        ],
        links=[_link(link) for link in span.links],
        status_code=span.status.code,
        status_message=span.status.message,
        trace_state=span.trace_state,
        flags=span.flags,
        dropped_attributes=span.dropped_attributes_count,
        dropped_events=span.dropped_events_count,
        dropped_links=span.dropped_links_count,
        **origin,
    )


def _log_record(record, origin):
    return LogRecord(
        event_name=record.event_name,
        trace_id=_id(record.trace_id, 16, optional=True),
        span_id=_id(record.span_id, 8, optional=True),
        time=record.time_unix_nano,
        observed_time=record.observed_time_unix_nano,
        severity_number=record.severity_number,
        severity_text=record.severity_text,
        body=_value(record.body),
        attributes=_attributes(record),
        flags=record.flags,
        dropped_attributes=record.dropped_attributes_count,
        **origin,
    )


def _as_message(request, message_class):
    return message_class.FromString(request) if isinstance(request, bytes) else request


def spans_of_request(request):
    """The spans of a TraceRequest, or of its serialized bytes."""
    spans = []
    for by_resource in _as_message(request, TraceRequest).resource_spans:
        for by_scope in by_resource.scope_spans:
            origin = _origin(by_resource, by_scope)
            spans += [_span(span, origin) for span in by_scope.spans]
    return spans


def logs_of_request(request):
    """The log records of a LogsRequest, or of its serialized bytes."""
    records = []
    for by_resource in _as_message(request, LogsRequest).resource_logs:
        for by_scope in by_resource.scope_logs:
            origin = _origin(by_resource, by_scope)
            records += [_log_record(record, origin) for record in by_scope.log_records]
    return records


def _to_proto3_object(pairs):
    """Checks where OTLP/JSON is stricter than proto3 JSON, and respells the ids."""
    fields = _unique(pairs)
    for key, value in pairs:
        assert "_" not in key, f"{key} is not lowerCamelCase"
        if key in _ID_KEYS:
            assert re.fullmatch(r"([0-9a-fA-F]{2})*", value), f"{key} is not hex: {value!r}"
            fields[key] = base64.b64encode(bytes.fromhex(value)).decode()
        elif key in _ENUM_KEYS:
            assert isinstance(value, int), f"{key} is not an integer: {value!r}"
        elif key in _INT64_KEYS:
            assert isinstance(value, str), f"{key} is not a decimal string: {value!r}"
    return fields


def _refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


def request_of_json(text):
    """One OTLP/JSON document as a TraceRequest or, if it has resourceLogs, a LogsRequest."""
    text = text.decode() if isinstance(text, bytes) else text
    document = json.loads(text, object_pairs_hook=_to_proto3_object, parse_constant=_refuse_constant)
    request = LogsRequest() if "resourceLogs" in document else TraceRequest()
    # An attribute may nest 64 deep, and each level is up to three messages.
    return json_format.ParseDict(document, request, max_recursion_depth=250)


def _requests_of_lines(text, message_class):
    text = text.decode() if isinstance(text, bytes) else text
    # Not splitlines(): U+2028 and its like may stand unescaped inside a JSON string.
    requests = [request_of_json(line) for line in text.split("\n") if line]
    return [request for request in requests if isinstance(request, message_class)]


def spans_of_json(text):
    """The spans of OTLP/JSON lines."""
    return [span for request in _requests_of_lines(text, TraceRequest) for span in spans_of_request(request)]


def logs_of_json(text):
    """The log records of OTLP/JSON lines."""
    return [
        record for request in _requests_of_lines(text, LogsRequest) for record in logs_of_request(request)
    ]


def by_id(spans):
    """Spans by (trace id, span id), to compare regardless of order. Fails on a repeated span."""
    return _unique(((span.trace_id, span.span_id), span) for span in spans)


def named(spans, name):
    """The only span of that name."""
    found = [span for span in spans if span.name == name]
    assert len(found) == 1, f"{len(found)} spans named {name!r} among {[span.name for span in spans]}"
    return found[0]


def root_of(spans):
    """The only span without a parent."""
    roots = [span for span in spans if not span.parent_id]
    assert len(roots) == 1, f"{len(roots)} roots among {[span.name for span in spans]}"
    return roots[0]
