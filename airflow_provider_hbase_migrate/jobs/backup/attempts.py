"""What a backup has made before its manifest exists, and how that is removed if it never will."""

import logging
from datetime import timedelta

from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.schema import TableName, split_name, table_name
from airflow_provider_hbase_migrate.jobs.backup.catalog import Catalog
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupId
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


class Attempts:
    def __init__(self, catalog: Catalog, cluster: Cluster) -> None:
        self.workspace = Workspace(catalog.folder, Attempt)
        self._catalog, self._cluster = catalog, cluster

    def begin(self, attempt: Attempt) -> None:
        """The note comes first, so that nothing exists which a later run would not find."""
        self._sweep(attempt.record_id)
        self.workspace.keep(attempt)
        for table in attempt.cloned:
            self._cluster.take_snapshot(table, attempt.snapshot(table))

    def make_clones(self, attempt: Attempt) -> None:
        for table in attempt.cloned:
            self._cluster.clone_snapshot(attempt.snapshot(table), attempt.clone(table))

    def is_intact(self, attempt: Attempt) -> bool:
        return self.workspace.has(attempt) and all(self._cluster.find(attempt.clone(name)) for name in attempt.cloned)

    def end(self, attempt: Attempt) -> None:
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
        self.workspace.forget(attempt)

    def _sweep(self, record_id: str) -> None:
        for attempt, idle in self.workspace.notes():
            limit = CLONES_ABANDONED_AFTER if attempt.cloned else workspace.ABANDONED_AFTER
            if (attempt.record_id == record_id or idle > limit) and self._can_reach(attempt):
                log.info("Removing what an abandoned attempt at record %s left.", attempt.record_id)
                with tidying():
                    self.end(attempt)
        self.workspace.drop_old_checkpoints()

    def _can_reach(self, attempt: Attempt) -> bool:
        cluster = self._cluster
        return not attempt.cloned or (cluster.abilities.snapshots and cluster.identity() == attempt.cluster)
