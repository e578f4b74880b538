"""`hbase-migrate datax job.json`, which takes its file and variables as datax.py does."""

import shlex
from typing import Any

import click

from airflow_provider_hbase_migrate.cli.commands import COMMANDS
from airflow_provider_hbase_migrate.cli.jobs import job_command
from airflow_provider_hbase_migrate.hooks.sources.datax import DataXSpec

_derived = job_command("datax", DataXSpec, COMMANDS["datax"][1])


def _properties(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    try:
        words = [word for text in texts for word in shlex.split(text)]
    except ValueError:
        raise click.BadParameter("a quote is not closed") from None
    if not all(word.startswith("-D") and "=" in word for word in words):
        raise click.BadParameter("""write "-Dname=value -Dother='two words'\"""")
    return dict(word[2:].split("=", 1) for word in words)


@click.command(
    params=[
        click.Argument(["job_file"]),
        click.Option(["-p", "--params"], multiple=True, callback=_properties, help='Variables, as in "-Dname=value".'),
        *(option for option in _derived.params if option.name != "job_file"),
    ],
    help=_derived.help,
)
def datax(params: dict[str, str], variables: dict[str, Any] | None, **options: Any) -> None:
    click.get_current_context().invoke(_derived, variables=params | (variables or {}), **options)
