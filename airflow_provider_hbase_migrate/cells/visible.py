"""What HBase would show of a raw stream: delete markers, version limits and expiry applied."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Indices, Mask, at_every_byte, binary_from, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.cached import cached

_NEVER = -(2**63)
_ALL_VERSIONS = 2**31 - 1
_TTL_TAG = 8


@dataclass(frozen=True)
class Retention:
    """What a family keeps. A `raw` family passes through whole, markers and all."""

    versions: int = _ALL_VERSIONS
    ttl_seconds: int | None = None
    min_versions: int = 0
    raw: bool = False


def visible(
    stream: Iterable[Cells],
    families: Mapping[bytes, Retention] | None = None,
    *,
    now: int | None = None,
    keep_markers: bool = False,
) -> Iterator[Cells]:
    """A family that is not named keeps every version. Without `now` (ms), nothing expires."""
    return filter(None, map(Visibility(families, now=now, keep_markers=keep_markers).apply, stream))


@dataclass
class _Carry:
    """What the cells so far mean for the rest of the last family and column."""

    column: tuple[bytes, ...] = ()
    family_deleted: int = _NEVER
    family_versions_deleted: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    column_deleted: int = _NEVER
    version_deleted: int = _NEVER
    versions: int = 0

    def at(self, column: tuple[bytes, ...]) -> "_Carry":
        if column == self.column:
            return self
        if column[:2] == self.column[:2]:
            return _Carry(column, self.family_deleted, self.family_versions_deleted)
        return _Carry(column)

    @property
    def masks(self) -> bool:
        newest = max(self.family_deleted, self.column_deleted, self.version_deleted)
        return newest > _NEVER or len(self.family_versions_deleted) > 0


class Visibility:
    """`visible` for one who is handed the blocks in order. `expired` counts the puts that only a TTL removed."""

    def __init__(
        self, families: Mapping[bytes, Retention] | None = None, *, now: int | None = None, keep_markers: bool = False
    ) -> None:
        self.expired = 0
        self._now, self._keep_markers = now, keep_markers
        self._names = binary_from(list(families or {}))
        rules = [*(families or {}).values(), Retention()]
        self._raw = np.array([rule.raw for rule in rules])
        self._versions = np.array([rule.versions for rule in rules])
        self._min_versions = np.array([rule.min_versions for rule in rules])
        self._oldest = np.array(
            [_NEVER if now is None or rule.ttl_seconds is None else now - 1000 * rule.ttl_seconds for rule in rules]
        )
        self._carry = _Carry()

    def apply(self, cells: Cells) -> Cells:
        if not cells:
            return cells
        block = _Block(cells, self._names)
        carry = self._carry.at(cells.sort_key(0)[:3])
        self._carry = _Carry(cells.sort_key(-1)[:3])
        keep = puts = cells.type == CellType.Put
        if carry.masks or not puts.all():
            keep = puts & ~self._deleted(block, carry)
        expired = np.zeros(len(cells), bool)
        if self._now is not None and cells.has_tags:
            expired = keep & _past_own_ttl(cells, self._now)
            keep = keep & ~expired
        rank = self._rank(block, keep, carry)
        if rank.max() > self._versions.min():
            keep = keep & (rank <= block.each(self._versions))
        if self._oldest.max() > _NEVER and cells.timestamp.min() < self._oldest.max():
            expired |= keep & (cells.timestamp < block.each(self._oldest)) & (rank > block.each(self._min_versions))
            keep = keep & ~expired
        if self._raw.any() and not keep.all():
            keep = keep | block.each(self._raw)
        self.expired += int(np.count_nonzero(expired & ~keep))
        return cells.filter(keep | ~puts if self._keep_markers else keep)

    def _deleted(self, block: "_Block", carry: _Carry) -> Mask:
        """A marker sorts before every put that it masks, so no later block can change the answer."""
        kind, timestamp = block.cells.type, block.cells.timestamp
        families, columns = block.family_numbers, block.column_numbers
        by_family = _newest(timestamp, kind == CellType.DeleteFamily, families, carry.family_deleted)
        by_column = _newest(timestamp, kind == CellType.DeleteColumn, columns, carry.column_deleted)
        deleted = (timestamp <= by_family[families]) | (timestamp <= by_column[columns])
        self._carry.family_deleted, self._carry.column_deleted = int(by_family[-1]), int(by_column[-1])

        # Nothing sorts between a Delete and the put that it masks.
        version = np.where(kind == CellType.Delete, timestamp, _NEVER)
        deleted[0] |= timestamp[0] == carry.version_deleted
        deleted[1:] |= (timestamp[1:] == version[:-1]) & (columns[1:] == columns[:-1])
        self._carry.version_deleted = int(version[-1])

        markers, carried = kind == CellType.DeleteFamilyVersion, carry.family_versions_deleted
        times = np.append(carried, timestamp[markers])
        if len(times):
            owners = np.append(np.zeros_like(carried), families[markers])
            known, codes = np.unique(times, return_inverse=True)
            near = np.flatnonzero(np.isin(timestamp, known))
            pairs = families[near] * len(known) + np.searchsorted(known, timestamp[near])
            deleted[near] |= np.isin(pairs, owners * len(known) + codes)
            self._carry.family_versions_deleted = times[owners == families[-1]]
        return deleted

    def _rank(self, block: "_Block", live: Mask, carry: _Carry) -> Indices:
        """For each cell, how many live versions its column has had so far."""
        if not block.may_repeat_columns:
            rank = live.astype(np.int64)
            rank[0] += carry.versions
        else:
            total = np.cumsum(live)
            before: Indices = (total - live)[block.opens_column]
            before[0] = -carry.versions
            rank = total - before[block.column_numbers]
        self._carry.versions = int(rank[-1])
        return rank


class _Block:
    """Groupings of one block, each computed only if a rule needs it."""

    def __init__(self, cells: Cells, family_names: pa.Array) -> None:
        self.cells, self._family_names = cells, family_names

    @cached
    def may_repeat_columns(self) -> bool:
        endings = at_every_byte(self.cells.data, "V4")[self.cells.layout.timestamp - 4].view(np.uint32)
        return bool((endings[1:] == endings[:-1]).any())

    @cached
    def opens_column(self) -> Mask:
        return self._changes(self.cells.layout.timestamp)

    @cached
    def column_numbers(self) -> Indices:
        return np.cumsum(self.opens_column) - 1

    @cached
    def family_numbers(self) -> Indices:
        """One number for each family of each row."""
        column = self.cells.layout.column
        return np.cumsum(self._changes(column + self.cells.data.take(column) + 1)) - 1

    def each(self, by_family: npt.NDArray[Any]) -> npt.NDArray[Any]:
        """A setting of each cell's family. The last of `by_family` is for families that are not named."""
        return by_family[self._family_positions]

    @cached
    def _family_positions(self) -> Indices:
        found = pc.index_in(self.cells.family, self._family_names)
        return to_numpy(pc.coalesce(found, to_arrow(np.array([-1], np.int32))[0]))

    def _changes(self, ends: Indices) -> Mask:
        prefixes = self.cells.between(self.cells.layout.row - 2, ends)
        return np.append(True, to_numpy(pc.not_equal(prefixes[1:], prefixes[:-1])))


def _newest(timestamp: Indices, markers: Mask, groups: Indices, carried: int) -> Indices:
    newest = np.full(groups[-1] + 1, _NEVER)
    newest[0] = carried
    np.maximum.at(newest, groups[markers], timestamp[markers])
    return newest


def _past_own_ttl(cells: Cells, now: int) -> Mask:
    """A tag is: uint16 length of the rest | type | content. As in HBase, a cell's first TTL tag decides."""
    expired = np.zeros(len(cells), bool)
    pending, position = np.arange(len(cells)), cells.layout.tags + 2
    while (room := position + 11 <= cells.offsets[1:][pending]).any():
        pending, position = pending[room], position[room]
        found = cells.data[position + 2] == _TTL_TAG
        ttl = at_every_byte(cells.data, ">i8")[position[found] + 3]
        expired[pending[found]] = ttl < now - cells.timestamp[pending[found]]
        pending, position = pending[~found], position[~found]
        position = position + 2 + at_every_byte(cells.data, ">u2")[position]
    return expired
