"""Each agent's queue of deliveries, and the turns that work it off one at a time."""

import asyncio
from dataclasses import dataclass
from typing import Any

from agents import Agent, Agents
from attention import Approval, Attention, Question, Takeover
from catalog import find_routine
from script import Player, TurnFailed
from store import Store, new_id
from waits import Waits
from web import Refusal


@dataclass(frozen=True)
class Delivery:
    seq: int
    id: str
    agent_id: str
    message_id: str
    request: str
    """The sender's own words: a message's text or a run's payload."""
    input: str
    """All that the agent is told."""
    routine_id: str | None
    status: str
    turn_id: str | None
    error: str | None
    answer: str | None


class Turn(Player):
    def __init__(self, agent: Agent, delivery: Delivery, attention: Attention, waits: Waits) -> None:
        super().__init__(delivery.input, agent.turns)
        self.id = new_id()
        self.agent = agent
        self.delivery = delivery
        self.attention = attention
        self.waits = waits

    def emit(self, kind: str, **fields: object) -> None:
        """Drop the event, since this API shows only how a turn ended."""

    async def interact(self, name: str, argument: Any) -> str | None:
        agent_id = self.agent.id
        match name, argument:
            case "ask", {"id": str(key), "question": str(text)}:
                labels = [str(label) for label in argument.get("options") or []]
                secret = bool(argument.get("secret"))
                question = Question(agent_id=agent_id, key=key, text=text, labels=labels, secret=secret)
                return await self.attention.wait_for(question)
            case "approve", str(command):
                return await self.attention.wait_for(Approval(agent_id=agent_id, turn_id=self.id, command=command))
            case "takeover", str(reason):
                return await self.attention.wait_for(Takeover(agent_id=agent_id, reason=reason))
            case "await", {"note": str(note)}:
                return self.waits.open(agent_id, argument.get("routineId"), note, self.delivery.request)
        return await super().interact(name, argument)


class Queues:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.agents = Agents(store)
        self.waits = Waits(store)
        self.attention = Attention()
        self._turns: dict[str, tuple[Turn, asyncio.Task[None]]] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def recover(self) -> None:
        """Deal with the turns that the last stop cut short: a run is sent again, and a message is not."""
        self.store.run(
            "UPDATE deliveries SET status = 'queued', turn_id = NULL"
            " WHERE status = 'running' AND routine_id IS NOT NULL"
        )
        self.store.run(
            "UPDATE deliveries SET status = 'interrupted', error = 'The host stopped.' WHERE status = 'running'"
        )
        self.advance_all()

    def suspend(self) -> None:
        """Stop all work, and leave it in the database for `recover`."""
        for timer in self._timers.values():
            timer.cancel()
        for _, task in self._turns.values():
            task.cancel()

    def is_working(self, agent: Agent) -> bool:
        return agent.id in self._turns

    def delivery(self, agent: Agent, delivery_id: str) -> Delivery:
        row = self.store.one("SELECT * FROM deliveries WHERE id = ? AND agent_id = ?", delivery_id, agent.id)
        if row is None:
            raise Refusal(404, "The agent has no such delivery.")
        return Delivery(**row)

    def queued(self, agent: Agent) -> list[Delivery]:
        rows = self.store.all(
            "SELECT * FROM deliveries WHERE agent_id = ? AND status = 'queued' ORDER BY seq", agent.id
        )
        return [Delivery(**row) for row in rows]

    def enqueue(self, agent: Agent, request: str, turn_input: str, routine_id: str | None = None) -> str:
        """Add a delivery. Call `advance` once the transaction is committed."""
        delivery_id = new_id()
        message_id = self.store.add_message(agent.thread, "user", turn_input)
        self.store.run(
            "INSERT INTO deliveries (id, agent_id, message_id, request, input, routine_id) VALUES (?, ?, ?, ?, ?, ?)",
            *(delivery_id, agent.id, message_id, request, turn_input, routine_id),
        )
        return delivery_id

    def advance_all(self) -> None:
        for row in self.store.all("SELECT DISTINCT agent_id FROM deliveries WHERE status = 'queued'"):
            self.advance(row["agent_id"])

    def advance(self, agent_id: str) -> None:
        """Start the agent's next turn, if it has work and is free to do it."""
        agent = self.agents.get(agent_id)
        queued = self.queued(agent)
        if self.is_working(agent) or not queued:
            return
        if held_for := self.agents.held_for(agent):
            self._hold(agent, queued, held_for)
            return
        turn = Turn(agent, queued[0], self.attention, self.waits)
        self.store.run("UPDATE deliveries SET status = 'running', turn_id = ? WHERE id = ?", turn.id, turn.delivery.id)
        self._turns[agent.id] = turn, asyncio.create_task(self._play(turn))

    def stop_turn(self, agent: Agent) -> None:
        if not self.is_working(agent):
            raise Refusal(409, "The agent has no turn to stop.")
        turn, task = self._turns[agent.id]
        task.cancel()
        self._end(turn, "interrupted", "A person stopped the turn.")

    def cancel(self, agent: Agent, delivery_id: str) -> None:
        if self.delivery(agent, delivery_id).status != "queued":
            raise Refusal(409, "That delivery is not in the queue.")
        self.store.run("UPDATE deliveries SET status = 'cancelled' WHERE id = ?", delivery_id)

    def new_chat(self, agent: Agent) -> None:
        if self.is_working(agent) or self.queued(agent):
            raise Refusal(409, "The agent still has work to do. Try again when it is idle.")
        with self.store.transaction():
            self.store.run("UPDATE agents SET turns = 0 WHERE id = ?", agent.id)
            self.store.add_message(agent.thread, "divider", "")

    def _hold(self, agent: Agent, queued: list[Delivery], millis: int) -> None:
        """Drop the runs that do not wait at a usage limit, and come back when it resets."""
        for delivery in queued:
            routine = find_routine(agent.id, delivery.routine_id or "")
            if routine and routine.skips_at_limit:
                self.cancel(agent, delivery.id)
        if timer := self._timers.get(agent.id):
            timer.cancel()
        self._timers[agent.id] = asyncio.get_running_loop().call_later(millis / 1000, self.advance, agent.id)

    async def _play(self, turn: Turn) -> None:
        try:
            await turn.play(turn.delivery.request)
        except TurnFailed as failure:
            self._end(turn, "failed", str(failure))
        else:
            self._end(turn, "completed", None)

    def _end(self, turn: Turn, status: str, error: str | None) -> None:
        agent = turn.agent
        with self.store.transaction():
            self.store.run(
                "UPDATE deliveries SET status = ?, error = ?, answer = ? WHERE id = ?",
                *(status, error, turn.answer or None, turn.delivery.id),
            )
            self.store.run("UPDATE agents SET turns = turns + 1 WHERE id = ?", agent.id)
            if error is not None:
                self.store.add_message(
                    agent.thread, "assistant", turn.answer or error, {"status": "error", "error": error}
                )
            elif turn.answer:
                self.store.add_message(agent.thread, "assistant", turn.answer)
        del self._turns[agent.id]
        self.advance(agent.id)
