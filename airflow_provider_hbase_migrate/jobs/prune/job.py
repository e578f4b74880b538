"""Deletes the records of a plan that are neither wanted nor needed."""

import logging
import math

from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.jobs.backup.catalog import Catalog
from airflow_provider_hbase_migrate.jobs.backup.records import Record, table_folder
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.jobs.prune.spec import PruneSpec
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.storage.documents import BOOKKEEPING, MANIFEST

log = logging.getLogger(__name__)

_MOST_IDS_REPORTED = 100


def prune(spec: PruneSpec, run: Run) -> Report:
    began = now_ms()
    catalog = Catalog(run.folder(spec.location, spec.storage_conn_id), spec.plan_id)
    for error in catalog.unreadable.values():
        raise DataError(f"Nothing is pruned, since an unreadable record may need any other. {error}")
    catalog.choose()
    wanted = _wanted(catalog.records, spec, began)
    chains = (catalog.chain_of(record, table) for record in wanted for table in record.table_names)
    kept = {link.record.record_id for chain in chains for link in (chain.head, *chain.links)}
    fulls = [record for record in wanted if record.is_full]
    kept |= {record.record_id for record in catalog.records if any(_continues(record, full) for full in fulls)}
    doomed = [record for record in catalog.records if record.record_id not in kept]
    if not spec.dry_run:
        _delete(catalog, doomed)
    return {
        "plan_id": spec.plan_id,
        "dry_run": spec.dry_run,
        "deleted": len(doomed),
        "deleted_records": [record.record_id for record in doomed][-_MOST_IDS_REPORTED:],
        "freed_bytes": sum(record.summary()["stored_bytes"] for record in doomed),
        "kept": len(kept),
        "kept_for_chains": len(kept) - len(wanted),
        "seconds": (now_ms() - began) / 1000,
    }


def _wanted(records: list[Record], spec: PruneSpec, now: int) -> list[Record]:
    """By age or by count, and always the newest, so that a stalled plan never empties itself."""
    oldest = now - spec.keep_for.total_seconds() * 1000 if spec.keep_for else math.inf
    wanted = {record.record_id for record in records if record.as_of >= oldest}
    series: dict[object, list[str]] = {}
    for record in records:
        for table in record.table_names:
            # A record of another table, cluster or selection is no replacement for this one.
            what = (table, record.conn_id, record.keys, frozenset(record.families)) if spec.per_table else None
            ids = series.setdefault(what, [])
            if ids[-1:] != [record.record_id]:
                ids.append(record.record_id)
    wanted.update(record_id for ids in series.values() for record_id in ids[-(spec.keep_last or 1) :])
    return [record for record in records if record.record_id in wanted]


def _continues(record: Record, full: Record) -> bool:
    """Its window ended while `full` was read. It counts as the older of the two, but the next record will need it."""
    ended_meanwhile = not record.is_full and full.span.end < record.span.end <= full.as_of
    return ended_meanwhile and not set(record.table_names).isdisjoint(full.table_names)


def _delete(catalog: Catalog, records: list[Record]) -> None:
    """A manifest is moved aside before its files go: no damaged record is ever listed, and a retry finishes."""
    aside = catalog.folder.child(f"{BOOKKEEPING}/pruned")
    for record in reversed(records):  # newest first, so that what is left at any moment still restores
        log.info("Deleting record %s.", record.record_id)
        aside.write(f"{record.record_id}.json", record.dump())
        catalog.folder.child(record.record_id).delete([MANIFEST])
    for name in aside.list():
        if (gone := Record.read(aside, name)) is None:
            continue
        present = catalog.find(gone.record_id)
        if present is None or present.attempt != gone.attempt:
            for entry in gone.tables:
                table_folder(catalog.folder, gone.record_id, entry.table.name).delete(it.name for it in entry.files)
        aside.delete([name])
