"""The settings of hbase11xreader and hbase11xwriter."""

import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME, KeyRange
from airflow_provider_hbase_migrate.cells.text import unescape
from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.dialects.datax.fields import Encoding, Secret, Text, Whole, split_column
from airflow_provider_hbase_migrate.dialects.datax.patterns import DATETIME, Pattern
from airflow_provider_hbase_migrate.dialects.files import Settings, one_of
from airflow_provider_hbase_migrate.hbase.schema import TableName

CU_LIMIT = "hbase.client.cu.limit"
MULTI_VERSION = "multiVersionFixedColumn"

_TYPES = ("string", "boolean", "short", "int", "long", "float", "double")
_BITS = {"short": 16, "int": 32, "long": 64}
_VENDOR_CLIENT = "com.alibaba.hbase.client.AliHBaseUEConnection"
_JAVA_ENDPOINT = re.compile(r"([\w.-]+):30020")
_THRIFT_PORT = 9190


class HBaseConfig(Settings):
    quorum: Text = Field("", alias="hbase.zookeeper.quorum")
    port: Whole | None = Field(None, alias="hbase.zookeeper.property.clientPort")
    znode_parent: Text | None = Field(None, alias="zookeeper.znode.parent")
    client: Annotated[str, one_of(_VENDOR_CLIENT)] | None = Field(None, alias="hbase.client.connection.impl")
    username: Text | None = Field(None, alias="hbase.client.username")
    password: Secret | None = Field(None, alias="hbase.client.password")
    cu_limit: float | None = Field(None, alias=CU_LIMIT, gt=0, allow_inf_nan=False)
    timeout_ms: Whole | None = Field(None, alias="hbase.rpc.timeout", gt=0)
    rootdir: Text | None = Field(None, alias="hbase.rootdir")
    distributed: bool | None = Field(None, alias="hbase.cluster.distributed")

    @model_validator(mode="after")
    def _login_is_used(self) -> Self:
        if (self.username or self.password) and self.quorum and not self._is_hosted:
            raise ValueError(f"a username and password need hbase.client.connection.impl {_VENDOR_CLIENT}.")
        return self

    def connection(self, conn_id: str) -> Connection:
        host, extra = self.quorum.strip(), {"timeout": self.timeout_ms and self.timeout_ms / 1000}
        if not self._is_hosted:
            return Connection(
                conn_id, "hbase_cluster", host, self.port, extra=extra | {"znode_parent": self.znode_parent}
            )
        if java := _JAVA_ENDPOINT.fullmatch(host):
            host = f"http://{java[1]}:{_THRIFT_PORT}"
        password = self.password.get_secret_value() if self.password else None
        # Any limit is the job's, since it depends on the channels.
        return Connection(
            conn_id, "hbase_serverless", host, None, self.username, password, extra=extra | {"cu_limit": 0}
        )

    def notes(self) -> list[str]:
        unused = {"rootdir", "distributed", *(("port", "znode_parent") if self._is_hosted else ())}
        names = [
            field.alias for name, field in type(self).model_fields.items() if name in unused & self.model_fields_set
        ]
        notes = [f"{name} has no effect on this client" for name in names]
        if self._is_hosted and _JAVA_ENDPOINT.fullmatch(self.quorum.strip()):
            notes.append(f"port 30020 is the Java client's, so Thrift's port {_THRIFT_PORT} is used")
        return notes

    @property
    def _is_hosted(self) -> bool:
        return bool(self.client) or "://" in self.quorum


class HBasePlugin(Settings):
    hbase_config: HBaseConfig = HBaseConfig()
    table: TableName
    encoding: Encoding = "utf-8"


class _Typed(Settings):
    type: str
    value: Text | None = None

    @model_validator(mode="after")
    def _constant_fits(self) -> Self:
        if self.value is None:
            return self
        if bits := _BITS.get(self.type):
            fits = re.fullmatch(r"-?[0-9]{1,19}", self.value) and -(2 ** (bits - 1)) <= int(self.value) < 2 ** (
                bits - 1
            )
        elif self.type in ("float", "double"):
            fits = re.fullmatch(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?", self.value)
        else:
            fits = self.value.lower() in ("true", "false") if self.type == "boolean" else self.type != "binarystring"
        if not fits:
            raise ValueError(f"'{self.value[:100]}' is not a constant of type {self.type}.")
        return self


class ReadColumn(_Typed):
    type: Annotated[str, one_of(*_TYPES, "binarystring", "date")]
    name: str | None = None
    format: Pattern = DATETIME

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.name is None) == (self.value is None):
            raise ValueError("give name or value, and not both.")
        _ = self.column
        return self

    @property
    def is_row_key(self) -> bool:
        return (self.name or "").strip().lower() == "rowkey"

    @property
    def column(self) -> tuple[bytes, bytes] | None:
        if self.name is None or self.is_row_key:
            return None
        return split_column(":".join(part.strip() for part in self.name.split(":", 1)))


