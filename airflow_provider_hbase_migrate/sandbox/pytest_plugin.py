"""The `hbase_sandbox` fixture, which pytest finds wherever the provider is installed."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.sandbox import Sandbox

ATTACH_VARIABLE = "HBASE_MIGRATE_SANDBOX"


@pytest.fixture(scope="session")
def hbase_sandbox_options() -> dict[str, Any]:
    """Arguments for `Sandbox`. Override this fixture in conftest.py to change them."""
    return {}


@pytest.fixture(scope="session")
def hbase_sandbox(hbase_sandbox_options: dict[str, Any]) -> Iterator["Sandbox"]:
    """A running HBase and S3 server, with their Airflow connections in the environment."""
    from airflow_provider_hbase_migrate.sandbox import Sandbox

    directory = os.environ.get(ATTACH_VARIABLE)
    sandbox = Sandbox.attach(directory) if directory else Sandbox(**hbase_sandbox_options)
    with sandbox, pytest.MonkeyPatch.context() as patch:
        for name, value in sandbox.environment().items():
            patch.setenv(name, value)
        yield sandbox
