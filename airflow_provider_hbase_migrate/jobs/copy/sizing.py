"""How much a copy will write. The servers' estimate is free; reading is exact, and done only as far as it matters."""

import math
from contextlib import closing

from airflow_provider_hbase_migrate.cells.digest import Tally
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS
from airflow_provider_hbase_migrate.jobs.copy.selection import Selection
from airflow_provider_hbase_migrate.jobs.copy.spec import CopySpec
from airflow_provider_hbase_migrate.jobs.throttle import ReadLimit
from airflow_provider_hbase_migrate.jobs.writing.batches import Costs
from airflow_provider_hbase_migrate.jobs.writing.preflight import Volume

_SAMPLE_BYTES = 8 * 2**20
_ESTIMATE_ERROR = 20  # block encodings and MOB files make a region seem far smaller than its cells


def measure(selection: Selection, spec: CopySpec, limit: ReadLimit, throttled: bool) -> Volume:
    estimate = selection.source.size()
    narrowed = spec.window.bounded or spec.keys != ALL_KEYS or spec.families or spec.columns or spec.newest
    surely_fits = not spec.storage_quota or (estimate and estimate * _ESTIMATE_ERROR < spec.storage_quota)
    if not surely_fits or (spec.dry_run and (narrowed or not estimate)):
        budget = math.inf
    elif spec.dry_run or throttled:
        budget = _SAMPLE_BYTES
    else:
        return Volume(estimate or None, exact=False)

    tally, units = Tally(), 0
    with closing(selection.history(spec.keys)) as blocks:
        for cells in blocks:
            if tally.bytes >= budget:
                break
            if tally.bytes >= _SAMPLE_BYTES:
                limit.take(cells)
            tally.add(cells)
            units += Costs(cells, spec.cu_bytes).units
        else:
            return Volume(tally.bytes, tally.rows, units)
    if not estimate:
        return Volume(exact=False)
    scale = max(estimate / tally.bytes, 1)
    return Volume(round(tally.bytes * scale), round(tally.rows * scale), round(units * scale), exact=False)
