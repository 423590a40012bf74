"""Token counts include cached tokens, and add up over a trace's spans to what was used."""

import json
import random

import pytest

from formats.tracing import by_number, span, total, written
from support import otlp, records
from support.apps import tokens


def usage(operation, tokens_in, tokens_out, **more):
    counts = {"input_tokens": tokens_in, "output_tokens": tokens_out} | more
    return {"gen_ai.operation.name": operation} | {f"gen_ai.usage.{key}": n for key, n in counts.items()}


def mlflow_call(tokens_in, raw_in):
    counts = {"input_tokens": tokens_in, "output_tokens": 5, "cache_read_input_tokens": 300}
    return {
        "mlflow.spanType": "CHAT_MODEL",
        "mlflow.chat.tokenUsage": json.dumps(counts | {"total_tokens": tokens_in + 5}),
        "mlflow.spanOutputs": json.dumps({"usage": counts | {"input_tokens": raw_in}}),
    }


ANTHROPIC = {"gen_ai.system": "anthropic"}
ONE_CALL = {
    "inclusive": usage("chat", 1000, 5, cache_read_input_tokens=300),
    "inclusive, from Anthropic": ANTHROPIC
    | usage("chat", 1000, 5, cache_read_input_tokens=300, total_tokens=1005),
    "the registry's keys": ANTHROPIC | usage("chat", 1000, 5, **{"cache_read.input_tokens": 300}),
    "Anthropic's names": ANTHROPIC
    | usage("chat", 700, 5, cache_read_input_tokens=200, cache_creation_input_tokens=100),
    "more cached than input": usage("chat", 100, 5, **{"cache_read.input_tokens": 900}),
    "the total tells": usage("chat", 700, 5, cached_tokens=300, total_tokens=1005),
    "copied from the response": mlflow_call(700, 700),
    "added up from the response": mlflow_call(1000, 700),
}


@pytest.mark.parametrize("way", ONE_CALL)
def test_input_includes_cached_tokens_once(spanbridge, convert, way):
    first = spanbridge("convert", "-", "--capture-content", stdin=written(span(1, 0, ONE_CALL[way]))).out
    assert tokens(otlp.spans_of_json(first)) == tokens(convert(first)) == (1000, 5)


def test_a_span_tree_obeys_the_same_rules(convert):
    chat = records.span("chat", attributes=ONE_CALL["more cached than input"])
    assert tokens(convert(records.span_tree([records.root_span(usage("invoke_agent", 1000, 5)), chat]))) == (
        1000,
        5,
    )


def test_a_wrapper_keeps_its_sums_under_the_site_namespace(convert):
    source = written(
        span(1, 0, usage("invoke_agent", 50, 7, cost=0.75)),
        span(2, 1),
        span(3, 2, usage("chat", 20, 3, cost=0.25)),
        span(4, 2, usage("chat", 30, 4, cost=0.5)),
    )
    spans = convert(source)
    root = by_number(spans)[1].attributes
    assert (tokens(spans), total(spans, "site.cost_usd")) == ((50, 7), 0.75)
    assert (root["site.tokens_in"], root["site.tokens_out"], root["site.total_cost_usd"]) == (50, 7, 0.75)


@pytest.mark.parametrize(
    ("outer", "inner", "expected"),
    [
        (usage("invoke_agent", 50, 7), {"gen_ai.operation.name": "chat"}, (50, 7)),
        (usage("invoke_agent", 50, 7), usage("chat", 20, 3), (50, 7)),
        (usage("chat", 50, 7), usage("chat", 50, 7), (50, 7)),
        (usage("chat", 40, 7), usage("chat", 50, 7, cached_tokens=10), (50, 7)),
        (usage("chat", 50, 7), usage("chat", 20, 3), (70, 10)),
    ],
    ids=[
        "only the wrapper",
        "partly traced",
        "two instrumentors",
        "two ways to count",
        "a call within a call",
    ],
)
def test_nested_counts(spanbridge, convert, outer, inner, expected):
    first = spanbridge("convert", "-", stdin=written(span(1, 0, outer), span(2, 1, inner))).out
    assert tokens(otlp.spans_of_json(first)) == tokens(convert(first)) == expected


def test_two_instrumentors_side_by_side(convert):
    call = usage("chat", 50, 7) | {"gen_ai.response.id": "r1"}
    other = written(span(3, 1, call))
    assert tokens(convert(written(span(2, 1, call)) + other.replace("shop.tracing", "other"))) == (50, 7)
    assert tokens(convert(written(span(2, 1, call)) + other)) == (100, 14)


@pytest.mark.parametrize("seed", range(5))
def test_roll_ups_at_any_depth_never_count(convert, seed):
    rng = random.Random(seed)
    parents = {n: rng.randrange(1, n) for n in range(2, 120)} | {1: 0}
    used, spans = dict.fromkeys(range(120), 0), []
    for n in range(119, 0, -1):
        leaf = not used[n]
        used[n] = used[n] or rng.randrange(1, 500)
        used[parents[n]] += used[n]
        operation = "chat" if leaf else rng.choice(["chat", "invoke_agent", "plan", None])
        spans.append(
            span(n, parents[n], operation and usage(operation, 3 * used[n], used[n], cost=used[n] / 8))
        )
    rng.shuffle(spans)
    read = convert(written(*spans))
    assert (tokens(read), total(read, "site.cost_usd")) == ((3 * used[1], used[1]), used[1] / 8)


def test_a_batch_that_was_exported_twice_counts_once(convert):
    spans = convert(
        2 * written(span(1, 0, usage("invoke_agent", 50, 7)), span(2, 1, usage("chat", 50, 7, cost=0.5)))
    )
    assert (len(otlp.by_id(spans)), tokens(spans), total(spans, "site.cost_usd")) == (4, (50, 7), 0.5)
