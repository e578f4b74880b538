"""TLS that always verifies the server."""

import ssl
from pathlib import Path

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint


def tls_context(endpoint: Endpoint) -> ssl.SSLContext:
    files = {name: getattr(endpoint, name) for name in ("tls_ca_file", "tls_cert_file", "tls_key_file")}
    for name, path in files.items():
        if path and not Path(path).is_file():
            raise ConfigError(f"{name} of connection '{endpoint.conn_id}' must be the path of a file on this machine.")
    try:
        context = ssl.create_default_context(cafile=endpoint.tls_ca_file)
        if endpoint.tls_cert_file:
            # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
            context.load_cert_chain(endpoint.tls_cert_file, endpoint.tls_key_file, password="")
    except OSError as error:
        given = ", ".join(name for name, path in files.items() if path)
        raise ConfigError(
            f"Connection '{endpoint.conn_id}': cannot load {given} ({error}). "
            "They must be PEM files, and the key must match its certificate and have no password."
        ) from None
    return context
