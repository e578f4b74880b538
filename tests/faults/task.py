"""One attempt: the command line in a process of its own, which waits for leave before each request and rename."""

import faulthandler
import io
import multiprocessing.connection
import os
import signal
import socket
import sys
import threading
import traceback

from airflow_provider_hbase_migrate.cli import main
from airflow_provider_hbase_migrate.hbase.native import scanner
from airflow_provider_hbase_migrate.jobs import runner
from airflow_provider_hbase_migrate.jobs.channels import Channels
from airflow_provider_hbase_migrate.jobs.checkpoints import Checkpoints

CRASH = 70
_JOBS = ("export", "backup", "restore", "copy", "verify")
_OTHERS = ("cli.jobs", "hbase.native.cluster", "hbase.thrift2.cluster", "storage.s3", "storage.dataset")
_REPLY_BYTES = 6000
_WRITES_PER_PIECE = 3
_polling = (
    threading.Lock()
)  # starting a process polls the others, and of two threads that poll, one gets a false status

# Forking from a server that has done the imports saves most of a second for each attempt.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [
        __name__,
        *(f"airflow_provider_hbase_migrate.{name}" for name in (*_OTHERS, *(f"jobs.{job}.job" for job in _JOBS))),
    ]
)


def start(arguments, environment, detours, stacks):
    """The process, and a pipe of (event, details). Each "step" needs an answer. SIGUSR1 writes stacks to `stacks`."""
    ours, theirs = _processes.Pipe()
    process = _processes.Process(target=_run, args=(theirs, arguments, environment, detours, stacks), daemon=True)
    with _polling:
        process.start()
    theirs.close()
    return process, ours


def exit_status(process):
    multiprocessing.connection.wait([process.sentinel])
    with _polling:
        return process.exitcode


def _run(pipe, arguments, environment, detours, stacks):
    os.environ.update(environment)
    faulthandler.register(signal.SIGUSR1, os.open(stacks, os.O_WRONLY | os.O_CREAT))
    turn = threading.RLock()

    def tell(event, details=None):
        with turn:
            pipe.send((event, details))
            if event == "step":
                pipe.recv()

    _watch_traffic(tell, detours)
    _watch_runner(tell)
    _shrink_pieces()
    sys.stdout, sys.stderr = io.StringIO(), io.StringIO()
    try:
        main([*arguments, "--json"])
    except SystemExit as ending:
        status = ending.code
    except BaseException:
        status = CRASH
        traceback.print_exc()
    tell("output", (sys.stdout.getvalue(), sys.stderr.getvalue()))
    sys.exit(status)


def _watch_traffic(tell, detours):
    """HBase names its servers' addresses itself, so a connection setting cannot send them through proxies."""
    connect, sendall = socket.socket.connect, socket.socket.sendall

    def announced_sendall(self, data):
        tell("step", self.getpeername()[1])
        return sendall(self, data)

    socket.socket.connect = lambda self, address: connect(self, (address[0], detours.get(address[1], address[1])))
    socket.socket.sendall = announced_sendall
    sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove") and tell("step"))


def _watch_runner(tell):
    move, commit, save, drop = Channels._move, runner._commit, Checkpoints.save_part, Checkpoints.drop_plan

    def announced_move(self, number):
        tell("reading", self._remainder(number).keys)
        move(self, number)

    def announced_save(self, plan, number, pieces):
        save(self, plan, number, pieces)
        tell("saved", pieces[-1].keys)

    def announced_commit(*arguments):
        tell("committing")
        return commit(*arguments)

    def announced_drop(self):
        tell("dropping the plan")
        drop(self)

    Channels._move, runner._commit = announced_move, announced_commit
    Checkpoints.save_part, Checkpoints.drop_plan = announced_save, announced_drop


def _shrink_pieces():
    """So that a small table takes as many replies and checkpoints as a large one."""
    scanner.REPLY_BYTES = _REPLY_BYTES
    open_sink = Channels._open

    def open_small_sink(self, number):
        sink, tally = open_sink(self, number)
        return _SmallSink(sink), tally

    Channels._open = open_small_sink


class _SmallSink:
    def __init__(self, sink):
        self._sink, self._writes = sink, 0
        self.finish, self.abort = sink.finish, sink.abort

    def write(self, cells):
        self._writes += 1
        self._sink.write(cells)

    @property
    def full(self):
        return self._writes >= _WRITES_PER_PIECE
