"""Builders and seeded generators of records in the two native formats. Keywords add or replace fields."""

import json
import random

_WORDS = [
    "ferry",
    "ticket",
    "harbour",
    "cabin",
    "deck",
    "timetable",
    "fjörd",
    "港",
    '"late"',
    "one\ntwo",
    "⛴",
]


def code_step(title="Load timetable", **fields):
    step = {"kind": "code", "decided_by": "code", "title": title, "detail": "twelve sailings"}
    return step | {"tokens_in": 0, "tokens_out": 0, "ms": 2.5, "edge": "solid"} | fields


def model_step(title="Draft the reply", **fields):
    step = {
        "kind": "model",
        "decided_by": "model",
        "title": title,
        "detail": "The last ferry leaves at nine.",
    }
    return step | {"tokens_in": 120, "tokens_out": 30, "ms": 800.0, "edge": "dashed"} | fields


def step_list(steps=None, **header):
    """By default one code step and one model step: three spans."""
    steps = [code_step(), model_step()] if steps is None else steps
    return {
        "example": "ferry_desk",
        "level": 1,
        "model_id": "ollama:llama3.1:8b",
        "recorded_at": "2026-03-04T10:00:00+00:00",
        "illustrative": False,
        "stub": False,
        "commit": "4f2a9c1",
        "model_decided_steps": sum(step.get("decided_by") == "model" for step in steps),
        "steps": [{"i": i} | step for i, step in enumerate(steps)],
    } | header


def span(span_id, parent_id="root", name="work", attributes=None, **fields):
    identity = {"span_id": span_id, "parent_id": parent_id, "name": name}
    return identity | {"duration_ms": 10, "attributes": attributes or {}} | fields


def root_span(attributes=None, **fields):
    return span("root", None, "booking.request", attributes, duration_ms=2000) | fields


def retrieval_span(span_id="search", parent_id="root", attributes=None, **fields):
    known = {"query.original": "can my dog come along", "query.rewritten": "pets on board"}
    known |= {"index.name": "handbook", "top_k": 2}
    result = [
        {"doc": "PETS", "chunk": 1, "score": 0.9, "tokens": 80, "used": True},
        {"doc": "CABINS", "chunk": 6, "score": 0.25, "tokens": 95, "used": False},
    ]
    return span(span_id, parent_id, "retrieval.search", known | (attributes or {}), result=result) | fields


def chat_span(span_id="chat", parent_id="root", attributes=None, **fields):
    known = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "gpt-4.1",
        "gen_ai.usage.input_tokens": 300,
        "gen_ai.usage.output_tokens": 40,
    }
    content = {"rendered_prompt": "May a dog travel on the ferry?", "completion": "Yes, on the outer deck."}
    return span(span_id, parent_id, "chat", known | (attributes or {}), duration_ms=900) | content | fields


def tool_span(span_id="tool", parent_id="root", attributes=None, **fields):
    known = {"gen_ai.tool.name": "find_sailing", "gen_ai.tool.call.id": "call_1", "status": "ok"}
    known |= {"arguments": {"route": "north"}, "result": {"free_kennels": 3}}
    return span(span_id, parent_id, "execute_tool", known | (attributes or {})) | fields


def span_tree(spans=None, **header):
    """By default a root, a retrieval, a chat and a tool call: four spans. `spans` must include the root."""
    return {
        "trace_id": "booking-0001",
        "feature": "booking-help",
        "started_at": "2026-03-04T10:00:00.250Z",
        "duration_ms": 2000,
        "outcome": "answered",
        "cost_usd": 0.004,
        "spans": [root_span(), retrieval_span(), chat_span(), tool_span()] if spans is None else spans,
    } | header


def _prose(rng, most_words):
    return " ".join(rng.choices(_WORDS, k=rng.randint(1, most_words)))


def _random_step(rng):
    if rng.random() < 0.5:
        return code_step(detail=_prose(rng, 12), ms=rng.choice([0, round(rng.uniform(0, 30), 3)]))
    tokens = {"tokens_in": rng.randint(1, 5000), "tokens_out": rng.randint(1, 900)}
    return model_step(detail=_prose(rng, 30), ms=round(rng.uniform(50, 4000), 3), **tokens)


def step_lists(count, seed=0):
    """`count` distinct records of one to eight steps."""
    rng = random.Random(seed)
    return [
        step_list([_random_step(rng) for _ in range(rng.randint(1, 8))], commit=f"{seed:03x}{n:06x}")
        for n in range(count)
    ]


def span_trees(count, seed=0):
    """`count` distinct records of four, six or eight spans, none of which failed."""
    rng = random.Random(seed)
    trees = []
    for n in range(count):
        spans = [root_span(duration_ms=4000), retrieval_span(attributes={"query.original": _prose(rng, 10)})]
        for turn in range(rng.randint(1, 3)):
            spans.append(
                chat_span(f"chat{turn}", rendered_prompt=_prose(rng, 80), completion=_prose(rng, 30))
            )
            spans.append(tool_span(f"tool{turn}", f"chat{turn}", {"arguments": {"route": _prose(rng, 3)}}))
        trees.append(span_tree(spans, trace_id=f"booking-{seed}-{n}", duration_ms=4000))
    return trees


def span_count(records):
    """How many spans these records export as."""
    return sum(len(record["steps"]) + 1 if "steps" in record else len(record["spans"]) for record in records)


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write(path, records):
    """Writes one record or a list of them as JSON Lines, and returns the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json_lines([records] if isinstance(records, dict) else records))
    return path
