"""Appends step lines to a file, for `spanbridge serve --watch` or `spanbridge send`.

Copy it into your project.

    with Run("steps.jsonl", "support") as run:
        with run.step("model", model_id="openai/gpt-4.1-mini", messages=messages) as call:
            answer = ask(messages)
            call.update(completion=answer.text, tokens_in=answer.tokens_in, tokens_out=answer.tokens_out)

The file holds whatever content you pass, so it is created for its owner alone.
"""

import json
import logging
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# The trace and span ids of the step that is open in this thread or task.
_open_step: ContextVar[tuple[str, str] | None] = ContextVar("spanbridge_open_step", default=None)


def _failure(error: BaseException | None) -> dict[str, Any]:
    return {"error": {"type": type(error).__name__, "message": str(error)}} if error else {}


class Run:
    """One trace. Keep `trace_id` to give feedback on it later."""

    def __init__(self, path: str | os.PathLike[str], example: str, trace_id: str | None = None) -> None:
        self.path, self.example = path, example
        self.trace_id = trace_id or secrets.token_hex(16)
        self._started_at = time.time_ns()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.write(end=True, started_at=self._started_at, ended_at=time.time_ns(), **_failure(error))

    @contextmanager
    def step(self, kind: str, **fields: Any) -> Iterator[dict[str, Any]]:
        """Times a block. It gives the line's fields, to add to; steps opened inside become its children."""
        fields = {"kind": kind, "span_id": secrets.token_hex(8), "started_at": time.time_ns()} | fields
        if (parent := _open_step.get()) and parent[0] == self.trace_id:
            fields.setdefault("parent_id", parent[1])
        token = _open_step.set((self.trace_id, str(fields["span_id"])))
        try:
            yield fields
        except BaseException as error:
            fields.update(_failure(error))
            raise
        finally:
            _open_step.reset(token)
            self.write(**({"ended_at": time.time_ns()} | fields))

    def feedback(self, name: str, **fields: Any) -> None:
        """Give label= or score=."""
        self.write(**({"name": name, "time": time.time_ns()} | fields))

    def write(self, **fields: Any) -> None:
        """One append a line, so that writers can share the file; opened anew, so that it can be rotated.

        A failure is logged, because tracing must not stop the application.
        """
        try:
            line = json.dumps({"trace_id": self.trace_id, "example": self.example} | fields, default=str)
            file = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                os.write(file, line.encode() + b"\n")
            finally:
                os.close(file)
        except (OSError, TypeError, ValueError) as error:
            logging.getLogger(__name__).warning("a step was not recorded: %s", error)
