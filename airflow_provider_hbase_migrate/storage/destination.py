"""Where an export's records go. Each step may run in another process: they share only JSON."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, ALL_TIME, KeyRange, TimeRange
from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.folder import Folder, open_folder
from airflow_provider_hbase_migrate.storage.maxcompute_names import is_maxcompute

Json = dict[str, Any]


@dataclass(frozen=True)
class Delivery:
    """What one run publishes."""

    table: str
    mode: str
    schema: pa.Schema
    partition: str = ""
    """A path such as `dt=2026-03-02`; see `partitions.default_partition`."""
    window: TimeRange = ALL_TIME
    keys: KeyRange = ALL_KEYS
    settings: Json = field(default_factory=dict)
    """All else that decides which cells are read: `columns`, `families` and `whole_rows`. Kept in the manifest."""
    origin: dict[str, str] = field(default_factory=dict)
    """The DAG run that publishes it."""
    replace: bool = False
    accept_loss: bool = False

    @property
    def columns(self) -> dict[str, str]:
        """Each column's type. The user's name for it, where there is one, tells `hex` from `string`."""
        return {it.name: (it.metadata or {}).get(b"hbase_type", b"").decode() or str(it.type) for it in self.schema}


@dataclass(frozen=True)
class Slot:
    """A piece's place in the plan: it is number `ordinal` of part number `part`, out of `parts`."""

    part: int
    parts: int
    ordinal: int


@dataclass(frozen=True)
class Written:
    """A finished piece: what was read for it, and what its writer's `finish` returned."""

    keys: KeyRange
    rows: int
    cells: int
    bytes: int
    digest: str
    details: Json
    bad_values: int = 0


class PieceWriter(ABC):
    """Takes one piece's records, on one thread. Nothing is visible before the commit."""

    @abstractmethod
    def write(self, batch: pa.RecordBatch) -> None:
        """It has the delivery's schema, except that a column of text may come as a dictionary array."""

    @property
    @abstractmethod
    def full(self) -> bool:
        """Whether the piece should end at the next row."""

    @abstractmethod
    def finish(self) -> Json: ...

    @abstractmethod
    def abort(self) -> None: ...


class Destination(ABC):
    @abstractmethod
    def check(self) -> None:
        """Name a missing bucket or credential, or a conflict with what is published. Changes nothing."""

    @abstractmethod
    def prepare(self, plan_id: str) -> Json:
        """Once a plan, just before reading begins. Returns the state that the later steps are given."""

    @abstractmethod
    def writer(self, state: Json, slot: Slot) -> PieceWriter:
        """A retry may ask for the same slot again."""

    @abstractmethod
    def commit(self, state: Json, pieces: Sequence[Written]) -> Json:
        """Publish, idempotently. Returns entries for the report, `location` and `records` among them."""

    @abstractmethod
    def discard(self, state: Json) -> None:
        """Drop the unpublished work of a plan that will not be continued."""

    def can_resume(self, state: Json) -> bool:
        """Whether what an earlier attempt wrote is still there."""
        return True

    def checkpoint_store(self) -> Folder | None:
        return None

    def missing_windows(self) -> list[TimeRange]:
        """The gaps between the first published window and this one."""
        return []


def open_destination(uri: str, connection: Connection | None, stop: Stop, delivery: Delivery) -> Destination:
    if is_maxcompute(uri):
        from airflow_provider_hbase_migrate.storage.maxcompute import MaxComputeTable

        return MaxComputeTable(uri, connection, stop, delivery)
    from airflow_provider_hbase_migrate.storage.dataset import Dataset

    return Dataset(open_folder(uri, connection, stop), delivery)
