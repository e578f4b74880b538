import base64
import hashlib
import os
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import AccessError, ConfigError, NotFoundError, StoppedError, TransientError
from airflow_provider_hbase_migrate.sandbox.process import free_port
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage import s3_client as clients
from airflow_provider_hbase_migrate.storage.folder import open_folder
from tests.support.proxy import Proxy
from tests.support.storage import storage_connection

ONCE = {"retries": {"total_max_attempts": 1}}
REPLY = b"""<R><UploadId>u</UploadId><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId>
<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleResult></R>"""


@pytest.fixture
def recorder():
    """Stands in for a store that cannot run here: it accepts every request, and keeps it."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append(SimpleNamespace(url=self.path, headers=self.headers, body=body))
            self.wfile.write(b'HTTP/1.1 200 OK\r\nETag: "e"\r\nContent-Length: %d\r\n\r\n%s' % (len(REPLY), REPLY))

        do_GET = do_PUT = do_POST = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests)
        server.shutdown()


@pytest.fixture
def no_worker_credentials(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_") and name != "AWS_EC2_METADATA_DISABLED"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


def keyed(**extra):
    return Connection("lake", "object_storage", login="key", password="hush", extra=extra)


@pytest.mark.parametrize(("scheme", "signature"), [("oss", "AWS key:"), ("obs", "AWS4-HMAC-SHA256 ")])
def test_oss_and_obs_get_virtual_hosts_plain_bodies_and_md5(recorder, scheme, signature):
    # As a proxy, the recorder sees the host name without anyone having to resolve it.
    connection = keyed(endpoint_url="http://store.invalid", config_kwargs={"proxies": {"http": recorder.url}})
    folder = open_folder(f"{scheme}://lake/orders", connection, Stop())
    folder.write("small", b"small body")
    upload = folder.upload("large")
    upload.write(b"part body")
    folder.complete(upload.finish())
    folder.delete(["small"])
    put, _, part, _, delete = recorder.requests
    assert (put.url, put.body, part.body) == ("http://lake.store.invalid/orders/small", b"small body", b"part body")
    for request in (put, part, delete):
        assert request.headers.get_all("Content-MD5") == [base64.b64encode(hashlib.md5(request.body).digest()).decode()]
    for request in recorder.requests:
        assert request.headers["Authorization"].startswith(signature)
        assert not {"Content-Encoding", "X-Amz-Trailer", "If-None-Match"} & set(request.headers)


@pytest.mark.parametrize(
    ("scheme", "extra", "endpoint", "signature"),
    [
        ("oss", {"region_name": "oss-cn-hangzhou"}, "https://s3.oss-cn-hangzhou.aliyuncs.com", "s3"),
        ("obs", {"region_name": "cn-north-4"}, "https://obs.cn-north-4.myhuaweicloud.com", "s3v4"),
        ("s3", {"endpoint_url": " oss-cn-beijing.aliyuncs.com"}, "https://oss-cn-beijing.aliyuncs.com", "s3"),
    ],
)
def test_a_vendor_is_known_by_scheme_or_endpoint(scheme, extra, endpoint, signature):
    meta = clients.s3_client(keyed(**extra), scheme).meta  # sends nothing
    assert (meta.endpoint_url, meta.config.signature_version) == (endpoint, signature)
    assert meta.config.s3["addressing_style"] == "virtual"


def test_a_misspelt_or_misplaced_endpoint_does_not_mean_amazon():
    with pytest.raises(ConfigError, match=r"'lake'.*Did you mean 'endpoint_url'"):
        clients.s3_client(keyed(endpoint="http://127.0.0.1:9"))  # sends nothing
    generic = replace(keyed(session_kwargs={}), type="generic", host="http://127.0.0.1", port=9)
    assert clients.s3_client(generic).meta.endpoint_url == "http://127.0.0.1:9"


def test_an_aws_connection_assumes_its_role(recorder):
    endpoints = {service: {"endpoint_url": recorder.url} for service in ("s3", "sts")}
    connection = keyed(role_arn="arn:aws:iam::123456789012:role/lake", service_config=endpoints)
    open_folder("s3://lake", replace(connection, type="aws"), Stop()).check()
    assume, listing = recorder.requests
    assert b"role%2Flake" in assume.body and "Credential=key/" in assume.headers["Authorization"]
    assert "Credential=assumed/" in listing.headers["Authorization"]


def test_a_missing_bucket_or_credential_is_named(hbase_sandbox, shared_bucket, no_worker_credentials):
    good = storage_connection(hbase_sandbox, type="aws")
    for uri, connection, error, message in [
        ("s3://no-such-bucket/x", good, NotFoundError, "bucket 'no-such-bucket' does not exist"),
        (f"s3://{shared_bucket}", replace(good, password="hush"), AccessError, "credentials of connection 'lake'"),
        (f"s3://{shared_bucket}", replace(good, password=None), AccessError, "needs both"),
        (f"s3://{shared_bucket}", replace(good, login=None, password=None), AccessError, "no credentials"),
        (f"s3://{shared_bucket}", replace(good, type="hbase_cluster"), ConfigError, "has type 'hbase_cluster'"),
        ("oss://lake", keyed(), ConfigError, "endpoint_url or region_name"),
    ]:
        with pytest.raises(error, match=message) as raised:
            open_folder(uri, connection, Stop()).check()
        assert "hush" not in str(raised.value)


def test_a_store_that_is_down_is_worth_a_retry():
    folder = open_folder("s3://lake", keyed(endpoint_url=f"http://127.0.0.1:{free_port()}", config_kwargs=ONCE), Stop())
    with pytest.raises(TransientError, match="Cannot reach s3://lake"):
        folder.check()


def test_the_store_rejects_a_part_that_differs_from_its_checksum(hbase_sandbox, shared_bucket, monkeypatch):
    upload = open_folder(f"s3://{shared_bucket}", storage_connection(hbase_sandbox, config_kwargs=ONCE), Stop()).upload(
        "garbled"
    )
    md5 = clients._md5
    monkeypatch.setattr(clients, "_md5", lambda body: md5(body + b"!"))
    upload.write(b"data")
    with pytest.raises(TransientError, match="upload_part"):
        upload.finish()


def test_an_upload_survives_a_cut_and_ends_on_a_stop(hbase_sandbox, shared_bucket):
    stop = Stop()
    with Proxy(int(hbase_sandbox.s3_endpoint.rpartition(":")[2])) as proxy:
        connection = storage_connection(hbase_sandbox, endpoint_url=f"http://127.0.0.1:{proxy.port}")
        folder = open_folder(f"s3://{shared_bucket}/proxied", connection, stop)
        upload = folder.upload("cut")
        upload.write(b"data")
        proxy.cut(after_bytes=10)
        folder.complete(upload.finish())
        assert (folder.read("cut"), proxy.cuts) == (b"data", 1)

        upload = folder.upload("stalled")
        proxy.stall()
        threading.Timer(0.2, stop.set).start()
        began = time.monotonic()
        with pytest.raises(StoppedError):
            upload.finish()
        assert time.monotonic() - began < 10
        proxy.resume()
        upload.abort()
    assert not open_folder(folder.uri, storage_connection(hbase_sandbox), Stop()).unfinished()


@pytest.mark.slow
def test_more_than_a_page_of_files_and_uploads(hbase_sandbox, bucket):
    folder = open_folder(f"s3://{bucket}", storage_connection(hbase_sandbox), Stop())
    names = [f"{number:04d}/file" for number in range(1005)]
    for name in names:
        folder.write(name, b"")
        folder.upload(f"{name}-2")
    assert (list(folder.list()), len(folder.folders()), len(folder.unfinished())) == (names, 1005, 1005)
    folder.delete(names)
    folder.abort_unfinished()
    assert not folder.list() and not folder.unfinished()
