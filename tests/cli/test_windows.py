import json
import shlex
import shutil
from datetime import timedelta

from airflow.cli.cli_parser import get_parser
from airflow.timetables.base import TimeRestriction
from airflow.timetables.trigger import CronTriggerTimetable
from click.testing import CliRunner

from airflow_provider_hbase_migrate.cli import main
from airflow_provider_hbase_migrate.operators import HBaseExportOperator
from tests.support.airflow import run_operator
from tests.support.maxcompute import MaxCompute

SCHEDULE, ZONE = "0 2 * * *", "Asia/Shanghai"


def windows(destination, *options):
    return CliRunner().invoke(main, ["windows", str(destination), *options])


def logical_dates(command):
    arguments = get_parser().parse_args(shlex.split(command)[1:])
    assert arguments.dag_id == "test"
    timetable, interval = CronTriggerTimetable(SCHEDULE, timezone=ZONE), None
    restriction = TimeRestriction(arguments.from_date, arguments.to_date, catchup=True)
    while run := timetable.next_dagrun_info(last_automated_data_interval=interval, restriction=restriction):
        interval = run.data_interval
        yield run.logical_date


def test_the_printed_backfill_fills_the_gap(java, table_name, tmp_path):
    java.create_table(table_name)
    arguments = {"table": table_name, "destination": str(tmp_path), "incremental": "day", "lag": timedelta(days=2)}

    def export(at):
        run_operator(HBaseExportOperator, at=at, schedule=SCHEDULE, zone=ZONE, **arguments)

    for day in (4, 5, 8):
        export(f"2026-03-{day:02} 02:00")
    [gap] = json.loads(windows(tmp_path, "--json").stdout)["missing"]
    assert (gap["start"], gap["end"]) == ("2026-03-02T16:00:00Z", "2026-03-04T16:00:00Z")
    assert gap["command"] in windows(tmp_path).stdout
    dates = list(logical_dates(gap["command"]))
    assert len(dates) == 2
    for logical_date in dates:
        export(logical_date)
    assert "5 windows are published" in windows(tmp_path).stdout
    assert "None is missing" in windows(tmp_path).stdout

    shutil.rmtree(tmp_path / "dt=2026-03-02")
    [gap] = json.loads(windows(tmp_path, "--json").stdout)["missing"]
    assert (gap["start"], len(list(logical_dates(gap["command"])))) == ("2026-03-01T16:00:00Z", 1)


def test_the_gaps_of_a_maxcompute_table(java, table_name, monkeypatch):
    java.create_table(table_name)
    arguments = {"table": table_name, "destination": "maxcompute://lake/orders", "incremental": True}
    with MaxCompute() as service:
        monkeypatch.setenv("AIRFLOW_CONN_MAXCOMPUTE_DEFAULT", service.airflow_connection())
        for day in (4, 6):
            run_operator(HBaseExportOperator, at=f"2026-03-0{day} 02:00", schedule=SCHEDULE, zone=ZONE, **arguments)
        [gap] = json.loads(windows(arguments["destination"], "--json").stdout)["missing"]
    assert [date.in_tz(ZONE).day for date in logical_dates(gap["command"])] == [5]


def test_a_folder_without_an_export_is_named(tmp_path):
    assert "holds no export" in windows(tmp_path).stderr
