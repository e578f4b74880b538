"""A commit, written down before it begins so that any later run can finish it."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from pydantic import model_validator

from airflow_provider_hbase_migrate.errors import NotFoundError
from airflow_provider_hbase_migrate.model import Model
from airflow_provider_hbase_migrate.storage.documents import BOOKKEEPING, MANIFEST, DataFileName, Document
from airflow_provider_hbase_migrate.storage.folder import Folder, Pending
from airflow_provider_hbase_migrate.storage.lease import Lease
from airflow_provider_hbase_migrate.storage.manifest import INDEX, OWNER, SUCCESS, Entry, Manifest, Owner
from airflow_provider_hbase_migrate.storage.partitions import Partition

log = logging.getLogger(__name__)

JOURNAL = f"{BOOKKEEPING}/journal.json"
_AT_ONCE = 8
_DELETES_PER_RENEWAL = 200


class Replaced(Model):
    partition: Partition
    files: tuple[DataFileName, ...]


class Journal(Document):
    """There is at most one, since only the holder of the lease writes it, after finishing the one before."""

    manifest: Manifest
    owner: Owner
    uploads: tuple[Pending, ...]
    replaced: tuple[Replaced, ...]
    stale_entries: tuple[Entry, ...]

    @model_validator(mode="after")
    def _uploads_are_the_manifests(self) -> Self:
        if [upload.name for upload in self.uploads] != [file.name for file in self.manifest.files]:
            raise ValueError("its uploads are not the files of its manifest")
        return self

    def apply(self, dataset: Folder, lease: Lease) -> bool:
        """Safe to repeat. False if an upload has vanished: then what was published before is back."""
        folder = dataset.child(self.manifest.partition)
        for partition in {self.manifest.partition, *(old.partition for old in self.replaced)}:
            lease.renew()
            dataset.child(partition).delete([SUCCESS])
        try:
            self._complete(folder, lease)
        except NotFoundError as error:
            log.warning("A commit is undone. %s", error)
            self._undo(dataset, lease)
            return False
        for old in self.replaced:
            names = old.files if old.partition == self.manifest.partition else (*old.files, MANIFEST)
            delete_files(dataset.child(old.partition), names, lease)
        lease.renew()
        dataset.write(OWNER, self.owner.dump())
        dataset.child(INDEX).delete(entry.name for entry in self.stale_entries)
        dataset.child(INDEX).write(Entry(window=self.manifest.window, partition=self.manifest.partition).name, b"")
        lease.renew()
        folder.write(MANIFEST, self.manifest.dump())
        folder.write(SUCCESS, b"")
        lease.renew()
        dataset.delete([JOURNAL])
        return True

    def _complete(self, folder: Folder, lease: Lease) -> None:
        with ThreadPoolExecutor(_AT_ONCE, "commit") as pool:
            for start in range(0, len(self.uploads), _AT_ONCE):
                lease.renew()
                list(pool.map(folder.complete, self.uploads[start : start + _AT_ONCE]))

    def _undo(self, dataset: Folder, lease: Lease) -> None:
        delete_files(dataset.child(self.manifest.partition), tuple(upload.name for upload in self.uploads), lease)
        for old in self.replaced:
            lease.renew()
            if dataset.child(old.partition).list("part-").keys() >= set(old.files):
                dataset.child(old.partition).write(SUCCESS, b"")
        dataset.delete([JOURNAL])


def delete_files(folder: Folder, names: tuple[str, ...], lease: Lease) -> None:
    for start in range(0, len(names), _DELETES_PER_RENEWAL):
        lease.renew()
        folder.delete(names[start : start + _DELETES_PER_RENEWAL])
