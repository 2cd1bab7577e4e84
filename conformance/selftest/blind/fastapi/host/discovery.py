"""OpenBot's listener, and the three files through which a script finds it."""

import asyncio
import os
import secrets
from pathlib import Path

import openbot
from turns import Queues
from web import Listener

FILES = ("url", "headers", "token")


def write_private(path: Path, text: str) -> None:
    """Put a file in place whole, without a moment in which other users could read it."""
    draft = path.with_suffix(".tmp")
    draft.unlink(missing_ok=True)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="ascii") as file:
        file.write(text)
    draft.replace(path)


class Automation:
    def __init__(self, folder: Path, queues: Queues) -> None:
        self.folder = folder
        self.queues = queues
        self._listener: Listener | None = None
        self._lock = asyncio.Lock()

    async def follow_agents(self) -> None:
        """Listen if any agent allows local scripts, and otherwise do not."""
        async with self._lock:
            if not any(agent.local_scripts for agent in self.queues.agents.all()):
                await self.close()
            elif self._listener is None:
                await self._open()

    async def close(self) -> None:
        for name in FILES:
            (self.folder / name).unlink(missing_ok=True)
        if self._listener is not None:
            await self._listener.close()
            self._listener = None

    async def _open(self) -> None:
        listener = self._listener = await self._bind_new_port()
        token = secrets.token_urlsafe(32)
        listener.serve(openbot.create_app(self.queues, listener.port, token))
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self.folder.chmod(0o700)
        write_private(self.folder / "token", token)
        write_private(self.folder / "headers", f"Authorization: Bearer {token}\n")
        write_private(self.folder / "url", listener.url)

    async def _bind_new_port(self) -> Listener:
        store = self.queues.store
        listener = Listener()
        if listener.port == store.counter("last_port"):
            stale, listener = listener, Listener()
            await stale.close()
        store.set_counter("last_port", listener.port)
        return listener
