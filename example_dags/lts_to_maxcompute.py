"""Run LTS job lines unchanged: each becomes a task that exports a table to MaxCompute."""

from datetime import UTC, datetime

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import lts_export_tasks

LINES = """
legacy:orders {"tableMode": "wideTable", "cols": ["d:customer|string", "d:total|decimal"]}
legacy:orders/orders_2026 {"tableMode": "KVTable", "startTs": "20260101000000"}
"""

with DAG("lts_to_maxcompute", schedule=None, start_date=datetime(2025, 1, 1, tzinfo=UTC), doc_md=__doc__):
    lts_export_tasks(
        LINES, destination="maxcompute://lake", storage_conn_id="maxcompute_default", timezone="Asia/Shanghai"
    )
