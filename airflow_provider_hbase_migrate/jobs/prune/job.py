"""Deletes the records of a plan that are neither wanted nor needed."""

import logging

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
    kept = _with_their_chains(catalog, wanted)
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
    """By age or by count, and always the newest of each table, so that a stalled plan never empties itself."""
    wanted = {
        it.record_id for it in records if spec.keep_for and now - it.as_of <= spec.keep_for.total_seconds() * 1000
    }
    series: dict[object, list[str]] = {}
    for record in records:
        for table in record.table_names:
            # A record of other keys, families or another cluster is no replacement, so each counts by itself.
            selection = (table, record.conn_id, record.keys, frozenset(record.families))
            series.setdefault(selection, []).append(record.record_id)
            if record.is_full:
                series[*selection, "newest full"] = [record.record_id]
    wanted.update(record_id for ids in series.values() for record_id in ids[-(spec.keep_last or 1) :])
    return [record for record in records if record.record_id in wanted]


def _with_their_chains(catalog: Catalog, wanted: list[Record]) -> set[str]:
    """A record that is kept for another's sake stays listed, so it must stay restorable too."""
    kept, waiting = {record.record_id for record in wanted}, list(wanted)
    while waiting:
        record = waiting.pop()
        for link in (link for table in record.table_names for link in catalog.chain_of(record, table).links):
            if link.record.record_id not in kept:
                kept.add(link.record.record_id)
                waiting.append(link.record)
    return kept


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
