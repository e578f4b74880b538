"""Scans one region."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from google.protobuf.message import Message

from airflow_provider_hbase_migrate.cells.arrays import Bytes
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, KeyRange, after
from airflow_provider_hbase_migrate.errors import MigrateError, TransientError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.cluster import Blocks
from airflow_provider_hbase_migrate.hbase.native import hbase_pb2 as pb
from airflow_provider_hbase_migrate.hbase.native.rpc import REGION_SERVER, Pool
from airflow_provider_hbase_migrate.hbase.native.transport import Address
from airflow_provider_hbase_migrate.hbase.scan import Scan

REPLY_BYTES = 4 * 2**20

_ANY_NUMBER = 2**31 - 1
_MORE = ("more_results", "more_in_region")
_MOST_QUALIFIER_FILTERS = 8  # the server tries each on every cell; beyond this, sending all is cheaper
_PACKAGE = "org.apache.hadoop.hbase.filter"
_ALL_OF, _ONE_OF, _EQUAL, _FULL_NAME = 1, 2, 2, 1


@dataclass(frozen=True)
class Location:
    name: bytes
    keys: KeyRange
    server: Address | None

    @property
    def region(self) -> pb.RegionName:
        return pb.RegionName(kind=_FULL_NAME, name=self.name)

    @property
    def address(self) -> Address:
        if self.server is None:
            raise TransientError(f"The region of keys {self.keys} is not on any server yet.")
        return self.server


def scan_region(pool: Pool, location: Location, scan: Scan) -> Blocks:
    rows = _ANY_NUMBER if scan.limit is None else min(scan.limit + 1, _ANY_NUMBER)
    common = pb.ScanRequest(rows=rows, handles_partials=True, handles_heartbeats=True)
    opening = pb.ScanRequest(region=location.region, scan=_message(scan))
    opening.MergeFrom(common)
    open_scanner = None
    try:
        with pool.channel(location.address) as channel:
            channel.send("Scan", opening)
            while True:
                response, block = channel.receive(pb.ScanResponse)
                # Before 1.4 the opening call gives no rows and says nothing of more.
                if any(response.HasField(more) and not getattr(response, more) for more in _MORE):
                    open_scanner = None
                    yield _cells(response, block)
                    return
                common.sequence = common.sequence + 1 if open_scanner is not None else 0
                open_scanner = common.scanner_id = response.scanner_id
                # The server fills the next reply while this one is worked on, unless a few rows may be enough.
                if scan.limit is None:
                    channel.send("Scan", common)
                yield _cells(response, block)
                if scan.limit is not None:
                    channel.send("Scan", common)
    except GeneratorExit:
        if open_scanner is not None:
            with suppress(MigrateError):  # its lease ends it anyway
                closing = pb.ScanRequest(scanner_id=open_scanner, rows=0, close=True)
                pool.call(location.address, REGION_SERVER, "Scan", closing, pb.Empty)
        raise


def _cells(response: pb.ScanResponse, block: Bytes) -> Cells:
    if response.inline_results:
        raise UnsupportedError("This server does not send cell blocks.")
    counts = np.array(response.cells_per_result[:], np.int64)
    ends = np.cumsum(counts)
    # Each result is a row of its own, unless one before the last is partial.
    whole = counts.all() and True not in response.partial[:-1]
    return Cells.parse(block, int(counts.sum()), ends - counts if whole else None)


def _message(scan: Scan) -> pb.Scan:
    message = pb.Scan(
        start_row=scan.keys.start,
        stop_row=scan.keys.end,
        max_versions=scan.versions,
        cache_blocks=False,
        max_result_size=REPLY_BYTES,
        allow_partial_results=True,
    )
    if scan.times != ALL_TIME:
        message.times.start, message.times.end = scan.times.start, scan.times.end
    if scan.raw:
        message.attributes.add(name=b"_raw_", value=b"\xff")
    for family, qualifiers in scan.qualifiers.items():
        message.columns.add(family=family, qualifiers=() if scan.raw else qualifiers)
    if filters := _filters(scan):
        message.filter.CopyFrom(_combine(_ALL_OF, filters))
    return message


def _filters(scan: Scan) -> list[pb.Filter]:
    filters = []
    if scan.rows is not None:
        ranges = [pb.MultiRowRangeFilter.Range(start=row, with_start=True, stop=after(row)) for row in scan.rows]
        filters.append(_filter("MultiRowRangeFilter", pb.MultiRowRangeFilter(ranges=ranges)))
    # A raw scan refuses qualifiers, but takes a filter. Family markers have the empty qualifier.
    qualifiers = {b"", *(qualifier for _, qualifier in scan.columns)}
    if scan.raw and scan.columns and not scan.families and len(qualifiers) <= _MOST_QUALIFIER_FILTERS:
        filters.append(_combine(_ONE_OF, [_qualifier_is(qualifier) for qualifier in sorted(qualifiers)]))
    if scan.keys_only:
        if not scan.columns:
            filters.append(_filter("FirstKeyOnlyFilter", pb.Empty()))
        filters.append(_filter("KeyOnlyFilter", pb.KeyOnlyFilter(length_as_value=False)))
    return filters


def _qualifier_is(qualifier: bytes) -> pb.Filter:
    operand = pb.BinaryComparator(operand=pb.BinaryComparator.Operand(value=qualifier))
    comparator = pb.Pair(name=f"{_PACKAGE}.BinaryComparator".encode(), value=operand.SerializeToString())
    comparison = pb.QualifierFilter.Comparison(operator=_EQUAL, comparator=comparator)
    return _filter("QualifierFilter", pb.QualifierFilter(comparison=comparison))


def _combine(operator: int, filters: Sequence[pb.Filter]) -> pb.Filter:
    return _filter("FilterList", pb.FilterList(operator=operator, filters=filters)) if filters[1:] else filters[0]


def _filter(name: str, settings: Message) -> pb.Filter:
    return pb.Filter(name=f"{_PACKAGE}.{name}", serialized=settings.SerializeToString())
