"""Endless synthetic records in the formats that applications export. The same seed gives the same records."""

import json
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from corpus import Generator, Record

MODEL = "gpt-4o-mini"
TOOL = {
    "type": "function",
    "function": {
        "name": "find_sailing",
        "description": "Finds the next sailings between two harbours.",
        "parameters": {"type": "object", "properties": {"route": {"type": "string"}}, "required": ["route"]},
    },
}
RUNTIME = {
    "library": "langchain-core",
    "runtime": "python",
    "runtime_version": "3.12.4",
    "sdk": "langsmith-py",
}


class Source(Generator):
    def hex(self, digits: int) -> str:
        return f"{self.rng.getrandbits(4 * digits) | 1:0{digits}x}"

    def uuid(self) -> str:
        return str(uuid.UUID(self.hex(32)))

    def now(self, suffix: str = "Z") -> str:
        return self.next_time(f".{self.between(0, 999_999):06d}{suffix}")

    def history(self) -> list[Record]:
        turns = [{"role": role, "content": self.text(40, 500)} for role in ("user", "assistant", "user")]
        return [{"role": "system", "content": self.text(200, 700)}, *turns[: self.rng.choice((1, 3))]]

    def step_kinds(self) -> list[str]:
        return ["model", "tool"] * self.between(1, 3) + ["model"]


def langfuse_observation(source: Source, trace_id: str, parent: str | None, kind: str) -> Record:
    model = kind == "model"
    tokens_in, tokens_out = source.between(50, 3000), source.between(5, 400)
    started = source.now()
    metadata = {
        "thread_id": "t-" + trace_id[:8],
        **({"ls_provider": "openai", "ls_model_name": MODEL} if model else {}),
        "resourceAttributes": {"telemetry.sdk.language": "python", "service.name": "ferry-desk"},
        "scope": {"name": "langfuse-sdk", "version": "3.3.0"},
    }
    return {
        "id": source.hex(16),
        "traceId": trace_id,
        "startTime": started,
        "endTime": source.now(),
        "projectId": "cm0ferry0001",
        "parentObservationId": parent,
        "type": {"model": "GENERATION", "tool": "TOOL"}.get(kind, "SPAN"),
        "environment": "default",
        "name": {"model": "ChatOpenAI", "tool": "find_sailing"}.get(kind, "answer"),
        "level": "DEFAULT",
        "statusMessage": None,
        "version": None,
        "createdAt": started,
        "updatedAt": started,
        "input": json.dumps(source.history() if model else {"route": source.text(10, 200)}),
        "output": json.dumps({"role": "assistant", "content": source.text(50, 900)}),
        "model": MODEL if model else None,
        "modelParameters": {"temperature": 0.2} if model else None,
        "completionStartTime": None,
        "promptName": None,
        "promptVersion": None,
        "latency": 7.0,
        "usageDetails": {"input": tokens_in, "output": tokens_out, "total": tokens_in + tokens_out}
        if model
        else {},
        "costDetails": {"total": tokens_in * 1e-6} if model else {},
        "totalCost": tokens_in * 1e-6 if model else 0,
        "metadata": json.dumps(metadata),
    }


def langfuse(seed: int) -> Iterator[Record]:
    """Downloads of one trace each."""
    source = Source(seed)
    while True:
        trace_id, started = source.hex(32), source.now()
        top = langfuse_observation(source, trace_id, None, "code")
        steps = [langfuse_observation(source, trace_id, top["id"], kind) for kind in source.step_kinds()]
        score = {"id": source.uuid(), "timestamp": source.now(), "name": "helpful", "traceId": trace_id}
        yield {
            "trace": {
                "id": trace_id,
                "name": "answer",
                "timestamp": started,
                "bookmarked": False,
                "userId": f"u-{source.between(1, 9999)}",
                "sessionId": source.uuid(),
                "input": top["input"],
                "output": top["output"],
                "scores": [score | {"value": 1, "dataType": "NUMERIC", "comment": source.text(50, 300)}],
            },
            "observations": [top, *steps],
        }


