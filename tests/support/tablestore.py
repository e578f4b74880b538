"""A stand-in for Tablestore that answers DescribeTable and GetRange. Its rows are encoded by the SDK itself."""

import base64
import hashlib
import hmac
import json
import threading
from bisect import bisect_left
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import tablestore
from tablestore.plainbuffer.plain_buffer_builder import PlainBufferBuilder
from tablestore.protobuf import table_store_pb2 as messages

_ACCESS_ID, _SECRET = "stand-in-id", "stand-in-secret"
_HEADER_BYTES = 4


class Tablestore:
    """One table, whose primary key is a string and an integer. `rows` are dicts, in key order.

    Every other page is empty, as when the real service has used up a request's capacity.
    """

    def __init__(self, table, key, rows, page=1000):
        self.table, self.key, self.page, self.pages = table, key, page, 0
        self._keys = [tuple(row[name] for name in key) for row in rows]
        self._rows = [
            PlainBufferBuilder.serialize_for_put_row(
                [(name, row[name]) for name in key],
                [(name, value, 1) for name, value in row.items() if name not in key],
            )
            for row in rows
        ]
        self._places = {self._encoded(key): place for place, key in enumerate(self._keys)}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def connection(self, **changes):
        fields = {"conn_type": "generic", "host": f"http://127.0.0.1:{self._server.server_port}", "schema": "shop"}
        return json.dumps(fields | {"login": _ACCESS_ID, "password": _SECRET} | changes)

    def serve(self, action, headers, body):
        if headers["x-ots-accesskeyid"] != _ACCESS_ID:
            return 403, messages.Error(code="OTSAuthFailed", message="The AccessKeyID does not exist.")
        request = getattr(messages, f"{action}Request").FromString(body)
        if request.table_name != self.table:
            return 404, messages.Error(code="OTSObjectNotExist", message="Requested table does not exist.")
        return 200, self._describe() if action == "DescribeTable" else self._range(request)

    def _describe(self):
        key = [{"name": name, "type": kind} for name, kind in zip(self.key, ("STRING", "INTEGER"), strict=True)]
        return messages.DescribeTableResponse(
            table_meta={"table_name": self.table, "primary_key": key},
            reserved_throughput_details={"capacity_unit": {"read": 0, "write": 0}, "last_increase_time": 0},
            table_options={"time_to_live": -1, "max_versions": 1},
        )

    def _range(self, request):
        self.pages += 1
        start, end = self._place(request.inclusive_start_primary_key), self._place(request.exclusive_end_primary_key)
        stop = min(start + self.page * (self.pages % 2), end)
        rows = b"".join(row[_HEADER_BYTES * bool(n) :] for n, row in enumerate(self._rows[start:stop]))
        following = self._encoded(self._keys[stop]) if stop < end else None
        return messages.GetRangeResponse(
            consumed={"capacity_unit": {"read": 1}}, rows=rows, next_start_primary_key=following
        )

    def _place(self, encoded):
        """The SDK cannot decode infinite bounds, so they are recognised by their bytes."""
        if encoded in self._places:
            return self._places[encoded]
        low, high = tablestore.INF_MIN, tablestore.INF_MAX
        bounds = {self._encoded((low, low)): 0, self._encoded((high, high)): len(self._keys)}
        for first in {key[0] for key in self._keys}:
            bounds[self._encoded((first, low))] = bisect_left(self._keys, (first,))
        return bounds[encoded]

    def _encoded(self, key):
        return bytes(PlainBufferBuilder.serialize_primary_key(list(zip(self.key, key, strict=True))))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        status, reply = self.server.service.serve(self.path.strip("/"), self.headers, request)
        body = reply.SerializePartialToString()
        headers = {
            "x-ots-contentmd5": base64.b64encode(hashlib.md5(body).digest()).decode(),
            "x-ots-contenttype": "protocol buffer",
            "x-ots-date": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
            "x-ots-requestid": "1",
        }
        signed = "".join(f"{name}:{value}\n" for name, value in headers.items()) + self.path
        signature = base64.b64encode(hmac.digest(_SECRET.encode(), signed.encode(), "sha1")).decode()
        self.send_response(status)
        for name, value in (
            headers | {"Authorization": f"OTS {_ACCESS_ID}:{signature}", "Content-Length": len(body)}
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
