"""Plays `#script` lines, which stand in for a model."""

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

PREFIX = "#script "
DEFAULT_ANSWER = "Hello."


class TurnFailed(Exception):
    """Ends a turn badly, with the reason as its message."""


@dataclass(frozen=True)
class Context:
    """What the agent knows in a turn, and the signal that stops it."""

    input: str
    earlier_turns: int
    stopped: threading.Event


def play(text: str, context: Context) -> Iterator[tuple[str, Any]]:
    """Plays the script in `text` until it ends or is stopped.

    Yields the name and argument of each step that the caller has to carry out. An `echo` comes as a `say`.
    """
    line = next((line for line in text.split("\n") if line.startswith(PREFIX)), None)
    try:
        yield from _play(json.loads(line.removeprefix(PREFIX)) if line else [{"say": DEFAULT_ANSWER}], context)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise TurnFailed(f"The script is malformed: {error}") from error


def _play(steps: list[Any], context: Context) -> Iterator[tuple[str, Any]]:
    for step in steps:
        if context.stopped.is_set():
            return
        match step:
            case {"sleep": int(milliseconds)}:
                context.stopped.wait(milliseconds / 1000)
            case {"echo": "input"}:
                yield "say", context.input
            case {"echo": "turns"}:
                yield "say", str(context.earlier_turns)
            case {"fail": str(reason)}:
                raise TurnFailed(reason)
            case {"repeat": {"times": int(times), "steps": list(inner)}}:
                for _ in range(times):
                    if context.stopped.is_set():
                        return
                    yield from _play(inner, context)
            case (
                {"say": str()}
                | {"think": str()}
                | {"tool": {"name": str(), "output": str()}}
                | {"ask": {"id": str(), "question": str()}}
                | {"approve": str()}
                | {"takeover": str()}
                | {"await": {"note": str()}}
            ):
                [(name, argument)] = step.items()
                yield name, argument
            case _:
                raise ValueError("it has an unknown step.")
