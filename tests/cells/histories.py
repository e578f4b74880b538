"""Random raw cells, few enough in kind that they collide."""

from itertools import pairwise

from airflow_provider_hbase_migrate.cells.block import Cells
from tests.cells.test_block import order


def raw_cells(rng, count, marker_share=0.3):
    rows = [b"r" + b"\x00" * index for index in range(rng.choice([1, 3, 30]))]
    cells = {}
    for _ in range(count):
        kind = rng.choice([8, 8, 10, 12, 14]) if rng.random() < marker_share else 4
        qualifier = b"" if kind in (10, 14) else rng.choice([b"", b"d", b"name", b"surname"])
        key = rng.choice(rows), rng.choice([b"d", b"dd", b"e"]), qualifier, 1000 * rng.randrange(12), kind
        cells[key] = rng.randbytes(rng.randint(0, 3)) if kind == 4 else b""
    return sorted(((*key, value) for key, value in cells.items()), key=order)


def cut(rng, cells):
    block = cells if isinstance(cells, Cells) else Cells.from_tuples(cells)
    bounds = sorted(rng.choices(range(len(block) + 1), k=rng.choice([0, 3, len(block)])))
    return [block[start:stop] for start, stop in pairwise([0, *bounds, len(block)])]


def tuples(stream):
    return [cell for block in stream for cell in block.tuples()]
