"""Constructors made from a spec's fields.

Airflow reads an operator's signature to apply `default_args`, and to check `.partial()` and `.expand()`.
"""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, signature
from typing import Any

from pydantic.fields import FieldInfo


def default_of(field: FieldInfo) -> Any:
    return Parameter.empty if field.is_required() else field.get_default(call_default_factory=True)


def constructor(cls: type[Any], fields: Mapping[str, FieldInfo], defaults: Mapping[str, Any]) -> Callable[..., None]:
    """An `__init__` that names `fields` and `defaults`, and hands them on to the class's own or inherited one."""
    own = vars(cls).get("__init__")

    def __init__(self: Any, **kwargs: Any) -> None:
        (own.__get__(self) if own else super(cls, self).__init__)(**{**defaults, **kwargs})

    named = {name: p for name, p in signature(own).parameters.items() if p.kind is p.KEYWORD_ONLY} if own else {}
    for name, field in fields.items():
        named[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=default_of(field), annotation=field.annotation)
    for name, default in defaults.items():
        named[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=default)
    __init__.__signature__ = Signature(  # type: ignore[attr-defined]
        [Parameter("self", Parameter.POSITIONAL_ONLY), *named.values(), Parameter("kwargs", Parameter.VAR_KEYWORD)]
    )
    __init__.__qualname__ = f"{cls.__qualname__}.__init__"
    return __init__
