"""The HBase releases that the sandbox can run, and the Java and jars of each."""

from dataclasses import dataclass
from pathlib import Path

from airflow_provider_hbase_migrate.sandbox.downloads import jars, java_home

_OPENED_PACKAGES = (
    "java.io java.nio sun.nio.ch java.lang java.lang.reflect jdk.internal.ref java.util java.util.concurrent "
    "jdk.internal.misc sun.net.dns sun.net.util"
)
_MODULE_FLAGS = (
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED_PACKAGES.split()),
    "--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
    "-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true",
)


@dataclass(frozen=True)
class Release:
    name: str
    java: int
    artifacts: tuple[str, ...]

    def java_program(self) -> Path:
        return java_home(self.java) / "bin" / "java"

    def jar_folder(self) -> Path:
        return jars(f"HBase {self.name}", *self.artifacts)

    @property
    def jvm_options(self) -> tuple[str, ...]:
        return _MODULE_FLAGS if self.java > 8 else ()


RELEASES = {
    release.name: release
    for release in (
        Release(
            "2.6",
            17,
            (
                "org.apache.hbase:hbase-server:2.6.1-hadoop3",
                "org.apache.hbase:hbase-mapreduce:2.6.1-hadoop3",
                "org.apache.hbase:hbase-thrift:2.6.1 -org.apache.hbase -org.apache.hadoop",
                "org.apache.hadoop:hadoop-mapreduce-client-jobclient:3.3.5",
                "ch.qos.reload4j:reload4j:1.2.22",
                "org.lz4:lz4-java:1.8.0",
            ),
        ),
        Release("2.4", 17, ("org.apache.hbase:hbase-server:2.4.17", "org.apache.hbase:hbase-thrift:2.4.17")),
        Release("1.4", 8, ("org.apache.hbase:hbase-server:1.4.13", "org.apache.hbase:hbase-thrift:1.4.13")),
    )
}


def s3a_jar_folder() -> Path:
    return jars("hadoop-aws", "org.apache.hadoop:hadoop-aws:3.3.5")
