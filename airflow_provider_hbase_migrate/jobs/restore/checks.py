"""What is asked of a backup before it is restored, and after."""

import logging
from collections.abc import Sequence

from airflow_provider_hbase_migrate.cells.digest import Tally
from airflow_provider_hbase_migrate.cells.ranges import KeyRange
from airflow_provider_hbase_migrate.errors import LossError
from airflow_provider_hbase_migrate.jobs.backup.chain import Chain
from airflow_provider_hbase_migrate.jobs.backup.records import damage_error
from airflow_provider_hbase_migrate.jobs.job import Piece
from airflow_provider_hbase_migrate.jobs.restore.contents import Contents
from airflow_provider_hbase_migrate.jobs.writing.preflight import Volume

log = logging.getLogger(__name__)


def check_chain(chain: Chain, keys: KeyRange, accept_loss: bool, is_retry: bool) -> None:
    """A retry does not read the files again that its first attempt has checked, unless it must start over."""
    try:
        chain.check_unbroken()
    except LossError as error:
        if not accept_loss:
            raise
        log.warning("%s", error)
    chain.check_files(keys, checksums=not is_retry)


def estimate(tables: Sequence[tuple[Chain, KeyRange]]) -> Volume:
    """An upper bound, from the manifests. It is exact for whole ranges of single records."""
    touched = [
        (item, within == item.keys and len(chain.links) == 1)
        for chain, keys in tables
        for link in chain.links
        for item in link.entry.ranges
        if (within := item.keys.intersect(keys))
    ]
    size, rows = sum(item.bytes for item, _ in touched), sum(item.rows for item, _ in touched)
    return Volume(size, rows, exact=all(exact for _, exact in touched))


def measure(tables: Sequence[tuple[Contents, KeyRange]]) -> tuple[Volume, bool]:
    """Reads every cell. Also says whether any has tags."""
    size, rows, has_tags = 0, 0, False
    for contents, keys in tables:
        tally = Tally()
        for cells in map(contents.sieve().written, contents.chain.read(keys)):
            tally.add(cells)
            has_tags |= cells.has_tags
        size, rows = size + tally.bytes, rows + tally.rows
    return Volume(size, rows), has_tags


def check_against_manifest(chain: Chain, pieces: Sequence[Piece]) -> None:
    """That a single record gave the cells that were once read from HBase. Merged records have no such totals."""
    if len(chain.links) != 1 or not chain.links[0].record.is_full or chain.links[0].entry.table != chain.table:
        return
    link = chain.links[0]
    digests = {item.keys: item.digest for item in link.entry.ranges}
    differing = [piece.keys for piece in pieces if digests.get(piece.keys, piece.digest) != piece.digest]
    keys = KeyRange(pieces[0].keys.start, pieces[-1].keys.end)
    totals = sum(piece.cells for piece in pieces), sum(piece.bytes for piece in pieces)
    if keys == link.record.keys and totals != (link.entry.cells, link.entry.bytes):
        differing.append(keys)
    if differing:
        raise damage_error([f"The cells of {link.folder.uri} in {keys} are not the manifest's." for keys in differing])
