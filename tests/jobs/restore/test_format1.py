"""Every release must restore the backup in `format1`. Never write it anew: add a folder for a new format."""

from pathlib import Path

PLACE = {"location": str(Path(__file__).with_name("format1")), "plan_id": "nightly"}
FULL = "20270102T190609Z-84384f7b26b4"
BINARY, OWN_TTL = (b"\x00\xff", b"d", b"\x01", 1000, 4, b"binary"), (b"y", b"d", b"q", 1000, 4, b"")
DELETED = [(b"z", b"log", b"", 1500, 12, b""), (b"z", b"log", b"", 1000, 4, b"z1")]


def version(row, timestamp, value):
    return row, b"d", b"q", timestamp, 4, value


def test_a_full_record_of_format_1(plan, java):
    plan.restore(target := plan.name(), tables=f"format1:orders/{target}", record_id=FULL, **PLACE)
    versions = [version(b"a", 2000, b"a2"), version(b"a", 1000, b"a1"), version(b"b", 1000, b"b1")]
    assert java.scan(target, raw=True) == [BINARY, *versions, OWN_TTL, *DELETED]
    assert java.describe(target)["families"]["log"]["KEEP_DELETED_CELLS"] == "TRUE"
    assert [region.start for region in java.regions(target)] == [b"", b"m"]


def test_a_chain_of_format_1(plan, java):
    plan.restore(target := plan.name(), tables=f"format1:orders/{target}", **PLACE, **plan.paths["bulk"])
    versions = [version(b"a", 1798916770378, b"a3"), version(b"a", 2000, b"a2")]
    assert java.scan(target, raw=True) == [BINARY, *versions, OWN_TTL, *DELETED]
