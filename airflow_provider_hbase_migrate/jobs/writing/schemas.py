"""Which of a table's settings and splits can go to another cluster, and which did."""

from collections.abc import Iterator, Mapping, Sequence

from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.schema import Family, Table

OWN_PREFIX = "hbase-migrate."
"""Of the table attributes by which our jobs mark a table."""
_SET_BY_THE_CLUSTER = ("hbase.store.file-tracker.impl", "IS_META", "IS_ROOT")


def portable(table: Table) -> tuple[Table, list[str]]:
    """Without the settings that would be unsafe elsewhere; and a line on each of those."""
    left_out: list[str] = []

    def keep(owner: str, settings: Mapping[str, str]) -> dict[str, str]:
        reasons = {name: reason for name, value in settings.items() if (reason := _unsafe(name, value))}
        left_out.extend(f"{owner}: {name} is left out, since {reason}" for name, reason in reasons.items())
        return {
            name: value
            for name, value in settings.items()
            if name not in reasons and name not in _SET_BY_THE_CLUSTER and not name.startswith(OWN_PREFIX)
        }

    def settings(owner: str, item: Table | Family) -> dict[str, object]:
        return {"attributes": keep(owner, item.attributes), "configuration": keep(owner, item.configuration)}

    families = tuple(family.model_copy(update=settings(_owner(table, family), family)) for family in table.families)
    return table.model_copy(update=settings(table.name, table) | {"families": families}), left_out


def unseen(source: Cluster, table: str) -> list[str]:
    """A line on each thing that the table may have, but the protocol does not show. Nothing can tell if it does."""
    things = [] if source.abilities.tags else ["the TTL of single cells"]
    if source.endpoint.protocol == "thrift":
        things.append("KEEP_DELETED_CELLS and most other settings")
    reason = f"which protocol '{source.endpoint.protocol}' does not show and 'native' does"
    return [f"{table}: {thing}, if it has any, {reason}" for thing in things]


def differing_settings(wanted: Table, actual: Table) -> list[str]:
    lines = list(_differing(wanted.name, wanted, actual))
    for family in wanted.families:
        lines += _differing(_owner(wanted, family), family, actual.family(family.name))
    return lines


def retention(family: Family) -> tuple[int, int, int | None]:
    """What decides which cells a family shows."""
    return family.versions, family.min_versions, family.ttl_seconds


def thin(splits: Sequence[bytes], regions: int | None) -> list[bytes]:
    """Evenly chosen splits that make at most `regions` regions."""
    keys = sorted(set(filter(None, splits)))
    if regions is None or len(keys) < regions:
        return keys
    return [keys[(len(keys) + 1) * number // regions - 1] for number in range(1, regions)]


def _unsafe(name: str, value: str) -> str | None:
    if name.lower().startswith("coprocessor$"):
        return "a region server that lacks a coprocessor's class shuts down"
    if name in ("SPLIT_POLICY", "FLUSH_POLICY") and not value.startswith("org.apache.hadoop.hbase."):
        return "the target may lack its class"
    if name == "REPLICATION_SCOPE" and value != "0":
        return "the target's peers would be sent every cell"
    if name == "READONLY" and value.lower() == "true":
        return "the table could not be filled"
    if name in ("ENCRYPTION_KEY", "hbase.rsgroup.name"):
        return "it has a meaning only on the source's cluster"
    return None


def _differing(owner: str, wanted: Table | Family, actual: Table | Family) -> Iterator[str]:
    present = actual.attributes | actual.configuration
    for name, value in (wanted.attributes | wanted.configuration).items():
        if present.get(name, "").lower() != value.lower() and not name.startswith(OWN_PREFIX):
            yield f"{owner}: {name} is {present.get(name, 'not set')}, not {value}"


def _owner(table: Table, family: Family) -> str:
    return f"family '{escape(family.name)}' of {table.name}"
