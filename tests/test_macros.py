import pytest
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import macros
from airflow.sdk.plugins_manager import integrate_macros_plugins

from airflow_provider_hbase_migrate.errors import ConfigError
from tests.support.airflow import prepare


def render(call):
    integrate_macros_plugins()
    task, context = prepare(
        BashOperator, bash_command="", at="2026-03-01 02:10", schedule="0 2 * * *", zone="Asia/Shanghai"
    )
    return task.render_template(f"{{{{ macros.hbase_migrate.{call} }}}}", context | {"macros": macros})


@pytest.mark.parametrize(
    ("call", "text"),
    [
        ("dateformat('yyyy-MM-dd HH:mm')", "2026-03-01 02:00"),
        ("dateformat('yyyyMMdd', -1)", "20260228"),
        ("dateformat('dd HH', 1, 'hour', timezone='UTC')", "28 19"),
        ("timestamp(-2, 'HOUR') + 1", "1772294400001"),
        ("expand('dt=${dateformat(yyyyMM, -1, MONTH)}')", "dt=202602"),
    ],
)
def test_macros_count_from_the_planned_start(call, text):
    assert render(call) == text


def test_an_unknown_unit_is_refused():
    with pytest.raises(ConfigError, match="UNIT is"):
        render("dateformat('yyyy', 1, 'fortnight')")
