"""How far a target has been brought, kept between attempts and between runs."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from airflow_provider_hbase_migrate.cells.ranges import KeyRange
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.jobs.run import Run, Store
from airflow_provider_hbase_migrate.jobs.sync.spec import SyncSpec
from airflow_provider_hbase_migrate.model import Model

_IDENTITY = {"source_conn_id", "target_conn_id", "table", "start_key", "end_key", "families", "columns", "mapping"}
_MILLISECOND = timedelta(milliseconds=1)


class _Ahead(Model):
    """Keys that an unfinished round has brought further than the rest."""

    keys: KeyRange
    watermark: int


class _Record(Model):
    since: int
    watermark: int
    ahead: tuple[_Ahead, ...] = ()
    run: str | None
    first_attempt: int


class Watermark:
    """The target has every cell that the source had at `value`, but for late writes."""

    def __init__(self, spec: SyncSpec, run: Run) -> None:
        identity = hashlib.sha256(f"{spec.target}\n{spec.model_dump_json(include=_IDENTITY)}".encode())
        self._name = f"sync-{identity.hexdigest()[:24]}.json"
        self._store: Store | None = run.task_state
        if spec.checkpoint:
            self._store = run.folder(spec.checkpoint, spec.storage_conn_id)
        self._record = self._starting_point(spec, run.key)
        self.until = _ms(spec.until) if spec.until else now_ms()
        if spec.duration:
            self.until = self._record.first_attempt + spec.duration // _MILLISECOND

    @property
    def value(self) -> int:
        return self._record.watermark

    @property
    def cuts(self) -> list[bytes]:
        """The keys at which `value_in` may change."""
        return [key for item in self._record.ahead for key in (item.keys.start, item.keys.end)]

    def value_in(self, keys: KeyRange) -> int:
        ahead = (item.watermark for item in self._record.ahead if item.keys.intersect(keys) == keys)
        return max([self.value, *(min(value, self.until) for value in ahead)])

    def advance(self, value: int) -> None:
        watermark = max(self.value, min(value, self.until))
        self._record = self._record.model_copy(update={"watermark": watermark, "ahead": ()})

    def save(self, carried: Iterable[KeyRange] = (), value: int = 0) -> None:
        """`carried` are the keys that the round in progress has brought to `value`."""
        ahead = [_Ahead(keys=keys, watermark=min(value, self.until)) for keys in _joined(carried)]
        record = self._record.model_copy(update={"ahead": (*self._record.ahead, *ahead)})
        if self._store is not None:
            self._store.write(self._name, record.dump())

    def finish(self) -> None:
        """Running the same task again is no retry now, so its `duration` begins anew."""
        self._record = self._record.model_copy(update={"run": None})
        self.save()

    def _starting_point(self, spec: SyncSpec, run: str) -> _Record:
        data = None if self._store is None else self._store.read(self._name)
        stored = _Record.load(data, f"Watermark {self._name}") if data else None
        since = _ms(spec.since) if spec.since else None
        # Another `since` means another copy, of which the stored watermark says nothing.
        if stored and since in (None, stored.since):
            return stored if stored.run == run else stored.model_copy(update={"run": run, "first_attempt": now_ms()})
        if since is None:
            raise ConfigError(
                "This sync has no watermark yet. Give `since`: the `started_at` that the copy reported. "
                "With a `checkpoint` URI, later runs continue from where the last one ended."
            )
        if since > now_ms():
            raise ConfigError(f"since ({spec.since}) is in the future. Give the `started_at` that the copy reported.")
        return _Record(since=since, watermark=since, run=run, first_attempt=now_ms())


def _joined(ranges: Iterable[KeyRange]) -> list[KeyRange]:
    joined: list[KeyRange] = []
    for keys in sorted(ranges):
        joined.append(KeyRange(joined.pop().start, keys.end) if joined and joined[-1].end == keys.start else keys)
    return joined


def _ms(moment: datetime) -> int:
    return (moment - datetime.fromtimestamp(0, UTC)) // _MILLISECOND
