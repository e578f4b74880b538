"""The settings of mysqlreader, postgresqlreader and mongodbreader."""

import re
from typing import Annotated, Any, ClassVar, NamedTuple, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from airflow_provider_hbase_migrate.dialects.datax.fields import Secret, Several, Text, Whole
from airflow_provider_hbase_migrate.dialects.files import Settings, match

# They tune Java's driver, and change neither the rows nor the connection's security.
_IDLE_OPTIONS = (
    *("useUnicode", "characterEncoding", "autoReconnect", "allowPublicKeyRetrieval", "rewriteBatchedStatements"),
    *("useCursorFetch", "connectTimeout", "socketTimeout", "allowMultiQueries"),
)
_NUMBERED_TABLES = re.compile(r"([\w.]+)\[(\d{1,9})-(\d{1,9})\](.*)", re.ASCII)
_MOST_TABLES = 10_000


class JdbcUrl(NamedTuple):
    host: str
    port: int | None
    database: str
    options: dict[str, str]

    @classmethod
    def parse(cls, secret: SecretStr, scheme: str, options: tuple[str, ...]) -> Self:
        """Its errors never quote the URL, which may hold a password."""
        try:
            url = urlsplit(secret.get_secret_value().strip().removeprefix("jdbc:"))
            host, port = url.hostname or "", url.port
        except ValueError:
            host = ""
        if not host or url.scheme != scheme or url.username:
            raise ValueError(f"jdbcUrl must have the form jdbc:{scheme}://host:port/database.")
        known = ("user", "password", *options, *_IDLE_OPTIONS)
        try:
            given = {
                match(name, known, "option"): value
                for name, value in parse_qsl(re.sub(r"\bssl(?=&|$)", "ssl=true", url.query))
            }
        except ValueError as error:
            raise ValueError(f"jdbcUrl has an {error} An Airflow connection takes the driver's own options.") from None
        if given.get("useSSL", "false").lower() != "false":
            raise ValueError("useSSL in jdbcUrl is not supported. Set TLS up in an Airflow connection: reader_conn_id.")
        return cls(host, port, unquote(url.path.strip("/")), given)


def _each_table(entries: list[str]) -> list[str]:
    """An entry may list several, as `a, b` and `orders_[00-15]` do."""
    tables: list[str] = []
    for entry in entries:
        for name in map(str.strip, [entry] if "(" in entry else entry.split(",")):  # a subquery has commas of its own
            if not (numbered := _NUMBERED_TABLES.fullmatch(name)):
                tables.append(name)
                continue
            first, last = sorted((numbered[2], numbered[3]), key=int)
            if len(tables) + int(last) - int(first) >= _MOST_TABLES:
                raise ValueError(f"'{name[:100]}' makes more than {_MOST_TABLES:,} tables. Share them among jobs.")
            tables += [f"{numbered[1]}{n:0{len(first)}}{numbered[4]}" for n in range(int(first), int(last) + 1)]
    return tables


class Database(Settings):
    jdbc_url: Several[Secret] = []
    """Replicas: the first that answers is read."""
    table: Annotated[Several[str], AfterValidator(_each_table)] = []
    query_sql: Several[str] = []


class SqlReader(Settings):
    scheme: ClassVar[str]
    url_options: ClassVar[tuple[str, ...]]
    unsupported = {
        "session": "Put its settings in the Airflow connection, or use SqlToHBaseOperator.",
        "mandatoryEncoding": "Convert the column in querySql.",
    }

    connection: Several[Database] = Field(min_length=1)
    username: Text | None = None
    password: Secret | None = None
    column: Several[Text] = []
    where: str = ""
    split_pk: str = ""
    fetch_size: Whole | None = None

    @model_validator(mode="after")
    def _has_queries(self) -> Self:
        for database in self.connection:
            if bool(database.table) == bool(database.query_sql):
                raise ValueError("each connection needs table or querySql, and not both.")
            if database.table and not self.column:
                raise ValueError('table needs column: a list of names, or ["*"].')
            self.urls(database)
        return self

    def urls(self, database: Database) -> list[JdbcUrl]:
        return [JdbcUrl.parse(url, self.scheme, self.url_options) for url in database.jdbc_url]

    def queries(self, database: Database) -> list[str]:
        where = f" WHERE {self.where}" if self.where.strip() else ""
        return database.query_sql or [
            f"SELECT {', '.join(self.column)} FROM {table}{where}" for table in database.table
        ]

    def notes(self) -> list[str]:
        given = {name for database in self.connection for url in self.urls(database) for name in url.options}
        notes = [f"{name} in jdbcUrl has no effect: it is for Java's driver" for name in _IDLE_OPTIONS if name in given]
        if self.split_pk.strip():
            notes.append("splitPk is only a hint: each table is read by one query, and all channels write its rows")
        if self.fetch_size is not None:
            notes.append("fetchSize has no effect: batches are sized in bytes")
        if (self.column or self.where.strip()) and any(database.query_sql for database in self.connection):
            notes.append("column and where have no effect on querySql, as in DataX")
        return notes


class MySqlReader(SqlReader):
    scheme = "mysql"
    url_options = ("useSSL",)


class PostgreSqlReader(SqlReader):
    scheme = "postgresql"
    url_options = ("ssl", "sslmode", "sslrootcert", "currentSchema")


class MongoColumn(Settings):
    name: str = Field(min_length=1)
    type: Annotated[str, Field(min_length=1)] = "string"
    """A value keeps its own type. Only `json` and the array types change it."""
    splitter: str = ""

    @model_validator(mode="after")
    def _can_join(self) -> Self:
        if self.is_array and not self.splitter:
            raise ValueError("an array needs splitter.")
        return self

    @property
    def is_array(self) -> bool:
        return self.type.strip().lower() in ("array", "document.array")


class MongoReader(Settings):
    address: Several[str] = []
    user_name: Text | None = None
    user_password: Secret | None = None
    password: Secret | None = None
    auth_db: str | None = None
    db_name: str | None = None
    database: str | None = None
    collection_name: str
    query: str | dict[str, Any] = ""
    column: list[MongoColumn] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_database(self) -> Self:
        if not (self.db_name or self.database):
            raise ValueError("dbName is required.")
        if any("@" in address or "/" in address for address in self.address):
            raise ValueError("each address must have the form host:port.")
        return self

    def notes(self) -> list[str]:
        return []
