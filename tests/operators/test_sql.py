import importlib
import sqlite3
import threading
import time
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime

import psycopg2
import pytest
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_hbase_migrate.dialects.datax.database_settings import MySqlReader
from airflow_provider_hbase_migrate.errors import ConfigError, StoppedError
from airflow_provider_hbase_migrate.hooks.connections import find_connection
from airflow_provider_hbase_migrate.hooks.sources.datax_sql import SqlSource
from airflow_provider_hbase_migrate.hooks.sources.sql import Query, sql_hook
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Window
from airflow_provider_hbase_migrate.operators import SqlToHBaseOperator
from airflow_provider_hbase_migrate.stop import Stop
from tests.support import databases
from tests.support.airflow import execute, prepare, run_dag, run_operator

WINDOW = "SELECT id, status FROM orders WHERE updated >= %(window_start)s AND updated < %(window_end)s"
MANY = "SELECT CONCAT(a.n, '-', b.n) AS id, REPEAT('x', 2000) AS v FROM numbers a, numbers b"


def fill(server, monkeypatch, time_type, binary):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP_DB", server.connection())
    statements = [
        f"CREATE TABLE orders (id BIGINT, status TEXT, total DECIMAL(19, 2), updated {time_type})",
        """INSERT INTO orders VALUES (1, 'early', 1, '2026-03-01 15:59:59.999+00:00'),
            (2, 'first', 12345678901234567.89, '2026-03-01 16:00:00+00:00'),
            (3, 'it''s 订单', NULL, '2026-03-02 15:59:59.999+00:00'), (4, 'late', 4, '2026-03-02 16:00:00+00:00')""",
        f"CREATE TABLE blobs AS SELECT 1 AS id, {binary} AS data",
        "CREATE TABLE numbers (n INT)",
        f"INSERT INTO numbers VALUES {', '.join(f'({n})' for n in range(200))}",
    ]
    with closing(sql_hook("shop_db").get_conn()) as connection:
        for statement in statements:
            connection.cursor().execute(statement)
        connection.commit()


@pytest.fixture(scope="module")
def postgres():
    with databases.postgres() as server, pytest.MonkeyPatch.context() as patch:
        fill(server, patch, "TIMESTAMPTZ", r"'\xff00'::bytea")
        yield server


@pytest.fixture(scope="module")
def mysql():
    with databases.mysql() as server, pytest.MonkeyPatch.context() as patch:
        fill(server, patch, "TIMESTAMP(3)", "x'ff00'")
        with closing(sql_hook("shop_db").get_conn()) as connection:
            connection.cursor().execute("SET GLOBAL time_zone = '-05:00'")
        yield server


@pytest.fixture(
    params=["psycopg", "psycopg2", "pymysql", pytest.param("mysql-connector-python", marks=pytest.mark.slow)]
)
def database(request, monkeypatch):
    server = request.getfixturevalue("mysql" if "mysql" in request.param else "postgres")
    extra = {"client": request.param} if "connector" in request.param else {}
    monkeypatch.setenv("AIRFLOW_CONN_SHOP_DB", server.connection(extra=extra))
    hooks = importlib.import_module("airflow.providers.postgres.hooks.postgres")
    monkeypatch.setattr(hooks, "USE_PSYCOPG3", request.param != "psycopg2")
    return request.param


@pytest.fixture(scope="module")
def table(hbase_sandbox, java):
    name = f"sql_{time.time_ns()}"
    java.create_table(name)
    return name


@pytest.fixture
def imported(java, table, table_name):
    """Each test has its own key prefix in one table."""

    def imported(sql, **arguments):
        defaults = {"sql_conn_id": "shop_db", "family": "d", "row_key": [f"'{table_name}'", "id|string"]}
        run_operator(SqlToHBaseOperator, table=table, sql=sql, **defaults | arguments)
        prefix = table_name.encode()
        return {(c[0].removeprefix(prefix), c[2]): c[5] for c in java.scan(table) if c[0].startswith(prefix)}

    return imported


