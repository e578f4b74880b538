"""Writing by bulk load: HFiles are staged where the region servers can read them, loaded, and removed."""

import hashlib
import logging
import re
import threading
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, column_key
from airflow_provider_hbase_migrate.cells.ranges import KeyRange
from airflow_provider_hbase_migrate.errors import ConfigError, MigrateError, StoppedError
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.compression import codec_for
from airflow_provider_hbase_migrate.hbase.hfile import BLOCK_SIZE, HFileWriter, read_hfile
from airflow_provider_hbase_migrate.hbase.schema import Family, Table
from airflow_provider_hbase_migrate.jobs.checkpoints import LIFETIME, now_ms
from airflow_provider_hbase_migrate.jobs.job import Details, Piece, Sink
from airflow_provider_hbase_migrate.storage.folder import Folder

log = logging.getLogger(__name__)

PIECE_BYTES = 1 << 30
_FOLDER = "hbase-migrate-staging"
_STAGED = re.compile(r"(?P<owner>[0-9a-f]{16})-(?P<created>\d+)-[0-9a-f]{12}\.hfile")
_NO_CONNECTOR = re.compile("No FileSystem for scheme|ClassNotFound")
_MOST_OFFERS = 6


class Staging:
    """One table's files in a staging location. Many jobs may share the location; `owner` tells their files apart."""

    def __init__(self, location: Folder, owner: str, cluster: Cluster, table: Table) -> None:
        self.folder, self.cluster, self.table = location.child(_FOLDER), cluster, table
        self._owner = hashlib.sha256(f"{owner}\n{table.name}".encode()).hexdigest()[:16]
        self._regions: list[KeyRange] = []
        self._turns: dict[KeyRange, threading.Lock] = {}

    def sink(self) -> "BulkSink":
        return BulkSink(self)

    def clean(self) -> None:
        """Remove what killed attempts left: the owner's files, and those of jobs that were given up long ago."""
        self.folder.delete(filter(self._is_leftover, self.folder.list()))
        for upload in self.folder.unfinished():
            if self._is_leftover(upload.name):
                self.folder.abort(upload)

    def load(self, row: bytes, family: bytes, uri: str) -> bool:
        """One at a time in each region. A load that meets another's flush gets no sequence number, so older cells
        with the same key would win over its own."""
        with self._turns.setdefault(self.region_of(row), threading.Lock()):
            return self.cluster.bulk_load(self.table.name, row, [(family, uri)])

    def new_name(self) -> str:
        return f"{self._owner}-{now_ms()}-{uuid.uuid4().hex[:12]}.hfile"

    def region_of(self, row: bytes, fresh: bool = False) -> KeyRange:
        if fresh or not self._regions:
            self._regions = [region.keys for region in self.cluster.regions(self.table.name)]
        regions = self._regions
        return regions[bisect_right(regions, row, key=lambda keys: keys.start) - 1]

    def _is_leftover(self, name: str) -> bool:
        if not (staged := _STAGED.fullmatch(name)):
            return False
        return staged["owner"] == self._owner or now_ms() - int(staged["created"]) > LIFETIME.total_seconds() * 1000


