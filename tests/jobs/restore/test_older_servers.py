import random

import pytest

from airflow_provider_hbase_migrate.sandbox.cluster import Sandbox
from tests.cells.histories import raw_cells
from tests.jobs.restore.conftest import Plan
from tests.support.java import Java


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.4", "2.4"])
def test_older_servers_load_our_files(version, tmp_path):
    with Sandbox(version=version) as sandbox, Java(sandbox) as java:
        plan = Plan(sandbox, java, tmp_path)
        families = {"d": {}, "dd": {"VERSIONS": 3}, "e": {"VERSIONS": 99, "KEEP_DELETED_CELLS": "TRUE"}}
        plan.fill(raw_cells(random.Random(5), 1000, 0.1), families=families, splits=[b"r\0\0"])
        java.write(plan.source, [(b"tagged", b"d", b"q", None, 4, b"v")], ttl_ms=86_400_000)
        plan.backup()
        target = plan.name()
        assert plan.restore(target, **plan.paths["bulk"])["path"] == "bulk"
        java.major_compact(target)
        assert java.scan(target) == java.scan(plan.source) != []
