"""Spreads blocks over forked workers, in order and in bounded memory."""

import gc
import os
import pickle
import queue
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from newstag.errors import NewstagError

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_FORKING = 0.08  # Seconds of work. An input that is done sooner pays for no worker.
_MOST_BY_DEFAULT = 16  # One reader cannot feed more.


def allowed_cores() -> int:
    """The cores that affinity and a container's quota leave to this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, min(cores or 1, round(int(quota) / int(period))))
    except (OSError, ValueError):
        return cores or 1


class _Channel:
    """One end of a worker's pipe. Pickling straight into it spares two copies of each block."""

    def __init__(self, end: socket.socket) -> None:
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 21)
        self._end, self._incoming = end, end.makefile("rb")
        self.write = end.sendall

    def send(self, message: Any) -> None:
        pickle.dump(message, self, pickle.HIGHEST_PROTOCOL)

    def recv(self) -> Any:
        return pickle.load(self._incoming)

    def close(self) -> None:
        self._incoming.close()
        self._end.close()


class Workers(Generic[Item, Result]):
    """Each worker has a pipe of its own, so a death on either side is an end of file on the other.

    The standard pools share one pipe, and hang when a worker is killed while writing to it.
    """

    def __init__(self, work: Callable[[Item], Result], jobs: int | None) -> None:
        self._work, self._jobs = work, jobs or min(allowed_cores(), _MOST_BY_DEFAULT)
        self._seconds_worked = 0.0
        self._workers: dict[int, _Channel] = {}
        self._idle: queue.SimpleQueue[_Channel] = queue.SimpleQueue()
        self._couriers = ThreadPoolExecutor(self._jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for pid in self._workers:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        self._couriers.shutdown(cancel_futures=True)
        for connection in self._workers.values():
            connection.close()

    def map(self, items: Iterable[Item]) -> Iterator[Result]:
        items = iter(items)
        for item in items:
            if self._jobs > 1 and self._seconds_worked > _WORTH_FORKING:
                while len(self._workers) < self._jobs:
                    self._fork()
                yield from self._map_in_workers(item, items)
                return
            started = time.perf_counter()
            result = self._work(item)
            self._seconds_worked += time.perf_counter() - started
            yield result

    def _map_in_workers(self, first: Item, items: Iterator[Item]) -> Iterator[Result]:
        # A thread reads, so that results come out while a slow pipe keeps it waiting.
        pending: queue.Queue[Future[Result] | Exception | None] = queue.Queue(2 * self._jobs)

        def read() -> None:
            try:
                pending.put(self._couriers.submit(self._ask, first))
                for item in items:
                    pending.put(self._couriers.submit(self._ask, item))
                pending.put(None)
            except Exception as error:
                pending.put(error)

        threading.Thread(target=read, daemon=True).start()
        while entry := pending.get():
            if isinstance(entry, Exception):
                raise entry
            yield entry.result()

    def _ask(self, item: Item) -> Any:
        connection = self._idle.get()
        try:
            connection.send(item)
            result = connection.recv()
        except (EOFError, OSError, pickle.UnpicklingError):
            raise NewstagError(
                "A worker process died, perhaps for want of memory. Try a lower --jobs."
            ) from None
        finally:
            self._idle.put(connection)
        if isinstance(result, Exception):
            raise result
        return result

    def _fork(self) -> None:
        gc.freeze()  # Else a worker's collector would touch, and so copy, the whole model.
        ours, theirs = map(_Channel, socket.socketpair())
        if pid := os.fork():
            theirs.close()
            self._workers[pid] = ours
            self._idle.put(ours)
            return
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            for connection in (ours, *self._workers.values()):
                connection.close()
            while True:
                item = theirs.recv()
                try:
                    result: Any = self._work(item)
                except Exception as error:
                    result = error
                theirs.send(result)
        finally:
            os._exit(0)
