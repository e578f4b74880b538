"""Whether a job's cells fit the target's storage, and how long writing them takes."""

import logging
import math
from dataclasses import dataclass
from datetime import timedelta

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.jobs.writing.batches import Size
from airflow_provider_hbase_migrate.jobs.writing.spec import WriteSpec

log = logging.getLogger(__name__)

_ASSUMED_BYTES_PER_SECOND = {"api": 30_000_000, "bulk": 100_000_000}


@dataclass(frozen=True)
class Volume:
    """What a job will write, as far as it is known. `bytes` is the billed key-value size."""

    bytes: int | None = None
    rows: int | None = None
    units: int | None = None
    exact: bool = True


def preflight(volume: Volume, spec: WriteSpec, limits: Size, path: str) -> Report:
    report: Report = {"size_bytes": volume.bytes, "size_is_exact": volume.exact and volume.bytes is not None}
    report |= {"storage_quota": spec.storage_quota and int(spec.storage_quota), "expected_seconds": None}
    if volume.bytes is None:
        log.info("The size is not known in advance, so neither is the duration.")
        return report
    size = f"{'' if volume.exact else 'about '}{volume.bytes:,} bytes"
    if spec.storage_quota and volume.bytes > spec.storage_quota:
        raise ConfigError(
            f"The cells take {size} uncompressed, as serverless storage is billed, and storage_quota is "
            f"{spec.storage_quota:,}. Add storage or select less. Nothing was written."
        )
    seconds, pace = _duration(volume, volume.bytes, spec, limits if path == "api" else Size(), path)
    quota = f", within the storage quota of {spec.storage_quota:,}" if spec.storage_quota else ""
    log.info("To write: %s%s. Expected duration: %s %s.", size, quota, timedelta(seconds=math.ceil(seconds)), pace)
    return report | {"expected_seconds": round(seconds, 1)}


def _duration(volume: Volume, size: int, spec: WriteSpec, limits: Size, path: str) -> tuple[float, str]:
    rows = volume.rows or 0
    units = volume.units or (rows * math.ceil(size / rows / spec.cu_bytes) if rows else size / spec.cu_bytes)
    assumed = _ASSUMED_BYTES_PER_SECOND[path]
    return max(
        (size / assumed, f"if the target takes {assumed // 10**6} MB a second"),
        (units / limits.units, f"at {limits.units:,.10g} capacity units a second"),
        (rows / limits.rows, f"at {limits.rows:,.10g} rows a second"),
        (size / limits.bytes, f"at {limits.bytes:,.0f} bytes a second"),
        key=lambda estimate: estimate[0],
    )
