"""Plays the `#script` line of a turn's input, in place of a real model."""

import asyncio
import json
from abc import ABC, abstractmethod
from typing import Any

PREFIX = "#script "
DEFAULT_ANSWER = "OK"
MAX_STEPS = 5_000_000
MAX_OUTPUT = 32 * 1024 * 1024


class TurnFailed(Exception):
    """The turn cannot go on. The message says why."""


class Player(ABC):
    """One turn of a scripted agent. Each API decides what becomes of its steps."""

    def __init__(self, turn_input: str, earlier_turns: int) -> None:
        self.input = turn_input
        self.earlier_turns = earlier_turns
        self._said: list[str] = []
        self._steps = 0
        self._output = 0

    @property
    def answer(self) -> str:
        return "".join(self._said)

    @abstractmethod
    def emit(self, kind: str, **fields: object) -> None:
        """Pass on an event of the turn as it happens."""

    async def interact(self, name: str, argument: Any) -> str | None:
        """Play a step that needs the world outside, and return what the agent says after it."""
        raise TurnFailed(f"The step {name!r} cannot be played here.")

    async def play(self, source: str) -> None:
        """Play the first script in `source`, or give a fixed answer if it has none."""
        line = next((line for line in source.split("\n") if line.startswith(PREFIX)), None)
        if line is None:
            self._say(DEFAULT_ANSWER)
            return
        try:
            await self._play_steps(json.loads(line.removeprefix(PREFIX)))
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
            raise TurnFailed(f"The script is malformed at step {self._steps}.") from error

    async def _play_steps(self, steps: list[dict[str, Any]]) -> None:
        for step in steps:
            await self._count_step()
            match step:
                case {"say": str(text)}:
                    self._say(text)
                case {"think": str(text)}:
                    self.emit("reasoning", content=self._spend(text))
                case {"tool": {"name": str(name), "output": str(output)}}:
                    call = f"call-{self._steps}"
                    self.emit("tool_call", id=call, name=name, arguments={})
                    self.emit("tool_result", id=call, name=name, output=self._spend(output), is_error=False)
                case {"sleep": int(millis)}:
                    await asyncio.sleep(millis / 1000)
                case {"echo": "input"}:
                    self._say(self.input)
                case {"echo": "turns"}:
                    self._say(str(self.earlier_turns))
                case {"fail": str(reason)}:
                    raise TurnFailed(self._spend(reason))
                case {"repeat": {"times": int(times), "steps": list(inner)}}:
                    for _ in range(times):
                        await self._count_step()
                        await self._play_steps(inner)
                case _:
                    ((name, argument),) = step.items()
                    if (reply := await self.interact(name, argument)) is not None:
                        self._say(reply)

    async def _count_step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TurnFailed("The script has too many steps.")
        if self._steps % 100 == 0:
            await asyncio.sleep(0)

    def _spend(self, text: str) -> str:
        self._output += len(text.encode())
        if self._output > MAX_OUTPUT:
            raise TurnFailed("The script puts out too much text.")
        return text

    def _say(self, text: str) -> None:
        self._said.append(self._spend(text))
        self.emit("content", content=text)
