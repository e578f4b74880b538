r"""HBase's lossless text form of bytes: printable ASCII as it is, the rest and the backslash as `\xHH`."""

import re
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from airflow_provider_hbase_migrate.errors import ConfigError

_UNPRINTABLE = re.compile(rb"[^\x20-\x5b\x5d-\x7e]")
_BACKSLASH = re.compile(rb"\\(?:x([0-9A-Fa-f]{2}))?")


def escape(data: bytes) -> str:
    return _UNPRINTABLE.sub(lambda match: b"\\x%02X" % match[0][0], data).decode()


def unescape(text: str | bytes) -> bytes:
    """Bytes stay as they are. Text outside ASCII means its UTF-8."""
    if isinstance(text, bytes):
        return text
    if not isinstance(text, str):
        raise ConfigError(f"{text!r} could mean several byte strings. Give it as text or as bytes.")

    def byte(match: re.Match[bytes]) -> bytes:
        if match[1] is None:
            raise ConfigError(f"'{text}' has a backslash that starts no \\xHH escape. Write a backslash as \\x5C.")
        return bytes([int(match[1], 16)])

    try:
        return _BACKSLASH.sub(byte, text.encode())
    except UnicodeEncodeError:
        raise ConfigError(f"{text!r} is not valid Unicode. Write such bytes as \\xHH.") from None


Key = Annotated[bytes, BeforeValidator(unescape), PlainSerializer(escape, when_used="json")]
"""Bytes in a spec or manifest."""
