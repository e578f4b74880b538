"""Starts and stops the sandbox's servers."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from airflow_provider_hbase_migrate.errors import ConfigError, NotFoundError
from airflow_provider_hbase_migrate.sandbox.layout import Layout, Protection
from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK, Child, free_port, is_listening
from airflow_provider_hbase_migrate.sandbox.releases import RELEASES, s3a_jar_folder
from airflow_provider_hbase_migrate.sandbox.s3 import accepts_objects, run_s3, s3_client, weed_program
from airflow_provider_hbase_migrate.sandbox.security import krb5_programs, start_kdc, write_certificates
from airflow_provider_hbase_migrate.sandbox.settings import Settings, extend_site, write_configuration

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_LAYOUT_FILE = "sandbox.json"
_HBASE = "org.apache.hadoop.hbase"
_GATEWAY_HEAP = "1g"


class Sandbox:
    """Apache HBase, its Thrift gateways and an S3 server on 127.0.0.1, for the length of a `with` block.

    :param directory: An empty folder for data and logs, which is kept. By default a temporary one, which is not.
    :param version: "1.4", "2.4" or "2.6".
    :param region_servers: With more than one, each is a process that can be killed and restarted.
    :param heap: The most memory that each HBase server may take, as Java writes it.
    :param settings: Additions and changes to hbase-site.xml.
    :param s3a: Let HBase read the sandbox's S3 server as s3a://, which bulk load needs.
    :param kerberos: Require Kerberos, with this protection: "authentication", "integrity" or "privacy".
    :param tls: Require TLS and a client certificate on native RPC.
    """

    def __init__(
        self,
        directory: str | Path | None = None,
        *,
        version: str = "2.6",
        region_servers: int = 1,
        heap: str = "2g",
        settings: Settings | None = None,
        s3a: bool = False,
        kerberos: Protection | None = None,
        tls: bool = False,
    ) -> None:
        if version not in RELEASES:
            raise ConfigError(f"The sandbox runs HBase {', '.join(map(repr, sorted(RELEASES)))}, not {version!r}.")
        if (s3a or tls) and version != "2.6":
            raise ConfigError(f"The sandbox has s3a and TLS only with HBase 2.6, not {version}.")
        if kerberos not in (None, *get_args(Protection)):
            raise ConfigError(f"kerberos is one of {', '.join(get_args(Protection))}, not {kerberos!r}.")
        if not 1 <= region_servers <= 8:
            raise ConfigError(f"The sandbox runs 1 to 8 region servers, not {region_servers}.")
        if not re.fullmatch(r"[1-9][0-9]*[mg]", heap, re.IGNORECASE):
            raise ConfigError(f"heap is a size such as 2g or 1500m, not {heap!r}.")
        self._chosen_directory = directory
        self._options: dict[str, Any] = {"version": version, "s3a": s3a, "kerberos": kerberos, "tls": tls}
        self._region_servers = region_servers
        self._release = RELEASES[version]
        self._heap = heap
        self._settings = settings or {}
        self._layout: Layout | None = None
        self._servers: dict[str, Child] = {}
        self._cleanup = ExitStack()

    @classmethod
    def attach(cls, directory: str | Path) -> Self:
        """Use the sandbox that another process runs in `directory`. Leaving a `with` block does not stop it."""
        description = Path(directory).expanduser() / _LAYOUT_FILE
        layout = Layout.model_validate_json(description.read_bytes()) if description.is_file() else None
        if layout is None or not is_listening(layout.zookeeper_port):
            raise NotFoundError(f"No sandbox is running in {directory}. Start one with `hbase-migrate sandbox`.")
        sandbox = cls(version=layout.version)
        sandbox._layout = layout
        return sandbox

    def download(self) -> None:
        """Fetch what this sandbox needs, if the cache lacks it. Starting does this too."""
        self._release.java_program()
        self._release.jar_folder()
        weed_program()
        if self._options["s3a"]:
            s3a_jar_folder()
        if self._options["kerberos"]:
            krb5_programs()

    def __enter__(self) -> Self:
        if self._layout is None:
            try:
                self._start()
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def layout(self) -> Layout:
        if self._layout is None:
            raise ConfigError("The sandbox is not running. Use it in a block: with Sandbox() as sandbox: ...")
        return self._layout

    @property
    def directory(self) -> Path:
        return self.layout.directory

    @property
    def version(self) -> str:
        return self.layout.version

    @property
    def zookeeper_port(self) -> int:
        return self.layout.zookeeper_port

    @property
    def thrift_port(self) -> int:
        return self.layout.thrift_port

    @property
    def thrift2_port(self) -> int:
        return self.layout.thrift2_port

    @property
    def s3_endpoint(self) -> str:
        return self.layout.s3_endpoint

    @property
    def s3_access_key(self) -> str:
        return self.layout.s3_access_key

    @property
    def s3_secret_key(self) -> str:
        return self.layout.s3_secret_key

    @property
    def connections(self) -> dict[str, dict[str, Any]]:
        """Airflow's JSON form of each connection, by id."""
        return self.layout.connections()

    def environment(self) -> dict[str, str]:
        """The variables that give Airflow these connections."""
        variables = {f"AIRFLOW_CONN_{name.upper()}": json.dumps(value) for name, value in self.connections.items()}
        variables["AWS_EC2_METADATA_DISABLED"] = "true"
        if self.layout.kerberos:
            variables["KRB5_CONFIG"] = str(self.layout.krb5_conf)
        return variables

    def s3_client(self) -> "S3Client":
        return s3_client(self.layout)

    def create_bucket(self, name: str) -> None:
        self.s3_client().create_bucket(Bucket=name)

    def java_command(
        self, main_class: str, *args: str, jvm_options: Sequence[str] = (), classpath: Sequence[Path] = ()
    ) -> list[str]:
        """The command that runs a class, such as one of HBase's own tools, against this cluster."""
        layout, release = self.layout, self._release
        folders = [*classpath, layout.conf, release.jar_folder() / "*"]
        if layout.s3a:
            folders.append(s3a_jar_folder() / "*")
        return [
            str(release.java_program()),
            *release.jvm_options,
            "-XX:-UsePerfData",
            f"-Djava.io.tmpdir={layout.directory / 'tmp'}",
            "-Djava.net.preferIPv4Stack=true",
            "-Dcom.amazonaws.sdk.disableEc2Metadata=true",
            *([f"-Djava.security.krb5.conf={layout.krb5_conf}"] if layout.kerberos else []),
            *jvm_options,
            "-cp",
            os.pathsep.join(map(str, folders)),
            main_class,
            *args,
        ]

    @contextmanager
    def start_gateway(self, protocol: str, settings: Settings | None = None, args: Sequence[str] = ()) -> Iterator[int]:
        """Run one more "thrift" or "thrift2" gateway, with its own settings and arguments, and give its port."""
        if protocol not in ("thrift", "thrift2"):
            raise ConfigError(f"A gateway speaks thrift or thrift2, not {protocol!r}.")
        port = free_port()
        with self._gateway(f"{protocol}-{port}", protocol, port, settings or {}, args) as gateway:
            gateway.wait_for_port(port)
            yield port

    def kill_region_server(self, index: int) -> None:
        """End a region server with SIGKILL. They are numbered from 0."""
        self._region_server(index).kill()

    def start_region_server(self, index: int) -> None:
        """Start a killed region server again, on its old port."""
        if not self._region_server(index).is_running:
            self._launch_region_server(index).wait_for_output("Serving as")

    def check(self) -> None:
        """Raise an error, with the end of its log, if a server has exited."""
        for server in self._servers.values():
            server.check()

    def _start(self) -> None:
        directory = self._prepare_directory()
        self.download()
        ports = [free_port() for _ in range(self._region_servers)]
        layout = self._layout = Layout(directory=directory, region_server_ports=ports, **self._options)
        self._cleanup.callback(setattr, self, "_layout", None)
        self._cleanup.callback(self._servers.clear)
        write_configuration(layout, self._settings)
        if layout.tls:
            write_certificates(layout)
        if layout.kerberos:
            self._own(start_kdc(layout)).wait_for_output("commencing operation")
        s3 = self._own(run_s3(layout))
        self._start_hbase()
        s3.wait_until(lambda: accepts_objects(layout))
        description = layout.directory / _LAYOUT_FILE
        draft = description.with_suffix(".part")
        draft.touch(mode=0o600)
        draft.write_text(layout.model_dump_json(indent=2), encoding="utf-8")
        draft.rename(description)
        self._cleanup.callback(description.unlink, missing_ok=True)

    def _prepare_directory(self) -> Path:
        chosen = self._chosen_directory or self._cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="hbase-sandbox-")
        )
        directory = Path(chosen).expanduser().resolve()
        if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
            raise ConfigError(f"{directory} is not an empty folder. Give the sandbox a new or empty one.")
        if os.pathsep in str(directory):
            raise ConfigError(f"Java cannot use a folder with {os.pathsep!r} in its path. Choose another: {directory}")
        try:
            for name in ("conf", "logs", "tmp"):
                (directory / name).mkdir(mode=0o700, parents=True)
        except OSError as error:
            raise ConfigError(f"Cannot write to {directory}: {error.strerror}. Choose another folder.") from error
        return directory

    def _start_hbase(self) -> None:
        layout = self.layout
        if not layout.is_standalone:
            main_class = "org.apache.zookeeper.server.ZooKeeperServerMain"
            zookeeper = self._own(self._java("zookeeper", "256m", main_class, str(layout.conf / "zoo.cfg")))
            zookeeper.wait_for_port(layout.zookeeper_port)
            for index in range(layout.region_servers):
                self._launch_region_server(index)
        master = self._own(self._java("master", self._heap, f"{_HBASE}.master.HMaster", "start"))

        def has_initialized() -> bool:
            self.check()
            return "Master has completed initialization" in master.output()

        master.wait_until(has_initialized)
        gateways = {
            port: self._own(self._gateway(protocol, protocol, port, {}, ()))
            for protocol, port in layout.gateway_ports().items()
        }
        for port, gateway in gateways.items():
            gateway.wait_for_port(port)

    def _region_server(self, index: int) -> Child:
        if (server := self._servers.get(f"regionserver-{index}")) is None:
            raise ConfigError(f"Region server {index} is no process of this sandbox. Start it with region_servers=2.")
        return server

    def _launch_region_server(self, index: int) -> Child:
        port = f"-Dhbase.regionserver.port={self.layout.region_server_ports[index]}"
        main_class = f"{_HBASE}.regionserver.HRegionServer"
        return self._own(self._java(f"regionserver-{index}", self._heap, main_class, port, "start"))

    def _gateway(self, name: str, protocol: str, port: int, settings: Settings, args: Sequence[str]) -> Child:
        conf = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.directory / "tmp"))
        extend_site(self.layout.conf / "hbase-site.xml", conf / "hbase-site.xml", settings)
        arguments = ("start", "-b", LOOPBACK, "-p", str(port), *args)
        return self._java(name, _GATEWAY_HEAP, f"{_HBASE}.{protocol}.ThriftServer", *arguments, classpath=[conf])

    def _java(self, name: str, heap: str, main_class: str, *args: str, classpath: Sequence[Path] = ()) -> Child:
        # Without its native library, Hadoop runs chmod for each local file, and vfork is the quickest way to.
        options = [f"-Xmx{heap}", *(["-Djdk.lang.Process.launchMechanism=VFORK"] if sys.platform == "linux" else [])]
        command = self.java_command(main_class, *args, jvm_options=options, classpath=classpath)
        return Child(command, self.layout.log(name), directory=self.directory)

    def _own(self, starting: AbstractContextManager[Child]) -> Child:
        server = self._cleanup.enter_context(starting)
        self._servers[server.log.stem] = server
        return server
