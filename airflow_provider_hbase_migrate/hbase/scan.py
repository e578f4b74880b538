"""What to read from a table, in terms that every protocol shares."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import binary_from, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, CellType, column_key
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, ALL_TIME, KeyRange, TimeRange

ALL_VERSIONS = 2**31 - 1


@dataclass(frozen=True)
class Scan:
    table: str
    keys: KeyRange = ALL_KEYS
    times: TimeRange = ALL_TIME
    families: tuple[bytes, ...] = ()
    """Families to read whole. With neither these nor `columns`, every family is read."""
    columns: tuple[tuple[bytes, bytes], ...] = ()
    """Single columns to read as well. A raw scan also gives their families' markers."""
    versions: int = ALL_VERSIONS
    raw: bool = False
    """Give delete markers, and the cells that they hide."""
    rows: tuple[bytes, ...] | None = None
    """Only these rows, in ascending order."""
    keys_only: bool = False
    """Only row keys matter: a protocol may give one cell a row, without its value."""
    limit: int | None = None
    """At most this many rows."""

    @property
    def qualifiers(self) -> dict[bytes, list[bytes]]:
        """The chosen families, each with its chosen qualifiers; with none if it is read whole."""
        chosen: dict[bytes, list[bytes]] = {family: [] for family in self.families}
        for family, qualifier in self.columns:
            if family not in self.families:
                chosen.setdefault(family, []).append(qualifier)
        return chosen

    def narrow(self, cells: Cells) -> Cells:
        """Drop what a protocol may give beyond the request: other rows, and other columns of a raw scan."""
        if self.rows is None and not (self.raw and self.columns):
            return cells
        keep = np.ones(len(cells), bool)
        if self.raw and self.columns:
            keep = to_numpy(pc.is_in(cells.column, binary_from([column_key(*column) for column in self.columns])))
            keep = keep | (cells.type == CellType.DeleteFamily) | (cells.type == CellType.DeleteFamilyVersion)
            if self.families:
                keep |= to_numpy(pc.is_in(cells.family, binary_from(self.families)))
        if self.rows is not None:
            keep = keep & to_numpy(pc.is_in(cells.row, binary_from(self.rows)))
        return cells.filter(keep)
