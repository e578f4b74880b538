"""The first rows of ranges spread over a table."""

from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.offsets import SMALLEST_CELL
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.scan import ALL_VERSIONS, Scan
from airflow_provider_hbase_migrate.jobs.planning import plan_parts

_CHANNELS = 8
_MOST_RANGES = 16
_MOST_BYTES = 32 << 20
_MOST_CELLS = 500_000


@dataclass
class Sample:
    whole: bool = True
    """Whether it is all of the table."""
    row_bytes: Counter[bytes] = field(default_factory=Counter)
    row_cells: Counter[bytes] = field(default_factory=Counter)
    values: defaultdict[tuple[bytes, bytes], list[bytes]] = field(default_factory=lambda: defaultdict(list))
    timestamps: list[int] = field(default_factory=list)

    def add(self, cells: Cells) -> None:
        for row, family, qualifier, timestamp, _, value in cells.tuples():
            self.row_bytes[row] += SMALLEST_CELL + len(row) + len(family) + len(qualifier) + len(value)
            self.row_cells[row] += 1
            self.values[family, qualifier].append(value)
            self.timestamps.append(timestamp)


def take_sample(cluster: Cluster, table: str, rows: int) -> Sample:
    parts = plan_parts(cluster, table, ALL_KEYS, _CHANNELS)
    chosen = parts[:: -(-len(parts) // _MOST_RANGES)]
    sample, limit = Sample(whole=len(chosen) == len(parts)), -(-rows // len(chosen))
    versions = ALL_VERSIONS if cluster.abilities.versions else 1
    for part in chosen:
        rows_before, size, count = len(sample.row_cells), 0, 0
        with closing(cluster.scan(Scan(table, part.keys, versions=versions, limit=limit))) as blocks:
            for cells in blocks:
                sample.add(cells)
                size, count = size + cells.nbytes, count + len(cells)
                if size * len(chosen) > _MOST_BYTES or count * len(chosen) > _MOST_CELLS:
                    sample.whole = False
                    break
        sample.whole &= len(sample.row_cells) - rows_before < limit
    return sample
