import json
import uuid
from contextlib import closing

import pymongo
import pytest
from airflow.sdk._shared.secrets_masker import redact
from airflow.sdk.exceptions import AirflowFailException
from bson import Decimal128, Int64, ObjectId
from click.testing import CliRunner

from airflow_provider_hbase_migrate.cli import main
from airflow_provider_hbase_migrate.errors import TransientError
from airflow_provider_hbase_migrate.hbase.thrift2.cluster import Thrift2Cluster
from airflow_provider_hbase_migrate.hooks.sources.sql import sql_hook
from airflow_provider_hbase_migrate.jobs.writing.writer import Writer
from airflow_provider_hbase_migrate.operators import DataXJobOperator
from tests.dialects.datax.files import hbase_reader, hbase_writer, job, saved, typed, vendor_job
from tests.support import databases
from tests.support.airflow import EXAMPLE_DAGS, StateStore, execute, prepare, run_dag, run_operator
from tests.support.java import PUT
from tests.support.serverless import KEY_ID, SECRET

FAMILIES = {"d": {"VERSIONS": 5}, "f": {}}
NUMBERS = {"boolean": "true", "short": "-2", "int": "70000", "long": str(2**62 + 1), "float": "0.1", "double": "1.0E7"}


@pytest.fixture(scope="module")
def tables(java):
    names = source, target = [f"datax_{uuid.uuid4().hex[:8]}" for _ in range(2)]
    java.create_table(source, FAMILIES, splits=[b"n3", b"n6"])
    java.create_table(target, FAMILIES)
    cells = [(b"typed", name.encode(), 1, java.to_bytes(name, text)) for name, text in NUMBERS.items()]
    cells += [(b"typed", b"date", 1, b"02/03/2026"), (b"typed", b"raw", 1, b"\xff\\a")]
    cells += [(b"\xfe\x00", b"v", 1, b"\xff"), (b"\xfe\x01", b"v", 1, b""), (b"\xff", b"v", 1, b"beyond")]
    cells += [(b"history", b"v", version, b"v%d" % version) for version in (10, 20, 30)]
    cells += [(b"history", b"int", 15, java.to_bytes("int", 7))]
    cells += [(b"n%d" % n, b"n", 1, b"short" if n == 9 else (n * 4500).to_bytes(8)) for n in range(10)]
    cells += [(b"wide", b"c%d" % n, 1, b"%d" % n) for n in range(150)]
    cells += [(b"2026-03-0%d#1" % day, b"quantity", 1, day.to_bytes(4)) for day in (1, 2, 3)]
    java.write(source, [(row, b"d", qualifier, version, PUT, value) for row, qualifier, version, value in cells])
    java.write(source, [(b"vendor%d" % n, b"f", b"f0", 1, PUT, "值".encode()) for n in range(8)])
    yield names
    for name in names:
        java.drop_table(name)


@pytest.fixture
def source(tables):
    return tables[0]


@pytest.fixture
def target(tables):
    return tables[1]


@pytest.fixture
def run(tmp_path):
    def run(content, **arguments):
        connections = {"reader_conn_id": "hbase_default", "writer_conn_id": "hbase_default"}
        return run_operator(DataXJobOperator, job_file=saved(tmp_path, content), **connections | arguments)

    return run


def prefixed(prefix, kind="string"):
    return [{"index": -1, "type": "string", "value": prefix}, {"index": 0, "type": kind}]


def stored(java, table, prefix):
    """By what follows the prefix of the row key, and the qualifier."""
    cells = [cell for cell in java.scan(table, versions=1) if cell[0].startswith(prefix.encode())]
    return {(cell[0][len(prefix) :], cell[2].decode()): cell[5] for cell in cells}


