"""What Airflow discovers about the provider. Discovery may precede Airflow's configuration, so this imports none."""

from typing import Any

from airflow_provider_hbase_migrate import __version__, hooks, operators, sensors
from airflow_provider_hbase_migrate.hooks.forms import CONNECTION_TYPES

_INTEGRATION = "Apache HBase"


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "airflow-provider-hbase-migrate",
        "name": "HBase Migrate",
        "description": "Back up, restore, copy and export Apache HBase tables.",
        "versions": [__version__],
        "connection-types": CONNECTION_TYPES,
        "hooks": _modules(hooks),
        "operators": _modules(operators),
        "sensors": _modules(sensors),
        "triggers": [{"integration-name": _INTEGRATION, "python-modules": [f"{sensors.__name__}.trigger"]}],
        "extra-links": ["airflow_provider_hbase_migrate.reporting.links.OutputLink"],
    }


def _modules(package: Any) -> list[dict[str, Any]]:
    names = sorted({f"{package.__name__}.{module}" for module in package.MODULES.values()})
    return [{"integration-name": _INTEGRATION, "python-modules": names}]
