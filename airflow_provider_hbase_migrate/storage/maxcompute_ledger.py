"""What has been exported to a MaxCompute table. Its manifests are small file resources of the project."""

import hashlib
from functools import cached_property
from typing import Any

from airflow_provider_hbase_migrate.cells.ranges import TimeRange
from airflow_provider_hbase_migrate.storage.manifest import Entry, Manifest, Owner
from airflow_provider_hbase_migrate.storage.maxcompute_client import Project
from airflow_provider_hbase_migrate.storage.maxcompute_schema import partition_spec

_CLAIM = "claimed"


class Ledger:
    """As of its first use. A manifest's comment is its index entry, so that one listing finds overlaps and gaps."""

    def __init__(self, project: Project, name: str, table: Any) -> None:
        self.uri = f"maxcompute://{project.name}/{name}"
        self._project, self._table = project, table
        # A table that is dropped and made again starts with no history.
        identity = table and (table.table_id or table.creation_time)
        self._prefix = f"hbase_migrate_{_short(f'{name.lower()} {identity}')}_"

    def uri_of(self, partition: str) -> str:
        return f"{self.uri}/{partition}".removesuffix("/")

    def owner(self) -> Owner | None:
        name = f"{self._prefix}owner.json"
        return Owner.load(self._read(name), f"Resource {name}") if name in self._comments else None

    def index(self) -> list[Entry]:
        fields = (comment.split(" ") for comment in self._comments.values() if comment[:1].isdigit())
        return [Entry(window=TimeRange(int(start), int(end)), partition="".join(rest)) for start, end, *rest in fields]

    def manifest(self, partition: str) -> Manifest | None:
        name = self._name(partition)
        if self._comments.get(name, _CLAIM) == _CLAIM or self._holder(partition) is None:
            return None
        return Manifest.load(self._read(name), f"Resource {name}")

    def holds_foreign_data(self, partition: str) -> bool:
        holder = None if self._name(partition) in self._comments else self._holder(partition)
        return holder is not None and holder.size != 0

    def claim(self, partition: str) -> None:
        """Before a first commit, so that its data is known to be ours even if the manifest never follows."""
        if self._name(partition) not in self._comments:
            self._write(self._name(partition), b"{}", _CLAIM)

    def record(self, manifest: Manifest, owner: Owner) -> None:
        if owner != self.owner():
            self._write(f"{self._prefix}owner.json", owner.dump(), f"Owner of {self.uri}")
        entry = f"{manifest.window.start} {manifest.window.end} {manifest.partition}".rstrip()
        self._write(self._name(manifest.partition), manifest.dump(), entry)

    def forget(self, partition: str) -> None:
        self._project.call(lambda: self._project.odps.delete_resource(self._name(partition)))

    @cached_property
    def _comments(self) -> dict[str, str]:
        def listed() -> dict[str, str]:
            return {item.name: item.comment or "" for item in self._project.odps.list_resources(prefix=self._prefix)}

        return self._project.call(listed) if self._table else {}

    def _holder(self, partition: str) -> Any:
        if self._table is None or not partition:
            return self._table
        return self._project.find(lambda: self._table.partitions[partition_spec(partition)])

    def _name(self, partition: str) -> str:
        return f"{self._prefix}{_short(partition)}.json"

    def _read(self, name: str) -> bytes:
        return self._project.call(lambda: self._resources.read_resource(self._resources.get(name, "file")).read())

    def _write(self, name: str, data: bytes, comment: str) -> None:
        def write() -> None:
            exists = name in self._resources  # first, since it reloads the comment
            resource = self._resources.get(name, "file")
            resource.comment = comment
            resource.create(overwrite=exists, fileobj=data)

        self._project.call(write)
        self._comments[name] = comment

    @property
    def _resources(self) -> Any:
        return self._project.odps.get_project().resources


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
