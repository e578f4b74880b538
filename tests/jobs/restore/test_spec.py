import pytest

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.restore.spec import RestoreSpec


def parse(**arguments):
    return RestoreSpec.parse(location="/backups", plan_id="nightly", **arguments)


@pytest.mark.parametrize("tables", ["\ufeffshop:a / shop:b\r\n\r\ndefault:c\r\n", ["shop:a/shop:b", "c", "c/c"]])
def test_tables_come_as_lines_or_a_list(tables):
    assert parse(tables=tables).tables == ("shop:a/shop:b", "c/c")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tables": ["a/c", "b/c"]}, "2 tables into c"),
        ({"tables": "a/b/c"}, "more than two names"),
        ({"tables": "a/"}, "not a table name"),
        ({"tables": " \n"}, "empty"),
        ({"record_id": ""}, "record ID"),
        ({"record_id": "r", "point_in_time": "2026-03-02T00:00:00Z"}, "not both"),
        ({"if_exists": "replace", "end_key": "m"}, "drops the whole table"),
    ],
)
def test_unclear_arguments_are_refused(arguments, message):
    with pytest.raises(ConfigError, match=message):
        parse(**arguments)
