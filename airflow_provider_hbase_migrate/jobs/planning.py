"""Cuts a table into parts of similar size: small regions are grouped, and outsized ones divided."""

from collections.abc import Iterator
from contextlib import closing

from airflow_provider_hbase_migrate.cells.ranges import KeyRange, after, after_prefix
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.jobs.job import Part

_PARTS_PER_CHANNEL = 2
_LEAST_REGION = 2**20  # servers report whole megabytes, and a few seconds late
_LEAST_DIVIDED = 32 * 2**20
_MOST_GROUPED = 2**30
_BRANCHES_PER_PART = 4
_MOST_PROBES = 400


def plan_parts(cluster: Cluster, table: str, keys: KeyRange, channels: int) -> list[Part]:
    """Parts that tile `keys`, enough to keep `channels` busy."""
    regions = [
        (within, max(region.size or 0, _LEAST_REGION))
        for region in cluster.regions(table)
        if (within := region.keys.intersect(keys))
    ]
    fair = sum(size for _, size in regions) // (channels * _PARTS_PER_CHANNEL)
    parts: list[Part] = []
    for within, size in regions:
        if parts and parts[-1].size + size <= min(fair, _MOST_GROUPED):
            last = parts.pop()
            parts.append(Part(source=table, keys=KeyRange(last.keys.start, within.end), size=last.size + size))
            continue
        wanted = size // max(fair, _LEAST_DIVIDED)
        shares = within.split(_Prober(cluster, table).cuts(within, wanted)) if wanted > 1 else [within]
        parts += (Part(source=table, keys=share, size=size // len(shares)) for share in shares)
    return parts


class _Prober:
    """Learns how the keys of a range branch, as in a trie, by asking for the first row from chosen keys on."""

    def __init__(self, cluster: Cluster, table: str) -> None:
        self._cluster, self._table = cluster, table
        self._probes = 0

    def cuts(self, keys: KeyRange, parts: int) -> list[bytes]:
        first = self._first_row(keys)
        if first is None:
            return []
        firsts = [first]
        while len(firsts) < parts * _BRANCHES_PER_PART:
            branches = KeyRange(first, keys.end).split(firsts)
            finer = [row for branch in branches for row in self._branch(branch)]
            # A level that the probes did not finish is fine at its beginning only, and would give uneven parts.
            if len(finer) == len(firsts) or (self._probes >= _MOST_PROBES and len(firsts) > 1):
                break
            firsts = finer
        return [firsts[len(firsts) * share // parts] for share in range(1, parts)]

    def _branch(self, keys: KeyRange) -> Iterator[bytes]:
        """The first row of each branch, at the first byte in which the rows differ. `keys` starts at a row."""
        yield keys.start
        for length in range(1, len(keys.start) + 2):
            if row := self._past(keys.start, length, keys.end):
                while row:
                    yield row
                    row = self._past(row, length, keys.end)
                return

    def _past(self, row: bytes, length: int, end: bytes) -> bytes | None:
        """The first row that does not share `row`'s first `length` bytes."""
        start = after_prefix(row[:length]) if length <= len(row) else after(row)
        return self._first_row(KeyRange(start, end)) if start and (not end or start < end) else None

    def _first_row(self, keys: KeyRange) -> bytes | None:
        if self._probes >= _MOST_PROBES:
            return None
        self._probes += 1
        # Raw where possible, so that a probe never wades through deleted rows.
        scan = Scan(self._table, keys, versions=1, raw=self._cluster.abilities.raw_scans, keys_only=True, limit=1)
        with closing(self._cluster.scan(scan)) as blocks:
            return next((cells.row_at(0) for cells in blocks), None)
