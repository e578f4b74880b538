"""Half-open ranges of row keys and of cell timestamps."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from airflow_provider_hbase_migrate.cells.text import Key, escape

MAX_ROW_LENGTH = 32767
END_OF_TIME = 2**63 - 1


@dataclass(frozen=True, order=True)
class KeyRange:
    """Rows in [start, end). As in HBase, an empty `end` is no bound."""

    start: Key = b""
    end: Key = b""

    def __contains__(self, row: bytes) -> bool:
        return self.start <= row and (not self.end or row < self.end)

    def __str__(self) -> str:
        return f"['{escape(self.start)}', '{escape(self.end)}')"

    def intersect(self, other: "KeyRange") -> "KeyRange | None":
        start = max(self.start, other.start)
        end = min(filter(None, (self.end, other.end)), default=b"")
        return KeyRange(start, end) if not end or start < end else None

    def split(self, keys: Iterable[bytes]) -> list["KeyRange"]:
        """Cut at those of `keys` that lie inside."""
        cuts = sorted({key for key in keys if key in self and key != self.start})
        return [KeyRange(start, end) for start, end in pairwise([self.start, *cuts, self.end])]


@dataclass(frozen=True, order=True)
class TimeRange:
    """Timestamps in [start, end), in milliseconds."""

    start: int = 0
    end: int = END_OF_TIME


ALL_KEYS = KeyRange()
ALL_TIME = TimeRange()


def time_text(milliseconds: int) -> str:
    """ISO text in UTC; the bare number if no calendar date fits it."""
    try:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)
    except OverflowError:
        return str(milliseconds)
    return moment.isoformat(timespec="milliseconds" if milliseconds % 1000 else "seconds").replace("+00:00", "Z")


def after_prefix(prefix: bytes) -> bytes:
    """The first key past all that begin with `prefix`; empty if there is none."""
    stem = prefix.rstrip(b"\xff")
    return stem and stem[:-1] + bytes([stem[-1] + 1])


def after(row: bytes) -> bytes:
    """The next possible row key."""
    return row + b"\x00" if len(row) < MAX_ROW_LENGTH else after_prefix(row)


def covers(ranges: Iterable[KeyRange], whole: KeyRange) -> bool:
    """Whether `ranges` tile `whole` with no gap and no overlap."""
    ordered = sorted(ranges)
    return ordered == whole.split(keys.start for keys in ordered)
