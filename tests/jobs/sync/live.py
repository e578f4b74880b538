"""An application that keeps writing."""

import random
import threading
from contextlib import contextmanager

from tests.jobs.copy.pair import put
from tests.support.java import DELETE_COLUMN, DELETE_FAMILY, Java


@contextmanager
def live_writes(sandbox, table, until=lambda: False, rows=200, batch=10):
    """Puts, overwrites and deletes with the server's timestamps, twenty batches a second."""
    generator, done, failures = random.Random(1), threading.Event(), []

    def change():
        row, choice = b"%05d" % generator.randrange(rows), generator.random()
        if choice < 0.05:
            return (row, b"d", b"", None, DELETE_FAMILY, b"")
        if choice < 0.1:
            return (row, b"d", b"q", None, DELETE_COLUMN, b"")
        return put(row, None, generator.randbytes(20), generator.choice([b"p", b"q"]))

    def work(java):
        try:
            while not done.wait(0.05) and not until():
                java.write(table, [change() for _ in range(batch)])
        except Exception as error:
            failures.append(error)

    with Java(sandbox) as java:
        java.write(table, [change()])
        thread = threading.Thread(target=work, args=(java,))
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
    assert not failures
