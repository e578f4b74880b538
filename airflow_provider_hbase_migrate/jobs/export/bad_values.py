"""Values that do not fit their type: they fail the export, or are set aside with their bytes."""

import json
import threading

from airflow_provider_hbase_migrate.cells.block import CellType
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.cells.types import expectation
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.jobs.export.records import Misfit
from airflow_provider_hbase_migrate.storage.folder import Folder, Upload

_SHOWN_BYTES = 64
_ARGUMENTS = {"row key": "key_type", "qualifier": "qualifier_type", "value": "the type"}


class Allowance:
    """How many cells may be set aside, shared by the channels of one process."""

    def __init__(self, table: str, limit: int) -> None:
        self._table, self._limit = table, limit
        self._used = 0
        self._lock = threading.Lock()

    def take(self, misfit: Misfit) -> None:
        with self._lock:
            self._used += len(misfit.cells)
            if self._used > self._limit:
                raise DataError(f"{self._explain(misfit)} {self._remedy(_ARGUMENTS[misfit.part])}")

    def check_total(self, count: int) -> None:
        """Other shards and earlier attempts count too."""
        if count > self._limit:
            raise DataError(f"{count:,} cells of {self._table} do not fit their types. {self._remedy('the types')}")

    def _explain(self, misfit: Misfit) -> str:
        row, family, qualifier, timestamp, _, value = misfit.cells[:1].tuples()[0]
        data = {"row key": row, "qualifier": qualifier, "value": value}[misfit.part]
        shown = data[:_SHOWN_BYTES].hex() + "..." * (len(data) > _SHOWN_BYTES)
        return (
            f"Row '{escape(row)}', column '{escape(family)}:{escape(qualifier)}' of {self._table} "
            f"at {timestamp}: the {misfit.part} ({len(data):,} byte{'s' * (len(data) != 1)}, hex '{shown}') "
            f"does not fit {misfit.type}, which is {expectation(misfit.type)}."
        )

    def _remedy(self, argument: str) -> str:
        if self._limit:
            return f"More than max_bad_values={self._limit} do not fit. Change {argument}, or raise that limit."
        return f"Change {argument}, or set max_bad_values to put such cells aside and go on."


class BadValueFile:
    """JSON Lines, so that no search for *.parquet finds it. It exists only if a cell is added."""

    def __init__(self, folder: Folder, name: str) -> None:
        self.count = 0
        self._folder, self._name = folder, name
        self._upload: Upload | None = None

    def add(self, misfit: Misfit) -> None:
        self._upload = self._upload or self._folder.upload(self._name)
        for row, family, qualifier, timestamp, kind, value in misfit.cells.tuples():
            record = {
                "rowkey": escape(row),
                "version": timestamp,
                "op": CellType(kind).name,
                "family": escape(family),
                "qualifier": escape(qualifier),
                "value": value.hex(),
                "problem": f"the {misfit.part} does not fit {misfit.type}",
            }
            self._upload.write(f"{json.dumps(record)}\n".encode())
        self.count += len(misfit.cells)

    def finish(self) -> None:
        if self._upload:
            self._folder.complete(self._upload.finish())

    def abort(self) -> None:
        if self._upload:
            self._upload.abort()
