"""Reads a source on a thread of its own, so that it overlaps with the writing and a stop need not wait for it."""

import contextvars
import queue
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from airflow_provider_hbase_migrate.stop import Stop

Item = TypeVar("Item")

_POLL_SECONDS = 0.1
_END = object()


def prefetched(
    source: Callable[[], Iterable[Item]], stop: Stop, context: contextvars.Context | None = None
) -> Generator[Item, None, None]:
    """`source` is called, read and closed on that one thread, as database drivers require."""
    ready: queue.Queue[Any] = queue.Queue(1)
    unwanted = threading.Event()

    def offer(item: object) -> bool:
        while not unwanted.is_set():
            with suppress(queue.Full):
                ready.put(item, timeout=_POLL_SECONDS)
                return True
        return False

    def produce() -> None:
        try:
            all(map(offer, source()))
            offer(_END)
        except BaseException as error:
            offer(error)

    context = contextvars.copy_context() if context is None else context
    threading.Thread(target=context.run, args=[produce], name="source", daemon=True).start()
    try:
        while True:
            stop.check()
            try:
                item = ready.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if item is _END:
                return
            if isinstance(item, BaseException):
                stop.check()
                raise item
            yield item
    finally:
        unwanted.set()
