"""The provider as users install it, and what it costs a DAG file."""

import ast
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.test_scheduler import assert_shows_three_days

ROOT = Path(__file__).parents[1]
PACKAGE = "airflow_provider_hbase_migrate"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# What the extras bring, and what only type checkers and pytest itself import.
OPTIONAL = {"bson", "pymongo", "opensearchpy", "odps", "pandas", "tablestore", "gssapi", "openlineage"}
OPTIONAL |= {"rattler", "cryptography", "platformdirs", "filelock", "pytest", "mypy_boto3_s3"}

IMPORT_ALL = f"""
import json, sys, time
from airflow.sdk import DAG, BaseOperator, BaseSensorOperator
began = time.process_time()
from {PACKAGE}.operators import *
from {PACKAGE}.sensors import *
print(json.dumps([time.process_time() - began, sorted(sys.modules)]))
"""
IMPORT_CORE = f"""
import importlib, pkgutil, {PACKAGE}
from {PACKAGE}.errors import ConfigError
for module in pkgutil.walk_packages({PACKAGE}.__path__, "{PACKAGE}."):
    if not module.name.endswith(("__main__", "pytest_plugin", "lineage")):
        try:
            importlib.import_module(module.name)
        except ConfigError as error:
            assert "pip install" in str(error)
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_importing_everything_costs_a_dag_file_little():
    tries = [json.loads(run(sys.executable, "-c", IMPORT_ALL).splitlines()[-1]) for _ in range(3)]
    assert not {"numpy", "pyarrow", "boto3", "kazoo", "thriftpy2", "happybase"} & set(tries[0][1])
    assert min(seconds for seconds, _ in tries) < 0.1


def test_the_dependencies_are_what_the_code_imports():
    imported = set()
    for file in (ROOT / PACKAGE).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [it.name for it in node.names]
                imported |= {name.partition(".")[0] for name in names}
    imported -= {*sys.stdlib_module_names, *OPTIONAL, PACKAGE}
    owners = packages_distributions() | {"airflow": ["apache-airflow"], "google": ["protobuf"]}
    needed = {owners[name][0].lower().replace("_", "-") for name in imported}
    assert needed == {re.match(r"[\w-]+", line)[0] for line in PROJECT["dependencies"]}


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_a_wheel_and_a_git_url_in_a_clean_environment(tmp_path):
    """Installs what is committed."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "PYTHON"))}
    outside = {"cwd": tmp_path, "env": environment | {"AIRFLOW_HOME": str(tmp_path / "home")}}
    programs = tmp_path / "venv/bin"
    install = ["uv", "pip", "install", "--python", programs / "python", "--compile-bytecode"]

    def check_discovery():
        assert PROJECT["name"] in run(programs / "airflow", "providers", "list", "-o", "json", **outside)

    run("uv", "venv", "--python", sys.executable, tmp_path / "venv", **outside)
    run(*install, f"git+{ROOT.as_uri()}", **outside)
    check_discovery()
    run(programs / "python", "-c", IMPORT_CORE, **outside)

    run("git", "clone", ROOT, tmp_path / "clone")
    run("uv", "build", "--wheel", "--out-dir", tmp_path, tmp_path / "clone", **outside)
    (wheel,) = tmp_path.glob("*.whl")
    assert f"{PACKAGE}/py.typed" in zipfile.ZipFile(wheel).namelist()
    run(*install, "--reinstall-package", PROJECT["name"], wheel, **outside)
    check_discovery()

    refusal = subprocess.run([programs / "hbase-migrate", "demo"], capture_output=True, text=True, **outside)
    assert refusal.returncode and "Traceback" not in refusal.stderr, refusal.stderr
    run(*install, *shlex.split(refusal.stderr.partition("pip install")[2]), **outside)
    assert_shows_three_days(run(programs / "hbase-migrate", "demo", **outside))
