import io
import random

import pytest
import xxhash

from airflow_provider_hbase_migrate.errors import ConfigError, NotFoundError
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.folder import Pending, open_folder


def uploaded(folder, name, data=b"data"):
    upload = folder.upload(name)
    upload.write(data)
    return upload.finish()


def test_files_are_written_listed_and_deleted(folder):
    folder.check()
    assert (folder.read("a"), folder.list(), list(folder.folders())) == (None, {}, [])
    for name in ["a/1", "a/b/2", "ab", "dt=订单 1+%20/x"]:
        folder.write(name, name.encode())
    folder.write("ab", b"")
    assert {name: stat.size for name, stat in folder.list("a").items()} == {"a/1": 3, "a/b/2": 5, "ab": 0}
    assert list(folder.list("a/b")) == ["a/b/2"]
    assert list(folder.folders()) == ["a", "dt=订单 1+%20"]
    assert folder.child("a").read("b/2") == b"a/b/2"
    folder.delete(["a/1", "a/b/2", "never"])
    assert list(folder.list()) == ["ab", "dt=订单 1+%20/x"]


def test_an_upload_is_invisible_until_it_is_completed(folder):
    data = random.Random(1).randbytes(17 << 20)
    upload = folder.upload("p/big.parquet")
    for start in range(0, len(data), 3_000_001):
        upload.write(data[start : start + 3_000_001])
    pending = Pending.model_validate_json(upload.finish().model_dump_json())
    assert (folder.list(), folder.read("p/big.parquet")) == ({}, None)
    folder.complete(pending)
    folder.complete(pending)
    folder.abort(pending)
    assert folder.read("p/big.parquet") == data
    assert pending.checksum == folder.checksum("p/big.parquet") == xxhash.xxh3_128_hexdigest(data)
    with folder.open("p/big.parquet") as file:
        file.seek(-10, io.SEEK_END)
        assert (file.read(4), file.tell(), file.read()) == (data[-10:-6], len(data) - 6, data[-6:])


def test_unfinished_uploads_are_aborted_by_prefix(folder):
    mine, other = uploaded(folder, "p/mine-1"), uploaded(folder, "p/other-1")
    folder.abort_unfinished("p/mine-")
    assert [pending.name for pending in folder.unfinished()] == ["p/other-1"]
    with pytest.raises(NotFoundError, match="aborted"):
        folder.complete(mine)
    folder.complete(other)
    assert list(folder.list()) == ["p/other-1"]


def test_a_missing_file_is_named(folder):
    with pytest.raises(NotFoundError, match=r"gone\.parquet"):
        folder.open("gone.parquet")


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "a//b", "a\\b", "a\0", "."])
def test_names_cannot_leave_the_folder(folder, name):
    for use in (folder.read, folder.child, folder.upload, folder.open, lambda name: folder.delete([name])):
        with pytest.raises(ConfigError):
            use(name)


@pytest.mark.parametrize("uri", ["", "lake/x", "file://lake/x", "hdfs://x/y", "s3://", "s3://key:hush@bucket/x", "s3"])
def test_a_wrong_location_is_explained(uri):
    with pytest.raises(ConfigError, match="s3://bucket/path") as error:
        open_folder(uri, None, Stop())
    assert "hush" not in str(error.value)
