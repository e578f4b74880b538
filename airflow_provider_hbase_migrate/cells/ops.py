"""The `op` column of KV exports and backups: a cell's type by name."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import binary_from, picked, to_numpy
from airflow_provider_hbase_migrate.cells.block import CellType
from airflow_provider_hbase_migrate.errors import DataError

_NAMES = binary_from([kind.name.encode() for kind in CellType]).view(pa.string())
_TYPES = np.array(list(CellType), np.uint8)
_PLACES = np.full(256, -1, np.int32)
_PLACES[_TYPES] = range(len(_TYPES))


def ops_of(types: npt.NDArray[np.uint8]) -> pa.DictionaryArray:
    places = _PLACES.take(types)
    if places.min(initial=0) < 0:
        raise DataError(f"HBase sent a cell of the unknown type {types[places.argmin()]}.")
    return picked(_NAMES, places)


def types_of(ops: pa.Array) -> npt.NDArray[np.uint8]:
    encoded = pc.dictionary_encode(ops)
    places = pc.index_in(encoded.dictionary, _NAMES)
    if places.null_count or encoded.null_count:
        raise DataError("A record has no op, or one that HBase does not know.")
    return _TYPES.take(to_numpy(places)).take(to_numpy(encoded.indices))
