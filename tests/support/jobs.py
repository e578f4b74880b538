"""Running jobs against a sandbox, without Airflow."""

import json
import uuid
from contextlib import contextmanager

import pytest

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.hbase.native import rpc
from airflow_provider_hbase_migrate.jobs.run import Run
from tests.support.proxy import Proxy


class MemoryStore(dict):
    """Stands in for Airflow's task state store."""

    def read(self, name):
        return self.get(name)

    def write(self, name, data):
        self[name] = data

    def delete(self, names):
        for name in names:
            self.pop(name, None)


def sandbox_connections(sandbox):
    connections = {}
    for conn_id, fields in sandbox.connections.items():
        fields = dict(json.loads(fields) if isinstance(fields, str) else fields)
        connections[conn_id] = Connection(id=conn_id, type=fields.pop("conn_type"), **fields)
    return connections


def make_run(sandbox, *more_connections, key=None, **options):
    """A new attempt. Pass an earlier attempt's `key` (and `task_state`) to make it a retry."""
    connections = sandbox_connections(sandbox) | {connection.id: connection for connection in more_connections}
    return Run(key=key or uuid.uuid4().hex, connection=connections.__getitem__, **options)


@contextmanager
def region_server_proxy(sandbox, delay=0.0):
    """Send this process's native calls to the region server through a `Proxy`. HBase itself names that address."""
    port = sandbox.layout.region_server_ports[0]
    with Proxy(port, delay) as proxy, pytest.MonkeyPatch.context() as patch:
        patch.setattr(rpc, "Stream", diverted(port, proxy.port))
        yield proxy


def diverted(port, proxy_port):
    """What opens native connections, but to `proxy_port` in place of `port`."""
    stream = rpc.Stream
    return lambda address, *rest: stream((address[0], proxy_port) if address[1] == port else address, *rest)
