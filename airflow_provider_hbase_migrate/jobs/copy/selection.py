"""The chosen cells of a live table, as the target should hold them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from airflow_provider_hbase_migrate.cells.arrays import Mask
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.merge import merge
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, ALL_TIME, KeyRange, TimeRange
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.cluster import Blocks, Cluster
from airflow_provider_hbase_migrate.hbase.scan import ALL_VERSIONS, Scan
from airflow_provider_hbase_migrate.hbase.schema import Family, Table
from airflow_provider_hbase_migrate.jobs.copy.renaming import rename_columns, rename_family, restamp
from airflow_provider_hbase_migrate.jobs.copy.spec import Column, SelectionSpec
from airflow_provider_hbase_migrate.jobs.source import Source
from airflow_provider_hbase_migrate.jobs.verify.comparison import Expected
from airflow_provider_hbase_migrate.jobs.writing.readback import among, family_wide, found_in, places, rows_of


class _Lane(NamedTuple):
    """One scan whose cells stay in order, or can be sorted row by row, once they are renamed."""

    source: Source
    rename: Callable[[Iterable[Cells]], Iterator[Cells]]


class Selection(Expected):
    def __init__(self, cluster: Cluster, spec: SelectionSpec) -> None:
        self.spec = spec
        self.source = Source(cluster, spec.table, spec, spec.chosen_columns)
        self._renames = spec.column_renames

    def check(self, target: Cluster, purpose: str, markers: bool) -> None:
        """That both endpoints can do what `purpose` needs. `markers` says that it carries deletes."""
        spec, cluster = self.spec, self.source.cluster
        if spec.table == spec.target and cluster.identity() == target.identity():
            raise ConfigError(
                f"Source and target are the same table, {spec.table}, on the same cluster. "
                "Give another target_table or target_conn_id."
            )
        self.source.check()
        self._check_mapping(markers)
        if markers:
            cluster.require("raw_scans", f"{purpose} that carries deletes")
            target.require("write_markers", f"{purpose} that carries deletes")
        if self.versions > 1:
            for side in (cluster, target):
                side.require("versions", f"{purpose} of a family with several versions, unless it sets versions=1,")

    @cached_property
    def versions(self) -> int:
        return min(self.spec.newest or ALL_VERSIONS, max(family.versions for family in self.source.families))

    @property
    def has_markers(self) -> bool:
        """Whether `history` is raw."""
        keeps_deleted = any(family.keeps_deleted_cells for family in self.source.families)
        return not self.spec.newest and (self.spec.window.bounded or keeps_deleted)

    @cached_property
    def schema(self) -> Table:
        """Of a target that fits. A family that mapping makes is modelled on the first that feeds it."""
        families: dict[bytes, Family] = {}
        for family, name in self.routes:
            families.setdefault(name, family.model_copy(update={"name": name}))
        return self.source.schema.model_copy(update={"name": self.spec.target, "families": tuple(families.values())})

    @cached_property
    def routes(self) -> list[tuple[Family, bytes]]:
        """Each source family, with each target family that its cells go to."""
        moved = [(self.source.schema.family(old[0]), new[0]) for old, new in self._renames.items()]
        return [(family, self._new_name(family.name)) for family in self._staying] + moved

    def target_scan(self, target: Cluster, times: TimeRange) -> Scan:
        """Where the selection lies in the target. With no selection that is the whole table, other families too."""
        spec = self.spec
        columns = tuple(self._renames.get(old, (self._new_name(old[0]), old[1])) for old in spec.chosen_columns)
        narrowed = (spec.families or spec.mapping) and not columns
        families = tuple(family.name for family in self.schema.families) if narrowed else ()
        versions = spec.newest or (ALL_VERSIONS if target.abilities.versions else 1)
        if spec.timestamp is not None:
            times = ALL_TIME
        return Scan(spec.target, spec.keys, times, families, columns, versions)

    def history(self, keys: KeyRange) -> Blocks:
        """What a copy writes."""
        yield from self._stream(lambda source: source.history(keys)) if self.has_markers else self.read(keys)

    def read(self, keys: KeyRange) -> Iterator[Cells]:
        return self.scan(keys, versions=self.versions)

    def scan(self, keys: KeyRange, **changes: Any) -> Iterator[Cells]:
        return self._stream(lambda source: source.cluster.scan(source.scan(keys, **changes)))

    def shown(self, cells: Cells) -> Mask:
        return found_in(cells, self.scan(ALL_KEYS, versions=self.versions, times=ALL_TIME, rows=rows_of(cells)))

    def rewritten(self, cells: Cells) -> Mask:
        end, abilities = self.spec.window.end, self.source.cluster.abilities
        found = np.zeros(len(cells), bool)
        if end is None or self.spec.timestamp is not None or not abilities.time_ranges:
            return found
        options = {"raw": True} if abilities.raw_scans else {"versions": 1}
        for later in self.scan(ALL_KEYS, times=TimeRange(end), rows=rows_of(cells), **options):
            wide = family_wide(later)
            found |= among(places(cells), places(later.filter(~wide)))
            found |= among(places(cells, family_only=True), places(later.filter(wide), family_only=True))
        return found & (cells.timestamp < end)

    def _stream(self, read: Callable[[Source], Iterable[Cells]]) -> Iterator[Cells]:
        blocks = merge([lane.rename(read(lane.source)) for lane in self._lanes])
        return blocks if self.spec.timestamp is None else restamp(blocks, self.spec.timestamp)

    @cached_property
    def _lanes(self) -> list[_Lane]:
        if not self.spec.mapping:
            return [_Lane(self.source, iter)]
        lanes = []
        for family in self._staying:
            columns = tuple(column for column in self.spec.chosen_columns if column[0] == family.name)
            rename = partial(rename_family, name=self._new_name(family.name), renames=self._renames)
            lanes.append(_Lane(self._narrowed((family.name,), columns), rename))
        if self._renames:
            lanes.append(
                _Lane(self._narrowed((), tuple(self._renames)), partial(rename_columns, renames=self._renames))
            )
        return lanes

    @cached_property
    def _staying(self) -> list[Family]:
        """The families that have a chosen column which is not renamed by itself."""
        chosen = self.spec.chosen_columns
        names = {column[0] for column in chosen if column not in self._renames}
        return [family for family in self.source.families if not chosen or family.name in names]

    def _narrowed(self, families: tuple[bytes, ...], columns: tuple[Column, ...]) -> Source:
        source = Source(
            self.source.cluster, self.spec.table, self.spec.model_copy(update={"families": families}), columns
        )
        source.schema = self.source.schema
        return source

    def _new_name(self, family: bytes) -> bytes:
        return self.spec.family_renames.get(family, family)

    def _check_mapping(self, markers: bool) -> None:
        chosen = self.spec.chosen_columns
        for name in [*self.spec.family_renames, *(family for family, _ in self._renames)]:
            if self.source.schema.family(name) not in self.source.families:
                raise ConfigError(f"mapping names family '{escape(name)}', which the selection leaves out.")
        for column in self._renames:
            if chosen and column not in chosen:
                raise ConfigError(f"mapping names column '{escape(b':'.join(column))}', which `columns` leaves out.")
        owners = {self._new_name(family.name): family for family in self._staying}
        if len(owners) < len(self._staying):
            raise ConfigError("mapping would merge two families. Rename both, or leave one out with `families`.")
        for family, name in self.routes:
            if markers and owners.get(name, family) != family:
                raise ConfigError(
                    f"mapping moves a column of family '{escape(family.name)}' into '{escape(name)}', whose own family "
                    "deletes would then remove it. Move it to a family of its own, or copy without deletes."
                )
