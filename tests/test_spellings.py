"""Files as real programs write them give the clean file's result, ids included."""

import json
import math
import random

import pytest

from support.records import code_step, model_step, root_span, span_tree, step_list


def respell(value, leaf=lambda key, value: value, key_of=lambda key: key, key=None):
    if isinstance(value, dict):
        return {key_of(name): respell(item, leaf, key_of, name) for name, item in value.items()}
    if isinstance(value, list):
        return [respell(item, leaf, key_of, key) for item in value]
    return leaf(key, value)


def is_number(value):
    return isinstance(value, int | float) and not isinstance(value, bool)


RESPELLINGS = {
    "numbers in strings": {"leaf": lambda _, value: f" {value}" if is_number(value) else value},
    "whole numbers as floats": {"leaf": lambda _, value: float(value) if is_number(value) else value},
    "booleans in strings": {"leaf": lambda _, value: str(value) if isinstance(value, bool) else value},
    "capital words": {
        "leaf": lambda key, v: v.title() if key in ("kind", "decided_by", "edge", "status") else v
    },
    "capital keys": {"key_of": lambda key: key if "." in key else key.title()},
    "camelCase keys": {
        "key_of": lambda key: key if "." in key else key[0] + key.title().replace("_", "")[1:]
    },
}


@pytest.mark.parametrize("name", RESPELLINGS)
@pytest.mark.parametrize("record", [step_list(), span_tree(scores={"faithful": 0.5})], ids=["steps", "tree"])
def test_respelled_records(convert, record, name):
    respelled = respell(record, **RESPELLINGS[name])
    if "scores" in record and "key_of" in RESPELLINGS[name]:
        respelled["Scores" if "Scores" in respelled else "scores"] = record["scores"]
    assert convert(respelled) == convert(record)


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-04T10:00:00Z",
        "2026-03-04 10:00:00",
        "2026-03-04t10:00:00.000000z",
        "2026-03-04T15:30:00+05:30",
        "2026-03-03 23:00:00 -1100",
        "2026-03-04 10:00:00 +0000 UTC",
        "2026/03/04 10:00",
        "20260304T100000Z",
        "Wed, 04 Mar 2026 10:00:00 GMT",
        "Wed Mar 04 2026 11:00:00 GMT+0100 (Central European Standard Time)",
        "March 4, 2026 10:00:00 AM",
        1772618400,
        1772618400.0,
        1772618400_000,
        1772618400_000_000,
        1772618400_000_000_000,
        "1772618400000",
    ],
)
def test_times(convert, time):
    assert convert(step_list(recorded_at=time)) == convert(step_list())


def test_null_empty_nan_and_absent_are_alike(convert):
    absent = {"kind": "model", "decided_by": "code"}
    expected = convert(step_list([absent]))
    for nothing in None, "", math.nan:
        step = absent | dict.fromkeys(["title", "detail", "tokens_in", "tokens_out", "ms", "edge"], nothing)
        assert convert(step_list([step])) == expected
    assert convert(step_list([absent | {"ms": math.inf, "tokens_in": "N/A", "kind": " Model."}])) == expected


def test_what_python_and_javascript_write_beyond_json(convert):
    odd = {"nan": math.nan, "low": -math.inf, "big": 2**70, "u64": 2**63, "exact": 1790151633123456789}
    odd |= {"half": "a\ud83d b \udc00 \U0001f600", "nul": "a\0b", "text": "NaN Infinity 1e999"}
    text = json.dumps(step_list([code_step(detail=odd)])).replace('"low"', '"over": 1e999, "low"')
    found = convert(text, "--capture-content")[1].attributes["site.detail"]
    assert math.isnan(found.pop("nan"))
    assert found == {
        "over": math.inf,
        "low": -math.inf,
        "big": str(2**70),
        "u64": str(2**63),
        "exact": 1790151633123456789,
        "half": "a\ufffd b \ufffd \U0001f600",
        "nul": "a\0b",
        "text": "NaN Infinity 1e999",
    }


def test_accents_escaped_or_not(convert):
    record = step_list([model_step(title="Größe prüfen 配送")])
    assert convert(json.dumps(record, ensure_ascii=False)) == convert(json.dumps(record))


def random_value(rng, depth):
    kind = rng.randrange(8 if depth else 6)
    if kind == 6:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == 7:
        return {
            "k" * rng.choice([1, 100, 130]) + str(n): random_value(rng, depth - 1)
            for n in range(rng.randrange(4))
        }
    length = rng.choice([0, 1, 15, 16, 33, 110, 113, 127, 128, 16383, 16384])
    return [
        None,
        rng.random() < 0.5,
        rng.choice([-1, 1]) * rng.getrandbits(rng.randrange(1, 40)),
        rng.choice(
            [rng.random(), round(rng.uniform(-99, 99), 3), rng.random() * 10 ** rng.randint(-300, 300)]
        ),
        "x" * length,
        "".join(rng.choices('a"\\\n\x01é港😀 {[', k=min(length, 200))),
    ][kind]


@pytest.mark.parametrize("protocol", ["http/protobuf", "http/json"])
def test_any_value_survives_the_encoder(spanbridge, receiver, protocol):
    rng = random.Random(11)
    values = [
        {f"f{n}": [random_value(rng, 4)] if n % 2 else random_value(rng, 0) for n in range(8)}
        for _ in range(120)
    ]
    trees = [span_tree([root_span(fields)], trace_id=f"{n + 1:032x}") for n, fields in enumerate(values)]
    backend = receiver(protocol)
    result = spanbridge(
        "send", "-", "--capture-content", "--no-redact", "all", *backend.flags, stdin=json.dumps(trees)
    )
    assert result.code == 0, result.err
    for fields, span in zip(values, sorted(backend.spans, key=lambda span: span.trace_id), strict=True):
        assert repr({name: span.attributes.get(f"site.{name}") for name in fields}) == repr(fields)


def test_a_value_too_deep_for_protobuf_decoders_goes_on_as_json_text(spanbridge, receiver):
    nested = "end"
    for _ in range(200):
        nested = {"in": nested}
    backend = receiver()
    spanbridge(
        "send",
        "-",
        "--capture-content",
        *backend.flags,
        stdin=json.dumps(step_list([code_step(detail=nested)])),
    )
    found, depth = backend.spans[1].attributes["site.detail"], 0
    while found != "end":
        found, depth = (json.loads(found) if isinstance(found, str) else found)["in"], depth + 1
    assert depth == 200
