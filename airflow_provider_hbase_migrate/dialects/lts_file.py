"""A file of LTS job lines as one job, for the command line."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pydantic import Field

from airflow_provider_hbase_migrate.dialects.arguments import build_spec
from airflow_provider_hbase_migrate.dialects.files import read_text
from airflow_provider_hbase_migrate.dialects.lts import parse_lines
from airflow_provider_hbase_migrate.dialects.windows import Planned
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from airflow_provider_hbase_migrate.jobs.spec import Report, Spec

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.run import Run


class LtsFileSpec(Spec):
    file: str = Field(description="File with one line for each table.")
    destination: str = Field(description="maxcompute://project, or the URI of a folder.")
    hbase_conn_id: str = Field("hbase_default", description="Connection of the HBase cluster.")
    storage_conn_id: str | None = Field(None, description="Connection of the destination.")
    timezone: str | None = Field(None, description="Zone of startTs and endTs.")
    replace: bool = Field(False, description="Replace data that other jobs wrote to the targets.")
    dry_run: bool = Field(False, description="Make the checks and report the sizes, but change nothing.")

    def execute(self, run: "Run") -> Report:
        """Each target's report. Every line is checked before the first is run."""
        shared, now = self.model_dump(exclude={"file", "destination"}), Planned(datetime.now(UTC))
        exports = {
            line.target: build_spec(ExportSpec, shared | line.export_arguments(self.destination, self.timezone), now)
            for line in parse_lines(read_text(self.file), self.file)
        }
        return {target: export.execute(run) for target, export in exports.items()}
