"""The suite runs once for each way to reach each kind of cluster."""

import functools
import uuid
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import pytest

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.sandbox import Sandbox
from tests.support.clusters import open_cluster
from tests.support.java import Java
from tests.support.jobs import sandbox_connections
from tests.support.serverless import Serverless

OTHER_CLUSTERS = {
    "1.4": ({"version": "1.4"}, ["native", "thrift2", "thrift"]),
    "2.4": ({"version": "2.4"}, ["native", "thrift2", "thrift"]),
    "authentication": ({"kerberos": "authentication"}, ["native", "thrift2"]),
    "integrity": ({"kerberos": "integrity"}, ["native", "thrift2"]),
    "privacy": ({"kerberos": "privacy"}, ["native", "thrift2"]),
    "tls": ({"tls": True}, ["native"]),
}
SITES = [
    *(f"2.6-{route}" for route in ("native", "thrift2", "framed", "http", "serverless", "thrift")),
    pytest.param("2.6-framed1", marks=pytest.mark.slow),
    *(
        pytest.param(f"{kind}-{route}", marks=pytest.mark.slow)
        for kind, (_, routes) in OTHER_CLUSTERS.items()
        for route in routes
    ),
]


class Site(NamedTuple):
    kind: str
    route: str
    java: Java
    connection: Connection

    @property
    def has_history(self):
        """Whether versions and start times can be read."""
        return self.route != "thrift"

    @property
    def is_old_thrift2(self):
        return (self.kind, self.route) == ("1.4", "thrift2")

    @property
    def has_markers(self):
        return self.has_history and not self.is_old_thrift2

    def table(self, fill):
        """A table that `fill(java, name)` makes once a cluster, for tests that only read."""
        return _filled(self.java, fill)


@functools.cache
def _filled(java, fill):
    name = f"{fill.__name__}_{uuid.uuid4().hex[:8]}"
    fill(java, name)
    return name


@pytest.fixture(scope="package")
def other_cluster():
    """Starts a cluster of the given kind, after stopping the one before."""
    with ExitStack() as running:

        @functools.lru_cache(maxsize=1)
        def start(kind):
            running.close()
            sandbox = running.enter_context(Sandbox(heap="1g", **OTHER_CLUSTERS[kind][0]))
            if sandbox.layout.kerberos:
                running.enter_context(pytest.MonkeyPatch.context()).setenv("KRB5_CONFIG", str(sandbox.layout.krb5_conf))
            return sandbox, running.enter_context(Java(sandbox))

        yield start


@pytest.fixture(scope="package", params=SITES)
def site(request, other_cluster):
    kind, route = request.param.split("-")
    fixture = request.getfixturevalue
    sandbox, java = (fixture("hbase_sandbox"), fixture("java")) if kind == "2.6" else other_cluster(kind)
    connections = sandbox_connections(sandbox)
    with ExitStack() as cleanup:
        if route == "serverless":
            endpoint = cleanup.enter_context(Serverless(fixture("http_gateway_port"), fixture("certificates")))
            connection = endpoint.connection()
        elif route in ("framed", "http"):
            extra = {"protocol": "thrift2", "transport": route}
            connection = replace(connections["hbase_thrift2"], port=fixture(f"{route}_gateway_port"), extra=extra)
        elif route == "framed1":
            route, port = "thrift", cleanup.enter_context(sandbox.start_gateway("thrift", args=["-hsha"]))
            connection = replace(
                connections["hbase_thrift"], port=port, extra={"protocol": route, "transport": "framed"}
            )
        else:
            connection = connections["hbase_default" if route == "native" else f"hbase_{route}"]
        yield Site(kind, route, java, connection)


@pytest.fixture
def cluster(site):
    with open_cluster(site.connection, retry_seconds=20) as cluster:
        yield cluster
