"""The kinds of value that a job file's settings have."""

import codecs
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, SecretStr

Item = TypeVar("Item")


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _known_encoding(name: str) -> str:
    try:
        usable = "f:0".encode(name.strip()) == b"f:0"
    except (LookupError, ValueError):
        usable = False
    if not usable:
        raise ValueError(f"the encoding '{name[:100]}' is not supported. Use one that extends ASCII, as UTF-8 does.")
    return codecs.lookup(name.strip()).name


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("this must be a number.")
    return value


Text = Annotated[str, BeforeValidator(_as_text)]
Secret = Annotated[SecretStr, BeforeValidator(_as_text)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Encoding = Annotated[str, AfterValidator(_known_encoding)]
Several = Annotated[list[Item], BeforeValidator(lambda items: items if isinstance(items, list) else [items])]
"""One item may stand without its brackets."""


def split_column(name: str) -> tuple[bytes, bytes]:
    family, _, qualifier = name.partition(":")
    if not family or not qualifier:
        raise ValueError(f"'{name[:100]}' is not a column. Write family:qualifier.")
    return family.encode(), qualifier.encode()
