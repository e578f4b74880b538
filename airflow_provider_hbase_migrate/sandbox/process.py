"""Child processes that never outlive their owner, and loopback ports for them."""

import os
import random
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from airflow_provider_hbase_migrate.errors import TransientError

LOOPBACK = "127.0.0.1"
# Below the ports that the kernel gives to outgoing connections, so that none is taken before its server binds it.
_PORTS = range(12_000, 32_000)
_GUARD = "trap '' HUP INT TERM; read _; kill -KILL 0"

_promised_ports: set[int] = set()
_ports_lock = threading.Lock()


class SandboxError(TransientError):
    """A download failed, or a server did not come up."""


def free_port() -> int:
    """A loopback port that is free now, and that this process has not been given before."""
    with _ports_lock:
        for port in random.SystemRandom().sample(_PORTS, 1000):
            if port not in _promised_ports:
                with suppress(OSError), socket.socket() as probe:
                    probe.bind((LOOPBACK, port))
                    _promised_ports.add(port)
                    return port
    raise SandboxError(f"Found no free port from {_PORTS.start} to {_PORTS.stop} on {LOOPBACK}.")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(2)
        return probe.connect_ex((LOOPBACK, port)) == 0


class Child:
    """A running command that dies, with its process group, when this process does, even by SIGKILL.

    A shell leads the group and reads from a pipe that only we hold. When the pipe closes, it kills the group.
    Output goes to `log`. With `pipes`, only stderr does, and `process.stdin` and `process.stdout` are open.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        *,
        environment: Mapping[str, str] | None = None,
        directory: Path | None = None,
        pipes: bool = False,
    ) -> None:
        self.log = log
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        try:
            with log.open("ab") as output:
                self._log_start = output.tell()
                self.process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE if pipes else subprocess.DEVNULL,
                    stdout=subprocess.PIPE if pipes else output,
                    stderr=output,
                    env={**os.environ, **(environment or {})},
                    cwd=directory,
                    process_group=self._guard.pid,
                )
        except BaseException:
            self._guard.communicate()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    def output(self) -> str:
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def failure(self, what: str) -> SandboxError:
        tail = "\n".join(line[:400] for line in self.output().splitlines()[-30:])
        return SandboxError(f"{self.log.stem} {what}. The end of {self.log}:\n{tail}")

    def check(self) -> None:
        if not self.is_running:
            raise self.failure(f"exited with status {self.process.returncode}")

    def wait_until(self, is_ready: Callable[[], bool], seconds: float = 240) -> None:
        deadline = time.monotonic() + seconds
        while not is_ready():
            if not self.is_running and not is_ready():
                self.check()
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready after {seconds:g} s")
            time.sleep(0.1)

    def wait_for_port(self, port: int) -> None:
        self.wait_until(lambda: is_listening(port))

    def wait_for_output(self, text: str) -> None:
        self.wait_until(lambda: text in self.output())

    def wait_for_success(self, seconds: float = 240) -> None:
        self.wait_until(lambda: self.process.poll() == 0, seconds)

    def kill(self) -> None:
        if self._guard.returncode is not None:
            return
        os.killpg(self._guard.pid, signal.SIGKILL)
        self.process.kill()
        for process in (self._guard, self.process):
            with suppress(BrokenPipeError), process:  # Leaving the block closes the pipes and reaps the process.
                pass
