"""The arguments of imports from other databases. Operators open the sources, since that takes Airflow's hooks."""

from typing import Any, Self

from pydantic import Field, model_validator

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.load.spec import ImportSpec
from airflow_provider_hbase_migrate.jobs.spec import Window


class WindowedSpec(ImportSpec):
    window: Window = Field(default_factory=Window)


class SqlSpec(WindowedSpec):
    sql_conn_id: str = Field(description="Connection of the database.")
    sql: str = Field(min_length=1, description="One query, or the name of a .sql file.")
    parameters: dict[str, Any] | list[Any] | None = Field(
        None, exclude=True, description="Values for the query's placeholders, beside those of the window."
    )


class DocumentSpec(WindowedSpec):
    query: dict[str, Any] | str | None = Field(None, exclude=True, description="Filter, as a dict or as JSON text.")
    window_field: str | None = Field(None, description="Date field that the window applies to.")

    @model_validator(mode="after")
    def _window_has_field(self) -> Self:
        if self.window.bounded != bool(self.window_field):
            raise ConfigError("window_field and a window (incremental, start_time or end_time) need each other.")
        return self


class MongoSpec(DocumentSpec):
    mongo_conn_id: str = Field("mongo_default", description="Connection of MongoDB.")
    database: str | None = Field(None, description="Default: the connection's schema.")
    collection: str = Field(description="Collection to read.")


class OpenSearchSpec(DocumentSpec):
    opensearch_conn_id: str = Field("opensearch_default", description="Connection of OpenSearch or Elasticsearch.")
    index: str = Field(min_length=1, description="Index, alias or pattern to read.")


class TablestoreSpec(ImportSpec):
    tablestore_conn_id: str = Field("tablestore_default", description="Connection of the Tablestore instance.")
    source_table: str = Field(description="Tablestore table to read.")
    start_primary_key: dict[str, Any] = Field({}, exclude=True, description="Leading key values of the first row.")
    end_primary_key: dict[str, Any] = Field({}, exclude=True, description="Leading key values to stop before.")
