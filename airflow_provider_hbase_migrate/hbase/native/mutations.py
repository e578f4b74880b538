"""Writes cells: one Multi call to each server concerned, with the cells as they are for its payload."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Indices, binary_array, binary_parts, join_each
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.hbase.native import hbase_pb2 as pb
from airflow_provider_hbase_migrate.hbase.native.rpc import Pool
from airflow_provider_hbase_migrate.hbase.native.scanner import Location
from airflow_provider_hbase_migrate.hbase.native.transport import Address
from airflow_provider_hbase_migrate.hbase.remote_errors import remote_error

_PUT, _DELETE = 2, 3
_TABLE_DURABILITY, _SKIP_WAL = 0, 1
_VARINT_SHIFTS = np.array([0, 7, 14, 21])
_VARINT_CONTINUES = np.array([0x80, 0x80, 0x80, 0], np.uint8)
_FIELD_BYTES = 5


def write(pool: Pool, locations: Sequence[Location], cells: Cells, wal: bool) -> None:
    by_server: defaultdict[Address, list[tuple[Location, Cells]]] = defaultdict(list)
    for location, share in _by_region(locations, cells):
        # A mutation holds puts or markers. Puts go first, for families in which the order of writing counts.
        is_put = share.type == CellType.Put
        by_server[location.address] += [(location, kind) for kind in map(share.filter, (is_put, ~is_put)) if kind]
    with ExitStack() as stack:
        channels = {address: stack.enter_context(pool.channel(address)) for address in by_server}
        for address, shares in by_server.items():
            request = pb.MultiRequest(region_actions=[_region_action(*share, wal) for share in shares])
            channels[address].send("Multi", request, [share.encoded for _, share in shares])
        for address, shares in by_server.items():
            _check(channels[address].receive(pb.MultiResponse)[0], [len(share.row_starts) for _, share in shares])


def _by_region(locations: Sequence[Location], cells: Cells) -> list[tuple[Location, Cells]]:
    starts = [location.keys.start for location in locations]
    rows = cells.rows_at(cells.row_starts)
    lowest, highest = (bisect_right(starts, row.as_py()) - 1 for row in pc.min_max(rows).values())
    if lowest == highest:
        return [(locations[lowest], cells)]
    regions = np.array([bisect_right(starts, row) - 1 for row in rows.to_pylist()])
    regions = np.repeat(regions, np.diff(cells.row_starts, append=len(cells)))
    if (regions[:-1] > regions[1:]).any():
        order = np.argsort(regions, kind="stable")
        cells, regions = cells.take(order), regions[order]
    cuts = [0, *(np.flatnonzero(np.diff(regions)) + 1), len(cells)]
    return [(locations[regions[start]], cells[start:end]) for start, end in pairwise(cuts)]


def _region_action(location: Location, cells: Cells, wal: bool) -> bytes:
    """One mutation a row, encoded in bulk: a protobuf object for each would cost more than all the rest."""
    rows = cells.rows_at(cells.row_starts)
    row_length = np.diff(binary_parts(rows)[1]).astype(np.int64)
    mutation_length = row_length + 4 * _FIELD_BYTES
    before_row = _fields(
        len(rows),
        (0x1A, mutation_length + 2 * _FIELD_BYTES),  # RegionAction.action
        (0x08, np.arange(len(rows))),  # Action.index
        (0x12, mutation_length),  # Action.mutation
        (0x0A, row_length),  # MutationProto.row
    )
    after_row = _fields(
        len(rows),
        (0x10, _PUT if cells.type[0] == CellType.Put else _DELETE),  # mutate_type
        (0x30, _TABLE_DURABILITY if wal else _SKIP_WAL),  # durability
        (0x40, np.diff(cells.row_starts, append=len(cells))),  # associated_cell_count
    )
    data, offsets = binary_parts(join_each(before_row, rows, after_row))
    return pb.RegionAction(region=location.region).SerializeToString() + data[: offsets[-1]].tobytes()


def _fields(count: int, *fields: tuple[int, Indices | int]) -> pa.Array:
    """For each row, these protobuf tags, each with a varint padded to four bytes."""
    encoded = np.empty((count, len(fields), _FIELD_BYTES), np.uint8)
    for index, (tag, numbers) in enumerate(fields):
        encoded[:, index, 0] = tag
        encoded[:, index, 1:] = (np.asarray(numbers)[..., None] >> _VARINT_SHIFTS) & 0x7F | _VARINT_CONTINUES
    return binary_array(encoded.ravel(), np.arange(count + 1) * len(fields) * _FIELD_BYTES)


def _check(response: pb.MultiResponse, expected: list[int]) -> None:
    response.DiscardUnknownFields()
    for region in response.regions:
        # What is left of a success is its tag and a zero length, so most replies need no look at each row.
        if region.ByteSize() == 2 * len(region.outcomes):
            continue
        failures = [outcome.failure for outcome in region.outcomes if outcome.HasField("failure")]
        for failure in [region.failure] if region.HasField("failure") else failures:
            raise remote_error(failure.name, failure.value)
    if [len(region.outcomes) for region in response.regions] != expected:
        raise DataError("A reply from HBase is damaged: it does not confirm every row that was sent.")
