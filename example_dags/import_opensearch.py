"""Each day, import the events of the day before from OpenSearch or Elasticsearch."""

from datetime import UTC, datetime

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import OpenSearchToHBaseOperator

with DAG(
    "import_opensearch",
    schedule="@daily",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    params={"table": "shop:events"},
    doc_md=__doc__,
):
    OpenSearchToHBaseOperator(
        task_id="import_events",
        opensearch_conn_id="opensearch_default",
        index="events",
        incremental=True,
        window_field="at",
        table="{{ params.table }}",
        row_key="_id",
        columns=["d:kind|string", "d:amount|double"],
    )
