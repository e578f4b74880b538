"""Verifies a table against a backup."""

from collections.abc import Sequence
from dataclasses import replace

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.scan import ALL_VERSIONS, Scan
from airflow_provider_hbase_migrate.hbase.schema import Family
from airflow_provider_hbase_migrate.jobs.backup.catalog import Catalog
from airflow_provider_hbase_migrate.jobs.backup.chain import Chain
from airflow_provider_hbase_migrate.jobs.checkpoints import Checkpoints
from airflow_provider_hbase_migrate.jobs.job import Details, Part, Piece
from airflow_provider_hbase_migrate.jobs.restore.checks import check_chain
from airflow_provider_hbase_migrate.jobs.restore.contents import (
    Contents,
    milliseconds,
    parts_of,
    pin,
    pinned,
    retention,
)
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.jobs.verify.job import VerifyJob
from airflow_provider_hbase_migrate.jobs.verify.spec import VerifySpec


class BackupVerifyJob(VerifyJob):
    expected: Contents

    def __init__(self, spec: VerifySpec, run: Run) -> None:
        super().__init__(spec, run)
        self._earlier_plan = Checkpoints(self).load_plan()
        chain = self._find_chain()
        if (keys := chain.keys.intersect(spec.keys)) is None:
            raise ConfigError(f"The backup of {spec.table} covers the keys {chain.keys}, none of {spec.keys}.")
        self._keys = keys
        actual = self.target.describe(spec.target)
        # A shorter TTL in the target does not excuse a missing cell, nor does a longer one make a cell extra.
        longer = tuple(max(one, actual.family(one.name), key=_lifetime) for one in chain.table.families)
        families = retention(chain.table, actual.model_copy(update={"families": longer}))
        self.expected = Contents(chain, families, spec.versions or ALL_VERSIONS)

    def preflight(self) -> Report:
        spec, chain = self.spec, self.expected.chain
        self.check_target(chain.table.model_copy(update={"name": spec.target}))
        if spec.versions != 1 and any(family.versions > 1 for family in chain.table.families):
            self.target.require("versions", "Verifying a family with several versions, unless it sets versions=1,")
        check_chain(chain, self._keys, spec.accept_loss, is_retry=self._earlier_plan is not None)
        return {"table": spec.table, "target_table": spec.target} | self._origin()

    def prepare(self, plan_id: str) -> tuple[Sequence[Part], Details]:
        chain = self.expected.chain
        if self._earlier_plan:
            chain.check_files(self._keys)
        return parts_of(chain, self.spec.table, self._keys, self.spec.channels * self.run.shards), pin(chain)

    def target_scan(self) -> Scan:
        """Other families count as extra, unless the backup or the job has chosen some."""
        chosen = self.spec.families or self.expected.chain.head.record.families
        versions = self.expected.readable_versions if self.target.abilities.versions else 1
        return Scan(self.spec.target, families=chosen, versions=versions)

    def commit(self, pieces: Sequence[Piece]) -> Report:
        return super().commit(pieces) | self._origin()

    def _find_chain(self) -> Chain:
        spec = self.spec
        catalog = Catalog(self.run.folder(spec.location or "", spec.storage_conn_id), spec.plan_id or "")
        if self._earlier_plan:
            chain = pinned(catalog, self._earlier_plan.state)
        else:
            chain = catalog.chain(spec.table, spec.record_id, milliseconds(spec.point_in_time))
        # A chain gives the families that its head has.
        families = tuple(map(chain.table.family, spec.families)) or chain.table.families
        entry = chain.head.entry.model_copy(update={"table": chain.table.model_copy(update={"families": families})})
        return replace(chain, head=replace(chain.head, entry=entry))

    def _origin(self) -> Report:
        return {"plan_id": self.spec.plan_id, "record_id": self.expected.chain.head.record.record_id}


def _lifetime(family: Family) -> float:
    return float("inf") if family.ttl_seconds is None else family.ttl_seconds
