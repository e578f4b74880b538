"""What a series of rounds has to itself: tables, storage, a Java client, and a proxy in front of every server."""

import io
import json
import random
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet as pq

from tests.faults.flaky_s3 import FlakyS3
from tests.support.java import DELETE, DELETE_COLUMN, DELETE_FAMILY, DELETE_FAMILY_VERSION, PUT, Java
from tests.support.proxy import Proxy

ROWS = 300
REPLY_SECONDS = 4
"""How long a job waits for one reply."""

# A major compaction changes nothing that these families show, even to a raw scan.
FAMILIES = {"d": {"VERSIONS": 3}, "k": {"VERSIONS": 5, "KEEP_DELETED_CELLS": "TRUE"}}
_OPS = {
    "Put": PUT,
    "Delete": DELETE,
    "DeleteColumn": DELETE_COLUMN,
    "DeleteFamily": DELETE_FAMILY,
    "DeleteFamilyVersion": DELETE_FAMILY_VERSION,
}


def row_key(number):
    return b"%04d\xff" % number


def _cells(rng):
    for row in map(row_key, range(ROWS)):
        for timestamp in range(1, rng.randint(2, 4)):
            yield row, b"d", b"q", timestamp * 1000, PUT, rng.randbytes(rng.randrange(200))
        yield row, b"k", b"q", 1000, PUT, rng.randbytes(40)
        if rng.random() < 0.2:
            yield row, b"k", b"q", 2000, DELETE_COLUMN, b""
    for column in range(150):  # a row that takes several replies
        yield row_key(ROWS // 3), b"d", b"w%03d" % column, 1000, PUT, rng.randbytes(100)


class Lane(ExitStack):
    def __init__(self, sandbox, name, seed):
        super().__init__()
        self.sandbox, self.name, self.seed = sandbox, name, seed
        self.directory = sandbox.directory / name
        self.source = f"{name}_source"
        self.made = set()
        """Names of what rounds have set up for later ones."""

    def __enter__(self):
        sandbox, layout = self.sandbox, self.sandbox.layout
        self.directory.mkdir()
        self.java = self.enter_context(Java(sandbox))
        self.s3 = self.enter_context(FlakyS3(layout.s3_port))
        site = {entry.findtext("name"): entry.findtext("value") for entry in _site(layout)}
        ports = (*layout.region_server_ports, int(site["hbase.master.port"]), layout.thrift2_port)
        self.proxies = {port: self.enter_context(Proxy(port)) for port in ports}
        self.proxies[layout.s3_port] = self.enter_context(Proxy(self.s3.port))
        sandbox.create_bucket(self.name)
        self.places = {"s3": S3Place(sandbox.s3_client(), self.name), "disk": DiskPlace(self.directory / "storage")}
        self.cells = list(_cells(random.Random(self.seed)))
        self.create(self.source, self.cells)
        self.raw, self.visible = self.java.scan(self.source, raw=True), self.java.scan(self.source)
        return self

    def create(self, table, cells):
        self.java.create_table(table, FAMILIES, [row_key(ROWS // 4), row_key(ROWS // 2)])
        self.java.write(table, cells)

    def proxy_at(self, port):
        return next((proxy for proxy in self.proxies.values() if proxy.port == port), None)

    def environment(self):
        impatient = {"read_timeout": REPLY_SECONDS, "retries": {"mode": "standard", "total_max_attempts": 3}}
        variables = {"XDG_STATE_HOME": str(self.directory / "state"), "AWS_EC2_METADATA_DISABLED": "true"}
        for name, fields in self.sandbox.connections.items():
            extra = (
                {"timeout": REPLY_SECONDS} if fields["conn_type"] == "hbase_cluster" else {"config_kwargs": impatient}
            )
            variables[f"AIRFLOW_CONN_{name.upper()}"] = json.dumps(fields | {"extra": fields["extra"] | extra})
        return variables


def _site(layout):
    return ElementTree.parse(layout.conf / "hbase-site.xml").getroot()


class Place:
    """Storage as an outside reader sees it, through boto3 or the file system."""

    def cells(self, folder):
        """Of every Parquet file below `folder`, sorted, with any duplicates."""
        names = [name for name in self.names(folder) if name.endswith(".parquet")]
        records = [
            record for name in names for record in pq.ParquetFile(io.BytesIO(self.read(name))).read().to_pylist()
        ]
        return sorted(map(_cell, records))


def _cell(record):
    fields = (record[name] for name in ("rowkey", "family", "qualifier"))
    return (
        *(x.encode() if isinstance(x, str) else x for x in fields),
        record["version"],
        _OPS[record["op"]],
        record["value"],
    )


class DiskPlace(Place):
    def __init__(self, root):
        self.root, self.uri = root, f"file://{root}"

    def names(self, folder):
        return [str(path.relative_to(self.root)) for path in (self.root / folder).rglob("*") if path.is_file()]

    def unfinished(self, folder):
        return [name for name in self.names(folder) if name.endswith(".upload") and ".parquet" in name]

    def read(self, name):
        return Path(self.root, name).read_bytes()


class S3Place(Place):
    def __init__(self, client, bucket):
        self._client, self._bucket, self.uri = client, bucket, f"s3://{bucket}"

    def names(self, folder):
        listing = self._client.list_objects_v2(Bucket=self._bucket, Prefix=f"{folder}/")
        return [item["Key"] for item in listing.get("Contents", ())]

    def unfinished(self, folder):
        listing = self._client.list_multipart_uploads(Bucket=self._bucket, Prefix=f"{folder}/")
        return [item["Key"] for item in listing.get("Uploads", ())]

    def read(self, name):
        return self._client.get_object(Bucket=self._bucket, Key=name)["Body"].read()
