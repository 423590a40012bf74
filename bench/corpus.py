#!/usr/bin/env python3
"""Writes a synthetic trace archive, and prints its number of spans. The same seed gives the same bytes."""

import argparse
import json
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]

SHAPES = ("steps", "tree")
LAYOUTS = ("jsonl", "array", "files")

PLAIN_WORDS = (
    "a an in on it we by you has may our from when this seat fare route cabin ticket harbour luggage booking "
    "sailing weather vehicle crossing timetable passenger delayed boarding change evening return before late"
)
# About one word in 36 needs an escape, is not ASCII or is a number.
AWKWARD_WORDS = ["fjörd", "départs", "港口", "‘overdue’", '"standby"', "next\nline", "17", "1800"]
MODEL_IDS = ["openai:gpt-4o-mini", "anthropic:claude-haiku-4-5", "ollama:qwen2.5:14b"]
CODE_TITLES = [
    "Rank the nearest passages",
    "Fill template",
    "Run tool: lookup",
    "Run tool: open",
    "Check reply",
]
MODEL_TITLES = ["Draft a reply", "Model picks a tool", "Model is done"]
FIRST_RECORD_TIME = 1_780_000_000
FILES_PER_FOLDER = 500


class Generator:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.prose = " ".join(self.rng.choices(PLAIN_WORDS.split() * 8 + AWKWARD_WORDS, k=400_000))
        self.clock = FIRST_RECORD_TIME

    def between(self, low: int, high: int) -> int:
        # Several times quicker than randint.
        return low + int(self.rng.random() * (high - low + 1))

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def text(self, shortest: int, longest: int) -> str:
        """A stretch of prose. One in fifty ends in an e-mail address, for redaction to find."""
        start = self.between(0, len(self.prose) - longest)
        stretch = self.prose[start : start + self.between(shortest, longest)]
        return (
            f"{stretch} write to guest{self.between(0, 9999)}@example.org" if self.chance(0.02) else stretch
        )

    def next_time(self, suffix: str) -> str:
        self.clock += 7
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(self.clock)) + suffix

    def step(self, index: int) -> Record:
        is_model = self.chance(0.4)
        model_decided = is_model and self.chance(0.7)
        return {
            "i": index,
            "kind": "model" if is_model else "code",
            "decided_by": "model" if model_decided else "code",
            "title": self.rng.choice(MODEL_TITLES if is_model else CODE_TITLES),
            "detail": self.text(10, 200),
            "tokens_in": self.between(200, 9000) if is_model else 0,
            "tokens_out": self.between(5, 1500) if is_model else 0,
            "ms": (self.between(3_000_000, 90_000_000) if is_model else self.between(0, 400_000)) / 10_000,
            "edge": "dashed" if model_decided else "solid",
        }

    def step_list(self) -> Record:
        steps = [self.step(index) for index in range(self.between(3, 30))]
        return {
            "example": self.rng.choice(["faq", "trip_planner", "rebooker"]),
            "level": self.between(1, 7),
            "model_id": self.rng.choice(MODEL_IDS),
            "recorded_at": self.next_time("+00:00"),
            "illustrative": False,
            "stub": False,
            "commit": self.rng.randbytes(4).hex()[:7],
            "model_decided_steps": sum(step["decided_by"] == "model" for step in steps),
            "steps": steps,
        }

    def retrieval(self) -> Record:
        attributes = {
            "query.original": self.text(20, 120),
            "query.rewritten": self.text(20, 80),
            "index.name": "handbook",
            "top_k": 5,
        }
        chunks = [
            {
                "doc": f"ART-{self.between(0, 98)}",
                "chunk": self.between(0, 8),
                "score": self.between(0, 100) / 100,
                "tokens": self.between(100, 500),
                "used": rank < 3,
            }
            for rank in range(5)
        ]
        return body("retrieval.search", self.between(20, 400), attributes) | {"result": chunks}

    def chat(self) -> Record:
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.response.model": "gpt-4o-2024-08-06",
            "gen_ai.request.temperature": 0.3,
            "gen_ai.usage.input_tokens": self.between(300, 4000),
            "gen_ai.usage.output_tokens": self.between(20, 600),
        }
        content = {"rendered_prompt": self.text(1000, 12_000), "completion": self.text(100, 1500)}
        return body("chat", self.between(500, 6000), attributes) | content

    def tool_call(self) -> Record:
        attributes = {
            "gen_ai.tool.name": "find_booking",
            "gen_ai.tool.call.id": f"call_{self.between(0, 999)}",
            "arguments": {"booking": str(self.between(0, 99_999))},
            "status": "error" if self.chance(0.02) else "ok",
            "result": {"remark": self.text(20, 300)},
        }
        return body("execute_tool", self.between(5, 300), attributes)

    def span_tree(self) -> Record:
        # Each entry is a parent's position and a span. The root takes position 0.
        children = [(0, self.retrieval())]
        for _ in range(self.between(1, 3)):
            children += [(0, self.chat()), (len(children) + 1, self.tool_call())]
        validation = {"schema": "answer@2", "valid": True, "repair_attempts": int(self.chance(0.03))}
        children.append((0, body("validate_output", 3, validation)))

        duration = sum(span["duration_ms"] for parent, span in children if parent == 0) + self.between(5, 300)
        attributes = {
            "user.tier": "frequent",
            "channel": "chat",
            "prompt.id": "booking-help",
            "prompt.version": 4,
            "gen_ai.conversation.id": f"cv_{self.between(0, 99_999)}",
        }
        root = body("booking_help.request", duration, attributes)
        spans: list[Record] = [{"span_id": "n0", "parent_id": None} | root]
        for position, (parent, span) in enumerate(children, 1):
            spans.append({"span_id": f"n{position}", "parent_id": f"n{parent}"} | span)
        return {
            "trace_id": "R" + self.rng.randbytes(13).hex().upper()[:25],
            "feature": "booking-help",
            "started_at": self.next_time(".250Z"),
            "duration_ms": duration,
            "outcome": "answered",
            "cost_usd": self.between(10, 500) / 10_000,
            "spans": spans,
        }


