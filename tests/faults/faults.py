"""What goes wrong. A fault strikes while the job waits at a step, and counts only with proof that the job met it."""

import os
import resource
import signal
import threading
import time
from contextlib import suppress

from tests.faults.lane import REPLY_SECONDS, ROWS, row_key
from tests.support.java import JavaError

PHASES = ("plan", "work", "commit")

_one_server_down = threading.Lock()


class Fault:
    place = None
    """The kind of storage that it needs, if any."""
    weights = (2, 5, 3)
    """Of the phases."""

    def __init__(self, rng, job):
        self.rng, self.job, self.lane = rng, job, job.lane
        self.phase = rng.choices(PHASES, self.weights)[0]
        self.step = rng.randrange({"plan": 20, "work": 56, "commit": job.commit_steps}[self.phase])
        self.struck = False

    def is_due(self, phase, step):
        return not self.struck and (PHASES.index(phase), step) >= (PHASES.index(self.phase), self.step)

    def fits(self, port):
        """Whether it can strike at a step that sends to `port`. That is None for a rename or removal."""
        return True

    def accompany(self):
        """Called at each step after the one at which it struck."""

    def heal(self):
        pass


class Term(Fault):
    def strike(self, process, port):
        os.kill(process.pid, signal.SIGTERM)

    def has_landed(self, outcome):
        return outcome.status == 128 + signal.SIGTERM


class Kill(Fault):
    def strike(self, process, port):
        # Before the step, or somewhere inside it.
        self._timer = threading.Timer(self.rng.choice((0, 0.001, 0.005)), process.kill)
        self._timer.start()

    def heal(self):
        self._timer.join()

    def has_landed(self, outcome):
        return outcome.status == -signal.SIGKILL


class FullDisk(Fault):
    """A file size limit of zero: the kernel refuses the process's every write to a file, and no mount is needed."""

    place, weights = "disk", (1, 6, 1)

    def strike(self, process, port):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))

    def has_landed(self, outcome):
        return "no room" in outcome.log


class S3Errors(Fault):
    place = "s3"

    def fits(self, port):
        return port == self.lane.proxies[self.lane.sandbox.layout.s3_port].port

    def strike(self, process, port):
        self._count = self.rng.choice((1, 2, 3, 12))
        self.lane.s3.troubles = [(self.rng.choice((500, 503)), self.rng.random() < 0.5) for _ in range(self._count)]

    def heal(self):
        self._left, self.lane.s3.troubles = len(self.lane.s3.troubles), []

    def has_landed(self, outcome):
        return self._left < self._count


class Cut(Fault):
    def fits(self, port):
        return self.lane.proxy_at(port) is not None

    def strike(self, process, port):
        self._proxy = self.lane.proxy_at(port)
        self._cuts = self._proxy.cuts
        self._proxy.cut(after_bytes=self.rng.choice((0, 3, 10, 100, 2000)))

    def heal(self):
        self._landed = self._proxy.cuts > self._cuts
        self._proxy.cut(after_bytes=2**60)

    def has_landed(self, outcome):
        return self._landed


class Stall(Cut):
    """For longer than the job waits. Requests that were held up then reach the server late."""

    def strike(self, process, port):
        self._proxy, self._landed, self._over = self.lane.proxy_at(port), False, threading.Event()
        self._proxy.stall(after_bytes=self.rng.choice((None, None, 3, 100)))
        self._thread = threading.Thread(target=self._resume_later)
        self._thread.start()

    def _resume_later(self):
        while not self._proxy.is_stalled and not self._over.wait(0.05):
            pass
        self._landed = not self._over.wait(REPLY_SECONDS + 0.5)
        self._proxy.resume()

    def heal(self):
        self._over.set()
        self._thread.join()
        self._proxy.stall(after_bytes=2**60)
        self._proxy.resume()


class _ClusterChange(Fault):
    """The job is held, or slowed, until the change is done. It has landed if the job then still has steps to take."""

    weights = (0, 1, 0)

    def strike(self, process, port):
        self._done = self._landed = False
        self._table, self._key = self.rng.choice(self.job.tables), row_key(self.rng.randrange(1, ROWS))
        self._thread = threading.Thread(target=self._try)
        self._thread.start()
        self._thread.join(self.rng.choice((None, 0)))

    def _try(self):
        with suppress(JavaError):  # while a region server is down, say
            self.change(self.lane.java)
            self._done = True

    def accompany(self):
        self._thread.join(0.2)
        self._landed |= self._done

    def heal(self):
        self._thread.join()

    def has_landed(self, outcome):
        return self._landed


class Split(_ClusterChange):
    def change(self, java):
        java.split(self._table, self._key + self.rng.randbytes(2))


class Merge(_ClusterChange):
    def change(self, java):
        if len(java.regions(self._table)) == 1:
            java.split(self._table, self._key)
        java.merge(self._table, self.rng.choice(java.regions(self._table)[1:]).start)


class Move(_ClusterChange):
    def change(self, java):
        for region in java.regions(self._table)[:4]:
            java.move(self._table, region.start)


class Compaction(_ClusterChange):
    def change(self, java):
        java.major_compact(self._table)


class DeadServer(Fault):
    """Kills the region server that the job is about to call. Rounds in other lanes suffer it too."""

    weights = (0, 1, 0)

    def fits(self, port):
        return self._index(port) is not None and not _one_server_down.locked()

    def strike(self, process, port):
        _one_server_down.acquire()
        self.lane.sandbox.kill_region_server(self._index(port))
        self._thread = threading.Thread(target=self._revive, args=(self._index(port),))
        self._thread.start()

    def _revive(self, index):
        try:
            time.sleep(1)
            self.lane.sandbox.start_region_server(index)
            self.lane.java.scan(self.lane.source)  # waits for the regions
        finally:
            _one_server_down.release()

    def heal(self):
        self._thread.join()

    def has_landed(self, outcome):
        return True

    def _index(self, port):
        ports = [self.lane.proxies[server].port for server in self.lane.sandbox.layout.region_server_ports]
        return ports.index(port) if port in ports else None


FAULTS = {
    "SIGKILL": Kill,
    "split": Split,
    "SIGTERM": Term,
    "cut connection": Cut,
    "S3 errors": S3Errors,
    "move": Move,
    "full disk": FullDisk,
    "merge": Merge,
    "stalled connection": Stall,
    "compaction": Compaction,
    "killed region server": DeadServer,
}
