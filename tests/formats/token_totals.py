"""Works out a tracer's file's true token totals from the source alone: `token_totals.py FILE`.

It shares nothing with the program. A span's counts are taken unless a span below it has counts too.
"""

import json
import re
import sys
from pathlib import Path

INPUT = re.compile(r"(usage\.(input_?|prompt_?)?tokens|token_count\.prompt)$", re.IGNORECASE)
OUTPUT = re.compile(r"(usage\.(output|completion)_?tokens|token_count\.completion)$", re.IGNORECASE)


def values_of(text):
    decoder, at = json.JSONDecoder(), 0
    while text[at:].strip():
        value, at = decoder.raw_decode(text, len(text) - len(text[at:].lstrip()))
        yield value


def first(mapping, *names):
    return next((mapping[name] for name in names if mapping.get(name)), None)


def raw_spans(value):
    """Every object that looks like a span, wherever the format puts it."""
    if isinstance(value, dict) and first(
        value, "spanId", "spanID", "span_id", "context", "spanContext", "localEndpoint"
    ):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from raw_spans(inner)


def attributes_of(span):
    attributes = first(span, "attributes", "tags") or {}
    if isinstance(attributes, dict):
        return attributes
    plain = {pair["key"]: pair["value"] for pair in attributes}
    return {key: next(iter(v.values()), None) if isinstance(v, dict) else v for key, v in plain.items()}


def ids_of(span):
    """The span's id and its parent's, as the source spells them."""
    own = first(first(span, "context", "spanContext") or span, "spanId", "spanID", "span_id", "id")
    above = first(span, "parent") or (first(span, "references") or [{}])[0]
    return own, first(span, "parentSpanId", "parent_span_id", "parentId", "parent_id") or first(
        above, "span_id", "spanID"
    )


def spans_of(path):
    return list(raw_spans(list(values_of(Path(path).read_text()))))


def totals(path):
    spans = spans_of(path)
    parents = dict(map(ids_of, spans))
    counts = {}
    for span in spans:
        attributes = attributes_of(span).items()
        found = [[int(v) for key, v in attributes if pattern.search(key)] for pattern in (INPUT, OUTPUT)]
        if any(found):
            counts[ids_of(span)[0]] = [max(numbers, default=0) for numbers in found]
    for counted in list(counts):
        while counted := parents.get(counted):
            counts.pop(counted, None)
    return sum(pair[0] for pair in counts.values()), sum(pair[1] for pair in counts.values())


if __name__ == "__main__":
    print(*totals(sys.argv[1]))
