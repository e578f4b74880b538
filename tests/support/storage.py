import itertools
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest

from airflow_provider_hbase_migrate.connection import Connection


def storage_connection(sandbox, type="object_storage", password=None, **extra):
    extra = {"endpoint_url": sandbox.s3_endpoint, "region_name": "us-east-1"} | extra
    return Connection(
        "lake", type, login=sandbox.s3_access_key, password=password or sandbox.s3_secret_key, extra=extra
    )


class Killed(BaseException):
    """Stands for the death of the process."""


@contextmanager
def killed_at(folder, step, only=lambda *arguments: True):
    """Lets `step` changes to folders of this kind through. From then on, as after a kill, none is made."""
    kill, count, inside = SimpleNamespace(happened=False), itertools.count(), threading.local()

    def mortal(method):
        def change(*arguments):
            if getattr(inside, "change", False):
                return method(*arguments)
            if kill.happened or (only(*arguments) and next(count) >= step):
                kill.happened = True
                raise Killed
            inside.change = True
            try:
                return method(*arguments)
            finally:
                inside.change = False

        return change

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        for name in ("write", "delete", "complete", "abort"):
            patch.setattr(type(folder), name, mortal(getattr(type(folder), name)))
        yield kill
