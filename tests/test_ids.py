"""Ids follow the formulas in docs/mapping.md, worked out here with Python's own hashes."""

import hashlib
import json
import struct

import pytest
import xxhash

from support import records
from support.otlp import root_of
from support.records import code_step, root_span, span, span_tree, step_list


def within(trace_id, data):
    return xxhash.xxh3_64_hexdigest(data, seed=int(trace_id[:16], 16) ^ int(trace_id[16:], 16))


def canonical(value):
    if value is None or isinstance(value, bool):
        return {None: b"n", True: b"t", False: b"f"}[value]
    if isinstance(value, str):
        return b"s" + struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, list):
        return b"[" + b"".join(map(canonical, value)) + b"]"
    if isinstance(value, dict):
        members = sorted((key.encode(), key, item) for key, item in value.items() if item is not None)
        return b"{" + b"".join(canonical(key) + canonical(item) for _, key, item in members) + b"}"
    return b"i" + struct.pack("<q", int(value)) if value == int(value) else b"d" + struct.pack("<d", value)


@pytest.mark.parametrize(
    ("source", "kept"),
    [
        ("4BF92F3577B34DA6A3CE929D0E0E4736", "4bf92f3577b34da6a3ce929d0e0e4736"),
        ("4bf92f35-77b3-4da6-a3ce-929d0e0e4736", "4bf92f3577b34da6a3ce929d0e0e4736"),
        ("0" * 32, None),
        ("run é 17", None),
        (17, None),
    ],
)
def test_a_trace_id_is_kept_or_hashed(convert, source, kept):
    root = root_of(convert(span_tree(trace_id=source)))
    assert root.trace_id == (kept or hashlib.sha256(str(source).encode()).hexdigest()[:32])
    assert root.attributes.get("spanbridge.source.trace_id") == (None if kept else str(source))


def test_a_span_id_is_kept_or_hashed_whole_with_its_trace(convert):
    long_ids = ["0190a1b2-c3d4-7000-8000-000000000001", "0190a1b2-c3d4-7000-8000-000000000002"]
    tree = [root_span(), span("00F067AA0BA902B7"), *map(span, long_ids)]
    root, kept, *hashed = convert(span_tree(tree))
    assert kept.span_id == "00f067aa0ba902b7"
    assert [each.span_id for each in hashed] == [within(root.trace_id, text) for text in long_ids]
    assert convert(span_tree(tree, trace_id="another"))[2].span_id != hashed[0].span_id


def test_a_step_list_is_identified_by_its_values(convert):
    record = step_list()
    header = [
        "example",
        "level",
        "model_id",
        "recorded_at",
        "illustrative",
        "stub",
        "commit",
        "model_decided_steps",
    ]
    data = b"".join(canonical(record[name]) for name in header)
    for step in record["steps"]:
        fields = [
            step[name] for name in ["i", "kind", "decided_by", "title", "detail", "tokens_in", "tokens_out"]
        ]
        data += b"".join(map(canonical, [*fields, round(step["ms"] * 1e6), step["edge"]]))
    root, *steps = convert(record)
    assert root.trace_id == xxhash.xxh3_128_hexdigest(data)
    assert root.span_id == within(root.trace_id, b"")
    assert [step.span_id for step in steps] == [
        within(root.trace_id, struct.pack(">QQ", 0, n)) for n in (0, 1)
    ]


def test_a_span_tree_without_an_id_is_identified_by_its_values(convert):
    record = span_tree([root_span({"gen_ai.conversation.id": "c1"})], trace_id=None)
    assert convert(record)[0].trace_id == xxhash.xxh3_128_hexdigest(canonical(record))


def test_any_change_of_value_gives_another_trace(convert):
    steps = [
        code_step(),
        code_step(detail="other"),
        code_step(ms=2.6),
        code_step(extra=1),
        code_step(extra=2),
    ]
    variants = [step_list([step]) for step in steps] + [step_list([code_step()], note="x")]
    assert len({span.trace_id for span in convert(variants)}) == len(variants)


def test_ids_ignore_layout_key_order_threads_and_capture(convert):
    def ids(spans):
        return [(span.trace_id, span.span_id, span.parent_id) for span in spans]

    corpus = records.step_lists(300) + [tree | {"trace_id": None} for tree in records.span_trees(20)]
    expected = ids(convert(corpus, "--jobs", "1"))
    assert (
        ids(convert(json.dumps(corpus, indent=3, sort_keys=True), "--jobs", "3", "--capture-content"))
        == expected
    )


def test_a_salt_changes_all_ids_and_keeps_the_tree(convert):
    plain, salted = convert(span_tree()), convert(span_tree(), "--id-salt", "again")
    trace_id = hashlib.sha256(bytes.fromhex(plain[0].trace_id) + b"again").hexdigest()[:32]
    renamed = {span.span_id: within(trace_id, bytes.fromhex(span.span_id) + bytes(8)) for span in plain} | {
        "": ""
    }
    assert [(s.trace_id, s.span_id, s.parent_id) for s in salted] == [
        (trace_id, renamed[s.span_id], renamed[s.parent_id]) for s in plain
    ]