def test_window_and_types(database, imported, java):
    sql = WINDOW.replace("status FROM orders", "status, total, (SELECT data FROM blobs) AS data FROM orders")
    sql += " AND status <> %(other)s AND status NOT LIKE '%sent%' AND status NOT LIKE 'x%%';"
    found = imported(sql, parameters={"other": "' OR 1=1 --"}, incremental=True, at="2026-03-03", zone="Asia/Shanghai")
    assert found == {
        (b"2", b"status"): b"first",
        (b"2", b"total"): java.to_bytes("decimal", "12345678901234567.89"),
        (b"2", b"data"): b"\xff\x00",
        (b"3", b"status"): "it's 订单".encode(),
        (b"3", b"data"): b"\xff\x00",
    }


def test_a_named_zone_does_not_shift_columns_that_have_one(database):
    start = int(datetime(2026, 3, 1, 16, tzinfo=UTC).timestamp() * 1000)
    query = Query(f"{WINDOW} ORDER BY id", window=Window(start=start, end=start + 86_400_000), zone="Asia/Tokyo")
    assert next(query.batches(sql_hook("shop_db"), Stop()))["id"].to_pylist() == [2, 3]


@pytest.mark.parametrize("database", ["pymysql"], indirect=True)
def test_mysql_without_zone_tables_takes_the_windows_offset(database):
    def seconds(month, day):
        start = int(datetime(2026, month, day, tzinfo=UTC).timestamp())
        sql = "SELECT UNIX_TIMESTAMP(%(window_start)s) AS a, UNIX_TIMESTAMP(%(window_end)s) AS b"
        query = Query(sql, window=Window(start=start * 1000, end=(start + 86_400) * 1000), zone="Europe/Berlin")
        return [value - start for value in next(query.batches(sql_hook("shop_db"), Stop())).to_pylist()[0].values()]

    assert seconds(1, 15) == seconds(7, 15) == [0, 86_400]
    with pytest.raises(ConfigError, match="clocks of Europe/Berlin change"):
        seconds(10, 25)


@pytest.mark.parametrize("database", ["pymysql"], indirect=True)
def test_mysql_without_zone_tables_shows_time_stamps_of_every_season_right(database):
    hook = sql_hook("shop_db")
    with closing(hook.get_conn()) as connection:
        connection.cursor().execute("CREATE TABLE seasons (at TIMESTAMP NULL)")
        values = "('2026-01-15 12:00:00+00:00'), ('2026-07-15 12:00:00+00:00'), (NULL)"
        connection.cursor().execute(f"INSERT INTO seasons VALUES {values}")
        connection.commit()
    found = next(Query("SELECT at FROM seasons", zone="Europe/Berlin").batches(hook, Stop()))
    assert list(map(str, found["at"].to_pylist())) == ["2026-01-15 13:00:00", "2026-07-15 14:00:00", "None"]


@pytest.mark.parametrize("comment", ["-- {}", "/* \n {} */"])
def test_a_window_in_a_comment_is_not_used(comment):
    condition, window = "AND at >= %(window_start)s", Window(start=0)
    Query(f"SELECT id FROM t WHERE a = '--' {condition}", window=window)
    with pytest.raises(ConfigError, match="ignores the run's window"):
        Query(f"SELECT id FROM t WHERE a = '--' {comment.format(condition)}", window=window)


@pytest.mark.parametrize("database", ["psycopg", "psycopg2"], indirect=True)
def test_postgresql_keeps_its_own_spelling_and_the_named_zone(database):
    sql = "SELECT '[12345678901234567.89]'::jsonb AS a, '1 mon'::interval AS b, "
    sql += "TIMESTAMP '1970-01-01 09:00' = %(window_start)s AS c"
    found = next(Query(sql, window=Window(start=0), zone="Asia/Tokyo").batches(sql_hook("shop_db"), Stop()))
    assert found.to_pylist() == [{"a": "[12345678901234567.89]", "b": "1 mon", "c": True}]


@pytest.mark.parametrize("database", ["pymysql"], indirect=True)
def test_mysqls_odd_values(database):
    hook = sql_hook("shop_db")
    with closing(hook.get_conn()) as connection:
        connection.cursor().execute("SET sql_mode = ''")
        connection.cursor().execute("CREATE TABLE odd (at DATETIME, lasts TIME(2), flag BIT(1))")
        connection.cursor().execute("INSERT INTO odd VALUES ('0000-00-00', '-01:00:00.25', 1)")
        connection.commit()
    found = next(Query("SELECT at, lasts FROM odd").batches(hook, Stop()))
    assert found.to_pylist() == [{"at": None, "lasts": b"-01:00:00.25"}]
    reader = MySqlReader.parse({"connection": {"querySql": "SELECT flag FROM odd"}}, "job")
    source = SqlSource(reader, "shop_db", Run("k", find_connection))
    assert next(source.records(source.parts(1)[0])).to_pylist() == [{"0 boolean": True}]


