import random
from contextlib import suppress

import pytest

from airflow_provider_hbase_migrate.dialects.lts import parse_lines
from airflow_provider_hbase_migrate.errors import ConfigError

LINE = (
    'shop:my-orders.v2 {"tableMode": "wideTable", "cols": ["f1:a|string"], "startTs": "20191001153000", "endKey": "z"}'
)
ARGUMENTS = {
    "table": "shop:my-orders.v2",
    "destination": "maxcompute://p/shop_my_orders_v2",
    "mode": "wide",
    "columns": ["f1:a|string"],
    "start_time": "2019-10-01 15:30:00",
    "end_key": "z",
}


def arguments(text, timezone="Asia/Shanghai"):
    return [line.export_arguments("maxcompute://p/", timezone) for line in parse_lines(text)]


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        f"\ufeff\r\n\r\n  {LINE}  \r\n\r\n",
        f"# orders\n{LINE} # all of them",
        LINE.replace(", ", ",\n  "),
        LINE.replace(" {", "{"),
        LINE.replace("]", ",]"),
        LINE.replace(" {", "\t{"),
        LINE.replace("tableMode", "TABLEMODE").replace("wideTable", "widetable"),
        LINE.replace('"20191001153000"', "20191001153000"),
        LINE.replace("20191001153000", "2019-10-01 15:30:00"),
        LINE.replace("}", ', "startKey": "", "endTs": null}'),
    ],
)
def test_a_line_as_people_save_it(text):
    assert arguments(text) == [ARGUMENTS]


def test_many_lines_and_defaults():
    assert arguments("a\nb/c {}\ndefault:d", timezone=None) == [
        {"table": table, "destination": f"maxcompute://p/{target}", "mode": "kv"}
        for table, target in [("a", "a"), ("b", "c"), ("default:d", "d")]
    ]


def test_times_need_a_zone():
    with pytest.raises(ConfigError, match=r"line 1: .*timezone='Asia/Shanghai'"):
        arguments(LINE, timezone=None)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('t {"tableMode": "wideTable"}', "needs its columns"),
        ('t {"tabelMode": "KVTable"}', "Did you mean 'tableMode'"),
        ('t {"tableMode": "wide"}', "Did you mean 'wideTable'"),
        ('t {"cols": ["f:a|strng"]}', "strng"),
        ('t {"startTs": "1546272000000"}', "startTs: .* 14 digits"),
        ('t {"endTs": "20190230000000"}', "endTs: day"),
        ('t {"startTs": "20200101000000", "endTs": "20190101000000"}', "startTs must come before"),
        ('t {"startKey": "z", "endKey": "a"}', "startKey must come before"),
        (r't {"startKey": "a\\q"}', "backslash"),
        (r't {"ta\ud800b": 1}', "half of a pair"),
        ('t {"startKey": 5}', "startKey: .*string"),
        ('t {"mergeInterval": 86400000}', "'mergeInterval' is not supported.*incremental=True"),
        ("t {'cols': []}", "column 4: not valid JSON"),
        ("t {} u {}", "column 5: text follows"),
        ('{"tableMode": "KVTable"}', "a line is a table name"),
        ("t u", "a line is a table name"),
        ("t/../u", "a line is a table name"),
        ("A.b", "overwrite 'a_b', the target of LTS job, line 1"),
    ],
)
def test_a_wrong_line_names_place_and_cause(line, message):
    with pytest.raises(ConfigError, match=f"LTS job, line 4.*{message}"):
        parse_lines(f"a-b {{\n}}\n\n{line}\n")


def test_no_lines():
    with pytest.raises(ConfigError, match="has no lines"):
        parse_lines("\n# nothing\n")


def test_damaged_lines_never_crash():
    rng = random.Random(2)
    accepted = 0
    for _ in range(1000):
        start = rng.randrange(len(LINE))
        with suppress(ConfigError):
            parse_lines(LINE[:start] + rng.choice(["", *'"{}[]:,/\\\n0é']) + LINE[start + rng.randrange(3) :])
            accepted += 1
    assert 0 < accepted < 1000
