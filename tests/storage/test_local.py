import resource
import subprocess
import sys

import pytest

from airflow_provider_hbase_migrate.errors import ConfigError, TransientError
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.folder import open_folder


def test_a_disk_without_room_is_named_and_keeps_the_old_content(tmp_path):
    folder = open_folder(f"file://{tmp_path}/", None, Stop())
    folder.write("file", b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(TransientError, match="no room on the disk"):
            folder.write("file", bytes(2 << 20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("file", b"old")]


def test_a_link_does_not_lead_out_of_the_folder(tmp_path):
    (tmp_path / "lake").mkdir()
    (tmp_path / "theirs").write_bytes(b"theirs")
    (tmp_path / "lake/link").symlink_to(tmp_path)
    with pytest.raises(ConfigError, match="leads out"):
        open_folder(str(tmp_path / "lake"), None, Stop()).delete(["link/theirs"])
    assert open_folder(str(tmp_path / "lake/link"), None, Stop()).read("theirs") == b"theirs"


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match="Not a directory"):
        open_folder(str(tmp_path / "file/lake"), None, Stop()).check()


def test_local_files_need_neither_boto3_nor_pandas(tmp_path):
    script = f"""
import sys
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import KeyRange
from airflow_provider_hbase_migrate.jobs.backup.files import CellFile, read_cells
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.folder import open_folder
folder = open_folder({str(tmp_path)!r}, None, Stop())
file = CellFile(folder, "part-1.parquet")
file.write(Cells.from_tuples([(b"r", b"d", b"q", 1, 4, b"v")]))
assert list(read_cells(folder, file.finish().name, KeyRange(b"a", b"z")))
print(sorted({{"boto3", "pandas"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
