"""What a Parquet dataset records about itself."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Self

from airflow_provider_hbase_migrate.cells.digest import ALGORITHM
from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, KeyRange, TimeRange
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.model import Model
from airflow_provider_hbase_migrate.storage.destination import Delivery, Written
from airflow_provider_hbase_migrate.storage.documents import (
    BOOKKEEPING,
    MANIFEST,
    DataFile,
    Document,
    Identifier,
    Range,
)
from airflow_provider_hbase_migrate.storage.folder import CHECKSUM_ALGORITHM, Folder
from airflow_provider_hbase_migrate.storage.partitions import Partition
from airflow_provider_hbase_migrate.storage.windows import gaps

SUCCESS = "_SUCCESS"
OWNER = f"{BOOKKEEPING}/dataset.json"
INDEX = f"{BOOKKEEPING}/published"
_ENTRY = re.compile(r"(\d+)-(\d+)/(?:(.+)/)?entry")


class Owner(Document):
    """Whose dataset it is, and the type of every column that it has had."""

    table: str
    mode: str
    columns: dict[str, str]


class Manifest(Owner):
    """One partition."""

    id: Identifier
    partition: Partition
    window: TimeRange
    keys: KeyRange
    settings: dict[str, Any]
    origin: dict[str, str] = {}
    read_began: datetime
    read_ended: datetime
    records: int
    rows: int
    cells: int
    bytes: int
    bad_values: int
    digest_algorithm: str = ALGORITHM
    checksum_algorithm: str = CHECKSUM_ALGORITHM
    ranges: tuple[Range, ...]

    @classmethod
    def of(
        cls,
        delivery: Delivery,
        plan_id: str,
        began: datetime,
        pieces: Sequence[Written],
        records: int,
        files: Sequence[DataFile | None] = (),
    ) -> Self:
        """`files`, if any, has one entry for each piece."""
        manifest = cls(
            id=plan_id,
            table=delivery.table,
            mode=delivery.mode,
            columns=delivery.columns,
            partition=delivery.partition,
            window=delivery.window,
            keys=delivery.keys,
            settings=delivery.settings,
            origin=delivery.origin,
            read_began=began,
            read_ended=datetime.now(UTC),
            records=records,
            rows=sum(piece.rows for piece in pieces),
            cells=sum(piece.cells for piece in pieces),
            bytes=sum(piece.bytes for piece in pieces),
            bad_values=sum(piece.bad_values for piece in pieces),
            ranges=tuple(
                Range(keys=it.keys, rows=it.rows, cells=it.cells, bytes=it.bytes, digest=it.digest, file=file)
                for it, file in zip(pieces, files or [None] * len(pieces), strict=True)
            ),
        )
        # Through JSON, so that its settings compare equal to those of a stored manifest.
        return cls.load(manifest.dump(), "The new manifest")

    @property
    def files(self) -> list[DataFile]:
        return [item.file for item in self.ranges if item.file]


class Entry(Model):
    """An empty file in the index. Its name says it all, so that one listing finds overlaps and gaps."""

    window: TimeRange
    partition: Partition

    @property
    def name(self) -> str:
        return "/".join(filter(None, (f"{self.window.start}-{self.window.end}", self.partition, "entry")))


def missing_before(window: TimeRange, index: Iterable[Entry]) -> list[TimeRange]:
    """The gaps between the first published window and `window`."""
    windows = [entry.window for entry in index if entry.window != ALL_TIME]
    return gaps(windows, TimeRange(min((it.start for it in windows), default=window.start), window.start))


def read_index(dataset: Folder) -> list[Entry]:
    matches = filter(None, map(_ENTRY.fullmatch, dataset.child(INDEX).list()))
    return [Entry(window=TimeRange(int(match[1]), int(match[2])), partition=match[3] or "") for match in matches]


def read_manifest(dataset: Folder, partition: str) -> Manifest | None:
    folder = dataset.child(partition)
    manifest = Manifest.read(folder, MANIFEST)
    if manifest and manifest.partition != partition:
        raise DataError(
            f"{folder.uri_of(MANIFEST)} was written for partition '{manifest.partition}'. "
            "Move that folder back, or export to another place."
        )
    return manifest
