"""Real databases from conda-forge, on loopback. Each context manager gives a `Server`, and leaves nothing behind."""

import json
import os
import shutil
import signal
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from airflow_provider_hbase_migrate.sandbox.downloads import CACHE_VARIABLE, install
from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK, Child, free_port

_CACHE_FOR_NOBODY = "/var/cache/hbase-migrate"  # root's own cache is closed to other users


@dataclass(frozen=True)
class Server:
    fields: dict
    """Of its Airflow connection."""

    @property
    def port(self):
        return self.fields["port"]

    def connection(self, **changes):
        """The value for an AIRFLOW_CONN_* variable."""
        return json.dumps(self.fields | changes)


def _server(conn_type, port, **fields):
    return Server({"conn_type": conn_type, "host": LOOPBACK, "port": port, **fields})


@contextmanager
def _scratch():
    with tempfile.TemporaryDirectory(prefix="database-", ignore_cleanup_errors=True) as name:
        yield Path(name)


def _unprivileged(home, package):
    """A command prefix and the installed package. PostgreSQL and OpenSearch refuse to run as root."""
    if os.geteuid():
        return [], install(package)
    shutil.chown(home, "nobody")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(CACHE_VARIABLE, _CACHE_FOR_NOBODY)
        return ["setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"], install(package)


@contextmanager
def postgres():
    port = free_port()
    with _scratch() as home:
        as_user, prefix = _unprivileged(home, "postgresql=17")
        data, log = home / "data", home / "postgres.log"
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        with Child([*as_user, prefix / "bin/initdb", *options, data], log, directory=home) as initdb:
            initdb.wait_for_success()
        command = [*as_user, prefix / "bin/postgres", "-D", data, "-h", LOOPBACK, "-p", str(port), "-k", "", "-F"]
        with Child(command, log, directory=home) as server:
            server.wait_for_output("ready to accept connections")
            try:
                yield _server("postgres", port, login="postgres", schema="postgres")
            finally:
                server.process.send_signal(signal.SIGQUIT)  # so that it frees its shared memory
                server.process.wait(30)


@contextmanager
def mysql():
    port = free_port()
    with _scratch() as home:
        log = home / "mysql.log"
        command = [install("mysql-server") / "bin/mysqld", "--no-defaults", f"--datadir={home / 'data'}"]
        command += ["--user=root"] if os.geteuid() == 0 else []
        command += ["--skip-log-bin", "--performance-schema=OFF", "--mysqlx=OFF", "--innodb-flush-method=nosync"]
        with Child([*command, "--initialize-insecure"], log) as initialize:
            initialize.wait_for_success()
        (home / "init.sql").write_text("CREATE DATABASE test;\n")
        command += [f"--bind-address={LOOPBACK}", f"--port={port}", f"--socket={home / 'socket'}"]
        with Child([*command, f"--init-file={home / 'init.sql'}"], log) as server:
            server.wait_for_output("ready for connections")
            yield _server("mysql", port, login="root", schema="test")


@contextmanager
def mongodb():
    port = free_port()
    with _scratch() as home:
        command = [install("mongodb") / "bin/mongod", "--dbpath", home, "--bind_ip", LOOPBACK, "--port", str(port)]
        with Child([*command, "--nounixsocket", "--wiredTigerCacheSizeGB=0.25"], home / "mongod.log") as server:
            server.wait_for_output("Waiting for connections")
            yield _server("mongo", port, schema="test")


@contextmanager
def opensearch():
    port = free_port()
    with _scratch() as home:
        as_user, prefix = _unprivileged(home, "opensearch=3")
        root = prefix / "libexec/opensearch"
        (root / "plugins").mkdir(exist_ok=True)  # conda leaves empty folders out
        config = shutil.copytree(root / "config", home / "config")
        (config / "jvm.options").write_text(
            f"-Xms512m\n-Xmx512m\n-XX:TieredStopAtLevel=1\n-Djava.io.tmpdir={home}\n"
            f"-javaagent:{root}/agent/opensearch-agent.jar\n--add-opens=java.base/java.nio=ALL-UNNAMED\n"
        )
        settings = {
            "network.host": LOOPBACK,
            "http.port": port,
            "transport.port": free_port(),
            "discovery.type": "single-node",
            "path.data": str(home / "data"),
            "path.logs": str(home / "logs"),
            "cluster.routing.allocation.disk.threshold_enabled": False,
        }
        (config / "opensearch.yml").write_text(json.dumps(settings))
        if as_user:
            shutil.chown(config, "nobody")
        environment = {
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": str(home),
        }
        command = [*as_user, root / "bin/opensearch"]
        with Child(command, home / "opensearch.log", environment=environment, directory=home) as server:
            server.wait_for_output("] started")
            yield _server("opensearch", port)
