import pytest

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.verify.job import MismatchError
from tests.jobs.restore.conftest import now


def test_differences_from_a_backup_are_found_and_repaired(letters, java):
    java.create_table(target := letters.name(), families={"d": {"VERSIONS": 3}})
    extra = (b"zz", b"d", b"q", 1, 4, b"extra")
    java.write(target, [*letters.cells[1:], (*letters.cells[40][:5], b"changed"), extra])
    with pytest.raises(MismatchError, match="1 missing, 1 extra, 1 differing"):
        letters.verify(target)
    report = letters.verify(target, start_key="b", end_key="m", versions=1)
    assert (report["equal"], report["cells"], report["record_id"]) == (True, 11, letters.record_id)
    assert letters.verify(target, repair=True, allow_extra=True)["written"] == 2
    assert java.scan(target) == [*letters.cells, extra]


def test_chosen_families_are_compared_and_a_shorter_ttl_is_no_excuse(plan, java):
    cells = [(b"k", b"d", b"q", now() - 600_000, 4, b"v"), (b"k", b"e", b"q", now(), 4, b"v")]
    plan.fill(cells, families={"d": {"TTL": 86400}, "e": {}})
    plan.backup()
    java.create_table(target := plan.name(), families={"d": {"TTL": 60}, "e": {}})
    java.write(target, cells)
    assert plan.verify(target, families="e")["equal"]
    java.write(target, [(b"z", b"d", b"q", None, 4, b"v")])
    with pytest.raises(MismatchError, match="1 missing, 1 extra"):
        plan.verify(target)


@pytest.mark.parametrize("arguments", [{"source_conn_id": "hbase_default"}, {"plan_id": None}, {"columns": "d:q"}])
def test_arguments_that_do_not_fit_a_backup_are_refused(letters, arguments):
    with pytest.raises(ConfigError, match="backup"):
        letters.verify("never", **arguments)
