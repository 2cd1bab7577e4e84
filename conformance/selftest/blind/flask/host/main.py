"""A scripted host of OpenBot's Local scripts API and WinClaw's task API, on Flask."""

import argparse
import json
import logging
import os
import secrets
import signal
import threading
import time
from pathlib import Path

import control
import winclaw
import world
from openbot import OpenBot
from store import Clock, Store
from tasks import Tasks
from web import Server

TICK_SECONDS = 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path, help="the folder in which the host keeps its state")
    data_dir: Path = parser.parse_args().data_dir.resolve()

    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())

    os.umask(0o077)
    data_dir.mkdir(parents=True, exist_ok=True)
    store = Store(data_dir / "host.db")
    clock = Clock(store)
    tasks = Tasks(store)
    bot = OpenBot(data_dir / "automation", store, clock)
    token = secrets.token_urlsafe(32)
    try:
        bot.update_listener()
        bot.start_queued_work()
        ready = {
            "automationDir": str(bot.folder),
            "winclawUrl": Server(winclaw.create_app(tasks)).url,
            "control": {
                "url": Server(control.create_app(bot, tasks, clock, token)).url,
                "token": token,
                "actions": control.ACTIONS,
            },
            "target": world.target(),
        }
        print(json.dumps(ready), flush=True)
        # Each tick starts the work whose usage limit has run out. It also lets Python handle a signal that
        # was delivered to another thread, which would never wake a main thread that waits without a timeout.
        while not stop.is_set():
            time.sleep(TICK_SECONDS)
            bot.start_queued_work()
    finally:
        bot.close()


if __name__ == "__main__":
    main()
