"""Each day, import the customers that changed the day before from MongoDB."""

from datetime import UTC, datetime

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import MongoToHBaseOperator

with DAG(
    "import_mongodb",
    schedule="@daily",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    params={"table": "shop:customers"},
    doc_md=__doc__,
):
    MongoToHBaseOperator(
        task_id="import_customers",
        mongo_conn_id="mongo_default",
        collection="customers",
        query={"active": True},
        incremental=True,
        window_field="updated",
        table="{{ params.table }}",
        row_key="_id",
        columns=["d:name|string", "d:city|string as address.city", "d:credit|decimal(19,2)", "d:tags|string"],
    )
