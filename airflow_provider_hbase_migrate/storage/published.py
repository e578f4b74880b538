"""A destination's records of what it holds."""

from collections.abc import Callable
from typing import Protocol

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.folder import Folder, open_folder
from airflow_provider_hbase_migrate.storage.manifest import (
    OWNER,
    SUCCESS,
    Entry,
    Manifest,
    Owner,
    read_index,
    read_manifest,
)
from airflow_provider_hbase_migrate.storage.maxcompute_names import is_maxcompute, locate


class Published(Protocol):
    uri: str

    def uri_of(self, partition: str) -> str: ...

    def owner(self) -> Owner | None: ...

    def index(self) -> list[Entry]:
        """It still lists the partitions that were deleted by hand."""

    def manifest(self, partition: str) -> Manifest | None: ...


class InFolder:
    def __init__(self, folder: Folder) -> None:
        self.uri, self._folder = folder.uri, folder

    def uri_of(self, partition: str) -> str:
        return self._folder.uri_of(partition)

    def owner(self) -> Owner | None:
        return Owner.read(self._folder, OWNER)

    def index(self) -> list[Entry]:
        return read_index(self._folder)

    def manifest(self, partition: str) -> Manifest | None:
        return read_manifest(self._folder, partition)


class _FinishedInFolder(InFolder):
    def manifest(self, partition: str) -> Manifest | None:
        return None if self._folder.child(partition).read(SUCCESS) is None else super().manifest(partition)


def open_published(uri: str, conn_id: str | None, connection: Callable[[str], Connection], stop: Stop) -> Published:
    """As readers see it: a partition has no manifest while it is being committed."""
    if not is_maxcompute(uri):
        return _FinishedInFolder(open_folder(uri, connection(conn_id) if conn_id else None, stop))
    from airflow_provider_hbase_migrate.storage.maxcompute_client import Project
    from airflow_provider_hbase_migrate.storage.maxcompute_ledger import Ledger

    project_name, name = locate(uri, "")
    project = Project(project_name, connection(conn_id or "maxcompute_default"), stop)
    return Ledger(project, name, project.find(lambda: project.odps.get_table(name)))
