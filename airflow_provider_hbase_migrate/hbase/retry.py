"""Retrying what a cluster may refuse for a moment."""

import logging
from collections.abc import Callable
from typing import TypeVar

import tenacity

from airflow_provider_hbase_migrate.errors import BusyError, StoppedError, TransientError, UnreachableError
from airflow_provider_hbase_migrate.stop import Stop

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_LONGEST_PAUSE = 5.0
_QUIET_ATTEMPTS = 3  # regions split and move all the time


def patiently(stop: Stop, seconds: float, call: Callable[[], Result]) -> Result:
    """Repeat `call` while it raises `TransientError`, for up to `seconds`, with growing pauses."""
    backoff = tenacity.wait_random_exponential(multiplier=0.05, min=0.02, max=_LONGEST_PAUSE)

    def pause(state: tenacity.RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        if state.attempt_number > _QUIET_ATTEMPTS:
            log.warning("Trying again: %s", error)
        return max(backoff(state), min(error.wait, seconds) if isinstance(error, BusyError) else 0)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_delay(seconds),
        wait=pause,
        sleep=stop.sleep,
        reraise=True,
    )
    try:
        return retrying(call)
    except TransientError:
        stop.check()  # stopping shuts sockets, which is not the cause to report
        raise


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, TransientError) and not isinstance(error, StoppedError | UnreachableError)
