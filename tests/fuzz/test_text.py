"""Macros, times and job lines."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from airflow_provider_hbase_migrate.cells.columns import parse_columns
from airflow_provider_hbase_migrate.dialects.cdm import evaluate_time, expand
from airflow_provider_hbase_migrate.dialects.lts import parse_lines
from airflow_provider_hbase_migrate.dialects.times import parse_duration
from tests.fuzz.damage import damage_bytes, withstands

NOW = datetime(2026, 3, 29, 3, tzinfo=ZoneInfo("Europe/Berlin"))
INSERTS = (*"${}()[],'\"\\|:/-+ \n\r\t\x00\ufeff\ud800٣²", "9" * 12, "9" * 5000, "\\x", "1e999", "timestamp(", "YEAR")
MACROS = (
    "${dateformat(yyyy-MM-dd HH:mm:ss, -1, DAY)}",
    "a/${dateformat(yyyy'T'ww EEE SSS Z, 2025, YEAR)}/${timestamp()}",
    "${timestamp(dateformat(yyyyMMdd, -13, MONTH))}",
    "${timestamp(-90, MINUTE)}",
)
LINES = (
    'ns:t/out {"tableMode": "wideTable", "cols": ["f:a|string", "f:b|decimal(9,2)"], "startKey": "\\\\x00a"}\n',
    '# note\nt/a {"startTs": "20191001153000", "endTs": 20191002000000, "endKey": "z"}\r\nu\n',
)


def read_lines(text):
    return [line.export_arguments("s3://lake", "UTC") for line in parse_lines(text)]


DECODERS = {
    "macros": (lambda text: expand(text, NOW), MACROS),
    "times": (lambda text: evaluate_time(text, NOW), (*MACROS, "2026-03-02T01:02:03.5+08:00", "1772409600000")),
    "durations": (parse_duration, ("2d", "90", "1.5h", "PT2M")),
    "columns": (lambda text: parse_columns([text]), ("d:a\\x7C|text(decimal(9,2)) as b", "d:q|long")),
    "LTS lines": (read_lines, LINES),
}


@pytest.mark.parametrize("name", DECODERS)
def test_damaged_text(rng, name):
    decode, samples = DECODERS[name]
    withstands(decode, (damage_bytes(rng, rng.choice(samples), INSERTS) for _ in range(800)))


@pytest.mark.parametrize("name", DECODERS)
def test_long_repetitions(name):
    """What makes a careless regular expression take quadratic time, or a parser recurse."""
    decode, samples = DECODERS[name]
    units = (" ", "'", ",", ", ", "1", "(", "${timestamp ", "dateformat(", "text(", "[", " as ", "\\")
    frames = ("%s", "${dateformat(%s)}", "${dateformat(y%s')}", "${timestamp(%s)}", "d:a|%s", 't {"cols": %s}')
    withstands(decode, [samples[1], *(frame % (unit * (30_000 // len(unit))) for frame in frames for unit in units)])
