"""`hbase-migrate windows`: the windows that an export lacks, and the backfills that fill them."""

import json
import shlex
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from airflow_provider_hbase_migrate.cli.connections import find_connection
from airflow_provider_hbase_migrate.errors import NotFoundError
from airflow_provider_hbase_migrate.stop import Stop

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.storage.folder import Folder


@click.command()
@click.argument("destination")
@click.option("--storage-conn-id", help="Connection for the object storage.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def windows(destination: str, storage_conn_id: str | None, as_json: bool) -> None:
    """List the windows that the export at DESTINATION lacks, and the commands that fill them."""
    from airflow_provider_hbase_migrate.storage.folder import open_folder

    report = _survey(open_folder(destination, find_connection(storage_conn_id) if storage_conn_id else None, Stop()))
    click.echo(json.dumps(report) if as_json else "\n".join(_lines(report)))


def _survey(dataset: "Folder") -> dict[str, Any]:
    from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, TimeRange, time_text
    from airflow_provider_hbase_migrate.storage.manifest import read_index, read_manifest
    from airflow_provider_hbase_migrate.storage.windows import gaps

    index = [entry for entry in read_index(dataset) if entry.window.end != ALL_TIME.end]
    if not index:
        raise NotFoundError(f"{dataset.uri} holds no export of a window.")
    starting = {entry.window.start: entry.partition for entry in index}
    ending = {entry.window.end: entry.partition for entry in index}
    span = TimeRange(min(starting), max(ending))

    def origin(partition: str) -> dict[str, str]:
        manifest = read_manifest(dataset, partition)
        return manifest.origin if manifest else {}

    missing = [
        {
            "start": time_text(gap.start),
            "end": time_text(gap.end),
            "command": _backfill(origin(ending[gap.start]), origin(starting[gap.end])),
        }
        for gap in gaps((entry.window for entry in index), span)
    ]
    last = origin(ending[span.end])
    now = last | {"logical_date": datetime.now(UTC).isoformat(timespec="seconds")}
    bounds = {"start": time_text(span.start), "end": time_text(span.end)}
    return {"published": len(index), **bounds, "missing": missing, "catch_up": _backfill(last, now)}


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
    for gap in report["missing"]:
        by_hand = f"Export it with start_time={gap['start']} and end_time={gap['end']}, one window at a time."
        yield f"\nMissing: [{gap['start']}, {gap['end']})\n  {gap['command'] or by_hand}"
    if report["catch_up"]:
        yield f"\nIf runs have been missed since the last window:\n  {report['catch_up']}"
