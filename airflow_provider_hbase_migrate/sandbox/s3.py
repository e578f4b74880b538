"""SeaweedFS as the sandbox's S3 server."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from airflow_provider_hbase_migrate.sandbox.downloads import install
from airflow_provider_hbase_migrate.sandbox.layout import S3_REGION, Layout
from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK, Child, free_port, is_listening

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client


def weed_program() -> Path:
    return install("seaweedfs") / "bin" / "weed"


@contextmanager
def run_s3(layout: Layout) -> Iterator[Child]:
    data = layout.directory / "s3"
    data.mkdir(mode=0o700)
    identity = {
        "name": "sandbox",
        "credentials": [{"accessKey": layout.s3_access_key, "secretKey": layout.s3_secret_key}],
        "actions": ["Admin", "Read", "Write", "List", "Tagging"],
    }
    (data / "identities.json").write_text(json.dumps({"identities": [identity]}))
    options: dict[str, object] = {
        "dir": ".",
        "ip": LOOPBACK,
        "ip.bind": LOOPBACK,
        "master.electionTimeout": "500ms",
        "master.heartbeatInterval": "100ms",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 1024,
        "volume.max": 100_000,  # Each bucket takes a volume.
        "volume.minFreeSpace": "100MiB",
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "identities.json",
        "s3.localSocket": "s3.sock",
        "s3.port": layout.s3_port,
        "s3.port.grpc": free_port(),
        "s3.port.iceberg": 0,
    }
    for server in ("master", "volume", "filer"):
        options |= {f"{server}.port": free_port(), f"{server}.port.grpc": free_port()}
    command = [str(weed_program()), "-logtostderr", "server", *(f"-{name}={value}" for name, value in options.items())]
    environment = {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    try:
        with Child(command, layout.log("s3"), environment=environment, directory=data) as child:
            yield child
    finally:
        for server in ("master", "volume", "filer", "s3"):  # No option moves these sockets.
            Path(f"/tmp/seaweedfs-{server}-grpc-{options[f'{server}.port.grpc']}.sock").unlink(missing_ok=True)


def s3_client(layout: Layout) -> "S3Client":
    return boto3.Session().client(
        "s3",
        endpoint_url=layout.s3_endpoint,
        region_name=S3_REGION,
        aws_access_key_id=layout.s3_access_key,
        aws_secret_access_key=layout.s3_secret_key,
        config=Config(s3={"addressing_style": "path"}, proxies={}),
    )


def accepts_objects(layout: Layout) -> bool:
    """The port opens before the volume server has joined, so only a write shows that the server is ready."""
    if not is_listening(layout.s3_port):
        return False
    client = s3_client(layout)
    try:
        if not client.list_buckets().get("Buckets"):
            client.create_bucket(Bucket="probe")
        client.put_object(Bucket="probe", Key="probe", Body=b"probe")
        client.delete_object(Bucket="probe", Key="probe")
        client.delete_bucket(Bucket="probe")
    except (BotoCoreError, ClientError):
        return False
    return True
