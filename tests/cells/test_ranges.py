import itertools
import random

import pytest

from airflow_provider_hbase_migrate.cells.ranges import KeyRange, after, after_prefix, covers
from airflow_provider_hbase_migrate.cells.text import escape, unescape
from airflow_provider_hbase_migrate.errors import ConfigError

KEYS = sorted(bytes(key) for length in range(4) for key in itertools.product([0, 1, 255], repeat=length))


def random_range(rng):
    start, end = sorted(rng.sample(KEYS, 2))
    return KeyRange(rng.choice([start, b""]), rng.choice([end, end, b""]))


def members(keys):
    return [key for key in KEYS if keys is not None and key in keys]


def test_intersections_and_splits_hold_exactly_their_keys():
    rng = random.Random(1)
    for _ in range(300):
        one, other = random_range(rng), random_range(rng)
        assert members(one.intersect(other)) == [key for key in members(one) if key in other]
        parts = one.split(rng.choices(KEYS, k=5))
        assert [key for part in parts for key in members(part)] == members(one)
        assert covers(rng.sample(parts, len(parts)), one)
        assert not covers([*parts, parts[0]], one)
        parts.pop(rng.randrange(len(parts)))
        assert not covers(parts, one)


def test_successors():
    assert after(b"a") == b"a\x00"
    assert after(b"a" * 32767) == b"a" * 32766 + b"b"
    assert after_prefix(b"a\xff\xff") == b"b"
    assert after_prefix(b"\xff") == b""


def test_escaped_text_is_lossless():
    rng = random.Random(2)
    for _ in range(300):
        data = bytes(rng.choices(b"\\x0Aa \x00\x7f\xff", k=rng.randrange(8)))
        assert unescape(escape(data)) == data
    assert escape(b"\\x00\x00\xc3(") == "\\x5Cx00\\x00\\xC3("
    assert unescape("é\\xff") == b"\xc3\xa9\xff"


@pytest.mark.parametrize("text", ["a\\", "\\x0", "\\n", 12])
def test_ambiguous_key_text_is_refused(text):
    with pytest.raises(ConfigError):
        unescape(text)
