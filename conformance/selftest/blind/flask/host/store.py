"""What outlasts the process: JSON documents in SQLite, and a clock that can be moved forward."""

import json
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def new_id() -> str:
    return str(uuid.uuid4())


class Store:
    """Keeps documents by collection and id. Its transactions also guard the host's state in memory."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._db = sqlite3.connect(path, check_same_thread=False)
        self._db.executescript("""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS documents (collection TEXT, id TEXT, body TEXT, UNIQUE (collection, id));
        """)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Shuts out other threads, and commits all writes together when the outermost block ends.

        Nothing is rolled back, since the state in memory would not follow: check first, then write.
        """
        with self._lock:
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
                if self._depth == 0:
                    self._db.commit()

    def put(self, collection: str, key: str, document: object) -> None:
        with self.transaction():
            self._db.execute(
                "INSERT INTO documents VALUES (?, ?, ?) ON CONFLICT (collection, id) DO UPDATE SET body = excluded.body",
                (collection, json.dumps(key), json.dumps(document)),
            )

    def get(self, collection: str, key: str) -> Any:
        """Returns a document, or None if there is none."""
        with self.transaction():
            query = "SELECT body FROM documents WHERE collection = ? AND id = ?"
            row = self._db.execute(query, (collection, json.dumps(key))).fetchone()
        return json.loads(row[0]) if row else None

    def all(self, collection: str) -> list[Any]:
        """Returns a collection's documents, oldest first."""
        with self.transaction():
            query = "SELECT body FROM documents WHERE collection = ? ORDER BY rowid"
            return [json.loads(body) for (body,) in self._db.execute(query, (collection,))]

    def delete(self, collection: str, key: str) -> None:
        with self.transaction():
            self._db.execute("DELETE FROM documents WHERE collection = ? AND id = ?", (collection, json.dumps(key)))


class Clock:
    """The time by which hourly limits, retry keys and usage limits run out, in seconds."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._offset: float = store.get("clock", "offset") or 0.0

    def now(self) -> float:
        return time.time() + self._offset

    def advance(self, seconds: float) -> None:
        with self._store.transaction():
            self._offset += seconds
            self._store.put("clock", "offset", self._offset)
