import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from airflow_provider_hbase_migrate.errors import StoppedError
from airflow_provider_hbase_migrate.jobs.throttle import Allowance, Pace
from airflow_provider_hbase_migrate.stop import Stop
from tests.jobs.copy.pair import busiest_second


def test_threads_share_a_pace_and_idle_time_buys_no_burst():
    pace = Pace(1000, Stop())
    pace.take(1)
    time.sleep(0.4)
    began = time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(pace.take, [10] * 40))
    assert time.monotonic() - began > 0.3


def test_stop_ends_a_wait():
    stop = Stop()
    threading.Timer(0.05, stop.set).start()
    with pytest.raises(StoppedError):
        Pace(1, stop).take(200)


def test_requests_that_are_held_up_do_not_arrive_as_a_burst():
    allowance, arrivals = Allowance(100, Stop()), []
    released = time.monotonic() + 0.7

    def send(number):
        with allowance.spending(5):
            if number:
                time.sleep(max(released - time.monotonic(), 0))
            arrivals.append((time.monotonic(), 5))

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(send, range(32)))
    assert busiest_second(arrivals) <= 110
