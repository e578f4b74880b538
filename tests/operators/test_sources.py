import json
from datetime import UTC, datetime, timedelta

import opensearchpy
import pymongo
import pytest
from airflow.sdk.exceptions import AirflowFailException
from bson import Binary, Decimal128, Int64, ObjectId

from airflow_provider_hbase_migrate.hooks.sources.opensearch import open_client
from airflow_provider_hbase_migrate.operators import (
    MongoToHBaseOperator,
    OpenSearchToHBaseOperator,
    TablestoreToHBaseOperator,
)
from tests.support import databases
from tests.support.airflow import run_dag, run_operator
from tests.support.tablestore import Tablestore

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
EDGES = [MONDAY + timedelta(days=days, milliseconds=ms) for days in (0, 1) for ms in (-1, 0)]
"""Only the middle two are in Monday's window."""


def stored(java, table):
    return {(cell[0], cell[2]): cell[5] for cell in java.scan(table)}


class TestTablestore:
    @pytest.fixture(autouse=True)
    def service(self, hbase_sandbox, monkeypatch):
        rows = [{"shop": shop, "id": n, "items": n * 2} for shop in ("asia", "eu", "us") for n in range(5)]
        rows[0] |= {"paid": True, "blob": bytearray(b"\xff"), "note": "订单", "weight": 1.5}
        with Tablestore("carts", ("shop", "id"), rows, page=4) as service:
            monkeypatch.setenv("AIRFLOW_CONN_TABLESTORE_DEFAULT", service.connection())
            yield service

    def run(self, table, **arguments):
        defaults = {"source_table": "carts", "row_key": ["shop", "id|string"], "family": "d"}
        return run_operator(TablestoreToHBaseOperator, table=table, **defaults | arguments)

    def test_example_dag(self, java, table_name):
        assert run_dag("import_tablestore.py", conf={"table": table_name})["import_carts"]["rows"] == 15
        cells = stored(java, table_name)
        assert cells[b"us#" + (4).to_bytes(8), b"items"] == java.to_bytes("long", "8")
        assert {name: value for (row, name), value in cells.items() if row == b"asia#" + bytes(8)} == {
            b"blob": b"\xff",
            b"items": bytes(8),
            b"note": "订单".encode(),
            b"paid": java.to_bytes("boolean", "true"),
            b"weight": java.to_bytes("double", "1.5"),
        }

    def test_a_range(self, java, table_name):
        self.run(table_name, start_primary_key={"id": 3, "shop": "eu"}, end_primary_key={"shop": "us"})
        assert [row for row, _ in stored(java, table_name)] == [b"eu3", b"eu4"]

    def test_mistakes_are_terminal(self, service, table_name, monkeypatch):
        with pytest.raises(AirflowFailException, match="cannot read 'crats'"):
            self.run(table_name, source_table="crats")
        with pytest.raises(AirflowFailException, match=r"leading columns of the primary key \(shop, id\)"):
            self.run(table_name, start_primary_key={"id": 3})
        monkeypatch.setenv("AIRFLOW_CONN_TABLESTORE_DEFAULT", service.connection(login="other"))
        with pytest.raises(AirflowFailException, match="OTSAuthFailed"):
            self.run(table_name)


