"""A folder in S3, OSS or OBS. An upload is a multipart upload, which no reader sees before it is completed."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import AccessError, ConfigError, MigrateError, TransientError
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.folder import Folder, Pending, Stat, Upload, checked_name
from airflow_provider_hbase_migrate.storage.s3_client import Bucket, Call, MissingObjectError

PART_BYTES = 8 << 20
_READ_AHEAD_BYTES = 4 << 20
_KEYS_PER_DELETE = 1000
_ABORT_SECONDS = 2


class S3Folder(Folder):
    def __init__(self, bucket: Bucket, path: str, stop: Stop) -> None:
        self.bucket, self.stop = bucket, stop
        self.uri = f"{bucket.uri}/{path}" if path else bucket.uri
        self._prefix = f"{checked_name(path)}/" if path else ""

    @classmethod
    def at(cls, scheme: str, location: str, connection: Connection | None, stop: Stop) -> "S3Folder":
        bucket, *path = re.split("/+", location.rstrip("/"))
        if not re.fullmatch(r"[\w.-]+", bucket):
            raise ConfigError(
                f"Write the location as {scheme}://bucket/path. Keys and the endpoint belong in the storage connection."
            )
        return cls(Bucket(scheme, bucket, connection), "/".join(path), stop)

    def child(self, path: str) -> "S3Folder":
        return S3Folder(self.bucket, self._key(path), self.stop) if path else self

    def check(self) -> None:
        self._call("list_objects_v2", Prefix=self._prefix, MaxKeys=1)

    def read(self, name: str) -> bytes | None:
        with suppress(MissingObjectError):
            return self._call("get_object", Key=self._key(name))
        return None

    def write(self, name: str, data: bytes) -> None:
        self._call("put_object", Key=self._key(name), Body=data)

    def list(self, prefix: str = "") -> dict[str, Stat]:
        items = (item for page in self._pages(prefix) for item in page.get("Contents", ()))
        files = (item for item in items if not item["Key"].endswith("/"))
        return dict(sorted((self._name(file["Key"]), Stat(file["Size"], file["LastModified"])) for file in files))

    def folders(self) -> Sequence[str]:
        items = (item for page in self._pages("", Delimiter="/") for item in page.get("CommonPrefixes", ()))
        return sorted(self._name(item["Prefix"]).rstrip("/") for item in items)

    def delete(self, names: Iterable[str]) -> None:
        keys = [{"Key": self._key(name)} for name in names]
        for start in range(0, len(keys), _KEYS_PER_DELETE):
            batch = {"Objects": keys[start : start + _KEYS_PER_DELETE], "Quiet": True}
            for failure in self._call("delete_objects", Delete=batch).get("Errors", ()):
                kind = AccessError if failure["Code"] == "AccessDenied" else TransientError
                raise kind(f"Cannot delete {self.bucket.uri}/{failure['Key']} ({failure['Code']}).")

    def open(self, name: str) -> BinaryIO:
        return io.BufferedReader(_S3File(self, self._key(name)), _READ_AHEAD_BYTES)

    def upload(self, name: str) -> Upload:
        reply = self._call("create_multipart_upload", Key=self._key(name))
        return _S3Upload(self, Pending(name=name, upload_id=reply["UploadId"]))

    def complete(self, pending: Pending) -> None:
        parts = [{"PartNumber": number, "ETag": tag} for number, tag in enumerate(pending.parts, 1)]
        try:
            self._call("complete_multipart_upload", **self._address(pending), MultipartUpload={"Parts": parts})
        except MissingObjectError:
            found = self.list(pending.name).get(pending.name)
            if not found or found.size != pending.size:
                raise self._upload_is_gone(pending) from None

    def abort(self, pending: Pending) -> None:
        with suppress(MissingObjectError):
            self._call("abort_multipart_upload", **self._address(pending))

    def unfinished(self, prefix: str = "") -> Sequence[Pending]:
        found, position = [], dict[str, str]()
        while True:
            page = self._call("list_multipart_uploads", Prefix=self._prefix + prefix, **position)
            for item in page.get("Uploads", ()):
                with suppress(ConfigError):  # A key that we could not have written is not ours.
                    found.append(Pending(name=self._name(item["Key"]), upload_id=item["UploadId"]))
            if not page.get("IsTruncated"):
                return found
            position = {name: page[f"Next{name}"] for name in ("KeyMarker", "UploadIdMarker") if f"Next{name}" in page}

    def _pages(self, prefix: str, **arguments: str) -> Iterator[Any]:
        while True:
            yield (page := self._call("list_objects_v2", Prefix=self._prefix + prefix, **arguments))
            if not page.get("IsTruncated"):
                return
            arguments["ContinuationToken"] = page["NextContinuationToken"]

    def _call(self, operation: str, **arguments: Any) -> Any:
        self.stop.check()
        return self.bucket.start(operation, **arguments).result(self.stop)

    def _key(self, name: str) -> str:
        return self._prefix + checked_name(name)

    def _name(self, key: str) -> str:
        return key.removeprefix(self._prefix)

    def _address(self, pending: Pending) -> dict[str, str]:
        return {"Key": self._key(pending.name), "UploadId": pending.upload_id}


class _S3Upload(Upload):
    """One part travels while the next is filled. All but the last have one size, as some stores demand."""

    def __init__(self, folder: S3Folder, pending: Pending) -> None:
        super().__init__()
        self._folder, self._pending = folder, pending
        self._address = folder._address(pending)
        self._part = io.BytesIO()
        self._tags: list[str] = []
        self._sending: Call | None = None

    def abort(self) -> None:
        with suppress(MigrateError):
            self._folder.bucket.start("abort_multipart_upload", **self._address).result(Stop(), _ABORT_SECONDS)

    def _append(self, data: memoryview) -> None:
        while data:
            if self._part.tell() == PART_BYTES:
                self._send()
            data = data[self._part.write(data[: PART_BYTES - self._part.tell()]) :]

    def _seal(self) -> Pending:
        self._send()
        self._wait()
        return self._pending.model_copy(update={"parts": tuple(self._tags)})

    def _send(self) -> None:
        self._wait()
        body, self._part = self._part.getvalue(), io.BytesIO()
        number = len(self._tags) + 1
        self._sending = self._folder.bucket.start("upload_part", **self._address, PartNumber=number, Body=body)

    def _wait(self) -> None:
        if self._sending:
            try:
                self._tags.append(self._sending.result(self._folder.stop)["ETag"])
            except MissingObjectError:
                raise TransientError(str(self._folder._upload_is_gone(self._pending))) from None
            self._sending = None


class _S3File(io.RawIOBase):
    def __init__(self, folder: S3Folder, key: str) -> None:
        self._folder, self._key, self._position = folder, key, 0
        self._size: int = folder._call("head_object", Key=key)["ContentLength"]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        end = min(self._position + len(buffer), self._size)
        if end <= self._position:
            return 0
        data = self._folder._call("get_object", Key=self._key, Range=f"bytes={self._position}-{end - 1}")
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
