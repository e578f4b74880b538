"""The base of everything that is validated or stored as JSON."""

from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from airflow_provider_hbase_migrate.errors import ConfigError, DataError


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)

    @classmethod
    def parse(cls, /, **arguments: Any) -> Self:
        """From what a user gave."""
        try:
            return cls(**arguments)
        except ValidationError as error:
            raise ConfigError(cls._explain(error)) from None

    @classmethod
    def load(cls, data: bytes, what: str) -> Self:
        """From the JSON that `dump` wrote to the file called `what`."""
        try:
            return cls.model_validate_json(data)
        except ValidationError as error:
            raise DataError(f"{what} is damaged: {cls._explain(error)}") from None
        except ConfigError as error:
            raise DataError(f"{what} is damaged: {error}") from None

    def dump(self) -> bytes:
        return self.model_dump_json(indent=1).encode()

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        problems = []
        for problem in error.errors()[:5]:
            place, cause = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                nearest = get_close_matches(place, cls.model_fields, n=1)
                cause = "Unknown setting" + "".join(f". Did you mean '{name}'?" for name in nearest)
            problems.append(f"{place}: {cause}" if place else cause)
        return "; ".join(problems)
