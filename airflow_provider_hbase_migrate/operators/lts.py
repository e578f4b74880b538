from os import PathLike
from typing import Any

from airflow_provider_hbase_migrate.dialects.files import read_text
from airflow_provider_hbase_migrate.dialects.lts import parse_lines
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.operators.export import HBaseExportOperator


def lts_export_tasks(
    lines: str | list[str] | PathLike[str], *, destination: str, task_id_prefix: str = "export_", **arguments: Any
) -> list[HBaseExportOperator]:
    """One export task for each LTS job line. `lines` is their text, a list of them, or the `Path` of a file.

    `destination` is `maxcompute://project` or a folder. Every task gets the other arguments.
    """
    if isinstance(lines, PathLike):
        parsed = parse_lines(read_text(str(lines)), str(lines))
    else:
        parsed = parse_lines(lines if isinstance(lines, str) else "\n".join(lines))
    tasks = []
    for line in parsed:
        own = line.export_arguments(destination, arguments.get("timezone"))
        if repeated := sorted(own.keys() & arguments.keys()):
            raise ConfigError(f"{line.place} sets {repeated[0]} itself. Remove it there, or from the arguments.")
        tasks.append(HBaseExportOperator(task_id=task_id_prefix + line.target, **own, **arguments))
    return tasks
