"""A stand-in for MaxCompute's REST and tunnel services, as far as an export through pyodps uses them."""

import json
import re
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import google_crc32c
import pyarrow as pa

from airflow_provider_hbase_migrate.connection import Connection

PROJECT = "lake"
_ACCESS_ID = "stand-in-id"
_TYPES = {
    "string": pa.string(),
    "binary": pa.binary(),
    "boolean": pa.bool_(),
    "smallint": pa.int16(),
    "int": pa.int32(),
}
_TYPES |= {"bigint": pa.int64(), "float": pa.float32(), "double": pa.float64(), "datetime": pa.timestamp("ms")}
_DATE = "Mon, 02 Mar 2026 00:00:00 GMT"


class RefusalError(Exception):
    """Status, code and message. A status of None drops the connection instead."""


@dataclass
class Table:
    columns: dict
    partition_keys: list = field(default_factory=list)
    partitions: dict = field(default_factory=dict)
    """Arrow tables by partition, such as "dt=2026-03-02"; by "" if there are no partition keys."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def records(self, partition=""):
        return self.partitions[partition].to_pylist()

    def arrow_schema(self):
        def arrow_type(name):
            return _TYPES.get(name) or pa.decimal128(*map(int, re.findall(r"\d+", name)))

        return pa.schema((name, arrow_type(kind)) for name, kind in self.columns.items())

    def schema(self):
        return {
            "columns": [{"name": name, "type": kind} for name, kind in self.columns.items()],
            "partitionKeys": [{"name": name, "type": "string"} for name in self.partition_keys],
        }


@dataclass
class Session:
    table: Table
    partition: str
    overwrite: bool
    status: str = "normal"
    blocks: dict = field(default_factory=dict)


class MaxCompute:
    """`before` and `after` are called with each step's name ("block", "commit", ...) and may raise `RefusalError`.

    Without `keep`, blocks are decoded and counted, but their records are dropped.
    """

    def __init__(self, keep=True):
        self.tables, self.sessions, self.resources, self.steps = {}, {}, {}, []
        self.before = self.after = lambda step: None
        self.keep, self.records_received = keep, 0
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.address = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def connection(self, **extra):
        own = {"access_key_id": _ACCESS_ID, "access_key_secret": "stand-in-secret", "project": PROJECT}
        return Connection(
            "maxcompute_default", "maxcompute", extra=own | {"endpoint": f"http://{self.address}/api"} | extra
        )

    def airflow_connection(self):
        return json.dumps({"conn_type": "maxcompute", "extra": self.connection().extra})

    def serve(self, method, path, query, headers, body):
        if not headers.get("Authorization", "").startswith(f"ODPS {_ACCESS_ID}"):
            raise RefusalError(401, "Unauthorized", "Unknown AccessKey ID.")
        if path == ["tenants"]:
            return json.dumps({"Tenant": {"Parameters": {}}})
        if path[0] != "projects":
            raise RefusalError(404, "NoSuchObject", "Not served.")
        if path[1] != PROJECT:
            raise RefusalError(404, "NoSuchProject", f"Project not found - '{path[1]}'.")
        kind, name = [*path[2:], "", ""][:2]
        if kind == "tunnel":
            return self.address
        if kind == "instances":
            return self._instance(method, body)
        if kind == "resources":
            return self._resource(method, name or headers.get("x-odps-resource-name"), query, headers, body)
        if kind != "tables":
            return f"<Project><Name>{PROJECT}</Name></Project>"
        table, partition = self._found(self.tables, name.lower()), query.get("partition", "").replace("'", "")
        if "uploads" in query or "uploadid" in query:
            return self._tunnel(method, table, partition, query, body)
        if partition:
            size = self._found(table.partitions, partition).nbytes
            return f"<Partition><Schema>{json.dumps({'partitionSize': size})}</Schema></Partition>"
        schema = table.schema() | {"size": sum(data.nbytes for data in table.partitions.values())}
        return (
            f"<Table><Name>{name}</Name><TableId>{table.id}</TableId>"
            f'<Schema format="Json">{escape(json.dumps(schema))}</Schema></Table>'
        )

    def _step(self, name, action):
        self.before(name)
        with self._lock:
            action()
            self.steps.append(name)
        self.after(name)

    def _found(self, among, name):
        if name not in among:
            raise RefusalError(404, "NoSuchObject", f"'{name}' does not exist.")
        return among[name]

    def _instance(self, method, body):
        if method == "POST":
            task = ElementTree.fromstring(body).find("Job/Tasks/SQL")
            if b"odps.sql.type.system.odps2" not in body or b"odps.sql.decimal.odps2" not in body:
                raise RefusalError(400, "ParseError", "Data types of version 2.0 are not enabled.")
            self._step("ddl", lambda: self._execute(task.findtext("Query")))
            return 201, {"Location": f"/projects/{PROJECT}/instances/{uuid.uuid4().hex}"}, ""
        task = '<Task Type="SQL"><Name>AnonymousSQLTask</Name><Status>Success</Status></Task>'
        return f"<Instance><Status>Terminated</Status><Tasks>{task}</Tasks></Instance>"

    def _execute(self, sql):
        def columns(text):
            return dict(re.findall(r"`(\w+)` (\w+(?:\(\d+,\d+\))?)", text or ""))

        if found := re.fullmatch(r"CREATE TABLE IF NOT EXISTS `(\w+)` \((.*?)\)(?: PARTITIONED BY \((.*)\))?;", sql):
            self.tables.setdefault(found[1].lower(), Table(columns(found[2]), list(columns(found[3]))))
        elif found := re.fullmatch(r"ALTER TABLE `(\w+)` ADD COLUMNS IF NOT EXISTS \((.*)\);", sql):
            self.tables[found[1].lower()].columns |= columns(found[2])
        elif found := re.fullmatch(r"ALTER TABLE `(\w+)` DROP IF EXISTS PARTITION \((.*)\);", sql):
            self.tables[found[1].lower()].partitions.pop(found[2].replace("'", ""), None)
        else:
            raise RefusalError(400, "ParseError", f"Cannot parse: {sql}")

    def _resource(self, method, name, query, headers, body):
        if method == "GET" and not name:
            listed = "".join(
                f"<Resource><Name>{key}</Name><Comment>{escape(comment)}</Comment><ResourceType>file</ResourceType></Resource>"
                for key, (comment, _) in self.resources.items()
                if key.startswith(query.get("name", ""))
            )
            return f"<Resources><Marker></Marker>{listed}</Resources>"
        if method == "POST" and name in self.resources:
            raise RefusalError(409, "ObjectAlreadyExists", f"Resource {name} exists.")
        comment, content = ("", b"") if method == "POST" else self._found(self.resources, name)
        if method == "GET":
            about = {"x-odps-resource-type": "file", "x-odps-comment": comment, "x-odps-resource-size": len(content)}
            return (
                200,
                about | {"x-odps-creation-time": _DATE, "Last-Modified": _DATE},
                b"" if "meta" in query else content,
            )
        if method == "DELETE":
            del self.resources[name]
        else:
            self._step("resource", lambda: self.resources.update({name: (headers.get("x-odps-comment", ""), body)}))
        return ""

    def _tunnel(self, method, table, partition, query, body):
        if [level.partition("=")[0] for level in partition.split(",") if level] != table.partition_keys:
            raise RefusalError(400, "InvalidPartitionSpec", "The partition does not match the table.")
        upload_id = query.get("uploadid") or uuid.uuid4().hex
        if "uploads" in query:
            if query.get("create_partition") == "true" or not partition:
                table.partitions.setdefault(partition, table.arrow_schema().empty_table())
            self._found(table.partitions, partition)
            session = Session(table, partition, query.get("overwrite") == "true")
            self._step("session", lambda: self.sessions.update({upload_id: session}))
        session = self._found(self.sessions, upload_id)
        if method != "GET" and "uploadid" in query and session.status != "normal":
            raise RefusalError(409, "StatusConflict", f"The session is {session.status}.")
        if method == "PUT":
            self._step("block", lambda: self._receive(session, int(query["blockid"]), body))
        elif method == "POST" and "uploadid" in query:
            self._step("commit", lambda: self._commit(session))
        blocks = [{"BlockID": block} for block in list(session.blocks)]
        return json.dumps(
            {"UploadID": upload_id, "Status": session.status, "Schema": table.schema(), "UploadedBlockList": blocks}
        )

    def _receive(self, session, block, body):
        if not 0 <= block < 20_000:
            raise RefusalError(400, "InvalidArgument", "Block ids run from 0 to 19999.")
        schema = session.table.arrow_schema()
        records = pa.ipc.open_stream(schema.serialize().to_pybytes() + _payload(body)).read_all()
        records.validate(full=True)
        self.records_received += len(records)
        session.blocks[block] = records if self.keep else schema.empty_table()

    def _commit(self, session):
        table = session.table
        kept = table.arrow_schema().empty_table() if session.overwrite else table.partitions[session.partition]
        table.partitions[session.partition] = pa.concat_tables(
            [kept, *(data for _, data in sorted(session.blocks.items()))]
        )
        session.status = "closed"


def _payload(body):
    """A chunk size; chunks, each full one followed by its CRC32C; the CRC32C of all."""
    size, chunks = int.from_bytes(body[:4]), []
    for start in range(4, len(body) - 4, size + 4):
        chunk = body[start : min(start + size, len(body) - 4)]
        if len(chunk) == size and google_crc32c.value(chunk) != int.from_bytes(body[start + size : start + size + 4]):
            raise RefusalError(400, "InvalidChecksum", "A chunk is damaged.")
        chunks.append(chunk)
    payload = b"".join(chunks)
    if google_crc32c.value(payload) != int.from_bytes(body[-4:]):
        raise RefusalError(400, "InvalidChecksum", "The block is damaged.")
    return payload


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _handle(self):
        url = urlsplit(self.path)
        path, query = unquote(url.path).removeprefix("/api").strip("/").split("/"), dict(parse_qsl(url.query, True))
        try:
            reply = self.server.service.serve(self.command, path, query, self.headers, self._body())
        except RefusalError as refusal:
            status, code, message = refusal.args
            if status is None:
                self.close_connection = True
                return
            details = (
                f"<Code>{code}</Code><Message>{escape(message)}</Message><RequestId>1</RequestId><HostId>h</HostId>"
            )
            reply = status, {}, f"<Error>{details}</Error>"
        status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in (headers | {"x-odps-request-id": "1", "Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_POST = do_DELETE = _handle

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while (line := self.rfile.readline()) and (size := int(line, 16)):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        if not self.rfile.readline():
            raise RefusalError(None, "", "The client went away.")
        return b"".join(chunks)

    def log_message(self, *_):
        pass
