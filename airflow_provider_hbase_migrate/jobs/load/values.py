"""One field of a batch, on its way to bytes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import binary_from, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.casts import present
from airflow_provider_hbase_migrate.cells.columns import MAX_PRECISION, ValueType
from airflow_provider_hbase_migrate.cells.types import encode
from airflow_provider_hbase_migrate.errors import ConfigError, DataError
from airflow_provider_hbase_migrate.jobs.load.batches import HELD, from_values

_OWN_TYPES = {
    "boolean": [pa.bool_()],
    "short": [pa.int8(), pa.uint8(), pa.int16()],
    "int": [pa.uint16(), pa.int32()],
    "long": [pa.uint32(), pa.int64(), pa.uint64()],
    "float": [pa.float16(), pa.float32()],
    "double": [pa.float64()],
    "binary": [pa.binary(), pa.large_binary(), pa.binary_view()],
}
_TICKS_PER_MILLISECOND = {"ms": 1, "us": 1000, "ns": 1_000_000}


class Values(NamedTuple):
    field: pa.Field
    array: pa.Array

    @classmethod
    def of(cls, batch: pa.RecordBatch, index: int) -> "Values":
        field, array = batch.schema.field(index), batch.column(index)
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        kind = array.type
        if pa.types.is_nested(kind) or pa.types.is_duration(kind) or isinstance(kind, pa.BaseExtensionType):
            return cls(*from_values(field.name, array.to_pylist(maps_as_pydicts="strict")))
        return cls(field, array)

    def own_type(self) -> ValueType:
        """The HBase type that matches the source's. Times and whatever else HBase has no type for are text."""
        kind, metadata = self.array.type, self.field.metadata or {}
        if exported := metadata.get(b"hbase_type"):
            return ValueType.parse(exported.decode())
        if held := metadata.get(HELD, b"").decode():
            if " and " in held:
                raise mixed_types(self.field.name, held)
            return ValueType.parse(held)
        if pa.types.is_decimal(kind):
            return ValueType("decimal", MAX_PRECISION, min(max(kind.scale, 0), MAX_PRECISION))
        if pa.types.is_fixed_size_binary(kind):
            return ValueType("binary")
        return ValueType(next((name for name, kinds in _OWN_TYPES.items() if kind in kinds), "string"))

    def encoded(self, kind: ValueType, zone: str | None) -> pa.Array:
        """Raises `MisfitError`."""
        array = self.array
        if array.null_count == len(array):
            return pa.nulls(len(array), pa.binary())
        if pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
            if kind.name not in ("long", "string"):
                raise ConfigError(
                    f"Field '{self.field.name}' holds times. Write it as string, or as long for milliseconds."
                )
            array = self._milliseconds(zone) if kind.name == "long" else _time_text(array)
        return encode(array, kind)

    def _milliseconds(self, zone: str | None) -> pa.Array:
        times = self.array
        if pa.types.is_date(times.type) or times.type.unit == "s":
            times = times.cast(pa.timestamp("ms", getattr(times.type, "tz", None)))
        if times.type.tz is None:
            if zone is None:
                raise ConfigError(
                    f"The times in field '{self.field.name}' name no zone, so their milliseconds are unknown. "
                    "Give their zone, as in source_timezone='UTC'."
                )
            times = pc.assume_timezone(times, zone, ambiguous="earliest", nonexistent="latest")
        return to_arrow(np.floor_divide(to_numpy(times), _TICKS_PER_MILLISECOND[times.type.unit]), present(times))


def mixed_types(field: str, types: str) -> DataError:
    return DataError(
        f"Field '{field}' holds both {types} values, which readers could not tell apart. "
        f"Give it one type, as in '{field}|string' in row_key or 'family:{field}|double' in columns."
    )


def _time_text(times: pa.Array) -> pa.Array:
    """`2026-03-02 01:00:00.25`, whatever the unit; in UTC and with a Z if the times have a zone."""
    if pa.types.is_date(times.type):
        return times.cast(pa.string())
    with_fraction = times.cast(pa.timestamp("ms" if times.type.unit == "s" else times.type.unit))
    text = pc.ascii_rtrim(pc.ascii_rtrim(with_fraction.cast(pa.string()), "0"), ".").cast(pa.binary())
    return pc.binary_join_element_wise(text, *binary_from([b"Z", b""])) if times.type.tz else text