def test_the_vendors_job(java, source, target, serverless, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("SSL_CERT_FILE", serverless.ca_file)
    login = (serverless.url, KEY_ID, SECRET)
    task, context = prepare(DataXJobOperator, job_file=saved(tmp_path, vendor_job(source, target, login, login)))
    report = execute(task, context)
    written = [cell for cell in java.scan(target) if cell[1] == b"f"]
    assert written == [(b"vendor%d" % n, b"f", b"f0", 123456789, PUT, "值".encode()) for n in range(8)]
    assert serverless.busiest_second() <= 5
    assert not serverless.refusals
    assert SECRET not in f"{report}{caplog.text}{[getattr(task, name) for name in task.template_fields]}"
    assert redact(f"<{SECRET}>") == "<***>"


def test_example_dag(java, source, target):
    conf = {"job_file": str(EXAMPLE_DAGS / "datax/orders.json"), "source": source, "target": target}
    assert run_dag("datax_job.py", at="2026-03-03", conf=conf)["copy_orders"]["rows"] == 1
    assert stored(java, target, "2026") == {(b"-03-02#1", "quantity"): java.to_bytes("long", 2)}


def test_every_type(java, source, target, run):
    columns = typed("rowkey|string", *[f"d:{name}|{name}" for name in NUMBERS] * 2, "d:raw|binarystring")
    columns += [{"name": "d:date", "type": "date", "format": "dd/MM/yyyy"}, {"value": 5, "type": "int"}]
    cells = [*(f"d:{name}|{name}" for name in NUMBERS), *(f"d:{name}_text|string" for name in NUMBERS)]
    key = [*prefixed("types"), {"index": 2, "type": "short"}, {"index": -1, "type": "int", "value": "9"}]
    writer = hbase_writer(target, [*cells, "d:raw|string", "d:date|long", "d:five|double"], rowkeyColumn=key)
    run(job(hbase_reader(source, column=columns, startRowkey="typed", endRowkey="typee"), writer), timezone="+08:00")
    expected = {name: java.to_bytes(name, text) for name, text in NUMBERS.items()}
    expected |= {f"{name}_text": text.encode() for name, text in (NUMBERS | {"double": "10000000"}).items()}
    expected |= {"date": java.to_bytes("long", 1772380800000), "five": java.to_bytes("double", 5)}
    expected["raw"] = java.to_string_binary(b"\xff\\a").encode()
    row = b"typed" + java.to_bytes("short", -2) + java.to_bytes("int", 9)
    assert stored(java, target, "types") == {(row, name): value for name, value in expected.items()}


@pytest.mark.parametrize("mode", ["skip", "empty"])
def test_binary_keys_empty_cells_and_nulls(java, source, target, run, mode):
    keys = {"startRowkey": r"\xFE", "endRowkey": r"\xff", "isBinaryRowkey": True}
    reader = hbase_reader(source, ["rowkey|string", "d:v|string", "d:absent|long"], range=keys)
    run(job(reader, hbase_writer(target, ["d:v|string", "d:absent|long"], rowkeyColumn=prefixed(mode), nullMode=mode)))
    expected = {(b"\xfe\x00", "v"): b"\xff", (b"\xfe\x01", "v"): b""}
    expected |= {(row, "absent"): b"" for row, _ in expected if mode == "empty"}
    assert stored(java, target, mode) == expected


def test_a_wide_row_is_one_record(java, source, target, run):
    columns = [f"d:c{n}|string" for n in range(150)]
    writer = hbase_writer(target, columns, rowkeyColumn=prefixed("whole"), nullMode="empty")
    assert run(job(hbase_reader(source, ["rowkey|string", *columns], scanBatchSize=100), writer))["source_rows"] == 1
    assert stored(java, target, "whole") == {(b"wide", f"c{n}"): b"%d" % n for n in range(150)}


def test_row_keys_alone(java, source, target, run):
    reader = hbase_reader(source, ["rowkey|string"] * 2, startRowkey="w", endRowkey="x")
    run(job(reader, hbase_writer(target, rowkeyColumn=prefixed("keys"))))
    assert stored(java, target, "keys") == {(b"wide", "v"): b"wide"}


def test_several_versions(java, source, target, run):
    options = {"mode": "multiVersionFixedColumn", "maxVersion": 2, "startRowkey": "h", "endRowkey": "i"}
    reader = hbase_reader(source, ["rowkey|string", "d:v|string", "d:int|int"], **options)
    key, column = [*prefixed("versions"), {"index": 1, "type": "string"}], {"index": 3, "name": "d:v", "type": "string"}
    run(job(reader, hbase_writer(target, rowkeyColumn=key, column=[column], versionColumn={"index": 2})))
    assert [(cell[0][8:], cell[3], cell[5]) for cell in java.scan(target) if cell[0].startswith(b"versions")] == [
        (b"historyd:int", 15, b"7"),
        (b"historyd:v", 30, b"v30"),
        (b"historyd:v", 20, b"v20"),
    ]


def test_dirty_records_of_all_channels_count(java, source, target, run):
    def narrowing(**limit):
        writer = hbase_writer(target, ["d:n|short"], rowkeyColumn=prefixed("dirty"))
        return job(hbase_reader(source, ["rowkey|string", "d:n|long"]), writer, speed={"channel": 3}, errorLimit=limit)

    for limit, message in [
        ({}, "index 1 is 'short', and does not fit the reader's type.*allows 0"),
        ({"record": 1, "percentage": 1}, "index 1 is '36000', and does not fit short.*allows 1"),
        ({"percentage": 0.1}, "2 of 10 records are dirty"),
    ]:
        with pytest.raises(AirflowFailException, match=message):
            run(narrowing(**limit))
    assert [run(narrowing(**limit))["dirty_records"] for limit in ({"record": 2}, {"percentage": 0.2})] == [2, 2]
    assert stored(java, target, "dirty") == {(b"n%d" % n, "n"): java.to_bytes("short", n * 4500) for n in range(8)}


def test_the_command_with_endpoints_from_the_file(java, hbase_sandbox, source, target, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    cluster = json.loads(hbase_sandbox.environment()["AIRFLOW_CONN_HBASE_DEFAULT"])
    config = {"hbase.zookeeper.quorum": cluster["host"], "hbase.zookeeper.property.clientPort": str(cluster["port"])}
    reader = hbase_reader("${source}", hbaseConfig=config, startRowkey="h", endRowkey="i")
    path = saved(tmp_path, job(reader, hbase_writer(target, hbaseConfig=config, rowkeyColumn=prefixed("$prefix"))))
    command = ["datax", path, "-p", f"-Dsource={source} -Dprefix='by hand'", "--json", "--quiet"]
    assert json.loads(CliRunner().invoke(main, [*command, "--dry-run"]).stdout)["dry_run"]
    assert not stored(java, target, "by hand")
    assert json.loads(CliRunner().invoke(main, command).stdout)["rows"] == 1
    assert stored(java, target, "by hand") == {(b"history", "v"): b"v30"}


class TestTruncate:
    OLD = (b"old", b"d", b"v", 1, PUT, b"old")

    @pytest.fixture(scope="class")
    @staticmethod
    def table(java):
        java.create_table(name := f"datax_{uuid.uuid4().hex[:8]}", FAMILIES, [b"m"], {"MAX_FILESIZE": 2**33})
        yield name
        java.drop_table(name)

    def emptying(self, source, table, **more):
        reader = hbase_reader(source, ["rowkey|string", "d:n|string"])
        return job(reader, hbase_writer(table, truncate=True, **more), speed={"channel": 1})

    def test_once_and_not_on_a_retry(self, java, source, table, run, monkeypatch):
        java.write(table, [self.OLD])
        schema, attempt, write = java.describe(table), {"run_id": "one", "state": StateStore()}, Writer.write

        def fail_late(writer, name, cells):
            write(writer, name, cells)
            if cells and cells.row_at(-1) == b"n9":
                raise TransientError("the worker is lost")

        with monkeypatch.context() as patch, pytest.raises(TransientError):
            patch.setattr(Writer, "write", fail_late)
            run(self.emptying(source, table), **attempt)
        java.write(table, [(b"since", *self.OLD[1:])])
        run(self.emptying(source, table), **attempt)
        assert [cell[0] for cell in java.scan(table)] == [*(b"n%d" % n for n in range(10)), b"since"]
        assert (java.describe(table), [region.start for region in java.regions(table)]) == (schema, [b"", b"m"])

    def test_a_table_that_a_crash_left_disabled_keeps_its_quota(self, java, source, table, run):
        java.write(table, [self.OLD])
        java.set_quota(table, 100_000)
        java.disable_table(table)
        run(self.emptying(source, table))
        assert [cell[0] for cell in java.scan(table)] == [b"n%d" % n for n in range(10)]
        assert f"t.{table}".encode() in {cell[0] for cell in java.scan("hbase:quota")}

    @pytest.mark.slow
    @pytest.mark.parametrize("dropped", [True, False])
    def test_a_new_run_mends_a_gateways_crash_in_its_middle(self, java, source, table, run, monkeypatch, dropped):
        java.write(table, [self.OLD])
        schema, conn_id = java.describe(table), "hbase_thrift2"
        drop = Thrift2Cluster.drop_table

        def crash(cluster, name):
            if name != table:
                return drop(cluster, name)
            drop(cluster, name) if dropped else java.disable_table(name)
            raise TransientError("the worker is lost")

        with monkeypatch.context() as patch, pytest.raises(TransientError):
            patch.setattr(Thrift2Cluster, "drop_table", crash)
            run(self.emptying(source, table), writer_conn_id=conn_id)
        run(self.emptying(source, table), writer_conn_id=conn_id)
        assert [cell[0] for cell in java.scan(table)] == [b"n%d" % n for n in range(10)]
        assert (java.describe(table), len(java.regions(table))) == (schema, 2)
        assert [name for name in java.tables() if name.startswith(table)] == [table]

    def test_a_wrong_job_empties_nothing(self, java, source, table, run):
        java.write(table, [self.OLD])
        misspelt = hbase_reader(source, ["rowkey|string", "d:misspelt|string"])
        for content, conn_id, message in [
            (self.emptying(table, f"default:{table}"), "hbase_default", "the reader's table is that one"),
            (self.emptying(table, table), "hbase_thrift2", "the reader's table is that one"),
            (self.emptying(table, table), "hbase_thrift", "the reader's table is that one"),
            (job(misspelt, hbase_writer(table, truncate=True)), "hbase_default", "none has any of its columns"),
            (self.emptying("absent", table), "hbase_default", "does not exist"),
            (self.emptying(source, table, columns=["x:v|string"]), "hbase_default", "no family 'x'"),
            (self.emptying(source, table, versionColumn={"index": 2}), "hbase_default", "uses index 2"),
            (self.emptying(source, table, columns=["d:v|long"]), "hbase_default", "does not fit long"),
        ]:
            with pytest.raises(AirflowFailException, match=message):
                run(content, reader_conn_id=conn_id)
        assert self.OLD in java.scan(table)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_sql_readers(java, target, run, kind, monkeypatch):
    with databases.mysql() if kind == "mysql" else databases.postgres() as server:
        monkeypatch.setenv("AIRFLOW_CONN_SHOP", server.connection())
        with closing(sql_hook("shop").get_conn()) as connection:
            for statement in (
                "CREATE TABLE a (id INT, v TEXT, total DECIMAL(9, 2), weight DOUBLE PRECISION, at TIMESTAMP(3))",
                "INSERT INTO a VALUES (1, '订单', 1.5, 2, '2026-03-02 12:00:00.250'), (2, 'no', 0, 0, NULL)",
                "CREATE TABLE b AS SELECT id + 2 AS id, v, total, weight + 0.5 AS weight, at FROM a",
            ):
                connection.cursor().execute(statement)
            connection.commit()
        url = f"jdbc:{kind}://127.0.0.1:{server.port}/{server.fields['schema']}"
        parameter = {"username": server.fields["login"], "column": ["*"], "where": "v NOT LIKE '${skip}%'"}
        reader = {
            "name": f"{kind}reader",
            "parameter": parameter | {"connection": [{"jdbcUrl": url, "table": [*"ab"]}]},
        }
        cells = ["d:v|string", "d:total|string", "d:weight|string", "d:at|string"]
        for conn_id in (None, "shop"):
            prefix = f"{kind}{conn_id}"
            writer = hbase_writer(target, cells, rowkeyColumn=prefixed(prefix, "int"), versionColumn={"index": 4})
            run(job(reader, writer), reader_conn_id=conn_id, variables={"skip": "n"}, timezone="Asia/Shanghai")
            assert stored(java, target, prefix) == {
                (java.to_bytes("int", key), name): value.encode()
                for key, weight in [(1, "2"), (3, "2.5")]
                for name, value in {"v": "订单", "total": "1.50", "weight": weight, "at": "2026-03-02 12:00:00"}.items()
            }
        assert {cell[3] for cell in java.scan(target) if cell[0].startswith(kind.encode())} == {1772424000250}


@pytest.mark.slow
def test_the_mongodb_reader(java, target, run, monkeypatch):
    with databases.mongodb() as server, pymongo.MongoClient("127.0.0.1", server.port) as client:
        monkeypatch.setenv("AIRFLOW_CONN_SHOP", server.connection())
        details = {"tags": ["a", 1, True], "address": {"city": "Ulm"}, "credit": Decimal128("1.50")}
        client.test.people.insert_many(
            [
                {"_id": ObjectId(b"\x01" * 12), "n": Int64(5), "age": 30} | details,
                {"_id": 2, "n": "6", "age": 30},
                {"_id": 3, "n": 7.9, "age": 30},
                {"_id": 4, "n": 1, "age": 3},
            ]
        )
        columns = typed("_id|string", "n|long", "address.city|document.string", "credit|string")
        parameter = {"address": [f"127.0.0.1:{server.port}"], "dbName": "test", "collectionName": "people"}
        parameter |= {"column": [*columns, {"name": "tags", "type": "Array", "splitter": " "}]}
        reader = {"name": "mongodbreader", "parameter": parameter | {"query": '{"age": {"$gte": ${age}}}'}}
        cells, first = ["d:n|long", "d:city|string", "d:credit|string", "d:tags|string"], b"01" * 12
        for conn_id in (None, "shop"):
            writer = hbase_writer(target, cells, rowkeyColumn=prefixed(f"mongo{conn_id}"))
            run(job(reader, writer), reader_conn_id=conn_id, variables={"age": 18})
            assert stored(java, target, f"mongo{conn_id}") == {
                **{(row, "n"): java.to_bytes("long", n) for row, n in [(first, 5), (b"2", 6), (b"3", 7)]},
                (first, "city"): b"Ulm",
                (first, "credit"): b"1.50",
                (first, "tags"): b"a 1 true",
            }
