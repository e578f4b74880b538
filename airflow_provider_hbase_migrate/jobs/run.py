"""What surrounds a job while it runs: its identity, connections and stop switch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, Self

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint, connect
from airflow_provider_hbase_migrate.stop import Stop

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.hbase.cluster import Cluster
    from airflow_provider_hbase_migrate.storage.folder import Folder


class Store(Protocol):
    """Where checkpoints live. A `Folder` is one. The values are JSON text."""

    def read(self, name: str, /) -> bytes | None: ...

    def write(self, name: str, data: bytes, /) -> None: ...

    def delete(self, names: Sequence[str], /) -> None: ...


@dataclass(frozen=True)
class Progress:
    rows: int
    cells: int
    bytes: int
    parts_done: int
    parts: int
    seconds: float


@dataclass
class Run:
    """Leaving its `with` block closes the clusters that it opened."""

    key: str
    """The same for every retry of one DAG run's task, and for nothing else."""
    connection: Callable[[str], Connection]
    stop: Stop = field(default_factory=Stop)
    task_state: Store | None = None
    progress: Callable[[Progress], None] | None = None
    """Called several times a second. Without it, progress goes to the log."""
    shards: int = 1
    """How many tasks share the job, and so its rate limits."""
    origin: dict[str, str] = field(default_factory=dict)
    """The `dag_id` and `logical_date`, where there are any."""
    _clusters: dict[str, "Cluster"] = field(default_factory=dict, init=False, repr=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._clusters:
            self._clusters.popitem()[1].close()

    def cluster(self, conn_id: str) -> "Cluster":
        if conn_id not in self._clusters:
            self._clusters[conn_id] = connect(Endpoint.of(self.connection(conn_id)), self.stop)
        return self._clusters[conn_id]

    def folder(self, uri: str, conn_id: str | None) -> "Folder":
        from airflow_provider_hbase_migrate.storage.folder import open_folder

        return open_folder(uri, self.connection(conn_id) if conn_id else None, self.stop)
