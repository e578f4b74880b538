"""The subcommands. None is imported until it is used."""

from pkgutil import resolve_name
from typing import Any

import click

from airflow_provider_hbase_migrate import __version__
from airflow_provider_hbase_migrate.cli.outcome import Failure
from airflow_provider_hbase_migrate.errors import MigrateError

# Name: (a job's spec or a click command, its line in --help).
COMMANDS = {
    "copy": ("jobs.copy.spec:CopySpec", "Copy a table to another cluster or name, within a rate limit."),
    "sync": ("jobs.sync.spec:SyncSpec", "Keep a copy current until a given time, then reconcile it."),
    "verify": ("jobs.verify.spec:VerifySpec", "Compare a table with its source, and repair it on request."),
    "backup": ("jobs.backup.spec:BackupSpec", "Back tables up into one record of a plan."),
    "demo": ("cli.demo:demo", "Backfill three days of exports through Airflow, on a real HBase."),
    "prune": ("jobs.prune.spec:PruneSpec", "Delete a plan's old backup records."),
    "records": ("cli.records:records", "List backup records, and check that they would restore."),
    "export": ("jobs.export.spec:ExportSpec", "Export a table, or a window of it, to Parquet or MaxCompute."),
    "load": ("jobs.load.spec:LoadSpec", "Load Parquet files, our own exports among them, into a table."),
    "restore": ("jobs.restore.spec:RestoreSpec", "Restore tables from a backup, by bulk load or through the API."),
    "lts": ("dialects.lts_file:LtsFileSpec", "Run a file of LTS job lines, as exports."),
    "inspect": ("cli.inspect:inspect", "Sample a table: its size, families, and columns with their likely types."),
    "windows": ("cli.windows:windows", "List an export's missing windows, and the backfills that fill them."),
    "datax": ("cli.datax:datax", "Run a DataX job file that writes to HBase."),
    "sandbox": ("sandbox.command:sandbox", "Run a real HBase and an S3 server on this machine."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        path, summary = COMMANDS[cmd_name]
        target = resolve_name(f"airflow_provider_hbase_migrate.{path}")
        if isinstance(target, click.Command):
            return target
        from airflow_provider_hbase_migrate.cli.jobs import job_command

        return job_command(cmd_name, target, summary)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, COMMANDS[name][1]) for name in self.list_commands(ctx)])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MigrateError as error:
            raise Failure(error) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__)
def main() -> None:
    """Back up, restore, copy and export HBase tables.

    Connections are Airflow's: AIRFLOW_CONN_<ID> variables, a secrets backend or its database.
    """
