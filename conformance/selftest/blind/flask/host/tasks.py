"""WinClaw's tasks and the conversations that they belong to."""

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

import script
from store import Store, new_id
from web import Json
from werkzeug.exceptions import Conflict, NotFound


@dataclass(frozen=True)
class TaskRequest:
    prompt: str
    request_id: str
    conversation_id: str
    topic_id: str | None
    title: str | None
    metadata: Json
    sees_history: bool


@dataclass
class Task:
    request: TaskRequest
    topic_id: str
    earlier_turns: int
    user_message_id: str = field(default_factory=new_id)
    said: list[str] = field(default_factory=list)
    cancelled: threading.Event = field(default_factory=threading.Event)
    last_event: Json | None = None


class Tasks:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._running: dict[str, Task] = {}
        with store.transaction():
            for left_open in store.all("open-tasks"):
                self._save_answer(left_open["conversation"], "", "The host was restarted.")
                store.delete("open-tasks", left_open["request"])

    def start(self, request: TaskRequest) -> Task:
        """Saves the prompt. The work is done as `events` is read."""
        with self._store.transaction():
            if request.request_id in self._running:
                raise Conflict("A task with that `request_id` is running.")
            conversation = self._store.get("conversations", request.conversation_id) or {
                "id": request.conversation_id,
                "topicId": request.topic_id or new_id(),
            }
            if request.topic_id and request.topic_id != conversation["topicId"]:
                raise Conflict("The conversation belongs to another topic.")
            conversation["title"] = request.title or conversation.get("title")
            self._store.put("conversations", request.conversation_id, conversation)

            collection = _messages_of(request.conversation_id)
            earlier = self._store.all(collection) if request.sees_history else []
            task = Task(request, conversation["topicId"], sum(message["role"] == "assistant" for message in earlier))
            prompt = {
                "id": task.user_message_id,
                "role": "user",
                "content": request.prompt,
                "metadata": request.metadata,
            }
            self._store.put(collection, task.user_message_id, prompt)
            mark = {"request": request.request_id, "conversation": request.conversation_id}
            self._store.put("open-tasks", request.request_id, mark)
            self._running[request.request_id] = task
            return task

    def events(self, task: Task) -> Iterator[Json]:
        yield {
            "type": "task",
            "topic_id": task.topic_id,
            "conversation_id": task.request.conversation_id,
            "user_message_id": task.user_message_id,
            "request_id": task.request.request_id,
        }
        yield {"type": "connection", "status": "connected"}
        try:
            yield from _work(task)
        except script.TurnFailed as failure:
            yield self.end(task, str(failure) or "The task failed.")
        else:
            yield self.end(task, None)

    def cancel(self, request_id: str) -> bool:
        """Cancels a task, and tells whether it was running."""
        with self._store.transaction():
            if task := self._running.get(request_id):
                self.end(task, "The task was cancelled.")
                task.cancelled.set()
            return task is not None

    def end(self, task: Task, error: str | None) -> Json:
        """Ends a task unless it has ended already, and returns its last event."""
        with self._store.transaction():
            if task.last_event is None:
                answer = "".join(task.said)
                message_id = self._save_answer(task.request.conversation_id, answer, error)
                self._store.delete("open-tasks", task.request.request_id)
                del self._running[task.request.request_id]
                if error is None:
                    task.last_event = {"type": "done", "content": answer, "assistant_message_id": message_id}
                else:
                    task.last_event = {"type": "error", "message": error, "error": error}
            return task.last_event

    def history(self, conversation_id: str) -> Json:
        conversation = self._store.get("conversations", conversation_id)
        if conversation is None:
            raise NotFound("There is no such conversation.")
        return {**conversation, "messages": self._store.all(_messages_of(conversation_id))}

    def _save_answer(self, conversation_id: str, answer: str, error: str | None) -> str:
        message_id = new_id()
        metadata = {"status": "error", "error": error} if error else {}
        message = {"id": message_id, "role": "assistant", "content": answer or error or "", "metadata": metadata}
        self._store.put(_messages_of(conversation_id), message_id, message)
        return message_id


def _messages_of(conversation_id: str) -> str:
    """Names a conversation's collection. The id is the caller's and may not be valid Unicode, so it is escaped."""
    return f"messages/{json.dumps(conversation_id)}"


def _work(task: Task) -> Iterator[Json]:
    context = script.Context(task.request.prompt, task.earlier_turns, task.cancelled)
    for name, argument in script.play(task.request.prompt, context):
        match name:
            case "say":
                task.said.append(argument)
                yield {"type": "content", "content": argument}
            case "think":
                yield {"type": "reasoning", "content": argument}
            case "tool":
                call = {"id": new_id(), "name": argument["name"]}
                yield {"type": "tool_call", **call, "arguments": {}}
                yield {"type": "tool_result", **call, "output": argument["output"], "is_error": False}
            case _:
                raise script.TurnFailed(f"A task cannot play `{name}`.")
