"""The date patterns that a job file may use: numeric fields of a fixed width, so that whole columns convert at once."""

import re
from typing import Annotated

from pydantic import AfterValidator

FIELDS = {
    # Where the field stands in 2026-03-02T01:00:00.250.
    "yyyy": range(4),
    "MM": range(5, 7),
    "dd": range(8, 10),
    "HH": range(11, 13),
    "mm": range(14, 16),
    "ss": range(17, 19),
    "SSS": range(20, 23),
}
DATETIME = "yyyy-MM-dd HH:mm:ss"

_TOKEN = re.compile(r"'([^']+)'|([^A-Za-z']+)|(([A-Za-z'])\4*)")


def tokens(pattern: str) -> list[str | bytes]:
    """Fields as text, and what stands between them as bytes."""
    found = [field or (quoted or plain).encode() for quoted, plain, field, _ in _TOKEN.findall(pattern)]
    fields = [token for token in found if isinstance(token, str)]
    if not fields or len(set(fields) & FIELDS.keys()) < len(fields):
        raise ValueError(
            f"the date format '{pattern[:100]}' is not supported. "
            f"Use each of {', '.join(FIELDS)} at most once, and put other letters in quotes."
        )
    return found


def _checked(pattern: str) -> str:
    tokens(pattern)
    return pattern


Pattern = Annotated[str, AfterValidator(_checked)]
