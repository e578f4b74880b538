"""The manual's Python runs, and its commands and links exist."""

import re
import runpy
import shlex
from itertools import takewhile
from pathlib import Path

import click
import pendulum
import pytest
from airflow.sdk import DAG, XComArg
from airflow.serialization.serialized_objects import DagSerialization

from airflow_provider_hbase_migrate.cli import main
from airflow_provider_hbase_migrate.operators.base import JobOperator

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(language):
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(rf"^```(?:{language})\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            line = text.count("\n", 0, block.start()) + 1
            yield pytest.param(block[1], id=f"{page.name}:{line}")


@pytest.fixture
def dags(monkeypatch):
    """Every DAG whose block is entered."""
    entered, enter = [], DAG.__enter__
    monkeypatch.setattr(DAG, "__enter__", lambda dag: entered.append(dag) or enter(dag))
    return entered


def check(dag):
    """The DAG serialises, and the arguments of its jobs are valid, where they are known before a run."""
    dag.validate()
    DagSerialization.to_json(dag)
    for task in dag.tasks:
        if isinstance(task, JobOperator):
            templated = [getattr(task, name) for name in task.template_fields]
            if not any(isinstance(value, XComArg) or "{{" in str(value) for value in templated):
                task.make_spec({"dag": dag, "logical_date": pendulum.now("UTC")})


@pytest.mark.parametrize("code", list(blocks("python")))
def test_python_blocks_are_dag_code(code, dags):
    with DAG("example", schedule="0 2 * * *", start_date=pendulum.datetime(2026, 1, 1)):
        exec(code, {"__name__": "example"})
    for dag in dags:
        check(dag)


@pytest.mark.parametrize("file", sorted(ROOT.glob("example_dags/*.py")), ids=lambda file: file.name)
def test_example_dags_parse(file, dags):
    runpy.run_path(file)
    assert dags
    for dag in dags:
        check(dag)


@pytest.mark.parametrize(
    "script", [block for block in blocks("sh|bash|console") if "hbase-migrate " in block.values[0]]
)
def test_commands_and_their_options_exist(script):
    for line in re.findall(r"(?<![\w-])hbase-migrate (.*)", script.replace("\\\n", " ")):
        words = list(takewhile(lambda word: word not in ("|", "&&", ">"), shlex.split(line, comments=True)))
        command = main
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(None, words.pop(0))
        assert command, line
        options = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)} | {"--help"}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= options


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
