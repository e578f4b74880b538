"""The master carries a request out, its reply is lost, and we ask again."""

from airflow_provider_hbase_migrate.errors import TransientError
from airflow_provider_hbase_migrate.hbase.native.master import Master
from airflow_provider_hbase_migrate.hbase.schema import Family, Table
from tests.support.java import PUT
from tests.support.jobs import make_run

CELLS = [(b"r", b"d", b"q", 1, PUT, b"v")]


def test_each_change_can_be_asked_for_twice(hbase_sandbox, java, table_name, monkeypatch):
    call_once, lost = Master._call_once, set()

    def lose_the_first_reply(self, method, *arguments):
        reply = call_once(self, method, *arguments)
        if method not in lost:
            lost.add(method)
            raise TransientError("The connection broke.")
        return reply

    monkeypatch.setattr(Master, "_call_once", lose_the_first_reply)
    clone = f"{table_name}_clone"
    with make_run(hbase_sandbox) as run:
        cluster = run.cluster("hbase_default")
        cluster.create_table(Table(name=table_name, families=(Family(name=b"d"),)))
        java.write(table_name, CELLS)
        cluster.take_snapshot(table_name, table_name)
        cluster.clone_snapshot(table_name, clone)
        assert java.scan(clone) == CELLS
        cluster.delete_snapshot(table_name)
        for name in (clone, table_name):
            cluster.drop_table(name)
    assert {table_name, clone}.isdisjoint([*java.tables(), *java.snapshots()])
