"""Whole columns of dates, from text and to text."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import binary_array, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.casts import nulled, present
from airflow_provider_hbase_migrate.dialects.datax.job_file import DateStyle
from airflow_provider_hbase_migrate.dialects.datax.patterns import FIELDS, tokens
from airflow_provider_hbase_migrate.dialects.times import parse_zone
from airflow_provider_hbase_migrate.errors import ConfigError

_LOCAL = pa.timestamp("ms")
_EPOCH = {"yyyy": 1970, "MM": 1, "dd": 1}
_CLOCK = {"HH": (24, 3_600_000), "mm": (60, 60_000), "ss": (60, 1000), "SSS": (1000, 1)}
_ISO_WIDTH = 23


def parse_dates(text: pa.Array, pattern: str) -> pa.Array:
    """Times without a zone; null where the text is not a date in this pattern."""
    shape = "".join(
        rf"(?P<{token}>\d{{{4 if token == 'yyyy' else 1},{len(token)}}})"
        if isinstance(token, str)
        else "".join(rf"\x{byte:02x}" for byte in token)
        for token in tokens(pattern)
    )
    found = pc.extract_regex(text, f"^{shape}$")
    parts = {name: np.full(len(text), _EPOCH.get(name, 0)) for name in FIELDS}
    valid = present(found).copy()
    for field, digits in zip(found.type, found.flatten(), strict=True):
        parts[field.name] = np.where(valid, to_numpy(digits.cast(pa.int64())), 1)
    month = ((parts["yyyy"] - 1970) * 12 + parts["MM"] - 1).astype("M8[M]")
    day = month.astype("M8[D]") + (parts["dd"] - 1)
    valid &= (parts["MM"] >= 1) & (parts["MM"] <= 12) & (day.astype("M8[M]") == month)
    milliseconds = day.astype("M8[ms]").astype(np.int64)
    for name, (limit, length) in _CLOCK.items():
        valid &= parts[name] < limit
        milliseconds += parts[name] * length
    return to_arrow(milliseconds, valid).view(_LOCAL)


@dataclass(frozen=True)
class Calendar:
    style: DateStyle
    zone: str | None
    """Of times that name none, as the zone of DataX's JVM is."""

    def milliseconds(self, times: pa.Array) -> pa.Array:
        if times.type.tz is None and times.null_count < len(times):
            if self.zone is None:
                raise ConfigError(
                    "The job turns times that name no zone into milliseconds. Give timezone: "
                    "that of the machine on which DataX ran it, such as Asia/Shanghai."
                )
            times = pc.assume_timezone(times, self.zone, ambiguous="latest", nonexistent="latest")
        return times.cast(pa.int64())

    def text(self, times: pa.Array, kind: str) -> pa.Array:
        """`kind` is datetime, date or time. A time whose zone is unknown keeps its digits."""
        if times.type.tz or self.zone:
            shown = pa.timestamp("ms", parse_zone(self.style.time_zone).key)
            times = pc.local_timestamp(self.milliseconds(times).view(shown))
        moments = np.where(present(times), to_numpy(times), 0).astype("M8[ms]")
        iso = moments.astype(f"S{_ISO_WIDTH + 8}").view(np.uint8).reshape(len(times), -1)
        pieces = [
            iso[:, FIELDS[token]] if isinstance(token, str) else np.tile(np.frombuffer(token, np.uint8), (len(iso), 1))
            for token in tokens(getattr(self.style, f"{kind}_format"))
        ]
        rows = np.hstack(pieces)
        text = binary_array(rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1])
        return nulled(text, present(times) & (iso[:, _ISO_WIDTH] == 0))
