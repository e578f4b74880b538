"""`hbase-migrate records`: list a location's backup records, and check that they would restore."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from airflow_provider_hbase_migrate.cli.connections import find_connection
from airflow_provider_hbase_migrate.cli.outcome import json_option, show_report, table_lines
from airflow_provider_hbase_migrate.errors import DataError, NotFoundError
from airflow_provider_hbase_migrate.stop import Stop

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.backup.catalog import Catalog

_COLUMNS = ("plan_id", "record_id", "kind", "as_of", "rows", "bytes", "stored_bytes", "tables", "state")

_location = click.option("--location", required=True, help="URI of the folder that holds the plans.")
_connection = click.option("--storage-conn-id", help="Connection for the object storage.")


@click.group()
def records() -> None:
    """List backup records, and check that they would restore."""


@records.command("list")
@_location
@click.option("--plan-id", help="Only this plan.  [default: all]")
@_connection
@json_option
def list_records(location: str, plan_id: str | None, storage_conn_id: str | None, as_json: bool) -> None:
    """List the finished records, oldest first, with the gaps in their chains."""
    rows = [row for catalog in _catalogs(location, plan_id, storage_conn_id) for row in _rows(catalog)]
    if as_json:
        click.echo(json.dumps(rows))
    elif not rows:
        raise NotFoundError(f"{location} holds no finished record{f' of plan {plan_id!r}' if plan_id else ''}.")
    else:
        click.echo("\n".join(table_lines(_COLUMNS, rows)))


@records.command()
@_location
@click.option("--plan-id", required=True, help="Name of the plan.")
@click.option("--record-id", help="The record to check, with those that it builds on.  [default: the latest]")
@click.option("--deep", is_flag=True, help="Also decode every cell, and compare the digests of what was read.")
@_connection
@json_option
def check(
    location: str, plan_id: str, record_id: str | None, deep: bool, storage_conn_id: str | None, as_json: bool
) -> None:
    """Check a record's chain for gaps, and its files against their checksums."""
    from airflow_provider_hbase_migrate.storage.windows import window_text

    [catalog] = _catalogs(location, plan_id, storage_conn_id)
    record = catalog.choose(record_id)
    chains = [catalog.chain_of(record, table) for table in record.table_names]
    links = [link for chain in chains for link in chain.links]
    problems = [f"The chain of {chain.table.name} lacks {window_text(gap)}." for chain in chains for gap in chain.gaps]
    problems += (problem for link in links for problem in link.problems(digests=deep))
    report = {
        "plan_id": plan_id,
        "record_id": record.record_id,
        "chain": list(dict.fromkeys(link.record.record_id for link in links)),
        "files": sum(len(link.entry.files) for link in links),
        "problems": problems,
    }
    show_report(report, as_json)
    if problems:
        raise DataError(f"Record {record.record_id} would not restore.")


def _catalogs(location: str, plan_id: str | None, conn_id: str | None) -> list["Catalog"]:
    from airflow_provider_hbase_migrate.jobs.backup.catalog import Catalog, named_folders
    from airflow_provider_hbase_migrate.storage.folder import open_folder

    stop = Stop()
    click.get_current_context().call_on_close(stop.set)
    folder = open_folder(location, find_connection(conn_id) if conn_id else None, stop)
    return [Catalog(folder, name) for name in (named_folders(folder) if plan_id is None else [plan_id])]


def _rows(catalog: "Catalog") -> Iterator[dict[str, Any]]:
    from airflow_provider_hbase_migrate.storage.windows import window_text

    for record in catalog.records:
        gaps = sorted({gap for table in record.table_names for gap in catalog.chain_of(record, table).gaps})
        state = f"lacks {', '.join(map(window_text, gaps))}" if gaps else "no gap"
        yield {"plan_id": catalog.plan_id, **record.summary(), "state": state}
    for record_id, error in sorted(catalog.unreadable.items()):
        yield {"plan_id": catalog.plan_id, "record_id": record_id, "state": str(error)}
