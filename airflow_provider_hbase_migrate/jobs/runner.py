"""Runs every job: plan, shards, commit."""

import heapq
import logging
import uuid
from collections.abc import Sequence
from typing import Any

from airflow_provider_hbase_migrate.cells.ranges import covers
from airflow_provider_hbase_migrate.errors import ConfigError, TerminalError, TransientError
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
    preflight = job.preflight()
    if job.spec.dry_run:
        return _report(job, [], began) | {"dry_run": True} | preflight
    checkpoints = Checkpoints(job)
    finished = _plan(job, checkpoints)
    Channels(job, checkpoints, finished).run()
    return _commit(job, checkpoints, finished, began)


def plan_job(job: Job[Any]) -> Plan:
    """The first step of a job whose steps are separate tasks."""
    job.preflight()
    checkpoints = Checkpoints(job)
    if checkpoints.store is None:
        raise ConfigError("Shards share their plan through object storage. Give this job a checkpoint URI.")
    _plan(job, checkpoints)
    return job.plan


def run_shard(job: Job[Any], shard: int) -> None:
    """Work on the parts that fall to shard number `shard` of `job.run.shards`."""
    checkpoints = _load_plan(job)
    Channels(job, checkpoints, _load(job, checkpoints, share_out(job.plan, job.run.shards)[shard])).run()


def commit_job(job: Job[Any]) -> Report:
    checkpoints = _load_plan(job)
    return _commit(job, checkpoints, _load(job, checkpoints, range(len(job.plan.parts))), job.plan.began)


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


def _load_plan(job: Job[Any]) -> Checkpoints:
    checkpoints = Checkpoints(job)
    plan = checkpoints.load_plan()
    if plan is None:
        raise ConfigError(
            "This job has no plan: it was committed or discarded. Clear its planning task to run it again."
        )
    job.plan = plan
    return checkpoints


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
    checkpoints.clear(job.plan)
    return _report(job, pieces, began) | outcome


def _report(job: Job[Any], pieces: Sequence[Piece], began: int) -> Report:
    report: Report = {name: sum(getattr(piece, name) for piece in pieces) for name in ("rows", "cells", "bytes")}
    report["seconds"] = (now_ms() - began) / 1000
    if isinstance(job.spec, ReadSpec):
        report["window"] = job.spec.window.report()
    return report