class _Range(Settings):
    start_rowkey: Text = ""
    end_rowkey: Text = ""
    is_binary_rowkey: bool = False


class HBaseReader(HBasePlugin, _Range):
    mode: Annotated[str, one_of("normal", MULTI_VERSION)]
    column: list[ReadColumn] = Field(min_length=1)
    max_version: Whole | None = None
    range: _Range = _Range()
    scan_cache_size: Whole | None = None
    scan_batch_size: Whole | None = None

    @model_validator(mode="after")
    def _fits_mode(self) -> Self:
        if self.mode != MULTI_VERSION:
            if self.max_version is not None:
                raise ValueError(f"maxVersion needs mode {MULTI_VERSION}.")
        elif self.max_version is None or not (self.max_version == -1 or self.max_version > 1):
            raise ValueError(f"mode {MULTI_VERSION} needs maxVersion: -1 for all, or a number above 1.")
        elif any(column.name is None for column in self.column):
            raise ValueError(f"mode {MULTI_VERSION} takes no constants.")
        elif not self.columns or not any(column.is_row_key for column in self.column):
            raise ValueError(f"mode {MULTI_VERSION} needs a column named rowkey, and at least one more.")
        if self.keys.end and self.keys.start >= self.keys.end:
            raise ValueError("startRowkey must come before endRowkey in byte order.")
        return self

    @property
    def keys(self) -> KeyRange:
        binary = self.range.is_binary_rowkey or self.is_binary_rowkey
        bounds = (self.range.start_rowkey or self.start_rowkey, self.range.end_rowkey or self.end_rowkey)
        start, end = (b"" if not key.strip() else unescape(key) if binary else key.encode() for key in bounds)
        return KeyRange(start, end)

    @property
    def columns(self) -> tuple[tuple[bytes, bytes], ...]:
        """Those to scan, each once."""
        return tuple(dict.fromkeys(entry.column for entry in self.column if entry.column))

    def notes(self) -> list[str]:
        sizes = {"scanCacheSize": self.scan_cache_size, "scanBatchSize": self.scan_batch_size}
        notes = [f"{name} has no effect: scans are sized in bytes" for name, size in sizes.items() if size is not None]
        if self.hbase_config.cu_limit:
            notes.append(f"{CU_LIMIT} has no effect on a reader: use speed to limit it")
        return notes + self.hbase_config.notes()


class KeyColumn(_Typed):
    type: Annotated[str, one_of(*_TYPES)]
    index: Whole = Field(ge=-1)
    name: Text | None = None
    """Only a label, in DataX too."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.index == -1) != (self.value is not None):
            raise ValueError("index -1 and value need each other.")
        return self


class WriteColumn(Settings):
    type: Annotated[str, one_of(*_TYPES)]
    index: Whole = Field(ge=0)
    name: str

    @model_validator(mode="after")
    def _is_column(self) -> Self:
        split_column(self.name)
        return self


class VersionColumn(Settings):
    index: Whole = Field(ge=-1)
    value: Whole | None = Field(None, ge=0, lt=END_OF_TIME)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.index == -1) != (self.value is not None):
            raise ValueError("index -1 and value need each other.")
        return self


class HBaseWriter(HBasePlugin):
    mode: Annotated[str, one_of("normal")]
    rowkey_column: list[KeyColumn] = Field(min_length=1)
    column: list[WriteColumn] = Field(min_length=1)
    version_column: VersionColumn | None = None
    null_mode: Annotated[str, one_of("skip", "empty")] = "skip"
    truncate: bool = False
    wal_flag: bool = True
    write_buffer_size: Whole | None = Field(None, gt=0, le=64 * 2**20)

    @model_validator(mode="after")
    def _tells_rows_apart(self) -> Self:
        if all(part.index == -1 for part in self.rowkey_column):
            raise ValueError("rowkeyColumn has only constants, so all records would be one row. Add an index.")
        return self

    def notes(self) -> list[str]:
        kept = ["walFlag has no effect beside versionColumn, as in DataX"] * (self.uses_wal and not self.wal_flag)
        return kept + self.hbase_config.notes()

    @property
    def uses_wal(self) -> bool:
        return self.wal_flag or self.version_column is not None
