"""Empties a table: in place where the protocol can, and else by making it anew.

An empty twin then holds its schema and splits, where no crash loses them.
"""

import logging

from airflow_provider_hbase_migrate.errors import ConflictError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.schema import Table
from airflow_provider_hbase_migrate.jobs.writing.schemas import OWN_PREFIX, differing_settings, thin

log = logging.getLogger(__name__)

_MARK = f"{OWN_PREFIX}twin"


class Truncation:
    def __init__(self, cluster: Cluster, table: str) -> None:
        self._cluster, self._table, self._twin = cluster, table, f"{table}__truncating"

    def check(self) -> Table:
        """Gives the table or, if a crash came after it was dropped, its twin."""
        if self._cluster.endpoint.protocol == "thrift":
            raise UnsupportedError(
                f"truncate would lose settings of {self._table}, which Thrift 1 does not show. "
                "Use protocol 'native' or 'thrift2'."
            )
        twin = self._cluster.find(self._twin)
        if twin and _MARK not in twin.attributes | twin.configuration:
            raise ConflictError(f"truncate needs the name {self._twin} for a moment, and a table has it. Rename that.")
        return self._cluster.find(self._table) or twin or self._cluster.describe(self._table)

    def run(self) -> None:
        found = self.check()
        log.info("Truncating %s.", self._table)
        if self._cluster.abilities.truncate and found.name == self._table:
            self._cluster.truncate_table(self._table)
        else:
            self._make_anew(found)

    def _make_anew(self, found: Table) -> None:
        cluster = self._cluster
        log.warning("%s is dropped and created again, so grants and quotas on the table itself end.", self._table)
        if cluster.endpoint.serverless:
            log.warning("If the endpoint hides the regions of %s, it starts again as one region.", self._table)
        splits = thin([region.keys.start for region in cluster.regions(found.name)], cluster.abilities.max_regions)
        attributes = {name: value for name, value in found.attributes.items() if name != _MARK}
        if found.name == self._table:
            twin = found.model_copy(update={"name": self._twin, "attributes": attributes | {_MARK: "true"}})
            cluster.drop_table(self._twin)
            cluster.create_table(twin, splits)
            if lost := differing_settings(found, cluster.describe(self._twin)):
                cluster.drop_table(self._twin)
                raise UnsupportedError(f"truncate would lose a setting ({lost[0]}). Use protocol 'native'.")
            cluster.drop_table(self._table)
        cluster.create_table(found.model_copy(update={"name": self._table, "attributes": attributes}), splits)
        cluster.drop_table(self._twin)