@pytest.mark.slow
class TestMongoDB:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def server(hbase_sandbox):
        with databases.mongodb() as server, pytest.MonkeyPatch.context() as patch:
            patch.setenv("AIRFLOW_CONN_MONGO_DEFAULT", server.connection())
            with pymongo.MongoClient("127.0.0.1", server.port) as client:
                details = {"address": {"city": "Ulm"}, "credit": Decimal128("12345678901234567.89"), "tags": ["a", 1]}
                client.test.customers.insert_many(
                    [
                        {"_id": ObjectId(bytes([n] * 12)), "name": f"c{n}", "updated": at, "active": True}
                        for n, at in enumerate(EDGES)
                    ]
                    + [{"_id": "inactive", "name": "x", "updated": MONDAY}]
                )
                client.test.customers.update_one({"name": "c1"}, {"$set": details})
                client.test.many.insert_many(
                    {"_id": n, "big": Int64(2**62 + n), "raw": Binary(b"\xff", 5)} for n in range(5000)
                )
            yield

    def test_example_dag(self, java, table_name):
        run_dag("import_mongodb.py", at="2026-03-03", conf={"table": table_name})
        assert stored(java, table_name) == {
            (b"01" * 12, b"name"): b"c1",
            (b"01" * 12, b"city"): b"Ulm",
            (b"01" * 12, b"credit"): java.to_bytes("decimal", "12345678901234567.89"),
            (b"01" * 12, b"tags"): b'["a",1]',
            (b"02" * 12, b"name"): b"c2",
        }

    def test_whole_documents_and_extended_json(self, java, table_name):
        query = '{"big": {"$gte": {"$numberLong": "4611686018427387905"}}}'
        run_operator(MongoToHBaseOperator, collection="many", query=query, table=table_name, row_key="_id", family="d")
        assert stored(java, table_name) == {
            (n.to_bytes(8), name): value
            for n in range(1, 5000)
            for name, value in [(b"big", (2**62 + n).to_bytes(8)), (b"raw", b"\xff")]
        }

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ({"collection": "custmers"}, "no collection 'custmers'"),
            ({"query": "{name: 1}"}, "not valid Extended JSON"),
            ({"query": {"name": {"$nope": 1}}}, "refuses the query"),
            ({"incremental": True}, "need each other"),
            ({"incremental": True, "window_field": "name"}, "every window would be empty"),
        ],
    )
    def test_mistakes_are_terminal(self, table_name, arguments, message):
        arguments = {"collection": "customers", "row_key": "_id", "family": "d", "at": "2026-03-03"} | arguments
        with pytest.raises(AirflowFailException, match=message):
            run_operator(MongoToHBaseOperator, table=table_name, **arguments)


def test_opensearch_logs_in_only_to_a_trusted_server(serverless, monkeypatch):
    fields = {"conn_type": "opensearch", "host": "127.0.0.1", "port": serverless.port, "extra": {"use_ssl": True}}
    for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):  # with either, requests always checks
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("AIRFLOW_CONN_SEARCH", json.dumps(fields))
    with pytest.raises(opensearchpy.SSLError, match="CERTIFICATE_VERIFY_FAILED"):
        open_client("search").info()


@pytest.mark.slow
class TestOpenSearch:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def client(hbase_sandbox):
        with databases.opensearch() as server, pytest.MonkeyPatch.context() as patch:
            patch.setenv("AIRFLOW_CONN_OPENSEARCH_DEFAULT", server.connection())
            client = opensearchpy.OpenSearch([{"host": "127.0.0.1", "port": server.port}], timeout=120)
            client.indices.create(index="many", body={"settings": {"number_of_shards": 3}})
            events = [
                {"_index": "events", "_id": n, "at": at.isoformat(), "kind": "buy", "amount": [0, 2, 2.5, 0][n]}
                for n, at in enumerate(EDGES)
            ]
            many = [{"_index": "many", "_id": n, "n": n} for n in range(12_000)]
            opensearchpy.helpers.bulk(client, events + many, chunk_size=20_000, refresh=True)
            yield client

    def test_example_dag(self, java, table_name):
        run_dag("import_opensearch.py", at="2026-03-03", conf={"table": table_name})
        assert stored(java, table_name) == {
            (b"1", b"kind"): b"buy",
            (b"1", b"amount"): java.to_bytes("double", "2"),
            (b"2", b"kind"): b"buy",
            (b"2", b"amount"): java.to_bytes("double", "2.5"),
        }

    def test_more_than_a_search_returns(self, client, java, table_name):
        query = {"query": {"range": {"n": {"gte": 5}}}}
        run_operator(OpenSearchToHBaseOperator, index="man*", query=query, table=table_name, row_key="_id", family="d")
        assert stored(java, table_name) == {(b"%d" % n, b"n"): n.to_bytes(8) for n in range(5, 12_000)}
        assert client.indices.stats(index="many")["_all"]["total"]["search"]["scroll_current"] == 0

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ({"index": "evnts"}, "no index 'evnts'"),
            ({"index": "evnts-*"}, "no index 'evnts-"),
            ({"query": '{"nope": {}}'}, "is refused"),
            ({"incremental": True, "window_field": "kind"}, "must be a date, and 'kind' is text"),
        ],
    )
    def test_mistakes_are_terminal(self, table_name, arguments, message):
        arguments = {"index": "events", "row_key": "_id", "family": "d", "at": "2026-03-03"} | arguments
        with pytest.raises(AirflowFailException, match=message):
            run_operator(OpenSearchToHBaseOperator, table=table_name, **arguments)
