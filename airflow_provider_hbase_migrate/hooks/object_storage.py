"""The `object_storage` connection."""

from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseHook

from airflow_provider_hbase_migrate.errors import MigrateError
from airflow_provider_hbase_migrate.hooks.connections import find_connection
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.settings import StorageSettings

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.storage.folder import Folder

_TEST_CONFIG = {"connect_timeout": 5, "read_timeout": 10, "retries": {"total_max_attempts": 1}}


class ObjectStorageHook(BaseHook):
    """S3, OSS or OBS, through an `object_storage` or `aws` connection."""

    conn_name_attr = "storage_conn_id"
    default_conn_name = "object_storage_default"
    conn_type = "object_storage"
    hook_name = "Object storage (S3, OSS, OBS)"

    def __init__(self, storage_conn_id: str = default_conn_name) -> None:
        super().__init__()
        self.storage_conn_id = storage_conn_id

    def get_conn(self, scheme: str = "s3") -> Any:
        """A boto3 client, with the settings that the store of "s3", "oss" or "obs" needs."""
        from airflow_provider_hbase_migrate.storage.s3_client import s3_client

        return s3_client(find_connection(self.storage_conn_id), scheme)

    def folder(self, uri: str) -> "Folder":
        """The files under an s3://, oss://, obs:// or file:// URI."""
        from airflow_provider_hbase_migrate.storage.folder import needs_connection, open_folder

        return open_folder(uri, find_connection(self.storage_conn_id) if needs_connection(uri) else None, Stop())

    def test_connection(self) -> tuple[bool, str]:
        """Lists the extra's `test_location`, or else the buckets, which not every key may."""
        from botocore.exceptions import BotoCoreError, ClientError

        from airflow_provider_hbase_migrate.storage.folder import open_folder
        from airflow_provider_hbase_migrate.storage.s3_client import s3_client

        try:
            connection = find_connection(self.storage_conn_id)
            settings = StorageSettings.of(connection)
            connection.extra["config_kwargs"] = settings.config_kwargs | _TEST_CONFIG
            if location := settings.test_location:
                open_folder(location, connection, Stop()).check()
                return True, f"Connected, and can list {location}."
            return True, f"Connected. Buckets: {len(s3_client(connection).list_buckets()['Buckets'])}."
        except ClientError as error:
            return False, f"{error}. If this key may not list all buckets, set test_location."
        except (MigrateError, BotoCoreError, ValueError) as error:
            return False, str(error)
