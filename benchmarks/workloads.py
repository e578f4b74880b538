"""Seeded tables to measure on. Their values are about as compressible as real ones."""

import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import binary_array
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.schema import Family, Table

DAY_MS = 86_400_000
FIRST_DAY_MS = 1_767_225_600_000  # 2026-01-01, UTC
ONE_DAY = (FIRST_DAY_MS + 20 * DAY_MS, FIRST_DAY_MS + 21 * DAY_MS)

Rng = np.random.Generator


@cache
def _prose() -> np.ndarray:
    """Words whose frequencies follow Zipf's law."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlucmfwypvbg", k=rng.randint(2, 10))) for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return np.frombuffer(" ".join(rng.choices(words, weights, k=1_500_000)).encode(), np.uint8)


def _fixed(values: np.ndarray) -> pa.Array:
    data = np.ascontiguousarray(values).view(np.uint8).ravel()
    return binary_array(data, np.arange(len(values) + 1) * (len(data) // len(values)))


def text(length: int) -> Callable[[Rng, int], pa.Array]:
    def values(rng: Rng, count: int) -> pa.Array:
        windows = np.lib.stride_tricks.sliding_window_view(_prose(), length)
        return _fixed(windows[rng.integers(len(windows), size=count)])

    return values


def number(layout: str, below: int) -> Callable[[Rng, int], pa.Array]:
    return lambda rng, count: _fixed((rng.integers(below * 100, size=count) / 100).astype(layout))


def one_of(*choices: bytes) -> Callable[[Rng, int], pa.Array]:
    return lambda rng, count: pa.array(choices).take(rng.integers(len(choices), size=count))


def money(rng: Rng, count: int) -> pa.Array:
    """Java's BigDecimal with scale 2."""
    values = np.zeros((count, 7), np.uint8)
    values[:, 3] = 2
    values[:, 4:] = rng.integers(2**16, 2**23, size=count).astype(">u4").view(np.uint8).reshape(-1, 4)[:, 1:]
    return _fixed(values)


def text_keys(numbers: np.ndarray) -> pa.Array:
    digits = pc.utf8_lpad(pa.array(numbers).cast(pa.string()), 10, "0")
    return pc.binary_join_element_wise("order-", digits, "").cast(pa.binary())


def binary_keys(numbers: np.ndarray) -> pa.Array:
    return _fixed(np.stack([numbers * 1009, numbers * 2654435761 % 2**32], axis=1).astype(">u8"))


@dataclass(frozen=True)
class Workload:
    name: str
    rows: int
    columns: dict[str, tuple[str, Callable[[Rng, int], pa.Array]]] = field(repr=False)
    """By qualifier: the export's type, and what makes the values."""
    keys: Callable[[np.ndarray], pa.Array] = text_keys
    regions: int = 8
    skewed: bool = False
    churn: bool = False
    rows_per_batch: int = 5000
    compression: str = "NONE"

    @property
    def table(self) -> str:
        return f"bench:{self.name}_{self.rows}"

    @property
    def typed_columns(self) -> list[str]:
        return [f"d:{qualifier}|{kind}" for qualifier, (kind, _) in self.columns.items()]

    @property
    def splits(self) -> list[bytes]:
        span = self.rows // 10 if self.skewed else self.rows  # skewed: nine tenths lie in the last region
        return self.keys(np.arange(1, self.regions) * span // self.regions).to_pylist() if self.regions > 1 else []

    def schema(self, table: str) -> Table:
        # Kept markers make what the table holds independent of when HBase flushes and compacts.
        attributes = {"VERSIONS": "3", "KEEP_DELETED_CELLS": "TRUE"} if self.churn else {"VERSIONS": "1"}
        families = (Family(name=b"d", attributes=attributes | {"COMPRESSION": self.compression}),)
        return Table(name=table, families=families, attributes={"SPLIT_ENABLED": "false"})

    def fill(self, cluster: Cluster) -> None:
        def write(first: int) -> None:
            cells = Cells.concat(list(self._cells(first))).sorted()
            cluster.patiently(lambda: cluster.write(self.table, cells, wal=False))

        began = time.monotonic()
        cluster.create_table(self.schema(self.table), self.splits)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(write, range(0, self.rows, self.rows_per_batch)))
        print(f"Filled {self.table} in {time.monotonic() - began:.0f} s", flush=True)

    def _cells(self, first: int) -> Iterator[Cells]:
        rng = np.random.default_rng(first)
        count = min(self.rows_per_batch, self.rows - first)
        rows, family = self.keys(np.arange(first, first + count)), pa.repeat(b"d", count)
        for _ in range(3 if self.churn else 1):
            timestamps = FIRST_DAY_MS + rng.integers(30 * DAY_MS, size=count)
            for qualifier, (_, values) in self.columns.items():
                names = pa.repeat(qualifier.encode(), count)
                cells = Cells.from_columns(rows, family, names, timestamps, CellType.Put, values(rng, count))
                yield cells.filter(rng.random(count) < 0.5) if self.churn else cells
                if self.churn:
                    later, nothing = timestamps + rng.integers(DAY_MS, size=count), pa.repeat(b"", count)
                    markers = Cells.from_columns(rows, family, names, later, CellType.DeleteColumn, nothing)
                    yield markers.filter(rng.random(count) < 0.025)


_ORDER = {
    "address": ("string", text(60)),
    "amount": ("decimal(19,2)", money),
    "created": ("long", number(">i8", 10**12)),
    "customer": ("string", text(24)),
    "note": ("string", text(80)),
    "price": ("double", number(">f8", 1000)),
    "quantity": ("int", number(">i4", 50)),
    "sku": ("string", text(24)),
    "status": ("string", one_of(b"created", b"paid", b"shipped", b"delivered", b"returned")),
    "token": ("hex", lambda rng, count: _fixed(rng.integers(2**63, size=(count, 2)))),
}


def _numbered(count: int) -> dict[str, tuple[str, Callable[[Rng, int], pa.Array]]]:
    return {f"c{index:03d}": ("string", text(10)) for index in range(count)}


def workloads(scale: float = 1.0) -> dict[str, Workload]:
    def rows(count: int) -> int:
        return max(int(count * scale), 1000)

    every = [
        Workload("narrow", rows(2_000_000), _ORDER),
        Workload("wide", rows(200_000), _numbered(100), rows_per_batch=500),
        Workload("blob", rows(20_000), {"body": ("binary", text(100_000))}, rows_per_batch=40),
        Workload("churn", rows(1_300_000), _ORDER, binary_keys, churn=True, rows_per_batch=3000),
        Workload("snappy", rows(1_000_000), _ORDER, compression="SNAPPY"),
        Workload("tiny", 1000, _ORDER),
        Workload("tenth", rows(200_000), _ORDER),
        Workload("half_million", rows(500_000), _ORDER),
        Workload("single_region", rows(500_000), _ORDER, regions=1),
        Workload("many_regions", rows(500_000), _ORDER, regions=500),
        Workload("skewed", rows(500_000), _ORDER, skewed=True),
        Workload("thousand_columns", rows(5000), _numbered(1000), rows_per_batch=50),
        Workload("huge_row", 1, {f"c{index:04d}": ("binary", text(100_000)) for index in range(2000)}, regions=1),
    ]
    return {workload.name: workload for workload in every}
