"""Programs from conda-forge and jars from Maven Central, fetched once into the user's cache."""

import asyncio
import hashlib
import os
import re
import shutil
import ssl
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import TimeoutExpired

from airflow_provider_hbase_migrate.errors import missing_extra
from airflow_provider_hbase_migrate.sandbox.process import Child, SandboxError

try:
    import platformdirs
    import rattler
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12
    from filelock import FileLock, Timeout
except ImportError as error:
    raise missing_extra("sandbox") from error

CACHE_VARIABLE = "HBASE_MIGRATE_CACHE"
_DOWNLOAD_SECONDS = 3600
_PROGRESS_SECONDS = 5
_MAVEN = ("openjdk=17", "maven=3")


def cache_directory() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_path("hbase-migrate")).resolve()


def cached(name: str, recipe: str, fill: Callable[[Path], None]) -> Path:
    """The folder that `fill` makes from `recipe`. It is filled in place, since conda prefixes cannot move."""
    digest = hashlib.sha256(recipe.encode()).hexdigest()[:8]
    folder = cache_directory() / f"{re.sub(r'[^a-z0-9]+', '-', name.lower())[:40]}-{digest}"
    complete = folder / ".complete"
    if complete.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(f"{folder}.lock", timeout=_DOWNLOAD_SECONDS):
            if not complete.exists():
                print(f"Installing {name} into {folder} (once)", file=sys.stderr, flush=True)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                complete.touch()
    except Timeout as error:
        raise SandboxError(f"Another process has been installing {name} for an hour. End it and retry.") from error
    return folder


def install(*specs: str) -> Path:
    """Install conda-forge packages, such as "postgresql=17". Their programs are in `bin` of the returned prefix."""
    name = " ".join(specs)

    async def solve_and_link(prefix: Path) -> None:
        packages = cache_directory() / "conda"
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=packages / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=packages / "packages", show_progress=True)

    def fill(prefix: Path) -> None:
        try:
            asyncio.run(asyncio.wait_for(solve_and_link(prefix), _DOWNLOAD_SECONDS))
        except Exception as error:  # py-rattler's errors share no base class.
            raise SandboxError(f"Could not install {name} from conda-forge: {error}") from error

    return cached(name, name, fill)


def java_home(major: int) -> Path:
    prefix = install(*_MAVEN) if major == 17 else install(f"openjdk={major}")
    return (prefix / "bin" / "java").resolve().parent.parent


def jars(name: str, *artifacts: str) -> Path:
    """A folder with each "group:artifact:version" and what it needs, less any " -group" that follows it."""
    pom = (
        "<project><modelVersion>4.0.0</modelVersion><groupId>sandbox</groupId><artifactId>jars</artifactId>"
        f"<version>1</version><dependencies>{''.join(map(_dependency, artifacts))}</dependencies></project>"
    )
    return cached(name, pom, lambda folder: _run_maven(pom, folder))


def _dependency(artifact: str) -> str:
    coordinates, *excluded = artifact.split(" -")
    group, name, version = coordinates.split(":")
    exclusions = "".join(f"<exclusion><groupId>{g}</groupId><artifactId>*</artifactId></exclusion>" for g in excluded)
    return (
        f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"
        f"<exclusions>{exclusions}</exclusions></dependency>"
    )


def _run_maven(pom: str, folder: Path) -> None:
    prefix = install(*_MAVEN)
    repository = cache_directory() / "maven"
    (folder / "pom.xml").write_text(pom)
    command = [
        str(prefix / "bin" / "mvn"),
        "--batch-mode",
        "--update-snapshots",  # Otherwise Maven remembers a failed download for a day.
        f"-Dmaven.repo.local={repository}",
        "-DincludeScope=runtime",
        f"-DoutputDirectory={folder}",
        "dependency:copy-dependencies",
    ]
    with tempfile.NamedTemporaryFile(suffix=".p12") as trust:
        options = os.environ.get("MAVEN_OPTS", "")
        if authorities := _system_authorities():
            # conda-forge's JDK trusts only its own authorities, which fails behind a company's proxy.
            Path(trust.name).write_bytes(pkcs12.serialize_java_truststore(authorities, NoEncryption()))
            options = f"-Djavax.net.ssl.trustStore={trust.name} {options}"
        environment = {"JAVA_HOME": str(java_home(17)), "MAVEN_OPTS": options}
        before = set(repository.rglob("*"))
        with Child(command, folder / "maven.log", environment=environment, directory=folder) as maven:
            for _ in range(_DOWNLOAD_SECONDS // _PROGRESS_SECONDS):
                with suppress(TimeoutExpired):
                    maven.process.wait(_PROGRESS_SECONDS)
                    break
                print(_progress(set(repository.rglob("*")) - before), file=sys.stderr, flush=True)
            maven.wait_for_success(0)


def _progress(paths: set[Path]) -> str:
    sizes = []
    for path in filter(Path.is_file, paths):
        with suppress(FileNotFoundError):  # Maven renames each file when it is complete.
            sizes.append(path.stat().st_size)
    return f"  Downloaded {len(sizes)} files, {sum(sizes) / 1e6:.1f} MB"


def _system_authorities() -> list[pkcs12.PKCS12Certificate]:
    with warnings.catch_warnings(action="ignore"):  # Some roots have serial numbers that RFC 5280 forbids.
        return [
            pkcs12.PKCS12Certificate(x509.load_der_x509_certificate(der), f"authority-{index}".encode())
            for index, der in enumerate(ssl.create_default_context().get_ca_certs(binary_form=True))
        ]
