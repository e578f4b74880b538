"""An Airflow connection as plain data, for the layers that do not import Airflow."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Connection:
    id: str
    type: str
    host: str | None = None
    port: int | None = None
    login: str | None = None
    password: str | None = field(default=None, repr=False)
    schema: str | None = None
    extra: dict[str, Any] = field(default_factory=dict, repr=False)
