"""Chains of records, judged by what HBase's own client saw in the source."""

import random
import time
from datetime import UTC, datetime

import pytest

from airflow_provider_hbase_migrate.errors import LossError, NotFoundError
from tests.cells.histories import raw_cells
from tests.jobs.restore.conftest import now

SPLITS = [b"r\0", b"r\0\0\0\0"]


def moment(milliseconds):
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def write_history(plan, rng, start):
    """Twelve milliseconds of puts and deletes, in any order. Gives a time after them."""
    cells = [(*cell[:3], start + cell[3] // 1000, *cell[4:]) for cell in raw_cells(rng, 150, rng.choice([0.03, 0.2]))]
    plan.java.write(plan.source, rng.sample(cells, len(cells)))
    time.sleep(0.013)
    return now()


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
def test_a_random_history_restores_as_it_was(plan, java, seed):
    rng = random.Random(seed)
    kept = {"VERSIONS": 99, "KEEP_DELETED_CELLS": "TRUE"}
    plan.fill([], families={"d": {"VERSIONS": 1}, "dd": {"VERSIONS": 3}, "e": kept}, splits=SPLITS)
    start = write_history(plan, rng, now())
    states = [({"record_id": plan.backup()}, java.scan(plan.source))]
    for _ in range(3):
        middle = write_history(plan, rng, now())
        states.append(({"point_in_time": moment(middle)}, java.scan(plan.source)))
        end = write_history(plan, rng, now())
        states.append(({"record_id": plan.backup(start, end)}, java.scan(plan.source)))
        start = end

    for path, options in plan.paths.items():
        for choice, cells in (({}, states[-1][1]), rng.choice(states[:-1])):
            report = plan.restore(target := plan.name(), **choice, **options)
            assert report["path"] == path
            assert java.scan(target) == cells
            assert plan.verify(target, **choice)["equal"]
            if not choice:
                raw = [
                    [cell for cell in java.scan(name, raw=True) if cell[1] == b"e"] for name in (plan.source, target)
                ]
                assert raw[0] == raw[1]
                java.major_compact(target)
                assert java.scan(target) == cells


def test_a_gap_is_named_before_the_target_is_touched(plan, java):
    rng = random.Random(1)
    plan.fill([], families={name: {} for name in ("d", "dd", "e")})
    before = write_history(plan, rng, now())
    plan.backup()
    start = write_history(plan, rng, now())
    plan.backup(start, write_history(plan, rng, start))
    with pytest.raises(LossError, match="has a gap"):
        plan.restore(target := plan.name())
    with pytest.raises(NotFoundError, match="before"):
        plan.restore(target, point_in_time=moment(before))
    assert target not in java.tables()
    assert plan.restore(target, accept_loss=True)["cells"] == len(java.scan(target)) > 0


def test_an_overwritten_value_does_not_return_when_its_successor_expires(plan, java):
    start = now()
    plan.fill([(b"k", b"d", b"q", start - 5, 4, b"old")])
    plan.backup()
    java.write(plan.source, [(b"k", b"d", b"q", None, 4, b"new")], ttl_ms=1500)
    written = now()
    plan.backup(start, written + 1)
    time.sleep(max(written + 1510 - now(), 0) / 1000)
    report = plan.restore(target := plan.name())
    assert (java.scan(target), report["cells"], report["expired"]) == ([], 0, 1)


def test_a_chain_is_measured_before_it_is_refused_for_its_size(plan, java):
    start = now()
    plan.fill([(b"k", b"d", b"q", start - 5, 4, b"x" * 1000)])
    plan.backup()
    java.write(plan.source, [(b"k", b"d", b"q", None, 4, b"small")])
    plan.backup(start, now() + 1)
    report = plan.restore(plan.name(), storage_quota=100, dry_run=True)
    assert (report["size_bytes"], report["size_is_exact"]) == (32, True)
