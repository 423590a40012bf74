"""A booking assistant that `spanbridge replay` can run. It calls no model: see scripted_model."""

import json
import re
import sys
from typing import Any


def send(**message: Any) -> None:
    print(json.dumps(message), flush=True)


def receive() -> Any:
    return json.loads(sys.stdin.readline())


def scripted_model(reference: str, fare: str, passages: list[Any]) -> str:
    """A scripted stand-in for the model. A real application builds its prompt and calls its model here.

    The recorded version quoted the first passage, whatever the fare. This one looks for the right rule.
    """
    rule = next(passage["text"] for passage in passages if fare in passage["text"])
    return f"Yes, {reference} can be moved. {rule}"


def answer(case: Any) -> str:
    reference = re.findall(r"[A-Z]\d[A-Z]\d", case["input"])[0]
    send(type="tool_call", name="find_booking", arguments={"reference": reference})
    booking = receive()
    if "error" in booking:
        return "I cannot reach your booking just now. Please try again soon."
    return scripted_model(reference, booking["result"]["fare"], case["passages"])


send(type="answer", answer=answer(receive()))
