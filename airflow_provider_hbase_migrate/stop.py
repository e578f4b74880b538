"""One switch that ends every wait of a job."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from airflow_provider_hbase_migrate.errors import StoppedError


class Stop:
    """Set from any thread or a signal handler; waits then raise `StoppedError`."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._interrupts: dict[object, Callable[[], None]] = {}

    @property
    def is_set(self) -> bool:
        return self._event.is_set()

    def set(self) -> None:
        self._event.set()
        for interrupt in self._interrupts.copy().values():
            interrupt()

    def check(self) -> None:
        if self._event.is_set():
            raise StoppedError("Stopped before the job had finished. A retry continues where it stopped.")

    def sleep(self, seconds: float) -> None:
        self._event.wait(seconds)
        self.check()

    @contextmanager
    def interrupting(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Call `interrupt` (shut a socket, say) if the job is stopped while the block waits."""
        token = object()
        self._interrupts[token] = interrupt
        try:
            self.check()
            yield
        finally:
            del self._interrupts[token]
