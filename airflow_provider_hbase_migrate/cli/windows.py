"""`hbase-migrate windows`: the windows that an export lacks, and the backfills that fill them."""

import json
import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME, TimeRange, time_text
from airflow_provider_hbase_migrate.cli.connections import find_connection
from airflow_provider_hbase_migrate.cli.outcome import json_option
from airflow_provider_hbase_migrate.errors import NotFoundError
from airflow_provider_hbase_migrate.stop import Stop

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.storage.manifest import Entry
    from airflow_provider_hbase_migrate.storage.published import Published

_AT_ONCE = 16


@click.command()
@click.argument("destination")
@click.option("--storage-conn-id", help="Connection for the destination.")
@json_option
def windows(destination: str, storage_conn_id: str | None, as_json: bool) -> None:
    """List the windows that the export at DESTINATION lacks, and the commands that fill them."""
    from airflow_provider_hbase_migrate.storage.published import open_published

    report = _survey(open_published(destination, storage_conn_id, find_connection, Stop()))
    click.echo(json.dumps(report) if as_json else "\n".join(_lines(report)))


def _survey(dataset: "Published") -> dict[str, Any]:
    from airflow_provider_hbase_migrate.storage.windows import gaps

    origins = _origins(dataset)
    if not origins:
        raise NotFoundError(f"{dataset.uri} holds no export of a window.")
    starting = {window.start: origin for window, origin in origins.items()}
    ending = {window.end: origin for window, origin in origins.items()}
    span = TimeRange(min(starting), max(ending))
    missing = [
        {
            "start": time_text(gap.start),
            "end": time_text(gap.end),
            "command": _backfill(ending[gap.start], starting[gap.end]),
        }
        for gap in gaps(origins, span)
    ]
    last = ending[span.end]
    now = last | {"logical_date": datetime.now(UTC).isoformat(timespec="seconds")}
    bounds = {"start": time_text(span.start), "end": time_text(span.end)}
    return {"published": len(origins), **bounds, "missing": missing, "catch_up": _backfill(last, now)}


def _origins(dataset: "Published") -> dict[TimeRange, dict[str, str]]:
    """The windows whose partitions are still there and whole, each with the DAG run that wrote it."""

    def origin(entry: "Entry") -> dict[str, str] | None:
        manifest = dataset.manifest(entry.partition)
        return manifest.origin if manifest and manifest.window == entry.window else None

    index = [entry for entry in dataset.index() if entry.window.end != END_OF_TIME]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        found = zip(index, pool.map(origin, index), strict=True)
        return {entry.window: run for entry, run in found if run is not None}


def _backfill(before: dict[str, str], after: dict[str, str]) -> str | None:
    """The runs between those that wrote the gap's neighbours: right whatever the schedule, zone and lag."""
    if not ("logical_date" in before and "logical_date" in after and before.get("dag_id") == after.get("dag_id")):
        return None
    first = datetime.fromisoformat(before["logical_date"]) + timedelta(seconds=1)
    last = datetime.fromisoformat(after["logical_date"]) - timedelta(seconds=1)
    dates = ["--from-date", first.isoformat(), "--to-date", last.isoformat()]
    command = ["airflow", "backfill", "create", "--dag-id", before["dag_id"], *dates]
    return shlex.join([*command, "--reprocess-behavior", "completed"]) if first <= last else None


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield f"{report['published']:,} windows are published, from {report['start']} to {report['end']}."
    if not report["missing"]:
        yield "None is missing between them."
    by_hand = "Export it one window at a time: add start_time and end_time to the export's usual arguments."
    for gap in report["missing"]:
        yield f"\nMissing: [{gap['start']}, {gap['end']})\n  {gap['command'] or by_hand}"
    if report["catch_up"]:
        yield f"\nIf runs have been missed since the last window:\n  {report['catch_up']}"
