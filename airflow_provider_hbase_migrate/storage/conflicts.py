"""What a delivery may replace, and what it must not."""

import logging
from collections.abc import Iterator
from typing import Protocol

from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME
from airflow_provider_hbase_migrate.errors import ConflictError, LossError
from airflow_provider_hbase_migrate.storage.destination import Delivery
from airflow_provider_hbase_migrate.storage.folder import Folder
from airflow_provider_hbase_migrate.storage.manifest import OWNER, Entry, Manifest, Owner, read_index, read_manifest
from airflow_provider_hbase_migrate.storage.windows import overlap, window_text

log = logging.getLogger(__name__)


class Published(Protocol):
    """A destination's records of what it holds."""

    uri: str

    def uri_of(self, partition: str) -> str: ...

    def owner(self) -> Owner | None: ...

    def index(self) -> list[Entry]: ...

    def manifest(self, partition: str) -> Manifest | None: ...


class _InFolder:
    def __init__(self, folder: Folder) -> None:
        self.uri, self._folder = folder.uri, folder

    def uri_of(self, partition: str) -> str:
        return self._folder.uri_of(partition)

    def owner(self) -> Owner | None:
        return Owner.read(self._folder, OWNER)

    def index(self) -> list[Entry]:
        return read_index(self._folder)

    def manifest(self, partition: str) -> Manifest | None:
        return read_manifest(self._folder, partition)


class Survey:
    """What is published in a dataset, as it bears on one delivery."""

    def __init__(self, dataset: Folder | Published, delivery: Delivery) -> None:
        self._dataset: Published = _InFolder(dataset) if isinstance(dataset, Folder) else dataset
        self._delivery = delivery
        self._owner, index = self._dataset.owner(), self._dataset.index()
        near = {entry.partition for entry in index if overlap(entry.window, delivery.window)}
        candidates = sorted({delivery.partition, *(path for path in near if self._may_clash(path))})
        manifests = map(self._dataset.manifest, candidates)
        self.replaced = [old for old in manifests if old and self._is_displaced(old)]
        cleared = {delivery.partition, *(old.partition for old in self.replaced)}
        self.stale_entries = [entry for entry in index if entry.partition in cleared]

    def check(self) -> None:
        for problem in self._conflicts():
            if not self._delivery.replace:
                raise ConflictError(f"{problem} Choose another destination or partition, or set replace=True.")
            log.warning("%s Going on, as replace=True.", problem)

    def check_not_poorer(self, new: Manifest) -> None:
        """A whole table may shrink, but a window only loses cells that HBase no longer has."""
        same = ("table", "mode", "window", "keys", "settings")
        for old in self.replaced:
            rerun = all(getattr(old, name) == getattr(new, name) for name in same)
            if rerun and new.window != ALL_TIME and new.cells < old.cells:
                problem = (
                    f"{self._dataset.uri_of(old.partition)} holds {old.cells:,} cells of {window_text(old.window)}, "
                    f"but HBase now has only {new.cells:,}: the rest were overwritten, deleted or have expired."
                )
                if not self._delivery.accept_loss:
                    raise LossError(f"{problem} It is left as it was. Set accept_loss=True to replace it.")
                log.warning(problem)

    def next_owner(self) -> Owner:
        delivery = self._delivery
        known = self._owner.columns if self._owner and self._is_ours(self._owner) else {}
        return Owner(table=delivery.table, mode=delivery.mode, columns=known | delivery.columns)

    def _may_clash(self, partition: str) -> bool:
        """Exports without a window may stand side by side, as dated copies of the table do."""
        return self._delivery.window != ALL_TIME or _nested(partition, self._delivery.partition)

    def _is_displaced(self, old: Manifest) -> bool:
        new = self._delivery
        if old.partition == new.partition:
            return True
        if old.window == ALL_TIME and not _nested(old.partition, new.partition):
            return False
        return overlap(old.window, new.window) and old.keys.intersect(new.keys) is not None

    def _is_ours(self, owner: Owner) -> bool:
        return (owner.table, owner.mode) == (self._delivery.table, self._delivery.mode)

    def _conflicts(self) -> Iterator[str]:
        new, uri = self._delivery, self._dataset.uri
        for owner in filter(None, (self._owner, *self.replaced)):
            if not self._is_ours(owner):
                yield f"{uri} holds a {owner.mode} export of {owner.table}, not a {new.mode} export of {new.table}."
                break
        known = self._owner.columns if self._owner and self._is_ours(self._owner) else {}
        for name, kind in new.columns.items():
            if known.get(name, kind) != kind:
                yield f"Column '{name}' is {known[name]} in {uri}, and this export would make it {kind}."
        for old in self.replaced:
            held = f"{self._dataset.uri_of(old.partition)} holds the window {window_text(old.window)}"
            if old.partition != new.partition:
                yield f"{held}, which overlaps this export's {window_text(new.window)}."
            elif old.window != new.window:
                yield f"{held}, which this export's {window_text(new.window)} would replace."
            elif old.keys.intersect(new.keys) is None:
                yield f"{held} for the keys {old.keys}, which this export's {new.keys} would replace."


def _nested(one: str, other: str) -> bool:
    outer, inner = sorted((one, other), key=len)
    return not outer or f"{inner}/".startswith(f"{outer}/")
