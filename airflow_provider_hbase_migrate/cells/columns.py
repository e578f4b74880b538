"""The column language: `family:qualifier|type as name`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from airflow_provider_hbase_migrate.cells.text import escape, unescape
from airflow_provider_hbase_migrate.errors import ConfigError

MAX_PRECISION = 38
WIDTHS = {"boolean": 1, "short": 2, "int": 4, "long": 8, "float": 4, "double": 8}
_BYTE_STRINGS = ("hex", "escaped", "string", "binary")
_BARE_DECIMAL = (38, 18)
_TEXT = re.compile(r"text\((.*)\)")
_DECIMAL = re.compile(r"decimal(?:\((\d{1,9})(?:,(\d{1,9}))?\))?")
_ALIAS = re.compile(r"\sas(?:\s|$)", re.IGNORECASE)


@dataclass(frozen=True)
class ValueType:
    """`as_text` means that the cell holds the number's digits instead of the layout of HBase's `Bytes`."""

    name: str
    precision: int = 0
    scale: int = 0
    as_text: bool = False

    @classmethod
    def parse(cls, text: str) -> "ValueType":
        name = "".join(text.lower().split())
        if wrapped := _TEXT.fullmatch(name):
            name = wrapped[1]
        if decimal := _DECIMAL.fullmatch(name):
            precision, scale = (int(decimal[1]), int(decimal[2] or 0)) if decimal[1] else _BARE_DECIMAL
            if not 1 <= precision <= MAX_PRECISION or scale > precision:
                raise ConfigError(f"'{text}' needs 1 to {MAX_PRECISION} digits, and a scale no greater than that.")
            return cls("decimal", precision, scale, bool(wrapped))
        if name in WIDTHS or (name in _BYTE_STRINGS and not wrapped):
            return cls(name, as_text=bool(wrapped))
        raise ConfigError(
            f"'{text}' is not a type. Use {', '.join([*_BYTE_STRINGS, *WIDTHS])} or decimal(19,2); "
            "for a number stored as its digits, wrap the type as in text(long)."
        )

    @property
    def is_byte_string(self) -> bool:
        """Whether it holds any number of bytes, none included."""
        return self.name in _BYTE_STRINGS

    def __str__(self) -> str:
        name = f"decimal({self.precision},{self.scale})" if self.name == "decimal" else self.name
        return f"text({name})" if self.as_text else name


_HEX = ValueType("hex")


@dataclass(frozen=True)
class Column:
    family: bytes
    qualifier: bytes
    type: ValueType
    name: str
    typed: bool = field(default=True, compare=False)
    """False if the text gave no type, so that `type` is the default."""

    @classmethod
    def parse(cls, text: str, default: ValueType = _HEX) -> "Column":
        source, *alias = (part.strip() for part in _ALIAS.split(text, maxsplit=1))
        cell, bar, kind = (part.strip() for part in source.partition("|"))
        family_text, colon, qualifier_text = (part.strip() for part in cell.partition(":"))
        if not (family_text and colon) or alias == [""] or (not bar and "|" in text):
            raise ConfigError(f"'{text}' is not a column. Write family:qualifier, then optionally |type and 'as name'.")
        try:
            value_type = ValueType.parse(kind) if bar else default
        except ConfigError as error:
            raise ConfigError(f"Column '{text}': {error} Write a | inside a qualifier as \\x7C.") from None
        family, qualifier = unescape(family_text), unescape(qualifier_text)
        name = alias[0] if alias else _readable(family + b"_" + qualifier)
        return cls(family, qualifier, value_type, name, typed=bool(bar))

    @property
    def cell(self) -> str:
        return escape(self.family + b":" + self.qualifier).replace("|", "\\x7C").replace(" ", "\\x20")


def parse_columns(texts: Iterable[str], reserved: Iterable[str] = (), default: ValueType = _HEX) -> list[Column]:
    """Names must differ in more than letter case, which most query engines ignore."""
    owners = {name.casefold(): f"the built-in column {name}" for name in reserved}
    columns = []
    for text in texts:
        column = Column.parse(text, default)
        if owner := owners.get(column.name.casefold()):
            raise ConfigError(
                f"'{text}' and {owner} would both be named '{column.name}'. "
                f"Rename it, as in '{column.cell}|{column.type} as other_name'."
            )
        owners[column.name.casefold()] = f"'{text}'"
        columns.append(column)
    return columns


def _readable(name: bytes) -> str:
    text = name.decode(errors="surrogateescape")
    return text if text.isprintable() and "\\" not in text else escape(name)
