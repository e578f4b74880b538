from airflow_provider_hbase_migrate.connection import Connection


def storage_connection(sandbox, type="object_storage", password=None, **extra):
    extra = {"endpoint_url": sandbox.s3_endpoint, "region_name": "us-east-1"} | extra
    return Connection(
        "lake", type, login=sandbox.s3_access_key, password=password or sandbox.s3_secret_key, extra=extra
    )
