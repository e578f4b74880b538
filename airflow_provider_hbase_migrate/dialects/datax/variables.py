"""`${name}` and `$name`. They are replaced after parsing, so that no value can change the JSON's structure."""

import re
from collections.abc import Mapping

from airflow_provider_hbase_migrate.errors import ConfigError

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)", re.ASCII)
_STRING_OR_BARE = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|((?:\$\{\w+\}|\$\w+)++)', re.ASCII)
_QUOTE_OR_VARIABLE = re.compile(rf"""{_VARIABLE.pattern}|['"]""", re.ASCII)
_QUERIES = ("where", "querysql", "query")
_PASSWORDS = ("password", "userpassword", "hbase.client.password")


def quote_bare(text: str) -> str:
    """Makes JSON of `"channel": ${channels}`."""
    return _STRING_OR_BARE.sub(lambda token: f'"{token[1]}"' if token[1] else token[0], text)


def substitute(text: str, key: str, variables: Mapping[str, str]) -> str:
    """`key`, in lower case, is that of the setting which `text` is."""
    quote = ""

    def replaced(token: re.Match[str]) -> str:
        nonlocal quote
        if not (name := token[1] or token[2]):
            quote = "" if quote == token[0] else quote or token[0]
            return token[0]
        if not (value := variables.get(name, "")).strip():
            # A bare $name is as likely MongoDB's operator, and a password may hold anything.
            if token[1] and key not in _PASSWORDS:
                raise ConfigError(f"the variable ${{{name}}} has no value. Give it in variables.")
            return token[0]
        if key in _QUERIES and quote and (quote in value or "\\" in value):
            raise ConfigError(f"the value of ${{{name}}} has a quote or backslash, which would change the query.")
        return value

    return _QUOTE_OR_VARIABLE.sub(replaced, text)
