"""A loopback front for the S3 server that answers with errors on request."""

import threading
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK

_CODES = {500: "InternalError", 503: "SlowDown"}


class FlakyS3(ThreadingHTTPServer):
    """Each request takes one (status, carried_out) off `troubles`. S3 too may report an error for what it has done."""

    def __init__(self, target_port):
        super().__init__((LOOPBACK, 0), _Handler)
        self.target_port, self.port = target_port, self.server_address[1]
        self.troubles = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError, HTTPException):  # clients are killed, and their connections cut
            super().handle()

    def _answer(self):
        length = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(length)) < length:
            raise ConnectionResetError
        try:
            error, carried_out = self.server.troubles.pop()
        except IndexError:
            error, carried_out = None, True
        reply = self._forward(body) if carried_out else None
        if error:
            text = f"<Error><Code>{_CODES[error]}</Code><Message>Try again.</Message></Error>".encode()
            reply = error, {"Content-Length": str(len(text))}, text
        status, headers, content = reply
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _answer

    def _forward(self, body):
        with closing(HTTPConnection(LOOPBACK, self.server.target_port, timeout=60)) as server:
            server.request(self.command, self.path, body, dict(self.headers))
            reply = server.getresponse()
            content = reply.read()
        headers = {name: value for name, value in reply.getheaders() if name != "Transfer-Encoding"}
        return reply.status, {"Content-Length": str(len(content))} | headers, content

    def log_message(self, *_):
        pass
