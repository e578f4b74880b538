"""Plays rounds: a job, attempts under faults, then retries, with checks after each."""

import json
import os
import random
import signal
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from unittest.mock import patch

from airflow_provider_hbase_migrate.sandbox import Sandbox
from tests.faults import task
from tests.faults.faults import FAULTS
from tests.faults.jobs import JOBS
from tests.faults.lane import Lane

_FRUGAL_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # small tables never repay the optimising compiler
_SILENCE_SECONDS = 120
_MOST_ATTEMPTS = 5
_RETRYABLE = (1, 128 + signal.SIGTERM, -signal.SIGKILL)
_NAMES = {kind: name for name, kind in FAULTS.items()}
# Follow-up faults are those that end an attempt or cost little time.
_FOLLOW_UPS = ("SIGKILL", "SIGTERM", "cut connection")


@dataclass
class Outcome:
    status: int | None = None
    report: dict = field(default_factory=dict)
    log: str = ""
    read: list = field(default_factory=list)
    saved: list = field(default_factory=list)
    decided: bool = False
    """Whether it reached its very last step, after which the next attempt is a new run."""


@dataclass
class Round:
    number: int
    job: str
    place: str = ""
    struck: list = field(default_factory=list)
    landed: list = field(default_factory=list)
    outcomes: list = field(default_factory=list)
    kept: int = 0
    """Key ranges that an attempt finished and a later one did not read again."""
    ended_late: bool = False
    problem: str | None = None

    def __str__(self):
        faults = ", ".join(f"{name}{'' if name in self.landed else ' (missed)'}" for name in self.struck) or "no fault"
        statuses = " ".join(str(outcome.status) for outcome in self.outcomes)
        line = f"{self.number:4} {self.job} on {self.place}: {faults}; exit {statuses}"
        if not self.problem:
            return line
        logs = "".join(f"--- attempt with exit {outcome.status}\n{outcome.log[-3000:]}" for outcome in self.outcomes)
        return f"{line}; FAILED\n{self.problem}\n{logs}"


def play(numbers, seed, lanes=1, show=print):
    """A round's job, faults and their moments follow from `seed` and its number. The timing of threads does not."""
    waiting, played = list(reversed(numbers)), []

    def drive(index):
        with Lane(sandbox, f"lane{index}", seed) as lane:
            while waiting:
                played.append(result := _play(lane, waiting.pop(), seed))
                show(result)

    with (
        patch.dict(os.environ, JAVA_TOOL_OPTIONS=_FRUGAL_JAVA),
        Sandbox(region_servers=2, heap="1g") as sandbox,
        ThreadPoolExecutor(lanes) as pool,
    ):
        try:
            list(pool.map(drive, range(min(lanes, len(numbers)))))
        finally:
            waiting.clear()
    return sorted(played, key=lambda result: result.number)


def summary(played):
    struck, landed = (
        Counter(name for result in played for name in getattr(result, kind)) for kind in ("struck", "landed")
    )
    outcomes = [outcome for result in played for outcome in result.outcomes]
    return "\n".join(
        [
            *(f"{name:22} struck {struck[name]:3}, landed {landed[name]:3}" for name in FAULTS),
            f"{len(played)} rounds, {sum(bool(result.landed) for result in played)} with a fault that landed; "
            f"{len(outcomes)} attempts; {sum(result.kept for result in played)} finished key ranges kept by retries",
            f"{sum(result.ended_late for result in played)} rounds were cut short at the job's very last step",
            f"failed rounds: {[result.number for result in played if result.problem] or 'none'}",
        ]
    )


def _play(lane, number, seed):
    rng = random.Random(f"{seed}/{number}")
    # The two counts have no common factor, so every job meets every fault.
    result = Round(number, list(JOBS)[number % len(JOBS)])
    first = list(FAULTS.values())[number % len(FAULTS)]
    result.place = first.place or rng.choice(list(lane.places))
    job = JOBS[result.job](lane, lane.places[result.place], number)

    def follow_ups(chance):
        return [FAULTS[rng.choice(_FOLLOW_UPS)](rng, job)] if rng.random() < chance else []

    def run(command):
        outcome = _attempt(lane, command, [])
        assert outcome.status == 0, f"setting up failed:\n{outcome.log}"

    try:
        job.set_up(run)
        _persevere(job, [[first(rng, job), *follow_ups(0.3)], follow_ups(0.5)], result)
        job.clean_up()
    except Exception:
        result.problem = traceback.format_exc(limit=-2)
    return result


def _persevere(job, faults_by_attempt, result):
    finished, ended_late = [], False
    for faults in (faults_by_attempt + [[]] * _MOST_ATTEMPTS)[:_MOST_ATTEMPTS]:
        result.outcomes.append(outcome := _attempt(job.lane, job.command(), faults))
        struck = [fault for fault in faults if fault.struck]
        result.struck += [_NAMES[type(fault)] for fault in struck]
        result.landed += [_NAMES[type(fault)] for fault in struck if fault.has_landed(outcome)]
        again = [str(old) for old in finished for new in outcome.read if old.intersect(new)]
        assert not again, f"the finished key ranges {again} were read again"
        result.ended_late = ended_late
        if job.is_answer(outcome):
            result.kept = len(finished)
            return job.check(outcome)
        assert outcome.status in _RETRYABLE, "a fault that passes must not give a lasting error, or a traceback"
        job.check_unfinished()
        ended_late |= outcome.decided
        finished = [] if outcome.decided else finished + outcome.saved
    raise AssertionError(f"{_MOST_ATTEMPTS} attempts failed")


def _attempt(lane, command, faults):
    stacks = lane.directory / "stacks.txt"
    detours = {port: proxy.port for port, proxy in lane.proxies.items()}
    process, pipe = task.start([*command, "--channels=2"], lane.environment(), detours, stacks)
    outcome = Outcome()
    try:
        if not _follow(process, pipe, faults, outcome):
            os.kill(process.pid, signal.SIGUSR1)
            time.sleep(1)
            raise AssertionError(f"the job hangs:\n{stacks.read_text()}")
        outcome.status = task.exit_status(process)
    finally:
        process.kill()
        pipe.close()
        for fault in faults:
            if fault.struck:
                fault.heal()
    return outcome


def _follow(process, pipe, faults, outcome):
    """Let the job take its steps, one at a time. False if it falls silent."""
    phase, steps = "plan", Counter()
    try:
        while pipe.poll(_SILENCE_SECONDS):
            event, details = pipe.recv()
            if event == "step":
                for fault in faults:
                    if fault.struck:
                        fault.accompany()
                    elif fault.is_due(phase, steps[phase]) and fault.fits(details):
                        fault.strike(process, details)
                        fault.struck = True
                steps[phase] += 1
                pipe.send(None)
            elif event == "reading":
                phase, outcome.decided = "work", False
                outcome.read.append(details)
            elif event == "saved":
                outcome.saved.append(details)
            elif event == "committing":
                phase = "commit"
            elif event == "dropping the plan":
                outcome.decided = True
            else:
                outcome.report, outcome.log = json.loads(details[0] or "{}"), details[1]
    except (EOFError, ConnectionError, ProcessLookupError):
        return True
    return False
