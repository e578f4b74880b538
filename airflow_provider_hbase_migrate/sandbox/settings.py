"""The configuration files of the sandbox's HBase, Hadoop and ZooKeeper."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from airflow_provider_hbase_migrate.sandbox.layout import REALM, S3_REGION, SUPERUSER, Layout
from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK, free_port

Settings = Mapping[str, object]

_LOG4J = """\
log4j.rootLogger=INFO,stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.Target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d{ISO8601} %-5p %c{1}: %m%n
log4j.logger.org.apache.zookeeper=WARN
"""
_SHORT_WAITS = {
    "hbase.hfile.compaction.discharger.interval": 1000,  # A region cannot split again before this has run.
    "hbase.master.wait.on.regionservers.interval": 100,
    "hbase.master.wait.on.regionservers.timeout": 100,
    "hbase.procedure.remote.dispatcher.delay.msec": 5,
    "hbase.procedure.store.wal.use.hsync": False,
    "hbase.quota.refresh.period": 1000,
    "hbase.regionserver.msginterval": 500,
}
_TOKEN_PROVIDER = "org.apache.hadoop.hbase.security.token.TokenProvider"
_ACCESS_CONTROLLER = "org.apache.hadoop.hbase.security.access.AccessController"


def write_configuration(layout: Layout, overrides: Settings) -> None:
    site = _hbase_site(layout)
    if layout.kerberos:
        site |= _kerberos_site(layout)
    if layout.tls:
        site |= _tls_site(layout)
    _write_site(layout.conf / "hbase-site.xml", {**site, **overrides})
    _write_site(layout.conf / "core-site.xml", _core_site(layout))
    _write_site(layout.conf / "mapred-site.xml", _mapred_site(layout))
    (layout.conf / "log4j.properties").write_text(_LOG4J)
    (layout.conf / "zoo.cfg").write_text(
        f"dataDir=zookeeper\nclientPort={layout.zookeeper_port}\nclientPortAddress={LOOPBACK}\n"
        "admin.enableServer=false\ntickTime=500\nmaxSessionTimeout=120000\nmaxClientCnxns=0\nforceSync=no\n"
    )


def extend_site(source: Path, target: Path, settings: Settings) -> None:
    inherited = {entry.findtext("name", ""): entry.findtext("value") for entry in ElementTree.parse(source).getroot()}
    _write_site(target, {**inherited, **settings})


def _write_site(path: Path, settings: Settings) -> None:
    properties = "".join(
        f"  <property><name>{escape(name)}</name><value>{escape(_as_text(value))}</value></property>\n"
        for name, value in settings.items()
    )
    path.write_text(f"<configuration>\n{properties}</configuration>\n", encoding="utf-8")


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _hbase_site(layout: Layout) -> dict[str, object]:
    site: dict[str, object] = {
        "hbase.rootdir": f"file://{layout.directory}/hbase",
        "hbase.tmp.dir": layout.directory / "tmp",
        "hbase.fs.tmp.dir": layout.directory / "tmp" / "staging",
        "hbase.cluster.distributed": not layout.is_standalone,
        "hbase.unsafe.stream.capability.enforce": False,
        "hbase.wal.provider": "filesystem",
        "hbase.quota.enabled": True,
        "hbase.flush.procedure.enabled": False,  # In 2.6.1 it never ends if a region is flushing already.
        "hbase.localcluster.assign.random.ports": False,
        "hbase.zookeeper.quorum": LOOPBACK,
        "hbase.zookeeper.property.clientPort": layout.zookeeper_port,
        "hbase.zookeeper.property.clientPortAddress": LOOPBACK,
        "hbase.zookeeper.property.maxClientCnxns": 5000,
        "hbase.zookeeper.property.tickTime": 6000,
        "hbase.master.hostname": layout.host,
        "hbase.master.ipc.address": LOOPBACK,
        "hbase.master.port": free_port(),
        "hbase.master.info.port": -1,
        "hbase.master.wait.on.regionservers.mintostart": layout.region_servers,
        f"hbase.{'' if layout.version == '1.4' else 'unsafe.'}regionserver.hostname": layout.host,
        "hbase.regionserver.ipc.address": LOOPBACK,
        "hbase.regionserver.port": layout.region_server_ports[0],
        "hbase.regionserver.info.port": -1,
        "hbase.thrift.info.port": -1,
        **_SHORT_WAITS,
    }
    if layout.version == "1.4":
        site["hbase.catalogjanitor.interval"] = 1000  # Until it runs, split parents hide merged regions from clients.
    if layout.region_servers > 1:
        site["zookeeper.session.timeout"] = 10_000  # How long the regions of a killed server stay offline.
    return site


def _kerberos_site(layout: Layout) -> dict[str, object]:
    site: dict[str, object] = {
        "hbase.security.authentication": "kerberos",
        "hbase.security.authorization": True,
        "hbase.superuser": f"hbase,{SUPERUSER}",
        "hbase.rpc.protection": layout.kerberos,
        "hbase.thrift.security.qop": layout.kerberos,
        "hbase.coprocessor.master.classes": _ACCESS_CONTROLLER,
        "hbase.coprocessor.regionserver.classes": _ACCESS_CONTROLLER,
        "hbase.coprocessor.region.classes": f"{_TOKEN_PROVIDER},{_ACCESS_CONTROLLER}",
    }
    for server in ("master", "regionserver", "thrift"):
        site[f"hbase.{server}.kerberos.principal"] = f"hbase/{layout.host}@{REALM}"
        site[f"hbase.{server}.keytab.file"] = layout.keytab("hbase")
    return site


def _tls_site(layout: Layout) -> dict[str, object]:
    return {
        "hbase.server.netty.tls.enabled": True,
        "hbase.server.netty.tls.supportplaintext": False,
        "hbase.server.netty.tls.client.auth.mode": "NEED",
        "hbase.client.netty.tls.enabled": True,
        "hbase.rpc.tls.keystore.location": layout.pem("server-keystore"),
        "hbase.rpc.tls.keystore.type": "PEM",
        "hbase.rpc.tls.truststore.location": layout.pem("ca"),
        "hbase.rpc.tls.truststore.type": "PEM",
    }


def _core_site(layout: Layout) -> dict[str, object]:
    # Bulk load reads the fs.s3a settings only from core-site.xml.
    site: dict[str, object] = {
        "hadoop.tmp.dir": layout.directory / "tmp",
        "io.file.buffer.size": 128 << 10,  # As Hadoop's guide to cluster setup has it. The default is 4 KiB.
        "fs.s3a.endpoint": layout.s3_endpoint,
        "fs.s3a.endpoint.region": S3_REGION,
        "fs.s3a.path.style.access": True,
        "fs.s3a.connection.ssl.enabled": False,
        "fs.s3a.access.key": layout.s3_access_key,
        "fs.s3a.secret.key": layout.s3_secret_key,
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    if layout.kerberos:
        site |= {
            "hadoop.security.authentication": "kerberos",
            "hadoop.proxyuser.hbase.hosts": "*",  # The gateway acts as its caller.
            "hadoop.proxyuser.hbase.users": "*",
        }
    return site


def _mapred_site(layout: Layout) -> dict[str, object]:
    return {
        "mapreduce.framework.name": "local",
        "mapreduce.jobtracker.staging.root.dir": layout.directory / "tmp" / "mapreduce",
    }
