"""What a sandbox consists of, where its files are and which ports it has: all that another process needs to use it."""

import secrets
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK, free_port

REALM = "SANDBOX.TEST"
SUPERUSER = "admin"
PLAIN_USER = "guest"
S3_REGION = "us-east-1"

Protection = Literal["authentication", "integrity", "privacy"]


class Layout(BaseModel):
    directory: Path
    version: str
    s3a: bool
    kerberos: Protection | None
    tls: bool
    zookeeper_port: int = Field(default_factory=free_port)
    thrift_port: int = Field(default_factory=free_port)
    thrift2_port: int = Field(default_factory=free_port)
    s3_port: int = Field(default_factory=free_port)
    region_server_ports: list[int]
    s3_access_key: str = "sandbox"
    s3_secret_key: str = Field(default_factory=lambda: secrets.token_hex(16), repr=False)

    @property
    def host(self) -> str:
        """Kerberos names a service after its host, so a secured cluster needs a name."""
        return "localhost" if self.kerberos else LOOPBACK

    @property
    def region_servers(self) -> int:
        return len(self.region_server_ports)

    @property
    def is_standalone(self) -> bool:
        # The ZooKeeper inside a standalone 1.4 listens on every interface.
        return self.region_servers == 1 and self.version != "1.4"

    @property
    def s3_endpoint(self) -> str:
        return f"http://{LOOPBACK}:{self.s3_port}"

    @property
    def conf(self) -> Path:
        return self.directory / "conf"

    @property
    def krb5_conf(self) -> Path:
        return self.conf / "krb5.conf"

    def log(self, name: str) -> Path:
        return self.directory / "logs" / f"{name}.log"

    def keytab(self, user: str) -> Path:
        return self.conf / f"{user}.keytab"

    def pem(self, name: str) -> Path:
        return self.conf / f"{name}.pem"

    def gateway_ports(self) -> dict[str, int]:
        if self.kerberos:
            return {"thrift2": self.thrift2_port}
        return {"thrift": self.thrift_port, "thrift2": self.thrift2_port}

    def kerberos_extra(self, user: str) -> dict[str, Any]:
        return {
            "auth": "kerberos",
            "kerberos_principal": f"{user}@{REALM}",
            "kerberos_keytab": str(self.keytab(user)),
            "kerberos_service": "hbase",
            "protection": self.kerberos,
        }

    def connections(self) -> dict[str, dict[str, Any]]:
        login = self.kerberos_extra(SUPERUSER) if self.kerberos else {}
        tls = {
            "tls": True,
            "tls_ca_file": str(self.pem("ca")),
            "tls_cert_file": str(self.pem("client")),
            "tls_key_file": str(self.pem("client-key")),
        }

        def hbase(port: int, extra: dict[str, Any]) -> dict[str, Any]:
            return {"conn_type": "hbase_cluster", "host": self.host, "port": port, "extra": extra}

        connections = {"hbase_default": hbase(self.zookeeper_port, login | (tls if self.tls else {}))}
        for protocol, port in self.gateway_ports().items():
            connections[f"hbase_{protocol}"] = hbase(port, {"protocol": protocol} | login)
        if self.kerberos:
            native = connections["hbase_default"]["extra"]
            connections["hbase_guest"] = hbase(self.zookeeper_port, native | self.kerberos_extra(PLAIN_USER))
        connections["object_storage_default"] = {
            "conn_type": "object_storage",
            "login": self.s3_access_key,
            "password": self.s3_secret_key,
            "extra": {"endpoint_url": self.s3_endpoint, "region_name": S3_REGION},
        }
        return connections
