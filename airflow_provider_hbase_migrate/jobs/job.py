"""What a job gives the runner: parts to read, a sink for each, and a commit."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, KeyRange
from airflow_provider_hbase_migrate.jobs.run import Run, Store
from airflow_provider_hbase_migrate.jobs.spec import JobSpec, Report
from airflow_provider_hbase_migrate.model import Model

Details = dict[str, Any]
"""JSON."""

S = TypeVar("S", bound=JobSpec)


class Part(Model):
    """What one channel works on at a time."""

    source: str
    """A table, or whatever else the job reads, such as a file."""
    keys: KeyRange = ALL_KEYS
    size: int = 0
    """Estimated bytes, by which shards are balanced."""


class Plan(Model):
    id: str
    """New for every plan and fit for file names. Retries share it; a rerun after the commit does not."""
    began: int
    """Milliseconds, before anything was read."""
    parts: tuple[Part, ...]
    state: Details = {}
    report: Details | None = None
    """Set once the job is committed. `began` is then the time of the commit."""


class Piece(Model):
    """A finished stretch of a part, cut between rows. A retry does not read it again."""

    source: str
    keys: KeyRange
    rows: int
    cells: int
    bytes: int
    digest: str
    details: Details = {}


class Sink(ABC):
    """Takes one piece, in one thread."""

    @abstractmethod
    def write(self, cells: Cells) -> None:
        """Never empty. The last row may continue in the next call, but not in the next piece."""

    @property
    def full(self) -> bool:
        """True asks the runner to end the piece at the next row. Only for sources in HBase's order."""
        return False

    @abstractmethod
    def finish(self, piece: Piece) -> Details:
        """Make what was written last beyond this process. The result becomes `piece.details`."""

    @abstractmethod
    def abort(self) -> None:
        """Drop unfinished work. Called after any failure, that of `finish` too, and perhaps with `Stop` set."""


class Job(ABC, Generic[S]):
    """Planning, each shard and the commit may run in different processes, each with its own `Job`."""

    plan: Plan
    """Set by the runner before `read`, `sink`, `commit` and `discard`."""

    def __init__(self, spec: S, run: Run) -> None:
        self.spec = spec
        self.run = run

    @abstractmethod
    def preflight(self) -> Report:
        """Check all that can be checked, and change nothing. It opens every attempt, and is all of a dry run."""

    @abstractmethod
    def prepare(self, plan_id: str) -> tuple[Sequence[Part], Details]:
        """Create what the job needs; give its parts and `plan.state`. Repeated only if no plan was stored."""

    @abstractmethod
    def read(self, part: Part) -> Iterator[Cells]:
        """On a retry, `part.keys` is what is left of the planned part."""

    @abstractmethod
    def sink(self, part: Part, name: str) -> Sink:
        """`part.keys` begins where the piece does. `name` is unique in the plan, in key order, and kept by a retry."""

    @abstractmethod
    def commit(self, pieces: Sequence[Piece]) -> Report:
        """Publish. Must be safe to repeat. The pieces come in plan order and cover every part; some may be empty."""

    def checkpoint_store(self) -> Store | None:
        if self.spec.checkpoint:
            return self.run.folder(self.spec.checkpoint, self.spec.storage_conn_id)
        return self.run.task_state

    def can_resume(self, pieces: Sequence[Piece]) -> bool:
        """Whether what an earlier attempt left is still there. If not, the job is planned anew."""
        return True

    @property
    def keeps_report(self) -> bool:
        """Whether the report outlives the job, since a retry that began afresh would refuse the finished result."""
        return False

    def is_still_done(self) -> bool:
        """Whether the result of an earlier attempt's commit stands. If not, the job runs again."""
        return True

    def discard(self, pieces: Sequence[Piece]) -> None:
        """Remove what a plan left that will never be committed."""
