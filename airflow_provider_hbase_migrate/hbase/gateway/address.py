"""Where a gateway is, from a host that may be a name, `name:port` or a URL."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint

_GATEWAY_PORT, _HOSTED_PORT, _HTTPS_PORT = 9090, 9190, 443
_HOST = re.compile(r"(https?://)?([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?(/[!-~]*)?", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    path: str
    transport: str
    tls: bool

    @classmethod
    def of(cls, endpoint: Endpoint) -> Self:
        def wrong(problem: str) -> ConfigError:
            # The host is not quoted, because a URL may hold a password.
            return ConfigError(f"Connection '{endpoint.conn_id}' {problem}.")

        text = f"[{endpoint.host}]" if re.fullmatch(r"[\da-fA-F]*(:[\da-fA-F]*){2,}", endpoint.host) else endpoint.host
        if not (match := _HOST.fullmatch(text)):
            raise wrong("needs one name, name:port or http(s):// URL as its host, with no login or spaces in it")
        try:
            url = urlsplit(text if match[1] else f"//{text}")
            port = url.port
        except ValueError:
            raise wrong("has a host whose address or port is not valid") from None
        if port and endpoint.port and port != endpoint.port:
            raise wrong(f"has port {port} in its host and {endpoint.port} in its port field. Keep one of them")
        if url.scheme == "http" and endpoint.uses_tls:
            raise wrong("has TLS settings and an http:// host. Write https://")
        tls = url.scheme == "https" or endpoint.uses_tls or (endpoint.serverless and not url.scheme)
        transport = "http" if url.scheme else endpoint.transport
        if endpoint.auth == "kerberos" and transport == "framed":
            raise wrong("has auth 'kerberos', which no gateway offers with transport 'framed'. Use 'buffered'")
        if endpoint.protection != "authentication" and transport == "http" and not tls:
            raise wrong(f"requires protection '{endpoint.protection}', which over HTTP only TLS gives. Use https://")
        hosted = _HTTPS_PORT if tls else _HOSTED_PORT
        usual = hosted if endpoint.serverless or url.scheme == "https" else _GATEWAY_PORT
        if not 0 < (port := port or endpoint.port or usual) < 65536:
            raise wrong(f"has port {port}. A port is a number from 1 to 65535")
        return cls(url.hostname or "", port, match[4] or "/", transport, tls)
