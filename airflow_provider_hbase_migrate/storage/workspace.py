"""Notes of work in progress, by which a later run removes what an abandoned one left."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

from airflow_provider_hbase_migrate.errors import TerminalError
from airflow_provider_hbase_migrate.storage.documents import BOOKKEEPING, Document, Identifier
from airflow_provider_hbase_migrate.storage.folder import Folder, Stat

log = logging.getLogger(__name__)

ABANDONED_AFTER = timedelta(days=2)
_CHECKPOINT = re.compile(r"([0-9a-f]+)/(plan|\d+)\.json")


class Note(Document):
    id: Identifier


N = TypeVar("N", bound=Note)


class Workspace(Generic[N]):
    def __init__(self, folder: Folder, kind: type[N]) -> None:
        self.checkpoints = folder.child(f"{BOOKKEEPING}/checkpoints")
        self._notes, self._kind = folder.child(f"{BOOKKEEPING}/work"), kind

    def keep(self, note: N) -> None:
        """Before the work begins, and again as a sign of progress."""
        self._notes.write(f"{note.id}.json", note.dump())

    def has(self, note: N) -> bool:
        return self._notes.read(f"{note.id}.json") is not None

    def forget(self, note: N) -> None:
        self._notes.delete([f"{note.id}.json"])

    def notes(self) -> list[tuple[N, timedelta]]:
        """Each with the time since its last progress."""
        found = []
        for name, stat in self._notes.list().items():
            with tidying():
                if name.endswith(".json") and (note := self._kind.read(self._notes, name)):
                    found.append((note, _age(stat)))
        return found

    def drop_old_checkpoints(self) -> None:
        jobs: dict[str, dict[str, Stat]] = defaultdict(dict)
        for name, stat in self.checkpoints.list().items():
            if match := _CHECKPOINT.fullmatch(name):
                jobs[match[1]][name] = stat
        for files in jobs.values():
            if min(map(_age, files.values())) > ABANDONED_AFTER:
                self.checkpoints.delete(sorted(files, reverse=True))  # the plan first


@contextmanager
def tidying() -> Iterator[None]:
    """Leftovers cost money but harm no reader, so one that cannot be removed must not fail every later run."""
    try:
        yield
    except TerminalError as error:
        log.warning("Leftovers of a run could not be removed. %s", error)


def _age(stat: Stat) -> timedelta:
    return datetime.now(UTC) - stat.modified
