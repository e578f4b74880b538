"""The jobs that rounds run, and what must be true after each attempt. HBase's Java client says what is right."""

import json

from tests.faults.lane import FAMILIES

_MISSING = 3


class Job:
    commit_steps = 6
    """About how many requests and renames its commit takes."""
    protocol = "hbase_default"

    def __init__(self, lane, place, number):
        self.lane, self.place, self.java = lane, place, lane.java
        self.name = f"{lane.name}_{number}"
        self.tables = [lane.source]
        """Those that it reads or writes."""

    def set_up(self, run):
        """`run` takes a command that must succeed."""

    def is_answer(self, outcome):
        return outcome.status == 0

    def check_unfinished(self):
        """After an attempt that failed or was killed."""

    def clean_up(self):
        pass

    def _storage(self):
        return ["--storage-conn-id=object_storage_default"] if self.place.uri.startswith("s3") else []

    def _checkpoint(self):
        return [f"--checkpoint={self.place.uri}/checkpoints", *self._storage()]

    def _backup(self, plan):
        return ["backup", f"--table={self.lane.source}", f"--location={self.place.uri}/backups", f"--plan-id={plan}"]

    def _once(self, what):
        is_new = what not in self.lane.made
        self.lane.made.add(what)
        return is_new


class Export(Job):
    """Always replaces an earlier export, which must stay readable until the new one is whole."""

    commit_steps = 40

    def set_up(self, run):
        self.folder = f"{self.name}/export"
        run(self.command())
        self.before = self._manifest()

    def command(self):
        types = [f"--{name}-type=binary" for name in ("key", "qualifier", "value")]
        where = [f"--hbase-conn-id={self.protocol}", f"--destination={self.place.uri}/{self.folder}"]
        return ["export", f"--table={self.lane.source}", *where, *types, *self._storage()]

    def check_unfinished(self):
        names = self.place.names(self.folder)
        if f"{self.folder}/_SUCCESS" in names:
            assert self.place.cells(self.folder) == sorted(self.lane.raw), "_SUCCESS marks a wrong partition"
        else:
            assert f"{self.folder}/_hbase_migrate/journal.json" in names, "_SUCCESS is gone, and no commit has begun"

    def check(self, outcome):
        assert f"{self.folder}/_SUCCESS" in self.place.names(self.folder), "there is no _SUCCESS"
        assert self.place.cells(self.folder) == sorted(self.lane.raw), "the files differ from the table"
        assert self._manifest()["id"] != self.before["id"], "the earlier export is still in place"
        assert outcome.report["cells"] == self._manifest()["cells"] == len(self.lane.raw), "a count is wrong"
        assert not self.place.unfinished(self.folder), "uploads are left over"

    def _manifest(self):
        return json.loads(self.place.read(f"{self.folder}/_manifest.json"))


class ThriftExport(Export):
    protocol = "hbase_thrift2"


class Backup(Job):
    commit_steps = 12

    def command(self):
        return [*self._backup(self.name), *self._storage()]

    def check_unfinished(self):
        if self._manifests():
            self._check_record()

    def check(self, outcome):
        self._check_record()
        assert outcome.report["cells"] == len(self.lane.raw), "the count is wrong"
        assert not self.place.unfinished(f"backups/{self.name}"), "uploads are left over"

    def _manifests(self):
        return [name for name in self.place.names(f"backups/{self.name}") if name.endswith("/_manifest.json")]

    def _check_record(self):
        assert len(self._manifests()) == 1, f"there are {len(self._manifests())} records"
        assert self.place.cells(f"backups/{self.name}") == sorted(self.lane.raw), "the files differ from the table"


class SnapshotBackup(Backup):
    def command(self):
        return [*super().command(), "--snapshot"]

    def check(self, outcome):
        super().check(outcome)
        manifest = json.loads(self.place.read(self._manifests()[0]))
        left = [name for name in (*self.java.snapshots(), *self.java.tables()) if manifest["attempt"] in name]
        assert not left, f"{left} are left over"


class _Filling(Job):
    """Writes a new table."""

    bulk = False

    def check(self, outcome):
        assert self.java.scan(self.name, raw=True) == self.lane.raw, "the target differs from the source"
        assert set(self.java.describe(self.name)["families"]) == set(FAMILIES)
        assert outcome.report["path"] == ("bulk" if self.bulk else "api")
        assert outcome.report["cells"] == len(self.lane.raw), "the count is wrong"
        assert not [name for name in self.lane.places["disk"].names(self.name) if ".hfile" in name], (
            "files are left over"
        )

    def check_unfinished(self):
        if self.name in self.java.tables():
            assert set(self.java.scan(self.name, raw=True)) <= set(self.lane.raw), "the target has cells of its own"

    def clean_up(self):
        self.java.drop_table(self.name)

    def _way_in(self):
        staging = f"--staging={self.lane.places['disk'].uri}/{self.name}"
        return [*self._checkpoint(), staging if self.bulk else "--write-buffer-size=6000"]


class Copy(_Filling):
    def set_up(self, run):
        self.tables.append(self.name)

    def command(self):
        ends = [f"--source-conn-id={self.protocol}", f"--target-conn-id={self.protocol}"]
        return ["copy", *ends, f"--table={self.lane.source}", f"--target-table={self.name}", *self._way_in()]


class BulkCopy(Copy):
    bulk = True


class Restore(_Filling):
    def set_up(self, run):
        self.tables = [self.name]
        if self._once(f"backup in {self.place.uri}"):
            run([*self._backup("whole"), *self._storage()])

    def command(self):
        backup = [f"--location={self.place.uri}/backups", "--plan-id=whole"]
        return ["restore", *backup, f"--table={self.lane.source}/{self.name}", *self._way_in()]


class BulkRestore(Restore):
    bulk = True


class Verify(Job):
    """Against a table that lacks a few cells, so that a skipped range and one counted twice both show."""

    def set_up(self, run):
        lane = self.lane
        self.tables.append(twin := f"{lane.name}_twin")
        if self._once(twin):
            puts = [cell for cell in lane.cells if cell[1:3] == (b"d", b"q")]
            dropped = puts[:: len(puts) // _MISSING + 1]
            lane.create(twin, [cell for cell in lane.cells if cell not in dropped])

    def command(self):
        ends = ["--source-conn-id=hbase_default", "--target-conn-id=hbase_default"]
        return ["verify", *ends, f"--table={self.tables[0]}", f"--target-table={self.tables[1]}", *self._checkpoint()]

    def is_answer(self, outcome):
        return outcome.status == 0 or outcome.report.get("kind") == "MismatchError"

    def check(self, outcome):
        assert f"{_MISSING} missing, 0 extra, 0 differing" in outcome.report.get("error", ""), outcome.report


JOBS = {
    "export": Export,
    "backup": Backup,
    "restore": Restore,
    "copy": Copy,
    "verify": Verify,
    "bulk restore": BulkRestore,
    "bulk copy": BulkCopy,
    "Thrift 2 export": ThriftExport,
    "snapshot backup": SnapshotBackup,
}
