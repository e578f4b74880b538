import threading
from decimal import Decimal

import pyarrow as pa
import pytest

from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, TimeRange
from airflow_provider_hbase_migrate.errors import (
    AccessError,
    ConfigError,
    ConflictError,
    DataError,
    LossError,
    NotFoundError,
    StoppedError,
    TransientError,
)
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage import maxcompute_blocks
from airflow_provider_hbase_migrate.storage.destination import Delivery, Slot, Written, open_destination
from tests.support.maxcompute import MaxCompute, RefusalError, Table

DAY = 86_400_000
SCHEMA = pa.schema([("rowkey", pa.string()), ("N", pa.int64())])


@pytest.fixture
def service():
    with MaxCompute() as service:
        yield service


def day(number):
    return {"partition": f"dt=2026-03-0{number}", "window": TimeRange(number * DAY, (number + 1) * DAY)}


def destination(service, uri="maxcompute://lake/t", stop=None, connection=None, **delivery):
    delivery = Delivery(**{"table": "shop:orders", "mode": "wide", "schema": SCHEMA} | delivery)
    return open_destination(uri, connection or service.connection(), stop or Stop(), delivery)


def rows(*numbers):
    return [{"rowkey": f"k{number}", "N": number} for number in numbers]


def piece(target, state, records, slot=None, schema=SCHEMA):
    writer = target.writer(state, slot or Slot(0, 1, 0))
    try:
        writer.write(pa.RecordBatch.from_pylist(records, schema))
        return Written(ALL_KEYS, len(records), len(records), 0, "", writer.finish())
    finally:
        writer.abort()


def export(service, records, **options):
    target = destination(service, **options)
    target.check()
    state = target.prepare("plan")
    return target.commit(state, [piece(target, state, records, schema=options.get("schema", SCHEMA))])


def held(service):
    return {name: data["n"].to_pylist() for name, data in service.tables["t"].partitions.items()}


def fail(service, when, step, *refusals):
    """The next `step`s meet the refusals, in turn."""
    left = list(refusals)

    def hook(name):
        if name == step and left:
            raise RefusalError(*left.pop(0))

    setattr(service, when, hook)


def test_every_type_arrives_unchanged(service):
    values = {
        "rowkey": ("订单" * 50_000, pa.string(), "string"),
        "binary": (b"\xff\x00", pa.binary(), "binary"),
        "boolean": (True, pa.bool_(), "boolean"),
        "short": (-(2**15), pa.int16(), "smallint"),
        "int": (2**31 - 1, pa.int32(), "int"),
        "数量": (9007199254740993, pa.int64(), "bigint"),
        "float": (1.5, pa.float32(), "float"),
        "double": (0.1, pa.float64(), "double"),
        "total": (Decimal("12345678901234567.89"), pa.decimal128(19, 2), "decimal(19,2)"),
        "whole": (Decimal(10**37), pa.decimal128(38, 0), "decimal(38,0)"),
    }
    records = [{name: value[0] for name, value in values.items()}, dict.fromkeys(values)]
    schema = pa.schema((name, value[1]) for name, value in values.items())
    for _ in range(2):
        report = export(service, records, uri="MaxCompute://lake/", schema=schema, table="shop:my-orders.v2")
    assert report == {"location": "maxcompute://lake/shop_my_orders_v2", "records": 2, "blocks": 1}
    assert service.tables["shop_my_orders_v2"].columns == {name: value[2] for name, value in values.items()}
    assert service.tables["shop_my_orders_v2"].records() == records
    assert service.steps.count("ddl") == 1


def test_a_rerun_overwrites_only_its_partition(service):
    export(service, rows(1), **day(1))
    export(service, rows(2), **day(2))
    export(service, [], **day(4))
    export(service, rows(3, 4), **day(2))
    assert held(service) == {"dt=2026-03-01": [1], "dt=2026-03-02": [3, 4], "dt=2026-03-04": []}
    assert destination(service, **day(5)).missing_windows() == [TimeRange(3 * DAY, 4 * DAY)]
    with pytest.raises(LossError, match="holds 2 cells"):
        export(service, rows(5), **day(2))
    export(service, [], **day(2), accept_loss=True)
    assert held(service)["dt=2026-03-02"] == []


def test_another_export_or_window_is_refused(service):
    export(service, rows(1), **day(1))
    overlapping = {"partition": "dt=2026-03-02", "window": TimeRange(DAY + 1, 3 * DAY)}
    for options, message in [
        (day(2) | {"table": "other"}, "export of shop:orders"),
        (overlapping, "overlaps"),
        ({}, r"partitioned by \(dt\)"),
        (day(2) | {"schema": SCHEMA.set(1, pa.field("n", pa.int32())), "replace": True}, "'n' is bigint"),
    ]:
        with pytest.raises(ConflictError, match=message):
            destination(service, **options).check()
    export(service, rows(2), **overlapping, replace=True)
    assert held(service) == {"dt=2026-03-02": [2]}


