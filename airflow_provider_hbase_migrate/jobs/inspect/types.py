"""The likely type of a column, from a sample of its values. HBase stores none, so this is only ever a suggestion."""

import re
import struct
from collections.abc import Collection

_INTEGER = re.compile(rb"0|-?[1-9]\d{0,17}")
_FRACTION = re.compile(rb"-?(?:0|[1-9]\d{0,19})(?:\.(\d{1,18}))?")
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_NUMBERS = {4: ("int", "float", ">f"), 8: ("long", "double", ">d")}
_LONGEST_HEX = 256


def likely_type(values: Collection[bytes]) -> str:
    """A type that every one of `values` fits."""
    if all(map(_is_text, values)):
        return _text_type(values)
    widths = set(map(len, values))
    if widths == {1} and set(values) <= {b"\x00", b"\x01", b"\xff"}:
        return "boolean"
    if widths == {2}:
        return "short"
    if len(widths) == 1 and (number := _NUMBERS.get(max(widths))):
        whole, fractional, layout = number
        # The bits of an everyday integer make an absurdly small or large float.
        sizes = [abs(struct.unpack(layout, value)[0]) for value in values if any(value)]
        return fractional if sizes and all(1e-9 < size < 1e15 for size in sizes) else whole
    if min(widths) >= 5 and max(widths) <= 12 and (scale := max(int.from_bytes(value[:4]) for value in values)) <= 18:
        return f"decimal(38,{scale})"
    return "hex" if max(widths) <= _LONGEST_HEX else "binary"


def _is_text(value: bytes) -> bool:
    return not _CONTROL.search(value) and value.decode(errors="ignore").encode() == value


def _text_type(values: Collection[bytes]) -> str:
    if all(map(_INTEGER.fullmatch, values)):
        return "text(long)"
    fractions = [found for value in values if (found := _FRACTION.fullmatch(value))]
    if len(fractions) == len(values):
        return f"text(decimal(38,{max(len(found[1] or b'') for found in fractions)}))"
    return "text(boolean)" if {value.lower() for value in values} <= {b"true", b"false"} else "string"
