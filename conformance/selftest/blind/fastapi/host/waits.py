"""The waits that agents open, and that routine runs wake."""

from dataclasses import dataclass

from catalog import find_routine
from script import TurnFailed
from store import Store, new_id
from web import utf16_length

OPEN_WAITS = 20
NOTE_CHARS = 500


@dataclass(frozen=True)
class Wait:
    id: str
    agent_id: str
    routine_id: str | None
    note: str
    request: str

    def reminder(self) -> str:
        return f"--- wait {self.id} is over ---\nYour note: {self.note}\nThe request was: {self.request}"


class Waits:
    def __init__(self, store: Store) -> None:
        self.store = store

    def of(self, agent_id: str) -> list[Wait]:
        return [
            Wait(**row) for row in self.store.all("SELECT * FROM waits WHERE agent_id = ? ORDER BY rowid", agent_id)
        ]

    def open(self, agent_id: str, routine_id: str | None, note: str, request: str) -> str:
        if len(self.of(agent_id)) >= OPEN_WAITS:
            raise TurnFailed(f"The agent already has {OPEN_WAITS} open waits.")
        if utf16_length(note) > NOTE_CHARS:
            raise TurnFailed(f"The note is longer than {NOTE_CHARS} characters.")
        if routine_id is not None and find_routine(agent_id, routine_id) is None:
            raise TurnFailed("The agent has no such routine.")
        wait_id = new_id()
        self.store.run("INSERT INTO waits VALUES (?, ?, ?, ?, ?)", wait_id, agent_id, routine_id, note, request)
        return wait_id

    def close(self, agent_id: str, wait_id: str) -> bool:
        return self.store.run("DELETE FROM waits WHERE agent_id = ? AND id = ?", agent_id, wait_id) > 0

    def wake(self, agent_id: str, routine_id: str, wait_id: str | None) -> list[Wait]:
        """Close the waits that a run matches, and return them."""
        if wait_id is None:
            woken = [wait for wait in self.of(agent_id) if wait.routine_id in (None, routine_id)]
        else:
            woken = [wait for wait in self.of(agent_id) if wait.id == wait_id]
        for wait in woken:
            self.close(agent_id, wait.id)
        return woken
