"""A gateway reports HBase's exceptions as text, often without their names. This finds the error that each means."""

import re

from airflow_provider_hbase_migrate.errors import (
    AccessError,
    BusyError,
    MigrateError,
    NotFoundError,
    TerminalError,
    TransientError,
)
from airflow_provider_hbase_migrate.hbase.remote_errors import remote_error

_NAMELESS = {
    "AccessDenied": r"Insufficient permissions|(?i:authentication failed|invalid (access ?key|signature))",
    "RpcThrottling": r"(unit|limit|requests) exceeded|Backoff time of",
    "RegionTooBusy": r"Over memstore limit",
    "NoSuchColumnFamily": r"Column family .* does not exist",
    "TableNotFound": r"Table '.*' was not found",
    "TableNotEnabled": r" is disabled",
    "FailedSanityCheck": r"exceeds limit of|size too large",
    "UnknownScanner": r"(?i:invalid scanner id|scanner id is invalid| is closed)",
}


class DeclinedError(TerminalError):
    """The gateway declined for good, in words that we do not know."""


class UnexplainedError(TransientError):
    """The gateway declined, in words that we do not know, and without saying whether to try again."""


class CrashError(TransientError):
    """The gateway met an exception that it does not pass on."""


def failure(text: str, can_retry: bool | None, gateway: str, user: str | None, doing: str) -> MigrateError:
    """`doing` is such as "read table shop:orders"."""
    cause = text.partition("\n\tat ")[0].strip()[:600]
    subject = re.sub(r"^Failed \d+ actions?: (.*): \d+ times?,.*", r"\1", cause)
    if doing.endswith(f" table {subject}"):  # all that is left of a TableNotFoundException
        return NotFoundError(f"{gateway} could not {doing}: it does not exist.")
    message = f"{gateway} could not {doing}: {cause}"
    names = [name for name, words in _NAMELESS.items() if re.search(words, text)]
    names += re.findall(r"\b(\w+)Exception\b(?![.(])", text)
    is_final = can_retry is False or "DoNotRetryIO" in names
    for name in names:
        error = remote_error(f"{name}Exception".encode(), text.encode(), is_final)
        if isinstance(error, AccessError):
            who = f"User {user}" if user else "The gateway's user"
            return AccessError(f"{who} may not {doing}. Check the credentials and permissions. {gateway} said: {cause}")
        if isinstance(error, BusyError):
            return BusyError(message, error.wait)
        if type(error) is not (TerminalError if is_final else TransientError):
            return type(error)(message)
    if cause.startswith("Failed "):  # a batch says "retry" whatever its rows failed of
        can_retry = None
    return (DeclinedError if is_final else TransientError if can_retry else UnexplainedError)(message)
