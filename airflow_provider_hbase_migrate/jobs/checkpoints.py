"""A job's plan and finished pieces, kept until its commit."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from airflow_provider_hbase_migrate.jobs.job import Details, Job, Piece, Plan
from airflow_provider_hbase_migrate.model import Model

LIFETIME = timedelta(days=2)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class PartRecord(Model):
    plan_id: str
    saved: int
    pieces: tuple[Piece, ...] = ()


class Checkpoints:
    """`<job key>/plan.json`, and `<job key>/<part>.json` for each part that has finished a piece."""

    def __init__(self, job: Job[Any]) -> None:
        settings = job.spec.model_dump_json(exclude=job.spec.tuning())
        self.key = hashlib.sha256(f"{job.run.key}\n{type(job.spec).__name__}\n{settings}".encode()).hexdigest()[:24]
        self.store = job.checkpoint_store()

    def load_plan(self) -> Plan | None:
        plan = self._stored_plan()
        return plan if plan and plan.report is None else None

    def load_report(self) -> Details | None:
        """Of a job that was committed lately. Finishes what `conclude` began."""
        plan = self._stored_plan()
        if plan is None or plan.report is None or now_ms() - plan.began > LIFETIME.total_seconds() * 1000:
            return None
        self.drop_parts(plan)
        return plan.report

    def _stored_plan(self) -> Plan | None:
        data = self.store.read(self._name("plan")) if self.store is not None else None
        return None if data is None else Plan.load(data, f"Checkpoint {self._name('plan')}")

    def save_plan(self, plan: Plan) -> None:
        if self.store is not None:
            self.store.write(self._name("plan"), plan.model_dump_json().encode())

    def load_parts(self, plan: Plan, numbers: list[int] | range) -> dict[int, PartRecord]:
        def load(number: int) -> PartRecord:
            data = self.store.read(self._name(number)) if self.store is not None else None
            record = data and PartRecord.load(data, f"Checkpoint {self._name(number)}")
            return record if record and record.plan_id == plan.id else PartRecord(plan_id=plan.id, saved=plan.began)

        with ThreadPoolExecutor(8) as pool:
            return dict(zip(numbers, pool.map(load, numbers), strict=True))

    def save_part(self, plan: Plan, number: int, pieces: list[Piece]) -> None:
        if self.store is not None:
            record = PartRecord(plan_id=plan.id, saved=now_ms(), pieces=tuple(pieces))
            self.store.write(self._name(number), record.model_dump_json().encode())

    def conclude(self, plan: Plan, report: Details) -> None:
        """Put the report in the plan's place, so that a failure from here on does not make a retry start afresh."""
        self.save_plan(plan.model_copy(update={"began": now_ms(), "report": report}))
        self.drop_parts(plan)

    def clear(self, plan: Plan) -> None:
        # The plan goes first: without it the rest means nothing.
        self.drop_plan()
        self.drop_parts(plan)

    def drop_plan(self) -> None:
        if self.store is not None:
            self.store.delete([self._name("plan")])

    def drop_parts(self, plan: Plan) -> None:
        if self.store is not None:
            self.store.delete([self._name(number) for number in range(len(plan.parts))])

    def _name(self, item: str | int) -> str:
        return f"{self.key}/{item}.json"
