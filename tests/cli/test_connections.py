import json
import random

import pytest
from airflow.sdk import Connection

from airflow_provider_hbase_migrate.cli.connections import find_connection, parse_connection
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hooks import connections


def test_variables_mean_what_they_mean_to_airflow(monkeypatch):
    rng = random.Random(1)

    def word():
        return "".join(rng.choices("aZ9 @:/?#%&=+é", k=rng.randrange(9))) or None

    for _ in range(200):
        connection = Connection(
            conn_id="c",
            conn_type=rng.choice(["hbase_cluster", "object_storage", "postgres"]),
            host=rng.choice(["zk1,zk2", "zk1:2181,zk2:2181", "https://gateway", "10.0.0.1"]),
            port=rng.choice([None, 2181]),
            login=word(),
            password=word(),
            schema=rng.choice([None, "shop"]),
            extra=json.dumps(rng.choice([{}, {"protocol": "thrift", "a": word()}, {"timeout": 5, "b": {"c": [1]}}])),
        )
        for text in (connection.as_json(), connection.get_uri()):
            monkeypatch.setenv("AIRFLOW_CONN_C", text)
            assert parse_connection("c", text) == connections.find_connection("c"), text


@pytest.mark.parametrize(
    "text", ['{"password": "hunter2",}', "hunter2", "aws://key:hunter2/x@host", '{"extra": "[1]"}']
)
def test_a_broken_variable_is_named_but_not_shown(monkeypatch, text):
    monkeypatch.setenv("AIRFLOW_CONN_BROKEN", text)
    with pytest.raises(ConfigError, match="AIRFLOW_CONN_BROKEN") as failure:
        find_connection("broken")
    assert "hunter2" not in str(failure.value)
