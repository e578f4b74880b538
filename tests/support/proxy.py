"""A loopback TCP proxy that misbehaves on request."""

import socket
import socketserver
import threading
import time
from contextlib import suppress

from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK


class Proxy:
    """Listens on `port` and forwards to `target_port`, both on 127.0.0.1.

    `delay` holds back each piece of a reply by that many seconds. `connections`, `cuts` and `reply_bytes` count.
    """

    def __init__(self, target_port, delay=0.0):
        self.delay = delay
        self.connections = self.cuts = self.reply_bytes = 0
        self._target_port = target_port
        self._sockets = set()
        self._lock = threading.RLock()
        self._flowing = threading.Event()
        self._flowing.set()
        self._trap = None
        self._server = socketserver.ThreadingTCPServer((LOOPBACK, 0), lambda client, *_: self._serve(client))
        self._server.socket.listen(128)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._hang_up(*self._sockets)
        self.resume()

    def cut(self, after_bytes=None):
        """Drop every open connection, now or once that many more reply bytes have passed. New ones work."""
        with self._lock:
            if after_bytes is None:
                self.cuts += 1
                self._hang_up(*self._sockets)
            else:
                self._trap = (self.reply_bytes + after_bytes, self.cut)

    def stall(self, after_bytes=None):
        """Pass nothing on until `resume`, from now or once that many more reply bytes have passed."""
        with self._lock:
            if after_bytes is None:
                self._flowing.clear()
            else:
                self._trap = (self.reply_bytes + after_bytes, self.stall)

    @property
    def is_stalled(self):
        return not self._flowing.is_set()

    def resume(self):
        self._flowing.set()

    def _serve(self, client):
        with suppress(OSError), socket.create_connection((LOOPBACK, self._target_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._lock:
                self.connections += 1
                self._sockets |= {client, server}
            threading.Thread(target=self._pump, args=(client, server, self._send_request), daemon=True).start()
            self._pump(server, client, self._send_reply)

    def _pump(self, source, target, send):
        with suppress(OSError):
            while data := source.recv(1 << 18):
                send(target, data)
        self._hang_up(source, target)

    def _send_request(self, server, data):
        self._flowing.wait()
        server.sendall(data)

    def _send_reply(self, client, data):
        time.sleep(self.delay)
        while data:
            self._flowing.wait()
            with self._lock:
                size, spring = len(data), None
                if self._trap and self._trap[0] <= self.reply_bytes + size:
                    size, spring = self._trap[0] - self.reply_bytes, self._trap[1]
                    self._trap = None
                self.reply_bytes += size
            try:
                client.sendall(data[:size])
            finally:
                if spring:
                    spring()
            data = data[size:]

    def _hang_up(self, *ends):
        with self._lock:
            for end in ends:
                self._sockets.discard(end)
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)
