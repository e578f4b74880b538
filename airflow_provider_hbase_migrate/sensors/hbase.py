"""Sensors for a table, a published window and a backup record."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseSensorOperator, PokeReturnValue, conf
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.operators.arguments import SpecOperator
from airflow_provider_hbase_migrate.sensors.conditions import Condition, RecordExists, TableExists, WindowPublished

if TYPE_CHECKING:
    from airflow.sdk import Context


class ConditionSensor(SpecOperator, BaseSensorOperator):
    """Waits for the condition that is its `spec`. With `deferrable`, it waits in the triggerer and frees its worker."""

    def __init__(
        self, *, deferrable: bool = conf.getboolean("operators", "default_deferrable", fallback=False), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.deferrable = deferrable

    def poke(self, context: "Context") -> PokeReturnValue:
        with self.running(context) as run:
            condition: Condition = self.make_spec(context)
            report = condition.look(run)
        if report is None and self.deferrable:
            from airflow_provider_hbase_migrate.sensors.trigger import ConditionTrigger

            trigger = ConditionTrigger(type(condition).__name__, condition.model_dump_json(), self.poke_interval)
            self.defer(trigger=trigger, method_name="execute_complete", timeout=timedelta(seconds=self.timeout))
        return PokeReturnValue(report is not None, report)

    def execute_complete(self, context: "Context", event: dict[str, Any]) -> Report:
        if "error" in event:
            raise AirflowFailException(event["error"])
        return event["report"]


class HBaseTableSensor(ConditionSensor):
    """Waits until a table exists."""

    spec = TableExists


class HBaseExportSensor(ConditionSensor):
    """Waits until exports have published a whole window, which it takes in the same arguments as they do."""

    spec = WindowPublished


class HBaseBackupSensor(ConditionSensor):
    """Waits for a finished record of a backup plan, and returns its `plan_id` and `record_id`."""

    spec = RecordExists

    def arguments(self) -> dict[str, Any]:
        given = super().arguments()
        # Else last week's record would do.
        return given if "record_id" in given else {"as_of": "${timestamp()}"} | given
