from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.jobs.copy.spec import CopySpec
from airflow_provider_hbase_migrate.jobs.writing.writer import Writer
from tests.jobs.copy.pair import put
from tests.support.java import DELETE_FAMILY
from tests.support.jobs import make_run


def test_a_compaction_between_the_blocks_of_a_row_revives_nothing(hbase_sandbox, java, table_name):
    java.create_table(table_name)
    spec = CopySpec.parse(source_conn_id="unused", target_conn_id="hbase_default", table=table_name)
    kept = put(b"k", 3000, qualifier=b"a")
    with make_run(hbase_sandbox) as run, Writer(run, "hbase_default", spec).stream(table_name) as write:
        write(Cells.from_tuples([(b"k", b"d", b"", 2000, DELETE_FAMILY, b""), kept]))
        java.major_compact(table_name)
        write(Cells.from_tuples([put(b"k", 1000, qualifier=b"b")]))
    assert java.scan(table_name) == [kept]
