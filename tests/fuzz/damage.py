"""Seeded damage to bytes, text and JSON, and the test that every decoder must pass."""

import json
import time
import tracemalloc
from collections import Counter

from airflow_provider_hbase_migrate.errors import MigrateError

_SECONDS = 1.0
_MEMORY = 64 << 20
_BYTES = (b"\x00", b"\xff", b"\x80" * 11, b"\xff\xff\xff\xff\x0f", b"\x7f\xff\xff\xff", b"\x3f\xff\xff\xff")
_VALUES = (None, True, -1, 0, 2**63, 10**30, 1e300, "", "\x00", "\\x", "é", "a" * 5000, [], [[]], {}, {"": 0})
_PATHS = ("..", "../outside", "../outside/part-a.parquet", "a/../../outside", "..\\outside", ".", "%2e%2e/outside")


def damage_bytes(rng, data, inserts=_BYTES):
    """Also for text, given `inserts` that are text."""
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end, other = start + rng.choice((0, 1, 1, 2, 8)), rng.randrange(len(data) + 1)
        middles = (data[:0], rng.choice(inserts), data[other : other + 6], data[start:end] * rng.choice((2, 3000)))
        data = data[:start] if rng.random() < 0.1 else data[:start] + rng.choice(middles) + data[end:]
    return data


def damage_json(rng, data, outside):
    """Mostly still JSON, so that it gets past the parser. Some names come to point at `outside`."""
    if rng.random() < 0.15:
        return damage_bytes(rng, data, (*_BYTES, b"[" * 5000, b"9" * 5000, b"NaN"))
    document = json.loads(data)
    parent, key = rng.choice(list(_slots(document)))
    if isinstance(parent[key], str) and rng.random() < 0.6:
        path = rng.choice((*_PATHS, "../../outside", "../../../outside", str(outside), f"{outside}/part-a.parquet"))
        # Everywhere, since documents check that their names agree.
        return json.dumps(document).replace(json.dumps(parent[key]), json.dumps(path)).encode()
    if rng.random() < 0.2:
        del parent[key]
    else:
        parent[key] = rng.choice(_VALUES)
    return json.dumps(document).encode()


def _slots(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _slots(node[key])


def withstands(decode, inputs):
    """Each input is accepted or gives our own error, within a second of CPU time and 64 MB."""
    outcomes, faults = Counter(), {}
    tracemalloc.start()
    try:
        for item in inputs:
            tracemalloc.reset_peak()
            began, before = time.process_time(), tracemalloc.get_traced_memory()[0]
            try:
                decode(item)
                outcomes["accepted"] += 1
            except MigrateError:
                outcomes["refused"] += 1
            except Exception as error:
                error.add_note(f"The input was {item!r:.1500}")
                faults.setdefault(type(error), error)
            assert time.process_time() - began < _SECONDS, f"too slow: {item!r:.1500}"
            assert tracemalloc.get_traced_memory()[1] - before < _MEMORY, f"too much memory: {item!r:.1500}"
    finally:
        tracemalloc.stop()
    if faults:
        raise ExceptionGroup("Errors that are not ours", list(faults.values()))
    assert outcomes["accepted"] and outcomes["refused"], f"the damage is too heavy or too light: {outcomes}"
