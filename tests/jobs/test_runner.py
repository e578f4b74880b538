"""The runner, with a job that moves cells between lists."""

import random
import threading
import time
from dataclasses import dataclass, field
from datetime import timedelta

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS
from airflow_provider_hbase_migrate.errors import ConfigError, LossError, StoppedError, TransientError
from airflow_provider_hbase_migrate.jobs import runner
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.jobs.job import Job, Part, Plan, Sink
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import ReadSpec, Window
from tests.support.jobs import MemoryStore

CELLS = [(b"%03d" % row, b"d", b"%d" % column, 1, 4, b"v") for row in range(120) for column in range(row % 7 + 1)]


@dataclass
class World:
    rng: random.Random = field(default_factory=lambda: random.Random(0))
    failure_rate: float = 0
    refuse: bool = False
    store: MemoryStore = field(default_factory=MemoryStore)
    staged: dict = field(default_factory=dict)
    finished: list = field(default_factory=list)
    published: list | None = None

    def job(self, key="run", shards=1, **arguments):
        job = ListJob(ListSpec.parse(**arguments), Run(key, {}.get, task_state=self.store, shards=shards))
        job.world = self
        return job


class ListSpec(ReadSpec):
    def job(self, run):
        return ListJob(self, run)


class ListSink(Sink):
    def __init__(self, world, name):
        self.world, self.name, self.cells = world, name, []

    def write(self, cells):
        if self.world.rng.random() < self.world.failure_rate:
            raise TransientError("unlucky")
        self.cells += cells.tuples()

    @property
    def full(self):
        return len(self.cells) > 20

    def finish(self, piece):
        assert all(cell[0] in piece.keys for cell in self.cells)
        self.world.staged[self.name] = self.cells
        self.world.finished.append(self.name)
        return {"name": self.name}

    def abort(self):
        self.cells.clear()


class ListJob(Job):
    def preflight(self):
        return {"checked": True}

    def prepare(self, plan_id):
        return [Part(source="t", keys=keys) for keys in ALL_KEYS.split([b"030", b"060", b"061", b"zzz"])], {}

    def read(self, part):
        cells = [cell for cell in CELLS if cell[0] in part.keys]
        while cells:
            count = self.world.rng.randint(1, 9)
            yield Cells.from_tuples(cells[:count])
            del cells[:count]

    def sink(self, part, name):
        return ListSink(self.world, name)

    def commit(self, pieces):
        if self.world.refuse:
            raise LossError("refused")
        self.world.published = [cell for piece in pieces for cell in self.world.staged[piece.details["name"]]]
        return {}

    def discard(self, pieces):
        for piece in pieces:
            del self.world.staged[piece.details["name"]]


def half_done():
    world = World(failure_rate=0.04)
    with pytest.raises(TransientError):
        runner.run_job(world.job(channels=1))
    assert world.finished
    world.failure_rate = 0
    return world


@pytest.mark.parametrize("seed", range(10))
def test_retries_move_every_cell_once_and_redo_no_finished_piece(seed):
    world = World(random.Random(seed), failure_rate=0.1)
    while world.published is None:
        try:
            report = runner.run_job(world.job(channels=world.rng.randint(1, 4)))
        except TransientError as error:
            assert str(error) == "unlucky"
    assert world.published == CELLS
    assert (report["rows"], report["cells"]) == (120, len(CELLS))
    assert len(world.finished) == len(set(world.finished))
    assert not world.store


@pytest.mark.parametrize("change", [{"key": "next run"}, {"families": "d"}])
def test_another_run_or_other_settings_start_afresh(change):
    world = half_done()
    runner.run_job(world.job(**change))
    assert world.finished.count("00000-0000") == 2


def test_checkpoints_expire(monkeypatch):
    world = half_done()
    monkeypatch.setattr(runner, "now_ms", lambda: now_ms() + 49 * 3_600_000)
    runner.run_job(world.job())
    assert world.finished.count("00000-0000") == 2
    assert world.published == CELLS


def test_a_refused_commit_leaves_nothing():
    world = World(refuse=True)
    with pytest.raises(LossError):
        runner.run_job(world.job())
    assert not world.staged and not world.store


def test_a_failure_after_the_commit_does_not_run_the_job_again(monkeypatch):
    world = World()

    def refuse(*_):
        raise TransientError("The store is away.")

    with monkeypatch.context() as patch, pytest.raises(TransientError):
        patch.setattr(type(world.store), "delete", refuse)
        runner.run_job(world.job())
    assert world.published == CELLS
    world.published = None
    assert runner.run_job(world.job())["rows"] == 120
    assert world.published is None and not world.store


def test_nothing_is_committed_until_every_shard_is_in():
    world = World()
    runner.plan_job(world.job(shards=3))
    for shard in (2, 0):
        runner.run_shard(world.job(shards=3), shard)
    with pytest.raises(TransientError, match="have not all been read"):
        runner.commit_job(world.job(shards=3))
    runner.run_shard(world.job(shards=3), 1)
    assert runner.commit_job(world.job(shards=3))["rows"] == 120
    assert world.published == CELLS


def test_shards_are_balanced_by_size():
    sizes = [100, 1, 1, 50, 48, 1]
    plan = Plan(id="p", began=0, parts=tuple(Part(source="t", size=size * 1000) for size in sizes))
    assert sorted(sum(sizes[number] for number in share) for share in runner.share_out(plan, 2)) == [100, 101]


def test_a_stop_fails_a_throttled_job_at_once():
    world = World()
    job = world.job(read_rows_per_second=1)
    threading.Timer(0.2, job.run.stop.set).start()
    with pytest.raises(StoppedError):
        runner.run_job(job)
    assert world.published is None


def test_a_dry_run_moves_nothing():
    world = World()
    assert runner.run_job(world.job(dry_run=True))["checked"]
    assert not world.finished and not world.store


def test_reading_waits_for_the_window_to_settle():
    end = now_ms()
    runner.run_job(World().job(window=Window(end=end, settle=timedelta(seconds=0.4))))
    assert time.time() >= end / 1000 + 0.399
    with pytest.raises(ConfigError, match="has not ended"):
        runner.run_job(World().job(window=Window(end=end + 600_000)))
