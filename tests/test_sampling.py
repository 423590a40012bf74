"""Sampling keeps whole traces, and every interesting one."""

import json
import math
import random
import re
from collections import Counter

import pytest

from support import records
from support.otlp import root_of
from support.records import chat_span, root_span, span, span_tree

INTERESTING = {
    "error": {"spans": [root_span(), span("a", attributes={"status": "error"})]},
    "refusal": {
        "spans": [root_span(), chat_span(attributes={"gen_ai.response.finish_reasons": ["content_filter"]})]
    },
    "schema_repair": {"spans": [root_span(), span("a", attributes={"repair_attempts": 1})]},
    "thumbs_down": {"later": {"thumbs": "down"}},
    "escalation": {"later": {"escalated_to_human": True}},
    "slow": {"spans": [root_span(duration_ms=9001), span("a")]},
    "costly": {"cost_usd": 0.51},
}
THRESHOLDS = ["--keep-slower-than", "9s", "--keep-costlier-than", "0.5"]


def randomness(trace_id):
    return int(trace_id[-14:], 16)


@pytest.mark.parametrize("reason", INTERESTING)
def test_an_interesting_trace_is_kept_with_its_reason(convert, reason):
    dull = span_tree(trace_id="dull", later={"thumbs": "up", "escalated_to_human": False})
    spans = convert([dull, span_tree(**INTERESTING[reason])], "--sample", "0", *THRESHOLDS)
    assert root_of(spans).attributes["spanbridge.sampling.reason"] == reason
    assert {span.trace_state for span in spans} == {"ot=th:0"}


def test_a_tenth_of_100000_traces_and_all_the_interesting_ones(spanbridge):
    rng = random.Random(4)
    plain = {"feature": "f", "started_at": "2026-03-04T10:00:00Z"}
    plain["spans"] = [{"span_id": "root", "duration_ms": 5}, {"span_id": "a", "parent_id": "root"}]
    kinds = {
        f"{rng.getrandbits(128):032x}": rng.choice([*INTERESTING] + [None] * 343) for _ in range(100_000)
    }
    bodies = {kind: json.dumps(plain | INTERESTING.get(kind, {}))[1:] for kind in set(kinds.values())}
    text = "".join(f'{{"trace_id": "{trace_id}", {bodies[kind]}\n' for trace_id, kind in kinds.items())
    result = spanbridge("convert", "-", "--sample", "0.1", *THRESHOLDS, stdin=text, timeout=300)
    kept = Counter(re.findall(r'"traceId":"(\w+)"', result.out))

    assert set(kept.values()) == {2}
    assert all(trace_id in kept for trace_id, kind in kinds.items() if kind)
    others = [trace_id for trace_id, kind in kinds.items() if not kind]
    share = sum(trace_id in kept for trace_id in others) / len(others)
    print(f"{len(kinds) - len(others)} interesting traces; {share:.2%} of the others were kept")
    assert abs(share - 0.1) < 4 * math.sqrt(0.1 * 0.9 / len(others))
    assert all((trace_id in kept) == (randomness(trace_id) >= 0.9 * 2**56) for trace_id in others)
    assert f"sampled out: {2 * (len(kinds) - len(kept))}" in result.err


@pytest.mark.parametrize(("share", "state"), [("1", "ot=th:0"), ("0.5", "ot=th:8"), ("0.25", "ot=th:c")])
def test_the_threshold_is_written(convert, share, state):
    spans = convert(span_tree(trace_id="f" * 32), "--sample", share)
    assert {span.trace_state for span in spans} == {state}
    assert root_of(spans).attributes["spanbridge.sampling.reason"] == "probability"


def test_ids_that_are_counters_are_sampled_by_a_randomness_that_is_written_down(convert):
    spans = convert(
        [span_tree([root_span()], trace_id=f"{n + 1:032x}") for n in range(400)], "--sample", "0.5"
    )
    assert 160 < len(spans) < 240
    assert all(re.fullmatch("ot=th:8;rv:[89a-f][0-9a-f]{13}", span.trace_state) for span in spans)


