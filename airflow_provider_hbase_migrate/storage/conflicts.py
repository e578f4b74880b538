"""What a delivery may replace, and what it must not."""

import logging
from collections.abc import Iterator

from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME
from airflow_provider_hbase_migrate.errors import ConflictError, LossError
from airflow_provider_hbase_migrate.storage.destination import Delivery, Json
from airflow_provider_hbase_migrate.storage.manifest import Manifest, Owner
from airflow_provider_hbase_migrate.storage.published import Published
from airflow_provider_hbase_migrate.storage.windows import overlap, window_text

log = logging.getLogger(__name__)

_FEED_COLUMNS = {"_version", "_deleted"}


class Survey:
    """What is published in a dataset, as it bears on one delivery."""

    def __init__(self, dataset: Published, delivery: Delivery) -> None:
        self._dataset, self._delivery = dataset, delivery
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
        for old in self.replaced:
            if new.window != ALL_TIME and _is_rerun(old, new) and (new.cells < old.cells or new.rows < old.rows):
                problem = (
                    f"{self._dataset.uri_of(old.partition)} holds {old.cells:,} cells in {old.rows:,} rows of "
                    f"{window_text(old.window)}, but HBase now has only {new.cells:,} in {new.rows:,}: "
                    "the rest were overwritten, deleted or have expired."
                )
                if not self._delivery.accept_loss:
                    raise LossError(f"{problem} It is left as it was. Set accept_loss=True to replace it.")
                log.warning(problem)

    def next_owner(self) -> Owner:
        delivery, ended = self._delivery, _FEED_COLUMNS if self._ends_feed else ()
        known = {name: kind for name, kind in self._known_columns.items() if name not in ended}
        return Owner(table=delivery.table, mode=delivery.mode, columns=known | delivery.columns)

    @property
    def _known_columns(self) -> dict[str, str]:
        return self._owner.columns if self._owner and self._is_ours(self._owner) else {}

    @property
    def _ends_feed(self) -> bool:
        new = self._delivery
        return new.window != ALL_TIME and _FEED_COLUMNS.issubset(self._known_columns.keys() - new.columns.keys())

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
        if self._ends_feed:
            yield f"{uri} holds a change feed. Without whole_rows=True, this export would add parts of rows to it."
        known = self._known_columns
        for name, kind in new.columns.items():
            if known.get(name, kind) != kind:
                yield f"Column '{name}' is {known[name]} in {uri}, and this export would make it {kind}."
        for old in self.replaced:
            held = f"{self._dataset.uri_of(old.partition)} holds the window {window_text(old.window)}"
            if old.partition != new.partition:
                yield f"{held}, which overlaps this export's {window_text(new.window)}."
            elif old.window != new.window:
                yield f"{held}, which this export's {window_text(new.window)} would replace."
            elif old.keys.intersect(new.keys) != old.keys:
                yield f"{held} for the keys {old.keys}, which this export's {new.keys} would replace."
            elif not (any(_is_read(old.settings, new.settings)) or any(_is_read(new.settings, old.settings))):
                yield f"{held} for {', '.join(_chosen(old.settings)[:5])}, none of which this export reads."


def _is_rerun(old: Manifest, new: Manifest) -> bool:
    """Whether `new` asked for all that `old` did, and perhaps for more."""
    return (
        (old.table, old.mode, old.window) == (new.table, new.mode, new.window)
        and old.settings.get("whole_rows") == new.settings.get("whole_rows")
        and old.keys.intersect(new.keys) == old.keys
        and all(_is_read(old.settings, new.settings))
    )


def _chosen(settings: Json) -> list[str]:
    """Columns or families; the empty name stands for everything."""
    return [*settings.get("columns", ()), *settings.get("families", ())] or [""]


def _is_read(settings: Json, other: Json) -> list[bool]:
    """For each thing that `settings` chose, whether `other` reads all of it."""
    read = set(_chosen(other))
    return [not read.isdisjoint({"", name.partition(":")[0], name}) for name in _chosen(settings)]


def _nested(one: str, other: str) -> bool:
    outer, inner = sorted((one, other), key=len)
    return not outer or f"{inner}/".startswith(f"{outer}/")
