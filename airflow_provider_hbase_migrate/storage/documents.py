"""The JSON files that describe data: manifests, journals and notes."""

import json
from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import Field

from airflow_provider_hbase_migrate.cells.ranges import KeyRange
from airflow_provider_hbase_migrate.errors import UnsupportedError
from airflow_provider_hbase_migrate.model import Model
from airflow_provider_hbase_migrate.storage.folder import Folder, Pending

MANIFEST = "_manifest.json"
BOOKKEEPING = "_hbase_migrate"
DATA_FILE_PATTERN = r"^part-[\w-]+\.parquet$"

Identifier = Annotated[str, Field(pattern=r"^[\w-]+$")]
DataFileName = Annotated[str, Field(pattern=DATA_FILE_PATTERN)]
"""Has no folder in it, so that a manifest can name only data files beside it."""


class Document(Model):
    format: Literal[1] = 1

    @classmethod
    def read(cls, folder: Folder, name: str) -> Self | None:
        if (data := folder.read(name)) is None:
            return None
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            if (version := json.loads(data)["format"]) > 1:
                raise UnsupportedError(f"{folder.uri_of(name)} has format {version}. Upgrade the provider to use it.")
        return cls.load(data, folder.uri_of(name))


class DataFile(Model):
    name: DataFileName
    size: int
    checksum: str
    records: int

    @classmethod
    def of(cls, pending: Pending, records: int) -> Self:
        return cls(name=pending.name, size=pending.size, checksum=pending.checksum, records=records)


class Range(Model):
    """What was read for one key range, and the file that holds it unless it gave no record."""

    keys: KeyRange
    rows: int
    cells: int
    bytes: int
    digest: str
    file: DataFile | None = None


def data_file_prefix(plan_id: str) -> str:
    return f"part-{plan_id}-"
