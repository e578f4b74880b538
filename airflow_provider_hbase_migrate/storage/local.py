"""A folder on a local or mounted disk. An upload is a hidden file, renamed when it is completed."""

import errno
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from tenacity import retry, retry_if_exception_type, stop_after_attempt

from airflow_provider_hbase_migrate.errors import AccessError, ConfigError, NotFoundError, TransientError
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.folder import Folder, Pending, Stat, Upload, checked_name

_HIDDEN = re.compile(r"\.(.+)\.([0-9a-f]{12})\.upload")


class LocalFolder(Folder):
    def __init__(self, root: Path, path: Path, stop: Stop) -> None:
        self.uri, self.stop = f"file://{path}", stop
        self._root, self._path = root, path

    @classmethod
    def at(cls, path: str, stop: Stop) -> "LocalFolder":
        root = Path(os.path.abspath(path))
        return cls(root, root, stop)

    def child(self, path: str) -> "LocalFolder":
        return LocalFolder(self._root, self._locate(path), self.stop) if path else self

    def check(self) -> None:
        with _our_errors(self._path):
            os.scandir(next(path for path in (self._path, *self._path.parents) if path.exists())).close()

    def read(self, name: str) -> bytes | None:
        path = self._locate(name)
        with _our_errors(path), suppress(FileNotFoundError):
            return path.read_bytes()
        return None

    def write(self, name: str, data: bytes) -> None:
        upload = self.upload(name)
        try:
            upload.write(data)
            self.complete(upload.finish())
        except BaseException:
            upload.abort()
            raise

    def list(self, prefix: str = "") -> dict[str, Stat]:
        found = {}
        for path in self._walk(prefix):
            if (name := self._name(path)).startswith(prefix) and not _HIDDEN.fullmatch(path.name):
                with _our_errors(path), suppress(FileNotFoundError):
                    status = path.stat()
                    found[name] = Stat(status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))
        return dict(sorted(found.items()))

    def folders(self) -> Sequence[str]:
        with _our_errors(self._path), suppress(FileNotFoundError):
            return sorted(path.name for path in self._path.iterdir() if path.is_dir())
        return []

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            self._remove(self._locate(name))

    def open(self, name: str) -> BinaryIO:
        path = self._locate(name)
        with _our_errors(path):
            return path.open("rb")

    def upload(self, name: str) -> Upload:
        self.stop.check()
        return _LocalUpload(self, Pending(name=checked_name(name), upload_id=uuid.uuid4().hex[:12]))

    def complete(self, pending: Pending) -> None:
        path = self._locate(pending.name)
        with _our_errors(path):
            try:
                self._hidden(pending).replace(path)
            except FileNotFoundError:
                if not path.is_file() or path.stat().st_size != pending.size:
                    raise self._upload_is_gone(pending) from None
            directory = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(directory)
            finally:
                os.close(directory)

    def abort(self, pending: Pending) -> None:
        self._remove(self._hidden(pending))

    def unfinished(self, prefix: str = "") -> Sequence[Pending]:
        hidden = ((path, match) for path in self._walk(prefix) if (match := _HIDDEN.fullmatch(path.name)))
        uploads = ((self._name(path.with_name(match[1])), match[2]) for path, match in hidden)
        return [Pending(name=name, upload_id=token) for name, token in uploads if name.startswith(prefix)]

    def _locate(self, name: str) -> Path:
        path = self._path / checked_name(name)
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self._root)):
            raise ConfigError(f"{path} is a link that leads out of {self._root}. Remove the link.")
        return path

    def _name(self, path: Path) -> str:
        return path.relative_to(self._path).as_posix()

    def _hidden(self, pending: Pending) -> Path:
        directory, slash, name = pending.name.rpartition("/")
        return self._locate(f"{directory}{slash}.{name}.{pending.upload_id}.upload")

    def _walk(self, prefix: str) -> Iterator[Path]:
        def report(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise error

        top = self.child(prefix.rpartition("/")[0])._path
        with _our_errors(top):
            for directory, children, names in os.walk(top, onerror=report):
                children[:] = [name for name in children if self._name(Path(directory, name)).startswith(prefix)]
                yield from (Path(directory, name) for name in names)

    def _remove(self, path: Path) -> None:
        with _our_errors(path):
            path.unlink(missing_ok=True)
        # As in an object store, a folder ends with its last file.
        with suppress(OSError):
            while (path := path.parent) != self._root:
                path.rmdir()


class _LocalUpload(Upload):
    def __init__(self, folder: LocalFolder, pending: Pending) -> None:
        super().__init__()
        self._folder, self._pending = folder, pending
        self._path = folder._locate(pending.name)
        with _our_errors(self._path):
            self._file = _create(folder._hidden(pending))

    def abort(self) -> None:
        with suppress(OSError):
            self._file.close()
        with suppress(Exception):
            self._folder.abort(self._pending)

    def _append(self, data: memoryview) -> None:
        with _our_errors(self._path):
            self._file.write(data)

    def _seal(self) -> Pending:
        with _our_errors(self._path), self._file:
            self._file.flush()
            os.fsync(self._file.fileno())
        return self._pending


# Another run may remove the folder, while it is empty, between the two steps.
@retry(retry=retry_if_exception_type((FileNotFoundError, FileExistsError)), stop=stop_after_attempt(20), reraise=True)
def _create(path: Path) -> BinaryIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("xb")


@contextmanager
def _our_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise TransientError(f"There is no room on the disk for {path} ({error.strerror}). Free some.") from error
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise AccessError(f"Cannot use {path}: {error.strerror}. Give the worker's user access to it.") from error
        if error.errno in (errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG):
            raise ConfigError(f"Cannot use {path}: {error.strerror}. Choose another location.") from error
        if error.errno == errno.ENOENT:
            raise NotFoundError(f"{path} does not exist.") from error
        raise TransientError(f"Cannot use {path}: {error}") from error