def test_content_sampling_keeps_every_tree_and_never_turns_capture_on(convert):
    corpus = [*records.span_trees(100), span_tree(trace_id="1" * 32, **INTERESTING["thumbs_down"])]
    spans = convert(corpus, "--capture-content", "--content-sample", "0.25")
    assert len(spans) == records.span_count(corpus)
    with_content = {span.trace_id for span in spans if "gen_ai.input.messages" in span.attributes}
    assert with_content == {span.trace_id for span in spans if randomness(span.trace_id) >= 0.75 * 2**56} | {
        "1" * 32
    }
    assert "gen_ai.input.messages" not in repr(convert(corpus, "--content-sample", "1"))


def test_the_sampler_variables_apply_unless_a_flag_does(convert):
    env = {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.25"}
    assert convert(span_tree(trace_id="1" * 32), env=env) == []
    assert len(convert(span_tree(trace_id="1" * 32), "--sample", "1", env=env)) == 4


def otlp_line(trace_id, number, **fields):
    span = {
        "traceId": trace_id,
        "spanId": f"{number:016x}",
        "name": "n",
        "parentSpanId": f"{1:016x}" * (number > 1),
    }
    span |= {"startTimeUnixNano": "1772618400000000000", "endTimeUnixNano": "1772618401000000000"} | fields
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def test_a_trace_shuffled_over_files_and_runs_is_kept_whole_or_not_at_all(convert, tmp_path):
    rng = random.Random(6)
    ids = [f"{rng.getrandbits(128):032x}" for _ in range(200)]
    lines = [otlp_line(trace_id, n) for trace_id in ids for n in (1, 2, 3)]
    rng.shuffle(lines)
    paths = [records.write(tmp_path / f"part{n}.jsonl", lines[n::4]) for n in range(4)]
    by_chance = {trace_id: 3 for trace_id in ids if randomness(trace_id) >= 0.75 * 2**56}
    separately = [span for path in paths for span in convert(path, "--sample", "0.25")]
    assert Counter(span.trace_id for span in separately) == by_chance
    assert {span.trace_state for span in separately} == {"ot=th:c"}

    failed = min(ids, key=randomness)
    paths.append(records.write(tmp_path / "last.jsonl", otlp_line(failed, 4, status={"code": 2})))
    together = convert(paths, "--sample", "0.25")
    assert Counter(span.trace_id for span in together) == by_chance | {failed: 4}
    assert {span.trace_state for span in together if span.trace_id == failed} == {"ot=th:0"}


def test_an_interesting_span_past_the_window_is_sent_and_counted(spanbridge):
    filler = [otlp_line(f"{n + 1:016x}{'1' * 16}", 1) for n in range(6000)]
    lines = [otlp_line("2" * 32, 1), *filler, otlp_line("2" * 32, 2, status={"code": 2})]
    result = spanbridge(
        "convert", "-", "--sample", "0.01", "--assembly-window", "64KiB", stdin=records.json_lines(lines)
    )
    assert re.findall(r'"spanId":"0*(\w+)"', result.out) == ["2"]
    assert "interesting ones sent without the rest of their trace: 1" in result.err


def test_an_earlier_stages_threshold_is_only_raised_and_its_randomness_is_used(convert):
    state = "vendor=x,ot=rv:f0000000000000;th:c"
    (kept,) = convert(otlp_line("1" * 32, 1, traceState=state), "--sample", "0.5")
    assert kept.trace_state == "ot=th:c;rv:f0000000000000,vendor=x"


def test_retention(convert):
    corpus = [span_tree([root_span()], trace_id=day, started_at=f"2026-03-0{day}T00:00:00Z") for day in "123"]
    corpus.append(span_tree([root_span()], trace_id="new", started_at=None))

    def kept(*flags):
        return [span.attributes["spanbridge.source.trace_id"] for span in convert(corpus, *flags)]

    assert kept("--since", "2026-03-02") == ["2", "3", "new"]
    assert kept("--since", "2026-03-02", "--until", "2026-03-03") == ["2"]
    assert kept("--max-age", "90d") == ["new"]
