from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from airflow_provider_hbase_migrate.operators.base import JobOperator
from airflow_provider_hbase_migrate.reporting.links import OutputLink


class HBaseExportOperator(JobOperator):
    """Exports an HBase table, or a window of it, as one record for each cell (KV) or each row (wide).

    A rerun replaces its partition, a failed run leaves what was published, and a retry skips finished key ranges.
    """

    spec = ExportSpec
    operator_extra_links = (OutputLink(),)
