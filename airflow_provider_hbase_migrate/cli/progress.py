"""A job's progress and log, on standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout

from airflow_provider_hbase_migrate.jobs.run import Progress


@contextmanager
def showing_progress(label: str, quiet: bool) -> Iterator[Callable[[Progress], None] | None]:
    """A bar on a terminal. Elsewhere None, with which a job logs its progress."""
    log = logging.getLogger("airflow_provider_hbase_migrate")
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    log.propagate = False
    # Standard output holds the report alone, whatever a library prints.
    with redirect_stdout(sys.stderr), _bar(label) if sys.stderr.isatty() and not quiet else nullcontext() as update:
        # After the bar has started, since it replaces the stream to keep lines above itself.
        handler = logging.StreamHandler(sys.stderr)
        log.addHandler(handler)
        try:
            yield update
        finally:
            log.removeHandler(handler)
            log.propagate = True


@contextmanager
def _bar(label: str) -> Iterator[Callable[[Progress], None]]:
    from rich import console, filesize, progress

    columns = (label, progress.BarColumn(), "{task.description}", progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=None)

        def update(now: Progress) -> None:
            rate = filesize.decimal(int(now.bytes / max(now.seconds, 0.001)))
            text = f"{now.parts_done}/{now.parts} ranges, {now.rows:,} rows, {rate}/s"
            bar.update(task, completed=now.parts_done, total=now.parts, description=text)

        yield update
