import random

import pytest

from airflow_provider_hbase_migrate.cells.columns import Column, ValueType, parse_columns
from airflow_provider_hbase_migrate.errors import ConfigError


@pytest.mark.parametrize(
    ("text", "family", "qualifier", "kind", "name"),
    [
        ("f1:a", b"f1", b"a", "hex", "f1_a"),
        ("cf1:string|string", b"cf1", b"string", "string", "cf1_string"),
        ("d:total|decimal", b"d", b"total", "decimal(38,18)", "d_total"),
        (" d:total | DECIMAL(19, 2)  AS  total\r\n", b"d", b"total", "decimal(19,2)", "total"),
        ("d:n|Text(decimal(5))", b"d", b"n", "text(decimal(5,0))", "d_n"),
        ("d:a as b", b"d", b"a", "hex", "b"),
        ("d:as|text(long)", b"d", b"as", "text(long)", "d_as"),
        ("d:a:b c|int", b"d", b"a:b c", "int", "d_a:b c"),
        ("d:", b"d", b"", "hex", "d_"),
        ("d:名前|string", b"d", "名前".encode(), "string", "d_名前"),
        (r"d:\x00\xff|long", b"d", b"\x00\xff", "long", r"d_\x00\xFF"),
        (r"d:a\x7Cb\x20as\x20c", b"d", b"a|b as c", "hex", "d_a|b as c"),
    ],
)
def test_parses(text, family, qualifier, kind, name):
    column = Column.parse(text)
    assert (column.family, column.qualifier, str(column.type), column.name) == (family, qualifier, kind, name)
    assert ValueType.parse(kind) == column.type


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("status", "family:qualifier"),
        (":a", "family:qualifier"),
        ("d:a|int as", "family:qualifier"),
        ("d:a as b|int", "family:qualifier"),
        ("d:a|", "is not a type"),
        ("d:a|integer", "'integer' is not a type"),
        ("d:a|text(hex)", "is not a type"),
        ("d:a|decimal(39,2)", "1 to 38 digits"),
        ("d:a|decimal(2,3)", "scale"),
        (r"d:a\b", "backslash"),
    ],
)
def test_refuses(text, message):
    with pytest.raises(ConfigError, match=message):
        Column.parse(text)


@pytest.mark.parametrize("texts", [["a:b_c", "a_b:c"], ["d:x", "d:X"], ["d:x", "d:x|int"], ["d:x as RowKey"]])
def test_a_clash_is_an_error(texts):
    with pytest.raises(ConfigError, match="would both be named"):
        parse_columns(texts, reserved=["rowkey"])


def test_any_qualifier_can_be_named_and_keeps_its_own_name():
    rng = random.Random(1)
    qualifiers = {bytes(rng.choices(b"\\x0A| \xc3\xa9\xff\0", k=rng.randrange(5))) for _ in range(2000)}
    columns = [Column.parse("d:" + "".join(f"\\x{byte:02x}" for byte in qualifier)) for qualifier in qualifiers]
    assert {column.qualifier for column in columns} == qualifiers
    assert len({column.name for column in columns}) == len(qualifiers)
