"""`hbase-migrate sandbox`."""

import shlex
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click


def _parse_settings(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (equals and name.strip()):
            raise click.BadParameter(f"write NAME=VALUE, not {pair!r}")
        settings[name.strip()] = value.strip()
    return settings


@click.command()
@click.option("--directory", type=Path, help="An empty folder for data and logs, kept afterwards. [default: temporary]")
@click.option("--hbase", "version", default="2.6", show_default=True, help="The HBase release: 1.4, 2.4 or 2.6.")
@click.option("--region-servers", default=1, show_default=True, help="How many region servers to run.")
@click.option("--heap", default="2g", show_default=True, help="The most memory for each HBase server.")
@click.option("--s3a", is_flag=True, help="Let HBase read the S3 server, for bulk load. Downloads 280 MB more.")
@click.option(
    "--kerberos",
    type=click.Choice(["authentication", "integrity", "privacy"], case_sensitive=False),
    help="Require Kerberos, with this protection.",
)
@click.option("--tls", is_flag=True, help="Require TLS and a client certificate on native RPC.")
@click.option(
    "--set", "settings", metavar="NAME=VALUE", multiple=True, callback=_parse_settings, help="An hbase-site setting."
)
def sandbox(**options: Any) -> None:
    """Run a real HBase and an S3 server on this machine until Ctrl-C."""
    from airflow_provider_hbase_migrate.sandbox import Sandbox

    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    servers = Sandbox(**options)
    click.echo(f"Starting HBase {options['version']} and an S3 server...", err=True)
    with suppress(KeyboardInterrupt), servers:
        click.echo("Paste these lines into the shell that runs Airflow:\n", err=True)
        for name, value in servers.environment().items():
            click.echo(f"export {name}={shlex.quote(value)}")
        click.echo(f"export HBASE_MIGRATE_SANDBOX={shlex.quote(str(servers.directory))}")
        click.echo(f"\nReady. Logs are in {servers.directory / 'logs'}. Press Ctrl-C to stop.", err=True)
        while True:
            servers.check()
            time.sleep(1)
    click.echo("Stopped.", err=True)
