from datetime import UTC, datetime

import pytest

from airflow_provider_hbase_migrate.dialects.arguments import build_spec
from airflow_provider_hbase_migrate.dialects.windows import Planned
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec


def spec(**arguments):
    planned = Planned(datetime(2026, 3, 3, tzinfo=UTC))
    return build_spec(ExportSpec, {"table": "t", "destination": "/lake"} | arguments, planned)


@pytest.mark.parametrize("name", ["partition", "start_key", "end_key"])
@pytest.mark.parametrize("text", ["${bizdate}", "{{ ds }}"])
def test_a_variable_that_nothing_replaced_is_refused(name, text):
    with pytest.raises(ConfigError, match=f"{name}: .*unknown macro"):
        spec(**{name: text})


@pytest.mark.parametrize("key", [b"${a}", r"$\x7Ba}"])
def test_a_key_may_still_hold_braces(key):
    assert spec(start_key=key).start_key == b"${a}"
