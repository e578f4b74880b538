"""Planning at the scale of a production table. The rows of hbase:meta are real; no server opens their regions."""

import json
import random
import time

import pytest

from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, covers
from airflow_provider_hbase_migrate.hbase.native import hbase_pb2 as pb
from airflow_provider_hbase_migrate.hbase.native.master import Master
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from airflow_provider_hbase_migrate.jobs.job import Plan
from airflow_provider_hbase_migrate.jobs.runner import share_out
from airflow_provider_hbase_migrate.jobs.shards import Ticket
from airflow_provider_hbase_migrate.sandbox import Sandbox
from tests.support.java import PUT, Java
from tests.support.jobs import make_run

REGIONS, SHARDS = 10_000, 64


def divide_in_meta(java, table):
    """Make the table's one region the first of many, and give their names."""
    own = [cell for cell in java.scan("hbase:meta", versions=1) if cell[0].startswith(f"{table},".encode())]
    info, server = ({cell[2]: cell[5] for cell in own}[name] for name in (b"regioninfo", b"server"))
    keys = [b"", *(b"customer-%08d" % number for number in range(1, REGIONS)), b""]
    names = [own[0][0], *(b"%s,%s,1.%032x." % (table.encode(), key, hash(key) % 2**64) for key in keys[1:-1])]
    cells = []
    for name, start, end in zip(names, keys, keys[1:], strict=False):
        bounds = pb.RegionInfo(start_key=start, end_key=end).SerializeToString()  # later fields replace earlier ones
        cells += [
            (name, b"info", b"regioninfo", None, PUT, info + bounds),
            (name, b"info", b"server", None, PUT, server),
        ]
    java.write("hbase:meta", cells)
    return names


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_planning_ten_thousand_regions_takes_seconds(tmp_path, monkeypatch):
    rng = random.Random(1)
    with Sandbox() as sandbox, Java(sandbox) as java:
        java.create_table("huge")
        sizes = {name: rng.randrange(100 << 20, 10 << 30) for name in divide_in_meta(java, "huge")}
        monkeypatch.setattr(Master, "region_sizes", lambda _: sizes)
        spec = ExportSpec.parse(table="huge", destination=str(tmp_path))
        began, cpu = time.monotonic(), time.process_time()
        ticket = Ticket.issue(spec, make_run(sandbox), SHARDS, SHARDS)
        seconds, cpu = time.monotonic() - began, time.process_time() - cpu
    stored = next(tmp_path.rglob("plan.json")).read_bytes()
    plan = Plan.model_validate(json.loads(stored)["content"])
    loads = [sum(plan.parts[number].size for number in share) for share in share_out(plan, SHARDS)]
    xcom, spread = json.dumps(ticket.model_dump()), max(loads) / min(loads) - 1
    print(f"{seconds:.1f} s ({cpu:.1f} s of CPU), plan {len(stored):,} B, XCom {len(xcom)} B, spread {spread:.3%}")
    assert covers((part.keys for part in plan.parts), ALL_KEYS)
    assert sum(loads) == sum(sizes.values())
    assert spread < 0.01
    assert len(xcom) < 500
    assert seconds < 20
