"""Table names, schemas and regions."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator

from airflow_provider_hbase_migrate.cells.ranges import KeyRange
from airflow_provider_hbase_migrate.cells.text import Key, escape
from airflow_provider_hbase_migrate.errors import ConfigError, NotFoundError
from airflow_provider_hbase_migrate.model import Model

_NAME = re.compile(r"(?:(\w+):)?(\w[\w.-]*)")
_FOREVER = 2**31 - 1


def split_name(name: str) -> tuple[str, str]:
    """The namespace and the name within it."""
    match = _NAME.fullmatch(name.strip())
    if not match:
        raise ConfigError(f"{name!r} is not a table name. Write 'table' or 'namespace:table'.")
    return match[1] or "default", match[2]


def table_name(name: str) -> str:
    """As HBase spells it: without the default namespace."""
    return ":".join(split_name(name)).removeprefix("default:")


TableName = Annotated[str, AfterValidator(table_name)]


class Family(Model):
    r"""`attributes` (VERSIONS, TTL and so on) are bytes in HBase, and `\xHH` text here."""

    name: Key
    attributes: dict[str, str] = {}
    configuration: dict[str, str] = {}

    @property
    def versions(self) -> int:
        return int(self.attributes.get("VERSIONS", 1))

    @property
    def min_versions(self) -> int:
        return int(self.attributes.get("MIN_VERSIONS", 0))

    @property
    def ttl_seconds(self) -> int | None:
        ttl = int(self.attributes.get("TTL", _FOREVER))
        return ttl if 0 <= ttl < _FOREVER else None

    @property
    def keeps_deleted_cells(self) -> bool:
        return self.attributes.get("KEEP_DELETED_CELLS", "FALSE").upper() != "FALSE"


class Table(Model):
    name: TableName
    families: tuple[Family, ...]
    attributes: dict[str, str] = {}
    configuration: dict[str, str] = {}

    def family(self, name: bytes) -> Family:
        for family in self.families:
            if family.name == name:
                return family
        present = ", ".join(escape(family.name) for family in self.families)
        raise NotFoundError(f"Table {self.name} has no family '{escape(name)}'. Its families: {present}.")


@dataclass(frozen=True)
class Region:
    keys: KeyRange
    size: int | None = None
    """Uncompressed bytes, as the server last estimated them in whole megabytes; None if it does not say."""