def test_an_existing_table_keeps_its_columns_and_its_data(service):
    table = service.tables["t"] = Table({"note": "datetime", "rowkey": "string"}, ["dt"])
    table.partitions["dt=2026-03-01"] = pa.table({"rowkey": ["theirs"]})
    export(service, rows(2), **day(2))
    assert table.records("dt=2026-03-02") == [{"note": None, "rowkey": "k2", "n": 2}]
    with pytest.raises(ConflictError, match="data that no export wrote"):
        export(service, rows(1), **day(1))
    assert table.records("dt=2026-03-01") == [{"rowkey": "theirs"}]
    export(service, rows(1), **day(1), replace=True)
    assert held(service) == {"dt=2026-03-01": [1], "dt=2026-03-02": [2]}


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_failed_block_is_sent_again(service, when):
    fail(
        service, when, "block", (None, "", ""), (503, "ServiceUnavailable", "Later."), (429, "FlowExceeded", "Slower.")
    )
    export(service, rows(*range(30_000)))
    assert held(service) == {"": list(range(30_000))}


def test_a_retry_joins_the_upload_and_drops_stray_blocks(service, monkeypatch):
    export(service, rows(0))
    first = destination(service)
    state = first.prepare("second")
    kept = piece(first, state, rows(1), Slot(0, 2, 0))
    piece(first, state, rows(8), Slot(1, 2, 0))
    piece(first, state, rows(9), Slot(1, 2, 1))
    monkeypatch.setattr(maxcompute_blocks, "RETRY_SECONDS", 0)
    fail(service, "before", "block", (500, "InternalServerError", "Broken."))
    with pytest.raises(TransientError, match="Broken"):
        piece(first, state, rows(7), Slot(1, 2, 2))
    assert held(service) == {"": [0]}

    retry = destination(service)
    assert retry.can_resume(state)
    retry.commit(state, [kept, piece(retry, state, rows(2), Slot(1, 2, 0))])
    assert held(service) == {"": [1, 2]}


def test_a_commit_whose_answer_is_lost_is_finished_by_the_retry(service):
    first = destination(service, **day(1))
    state = first.prepare("plan")
    pieces = [piece(first, state, rows(1))]
    fail(service, "after", "commit", (None, "", ""))
    with pytest.raises(TransientError):
        first.commit(state, pieces)
    retry = destination(service, **day(1))
    retry.check()
    assert retry.can_resume(state)
    assert retry.commit(state, pieces)["records"] == 1
    assert (held(service), service.steps.count("commit")) == ({"dt=2026-03-01": [1]}, 1)
    assert destination(service, **day(3)).missing_windows() == [TimeRange(2 * DAY, 3 * DAY)]


def test_an_expired_upload_is_not_continued(service):
    state = destination(service).prepare("plan")
    assert not destination(service).can_resume(state | {"began": "2020-01-01T00:00:00Z"})
    service.sessions[state["upload_id"]].status = "expired"
    assert not destination(service).can_resume(state)
    service.sessions.clear()
    assert not destination(service).can_resume(state)


def test_a_stop_ends_a_stalled_upload(service):
    stop, released = Stop(), threading.Event()
    service.before = lambda step: step == "block" and (stop.set(), released.wait(60))
    with pytest.raises(StoppedError):
        export(service, rows(1), stop=stop)
    assert "block" not in service.steps
    released.set()


def test_a_part_never_runs_out_of_block_ids(service, monkeypatch):
    monkeypatch.setattr(maxcompute_blocks, "BLOCK_BYTES", 1)
    target = destination(service)
    state, full = target.prepare("plan"), []
    for ordinal in range(2):
        writer = target.writer(state, Slot(9_999, 10_000, ordinal))
        writer.write(pa.RecordBatch.from_pylist(rows(1), SCHEMA))
        full.append((writer.full, writer.finish()["block"]))
    assert full == [(True, 19_998), (False, 19_999)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"uri": "maxcompute://lake/1st"}, "start with a letter"),
        ({"uri": "maxcompute://lake/a`; DROP TABLE b"}, "cannot name a MaxCompute table"),
        ({"uri": f"maxcompute://lake/{'a' * 129}"}, "at most 128"),
        ({"schema": pa.schema([("d_a-b", pa.string())])}, "Rename it"),
        ({"schema": pa.schema([("DT", pa.string())]), "partition": "dt=1"}, "one column to MaxCompute"),
        ({"schema": pa.schema((f"c{n}", pa.string()) for n in range(1201))}, "at most 1,200"),
        ({"schema": pa.schema([("d", pa.decimal128(38, 19))])}, "at most 18"),
        ({"partition": "dt=a',b='c"}, "cannot name a MaxCompute partition"),
        ({"partition": "2026"}, "cannot name a MaxCompute partition"),
    ],
)
def test_limits_are_named(service, options, message):
    with pytest.raises(ConfigError, match=message):
        destination(service, **options)


def test_an_oversized_cell_is_named(service):
    schema = pa.schema([("rowkey", pa.string()), ("v", pa.string())])
    export(service, [{"rowkey": "k", "v": "x" * 2**23}], schema=schema)
    with pytest.raises(DataError, match=r"'v' of row 'k' has 8,388,609 bytes.*8 MB"):
        export(service, [{"rowkey": "k", "v": "x" * (2**23 + 1)}], schema=schema)


def test_wrong_connections(service):
    with pytest.raises(ConfigError, match="needs 'access_key_secret'"):
        destination(service, connection=service.connection(access_key_secret=""))
    with pytest.raises(AccessError, match="AccessKey") as raised:
        destination(service, connection=service.connection(access_key_id="other")).check()
    assert "stand-in-secret" not in str(raised.value)
    with pytest.raises(NotFoundError, match="pond"):
        destination(service, "maxcompute://pond/t").check()