class _StagedFile:
    """One family of one region."""

    def __init__(self, staging: Staging, family: Family, first: Cells) -> None:
        self._staging, self._family, self._folder = staging, family, staging.folder
        self._name = staging.new_name()
        self._first_row = self._last_row = first.row_at(0)
        self._upload = self._folder.upload(self._name)
        block_size = int(family.attributes.get("BLOCKSIZE", BLOCK_SIZE))
        self._writer = HFileWriter(self._upload.write, codec_for(family), tags=first.has_tags, block_size=block_size)

    def takes(self, cells: Cells) -> bool:
        return self._writer.tags or not cells.has_tags

    def write(self, cells: Cells) -> None:
        self._writer.write(cells)
        self._last_row = cells.row_at(-1)

    def load(self) -> None:
        try:
            self._writer.close()
            self._folder.complete(self._upload.finish())
            if not self._staging.cluster.patiently(self._offer):
                self._cut_again()
            self._folder.delete([self._name])
        except BaseException:
            self.abort()
            raise

    def abort(self) -> None:
        self._upload.abort()
        with suppress(MigrateError):  # after a stop, the retry removes it
            self._folder.delete([self._name])

    def _offer(self) -> bool:
        """False if the file no longer lies within one region."""
        # Hadoop's connector for S3 goes by the scheme s3a.
        uri = re.sub("^s3:", "s3a:", self._folder.uri_of(self._name))
        for attempt in range(_MOST_OFFERS):
            self._staging.cluster.stop.sleep(0.1 * (2**attempt - 1))
            try:
                if self._staging.load(self._first_row, self._family.name, uri):
                    return True
            except MigrateError as error:
                if self._name not in str(error) and not _NO_CONNECTOR.search(str(error)):
                    raise
                raise self._unreadable(uri, str(error)) from error
            if self._last_row not in self._staging.region_of(self._first_row, fresh=True):
                return False
        raise self._unreadable(uri, "The server's log says why")

    def _unreadable(self, uri: str, cause: str) -> MigrateError:
        if not self._folder.list(self._name):
            return StoppedError(f"HBase took {uri}, but its answer was lost. A retry loads that key range again.")
        return ConfigError(
            f"HBase cannot load {uri}. {cause}. Its region servers must be able to read and write the staging "
            "location at that address. Choose another, or leave out `staging` to write through the API."
        )

    def _cut_again(self) -> None:
        log.info("A region of %s has split. Cutting a staged file again.", self._staging.table.name)
        sink = BulkSink(self._staging)
        try:
            with self._folder.open(self._name) as file:
                for cells in read_hfile(file, self._writer.codec, tags=self._writer.tags):
                    self._folder.stop.check()
                    sink.write(cells)
            sink.load()
        finally:
            sink.abort()


class BulkSink(Sink):
    """Has one file open for each family, and loads them when the cells pass into another region.

    Cells come in HBase's order, which may begin anew after `load`. Of equal keys, HBase shows the last loaded.
    """

    def __init__(self, staging: Staging) -> None:
        self._staging = staging
        self._files: dict[bytes, _StagedFile] = {}
        self._region: KeyRange | None = None
        self._bytes = self._loaded = 0
        self._loader = ThreadPoolExecutor(1, "load")
        self._loading: Future[None] | None = None

    @property
    def full(self) -> bool:
        return self._bytes >= PIECE_BYTES

    def write(self, cells: Cells) -> None:
        self._bytes += cells.nbytes
        while cells:
            if self._region is None or cells.row_at(0) not in self._region:
                self._hand_over(*self._files)
                self._region = self._staging.region_of(cells.row_at(0))
            within = len(cells)
            if cells.row_at(-1) not in self._region:
                within = bisect_left(range(len(cells)), self._region.end, key=cells.row_at)
            for family, own in _by_family(cells[:within]):
                self._file_for(family, own).write(own)
            cells = cells[within:]

    def load(self) -> None:
        self._hand_over(*self._files)
        self._await_load()

    def finish(self, piece: Piece) -> Details:
        self.load()
        self._loader.shutdown()
        return {"hfiles": self._loaded}

    def abort(self) -> None:
        self._loader.shutdown()
        while self._files:
            self._files.popitem()[1].abort()

    def _file_for(self, family: bytes, cells: Cells) -> _StagedFile:
        if family in self._files and not self._files[family].takes(cells):
            self._hand_over(family)
        if family not in self._files:
            self._files[family] = _StagedFile(self._staging, self._staging.table.family(family), cells)
        return self._files[family]

    def _hand_over(self, *families: bytes) -> None:
        """The server copies one file while the next is written."""
        for family in families:
            self._await_load()
            self._loading = self._loader.submit(self._files.pop(family).load)
            self._loaded += 1

    def _await_load(self) -> None:
        if self._loading:
            self._loading.result()


def _by_family(cells: Cells) -> Iterator[tuple[bytes, Cells]]:
    first, starts = cells.sort_key(0)[1], cells.layout.column
    # The length comes first, so that no longer name is looked for in a shorter one.
    if all((cells.data.take(starts + place) == byte).all() for place, byte in enumerate(column_key(first, b""))):
        yield first, cells
        return
    for family in pc.unique(cells.family):
        yield family.as_py(), cells.filter(to_numpy(pc.equal(cells.family, family)))
