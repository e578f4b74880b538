"""A botocore client with the settings that each store needs, whose calls end on a stop and raise our errors."""

import base64
import hashlib
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import boto3
import botocore.session
from botocore import exceptions
from botocore.config import Config
from botocore.credentials import AssumeRoleCredentialFetcher, DeferredRefreshableCredentials
from botocore.loaders import create_loader

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import (
    AccessError,
    ConfigError,
    MigrateError,
    NotFoundError,
    TransientError,
    UnsupportedError,
)
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.settings import StorageSettings

_ENDPOINTS = {"oss": "https://s3.oss-{}.aliyuncs.com", "obs": "https://obs.{}.myhuaweicloud.com"}
_VENDOR_DOMAINS = {"aliyuncs.com": "oss", "myhuaweicloud.com": "obs"}
_BAD_CREDENTIALS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidClientTokenId"}
_WRONG_ADDRESS = {
    "PermanentRedirect",
    "AuthorizationHeaderMalformed",
    "SecondLevelDomainForbidden",
    "InvalidBucketName",
}
_CALL_SECONDS = 900
_SERVICE_MODELS = create_loader()  # shared, since loading them is most of what a client costs


class MissingObjectError(NotFoundError):
    """The bucket exists, but not the key or the upload."""


class Call:
    """A request on a thread of its own, since botocore cannot be interrupted."""

    def __init__(self, request: Callable[[], Any]) -> None:
        self._done = threading.Event()
        self._result: Any = None
        self._error: Exception | None = None
        threading.Thread(target=self._run, args=(request,), name="object-storage", daemon=True).start()

    def result(self, stop: Stop, seconds: float = _CALL_SECONDS) -> Any:
        with stop.interrupting(self._done.set):
            if not self._done.wait(seconds):
                raise TransientError(f"The object store did not finish a request within {seconds:g} s.")
        stop.check()
        if self._error:
            raise self._error
        return self._result

    def _run(self, request: Callable[[], Any]) -> None:
        try:
            self._result = request()
        except Exception as error:
            self._error = error
        self._done.set()


class Bucket:
    def __init__(self, scheme: str, name: str, connection: Connection | None) -> None:
        self.name, self.uri = name, f"{scheme}://{name}"
        self._whose = f"connection '{connection.id}'" if connection else "the worker's AWS settings"
        with self._our_errors("connect", ""):
            self.client = s3_client(connection, scheme)

    def start(self, operation: str, **arguments: Any) -> Call:
        def request() -> Any:
            with self._our_errors(operation, arguments.get("Key") or arguments.get("Prefix", "")):
                if "Body" in arguments:
                    # The only hash of a body. CRC32 costs less, but some stores ignore it without a word.
                    arguments["ContentMD5"] = _md5(arguments["Body"])
                reply = getattr(self.client, operation)(Bucket=self.name, **arguments)
                return reply["Body"].read() if "Body" in reply else reply

        return Call(request)

    @contextmanager
    def _our_errors(self, operation: str, key: str) -> Iterator[None]:
        where = f"{self.uri}/{key}"
        try:
            yield
        except exceptions.ClientError as error:
            raise self._refusal(error.response, operation, where) from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise AccessError(
                f"There are no credentials for {self.uri} in {self._whose}. Name a connection with storage_conn_id, "
                "and give it the access key ID as login and the secret as password."
            ) from None
        except (exceptions.ParamValidationError, exceptions.ProfileNotFound, ValueError, TypeError) as error:
            raise ConfigError(f"Cannot use {where} with {self._whose}: {error}") from None
        except exceptions.BotoCoreError as error:
            raise TransientError(f"Cannot reach {where} with {self._whose}: {error}") from error

    def _refusal(self, response: Any, operation: str, where: str) -> MigrateError:
        code, status = response["Error"].get("Code"), response["ResponseMetadata"].get("HTTPStatusCode")
        answer = f"{code}: {response['Error'].get('Message')}"
        if code == "NoSuchBucket":
            return NotFoundError(f"The bucket '{self.name}' does not exist ({self._whose}). Create it first.")
        if status == 404:
            return MissingObjectError(f"{where} does not exist.")
        if code in _BAD_CREDENTIALS:
            return AccessError(f"{self.uri} rejects the credentials of {self._whose} ({code}). Check key and secret.")
        if code in _WRONG_ADDRESS:
            return ConfigError(f"{self.uri} is not at this address ({answer}). Check the endpoint_url and region_name.")
        if status in (401, 403) and code != "RequestTimeTooSkewed":
            return AccessError(f"The store denies {operation} on {where} to {self._whose} ({answer}).")
        if status == 501:
            return UnsupportedError(f"The store does not support {operation} on {where} ({answer}).")
        return TransientError(f"{operation} on {where} failed ({answer}).")


