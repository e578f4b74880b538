"""How to reach a cluster: the settings of both HBase connection types."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.model import Model
from airflow_provider_hbase_migrate.stop import Stop

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.hbase.cluster import Cluster

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class EndpointExtras(Model):
    """What a connection's extra may hold."""

    protocol: Annotated[Literal["native", "thrift2", "thrift"], AnyCase] = Field("native", description="Protocol")
    znode_parent: str = Field("/hbase", description="HBase's root in ZooKeeper")
    transport: Annotated[Literal["buffered", "framed", "http"], AnyCase] = Field(
        "buffered", description="Transport of a Thrift gateway"
    )
    timeout: float = Field(60, gt=0, description="Seconds to wait for one reply")
    retry_seconds: float = Field(300, ge=0, description="Seconds to keep retrying without progress")
    cu_limit: float | None = Field(None, ge=0, description="Write capacity units a second (0: no limit)")
    auth: Annotated[Literal["simple", "kerberos"], AnyCase] = Field("simple", description="Authentication")
    kerberos_principal: str | None = Field(None, description="Our Kerberos principal")
    kerberos_keytab: str | None = Field(None, description="Path of its keytab (default: the ticket cache)")
    kerberos_service: str = Field("hbase", description="Service name in the servers' principals")
    protection: Annotated[Literal["authentication", "integrity", "privacy"], AnyCase] = Field(
        "authentication", description="Weakest Kerberos protection to accept"
    )
    tls: bool = Field(False, description="Use TLS")
    tls_ca_file: str | None = Field(None, description="CA certificates (default: the system's)")
    tls_cert_file: str | None = Field(None, description="Client certificate")
    tls_key_file: str | None = Field(None, description="Client certificate's key")

    @property
    def uses_tls(self) -> bool:
        return self.tls or bool(self.tls_ca_file or self.tls_cert_file)

    @model_validator(mode="after")
    def _leave_no_security_setting_unused(self) -> Self:
        wants_kerberos = self.kerberos_principal or self.kerberos_keytab or self.protection != "authentication"
        if wants_kerberos and self.auth != "kerberos":
            raise ValueError("kerberos_principal, kerberos_keytab and protection need auth 'kerberos'")
        if self.tls_key_file and not self.tls_cert_file:
            raise ValueError("tls_key_file needs tls_cert_file")
        return self


class Endpoint(EndpointExtras):
    conn_id: str
    serverless: bool = False
    host: str
    port: int | None = None
    login: str | None = None
    password: SecretStr | None = None

    @classmethod
    def of(cls, connection: Connection) -> Self:
        if connection.type not in ("hbase_cluster", "hbase_serverless"):
            raise ConfigError(
                f"Connection '{connection.id}' has type '{connection.type}', not hbase_cluster or hbase_serverless."
            )
        if not (connection.host or "").strip():
            raise ConfigError(f"Connection '{connection.id}' has no host.")
        # Airflow's form stores the fields that were left empty.
        extras = {name: value for name, value in connection.extra.items() if value not in (None, "")}
        serverless = connection.type == "hbase_serverless"
        try:
            settings = dict(EndpointExtras.parse(**extras))
        except ConfigError as error:
            raise ConfigError(f"Extra of connection '{connection.id}': {error}") from None
        if serverless:
            settings |= {"protocol": "thrift2", "transport": "http"}
        return cls.parse(
            conn_id=connection.id,
            serverless=serverless,
            host=(connection.host or "").strip(),
            port=connection.port,
            login=connection.login or None,
            password=connection.password or None,
            **settings,
        )


def connect(endpoint: Endpoint, stop: Stop) -> "Cluster":
    """Opens nothing yet: the first call does."""
    if endpoint.protocol == "native":
        from airflow_provider_hbase_migrate.hbase.native.cluster import NativeCluster

        return NativeCluster(endpoint, stop)
    if endpoint.protocol == "thrift2":
        from airflow_provider_hbase_migrate.hbase.thrift2.cluster import Thrift2Cluster

        return Thrift2Cluster(endpoint, stop)
    from airflow_provider_hbase_migrate.hbase.thrift1.cluster import Thrift1Cluster

    return Thrift1Cluster(endpoint, stop)
