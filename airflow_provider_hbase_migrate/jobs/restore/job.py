"""Restores tables: each chain is merged here, so that HBase is sent only what it should end up holding."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from functools import cached_property

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, KeyRange, time_text
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.errors import ConfigError, ConflictError, LossError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.scan import ALL_VERSIONS, Scan
from airflow_provider_hbase_migrate.hbase.schema import Table
from airflow_provider_hbase_migrate.jobs.backup.catalog import Catalog
from airflow_provider_hbase_migrate.jobs.backup.chain import Chain
from airflow_provider_hbase_migrate.jobs.checkpoints import LIFETIME, Checkpoints, now_ms
from airflow_provider_hbase_migrate.jobs.job import Details, Job, Part, Piece, Sink
from airflow_provider_hbase_migrate.jobs.restore.checks import check_against_manifest, check_chain, estimate, measure
from airflow_provider_hbase_migrate.jobs.restore.contents import (
    Contents,
    milliseconds,
    parts_of,
    pin,
    pinned,
    retention,
)
from airflow_provider_hbase_migrate.jobs.restore.sink import RestoreSink
from airflow_provider_hbase_migrate.jobs.restore.spec import RestoreSpec
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.jobs.throttle import ReadLimit
from airflow_provider_hbase_migrate.jobs.verify.comparison import Comparison, Findings
from airflow_provider_hbase_migrate.jobs.verify.differences import differences
from airflow_provider_hbase_migrate.jobs.writing.preflight import Volume
from airflow_provider_hbase_migrate.jobs.writing.readback import hidden_error
from airflow_provider_hbase_migrate.jobs.writing.schemas import OWN_PREFIX
from airflow_provider_hbase_migrate.jobs.writing.target import Target

log = logging.getLogger(__name__)

_MARK = f"{OWN_PREFIX}restore"
_COUNTS = ("rows", "cells", "bytes", "expired", "superseded", "hidden")


class RestoreJob(Job[RestoreSpec]):
    """A part's `source` is the name of its target table."""

    def __init__(self, spec: RestoreSpec, run: Run) -> None:
        super().__init__(spec, run)
        endpoint = run.cluster(spec.hbase_conn_id).endpoint
        if spec.if_exists == "replace" and (endpoint.protocol, endpoint.transport) == ("thrift2", "framed"):
            raise UnsupportedError(
                f"Connection '{endpoint.conn_id}' could drop a table, but not create it again over transport 'framed'. "
                "Use another transport or protocol for if_exists='replace'."
            )
        self._catalog = Catalog(run.folder(spec.location, spec.storage_conn_id), spec.plan_id)
        self._target = Target(run, spec.hbase_conn_id, spec)
        self._cluster = self._target.cluster
        self._limit = ReadLimit(spec, run)
        self._checkpoints = Checkpoints(self)
        self._earlier_plan = self._checkpoints.load_plan()
        self._resuming = False
        self._preflight: Report = {}
        # Here, so that the channels find them ready.
        self._chains = self._find_chains()

    def preflight(self) -> Report:
        for name, chain in self._chains.items():
            if self._earlier_plan is None:
                self._check_vacant(name)
            self._check_abilities(chain)
        for name, chain in self._chains.items():
            check_chain(chain, self._keys(name), self.spec.accept_loss, is_retry=self._earlier_plan is not None)
        kept = [self._schema(name) for name in self._chains if self.spec.if_exists != "replace"]
        self._preflight = self._target.preflight(kept, self._volume())
        return self._summary() | self._preflight

    def prepare(self, plan_id: str) -> tuple[Sequence[Part], Details]:
        for name, chain in self._chains.items():
            if not self._resuming:
                self._check_vacant(name)
            if self._earlier_plan:
                chain.check_files(self._keys(name))
        if self.spec.if_exists == "replace":
            for name in filter(self._cluster.find, self._chains):
                self._target.rehearse(self._schema(name))
        parts, state = [], {}
        for name, chain in self._chains.items():
            if self.spec.if_exists == "replace":
                self._cluster.drop_table(name)
            keys = self._keys(name)
            # Without checkpoints, only the table itself can tell a retry whose it is.
            marks = {_MARK: f"{self._signature}@{now_ms()}"} if self._checkpoints.store is None else {}
            splits = [key for key in chain.head.entry.splits if key in keys and key != keys.start]
            state[name] = self._target.create(self._schema(name), splits, marks).model_dump() | {"chain": pin(chain)}
            parts += parts_of(chain, name, keys, self.spec.channels * self.run.shards)
        return parts, state

    def can_resume(self, pieces: Sequence[Piece]) -> bool:
        """Not if a target was dropped or emptied between the attempts."""
        self._resuming = True
        for name in self._chains:
            if (table := self._cluster.find(name)) is None:
                return False
            own = Findings.of(piece for piece in pieces if piece.source == name).counts
            lasting = all(family.ttl_seconds is None for family in table.families)
            if lasting and own["readable"] > own["hidden"] and not self._target.holds_data(name, self._keys(name)):
                return False
        return True

    @property
    def keeps_report(self) -> bool:
        return self.spec.if_exists == "fail"

    def is_still_done(self) -> bool:
        """Compared cell by cell: the task may have been cleared because a table has changed since."""
        for name in self._chains:
            if self._cluster.find(name) is None:
                return False
            contents, keys = self._contents(name, self._target.schema(name)), self._keys(name)
            found = self._limit.paced(self._cluster.scan(_scan(name, contents, keys)))
            if any(differences(contents.read(keys), found)):
                return False
        return True

    def read(self, part: Part) -> Iterator[Cells]:
        return self._target.portions(self._chains[part.source].read(part.keys))

    def sink(self, part: Part, name: str) -> Sink:
        contents = self._contents(part.source, self._target.schema(part.source))
        comparison = Comparison(contents, self._cluster, _scan(part.source, contents), self._limit, ignore_extra=True)
        return RestoreSink(self._target.sink(part.source), contents.sieve(), comparison)

    def commit(self, pieces: Sequence[Piece]) -> Report:
        self.discard(pieces)
        report: Report = self._summary() | {"path": self._target.path} | self._preflight
        for name, chain in self._chains.items():
            own = [piece for piece in pieces if piece.source == name]
            check_against_manifest(chain, own)
            findings, state = Findings.of(own), self.plan.state[name]
            self._judge(name, findings)
            report["tables"][name] |= {count: findings.counts[count] for count in _COUNTS}
            report["tables"][name] |= {"created": state["created"], "lost_settings": state["lost_settings"]}
        return report | {count: sum(table[count] for table in report["tables"].values()) for count in _COUNTS}

    def discard(self, pieces: Sequence[Piece]) -> None:
        for name in self._chains:
            self._target.clean(name)

    def _find_chains(self) -> dict[str, Chain]:
        spec, catalog = self.spec, self._catalog
        if self._earlier_plan:
            return {name: pinned(catalog, state["chain"]) for name, state in self._earlier_plan.state.items()}
        at = milliseconds(spec.point_in_time)
        if spec.tables is None:
            head = catalog.choose(spec.record_id, at)
            return {name: catalog.chain_of(head, name, at) for name in head.table_names}
        routes = (route.split("/") for route in spec.tables)
        return {target: catalog.chain(source, spec.record_id, at) for source, target in routes}

    def _keys(self, name: str) -> KeyRange:
        chain = self._chains[name]
        if keys := chain.keys.intersect(self.spec.keys):
            return keys
        raise ConfigError(f"The backup of {chain.table.name} covers the keys {chain.keys}, none of {self.spec.keys}.")

    def _schema(self, name: str) -> Table:
        return self._chains[name].table.model_copy(update={"name": name})

    def _contents(self, name: str, target: Table) -> Contents:
        chain, abilities = self._chains[name], self._cluster.abilities
        families = retention(chain.table, target, keep_deleted=abilities.write_markers)
        return Contents(chain, families, ALL_VERSIONS if abilities.versions else 1)

    @cached_property
    def _signature(self) -> str:
        chains = [pin(chain) for chain in self._chains.values()]
        return hashlib.sha256(f"{self._checkpoints.key}{chains}".encode()).hexdigest()[:16]

    def _check_vacant(self, name: str) -> None:
        if self.spec.if_exists == "merge" or (table := self._cluster.find(name)) is None:
            return
        if self.spec.if_exists == "replace":
            record = self._chains[name].head.record
            if record.keys != ALL_KEYS or record.families:
                raise ConflictError(
                    f"Record {record.record_id} holds only some keys or families, and if_exists='replace' would drop "
                    f"all of {name}. Use 'merge', restore under a new name, or drop the table yourself."
                )
            return
        signature, _, created = table.attributes.get(_MARK, "").partition("@")
        if signature == self._signature and now_ms() - int(created) < LIFETIME.total_seconds() * 1000:
            log.info("Table %s was created by an earlier attempt of this task.", name)
        elif self._target.holds_data(name, self._keys(name)):
            raise ConflictError(
                f"Table {name} already holds data. Restore under another name (tables=['{self._chains[name].table.name}"
                "/new_name']), or set if_exists to 'merge' or 'replace'. Nothing was written."
            )

    def _check_abilities(self, chain: Chain) -> None:
        for family in chain.table.families:
            purpose = f"Restoring family '{escape(family.name)}' of {chain.table.name}"
            if family.keeps_deleted_cells and not self.spec.accept_loss:
                self._cluster.require("write_markers", f"{purpose}, which keeps deleted cells,")
            if family.versions > 1 and not self._cluster.abilities.versions:
                log.warning("%s: this protocol can check only the newest version of each cell.", purpose)

    def _volume(self) -> Volume:
        """From the manifests, unless only the cells themselves can tell whether they fit."""
        spec = self.spec
        volume = estimate([(chain, self._keys(name)) for name, chain in self._chains.items()])
        may_not_fit = spec.storage_quota and not volume.exact and (volume.bytes or 0) > spec.storage_quota
        drops_tags = not self._cluster.abilities.tags and not spec.accept_loss
        may_have_tags = any(link.record.tags for chain in self._chains.values() for link in chain.links)
        if not may_not_fit and not (drops_tags and may_have_tags):
            return volume
        if self._earlier_plan:  # which has counted already
            return Volume() if may_not_fit else volume
        tables = [(self._contents(name, chain.table), self._keys(name)) for name, chain in self._chains.items()]
        volume, has_tags = measure(tables)
        if has_tags and drops_tags:
            raise LossError(
                f"Cells of this backup have a TTL or other tags of their own, which '{spec.hbase_conn_id}' cannot "
                "carry. Use protocol 'native', or set accept_loss=True to restore them without."
            )
        return volume

    def _judge(self, name: str, findings: Findings) -> None:
        counts, target = findings.counts, self._target.schema(name)
        # Newer versions of the table's own are what a merge is meant to keep. Too small a VERSIONS is a loss.
        has_room = all(target.family(one.name).versions >= one.versions for one in self._chains[name].table.families)
        losses = ("hidden",) if self.spec.if_exists == "merge" and has_room else ("hidden", "superseded")
        if lost := sum(counts[kind] for kind in losses):
            error = hidden_error(name, lost, findings.sample(*losses)[:3])
            if not self.spec.accept_loss:
                raise error
            log.warning("%s", error)
        if counts["superseded"] and "superseded" not in losses:
            log.warning("%s keeps its own newer versions in place of %d restored cells.", name, counts["superseded"])
        if counts["expired"]:
            log.warning("%d cells have outlived their TTL in %s, and are not restored.", counts["expired"], name)

    def _summary(self) -> Report:
        heads = [chain.head.record for chain in self._chains.values()]
        at = milliseconds(self.spec.point_in_time)
        return {
            "plan_id": self.spec.plan_id,
            "record_id": max(heads, key=lambda record: record.as_of).record_id,
            "point_in_time": None if at is None else time_text(at),
            "tables": {
                name: {
                    "source": chain.table.name,
                    "record_id": chain.head.record.record_id,
                    "records": len(chain.links),
                }
                for name, chain in self._chains.items()
            },
        }


def _scan(table: str, contents: Contents, keys: KeyRange = ALL_KEYS) -> Scan:
    return Scan(table, keys, families=tuple(contents.families), versions=contents.readable_versions)
