"""Runs one operator in a new process, as a worker does, and prints its report. Without arguments, an empty task."""

import json
import sys

from airflow.sdk import BaseOperator

from tests.support.airflow import run_operator


class EmptyOperator(BaseOperator):
    def execute(self, context):
        return {"seconds": 0}


def divert(port: int, proxy_port: int) -> None:
    from tests.support.jobs import diverted, rpc

    rpc.Stream = diverted(port, proxy_port)


if __name__ == "__main__":
    operator, arguments = EmptyOperator, {}
    if sys.argv[1:]:
        from airflow_provider_hbase_migrate import operators

        operator, arguments = getattr(operators, sys.argv[1]), json.loads(sys.argv[2])
    if sys.argv[3:]:
        divert(*map(int, sys.argv[3:]))
    print(json.dumps(run_operator(operator, at="2026-06-01", **arguments)))
