"""HBase's own Java client, as the judge of what a table holds.

A cell is (row, family, qualifier, timestamp, type code, value), with bytes for all but the two numbers.
"""

import itertools
import json
import os
import queue
import threading
import uuid
from base64 import b64decode, b64encode
from pathlib import Path
from typing import NamedTuple

from airflow_provider_hbase_migrate.sandbox.downloads import cached
from airflow_provider_hbase_migrate.sandbox.layout import REALM, SUPERUSER
from airflow_provider_hbase_migrate.sandbox.process import Child
from airflow_provider_hbase_migrate.sandbox.releases import RELEASES

PUT, DELETE, DELETE_FAMILY_VERSION, DELETE_COLUMN, DELETE_FAMILY = 4, 8, 10, 12, 14

_SOURCE = Path(__file__).with_name("Oracle.java")
_REPLY_SECONDS = 240
_QUICK_POLLS = {"hbase.client.pause": 5, "hbase.client.retries.number": 70}


class JavaError(Exception):
    """What HBase's client threw."""


class Region(NamedTuple):
    start: bytes
    end: bytes
    name: bytes
    server_port: int | None


def _compiled(version):
    release = RELEASES[version]

    def compile_into(folder):
        javac = release.java_program().with_name("javac")
        command = [javac, "-proc:none", "-nowarn", "-cp", release.jar_folder() / "*", "-d", folder, _SOURCE]
        with Child(command, folder / "javac.log") as compiler:
            compiler.wait_for_success()

    return cached(f"Oracle for {version}", _SOURCE.read_text() + str(release), compile_into)


def _strings(settings):
    return {name: str(value) for name, value in (settings or {}).items()}


class Java:
    """One JVM connected to a sandbox. `user` matters only under Kerberos; `settings` are the client's."""

    def __init__(self, sandbox, user=SUPERUSER, settings=None):
        layout = sandbox.layout
        login = {"oracle.principal": f"{user}@{REALM}", "oracle.keytab": layout.keytab(user)} if layout.kerberos else {}
        command = sandbox.java_command(
            "Oracle",
            *(f"{name}={value}" for name, value in (_QUICK_POLLS | login | (settings or {})).items()),
            jvm_options=["-Xmx2g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms64m"],
            classpath=[_compiled(sandbox.version)],
        )
        self._child = Child(command, layout.log(f"oracle-{os.getpid()}-{uuid.uuid4().hex[:6]}"), pipes=True)
        self._ids = itertools.count()
        self._lock = threading.Lock()
        self._replies = queue.Queue()
        threading.Thread(target=self._read_replies, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.kill()

    def create_table(self, name, families=None, splits=(), settings=None):
        """Also creates the namespace. The default is one family, `d`, with HBase's defaults."""
        families = {family: _strings(options) for family, options in (families or {"d": {}}).items()}
        self._call("create_table", table=name, families=families, splits=list(splits), settings=_strings(settings))

    def drop_table(self, name):
        """Does nothing if there is no such table."""
        self._call("drop_table", table=name)

    def disable_table(self, name):
        self._call("disable_table", table=name)

    def enable_table(self, name):
        self._call("enable_table", table=name)

    def tables(self):
        return self._call("tables")

    def describe(self, name):
        """{"families": {family: {setting: text}}, "settings": {setting: text}}, with family defaults filled in."""
        return self._call("describe", table=name)

    def write(self, name, cells, ttl_ms=None):
        """Applies the cells in order. A timestamp of None is the server's time."""
        self._call("write", table=name, cells=list(cells), ttl_ms=ttl_ms)

    def scan(self, name, raw=False, versions=None, time_range=None):
        """All versions by default. `raw` adds markers and the cells that they hide."""
        cells = self._call("scan", table=name, raw=raw, versions=versions, time_range=time_range)
        return [
            (b64decode(row), b64decode(family), b64decode(qualifier), timestamp, code, b64decode(value))
            for row, family, qualifier, timestamp, code, value in cells
        ]

    def regions(self, name):
        return sorted(Region(*map(b64decode, keys), port) for *keys, port in self._call("regions", table=name))

    def flush(self, name):
        self._call("flush", table=name)

    def major_compact(self, name):
        """Flushes, compacts and waits."""
        self._call("major_compact", table=name)

    def split(self, name, key):
        self._call("split", table=name, key=key)

    def merge(self, name, key=None):
        """Merges the two regions that meet at `key`, by default the first two, and waits."""
        self._call("merge", table=name, key=self.regions(name)[0].end if key is None else key)

    def move(self, name, key=b""):
        """Moves the region that holds `key` to another server or, if there is none, closes and reopens it."""
        self._call("move", table=name, key=key)

    def snapshots(self):
        return self._call("snapshots")

    def set_quota(self, name, limit, kind="REQUEST_NUMBER", per="SECONDS"):
        """`kind` is REQUEST_, READ_ or WRITE_ with NUMBER or SIZE. Servers apply it after a second or two."""
        self._call("set_quota", table=name, limit=limit, kind=kind, per=per)

    def clear_quota(self, name):
        self._call("clear_quota", table=name)

    def grant(self, name, user, actions):
        """`actions` are letters of RWXCA."""
        self._call("grant", table=name, user=user, actions=actions)

    def get_by_secured_gateway(self, port, name, row):
        """The row's first value, read through Thrift 2 with Kerberos."""
        return b64decode(self._call("get_by_secured_gateway", port=port, table=name, key=row))

    def to_bytes(self, type, text):
        return b64decode(self._call("to_bytes", type=type, text=str(text)))

    def to_string_binary(self, data):
        return self._call("to_string_binary", key=data)

    def _call(self, call, **arguments):
        request = {name: value for name, value in arguments.items() if value is not None}
        with self._lock:
            request |= {"id": next(self._ids), "call": call}
            line = json.dumps(request, default=lambda data: b64encode(data).decode())
            self._child.check()
            self._child.process.stdin.write(f"{line}\n".encode())
            self._child.process.stdin.flush()
            # Replies to calls that were interrupted come first.
            while (reply := self._replies.get(timeout=_REPLY_SECONDS)) and reply["id"] != request["id"]:
                pass
        if reply is None:
            raise self._child.failure("exited")
        if "error" in reply:
            raise JavaError(reply["error"])
        return reply.get("result")

    def _read_replies(self):
        with open(os.dup(self._child.process.stdout.fileno()), "rb") as lines:
            for line in lines:
                self._replies.put(json.loads(line))
        self._replies.put(None)
