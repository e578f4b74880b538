"""A folder of files, on disk or in object storage, whose uploads stay invisible until they are completed."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, BinaryIO, NamedTuple

import xxhash
from pydantic import AfterValidator, BaseModel

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import ConfigError, NotFoundError
from airflow_provider_hbase_migrate.stop import Stop

CHECKSUM_ALGORITHM = "xxh3-128"
OBJECT_SCHEMES = ("s3", "s3a", "oss", "obs")
_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f\\]")
_READ_BYTES = 8 << 20


def checked_name(name: str) -> str:
    """`name`, if it is a path that stays inside its folder."""
    if _FORBIDDEN.search(name) or {"", ".", ".."} & set(name.split("/")):
        raise ConfigError(
            f"{name!r} cannot name a file or folder: give a relative path with no empty, '.' or '..' part, "
            "no backslash and no control character."
        )
    return name


Name = Annotated[str, AfterValidator(checked_name)]
"""A relative path in a manifest or journal."""


class Stat(NamedTuple):
    size: int
    modified: datetime


class Pending(BaseModel, frozen=True):
    """A whole file that no reader can see yet. Any process may complete or abort it."""

    name: Name
    upload_id: str
    size: int = 0
    checksum: str = ""
    parts: tuple[str, ...] = ()


class Upload(ABC):
    """A write-only file. End it with `finish` or `abort`."""

    closed = False

    def __init__(self) -> None:
        self.size = 0
        self._hash = xxhash.xxh3_128()

    def write(self, data: bytes | memoryview) -> int:
        view = memoryview(data).cast("B")
        self._hash.update(view)
        self._append(view)
        self.size += len(view)
        return len(view)

    def tell(self) -> int:
        return self.size

    def close(self) -> None:
        """For writers that close their file. It neither finishes nor aborts."""
        self.closed = True

    def finish(self) -> Pending:
        return self._seal().model_copy(update={"size": self.size, "checksum": self._hash.hexdigest()})

    @abstractmethod
    def abort(self) -> None:
        """Drop what was written. Quick, even after a stop, and never raises."""

    @abstractmethod
    def _append(self, data: memoryview) -> None: ...

    @abstractmethod
    def _seal(self) -> Pending: ...


class Folder(ABC):
    """Thread-safe. Names are relative, with `/` between their parts."""

    uri: str
    stop: Stop

    @abstractmethod
    def child(self, path: str) -> "Folder":
        """The folder at `path`, which need not exist. An empty path is this folder."""

    @abstractmethod
    def check(self) -> None:
        """Name a missing bucket, credential or permission. Changes nothing."""

    @abstractmethod
    def read(self, name: str) -> bytes | None:
        """None if there is no such file."""

    @abstractmethod
    def write(self, name: str, data: bytes) -> None:
        """Readers see the old content or the new."""

    @abstractmethod
    def list(self, prefix: str = "") -> dict[str, Stat]:
        """The visible files, at any depth, whose names begin with `prefix`, in order."""

    @abstractmethod
    def folders(self) -> Sequence[str]:
        """The folders directly inside, in order."""

    @abstractmethod
    def delete(self, names: Iterable[str]) -> None:
        """Files that are gone already are no error."""

    @abstractmethod
    def open(self, name: str) -> BinaryIO:
        """Seekable and buffered."""

    @abstractmethod
    def upload(self, name: str) -> Upload: ...

    @abstractmethod
    def complete(self, pending: Pending) -> None:
        """Make the file visible. Idempotent; `NotFoundError` if the upload was aborted."""

    @abstractmethod
    def abort(self, pending: Pending) -> None:
        """Idempotent. A completed file stays."""

    @abstractmethod
    def unfinished(self, prefix: str = "") -> Sequence[Pending]:
        """The uploads that are neither completed nor aborted. Fit only for `abort`."""

    def abort_unfinished(self, prefix: str = "") -> None:
        for pending in self.unfinished(prefix):
            self.abort(pending)

    def checksum(self, name: str) -> str:
        """Of the file's bytes, as in `Pending.checksum`."""
        digest = xxhash.xxh3_128()
        with self.open(name) as file:
            while data := file.read(_READ_BYTES):
                self.stop.check()
                digest.update(data)
        return digest.hexdigest()

    def uri_of(self, name: str) -> str:
        return f"{self.uri.removesuffix('/')}/{name}" if name else self.uri

    def _upload_is_gone(self, pending: Pending) -> NotFoundError:
        return NotFoundError(f"The upload of {self.uri_of(pending.name)} was aborted before it was completed.")


def needs_connection(uri: str) -> bool:
    return uri.strip().partition("://")[0].lower() in OBJECT_SCHEMES


def open_folder(uri: str, connection: Connection | None, stop: Stop) -> Folder:
    """Sends no request. Paths are taken as they are written: `%20` is three characters."""
    uri = uri.strip()
    scheme, separator, rest = ("file", "://", uri) if uri.startswith("/") else uri.partition("://")
    scheme = scheme.lower()
    if separator and scheme in OBJECT_SCHEMES:
        from airflow_provider_hbase_migrate.storage.s3 import S3Folder

        return S3Folder.at(scheme, rest, connection, stop)
    if scheme == "file" and rest.startswith("/") and not _FORBIDDEN.search(rest):
        from airflow_provider_hbase_migrate.storage.local import LocalFolder

        return LocalFolder.at(rest, stop)
    shown = re.sub(r"//.*@", "//***@", uri)
    raise ConfigError(
        f"{shown!r} is not a storage location. Write s3://bucket/path, oss://bucket/path, obs://bucket/path, "
        "file:///absolute/path (three slashes) or /absolute/path."
    )
