"""One job spread over Airflow's workers: plan, mapped shards, commit."""

from functools import cache
from typing import TYPE_CHECKING, Any

from airflow.sdk import TaskGroup, XComArg
from airflow.sdk.exceptions import AirflowSkipException, XComNotFound

from airflow_provider_hbase_migrate.dialects.arguments import argument_fields
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupSpec
from airflow_provider_hbase_migrate.jobs.copy.spec import CopySpec
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from airflow_provider_hbase_migrate.jobs.restore.spec import RestoreSpec
from airflow_provider_hbase_migrate.jobs.shards import CleanupStep, CommitStep, ShardStep, Step, Ticket
from airflow_provider_hbase_migrate.jobs.spec import JobSpec
from airflow_provider_hbase_migrate.jobs.verify.spec import VerifySpec
from airflow_provider_hbase_migrate.operators.base import JobOperator
from airflow_provider_hbase_migrate.reporting.links import OutputLink

if TYPE_CHECKING:
    from airflow.sdk import Context

_SPECS = (ExportSpec, BackupSpec, RestoreSpec, CopySpec, VerifySpec)
_MOST_SHARDS = 1024  # Airflow's default max_map_length
_TICKET = "ticket"
# Task arguments that are about the job as a whole. All others go to every task.
_AT_THE_START = ("trigger_rule", "inlets", "pre_execute")
_AT_THE_END = ("outlets", "on_success_callback", "post_execute", "do_xcom_push", "multiple_outputs")


class HBaseShardedTaskGroup(TaskGroup):
    """Runs the job of an export, backup, restore, copy or verify operator in several tasks.

    :param operator: The operator's class.
    :param shards: How many tasks share the key ranges.
    :param max_active_tis_per_dag: The most shards that run at once, over all DAG runs; by default `shards`.
        Each gets this fraction of the job's rate limits.
    :param arguments: The operator's own, and Airflow's for tasks.
    """

    def __init__(
        self,
        group_id: str,
        *,
        operator: type[JobOperator],
        shards: int,
        max_active_tis_per_dag: int | None = None,
        dag: Any = None,
        parent_group: TaskGroup | None = None,
        **arguments: Any,
    ) -> None:
        spec = _shardable_spec(operator)
        at_once = shards if max_active_tis_per_dag is None else max_active_tis_per_dag
        for name, number in {"shards": shards, "max_active_tis_per_dag": at_once}.items():
            if type(number) is not int or not 1 <= number <= _MOST_SHARDS:
                raise ConfigError(f"{name} must be a whole number from 1 to {_MOST_SHARDS:,}, not {number!r}.")
        if "task_id" in arguments:
            raise ConfigError("A task group has a group_id in place of a task_id.")
        place = {name: value for name, value in {"dag": dag, "parent_group": parent_group}.items() if value}
        super().__init__(group_id=group_id, ui_color=operator.ui_color, **place)

        own, first, last = (_take(arguments, names) for names in (argument_fields(spec), _AT_THE_START, _AT_THE_END))
        arguments |= {"dag": self.dag, "task_group": self}
        alone = {"max_active_tis_per_dag": 1}
        # Said outright, since default_args could say otherwise.
        xcom = {"do_xcom_push": True, "multiple_outputs": False}
        self.plan = _planner(operator)(task_id="plan", **own, **first, **alone, **xcom, **arguments)
        self.plan.shards, self.plan.at_once = shards, at_once
        arguments |= {"job_spec": spec, "ticket": XComArg(self.plan, _TICKET), "trigger_rule": "all_success"}
        shard = HBaseShardOperator.partial(task_id="shard", max_active_tis_per_dag=at_once, **arguments)
        self.shard = shard.expand(shard=self.plan.output)
        self.commit = HBaseCommitOperator(task_id="commit", **last, **alone, **arguments)
        self.shard >> self.commit
        if getattr(self.plan, "snapshot", False):
            self.commit >> HBaseCleanupOperator(task_id="cleanup", **arguments).as_teardown()

    @property
    def output(self) -> XComArg:
        """The job's report."""
        return self.commit.output


class _StepOperator(JobOperator):
    literal_fields = ("job_spec",)

    def make_spec(self, context: "Context") -> Step:
        return self.spec.parse(**self.arguments())  # type: ignore[return-value]

    def writes(self) -> bool:
        return False

    def whole_job(self, spec: Step) -> JobSpec | None:
        return spec.spec if self.writes() else None


class HBaseShardOperator(_StepOperator):
    """Reads one share of a plan's key ranges."""

    spec = ShardStep


class HBaseCommitOperator(_StepOperator):
    """Publishes what the shards have read, once that is everything."""

    spec = CommitStep
    operator_extra_links = (OutputLink(),)

    def writes(self) -> bool:
        return True


class HBaseCleanupOperator(_StepOperator):
    """Removes the snapshots of a backup that has failed for good."""

    spec = CleanupStep

    def render_template_fields(self, context: "Context", jinja_env: Any = None) -> None:
        # A teardown runs even if the plan task failed or was skipped.
        try:
            super().render_template_fields(context, jinja_env)
        except XComNotFound:
            raise AirflowSkipException("The backup was never planned, so it has left nothing.") from None


@cache
def _planner(operator: type[JobOperator]) -> Any:
    """A subclass, so that it takes arguments, default_args and templates just as the operator does."""

    class HBasePlanOperator(operator):  # type: ignore[misc, valid-type]
        shards: int
        at_once: int
        operator_extra_links = ()

        def writes(self) -> bool:
            return False

        def execute(self, context: "Context") -> list[int]:
            with self.running(context) as run:
                ticket = Ticket.issue(self.make_spec(context), run, self.shards, self.at_once)
            context["ti"].xcom_push(_TICKET, ticket.model_dump(mode="json"))
            return list(range(ticket.shards))

    return HBasePlanOperator


def _shardable_spec(operator: Any) -> type[JobSpec]:
    spec = getattr(operator, "spec", None)
    if not isinstance(operator, type) or not isinstance(spec, type) or not issubclass(spec, _SPECS):
        raise ConfigError(
            f"operator must be the class of an export, backup, restore, copy or verify operator, not {operator!r}."
        )
    return spec


def _take(arguments: dict[str, Any], names: Any) -> dict[str, Any]:
    return {name: arguments.pop(name) for name in names if name in arguments}
