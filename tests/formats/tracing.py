"""Building small traces in the tracers' formats, and reading what comes of them."""

import json

from support import otlp
from tracer_corpora import START, WRITERS, Span

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
CAPTURE = "--capture-content"
SECRET = "zebra crossing"
each_format = list(WRITERS)


def span(number, parent=0, attributes=None, name="work", **fields):
    """Ids are small numbers, and span n lasts from millisecond n to 1000 - n."""
    times = START + number * 10**6, START + (1000 - number) * 10**6
    return Span(
        TRACE, f"{number:016x}", f"{parent:016x}" * bool(parent), name, *times, attributes or {}, **fields
    )


def written(*spans, to="otlp"):
    return "".join(json.dumps(record) + "\n" for record in WRITERS[to](list(spans)))


def by_number(spans):
    return {int(span_id, 16): found for (_, span_id), found in otlp.by_id(spans).items()}


def total(spans, key):
    return sum(each.attributes.get(key, 0) for each in spans)
