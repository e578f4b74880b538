"""Reads from ZooKeeper where a cluster's master and hbase:meta are."""

import logging
import time
from dataclasses import dataclass

from kazoo.client import KazooClient
from kazoo.exceptions import KazooException, NoAuthError, NoNodeError
from kazoo.handlers.threading import KazooTimeoutError

from airflow_provider_hbase_migrate.errors import AccessError, ConfigError, TransientError, UnreachableError
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.native import hbase_pb2 as pb
from airflow_provider_hbase_migrate.hbase.native.rpc import parse
from airflow_provider_hbase_migrate.hbase.native.transport import Address
from airflow_provider_hbase_migrate.hbase.ports import Port, check_port
from airflow_provider_hbase_migrate.stop import Stop

_DEFAULT_PORT = 2181
_SECONDS_PER_HOST = 4.0
_QUIET = logging.Logger(__name__, logging.CRITICAL)  # kazoo logs every attempt; our error says it once


@dataclass(frozen=True)
class Directory:
    cluster_id: str
    master: Address | None
    meta: Address | None


class ZooKeeper:
    """Keeps no session open: lookups are rare."""

    def __init__(self, endpoint: Endpoint, stop: Stop) -> None:
        self._endpoint, self._stop = endpoint, stop
        hosts = [host.strip() for host in endpoint.host.split(",") if host.strip()]
        port = endpoint.port or _DEFAULT_PORT
        self._hosts = [host if ":" in host.rpartition("]")[2] else f"{host}:{port}" for host in hosts]
        self._known: Directory | None = None
        self._reached = False

    def directory(self) -> Directory:
        known = self._known = self._known or self._read()
        return known

    def forget(self) -> None:
        self._known = None

    def _read(self) -> Directory:
        seconds = min(self._endpoint.timeout, _SECONDS_PER_HOST)
        try:
            client = KazooClient(self._hosts, timeout=seconds * len(self._hosts), logger=_QUIET)
        except ValueError as error:
            raise ConfigError(
                f"The host of connection '{self._endpoint.conn_id}' must list ZooKeeper servers, "
                f"such as 'zk1,zk2:2181': {error}"
            ) from None
        try:
            connected, deadline = client.start_async(), time.monotonic() + seconds * len(self._hosts) + 1
            while not connected.wait(0.1):
                self._stop.check()
                if time.monotonic() > deadline:
                    self._check_port(*client.hosts[0])
                    raise self._silent()
            self._reached = True
            cluster_id, master, meta = (
                self._node(client, name) for name in ("hbaseid", "master", "meta-region-server")
            )
        except (KazooException, KazooTimeoutError) as error:
            raise TransientError(f"ZooKeeper at {','.join(self._hosts)} failed: {error!r}") from error
        finally:
            client.stop()
            client.close()
        if cluster_id is None:
            raise ConfigError(
                f"ZooKeeper at {','.join(self._hosts)} has no HBase under '{self._endpoint.znode_parent}'. "
                f"Set the extra znode_parent of connection '{self._endpoint.conn_id}' to its zookeeper.znode.parent."
            )
        return Directory(parse(cluster_id, pb.ClusterId).id, _address(master), _address(meta))

    def _node(self, client: KazooClient, name: str) -> bytes | None:
        path = f"{self._endpoint.znode_parent}/{name}"
        try:
            data, _ = client.get_async(path).get(timeout=min(self._endpoint.timeout, _SECONDS_PER_HOST))
        except NoNodeError:
            return None
        except NoAuthError:
            raise AccessError(f"ZooKeeper at {','.join(self._hosts)} does not let us read {path}.") from None
        # 0xFF, the length of the writer's ID, that ID, and "PBUF" come before the message.
        return data[9 + int.from_bytes(data[1:5]) :] if data else None

    def _check_port(self, host: str, port: int) -> None:
        if not self._reached:
            check_port(self._endpoint.conn_id, host, port, Port.ZOOKEEPER, self._stop)

    def _silent(self) -> TransientError:
        return (TransientError if self._reached else UnreachableError)(
            f"No ZooKeeper answers at {','.join(self._hosts)} (connection '{self._endpoint.conn_id}'). "
            "Protocol 'native' needs the ZooKeeper quorum; if this port is a Thrift gateway, "
            "set the extra protocol to 'thrift2' or 'thrift'."
        )


def _address(node: bytes | None) -> Address | None:
    server = node and parse(node, pb.ServerNode).server
    return (server.host, server.port) if server else None
