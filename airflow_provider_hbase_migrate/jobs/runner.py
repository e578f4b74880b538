"""Runs every job: plan, shards, commit."""

import heapq
import logging
import uuid
from collections.abc import Sequence
from typing import Any

from airflow_provider_hbase_migrate.cells.ranges import covers
from airflow_provider_hbase_migrate.errors import ConfigError, ConflictError, TerminalError, TransientError
from airflow_provider_hbase_migrate.jobs.channels import Channels
from airflow_provider_hbase_migrate.jobs.checkpoints import LIFETIME, Checkpoints, now_ms
from airflow_provider_hbase_migrate.jobs.job import Job, Piece, Plan
from airflow_provider_hbase_migrate.jobs.spec import ReadSpec, Report
from airflow_provider_hbase_migrate.jobs.window_checks import wait_until_settled

log = logging.getLogger(__name__)

Finished = dict[int, list[Piece]]
"""The finished pieces of each part, by the part's number."""


def run_job(job: Job[Any]) -> Report:
    """All three steps in one process."""
    began = now_ms()
    if job.spec.dry_run:
        preflight = job.preflight()
        return _report(job, [], began) | {"dry_run": True} | preflight
    checkpoints = Checkpoints(job)
    if (report := checkpoints.load_report()) is None or not job.is_still_done():
        job.preflight()
        finished = _plan(job, checkpoints)
        Channels(job, checkpoints, finished).run()
        report = _commit(job, checkpoints, finished, began)
    else:
        log.info("An earlier attempt has committed this job, so nothing is left to do.")
    if not job.keeps_report:
        checkpoints.drop_plan()
    return report


def plan_job(job: Job[Any]) -> Report:
    """The first step of a job whose steps are separate tasks. Sets `job.plan`, and gives the preflight's report."""
    checkpoints = Checkpoints(job)
    if checkpoints.store is None:
        raise ConfigError("Shards share their plan through object storage. Give this job a checkpoint URI.")
    if job.spec.dry_run:
        return run_job(job)
    preflight = job.preflight()
    _plan(job, checkpoints)
    return preflight


def run_shard(job: Job[Any], shard: int, shards: int | None = None) -> Report:
    """Work on the parts that fall to shard number `shard` of `shards`, by default `job.run.shards`."""
    began, checkpoints = now_ms(), Checkpoints(job)
    if _resume(job, checkpoints) is not None:
        return _report(job, [], began)
    finished = _load(job, checkpoints, share_out(job.plan, shards or job.run.shards)[shard])
    Channels(job, checkpoints, finished).run()
    return _report(job, [piece for pieces in finished.values() for piece in pieces], began)


def commit_job(job: Job[Any]) -> Report:
    """Once it has succeeded, it only repeats its report: it cannot plan anew, as a job in one task would."""
    checkpoints = Checkpoints(job)
    if (report := _resume(job, checkpoints)) is not None:
        return report
    finished = _load(job, checkpoints, range(len(job.plan.parts)))
    if not job.can_resume([piece for pieces in finished.values() for piece in pieces]):
        raise ConflictError("What the shards wrote is no longer there. Clear the plan task and the tasks downstream.")
    return _commit(job, checkpoints, finished, job.plan.began)


def share_out(plan: Plan, shards: int) -> list[list[int]]:
    """Part numbers for each shard: the largest part first, always to the shard with least to do."""
    shares: list[list[int]] = [[] for _ in range(shards)]
    loads = [(0, shard) for shard in range(shards)]
    for number in sorted(range(len(plan.parts)), key=lambda number: -plan.parts[number].size):
        load, shard = loads[0]
        heapq.heapreplace(loads, (load + plan.parts[number].size + 1, shard))
        shares[shard].append(number)
    return shares


def _plan(job: Job[Any], checkpoints: Checkpoints) -> Finished:
    if earlier := checkpoints.load_plan():
        job.plan = earlier
        records = checkpoints.load_parts(earlier, range(len(earlier.parts)))
        pieces = [piece for record in records.values() for piece in record.pieces]
        idle_ms = now_ms() - max((record.saved for record in records.values()), default=earlier.began)
        if idle_ms < LIFETIME.total_seconds() * 1000 and job.can_resume(pieces):
            log.info("Continuing an earlier attempt, which finished %d key ranges.", len(pieces))
            return {number: list(record.pieces) for number, record in records.items()}
        log.info("An earlier attempt is too old or no longer whole. Starting again.")
        job.discard(pieces)
        checkpoints.clear(earlier)
    if isinstance(job.spec, ReadSpec):
        wait_until_settled(job.spec.window, job.run.stop)
    plan_id, began = uuid.uuid4().hex[:16], now_ms()
    parts, state = job.prepare(plan_id)
    # Through JSON, so that a first attempt sees the state exactly as a retry would.
    job.plan = Plan.load(Plan(id=plan_id, began=began, parts=tuple(parts), state=state).dump(), "The plan")
    checkpoints.save_plan(job.plan)
    return {number: [] for number in range(len(parts))}


def _resume(job: Job[Any], checkpoints: Checkpoints) -> Report | None:
    """Give a later step its plan or, if the job is committed already, return the report."""
    if plan := checkpoints.load_plan():
        job.plan = plan
        return None
    if (report := checkpoints.load_report()) is None:
        raise ConfigError(
            "This job has no plan: it was discarded, is over two days old, or is on the disk of another worker. "
            "Use storage that all workers share, and clear the plan task and the tasks downstream."
        )
    log.info("This job is committed already. To run it again, clear its plan task and the tasks downstream.")
    return report


def _load(job: Job[Any], checkpoints: Checkpoints, numbers: list[int] | range) -> Finished:
    return {number: list(record.pieces) for number, record in checkpoints.load_parts(job.plan, numbers).items()}


def _commit(job: Job[Any], checkpoints: Checkpoints, finished: Finished, began: int) -> Report:
    for number, part in enumerate(job.plan.parts):
        if not covers((piece.keys for piece in finished[number]), part.keys):
            raise TransientError(f"Keys {part.keys} of {part.source} have not all been read, so nothing is committed.")
    pieces = [piece for number in sorted(finished) for piece in finished[number]]
    job.run.stop.check()
    try:
        outcome = job.commit(pieces)
    except TerminalError:
        # These pieces can never succeed; once the cause is mended, the source must be read again.
        job.discard(pieces)
        checkpoints.clear(job.plan)
        raise
    report = _report(job, pieces, began) | outcome
    checkpoints.conclude(job.plan, report)
    return report


def _report(job: Job[Any], pieces: Sequence[Piece], began: int) -> Report:
    report: Report = {name: sum(getattr(piece, name) for piece in pieces) for name in ("rows", "cells", "bytes")}
    report["seconds"] = (now_ms() - began) / 1000
    if isinstance(job.spec, ReadSpec):
        report["window"] = job.spec.window.report()
    return report
