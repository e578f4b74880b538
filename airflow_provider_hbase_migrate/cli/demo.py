"""`hbase-migrate demo`: three days in a shop, exported by the daily-export DAG."""

import json
import signal
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from airflow_provider_hbase_migrate.errors import TransientError

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.sandbox import Sandbox
    from airflow_provider_hbase_migrate.sandbox.airflow import LocalAirflow

DAG_FILE = Path(__file__).with_name("daily_export.py")
_DAG, _TABLE, _BUCKET = "daily_export", "demo:orders", "demo"
_TYPES = {"total": "decimal(19,2)"}
# For each day: the order, and the columns written to it, or None if it is deleted.
_DAYS: list[dict[str, dict[str, str] | None]] = [
    {
        "order-1001": {"customer": "c-17", "status": "placed", "total": "42.50"},
        "order-1002": {"customer": "c-08", "status": "placed", "total": "199.00"},
        "order-1003": {"customer": "c-17", "status": "placed", "total": "7.25"},
    },
    {
        "order-1001": {"status": "shipped"},
        "order-1004": {"customer": "c-31", "status": "placed", "total": "1250.99"},
    },
    {"order-1001": {"status": "delivered"}, "order-1003": None},
]


@click.command()
def demo() -> None:
    """Start HBase, an S3 server and Airflow, backfill three days of exports, and show what each day holds."""
    from airflow_provider_hbase_migrate.sandbox import Sandbox
    from airflow_provider_hbase_migrate.sandbox.airflow import local_airflow

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as cleanup:
        click.echo("Starting HBase and an S3 server. The first time, this downloads them.")
        sandbox = cleanup.enter_context(Sandbox(heap="1g"))
        click.echo("Starting Airflow.")
        home = Path(
            cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hbase-demo-", ignore_cleanup_errors=True))
        )
        backfill_and_show(sandbox, cleanup.enter_context(local_airflow(home, [DAG_FILE], sandbox.environment())))
    click.echo(f"\nEverything has been stopped and removed. The DAG is {DAG_FILE.resolve()}")


def backfill_and_show(sandbox: "Sandbox", airflow: "LocalAirflow") -> None:
    # Ending yesterday, so that no window has to wait for writes in flight.
    yesterday = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=1)
    days = [yesterday - timedelta(days=back) for back in range(len(_DAYS), 0, -1)]
    click.echo(f"Writing three days of orders to the table {_TABLE}.")
    _fill_table(sandbox, days)
    sandbox.create_bucket(_BUCKET)
    click.echo(f"Backfilling the DAG {_DAG}. Each run exports the day before it.")
    runs = airflow.backfill(_DAG, days[1], yesterday)
    if [run["state"] for run in runs] != ["success"] * len(days):
        raise TransientError(f"The backfill failed. The end of its logs:\n{airflow.task_logs(_DAG)[-4000:]}")
    for day in days:
        _show_partition(sandbox, f"orders/dt={day:%Y-%m-%d}/")
    click.echo("\nEach day holds the whole rows that changed on it. Applied in order, the days give the table.")


def _fill_table(sandbox: "Sandbox", days: list[datetime]) -> None:
    import pyarrow as pa

    from airflow_provider_hbase_migrate.cells.block import Cells, CellType
    from airflow_provider_hbase_migrate.cells.columns import ValueType
    from airflow_provider_hbase_migrate.cells.types import encode
    from airflow_provider_hbase_migrate.cli.connections import parse_connection
    from airflow_provider_hbase_migrate.dialects.times import to_milliseconds
    from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint, connect
    from airflow_provider_hbase_migrate.hbase.schema import Family, Table
    from airflow_provider_hbase_migrate.stop import Stop

    cells = []
    for day, orders in zip(days, _DAYS, strict=True):
        for hour, (order, columns) in enumerate(orders.items(), start=9):
            row, at = order.encode(), to_milliseconds(day + timedelta(hours=hour))
            if columns is None:
                cells.append((row, b"d", b"", at, CellType.DeleteFamily, b""))
            for name, text in (columns or {}).items():
                value = encode(pa.array([text]), ValueType.parse(_TYPES.get(name, "string")))[0].as_py()
                cells.append((row, b"d", name.encode(), at, CellType.Put, value))
    # A backfill finds only the cells that HBase still has.
    family = Family(name=b"d", attributes={"VERSIONS": "10", "KEEP_DELETED_CELLS": "TRUE"})
    connection = parse_connection("hbase_default", json.dumps(sandbox.connections["hbase_default"]))
    with connect(Endpoint.of(connection), Stop()) as cluster:
        cluster.create_table(Table(name=_TABLE, families=(family,)))
        cluster.write(_TABLE, Cells.from_tuples(cells))


def _show_partition(sandbox: "Sandbox", prefix: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    from rich.console import Console
    from rich.table import Table

    s3 = sandbox.s3_client()
    keys = [item["Key"] for item in s3.list_objects_v2(Bucket=_BUCKET, Prefix=prefix)["Contents"]]
    files = [s3.get_object(Bucket=_BUCKET, Key=key)["Body"].read() for key in keys if key.endswith(".parquet")]
    records = pa.concat_tables(pq.ParquetFile(pa.BufferReader(file)).read() for file in files)
    table = Table(*records.column_names)
    for record in records.to_pylist():
        table.add_row(*("" if value is None else str(value) for value in record.values()))
    click.echo(f"\ns3://{_BUCKET}/{prefix}")
    Console(width=100).print(table)
