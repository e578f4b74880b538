"""Turns HBase's exceptions into ours. Class names decide: the `do_not_retry` flag is set on recoverable ones too."""

import re

from airflow_provider_hbase_migrate.errors import (
    AccessError,
    BusyError,
    ConflictError,
    DataError,
    MigrateError,
    NotFoundError,
    TerminalError,
    TransientError,
    UnsupportedError,
)


class RegionGoneError(TransientError):
    """The server does not have the region: it moved, split or merged, or its table is disabled."""


_KINDS: dict[type[MigrateError], str] = {
    RegionGoneError: "NotServingRegion RegionMoved RegionOpening WrongRegion",
    BusyError: "RegionTooBusy CallQueueTooBig CallDropped RpcThrottling Throttling MultiActionResultTooLarge",
    TransientError: "UnknownScanner OutOfOrderScannerNext ScannerReset Lease RegionServerStopped RegionServerAborted "
    "ServerNotRunningYet PleaseHold MasterNotRunning MasterStopped TimeoutIO",
    AccessError: "AccessDenied AccessControl Sasl BadAuth",
    NotFoundError: "TableNotFound NamespaceNotFound NoSuchColumnFamily SnapshotDoesNotExist",
    ConflictError: "TableExists NamespaceExist SnapshotExists TableNotEnabled TableNotDisabled",
    UnsupportedError: "UnsupportedOperation UnsupportedCellCodec",
    DataError: "FailedSanityCheck RequestTooBig RowTooBig CorruptHFile",
    TerminalError: "IllegalArgument QuotaExceeded SpaceLimiting",
}
_BY_NAME = {f"{name}Exception": kind for kind, names in _KINDS.items() for name in names.split()}
_WAIT = re.compile(r"(\d+(?:\.\d+)?) ?(hrs?|mins?|sec|ms)")
_SECONDS = {"hr": 3600, "mi": 60, "se": 1, "ms": 0.001}


def remote_error(class_name: bytes, trace: bytes, do_not_retry: bool | None = None) -> MigrateError:
    """Where the server sends no `do_not_retry`, only its DoNotRetryIOException counts as that."""
    qualified = class_name.decode(errors="replace")
    name = re.split(r"[.$]", qualified)[-1]
    text = trace.decode(errors="replace").split("\n\tat ")[0].replace(f"{qualified}: ", "").strip()[:1000]
    terminal = name == "DoNotRetryIOException" if do_not_retry is None else do_not_retry
    kind = _BY_NAME.get(name, TerminalError if terminal else TransientError)
    if name == "SnapshotCreationException" and "already running" in text:
        kind = BusyError
    message = f"HBase answered {name}: {text}"
    if kind is BusyError:
        waits = _WAIT.findall(text.partition("- wait ")[2])
        return BusyError(message, sum(float(amount) * _SECONDS[unit[:2]] for amount, unit in waits))
    return kind(message)
