"""What a job read and wrote, worked out once from its spec and its report."""

from dataclasses import dataclass, field

from airflow_provider_hbase_migrate.assets import destination_uri, plan_uri, table_uri
from airflow_provider_hbase_migrate.hooks.sources.datax import DataXSpec
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupSpec
from airflow_provider_hbase_migrate.jobs.copy.spec import PairSpec
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from airflow_provider_hbase_migrate.jobs.load.spec import ImportSpec, LoadSpec
from airflow_provider_hbase_migrate.jobs.restore.spec import RestoreSpec
from airflow_provider_hbase_migrate.jobs.spec import Report, Spec
from airflow_provider_hbase_migrate.jobs.verify.spec import VerifySpec


@dataclass(frozen=True)
class Flow:
    """Asset URIs."""

    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


def flow_of(spec: Spec, report: Report) -> Flow:
    """`report` is empty if the job failed. A dry run has no outputs."""
    flow = _intended(spec, report)
    return Flow(flow.inputs) if getattr(spec, "dry_run", False) else flow


def _intended(spec: Spec, report: Report) -> Flow:
    match spec:
        case ExportSpec():
            return Flow([table_uri(spec.table, spec.hbase_conn_id)], [destination_uri(spec.destination, spec.table)])
        case BackupSpec():
            tables = [table_uri(table, spec.hbase_conn_id) for table in spec.tables]
            return Flow(tables, [plan_uri(spec.location, spec.plan_id)])
        case RestoreSpec():
            tables = [table_uri(table, spec.hbase_conn_id) for table in report.get("tables", ())]
            return Flow([plan_uri(spec.location, spec.plan_id)], tables)
        case VerifySpec():
            backup = spec.location and spec.plan_id and plan_uri(spec.location, spec.plan_id)
            source = backup or table_uri(spec.table, spec.source_conn_id)
            target = table_uri(spec.target, spec.target_conn_id)
            return Flow([source, target], [target] if report.get("written") or report.get("deleted") else [])
        case PairSpec():
            return Flow([table_uri(spec.table, spec.source_conn_id)], [table_uri(spec.target, spec.target_conn_id)])
        case ImportSpec():
            files = [destination_uri(spec.source)] if isinstance(spec, LoadSpec) and spec.source else []
            return Flow(files, [table_uri(spec.table, spec.hbase_conn_id)])
        case DataXSpec() if spec.writer_conn_id and "table" in report:
            return Flow([], [table_uri(report["table"], spec.writer_conn_id)])
    return Flow()
