"""Users' job files: their text, their JSON, and settings whose errors name the place and the cause."""

import difflib
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from airflow_provider_hbase_migrate.errors import ConfigError, NotFoundError

MAX_BYTES = 10_000_000
MAX_DEPTH = 32

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_STRING_OR_BRACKET = re.compile(_STRING + r"|[][{}]")
_STRING_OR_COMMENT = re.compile(_STRING + r"|(//.*|/\*(?s:.*?)(?:\*/|\Z))")
_STRING_OR_LAST_COMMA = re.compile(_STRING + r"|(,)(?=\s*+[]}])")


def read_text(path: str | Path) -> str:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise NotFoundError(f"Cannot read the job file {path}: {error.strerror}.") from error
    _check_size(len(data), str(path))
    try:
        return clean_text(data.decode(json.detect_encoding(data)), str(path))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}, line {line}: this is not {error.encoding.upper()}. Save it as UTF-8.") from None


def clean_text(text: str, source: str) -> str:
    """Without a byte order mark, and with LF line ends."""
    _check_size(len(text), source)
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def place(source: str, text: str, position: int) -> str:
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    return f"{source}, line {line}, column {column}"


def parse_json(text: str, source: str) -> Any:
    """The one JSON value that is the whole of `text`. Comments are allowed, as they are in DataX."""
    text = without_trailing_commas(_STRING_OR_COMMENT.sub(_blanked, text))
    value, end = parse_json_at(text, len(text) - len(text.lstrip()), source)
    if rest := text[end:].lstrip():
        raise ConfigError(f"{place(source, text, len(text) - len(rest))}: text follows the end of the JSON.")
    return value


def parse_json_at(text: str, start: int, source: str) -> tuple[Any, int]:
    """The JSON value that begins at `start`, and where it ends."""
    _check_depth(text, start, source)
    try:
        return json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise ConfigError(
            f"{place(source, text, error.pos)}: not valid JSON: {error.msg.removesuffix(' at')}."
        ) from None
    except ValueError as error:
        raise ConfigError(f"{place(source, text, start)}: {error}") from None


def without_trailing_commas(text: str) -> str:
    return _STRING_OR_LAST_COMMA.sub(_blanked, text)


def match(word: str, known: Collection[str], what: str) -> str:
    """The one of `known` that `word` spells in any letter case. Else a ValueError that suggests the nearest."""
    spellings = {name.lower(): name for name in known}
    folded = word.strip().lower()
    if folded in spellings:
        return spellings[folded]
    nearest = difflib.get_close_matches(folded[:100], spellings, n=1)
    advice = f"Did you mean '{spellings[nearest[0]]}'?" if nearest else f"Choose from: {', '.join(known)}."
    raise ValueError(f"unknown {what} '{word[:100]}'. {advice}")


def one_of(*known: str) -> BeforeValidator:
    """For `Annotated[str, one_of("a", "b")]`: a choice in any letter case."""
    return BeforeValidator(lambda word: match(str(word), known, "value"))


class Settings(BaseModel):
    """A JSON object. Its keys are the fields' camelCase names or aliases, in any letter case. Null means absent."""

    model_config = ConfigDict(frozen=True, alias_generator=to_camel)

    unsupported: ClassVar[dict[str, str]] = {}
    """Keys that the original tool knows, each with what to do instead."""

    @classmethod
    def parse(cls, data: Any, where: str) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            # Pydantic's own text would quote the input, which may hold a password.
            first = error.errors()[0]
            path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
            cause = "this is required." if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
            raise ConfigError(f"{where}{path and ', at '}{path.removeprefix('.')}: {cause}") from None
        except UnicodeError:
            raise ConfigError(f"{where}: a \\u escape is half of a pair, and so no character.") from None
        except ConfigError as error:
            raise ConfigError(f"{where}: {error}") from None

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("this must be a JSON object, in { }.")
        known = [field.alias or name for name, field in cls.model_fields.items()]
        spelled = {match(key, [*known, *cls.unsupported], "key"): value for key, value in data.items()}
        for key, instead in cls.unsupported.items():
            if key in spelled:
                raise ValueError(f"'{key}' is not supported. {instead}")
        if len(spelled) < len(data):
            raise ValueError("a key appears twice, in different letter case. Keep one.")
        return {key: value for key, value in spelled.items() if value is not None}


def _blanked(token: re.Match[str]) -> str:
    """Spaces, so that errors still name the right place."""
    return "\n".join(" " * len(line) for line in token[1].split("\n")) if token[1] else token[0]


def _check_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise ConfigError(
            f"{source} is larger than {MAX_BYTES // 10**6} MB, the limit for a job. Is it the right file?"
        )


def _check_depth(text: str, start: int, source: str) -> None:
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_DEPTH:
            raise ConfigError(f"{place(source, text, token.start())}: nested deeper than {MAX_DEPTH} levels.")
        if depth <= 0:
            return


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if members.setdefault(key, value) not in [value]:  # unlike !=, this finds a NaN equal to itself
            raise ValueError(f"the key '{key[:100]}' appears twice in one object, with different values. Keep one.")
    return members
