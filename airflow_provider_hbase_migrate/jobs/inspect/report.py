"""What a user should know about a table before moving it."""

from airflow_provider_hbase_migrate.cells.columns import Column, ValueType
from airflow_provider_hbase_migrate.cells.ranges import time_text
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.schema import Family
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.jobs.inspect.sample import Sample, take_sample
from airflow_provider_hbase_migrate.jobs.inspect.types import likely_type
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.jobs.window_checks import is_clock_time

_MOST_COLUMNS = 1000
_EXAMPLE_BYTES = 32
_BILLED_BEYOND_STORED = 4  # a cell's length prefix, which HFiles leave out


def inspect_table(cluster: Cluster, table: str, rows: int) -> Report:
    schema, regions = cluster.describe(table), cluster.regions(table)
    sample = take_sample(cluster, table, rows)
    sizes = [region.size for region in regions]
    odd = [timestamp for timestamp in sample.timestamps if not is_clock_time(timestamp)]
    widest = [
        {"key": escape(row), "bytes": size, "cells": sample.row_cells[row]}
        for row, size in sample.row_bytes.most_common(1)
    ]
    return {
        "table": table,
        "regions": len(regions),
        **_size(sample, None if None in sizes else sum(filter(None, sizes))),
        "sample": {"rows": len(sample.row_cells), "cells": len(sample.timestamps), "whole_table": sample.whole},
        "widest_row": widest[0] if widest else None,
        "timestamps": {
            "oldest": time_text(min(sample.timestamps)) if sample.timestamps else None,
            "newest": time_text(max(sample.timestamps)) if sample.timestamps else None,
            "not_clock_times": len(odd),
            "example": odd[0] if odd else None,
        },
        "families": [_family(family) for family in schema.families],
        "distinct_columns": len(sample.values),
        "columns": _columns(sample),
    }


def _size(sample: Sample, stored: int | None) -> Report:
    sampled, cells = sample.row_bytes.total(), len(sample.timestamps)
    if sample.whole or not cells:
        return {"estimated_bytes": stored, "billed_bytes": sampled, "estimated_rows": len(sample.row_cells)}
    if not stored:  # hidden, or under the megabyte in which servers count
        return {"estimated_bytes": stored, "billed_bytes": None, "estimated_rows": None}
    scale = max(stored / (sampled - _BILLED_BEYOND_STORED * cells), 1)
    rows = round(len(sample.row_cells) * scale)
    return {"estimated_bytes": stored, "billed_bytes": round(sampled * scale), "estimated_rows": rows}


def _family(family: Family) -> Report:
    since = family.ttl_seconds and time_text(max(now_ms() // 1000 - family.ttl_seconds, 0) * 1000)
    reach = f"Windows that start before {since} have lost cells to the TTL." if since else "No TTL limits a backfill."
    overwritten = "overwritten" if family.versions == 1 else f"overwritten {family.versions:,} times"
    deletes = "are kept" if family.keeps_deleted_cells else "are seen only until the next major compaction"
    return {
        "name": escape(family.name),
        "versions": family.versions,
        "ttl_seconds": family.ttl_seconds,
        "keeps_deleted_cells": family.keeps_deleted_cells,
        "backfill_from": since or None,
        "backfill": f"{reach} An old window lacks cells that have since been {overwritten}. Deletes {deletes}.",
    }


def _columns(sample: Sample) -> list[Report]:
    """The commonest, each with the text that exports it."""
    commonest = sorted(sample.values, key=lambda column: -len(sample.values[column]))[:_MOST_COLUMNS]
    columns: list[Report] = []
    names: set[str] = set()
    for family, qualifier in sorted(commonest):
        values = sample.values[family, qualifier]
        kind = likely_type(values)
        cell = Column(family, qualifier, ValueType.parse(kind), "").cell
        name = own_name = Column.parse(cell).name
        while name.casefold() in names:
            name += "_"
        names.add(name.casefold())
        text = f"{cell}|{kind}" + f" as {name}" * (name != own_name)
        example = escape(values[0][:_EXAMPLE_BYTES])
        columns.append({"column": cell, "type": kind, "cells": len(values), "example": example, "export_as": text})
    return columns