def body(name: str, duration_ms: int, attributes: Record) -> Record:
    return {"name": name, "duration_ms": duration_ms, "attributes": attributes}


def write_files(records: Iterator[Record], folder: Path) -> None:
    for number, record in enumerate(records):
        path = folder / f"{number // FILES_PER_FOLDER:04}" / f"run-{number}" / "trace.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record, indent=2) + "\n")


def write_array(records: Iterator[Record], path: Path) -> None:
    with path.open("w") as file:
        file.write("[")
        file.writelines(("," if number else "") + json.dumps(record) for number, record in enumerate(records))
        file.write("]")


def write_lines(records: Iterator[Record], path: Path) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def write_corpus(path: Path, shape: str, traces: int, layout: str, seed: int) -> int:
    """Returns the number of spans that the corpus exports as."""
    generator = Generator(seed)
    spans = 0

    def records() -> Iterator[Record]:
        nonlocal spans
        for _ in range(traces):
            record = generator.step_list() if shape == "steps" else generator.span_tree()
            spans += len(record["steps"]) + 1 if shape == "steps" else len(record["spans"])
            yield record

    {"jsonl": write_lines, "array": write_array, "files": write_files}[layout](records(), path)
    return spans


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES, help="step lists, or span trees with prompts of 1 to 12 KB")
    parser.add_argument("traces", type=int)
    parser.add_argument("path", type=Path)
    parser.add_argument(
        "--layout", choices=LAYOUTS, default="jsonl", help="files: one indented record a folder"
    )
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    print(write_corpus(args.path, args.shape, args.traces, args.layout, args.seed))


if __name__ == "__main__":
    main()
