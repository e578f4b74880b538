"""A block's row keys and names as dictionary arrays, so that the work on each is done once. Parquet takes them so."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Indices, binary_parts, picked
from airflow_provider_hbase_migrate.cells.block import Cells, damaged


def row_numbers(cells: Cells) -> Indices:
    """For each cell, which of the block's rows it is in."""
    return np.repeat(np.arange(len(cells.row_starts)), np.diff(cells.row_starts, append=len(cells)))


def row_keys(cells: Cells) -> pa.DictionaryArray:
    return picked(cells.rows_at(cells.row_starts), row_numbers(cells))


def families_and_qualifiers(cells: Cells) -> tuple[pa.DictionaryArray, pa.DictionaryArray]:
    columns = cells.distinct_columns
    data, narrow_offsets = binary_parts(columns.dictionary)
    offsets = narrow_offsets.astype(np.int64)
    starts, ends = offsets[:-1] + 1, offsets[1:]
    middles = starts + data.take(offsets[:-1])
    if (middles > ends).any():
        raise damaged()

    def of_each_cell(starts: Indices, ends: Indices) -> pa.DictionaryArray:
        names = Cells(data, offsets).between(starts, ends)  # it only slices the buffer
        return pc.take(pc.dictionary_encode(names), columns.indices, boundscheck=False)

    return of_each_cell(starts, middles), of_each_cell(middles, ends)
