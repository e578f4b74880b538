"""The data files at a URI."""

from typing import NamedTuple

from airflow_provider_hbase_migrate.errors import ConfigError, DataError, NotFoundError, TransientError
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.storage.documents import MANIFEST
from airflow_provider_hbase_migrate.storage.folder import Folder, Stat
from airflow_provider_hbase_migrate.storage.manifest import SUCCESS, Manifest

_TABLE_FORMATS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


class Listing(NamedTuple):
    folder: Folder
    files: dict[str, Stat]


def list_files(run: Run, uri: str, conn_id: str | None) -> Listing:
    """As Hive and Spark do, this leaves out names that begin with `_` or `.`."""
    parent_uri, _, name = uri.strip().rpartition("/")
    if name and not parent_uri.endswith("/") and parent_uri:
        parent = run.folder(parent_uri, conn_id)
        if single := parent.list(name).get(name):
            return Listing(parent, {name: single})
    folder = run.folder(uri, conn_id)
    everything = folder.list()
    files = {name: stat for name, stat in everything.items() if not _is_hidden(name) and not _is_folder_marker(name)}
    for path, _, name in (name.rpartition("/") for name in everything):
        if logs := _TABLE_FORMATS.keys() & path.split("/"):
            raise ConfigError(
                f"{folder.uri} holds a {_TABLE_FORMATS[logs.pop()]} table, whose files include deleted and replaced "
                "rows. Read it with its own library, and pass the Arrow batches as rows."
            )
        if name == MANIFEST and not _is_hidden(path):
            _check_export(folder, f"{path}/".lstrip("/"), everything)
    if not files:
        raise NotFoundError(f"There are no data files at {folder.uri}.")
    return Listing(folder, files)


def _is_hidden(path: str) -> bool:
    return any(part.startswith(("_", ".")) and "=" not in part for part in path.split("/"))


def _is_folder_marker(name: str) -> bool:
    return name.endswith(("/", "_$folder$"))


def _check_export(folder: Folder, prefix: str, files: dict[str, Stat]) -> None:
    if prefix + SUCCESS not in files:
        raise TransientError(f"{folder.uri_of(prefix + SUCCESS)} is missing: that export is not wholly published.")
    manifest = Manifest.read(folder, prefix + MANIFEST)
    for file in manifest.files if manifest else ():
        name = prefix + file.name
        if name not in files or files[name].size != file.size:
            raise DataError(f"{folder.uri_of(name)} is gone or altered since it was exported. Nothing was loaded.")
