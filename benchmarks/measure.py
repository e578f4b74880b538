"""Times whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

# A child's peak memory starts at its parent's, so a small process stands between us and the one measured.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.monotonic()
code = subprocess.call(sys.argv[2:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=open(sys.argv[1], "w"))
sys.exit(code)
"""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    job_seconds: float = 0
    """Without start-up, where the program reports it."""
    output_mb: float = 0
    server_cpu_seconds: float = 0
    """Of everything else on the machine."""
    text: str = field(default="", repr=False)

    def __add__(self, later: "Measurement") -> "Measurement":
        """Two programs, one after the other."""
        names = ("seconds", "cpu_seconds", "server_cpu_seconds")
        totals = {name: getattr(self, name) + getattr(later, name) for name in names}
        return replace(later, peak_mib=max(self.peak_mib, later.peak_mib), **totals)

    def with_output(self, folder: Path) -> "Measurement":
        return replace(self, output_mb=sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6)


def measure(command: Sequence[str], environment: Mapping[str, str], with_stderr: bool = False) -> Measurement:
    before = _machine_cpu_seconds()
    with tempfile.NamedTemporaryFile("r") as usage:
        process = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, usage.name, *command],
            env={**os.environ, **environment},
            cwd=Path(__file__).parents[1],
            capture_output=True,
            text=True,
        )
        if process.returncode:
            raise RuntimeError(f"{command[-12:]} failed:\n{process.stdout[-2000:]}\n{process.stderr[-4000:]}")
        seconds, cpu_seconds, peak = map(float, usage.read().split())
    peak_mib = peak / (2**20 if sys.platform == "darwin" else 2**10)
    servers, text = _machine_cpu_seconds() - before - cpu_seconds, process.stdout + process.stderr * with_stderr
    return Measurement(seconds, cpu_seconds, peak_mib, server_cpu_seconds=max(servers, 0), text=text)


def _machine_cpu_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.system


def median(runs: Sequence[Measurement]) -> Measurement:
    figures = ("seconds", "cpu_seconds", "peak_mib", "job_seconds", "output_mb", "server_cpu_seconds")
    return Measurement(*(round(statistics.median(getattr(run, name) for run in runs), 2) for name in figures))


def expect(what: str, found: object, wanted: object) -> None:
    """A run that drops rows looks fast, so every run is checked."""
    if found != wanted:
        raise RuntimeError(f"{what}: found {found}, expected {wanted}")
