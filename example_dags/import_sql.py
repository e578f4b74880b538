"""Each day, import the orders that changed the day before from PostgreSQL or MySQL."""

from datetime import UTC, datetime

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import SqlToHBaseOperator

with DAG(
    "import_sql",
    schedule="@daily",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    params={"table": "shop:orders"},
    doc_md=__doc__,
):
    SqlToHBaseOperator(
        task_id="import_orders",
        sql_conn_id="shop_db",
        sql="""
            SELECT id, status, total, updated FROM orders
            WHERE updated >= %(window_start)s AND updated < %(window_end)s
        """,
        incremental=True,
        table="{{ params.table }}",
        row_key=["'order#'", "id|long"],
        columns=["d:status|string", "d:total|decimal(19,2)"],
        version_column="updated",
        source_timezone="UTC",
        nulls="delete",
    )
