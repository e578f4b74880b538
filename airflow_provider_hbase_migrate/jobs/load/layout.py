"""Which fields of a source row become the row key, the cells and their timestamp."""

import re
from dataclasses import dataclass
from typing import Literal

from airflow_provider_hbase_migrate.cells.columns import Column, ValueType
from airflow_provider_hbase_migrate.cells.text import escape, unescape
from airflow_provider_hbase_migrate.errors import ConfigError

Nulls = Literal["skip", "empty", "delete"]

_CONSTANT = re.compile(r"""(['"])(.*)\1\s*(?:\|([^|]*))?""", re.DOTALL)


@dataclass(frozen=True)
class KeyPart:
    """A field, or else a constant. Without a type, a field keeps the source's and a constant is its bytes."""

    field: str | None = None
    constant: bytes = b""
    type: ValueType | None = None

    @classmethod
    def parse(cls, text: str) -> "KeyPart":
        if quoted := _CONSTANT.fullmatch(text.strip()):
            return cls(None, unescape(quoted[2]), None if quoted[3] is None else ValueType.parse(quoted[3]))
        field, bar, kind = text.partition("|")
        if not field.strip():
            raise ConfigError(f"'{text}' is not a part of a row key. Write field, field|type or a quoted 'constant'.")
        return cls(field.strip(), type=ValueType.parse(kind) if bar else None)


@dataclass(frozen=True)
class CellSource:
    family: bytes
    qualifier: bytes
    fields: tuple[str, ...]
    """The names that its field may have."""
    type: ValueType | None = None

    @classmethod
    def parse(cls, text: str) -> "CellSource":
        column = Column.parse(text)
        named = re.search(r"\sas\s", text, re.IGNORECASE)
        fields = (column.name,) if named else (column.qualifier.decode(errors="replace"), column.name)
        return cls(column.family, column.qualifier, fields, column.type if column.typed else None)

    def __str__(self) -> str:
        return escape(self.family + b":" + self.qualifier)


@dataclass(frozen=True)
class Layout:
    key: tuple[KeyPart, ...]
    cells: tuple[CellSource, ...] = ()
    family: bytes | None = None
    """Takes every field that has no other use."""
    version_field: str | None = None
    nulls: Nulls | None = None
    """None is "skip", except that a row left with no cell is refused."""
    zone: str | None = None
    """Of the source's times that name none."""

    def __post_init__(self) -> None:
        if not any(part.field for part in self.key):
            raise ConfigError("row_key must name at least one field, as in row_key='id'.")
        if not self.cells and not self.family:
            raise ConfigError("Say where the fields go: list them in columns, or give a family to take them all.")
        seen: set[str] = set()
        for cell in map(str, self.cells):
            if cell in seen:
                raise ConfigError(f"columns names {cell} twice.")
            seen.add(cell)

    @property
    def fields(self) -> set[str]:
        """All that it names."""
        named = {self.version_field, *(part.field for part in self.key)}
        return {name for name in named if name}.union(*(cell.fields for cell in self.cells))

    @property
    def families(self) -> set[bytes]:
        return {cell.family for cell in self.cells} | ({self.family} if self.family else set())
