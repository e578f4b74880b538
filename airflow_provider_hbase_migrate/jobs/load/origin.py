"""What a load reads."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME
from airflow_provider_hbase_migrate.hbase.schema import Family
from airflow_provider_hbase_migrate.jobs.job import Details, Part
from airflow_provider_hbase_migrate.jobs.load.batches import batches
from airflow_provider_hbase_migrate.jobs.load.layout import Layout
from airflow_provider_hbase_migrate.jobs.load.mapping import Mapper
from airflow_provider_hbase_migrate.jobs.writing.preflight import Volume


@dataclass(frozen=True)
class Survey:
    """What is known before any row is read."""

    families: Sequence[Family]
    parts: Sequence[Part]
    volume: Volume = field(default_factory=Volume)
    fingerprint: str = ""
    """A retry continues only while it stays the same."""
    own_timestamps: bool = False
    last_marker: int = -1
    """No delete marker that the load itself writes is later."""
    markers_last: bool = False
    """Markers of one part hide cells of another."""
    later_parts_win: bool = False
    """Parts may share keys, and their order has a meaning."""


class Origin(ABC):
    read_ahead = True
    """Whether each part is read on a thread of its own."""

    @abstractmethod
    def survey(self) -> Survey: ...

    @abstractmethod
    def cells(self, part: Part, timestamp: int, outcome: Details) -> Iterator[Cells]:
        """Each block is in HBase's order, but the stream need not be. At its end, `outcome` has `Mapper.outcome`.

        `timestamp` is for rows that have none.
        """


class Stream(Origin):
    """Rows that come once, in one part."""

    def __init__(self, name: str, rows: Callable[[], Iterable[Any]], layout: Layout) -> None:
        self._name, self._rows, self._layout = name, rows, layout

    def survey(self) -> Survey:
        return layout_survey(self._layout, [Part(source=self._name)])

    def cells(self, part: Part, timestamp: int, outcome: Details) -> Iterator[Cells]:
        mapper = Mapper(self._layout, self._name)
        for batch in batches(self._rows(), [name for name in self._layout.fields if "." in name]):
            yield mapper.cells(batch, timestamp)  # before the next is asked for, which may reuse its buffers
        outcome |= mapper.outcome()


def layout_survey(layout: Layout, parts: Sequence[Part]) -> Survey:
    return Survey(
        [Family(name=name) for name in sorted(layout.families)],
        parts,
        own_timestamps=layout.version_field is not None,
        last_marker=END_OF_TIME if layout.nulls == "delete" else -1,
    )
