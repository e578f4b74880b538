"""A throttled copy, metered by the stand-in for a serverless endpoint."""

import json
from collections.abc import Iterator

from airflow_provider_hbase_migrate.sandbox.security import write_certificates
from benchmarks import ours
from benchmarks.bench import Bench
from tests.support.serverless import Serverless

_LIMITS = (100, 250)


def report(bench: Bench) -> Iterator[str]:
    layout = bench.sandbox.layout.model_copy(update={"directory": bench.scratch})
    layout.conf.mkdir()
    write_certificates(layout)
    with bench.sandbox.start_gateway("thrift2", {"hbase.regionserver.thrift.http": True}) as port:
        for limit in _LIMITS:
            with Serverless(port, layout) as meter:
                bench.environment["AIRFLOW_CONN_METERED"] = json.dumps(meter.airflow_connection(cu_limit=limit))
                ours.copy(bench, "cli", target_conn_id="metered")
            first, *later = meter.writes
            mean = sum(write.units for write in later) / (later[-1].time - first.time) / limit
            peak = meter.busiest_second() / limit
            yield f"Copy at {limit} units a second: mean {mean:.1%}, busiest second {peak:.1%}"
