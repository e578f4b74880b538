"""Waits for a condition in Airflow's triggerer."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent

from airflow_provider_hbase_migrate.errors import TerminalError
from airflow_provider_hbase_migrate.hooks.connections import find_connection
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.sensors import conditions


class ConditionTrigger(BaseTrigger):
    """`condition` names a class of `conditions`, and `arguments` is its JSON. That holds connection IDs, no secrets."""

    def __init__(self, condition: str, arguments: str, interval: float) -> None:
        super().__init__()
        self.condition, self.arguments, self.interval = condition, arguments, interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        fields = {"condition": self.condition, "arguments": self.arguments, "interval": self.interval}
        return f"{__name__}.{type(self).__name__}", fields

    async def run(self) -> AsyncIterator[TriggerEvent]:
        condition = getattr(conditions, self.condition).load(self.arguments.encode(), "The trigger")
        run = Run(self.condition, find_connection)
        try:
            # In a thread, since all triggers share one event loop.
            while (report := await asyncio.to_thread(condition.look, run)) is None:
                await asyncio.sleep(self.interval)
            event: dict[str, Any] = {"report": report}
        except TerminalError as error:
            event = {"error": str(error)}
        finally:
            run.stop.set()
        yield TriggerEvent(event)
