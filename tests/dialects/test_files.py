import json
import random
from typing import Annotated

import pytest

from airflow_provider_hbase_migrate.dialects.files import MAX_BYTES, Settings, one_of, parse_json, read_text
from airflow_provider_hbase_migrate.errors import ConfigError, NotFoundError


class Column(Settings):
    index: int
    null_mode: Annotated[str, one_of("skip", "empty")] = "skip"


class Job(Settings):
    password: str = ""
    columns: list[Column]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_read_alike_however_they_were_saved(tmp_path, encoding, newline):
    (tmp_path / "job").write_text('\n{"a":\n"订单"}\n', encoding, newline=newline)
    assert read_text(tmp_path / "job") == '\n{"a":\n"订单"}\n'


def test_another_encoding_is_named_with_its_line(tmp_path):
    (tmp_path / "job").write_text('{"a":\n"订单"}', "gbk")
    with pytest.raises(ConfigError, match="line 2: this is not UTF-8"):
        read_text(tmp_path / "job")


def test_missing_and_oversized_files(tmp_path):
    with pytest.raises(NotFoundError, match="No such file"):
        read_text(tmp_path / "job")
    (tmp_path / "job").write_bytes(b" " * (MAX_BYTES + 1))
    with pytest.raises(ConfigError, match="larger than 10 MB"):
        read_text(tmp_path / "job")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n "a": 1\n "b": 2}', "job, line 3, column 2: not valid JSON: Expecting ','"),
        ('{"a": 1}\n}', "job, line 2, column 1: text follows"),
        ("", "line 1, column 1: not valid JSON"),
        ('{"a": 1, "a": 2}', "'a' appears twice"),
        ("[" * 1_000_000, "column 33: nested deeper than 32"),
        ('["' + '\\"' * 1_000_000, "Unterminated string"),
    ],
    ids=["comma", "trailing", "empty", "repeat", "deep", "unterminated"],
)
def test_malformed_json_names_place_and_cause(text, message):
    with pytest.raises(ConfigError, match=message):
        parse_json(text, "job")


def test_comments_and_trailing_commas():
    text = '// a "job\n{"url": "jdbc://h/*,]", /* one,\ntwo */ "a": [1, // last\n],}'
    assert parse_json(text, "job") == {"url": "jdbc://h/*,]", "a": [1]}
    with pytest.raises(ConfigError, match="line 3, column 13"):
        parse_json(text.replace('"a":', '"a" '), "job")


def test_brackets_in_strings_are_no_nesting():
    rng = random.Random(1)
    for _ in range(100):
        value = {"a": ["".join(rng.choices('[[[{{"\\}', k=200)) for _ in range(3)]}
        assert parse_json(json.dumps(value), "job") == value


def test_letter_case_and_quoted_numbers():
    job = Job.parse({"COLUMNS": [{"Index": "-1", "nullmode": " EMPTY"}], "password": None}, "job")
    assert (job.columns[0].index, job.columns[0].null_mode, job.password) == (-1, "empty", "")


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"index": 0, "nulMode": "skip"}, r"job, at columns\[0\]: unknown key 'nulMode'. Did you mean 'nullMode'\?"),
        ({"index": 0, "nullMode": "zero"}, r"columns\[0\].nullMode: unknown value 'zero'. Choose from: skip, empty"),
        ({}, r"columns\[0\].index: this is required"),
        ({"index": "x"}, "valid integer"),
        ({"index": 0, "INDEX": 1}, "twice"),
        ([], "must be a JSON object"),
    ],
)
def test_wrong_settings_name_their_place_and_no_password(column, message):
    with pytest.raises(ConfigError, match=message) as raised:
        Job.parse({"password": "hunter2", "columns": [column]}, "job")
    assert "hunter2" not in str(raised.value)
