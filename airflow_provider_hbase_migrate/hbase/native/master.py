"""Calls to the master: schemas, snapshots and region sizes."""

import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from google.protobuf.message import Message

from airflow_provider_hbase_migrate.cells.text import escape, unescape
from airflow_provider_hbase_migrate.errors import (
    AccessError,
    ConflictError,
    NotFoundError,
    TerminalError,
    TransientError,
)
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.native import hbase_pb2 as pb
from airflow_provider_hbase_migrate.hbase.native.rpc import MASTER, Pool, Response
from airflow_provider_hbase_migrate.hbase.native.zookeeper import ZooKeeper
from airflow_provider_hbase_migrate.hbase.remote_errors import remote_error
from airflow_provider_hbase_migrate.hbase.retry import patiently
from airflow_provider_hbase_migrate.hbase.schema import Family, Table, split_name, table_name
from airflow_provider_hbase_migrate.stop import Stop

_RUNNING, _DISABLED, _LIVE_SERVERS = 1, 1, 2
_LONGEST_PROCEDURE_SECONDS = 1800


class Master:
    def __init__(self, pool: Pool, zookeeper: ZooKeeper, endpoint: Endpoint, stop: Stop) -> None:
        self._pool, self._zookeeper, self._endpoint, self._stop = pool, zookeeper, endpoint, stop

    def tables(self) -> list[str]:
        names = self._call("GetTableNames", pb.Empty(), pb.TableNames).tables
        return [table_name(f"{name.namespace}:{name.name}") for name in names]

    def find(self, table: str) -> Table | None:
        with suppress(NotFoundError):
            for schema in self._call(
                "GetTableDescriptors", pb.TableNames(tables=[_name(table)]), pb.TableSchemas
            ).tables:
                families = tuple(Family(name=family.name, **_settings(family)) for family in schema.families)
                return Table(name=table, families=families, **_settings(schema))
        return None

    def is_disabled(self, table: str) -> bool:
        """False where the master cannot say, as before HBase 2."""
        with suppress(TerminalError, TransientError):
            request = pb.TableRequest(table=_name(table))
            return self._call_once("GetTableState", request, pb.TableStateResponse).state.code == _DISABLED
        return False

    def region_sizes(self) -> dict[bytes, int] | None:
        """Bytes by region name; None if this user may not ask."""
        try:
            request = pb.ClusterStatusRequest(options=[_LIVE_SERVERS])
            servers = self._call("GetClusterStatus", request, pb.ClusterStatusResponse).status.servers
        except AccessError:
            return None
        loads = (load for server in servers for load in server.load.regions)
        return {load.region.name: (max(load.uncompressed_mb, load.file_mb) + load.memory_mb) << 20 for load in loads}

    def create_table(self, table: Table, splits: Sequence[bytes]) -> None:
        namespace = pb.Namespace(name=split_name(table.name)[0])
        if namespace not in self._call("ListNamespaceDescriptors", pb.Empty(), pb.Namespaces).namespaces:
            with suppress(ConflictError):  # another job was quicker
                self._procedure("CreateNamespace", pb.Namespaces(namespaces=[namespace]))
        families = [pb.FamilySchema(name=family.name, **_pairs(family)) for family in table.families]
        schema = pb.TableSchema(table=_name(table.name), families=families, **_pairs(table))
        self._procedure("CreateTable", pb.CreateTableRequest(schema=schema, splits=sorted(splits), **_nonce()))

    def drop_table(self, table: str) -> None:
        with suppress(NotFoundError):
            self._disable(table)
            self._procedure("DeleteTable", pb.TableRequest(table=_name(table), **_nonce()))

    def truncate_table(self, table: str) -> None:
        self._disable(table)
        self._procedure("truncateTable", pb.TruncateRequest(table=_name(table), keep_splits=True, **_nonce()))

    def snapshots(self) -> list[str]:
        return [snapshot.name for snapshot in self._call("GetCompletedSnapshots", pb.Empty(), pb.Snapshots).snapshots]

    def take_snapshot(self, table: str, snapshot: str) -> None:
        if snapshot in self.snapshots():
            raise ConflictError(f"Snapshot {snapshot} exists already.")
        request = _snapshot(snapshot, table)
        with suppress(ConflictError):  # our own request came first, and its reply was lost
            self._call("Snapshot", request, pb.Empty)
        self._await("the snapshot", lambda: self._call("IsSnapshotDone", request, pb.Answer).yes)

    def clone_snapshot(self, snapshot: str, table: str) -> None:
        if self.find(table):  # the same call would roll an existing table back
            raise ConflictError(f"Table {table} exists, so snapshot {snapshot} cannot be cloned to it.")
        request = _snapshot(snapshot, table)
        if not self._procedure("RestoreSnapshot", pb.CloneRequest(snapshot=request.snapshots[0], **_nonce())):
            self._await("the clone", lambda: self._call("IsRestoreSnapshotDone", request, pb.Answer).yes)

    def delete_snapshot(self, snapshot: str) -> None:
        with suppress(NotFoundError):
            self._call("DeleteSnapshot", _snapshot(snapshot), pb.Empty)

    def _disable(self, table: str) -> None:
        with suppress(ConflictError):  # already disabled
            self._procedure("DisableTable", pb.TableRequest(table=_name(table), **_nonce()))

    def _procedure(self, method: str, request: Message) -> bool:
        """Run it to its end. False if the master gave no ID to follow, as HBase 1 does for some."""
        procedure = self._call(method, request, pb.Procedure)

        def finished() -> bool:
            result = self._call("getProcedureResult", procedure, pb.ProcedureResult)
            if result.HasField("failure"):
                raise remote_error(result.failure.cause.name, result.failure.cause.value)
            return result.state != _RUNNING

        if procedure.HasField("id"):
            self._await(method, finished)
        return procedure.HasField("id")

    def _await(self, what: str, done: Callable[[], bool]) -> None:
        began = time.monotonic()
        while not done():
            if (waited := time.monotonic() - began) > _LONGEST_PROCEDURE_SECONDS:
                raise TransientError(f"HBase's master has not finished {what} in {waited:.0f} s.")
            self._stop.sleep(min(0.02 + waited / 20, 2))

    def _call(self, method: str, request: Message, response_type: type[Response]) -> Response:
        return patiently(
            self._stop, self._endpoint.retry_seconds, lambda: self._call_once(method, request, response_type)
        )

    def _call_once(self, method: str, request: Message, response_type: type[Response]) -> Response:
        try:
            address = self._zookeeper.directory().master
            if address is None:
                raise TransientError(f"The cluster of connection '{self._endpoint.conn_id}' has no active master.")
            return self._pool.call(address, MASTER, method, request, response_type)
        except TransientError:
            self._zookeeper.forget()
            raise


def _name(table: str) -> pb.TableName:
    namespace, name = split_name(table)
    return pb.TableName(namespace=namespace, name=name)


def _snapshot(name: str, table: str | None = None) -> pb.Snapshots:
    return pb.Snapshots(snapshots=[pb.Snapshot(name=name, table=table)])


def _nonce() -> dict[str, int]:
    """Lets the master recognise a request that we repeat because its reply was lost."""
    return {"nonce_group": secrets.randbits(62) + 1, "nonce": secrets.randbits(62) + 1}


def _settings(schema: pb.TableSchema | pb.FamilySchema) -> dict[str, dict[str, str]]:
    return {
        "attributes": {escape(pair.name): escape(pair.value) for pair in schema.attributes},
        "configuration": {pair.name.decode(): pair.value.decode() for pair in schema.configuration},
    }


def _pairs(schema: Table | Family) -> dict[str, Iterable[pb.Pair]]:
    return {
        "attributes": [
            pb.Pair(name=unescape(name), value=unescape(value)) for name, value in schema.attributes.items()
        ],
        "configuration": [
            pb.Pair(name=name.encode(), value=value.encode()) for name, value in schema.configuration.items()
        ],
    }
