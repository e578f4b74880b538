"""Import a Tablestore table, with its two primary key columns joined into the row key."""

from datetime import UTC, datetime

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import TablestoreToHBaseOperator

with DAG(
    "import_tablestore",
    schedule=None,
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    params={"table": "shop:carts"},
    doc_md=__doc__,
):
    TablestoreToHBaseOperator(
        task_id="import_carts",
        tablestore_conn_id="tablestore_default",
        source_table="carts",
        table="{{ params.table }}",
        row_key=["shop", "'#'", "id|long"],
        family="d",
    )
