import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from airflow_provider_hbase_migrate.sandbox.downloads import CACHE_VARIABLE, cached, install
from airflow_provider_hbase_migrate.sandbox.process import Child

PRELUDE = "import time; from airflow_provider_hbase_migrate.sandbox.downloads import cached, install\n"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_simultaneous_starts_fill_once():
    fills = []

    def fill(folder):
        time.sleep(0.2)
        fills.append(folder)

    with ThreadPoolExecutor(4) as pool:
        folders = list(pool.map(lambda _: cached("thing", "recipe", fill), range(4)))
    assert folders == fills * 4


def test_killed_fill_is_redone_from_nothing(tmp_path, cache):
    script = PRELUDE + "cached('thing', 'recipe', lambda folder: ((folder / 'half').touch(), time.sleep(60)))"
    with Child([sys.executable, "-c", script], tmp_path / "first.log") as first:
        first.wait_until(lambda: any(cache.glob("thing-*/half")))
    folder = cached("thing", "recipe", lambda folder: (folder / "whole").touch())
    assert sorted(path.name for path in folder.iterdir()) == [".complete", "whole"]


@pytest.mark.slow
def test_killed_download_is_completed_by_the_next(tmp_path, cache):
    with Child([sys.executable, "-c", PRELUDE + "install('seaweedfs')"], tmp_path / "first.log") as first:
        first.wait_until(lambda: any(cache.glob("conda/packages/*seaweedfs*")))
    assert not any(cache.glob("seaweedfs-*/.complete"))
    weed = install("seaweedfs") / "bin" / "weed"
    assert subprocess.run([weed, "version"], capture_output=True, check=True).stdout.startswith(b"version")