def s3_client(connection: Connection | None, scheme: str = "s3") -> Any:
    """For an `object_storage` or `aws` connection. Without keys, boto3 looks for the worker's own."""
    connection = connection or Connection("", "aws")
    settings = StorageSettings.of(connection)
    endpoint = settings.endpoint or _regional_endpoint(scheme, settings.region_name or "")
    vendor = _vendor(scheme, endpoint)
    config = Config(
        connect_timeout=10,
        read_timeout=60,
        retries={"mode": "standard", "total_max_attempts": 5},
        max_pool_connections=32,
        # OSS and OBS refuse boto3's chunked bodies, and addresses with the bucket in the path.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        signature_version="s3" if vendor == "oss" else "s3v4",
        s3={"payload_signing_enabled": False, "addressing_style": "auto" if vendor == "s3" else "virtual"},
    ).merge(Config(**settings.config_kwargs))
    client = _session(connection, settings).client("s3", endpoint_url=endpoint, verify=settings.verify, config=config)
    client.meta.events.register("before-sign.s3.DeleteObjects", _add_md5)
    return client


def _regional_endpoint(scheme: str, region: str) -> str | None:
    if scheme not in _ENDPOINTS:
        return None
    if not re.fullmatch(r"[a-z0-9-]+", region):
        raise ConfigError(f"{scheme}:// needs a storage connection whose extra has endpoint_url or region_name.")
    return _ENDPOINTS[scheme].format(region.removeprefix("oss-"))


def _vendor(scheme: str, endpoint: str | None) -> str:
    domain = ".".join((urlsplit(endpoint or "").hostname or "").split(".")[-2:])
    return scheme if scheme in _ENDPOINTS else _VENDOR_DOMAINS.get(domain, "s3")


def _session(connection: Connection, settings: StorageSettings) -> boto3.Session:
    key = (connection.login or settings.aws_access_key_id).strip()
    secret = (connection.password or settings.aws_secret_access_key).strip()
    if bool(key) != bool(secret):
        raise AccessError(f"Connection '{connection.id}' needs both a login (access key ID) and a password (secret).")
    token, region, profile = settings.aws_session_token, settings.region_name, settings.profile_name
    session = boto3.Session(key or None, secret or None, token, region, _core_session(), profile)
    if not settings.role_arn:
        return session
    if settings.assume_role_method != "assume_role":
        raise UnsupportedError(f"Connection '{connection.id}': only the assume_role_method 'assume_role' is supported.")
    sts = settings.service_endpoint("sts")
    source: Any = session.get_credentials()
    if source is None:
        raise exceptions.NoCredentialsError
    fetcher = AssumeRoleCredentialFetcher(
        lambda *_, **keys: session.client("sts", session.region_name or "us-east-1", endpoint_url=sts, **keys),
        source,
        settings.role_arn,
        dict(settings.assume_role_kwargs),
    )
    assumed = _core_session()
    assumed._credentials = DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")
    return boto3.Session(botocore_session=assumed, region_name=session.region_name)


def _core_session() -> Any:
    session = botocore.session.Session()
    session.register_component("data_loader", _SERVICE_MODELS)
    return session


def _add_md5(request: Any, **_: Any) -> None:
    """OSS and OBS demand it on a batch delete, and boto3 no longer sends it."""
    del request.headers["Content-MD5"]
    request.headers["Content-MD5"] = _md5(request.body)


def _md5(body: bytes) -> str:
    return base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()
