"""Checks that several kinds of sandbox must pass."""

import socket
import time

import psutil

from tests.support.java import DELETE, DELETE_COLUMN, DELETE_FAMILY, DELETE_FAMILY_VERSION, PUT

LIVE = [
    (b"\x00a", b"d", b"\xff", 2, PUT, b""),
    (b"\x00a", b"d", b"\xff", 1, PUT, b"old"),
    (b"z", b"d", b"", 1, PUT, b"z"),
]
DELETED = [
    (b"m", b"d", b"", 9, DELETE_FAMILY_VERSION, b""),
    (b"m", b"d", b"", 8, DELETE_FAMILY, b""),
    (b"m", b"d", b"q", 7, DELETE_COLUMN, b""),
    (b"m", b"d", b"q", 6, DELETE, b""),
    (b"m", b"d", b"q", 5, PUT, b"hidden"),
]


def check_cells(java, table):
    java.create_table(table, {"d": {"VERSIONS": 3}}, settings={"MAX_FILESIZE": 1 << 30})
    description = java.describe(table)
    assert description["families"]["d"]["VERSIONS"] == "3"
    assert description["settings"]["MAX_FILESIZE"] == str(1 << 30)
    java.write(table, LIVE + DELETED)
    assert java.scan(table, raw=True) == LIVE[:2] + DELETED + LIVE[2:]
    assert java.scan(table) == LIVE
    assert java.scan(table, versions=1) == [LIVE[0], LIVE[2]]
    assert java.scan(table, time_range=(1, 2)) == LIVE[1:]
    java.major_compact(table)
    assert java.scan(table, raw=True) == LIVE


def check_reshaping(java, table):
    """Follows check_cells."""
    java.split(table, b"m")
    java.split(table, b"t")
    assert [region.start for region in java.regions(table)] == [b"", b"m", b"t"]
    java.merge(table)
    assert [region.start for region in java.regions(table)] == [b"", b"t"]
    java.move(table, b"z")
    assert java.scan(table) == LIVE
    java.drop_table(table)
    assert table not in java.tables()


def listening_addresses(processes):
    pids = {process.pid for process in processes}
    return {
        tuple(connection.laddr)
        for connection in psutil.net_connections()
        if connection.pid in pids and (connection.status == psutil.CONN_LISTEN or connection.type == socket.SOCK_DGRAM)
    }


def have_ended(processes):
    """A process whose parent has died stays a zombie where nothing reaps orphans, as in some containers."""
    for process in processes:
        try:
            if process.status() != psutil.STATUS_ZOMBIE:
                return False
        except psutil.NoSuchProcess:
            pass
    return True


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
