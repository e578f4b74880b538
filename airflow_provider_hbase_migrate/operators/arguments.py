"""What operators and sensors share: arguments that become a spec, and a run that Airflow can stop."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_hbase_migrate.dialects.arguments import argument_fields, build_spec
from airflow_provider_hbase_migrate.errors import TerminalError
from airflow_provider_hbase_migrate.jobs.spec import Spec
from airflow_provider_hbase_migrate.operators.signatures import constructor, default_of
from airflow_provider_hbase_migrate.stop import Stop

if TYPE_CHECKING:
    import jinja2
    from airflow.sdk import Context

    from airflow_provider_hbase_migrate.jobs.run import Run


class SpecOperator(BaseOperator):
    """The fields of `spec` are the operator's keyword arguments.

    A spec with a `window` takes start_time, end_time, incremental, lag, settle and timezone in its place.
    Arguments take Jinja, XComs and CDM's date macros.
    """

    spec: ClassVar[type[Spec]]
    literal_fields: ClassVar[Sequence[str]] = ()
    """Arguments in which braces mean something else, so that neither Jinja nor macros apply."""
    task_defaults: ClassVar[Mapping[str, Any]] = {}
    """Other defaults than Airflow's for BaseOperator's arguments."""

    ui_color = "#f6ddd9"

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "spec" in vars(cls):
            fields = argument_fields(cls.spec)
            templated = [_attribute(name) for name in fields if name not in cls.literal_fields]
            cls.template_fields = (*vars(cls).get("template_fields", ()), *templated)
            defaults = {"multiple_outputs": True, **cls.task_defaults}  # for task.output["rows"]
            cls.__init__ = constructor(cls, fields, defaults)  # type: ignore[method-assign]

    def __init__(self, **kwargs: Any) -> None:
        arguments = {name: kwargs.pop(name, default_of(field)) for name, field in argument_fields(self.spec).items()}
        super().__init__(**kwargs)
        for name, value in arguments.items():
            setattr(self, _attribute(name), value)

    @classmethod
    def partial(cls, **kwargs: Any) -> Any:
        mapped = super().partial(**kwargs)
        # The scheduler reads these before any mapped task has been constructed.
        for name, default in cls.task_defaults.items():
            mapped.kwargs.setdefault(name, default)
        return mapped

    def on_kill(self) -> None:
        self._stop.set()

    @cached_property
    def _stop(self) -> Stop:
        """Made late, since Airflow copies operators and a lock cannot be copied."""
        return Stop()

    def arguments(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        fields = argument_fields(self.spec)
        values = {name: getattr(self, _attribute(name)) for name in fields}
        return {name: value for name, value in values.items() if not _is_default(value, default_of(fields[name]))}

    def make_spec(self, context: "Context") -> Any:
        from airflow_provider_hbase_migrate.window import planned_start

        return build_spec(self.spec, self.arguments(), planned_start(context), self.literal_fields)

    def run_key(self, context: "Context") -> str:
        """Names the checkpoints: tasks with one key continue each other's work."""
        task = context["ti"]
        return f"{task.dag_id}/{task.run_id}/{task.task_id}/{-1 if task.map_index is None else task.map_index}"

    @contextmanager
    def running(self, context: "Context") -> Iterator["Run"]:
        """A run that a kill or timeout stops, and whose terminal errors skip Airflow's retries."""
        from airflow_provider_hbase_migrate.hooks.connections import find_connection
        from airflow_provider_hbase_migrate.jobs.run import Run
        from airflow_provider_hbase_migrate.operators.task_state import TaskState

        stop = self._stop
        store = context.get("task_state_store")
        try:
            with Run(self.run_key(context), find_connection, stop, TaskState(store) if store else None) as run:
                if logical_date := context.get("logical_date"):
                    run.origin = {"dag_id": context["ti"].dag_id, "logical_date": logical_date.isoformat()}
                yield run
        except TerminalError as error:
            raise AirflowFailException(str(error)) from error
        finally:
            # A timeout unwinds only the main thread, and Airflow calls on_kill too late to end the others.
            stop.set()
            del self._stop

    def render_template(
        self,
        content: Any,
        context: "Context",
        jinja_env: "jinja2.Environment | None" = None,
        seen_oids: set[int] | None = None,
    ) -> Any:
        # Jinja changes even plain text: it drops a last newline, and native rendering makes the key "1000" a number.
        if isinstance(content, str) and "{" not in content and not content.endswith(tuple(self.template_ext)):
            return content
        return super().render_template(content, context, jinja_env, seen_oids)


def _attribute(argument: str) -> str:
    """`dry_run`, for one, is also a method of every operator."""
    return f"{argument}_" if hasattr(BaseOperator, argument) else argument


def _is_default(value: Any, default: Any) -> bool:
    return type(value) is type(default) and value == default
