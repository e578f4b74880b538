"""What lets a command continue where its last attempt stopped."""

import fcntl
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from airflow_provider_hbase_migrate.cli.connections import find_connection
from airflow_provider_hbase_migrate.errors import ConfigError, ConflictError, MigrateError
from airflow_provider_hbase_migrate.jobs.spec import JobSpec, Spec


def state_directory() -> Path:
    directory = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state").absolute() / "hbase-migrate"
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"Cannot keep checkpoints in {directory} ({error.strerror}). Set XDG_STATE_HOME.") from None
    return directory


@contextmanager
def run_key(spec: Spec, run_id: str | None) -> Iterator[str]:
    """The same key each time, until the command succeeds: the next is then a new run, as in Airflow."""
    path = state_directory() / f"{_fingerprint(spec, run_id)}.run"
    with path.open("a+", encoding="ascii") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConflictError(
                "The same command is already running on this machine. Wait for it, or stop it."
            ) from None
        file.seek(0)
        if not (key := file.read()):
            file.write(key := uuid.uuid4().hex)
            file.flush()
        yield f"cli/{run_id or key}"
        path.unlink(missing_ok=True)


def _fingerprint(spec: Spec, run_id: str | None) -> str:
    parts = [
        run_id,
        type(spec).__name__,
        spec.model_dump_json(exclude=spec.tuning() if isinstance(spec, JobSpec) else None),
    ]
    # In another shell, the same id can name another cluster.
    for name, conn_id in spec:
        if name.endswith("conn_id") and conn_id:
            with suppress(MigrateError):
                connection = find_connection(conn_id)
                parts.append(f"{connection.host}:{connection.port}")
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
