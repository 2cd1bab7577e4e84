"""A scripted host of OpenBot's Local scripts API and WinClaw's task API."""

import argparse
import asyncio
import json
import secrets
import signal
from pathlib import Path
from typing import Any

import catalog
import control
import winclaw
from discovery import Automation
from store import Store
from tasks import Tasks
from turns import Queues
from web import Listener


def target(queues: Queues) -> dict[str, Any]:
    """Tell a test what the APIs do not."""
    agents = queues.agents.all()
    account, provider = next(iter(catalog.ACCOUNTS.items()))
    return {
        "offAgent": next((agent.id for agent in agents if not agent.local_scripts), None),
        "models": [
            {"provider": each.provider, "model": each.id, "efforts": each.efforts, "defaultEffort": each.default_effort}
            for each in catalog.MODELS
        ],
        "spareAccount": {"provider": provider, "id": account},
        "skippingRoutines": [
            routine.id for agent in agents for routine in catalog.routines_of(agent.id) if routine.skips_at_limit
        ],
        "knowledgeBase": catalog.KNOWLEDGE_BASES[0],
    }


async def serve(data_dir: Path, winclaw_port: int) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    data_dir.mkdir(parents=True, exist_ok=True)
    store = Store(data_dir / "host.sqlite3")
    queues = Queues(store)
    tasks = Tasks(store)
    automation = Automation(data_dir / "automation", queues)
    control_token = secrets.token_urlsafe(32)
    winclaw_listener, control_listener = Listener(winclaw_port), Listener()
    try:
        queues.recover()
        winclaw_listener.serve(winclaw.create_app(tasks))
        control_listener.serve(control.create_app(queues, tasks, automation, control_token))
        await automation.follow_agents()
        ready = {
            "automationDir": str(automation.folder),
            "winclawUrl": winclaw_listener.url,
            "control": {"url": control_listener.url, "token": control_token, "actions": control.ACTIONS},
            "target": target(queues),
        }
        print(json.dumps(ready), flush=True)
        await stopping.wait()
    finally:
        # Open streams get their last event before the listeners wait for them to end.
        tasks.cancel_all()
        await asyncio.gather(automation.close(), winclaw_listener.close(), control_listener.close())
        queues.suspend()
        store.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path, help="the folder for the database and OpenBot's files")
    parser.add_argument("--winclaw-port", type=int, default=0, help="9199 at the vendor; a free port by default")
    arguments = parser.parse_args()
    asyncio.run(serve(arguments.data_dir.resolve(), arguments.winclaw_port))


if __name__ == "__main__":
    main()
