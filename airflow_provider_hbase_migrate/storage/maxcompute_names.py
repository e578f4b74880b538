"""MaxCompute's names, checked before they reach a URL or a statement."""

import re

from airflow_provider_hbase_migrate.errors import ConfigError

SCHEME = "maxcompute://"

_MAX_NAME_BYTES = 128
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_COLUMN = re.compile(r"[A-Za-z0-9_\u4e00-\u9fff]+")


def is_maxcompute(uri: str) -> bool:
    return uri.strip().lower().startswith(SCHEME)


def default_table_name(hbase_table: str) -> str:
    return re.sub(r"[-.:]", "_", hbase_table.removeprefix("default:"))


def locate(uri: str, hbase_table: str) -> tuple[str, str]:
    """The project and table of `maxcompute://project[/table]`."""
    project, _, table = uri.strip()[len(SCHEME) :].rstrip("/").partition("/")
    table = table or default_table_name(hbase_table)
    for kind, name in (("project", project), ("table", table)):
        if not _NAME.fullmatch(name) or len(name) > _MAX_NAME_BYTES:
            raise ConfigError(
                f"'{name}' cannot name a MaxCompute {kind}: start with a letter, and use at most {_MAX_NAME_BYTES} "
                f"letters, digits and underscores. Write the destination as {SCHEME}project/table."
            )
    return project, table


def check_column_names(names: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not _COLUMN.fullmatch(name) or len(name.encode()) > _MAX_NAME_BYTES:
            raise ConfigError(
                f"'{name}' cannot name a MaxCompute column: use at most {_MAX_NAME_BYTES} bytes of letters, digits, "
                "underscores and Chinese characters. Rename it with 'family:qualifier|type as name'."
            )
        if name.lower() in seen:
            raise ConfigError(
                f"'{seen[name.lower()]}' and '{name}' are one column to MaxCompute, which ignores letter case. "
                "Rename one with 'family:qualifier|type as name'."
            )
        seen[name.lower()] = name
