"""Our errors, split by whether a retry can cure them."""


class MigrateError(Exception):
    """Base of every error that this package raises."""


class TransientError(MigrateError):
    """A retry may succeed."""


class StoppedError(TransientError):
    """The job was told to stop before it had finished."""


class UnreachableError(TransientError):
    """An endpoint has never answered. Its address is probably wrong, so the job does not wait for it."""


class BusyError(TransientError):
    """The server pushes back. `wait` is the pause it asked for, in seconds."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class TerminalError(MigrateError):
    """No retry can succeed until something is changed. Operators skip Airflow's retries."""


class ConfigError(TerminalError):
    """An argument, connection or job file is wrong."""


class NotFoundError(TerminalError):
    """A table, family, bucket, file or record does not exist."""


class AccessError(TerminalError):
    """Credentials are missing, wrong or lack a permission."""


class UnsupportedError(TerminalError):
    """The endpoint cannot do this, or not without losing data."""


class DataError(TerminalError):
    """A value does not fit its type, or a reply or file is damaged."""


class ConflictError(TerminalError):
    """The job would replace or mix with data that it was not told to replace."""


class LossError(TerminalError):
    """The result would hold less than it should."""


def missing_extra(extra: str) -> ConfigError:
    """Names the extra's own packages, so that the command works however the provider was installed."""
    from importlib.metadata import requires

    lines = (line.partition(";") for line in requires("airflow-provider-hbase-migrate") or ())
    packages = [f'"{name.strip()}"' for name, _, marker in lines if f"'{extra}'" in marker.replace('"', "'")]
    return ConfigError(f"This needs the provider's '{extra}' extra. Run: pip install {' '.join(packages)}")
