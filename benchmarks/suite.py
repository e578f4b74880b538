"""What is measured on which workload, and against which peer."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from airflow_provider_hbase_migrate.cells.ranges import TimeRange
from benchmarks import ours, peers
from benchmarks.bench import Bench
from benchmarks.measure import Measurement
from benchmarks.workloads import ONE_DAY

_DAY = TimeRange(*ONE_DAY)
EMPTY_TASK = "empty task"

PEERS: dict[str, Callable[[Bench], Measurement]] = {
    "Export": peers.export,
    "Export of a day": partial(peers.export, times=_DAY),
    "happybase script": peers.happybase_script,
    "Import": peers.import_by_api,
    "Import to HFiles": peers.import_by_hfiles,
    "CopyTable": peers.copy_table,
    "HashTable + SyncTable": peers.hash_and_sync_table,
    "floor": ours.floor,
    "floor of two tables": partial(ours.floor, with_twin=True),
    EMPTY_TASK: ours.empty_task,
}
JOBS: dict[str, Callable[[Bench, str], Measurement]] = {
    "Wide export": ours.export,
    "KV export, binary": partial(ours.export, mode="kv", value_type="binary"),
    "KV export, hex": partial(ours.export, mode="kv"),
    "Backup": ours.backup,
    "KV export of a day": partial(ours.export, mode="kv", times=_DAY),
    "Change feed of a day": partial(ours.export, times=_DAY, whole_rows=True),
    "Restore by bulk load": ours.restore,
    "Copy by bulk load": partial(ours.copy, bulk=True),
    "Copy by API": ours.copy,
    "Verify": ours.verify,
    "Wide export to S3": ours.export_to_s3,
    "Wide export, Thrift 1": partial(ours.export, hbase_conn_id="hbase_thrift"),
    "Wide export, Thrift 2": partial(ours.export, hbase_conn_id="hbase_thrift2"),
    "Copy by API, Thrift 2": partial(ours.copy, target_conn_id="hbase_thrift2"),
    "Wide export, 20 ms away": lambda bench, via: ours.export_from_afar(bench),
}


class Row(NamedTuple):
    workload: str
    job: str
    peer: str = ""
    target: float | None = None
    floor: str | None = None
    via: tuple[str, ...] = ("cli",)


_BOTH = ("cli", "operator")
_READS = ("Wide export", "KV export, binary", "Backup")
_WRITES = {
    "Restore by bulk load": "Import",
    "Copy by bulk load": "CopyTable",
    "Copy by API": "CopyTable",
    "Verify": "HashTable + SyncTable",
}

ROWS = [
    Row("narrow", "Wide export", "Export", 3, "floor", _BOTH),
    Row("narrow", "Backup", "Export", 3, "floor", _BOTH),
    Row("narrow", "KV export, binary", "Export", 3, "floor"),
    Row("narrow", "KV export, hex", "Export", 2, "floor"),
    Row("narrow", "Wide export", "happybase script", 8, "floor"),
    Row("narrow", "Restore by bulk load", "Import", 4, via=_BOTH),
    Row("narrow", "Restore by bulk load", "Import to HFiles", 4),
    Row("narrow", "Copy by bulk load", "CopyTable", 4, via=_BOTH),
    Row("narrow", "Copy by API", "CopyTable", 1.5),
    Row("narrow", "Verify", "HashTable + SyncTable", 4, "floor of two tables", _BOTH),
    Row("narrow", "Wide export to S3", "Export"),
    *(Row(workload, job, "Export", 2, "floor") for workload in ("wide", "blob", "churn") for job in _READS),
    Row("churn", "KV export of a day", "Export of a day", 2),
    Row("churn", "Change feed of a day", "Export of a day", 1),
    *(Row(workload, job, peer) for workload in ("wide", "blob", "churn") for job, peer in _WRITES.items()),
    *(Row("snappy", job, "Export") for job in _READS),
    *(Row("snappy", job, peer) for job, peer in _WRITES.items()),
    *(Row("tiny", job, "Export", via=_BOTH) for job in _READS),
    *(Row("tiny", job, peer, via=_BOTH) for job, peer in _WRITES.items()),
    *(Row("tenth", job) for job in (*_READS, *_WRITES)),
    Row("half_million", "Wide export, Thrift 1", "happybase script", 1),
    Row("half_million", "Wide export, Thrift 2", "happybase script"),
    Row("half_million", "Copy by API, Thrift 2"),
    Row("half_million", "Wide export", via=_BOTH),
    Row("half_million", "Wide export, 20 ms away", via=("operator",)),
    *(
        Row(workload, job)
        for workload in ("single_region", "many_regions", "skewed", "thousand_columns")
        for job in ("Wide export", "Backup", "Copy by bulk load")
    ),
    Row("many_regions", "Copy by API"),
    *(Row("huge_row", job) for job in ("KV export, binary", "Backup", *_WRITES)),
]


def contenders(rows: list[Row]) -> dict[str, Callable[[Bench], Measurement]]:
    """Everything that `rows` need timed, by name, with each peer next to the jobs that it is compared with."""
    needed: dict[str, Callable[[Bench], Measurement]] = {}
    for row in rows:
        for name in filter(None, (row.peer, row.floor, "operator" in row.via and EMPTY_TASK)):
            needed[name] = PEERS[name]
        for via in row.via:
            needed[f"{row.job} ({via})"] = partial(_call, JOBS[row.job], via)
    return needed


def _call(job: Callable[[Bench, str], Measurement], via: str, bench: Bench) -> Measurement:
    return job(bench, via)