def test_the_result_is_streamed(database):
    hook = sql_hook("shop_db")
    list(Query("SELECT 1").batches(hook, Stop()))
    tracemalloc.start()
    try:
        assert sum(batch.num_rows for batch in Query(MANY).batches(hook, Stop())) == 40_000
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("error")
def test_a_result_can_be_left_unread(database):
    # No client could hold these 1.6 billion rows, nor read them within the test's time limit.
    with closing(Query(f"{MANY}, numbers c, numbers d").batches(sql_hook("shop_db"), Stop())) as batches:
        assert next(batches).num_rows > 0


def test_a_wrong_query_is_terminal(database, imported):
    with pytest.raises(AirflowFailException, match=r"refuses the query.*nowhere"):
        imported("SELECT id FROM nowhere")
    with pytest.raises(AirflowFailException, match=r"refuses the query.*nothing"):
        imported("SELECT nothing_here FROM orders")
    with pytest.raises(AirflowFailException, match=r"written as %\(window_start\)s"):
        imported("SELECT id FROM orders WHERE updated >= @window_start", incremental=True, at="2026-03-03")


@pytest.mark.parametrize("database", ["psycopg", "psycopg2"], indirect=True)
def test_an_unreadable_value_is_terminal(database, imported):
    with pytest.raises(AirflowFailException, match="division by zero"):
        imported("SELECT 1 / 0 AS id")


@pytest.mark.parametrize(
    ("sql", "arguments", "message"),
    [("SELECT * FROM orders", {"incremental": True}, "ignores the run's window"), (WINDOW, {}, "which this run lacks")],
)
def test_query_and_window_must_agree(imported, sql, arguments, message):
    with pytest.raises(AirflowFailException, match=message):
        imported(sql, at="2026-03-03", **arguments)


def test_a_kill_cancels_the_query(postgres, table, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP_DB", postgres.connection())
    sql = "SELECT 1 AS id, pg_sleep(200)"
    task, context = prepare(SqlToHBaseOperator, sql_conn_id="shop_db", sql=sql, table=table, row_key="id", family="d")
    with closing(psycopg2.connect(host="127.0.0.1", port=postgres.port, user="postgres")) as watcher:
        watcher.autocommit = True

        def sleepers_become(count):
            deadline, cursor = time.monotonic() + 30, watcher.cursor()
            while time.monotonic() < deadline:
                cursor.execute("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
                if cursor.fetchone() == (count,):
                    return True
                time.sleep(0.05)
            return False

        threading.Thread(target=lambda: sleepers_become(1) and task.on_kill()).start()
        with pytest.raises(StoppedError):
            execute(task, context)
        assert sleepers_become(0)


@pytest.mark.filterwarnings("ignore:The default datetime adapter")
def test_positional_parameters_and_a_named_zone():
    class Hook:
        def get_conn(self):
            return sqlite3.connect(":memory:")

    start = int(datetime(2026, 3, 2, tzinfo=UTC).timestamp() * 1000)
    window = Window(start=start, end=start + 5)
    query = Query("SELECT ? AS a, ? AS b, ? AS c", ["window_start", "window_end_ms", "text"], window, "Asia/Shanghai")
    assert next(query.batches(Hook(), Stop())).to_pylist() == [
        {"a": "2026-03-02 08:00:00", "b": start + 5, "c": "text"}
    ]


def test_example_dag(postgres, java, table_name, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP_DB", postgres.connection())
    report = run_dag("import_sql.py", at="2026-03-03", conf={"table": table_name})["import_orders"]
    assert report["window"] == {"start": "2026-03-02T00:00:00Z", "end": "2026-03-03T00:00:00Z"}
    assert [(cell[0], cell[2], cell[3]) for cell in java.scan(table_name)] == [
        (b"order#" + (3).to_bytes(8), b"status", 1772467199999),
        (b"order#" + (4).to_bytes(8), b"status", 1772467200000),
        (b"order#" + (4).to_bytes(8), b"total", 1772467200000),
    ]
