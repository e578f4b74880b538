import pytest

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec


def spec(**arguments):
    return ExportSpec.parse(**{"table": "t", "destination": "/lake"} | arguments)


@pytest.mark.parametrize(
    ("mode", "columns", "wide"),
    [(None, None, False), (None, ["d:a"], True), (" KV", ["d:a|int"], False), ("wideTable", ["d:a"], True)],
)
def test_mode(mode, columns, wide):
    assert spec(mode=mode, columns=columns).is_wide == wide


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mode": "wide"}, "needs columns"),
        ({"mode": "tall"}, "'kv' or 'wide'"),
        ({"columns": "d:a,d:b"}, "must be a list"),
        ({"columns": ["d:a as _deleted"]}, "built-in column"),
        ({"mode": "kv", "columns": ["a"]}, "family:qualifier"),
        ({"whole_rows": True}, "needs mode='wide'"),
        ({"destination": "maxcompute://p", "max_bad_values": 1}, "Give bad_values a folder"),
        ({"key_type": "uuid"}, "'uuid' is not a type"),
    ],
)
def test_refuses(arguments, message):
    with pytest.raises(ConfigError, match=message):
        spec(**arguments)


@pytest.mark.parametrize(
    ("destination", "given", "used"),
    [
        ("s3://lake", {"storage_conn_id": "lake", "maxcompute_conn_id": "odps"}, "lake"),
        ("maxcompute://p", {"storage_conn_id": "lake", "maxcompute_conn_id": "odps"}, "odps"),
        ("maxcompute://p", {"storage_conn_id": "odps"}, "odps"),
        ("maxcompute://p", {}, "maxcompute_default"),
    ],
)
def test_the_scheme_chooses_the_connection(destination, given, used):
    assert spec(destination=destination, **given).destination_conn_id == used
