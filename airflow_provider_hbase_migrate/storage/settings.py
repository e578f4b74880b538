"""What a storage connection says. Light to import: the connection form is made from it."""

from typing import Any, Self

from pydantic import Field

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.model import Model

_AMAZON_TYPES = ("aws", "s3")


class StorageSettings(Model):
    """The connection's extra. Fields with a description are on the form; the rest are the Amazon provider's."""

    endpoint_url: str | None = Field(None, description="Endpoint URL (empty for Amazon S3)")
    region_name: str | None = Field(None, description="Region")
    console_url: str | None = Field(
        None, description="Web page of a folder, with {bucket} and {path}, for the tasks' Output link"
    )
    test_location: str | None = Field(
        None, description="Location that the Test button checks, such as s3://bucket/path"
    )
    aws_access_key_id: str = Field("", repr=False)
    aws_secret_access_key: str = Field("", repr=False)
    aws_session_token: str | None = Field(None, repr=False)
    profile_name: str | None = None
    role_arn: str | None = None
    assume_role_method: str = "assume_role"
    assume_role_kwargs: dict[str, Any] = {}
    verify: bool | str | None = Field(None, union_mode="left_to_right")  # a connection URI gives "false" as text
    config_kwargs: dict[str, Any] = Field({}, repr=False)
    service_config: dict[str, dict[str, Any]] = {}

    @classmethod
    def of(cls, connection: Connection) -> Self:
        if connection.type not in ("object_storage", *_AMAZON_TYPES, "generic", ""):
            raise ConfigError(
                f"Connection '{connection.id}' has type '{connection.type}'. Storage needs 'object_storage' or 'aws'."
            )
        extra = {name: value for name, value in connection.extra.items() if value not in (None, "")}
        # In our own type an unknown name is a mistake, and a misspelt endpoint would send everything to Amazon.
        if connection.type != "object_storage":
            extra = {name: value for name, value in extra.items() if name in cls.model_fields}
        if connection.host and connection.type not in _AMAZON_TYPES:
            address = f"{connection.host}:{connection.port}" if connection.port else connection.host
            extra.setdefault("endpoint_url", address)
        try:
            return cls.parse(**extra)
        except ConfigError as error:
            raise ConfigError(f"Extra of connection '{connection.id}': {error}") from None

    @property
    def endpoint(self) -> str | None:
        """None unless the connection names one."""
        if not (address := (self.service_endpoint("s3") or self.endpoint_url or "").strip()):
            return None
        return address if "://" in address else f"https://{address}"

    def service_endpoint(self, service: str) -> str | None:
        return self.service_config.get(service, {}).get("endpoint_url")
