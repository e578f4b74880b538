"""Airflow's task state store as a place for checkpoints."""

from collections.abc import Sequence
from typing import Any

from airflow_provider_hbase_migrate.hooks.connections import SUPERVISOR_LOCK


class TaskState:
    def __init__(self, store: Any) -> None:
        self._store = store

    def read(self, name: str) -> bytes | None:
        with SUPERVISOR_LOCK:
            text = self._store.get(_key(name))
        return None if text is None else text.encode()

    def write(self, name: str, data: bytes) -> None:
        with SUPERVISOR_LOCK:
            self._store.set(_key(name), data.decode())

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            with SUPERVISOR_LOCK:
                self._store.delete(_key(name))


def _key(name: str) -> str:
    """Keys travel as one segment of a URL's path."""
    return "hbase_migrate." + name.replace("/", ".")
