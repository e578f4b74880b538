import uuid

import pytest

from tests.support.backups import BackupPlan, day
from tests.support.java import DELETE_FAMILY, PUT


@pytest.fixture
def plan(hbase_sandbox, tmp_path):
    return BackupPlan(hbase_sandbox, tmp_path)


@pytest.fixture(params=["local", "s3"])
def any_plan(request, hbase_sandbox, tmp_path):
    on_disk = request.param == "local"
    return BackupPlan(hbase_sandbox, tmp_path if on_disk else f"s3://{request.getfixturevalue('bucket')}/backups")


@pytest.fixture(scope="package")
def diary(java):
    """Each of nine days adds a row and a version of `count`. Day 5 deletes the row of day 2."""
    name = f"t_{uuid.uuid4().hex[:12]}"
    java.create_table(name, {"d": {"VERSIONS": 20, "KEEP_DELETED_CELLS": "TRUE"}, "e": {}}, splits=[b"day5"])
    cells = [
        (b"day%d" % n, family, b"q", day(n - 0.5), PUT, b"%d" % n) for n in range(1, 10) for family in (b"d", b"e")
    ]
    cells += [(b"count", b"d", b"q", day(n - 0.5), PUT, b"%d" % n) for n in range(1, 10)]
    java.write(name, [*cells, (b"day2", b"d", b"", day(4.5), DELETE_FAMILY, b"")])
    yield name
    java.drop_table(name)
