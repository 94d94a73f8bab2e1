"""The poolspec adapter for concurrent.futures.ThreadPoolExecutor, on Python 3.9 or later.

poolspec conform --profile guarantees -- python3 futures_adapter.py
"""

from __future__ import annotations

import json
import os
import platform
import queue
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

Json = dict[str, Any]

ABILITIES = (
    "execute submit poll join shutdown shutdown_now await_termination clients "
    "task:gated task:fails hold:thread_start"
)
SECONDS = {"zero": 0, "short": 0.002, "long": 3600}
CALM_SECONDS = 0.0003

# Puts events in one order.
lock = threading.RLock()
me = threading.local()


def send(**message: object) -> None:
    with lock:
        print(json.dumps(message), flush=True)


class Run:
    """One scenario: a pool, its clients and its tasks."""

    def __init__(self, size: int) -> None:
        self.pool = ThreadPoolExecutor(size, initializer=self.thread_start)
        self.clients: dict[str, queue.SimpleQueue[tuple[threading.Barrier, list[Json]] | None]] = {}
        self.gates: dict[int, threading.Event] = defaultdict(threading.Event)
        self.holds: dict[int, tuple[Json, threading.Event]] = {}
        self.futures: dict[int, Future[None]] = {}
        self.resolved: dict[int, threading.Event] = defaultdict(threading.Event)
        self.handed_back: set[int] = set()
        self.bookkeeping = threading.Lock()
        self.terminated = threading.Event()
        self.workers = 0
        self.events = 0
        self.ended = False

    def report(self, event: str, **fields: object) -> None:
        with lock:
            self.events += 1
            if not self.ended:
                send(event=event, thread=me.name, **fields)

    def thread_start(self) -> None:
        with lock:
            me.name = f"w{self.workers}"
            self.workers += 1
            resumed = None
            for hold, gate in self.holds.values():
                if not resumed and hold.get("thread", me.name) == me.name:
                    hold["skip"] -= 1
                    resumed = gate if hold["skip"] == -1 else None
        if resumed:
            self.report("held", point="thread_start")
            resumed.wait()
            self.report("resumed")

    def task(self, op: Json, gate: threading.Event) -> None:
        self.report("start", task=op["task"])
        if op.get("gated") and not self.ended:
            gate.wait()
        self.report("finish", task=op["task"], failed="fails" in op)
        if "fails" in op:
            raise ArithmeticError("the scenario asks for this failure")

    def call(self, op: Json) -> object:
        name = op["op"]
        if name in ("execute", "submit"):
            return self.submit(op)
        if name in ("shutdown", "shutdown_now"):
            return self.shutdown(drain=name == "shutdown_now")
        if name == "await_termination":
            return self.terminated.wait(SECONDS[op["timeout"]])
        future = self.futures[op["task"]]
        if name == "join":
            self.resolved[op["task"]].wait()
        if not future.done():
            return "pending"
        if future.cancelled():
            return "dropped"
        return "panicked" if future.exception() else "done"

    def submit(self, op: Json) -> str:
        number = op["task"]
        with lock:
            gate, resolved = self.gates[number], self.resolved[number]
        # A drained task is known only by its cancelled future, so no drain may come between
        # the submission and the noting of that future.
        with self.bookkeeping:
            try:
                self.futures[number] = self.pool.submit(self.task, op, gate)
            except RuntimeError:
                return "rejected"
        self.futures[number].add_done_callback(lambda _: resolved.set())
        return "ok"

    def shutdown(self, drain: bool) -> object:
        result: object = "ok"
        if drain:
            with self.bookkeeping:
                self.pool.shutdown(wait=False, cancel_futures=True)
                cancelled = [number for number, it in self.futures.items() if it.cancelled()]
                result = [number for number in cancelled if number not in self.handed_back]
                self.handed_back.update(cancelled)
        else:
            self.pool.shutdown(wait=False)
        threading.Thread(target=self.watch_for_termination).start()
        return result

    def watch_for_termination(self) -> None:
        """The executor has no timed wait. Its one wait is to shut down again and join."""
        self.pool.shutdown(wait=True)
        self.terminated.set()

    def serve(self, name: str) -> None:
        me.name = name
        for together, calls in iter(self.clients[name].get, None):
            together.wait()
            for op in calls:
                self.report("call", **op)
                self.report("return", result=self.call(op))

    def start(self, lanes: list[Json]) -> None:
        together = threading.Barrier(len(lanes))
        for lane in lanes:
            name = lane["thread"]
            if name not in self.clients:
                self.clients[name] = queue.SimpleQueue()
                threading.Thread(target=self.serve, args=(name,)).start()
            self.clients[name].put((together, lane["calls"]))

    def sync(self) -> None:
        """Python cannot see whether a thread is blocked, so this claims nothing."""
        seen = -1
        while seen != self.events:
            seen = self.events
            time.sleep(CALM_SECONDS)
        send(event="synced")

    def end(self) -> None:
        with lock:
            self.ended = True
            send(event="end")
            waits = [*self.gates.values(), *self.resolved.values(), self.terminated]
            waits += [gate for _, gate in self.holds.values()]
        for wait in waits:
            wait.set()
        for client in self.clients.values():
            client.put(None)
        self.pool.shutdown(wait=False, cancel_futures=True)

    def perform(self, command: Json) -> None:
        do = command["do"]
        if do == "calls":
            self.start(command["lanes"])
        elif do == "sync":
            self.sync()
        elif do == "end":
            self.end()
        with lock:
            if do == "release":
                self.gates[command["task"]].set()
            elif do == "hold":
                self.holds[command["id"]] = (command, threading.Event())
            elif do == "resume":
                self.holds.pop(command["id"])[1].set()


def main() -> None:
    name = f"concurrent.futures on {platform.python_implementation()} {platform.python_version()}"
    send(event="hello", protocol=1, name=name, can=ABILITIES.split())
    for command in map(json.loads, sys.stdin):
        if command["do"] == "new":
            run = Run(command["pool"]["max"])
        run.perform(command)
    os._exit(0)


if __name__ == "__main__":
    main()
