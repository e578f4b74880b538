"""What a backup has made before its manifest exists, and how that is removed if it never will."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.schema import TableName, split_name, table_name
from airflow_provider_hbase_migrate.jobs.backup.catalog import Catalog
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupId
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.storage import workspace
from airflow_provider_hbase_migrate.storage.documents import Identifier, data_file_prefix
from airflow_provider_hbase_migrate.storage.workspace import Note, Workspace, tidying

log = logging.getLogger(__name__)

# Shorter than for files: a clone holds regions open and keeps compacted files on the cluster's disks.
CLONES_ABANDONED_AFTER = timedelta(hours=6)


class Attempt(Note):
    record_id: BackupId
    replaces: Identifier | None = None
    """The attempt whose files the record had until now."""
    cluster: str
    cloned: tuple[TableName, ...] = ()

    def snapshot(self, table: str) -> str:
        return f"hbase_migrate_{self.id}_{self.cloned.index(table)}"

    def clone(self, table: str) -> str:
        return table_name(f"{split_name(table)[0]}:{self.snapshot(table)}")

    def is_stale(self, idle: timedelta) -> bool:
        return idle > (CLONES_ABANDONED_AFTER if self.cloned else workspace.ABANDONED_AFTER)


class Attempts:
    def __init__(self, catalog: Catalog, cluster: Cluster) -> None:
        self.workspace = Workspace(catalog.folder, Attempt)
        self._catalog, self._cluster = catalog, cluster

    def begin(self, attempt: Attempt) -> int | None:
        """Gives the time of its snapshots. The note comes first, so that a later run finds all that exists."""
        others = self.workspace.notes()
        self._sweep(other for other, idle in others if other.record_id != attempt.record_id and other.is_stale(idle))
        self.workspace.drop_old_checkpoints()
        self.workspace.keep(attempt)
        for table in attempt.cloned:
            self._cluster.take_snapshot(table, attempt.snapshot(table))
        frozen_at = now_ms() if attempt.cloned else None
        for table in attempt.cloned:
            self._cluster.clone_snapshot(attempt.snapshot(table), attempt.clone(table))
        # Only now: HBase goes on with a killed attempt's snapshot, and takes those of one table in turn.
        self._sweep(other for other, _ in others if other.record_id == attempt.record_id)
        return frozen_at

    def is_intact(self, attempt: Attempt) -> bool:
        return self.workspace.has(attempt) and all(self._cluster.find(attempt.clone(name)) for name in attempt.cloned)

    def end(self, attempt: Attempt) -> None:
        self._remove(attempt)
        self.workspace.forget(attempt)

    def abandon(self, attempt: Attempt) -> None:
        """HBase may still be making a missing snapshot or clone. The note then stays, for a later run to act on."""
        (self.end if self.is_intact(attempt) else self._remove)(attempt)

    def _remove(self, attempt: Attempt) -> None:
        """Remove its clones, and those of its files that the record's manifest does not list."""
        for table in attempt.cloned:
            self._cluster.drop_table(attempt.clone(table))
            self._cluster.delete_snapshot(attempt.snapshot(table))
        record = self._catalog.find(attempt.record_id)
        listed = {file.name for entry in record.tables for file in entry.files} if record else set()
        prefixes = tuple(map(data_file_prefix, filter(None, (attempt.id, attempt.replaces))))
        folder = self._catalog.folder.child(attempt.record_id)
        files = ((path, path.rpartition("/")[2]) for path in folder.list())
        with tidying():
            folder.delete([path for path, name in files if name.startswith(prefixes) and name not in listed])
            folder.abort_unfinished()

    def _sweep(self, abandoned: Iterable[Attempt]) -> None:
        for attempt in filter(self._can_reach, abandoned):
            log.info("Removing what an abandoned attempt at record %s left.", attempt.record_id)
            with tidying():
                self.end(attempt)

    def _can_reach(self, attempt: Attempt) -> bool:
        cluster = self._cluster
        return not attempt.cloned or (cluster.abilities.snapshots and cluster.identity() == attempt.cluster)