def langsmith_run(source: Source, kind: str, parent: Record | None) -> tuple[Record, Record]:
    run_id, started = source.uuid(), source.now("+00:00")
    entry = time.strftime("%Y%m%dT%H%M%S", time.gmtime(source.clock)) + started[20:26] + "Z" + run_id
    ids = {
        "trace_id": parent["trace_id"] if parent else run_id,
        "dotted_order": f"{parent['dotted_order']}.{entry}" if parent else entry,
        "parent_run_id": parent["id"] if parent else None,
    }
    extra: dict[str, Any] = {"metadata": {"revision_id": "41bbd11", "ls_run_depth": 1}, "runtime": RUNTIME}
    inputs: Record = {"input": source.text(20, 300)}
    outputs: Record = {"output": source.text(50, 1200)}
    if kind == "model":
        extra["metadata"] |= {"ls_provider": "openai", "ls_model_name": MODEL, "ls_model_type": "chat"}
        extra["invocation_params"] = {"model": MODEL, "temperature": 0.0, "tools": [TOOL]}
        inputs = {"messages": source.history()}
        answer = {"role": "assistant", "content": source.text(50, 900)}
        outputs = {
            "id": "chatcmpl-" + source.hex(24),
            "model": MODEL + "-2024-07-18",
            "choices": [{"index": 0, "finish_reason": "stop", "message": answer}],
            "usage_metadata": {
                "input_tokens": source.between(50, 3000),
                "output_tokens": source.between(5, 400),
            },
        }
    name, run_type = {"model": ("ChatOpenAI", "llm"), "tool": ("find_sailing", "tool")}.get(
        kind, ("answer", "chain")
    )
    post = {"operation": "post", "id": run_id, "name": name, "start_time": started, "inputs": inputs}
    patch = {
        "operation": "patch",
        "id": run_id,
        "name": name,
        "end_time": source.now("+00:00"),
        "error": None,
    }
    return post | {"run_type": run_type, "extra": extra, "tags": []} | ids, patch | {"outputs": outputs} | ids


def langsmith(seed: int) -> Iterator[Record]:
    """A post and a patch for each run."""
    source = Source(seed)
    while True:
        post, patch = langsmith_run(source, "code", None)
        yield post
        for kind in source.step_kinds():
            yield from langsmith_run(source, kind, post)
        yield patch | {"end_time": source.now("+00:00")}


def agents_span(source: Source, trace_id: str, parent: str | None, data: Record) -> Record:
    return {
        "object": "trace.span",
        "id": "span_" + source.hex(24),
        "trace_id": trace_id,
        "parent_id": parent,
        "started_at": source.now("+00:00"),
        "ended_at": source.now("+00:00"),
        "span_data": data,
        "error": None,
    }


def agents_step(source: Source, kind: str) -> Record:
    if kind == "tool":
        arguments = json.dumps({"route": source.text(10, 200)})
        return {
            "type": "function",
            "name": "find_sailing",
            "input": arguments,
            "output": source.text(50, 1200),
        }
    usage = {"input_tokens": source.between(50, 3000), "output_tokens": source.between(5, 400)}
    if source.chance(0.5):
        return {"type": "response", "response_id": "resp_" + source.hex(48), "usage": usage}
    answer = [{"role": "assistant", "content": source.text(50, 900)}]
    return {"type": "generation", "input": source.history(), "output": answer, "model": MODEL, "usage": usage}


def openai_agents(seed: int) -> Iterator[Record]:
    """Upload bodies of one trace each."""
    source = Source(seed)
    while True:
        trace_id = "trace_" + source.hex(32)
        header = {"object": "trace", "id": trace_id, "workflow_name": "Ferry desk", "group_id": None}
        data = {
            "type": "agent",
            "name": "Clerk",
            "handoffs": [],
            "tools": ["find_sailing"],
            "output_type": "str",
        }
        agent = agents_span(source, trace_id, None, data)
        steps = [
            agents_span(source, trace_id, agent["id"], agents_step(source, kind))
            for kind in source.step_kinds()
        ]
        yield {"data": [header, *steps, agent | {"ended_at": steps[-1]["ended_at"]}]}


def atif_step(source: Source, number: int) -> Record:
    call_id = "call_" + source.hex(24)
    call = {"tool_call_id": call_id, "function_name": "run", "arguments": {"command": source.text(10, 200)}}
    return {
        "step_id": number,
        "timestamp": source.now(),
        "source": "agent",
        "message": source.text(30, 600),
        "tool_calls": [call],
        "observation": {"results": [{"source_call_id": call_id, "content": source.text(50, 1500)}]},
        "metrics": {"prompt_tokens": source.between(50, 9000), "completion_tokens": source.between(5, 400)},
    }


def atif(seed: int) -> Iterator[Record]:
    source = Source(seed)
    while True:
        task = {"step_id": 1, "timestamp": source.now(), "source": "user", "message": source.text(200, 2000)}
        yield {
            "schema_version": "ATIF-v1.6",
            "session_id": source.uuid(),
            "agent": {"name": "deckhand", "version": "2.0.0", "model_name": "openai/" + MODEL},
            "steps": [task, *(atif_step(source, number) for number in range(2, source.between(4, 16)))],
        }


GENERATORS: dict[str, Callable[[int], Iterator[Record]]] = {
    "langfuse": langfuse,
    "langsmith": langsmith,
    "openai-agents": openai_agents,
    "atif": atif,
}
