"""The smallest useful poolspec adapter: a fixed pool, gated tasks and shutdown.

poolspec conform --profile guarantees -- python3 minimal.py
"""

import json
import os
import sys
import threading
from collections import defaultdict
from multiprocessing.pool import ThreadPool
from typing import Any

lock = threading.RLock()


def send(**message: object) -> None:
    with lock:
        print(json.dumps(message), flush=True)


class Run:
    """One scenario, on a pool of its own."""

    def __init__(self, size: int) -> None:
        self.pool = ThreadPool(size)
        self.gates: dict[int, threading.Event] = defaultdict(threading.Event)
        self.workers: dict[threading.Thread, int] = {}
        self.ended = False

    def report(self, event: str, task: int) -> None:
        with lock:
            me = self.workers.setdefault(threading.current_thread(), len(self.workers))
            if not self.ended:
                send(event=event, thread=f"w{me}", task=task)

    def task(self, number: int, gate: threading.Event | None) -> None:
        self.report("start", number)
        if gate:
            gate.wait()
        self.report("finish", number)

    def call(self, op: dict[str, Any]) -> str:
        if op["op"] == "shutdown":
            self.pool.close()
            return "ok"
        gate = self.gates[op["task"]] if op.get("gated") else None
        try:
            self.pool.apply_async(self.task, (op["task"], gate))
        except ValueError:
            return "rejected"
        return "ok"


send(event="hello", protocol=1, name="multiprocessing.pool.ThreadPool",
     can=["execute", "shutdown", "task:gated"])  # fmt: skip
for command in map(json.loads, sys.stdin):
    match command["do"]:
        case "new":
            run = Run(command["pool"]["max"])
        case "calls":  # These calls never block, so this thread can be the one client.
            for op in command["lanes"][0]["calls"]:
                send(event="call", thread="c0", **op)
                send(event="return", thread="c0", result=run.call(op))
        case "release":
            run.gates[command["task"]].set()
        case "sync":
            send(event="synced")
        case "end":
            with lock:
                run.ended = True
                send(event="end")
            for gate in run.gates.values():
                gate.set()
            run.pool.close()
os._exit(0)
