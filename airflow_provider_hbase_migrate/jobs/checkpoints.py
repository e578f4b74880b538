"""A job's plan and finished pieces, kept until its commit."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any, TypeVar

from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.jobs.job import Details, Job, Piece, Plan
from airflow_provider_hbase_migrate.model import Model

LIFETIME = timedelta(days=2)

M = TypeVar("M", bound=Model)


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
        plan = self._read("plan", Plan)
        return plan if plan and plan.report is None else None

    def load_report(self) -> Details | None:
        """Of a job that was committed lately. Finishes what `conclude` began."""
        plan = self._read("plan", Plan)
        if plan is None or plan.report is None or now_ms() - plan.began > LIFETIME.total_seconds() * 1000:
            return None
        self.drop_parts(plan)
        return plan.report

    def save_plan(self, plan: Plan) -> None:
        self._write("plan", plan)

    def load_parts(self, plan: Plan, numbers: list[int] | range) -> dict[int, PartRecord]:
        def load(number: int) -> PartRecord:
            record = self._read(number, PartRecord)
            return record if record and record.plan_id == plan.id else PartRecord(plan_id=plan.id, saved=plan.began)

        with ThreadPoolExecutor(8) as pool:
            return dict(zip(numbers, pool.map(load, numbers), strict=True))

    def save_part(self, plan: Plan, number: int, pieces: list[Piece]) -> None:
        self._write(number, PartRecord(plan_id=plan.id, saved=now_ms(), pieces=tuple(pieces)))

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

    def _read(self, item: str | int, kind: type[M]) -> M | None:
        if self.store is None or (data := self.store.read(self._name(item))) is None:
            return None
        content = data[len(_sealed(b"")) - 1 : -1]
        if data != _sealed(content):
            raise DataError(f"Checkpoint {self._name(item)} is damaged. Delete it, or start a new run.")
        return kind.load(content, f"Checkpoint {self._name(item)}")

    def _write(self, item: str | int, content: Model) -> None:
        if self.store is not None:
            self.store.write(self._name(item), _sealed(content.model_dump_json().encode()))

    def _name(self, item: str | int) -> str:
        return f"{self.key}/{item}.json"


def _sealed(content: bytes) -> bytes:
    """With a checksum, since a changed key or count would still parse, and jobs trust their own details."""
    return b'{"checksum":"%s","content":%s}' % (hashlib.sha256(content).hexdigest().encode(), content)
