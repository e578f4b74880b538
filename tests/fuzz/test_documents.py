"""Manifests, journals, notes and checkpoints that real jobs wrote, damaged and handed to the next job."""

import os
import shutil
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from airflow_provider_hbase_migrate.errors import TransientError
from airflow_provider_hbase_migrate.jobs import runner
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupSpec
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from airflow_provider_hbase_migrate.jobs.prune.spec import PruneSpec
from airflow_provider_hbase_migrate.jobs.verify.spec import VerifySpec
from airflow_provider_hbase_migrate.storage.journal import Journal
from tests.fuzz.damage import damage_json, withstands
from tests.support.java import PUT
from tests.support.jobs import make_run

_FILE_EVENTS = {"open", "os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.scandir", "os.listdir"}
_listeners = []
sys.addaudithook(lambda event, details: event in _FILE_EVENTS and [listen(details) for listen in _listeners])


@pytest.fixture(scope="module")
def table(java):
    name = f"fuzz_{uuid.uuid4().hex[:12]}"
    java.create_table(name, splits=[b"2"])
    java.write(name, [(b"%d" % row, b"d", b"q", 1000, PUT, b"v") for row in range(4)])
    yield name
    java.drop_table(name)


@pytest.fixture
def location(tmp_path):
    return tmp_path / "a" / "b" / "location"


@pytest.fixture
def fuzz(rng, tmp_path, location):
    """Run `use` again and again on a copy of `location`, each time with one document that matches damaged."""

    def fuzz(pattern, use, count):
        whole, outside, strays = tmp_path / "whole", location.with_name("outside"), []
        shutil.copytree(location, whole)
        outside.mkdir()
        (outside / "part-a.parquet").write_bytes(b"not ours")
        documents = sorted(path.relative_to(whole) for path in whole.rglob(pattern))

        def note_strays(details):
            paths = [Path(os.path.abspath(path)) for path in details[:2] if isinstance(path, str | Path)]
            ours = (path for path in paths if path.is_relative_to(tmp_path))
            strays.extend(path for path in ours if not path.is_relative_to(location))

        def decode(damaged):
            shutil.rmtree(location)
            shutil.copytree(whole, location)
            (location / damaged[0]).write_bytes(damaged[1])
            _listeners.append(note_strays)
            try:
                use()
            finally:
                _listeners.clear()

        decode(intact := (documents[0], (whole / documents[0]).read_bytes()))  # it has then done its imports
        names = rng.choices(documents, k=count)
        withstands(
            decode, [intact, *((name, damage_json(rng, (whole / name).read_bytes(), outside)) for name in names)]
        )
        assert not strays
        assert (outside / "part-a.parquet").read_bytes() == b"not ours"

    return fuzz


@pytest.fixture
def run(hbase_sandbox, monkeypatch):
    """One for all attempts, so that each need not find the cluster again."""
    with make_run(hbase_sandbox) as run:
        monkeypatch.setattr(os, "fsync", lambda _: None)
        monkeypatch.setattr(run.stop, "set", lambda: None)
        yield run


def test_an_exports_manifest(fuzz, run, table, location):
    spec = ExportSpec.parse(table=table, destination=str(location), partition="p=1")
    runner.run_job(spec.job(run))
    fuzz("*.json", lambda: runner.run_job(spec.job(run)), 40)


def test_an_exports_journal_and_checkpoints(fuzz, run, table, location, monkeypatch):
    def fail(*_):
        raise TransientError("Killed after the journal was written.")

    spec = ExportSpec.parse(table=table, destination=str(location), partition="p=1")
    runner.run_job(spec.job(run))
    with monkeypatch.context() as patch, suppress(TransientError):
        patch.setattr(Journal, "apply", fail)
        runner.run_job(spec.job(run))
    assert list(location.rglob("journal.json"))
    fuzz("_hbase_migrate/**/*.json", lambda: runner.run_job(spec.job(run)), 60)


@pytest.mark.parametrize("kind", [ExportSpec, BackupSpec])
def test_the_checkpoints_of_unfinished_work(fuzz, run, table, location, kind):
    own = {"table": table, "destination": str(location)}
    spec = kind.parse(**own if kind is ExportSpec else {"tables": [table], "location": str(location), "plan_id": "p"})
    runner.plan_job(spec.job(run))
    runner.run_shard(spec.job(run), 0, 2)
    fuzz("*.json", lambda: runner.run_job(spec.job(run)), 50)


def test_a_backups_manifest(fuzz, hbase_sandbox, run, table, location):
    plan = {"location": str(location), "plan_id": "p"}
    for _ in range(2):
        BackupSpec.parse(tables=[table], **plan).execute(make_run(hbase_sandbox))

    def verify_and_prune():
        runner.run_job(VerifySpec.parse(target_conn_id="hbase_default", table=table, **plan).job(run))
        PruneSpec.parse(keep_last=1, **plan).execute(run)

    fuzz("_manifest.json", verify_and_prune, 80)
