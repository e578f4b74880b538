"""A job in three kinds of task, and the ticket by which the first tells the others what to do."""

from dataclasses import replace
from typing import TYPE_CHECKING, Self

from airflow_provider_hbase_migrate.jobs.backup.spec import BackupSpec
from airflow_provider_hbase_migrate.jobs.spec import JobSpec, Report, Spec
from airflow_provider_hbase_migrate.model import Model

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.run import Run


class Ticket(Model):
    """Its size does not depend on the table's: the plan itself is with the checkpoints."""

    key: str
    arguments: str
    """The spec as JSON. Templates are rendered once, since one that reads the clock or a Variable may change."""
    shards: int
    at_once: int
    """The most shards that Airflow runs together, over all DAG runs. Each gets this fraction of the job's limits."""
    preflight: Report

    @classmethod
    def issue(cls, spec: JobSpec, run: "Run", shards: int, at_once: int) -> Self:
        """Plan the job."""
        from airflow_provider_hbase_migrate.jobs.runner import plan_job

        arguments = spec.model_dump_json(exclude_unset=True)
        spec = spec.load(arguments.encode(), "The job's arguments")
        with _shared(run, run.key, shards) as shared:
            job = spec.job(shared)
            try:
                preflight = plan_job(job)
            except BaseException:
                _give_up(spec, shared)  # without a ticket, no later task could
                raise
        needed = 1 if spec.dry_run else min(shards, max(len(job.plan.parts), 1))
        return cls(key=run.key, arguments=arguments, shards=needed, at_once=at_once, preflight=preflight)


class Step(Spec):
    """What follows the plan."""

    job_spec: type[JobSpec]
    ticket: Ticket

    @property
    def spec(self) -> JobSpec:
        return self.job_spec.load(self.ticket.arguments.encode(), "The plan task's XCom")

    def shared(self, run: "Run") -> "Run":
        return _shared(run, self.ticket.key, self.ticket.at_once)


class ShardStep(Step):
    shard: int

    def execute(self, run: "Run") -> Report:
        from airflow_provider_hbase_migrate.jobs.runner import run_shard

        if self.spec.dry_run:
            return {"dry_run": True}
        with self.shared(run) as shared:
            return run_shard(self.spec.job(shared), self.shard, self.ticket.shards)


class CommitStep(Step):
    def execute(self, run: "Run") -> Report:
        from airflow_provider_hbase_migrate.jobs.runner import commit_job

        if self.spec.dry_run:
            return self.ticket.preflight
        with self.shared(run) as shared:
            return self.ticket.preflight | commit_job(self.spec.job(shared))


class CleanupStep(Step):
    def execute(self, run: "Run") -> Report:
        _give_up(self.spec, self.shared(run))
        return {}


def _give_up(spec: JobSpec, run: "Run") -> None:
    if isinstance(spec, BackupSpec):
        spec.give_up(run)


def _shared(run: "Run", key: str, shards: int) -> "Run":
    """Without the task's own state store, which the other tasks cannot read."""
    return replace(run, key=key, shards=shards, task_state=None)
