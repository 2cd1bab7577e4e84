"""WinClaw's tasks and the conversations that keep them."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from catalog import KNOWLEDGE_BASES
from pydantic import Field
from script import Player, TurnFailed
from store import Store, new_id
from web import Body, NotBlank, Refusal

Event = dict[str, object]


class TaskRequest(Body):
    prompt: NotBlank
    engine: Literal["pc_manager", "rag"] | None = None
    config_id: str | None = None
    topic_id: str | None = None
    conversation_id: str | None = None
    conversation_title: str | None = None
    model_override: str | None = None
    request_id: str | None = None
    metadata: dict[str, Any] | None = None
    include_history: bool | None = None
    temperature: Annotated[float, Field(ge=0)] | None = None
    # A float, because JSON may spell a whole number as 2000.0 or 2e3.
    max_tokens: Annotated[float, Field(ge=1, lt=2**32, multiple_of=1)] | None = None


def thread_of(conversation_id: str) -> str:
    return f"conversation/{conversation_id}"


class Task(Player):
    def __init__(self, request_id: str, thread: str, prompt: str, earlier_turns: int) -> None:
        super().__init__(prompt, earlier_turns)
        self.request_id = request_id
        self.thread = thread
        self._events: asyncio.Queue[Event] = asyncio.Queue()

    def emit(self, kind: str, **fields: object) -> None:
        self._events.put_nowait({"type": kind, **fields})

    async def events(self) -> AsyncIterator[Event]:
        while True:
            event = await self._events.get()
            yield event
            if event["type"] in ("done", "error"):
                return


class Tasks:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._running: dict[str, tuple[Task, asyncio.Task[None]]] = {}

    def start(self, request: TaskRequest) -> Task:
        """Start a task. It runs to its end whether or not anyone reads its events."""
        request_id = request.request_id or new_id()
        if request_id in self._running:
            raise Refusal(409, "A task with that request_id is still running.")
        if request.engine == "rag" and (request.config_id or "default") not in KNOWLEDGE_BASES:
            raise Refusal(404, "There is no knowledge base with that config_id.")
        with self.store.transaction():
            topic_id, conversation_id = self._join_conversation(request)
            thread = thread_of(conversation_id)
            task = Task(request_id, thread, request.prompt, self._earlier_turns(request, thread))
            message_id = self.store.add_message(thread, "user", request.prompt, request.metadata)
        task.emit(
            "task",
            topic_id=topic_id,
            conversation_id=conversation_id,
            user_message_id=message_id,
            request_id=request_id,
        )
        task.emit("connection", status="connected")
        self._running[request_id] = task, asyncio.create_task(self._play(task))
        return task

    def cancel(self, request_id: str, reason: str = "The task was cancelled.") -> bool:
        if request_id not in self._running:
            return False
        task, work = self._running[request_id]
        work.cancel()
        self._fail(task, reason)
        return True

    def cancel_all(self) -> None:
        for request_id in list(self._running):
            self.cancel(request_id, "The host stopped.")

    def conversations(self) -> list[dict[str, Any]]:
        rows = self.store.all("SELECT id, topic_id AS topicId, title FROM conversations ORDER BY rowid DESC")
        return [dict(row) for row in rows]

    def history(self, conversation_id: str) -> dict[str, Any]:
        row = self.store.one("SELECT id, topic_id AS topicId, title FROM conversations WHERE id = ?", conversation_id)
        if row is None:
            raise Refusal(404, "There is no such conversation.")
        return {**row, "messages": self.store.messages(thread_of(conversation_id))}

    def _join_conversation(self, request: TaskRequest) -> tuple[str, str]:
        conversation_id = request.conversation_id or new_id()
        known = self.store.one("SELECT topic_id FROM conversations WHERE id = ?", conversation_id)
        topic_id = known["topic_id"] if known else request.topic_id or new_id()
        if request.topic_id and request.topic_id != topic_id:
            raise Refusal(409, "That conversation belongs to another topic.")
        self.store.run(
            "INSERT INTO conversations VALUES (?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET title = coalesce(excluded.title, title)",
            *(conversation_id, topic_id, request.conversation_title),
        )
        return topic_id, conversation_id

    def _earlier_turns(self, request: TaskRequest, thread: str) -> int:
        if request.engine == "rag" and request.include_history is False:
            return 0
        return self.store.number("SELECT count(*) FROM messages WHERE thread = ? AND role = 'assistant'", thread)

    async def _play(self, task: Task) -> None:
        try:
            await task.play(task.input)
        except TurnFailed as failure:
            self._fail(task, str(failure))
        else:
            self._complete(task)

    def _complete(self, task: Task) -> None:
        del self._running[task.request_id]
        message_id = self.store.add_message(task.thread, "assistant", task.answer)
        task.emit("done", content=task.answer, assistant_message_id=message_id)

    def _fail(self, task: Task, reason: str) -> None:
        del self._running[task.request_id]
        self.store.add_message(task.thread, "assistant", task.answer or reason, {"status": "error", "error": reason})
        task.emit("error", message=reason, error=reason)
