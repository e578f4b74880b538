"""`hbase-migrate inspect`: what a table holds, and how to export it."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

import click

from airflow_provider_hbase_migrate.cli.connections import find_connection
from airflow_provider_hbase_migrate.cli.outcome import json_option, table_lines


@click.command()
@click.argument("table")
@click.option("--hbase-conn-id", default="hbase_default", show_default=True, help="Connection of the HBase cluster.")
@click.option("--rows", default=2000, type=click.IntRange(1, 100_000), show_default=True, help="Most rows to sample.")
@json_option
def inspect(table: str, hbase_conn_id: str, rows: int, as_json: bool) -> None:
    """Sample TABLE and show its size, families and columns, with their likely types."""
    from airflow_provider_hbase_migrate.hbase.schema import table_name
    from airflow_provider_hbase_migrate.jobs.inspect.report import inspect_table
    from airflow_provider_hbase_migrate.jobs.run import Run

    with Run("inspect", find_connection) as run:
        report = inspect_table(run.cluster(hbase_conn_id), table_name(table), rows)
    click.echo(json.dumps(report) if as_json else "\n".join(_lines(report)))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    sample, times, widest = report["sample"], report["timestamps"], report["widest_row"]
    about = "" if sample["whole_table"] else "about "
    yield f"Table        {report['table']}"
    yield f"Regions      {report['regions']:,}, holding {_amount(report['estimated_bytes'], 'about ', 'bytes')}"
    yield f"Rows         {_amount(report['estimated_rows'], about, 'rows')}"
    yield f"Billed size  {_amount(report['billed_bytes'], about, 'bytes')} of uncompressed key-values"
    yield f"Sample       {sample['rows']:,} rows, {sample['cells']:,} cells" + ": all" * sample["whole_table"]
    if about and report["estimated_rows"] is not None:
        yield "             The totals are rough. They are exact once --rows covers the whole table."
    if widest:
        yield f"Widest row   '{widest['key']}': {widest['cells']:,} cells, {widest['bytes']:,} bytes"
        yield f"Timestamps   {times['oldest']} to {times['newest']}"
    if odd := times["not_clock_times"]:
        yield f"             {odd:,} are not clock times in milliseconds, such as {times['example']}."
        yield "             No daily window reads those cells; a job without a window does."
    for family in report["families"]:
        ttl = f"{family['ttl_seconds']:,} s" if family["ttl_seconds"] else "none"
        yield f"\nFamily {family['name']}: VERSIONS {family['versions']:,}, TTL {ttl}"
        yield textwrap.fill(family["backfill"], 100, initial_indent="  ", subsequent_indent="  ")
    if columns := report["columns"]:
        yield ""
        yield from table_lines(("column", "type", "cells", "example"), columns)
        if report["distinct_columns"] > len(columns):
            yield f"These are the commonest of {report['distinct_columns']:,} columns. mode='kv' exports them all."
        yield "\nThe types are guesses from the sample. Check them, then give HBaseExportOperator:\n\ncolumns=["
        yield from (f"    {json.dumps(column['export_as'], ensure_ascii=False)}," for column in columns)
        yield "]"


def _amount(number: int | None, about: str, unit: str) -> str:
    return f"an unknown number of {unit}" if number is None else f"{about}{number:,} {unit}"
