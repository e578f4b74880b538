import json
import random
import re

import pytest

from airflow_provider_hbase_migrate.dialects.datax.job_file import read_job_file
from airflow_provider_hbase_migrate.errors import ConfigError
from tests.dialects.datax.files import hbase_reader, hbase_writer, job, saved, vendor_job

VENDOR = vendor_job("t", "t", ("ld-1.example:30020", "me", "first-secret"), ("https://sh.example:443", "id", "s3cret"))


@pytest.fixture
def read(tmp_path):
    return lambda content, connected=(), **variables: read_job_file(saved(tmp_path, content), variables, connected)


def mysql(url="jdbc:mysql://db.example/shop", **more):
    parameter = {"column": ["id", "v"], "connection": [{"jdbcUrl": [url], "table": ["a", "b"]}]}
    return {"name": "mysqlreader", "parameter": parameter | more}


def test_the_vendors_endpoints(read):
    file = read(VENDOR)
    source, target = (side.hbase_config.connection("c") for side in (file.reader, file.writer))
    assert (source.type, source.host, source.login) == ("hbase_serverless", "http://ld-1.example:9190", "me")
    assert (target.host, target.password) == ("https://sh.example:443", "s3cret")
    assert file.passwords == ["first-secret", "s3cret"]
    assert "s3cret" not in repr(file)


def test_files_as_people_save_them(read):
    text = json.dumps(VENDOR, indent=1)
    for variant in (
        "\ufeff" + text.replace("\n", "\r\n\r\n"),
        text.replace("hbaseConfig", "HBASECONFIG").replace('"normal"', '"Normal"').replace("11xreader", "11xReader"),
        text.replace("1048576", '"1048576"').replace("true", '"true"').replace('"-1"', "-1"),
        "// costs $5\n" + text,
    ):
        assert read(variant) == read(text)


def test_variables_stay_text(read):
    rng = random.Random(1)
    content = json.dumps(job(hbase_reader(startRowkey="<${a}|$a>"), speed={"channel": "N"})).replace('"N"', "${n}")
    for _ in range(100):
        value = "v" + "".join(rng.choices(['"', "\\", "}", ",", "\n", "${n}", "订", "'"], k=6))
        file = read(content, a=value, n="3")
        assert (file.reader.keys.start, file.pace["channels"]) == (f"<{value}|{value}>".encode(), 3)


def test_variables_in_queries(read):
    content = job(mysql(where="day = '${day}' AND cost > $least AND v = '$unset'"))
    reader = read(content, day="2026-03-02", least="5").reader
    where = "WHERE day = '2026-03-02' AND cost > 5 AND v = '$unset'"
    assert reader.queries(reader.connection[0]) == [f"SELECT id, v FROM {table} {where}" for table in "ab"]
    with pytest.raises(ConfigError, match="would change the query"):
        read(content, day="' OR ''='")


def test_an_entry_may_list_several_tables(read):
    tables = ["a, shop.b_[08-10]_x", "c[10-9]", "(SELECT id, v FROM d) e"]
    (database,) = read(job(mysql(connection=[{"table": tables}]))).reader.connection
    assert database.table == ["a", "shop.b_08_x", "shop.b_09_x", "shop.b_10_x", "c9", "c10", tables[2]]
    with pytest.raises(ConfigError, match="more than 10,000 tables"):
        read(job(mysql(connection=[{"table": "a[0-999999999]"}])))


def test_a_connection_replaces_the_endpoint_but_not_the_limit(read):
    config = {"hbase.client.password": "${unset}", "hbase.security.authentication": "x", "hbase.client.cu.limit": 20}
    file = read(job(writer=hbase_writer(hbaseConfig=json.dumps(config)), speed={"channel": 5}), ["writer"])
    assert file.pace["cu_limit"] == 100
    assert file.notes == ["writer: its connection replaces hbase.client.password, hbase.security.authentication"]


@pytest.mark.parametrize(
    ("speed", "each", "pace"),
    [
        ({}, {}, (1, None, None)),
        ({"channel": 3, "record": 100, "byte": -1}, {}, (3, 100, None)),
        ({"channel": 3}, {"record": 10}, (3, 30, None)),
        ({"channel": 9, "record": 100, "byte": 4000}, {"record": 10, "byte": 1000}, (4, 40, 4000)),
    ],
)
def test_speed(read, speed, each, pace):
    found = read(job(speed=speed) | {"core": {"transport": {"channel": {"speed": each}}}}).pace
    assert (found["channels"], found["rows_per_second"], found["bytes_per_second"]) == pace


def test_the_log_is_skipped_only_on_request(read):
    settings = [{}, {"walFlag": False}, {"walFlag": False, "versionColumn": {"index": 1}}]
    assert [read(job(writer=hbase_writer(**each))).writer.uses_wal for each in settings] == [True, False, True]


def test_settings_without_effect_are_named(read):
    notes = read(job(mysql("jdbc:mysql://db.example/shop?useUnicode=true", splitPk="id", fetchSize=5))).notes
    assert [note.split()[1] for note in notes] == ["useUnicode", "splitPk", "fetchSize"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"job":\n {"content" []}}', "line 2, column 13: not valid JSON"),
        ("[" * 100, "nested deeper"),
        (job({"name": "otsreader", "parameter": {}}), "plugin 'otsreader' is not supported"),
        ({"job": {"content": job()["job"]["content"] * 2}}, "only the first entry"),
        ({"job": {"content": [job()["job"]["content"][0] | {"transformer": []}]}}, "'transformer' is not supported"),
        (job(writer=hbase_writer(nulMode="skip")), "writer.parameter: unknown key 'nulMode'. Did you mean 'nullMode'?"),
        (job(writer=hbase_writer(columns=["d:v|date"])), "at column[0].type: unknown value 'date'"),
        (job(writer=hbase_writer(hbaseConfig={"hadoop.security.authentication": "x"})), "hadoop.security"),
        (job(writer=hbase_writer(rowkeyColumn=[{"index": -1, "type": "string", "value": "a"}] * 2)), "only constants"),
        (job(writer=hbase_writer(rowkeyColumn=[{"index": -1, "type": "short", "value": 40000}])), "of type short"),
        (job(writer=hbase_writer(encoding="UTF-16")), "encoding 'UTF-16' is not supported"),
        (job(hbase_reader(maxVersion=3)), "maxVersion needs mode"),
        (job(hbase_reader(mode="multiVersionFixedColumn")), "needs maxVersion"),
        (job(hbase_reader(columns=["v|string"])), "Write family:qualifier"),
        (job(hbase_reader(column=[{"name": "d:v", "type": "date", "format": "MMM d"}])), "'MMM d' is not supported"),
        (job(hbase_reader(range={"startRowkey": "b", "endRowkey": "a"})), "must come before"),
        (job(hbase_reader("${table}")), "parameter.table: the variable ${table} has no value"),
        (job(mysql("jdbc:mysql://db.example:x/shop?password=s3cret")), "must have the form"),
        (job(mysql("jdbc:mysql://db.example/shop?password=s3cret&serverTimezone=UTC")), "option 'serverTimezone'"),
        (job(mysql(password=["s3cret"])), "at password"),
        (job(speed={"channel": float("nan")}), "speed.channel: Input should be a finite number"),
        (job(errorLimit={"percentage": 5}), "job.setting.errorLimit.percentage"),
    ],
)
def test_mistakes_are_named(read, content, message):
    with pytest.raises(ConfigError, match=re.escape(message)) as caught:
        read(content)
    assert "s3cret" not in str(caught.value)
