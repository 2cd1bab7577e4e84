"""The SQLite database, and the clock whose offset it keeps.

Everything runs on one event loop and no transaction spans an `await`, so one connection is enough.
"""

import json
import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SCHEMA = """
CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS agents (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, local_scripts INTEGER NOT NULL, hidden INTEGER NOT NULL DEFAULT 0,
    provider TEXT NOT NULL, model TEXT NOT NULL, effort TEXT NOT NULL, account TEXT,
    turns INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS deliveries (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL, message_id TEXT NOT NULL,
    request TEXT NOT NULL, input TEXT NOT NULL, routine_id TEXT,
    status TEXT NOT NULL DEFAULT 'queued', turn_id TEXT, error TEXT, answer TEXT
);
CREATE INDEX IF NOT EXISTS deliveries_by_agent ON deliveries (agent_id, status);
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, agent_id TEXT NOT NULL, routine_id TEXT NOT NULL, payload TEXT, delivery_id TEXT
);
CREATE TABLE IF NOT EXISTS waits (
    id TEXT PRIMARY KEY, agent_id TEXT NOT NULL, routine_id TEXT, note TEXT NOT NULL, request TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS retry_keys (
    agent_id TEXT NOT NULL, key TEXT NOT NULL, delivery_id TEXT NOT NULL, at INTEGER NOT NULL,
    PRIMARY KEY (agent_id, key)
);
CREATE TABLE IF NOT EXISTS accepted (agent_id TEXT NOT NULL, at INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS usage_limits (account TEXT PRIMARY KEY, resets_at INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS conversations (id TEXT PRIMARY KEY, topic_id TEXT NOT NULL, title TEXT);
CREATE TABLE IF NOT EXISTS messages (
    id TEXT PRIMARY KEY, thread TEXT NOT NULL, role TEXT NOT NULL, content TEXT NOT NULL, metadata TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS messages_by_thread ON messages (thread);
"""


def new_id() -> str:
    return str(uuid.uuid4())


class Store:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.row_factory = sqlite3.Row
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.executescript(f"BEGIN; {SCHEMA} COMMIT;")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN")
        with self._db:
            yield

    def run(self, sql: str, *values: object) -> int:
        """Run a statement, and return how many rows it changed."""
        return self._db.execute(sql, values).rowcount

    def all(self, sql: str, *values: object) -> list[sqlite3.Row]:
        return self._db.execute(sql, values).fetchall()

    def one(self, sql: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.all(sql, *values)), None)

    def number(self, sql: str, *values: object) -> int:
        """Return the number that a query selects, or 0 if it selects nothing."""
        row = self.one(sql, *values)
        return int(row[0]) if row else 0

    def counter(self, name: str) -> int:
        return self.number("SELECT value FROM counters WHERE name = ?", name)

    def set_counter(self, name: str, value: int) -> None:
        self.run("INSERT OR REPLACE INTO counters VALUES (?, ?)", name, value)

    def now(self) -> int:
        """Return the host's time in milliseconds since 1970."""
        return time.time_ns() // 1_000_000 + self.counter("clock_offset")

    def advance_clock(self, millis: int) -> None:
        self.set_counter("clock_offset", self.counter("clock_offset") + millis)

    def add_message(self, thread: str, role: str, content: str, metadata: dict[str, Any] | None = None) -> str:
        message_id = new_id()
        self.run(
            "INSERT INTO messages VALUES (?, ?, ?, ?, ?)", message_id, thread, role, content, json.dumps(metadata or {})
        )
        return message_id

    def messages(self, thread: str) -> list[dict[str, Any]]:
        rows = self.all("SELECT id, role, content, metadata FROM messages WHERE thread = ? ORDER BY rowid", thread)
        return [{**row, "metadata": json.loads(row["metadata"])} for row in rows]
