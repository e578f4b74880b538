"""The subcommand that runs a job."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any

import click

from airflow_provider_hbase_migrate.cli.attempts import run_key, state_directory
from airflow_provider_hbase_migrate.cli.connections import find_connection
from airflow_provider_hbase_migrate.cli.options import option_for
from airflow_provider_hbase_migrate.cli.outcome import Failure, json_option, show_report
from airflow_provider_hbase_migrate.cli.progress import showing_progress
from airflow_provider_hbase_migrate.dialects.arguments import argument_fields, build_spec
from airflow_provider_hbase_migrate.dialects.times import from_milliseconds, parse_time, parse_zone
from airflow_provider_hbase_migrate.dialects.windows import Planned
from airflow_provider_hbase_migrate.errors import MigrateError, StoppedError
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Report, Spec
from airflow_provider_hbase_migrate.stop import Stop


def job_command(name: str, spec: type[Spec], summary: str) -> click.Command:
    fields = argument_fields(spec)
    names = sorted(fields, key=lambda name: (not fields[name].is_required(), _generality(spec, name)))
    options: list[click.Parameter] = [
        *(option_for(name, fields) for name in names),
        click.Option(["--as-of"], metavar="TIME", help="The time that macros and periods count from.  [default: now]"),
        click.Option(["--run-id"], help="A name for this run, with which another machine can continue it."),
        click.Option(["--quiet"], is_flag=True, help="Show no progress."),
    ]
    return json_option(click.Command(name, params=options, help=summary, callback=partial(_run, name, spec)))


def _generality(spec: type[Spec], name: str) -> int:
    """How many of the spec's classes have this option. Help lists a job's own before those that all jobs take."""
    field = name if name in spec.model_fields else "window"
    return sum(field in base.model_fields for base in spec.mro() if issubclass(base, Spec))


def _run(
    name: str, spec: type[Spec], /, as_of: str | None, run_id: str | None, as_json: bool, quiet: bool, **options: Any
) -> None:
    arguments = {name: value for name, value in options.items() if value is not None}
    stop = Stop()
    with _stopping_on_signals(stop) as signals:
        try:
            job = build_spec(spec, arguments, _planned(as_of, arguments.get("timezone")))
            report = _execute(name, job, run_id, quiet, stop)
        except MigrateError as error:
            stopped = signals and isinstance(error, StoppedError)
            raise Failure(error, 128 + signals[0] if stopped else None) from error
    show_report(report, as_json)


def _planned(as_of: str | None, zone_name: str | None) -> Planned:
    zone = parse_zone(zone_name or "UTC")
    return Planned((from_milliseconds(parse_time(as_of, zone)) if as_of else datetime.now(UTC)).astimezone(zone))


def _execute(name: str, spec: Spec, run_id: str | None, quiet: bool, stop: Stop) -> Report:
    from airflow_provider_hbase_migrate.storage.folder import open_folder

    # With a switch of its own, so that a job can still save its checkpoints while it stops.
    state = open_folder(str(state_directory()), None, Stop())
    with (
        showing_progress(name, quiet) as progress,
        run_key(spec, run_id) as key,
        Run(key, find_connection, stop, state, progress) as run,
    ):
        return spec.execute(run)


@contextmanager
def _stopping_on_signals(stop: Stop) -> Iterator[list[int]]:
    """The first signal stops the job in good order, and a second ends the process."""
    received: list[int] = []

    def handle(number: int, _frame: object) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
