"""Turns measurements into a Markdown table and a chart."""

from collections.abc import Iterator
from xml.sax.saxutils import escape

from benchmarks.measure import Measurement
from benchmarks.suite import EMPTY_TASK, Row

Results = dict[str, dict[str, Measurement]]
"""Medians by workload and contender."""

_HEADINGS = (
    "Workload|Job|Peer|Peer, s|CLI, s|Ratio|Target|Floor, s|Job alone, s|Operator, s|"
    "CPU, s|Server CPU, s|Peak MiB|Output MB"
)


def _cells(row: Row, results: Results) -> Iterator[str]:
    measured = results[row.workload]
    name, peer = row.peer, measured.get(row.peer)
    cli, task = (measured[f"{row.job} ({via})"] if via in row.via else None for via in ("cli", "operator"))
    ours = cli or task
    ratio = peer.seconds / cli.seconds if peer and cli else 0
    yield from (row.workload, row.job, name, f"{peer.seconds:.1f}" if peer else "")
    yield f"{cli.seconds:.1f}" if cli else ""
    yield f"**{ratio:.1f}x**" if ratio else ""
    yield f"{row.target:g}x" + ", missed" * (ratio < row.target) if row.target else ""
    yield f"{measured[row.floor].seconds:.1f}" if row.floor else ""
    yield f"{ours.job_seconds:.1f}"
    yield f"+{task.seconds - measured[EMPTY_TASK].seconds:.1f}" if task else ""
    yield from (f"{ours.cpu_seconds:.1f}", f"{ours.server_cpu_seconds:.1f}")
    for figure in ("peak_mib", "output_mb"):
        own, other = getattr(ours, figure), getattr(peer, figure, 0)
        yield f"{own:.0f}" + f" ({other:.0f})" * bool(other) if own else ""


def table(rows: list[Row], results: Results) -> str:
    headings = _HEADINGS.split("|")
    lines = [headings, ["---"] * len(headings), *(_cells(row, results) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def chart(rows: list[Row], results: Results) -> str:
    """An SVG with a pair of bars for each row of `narrow` that has a target."""
    rows = [row for row in rows if row.workload == "narrow" and row.target]
    pairs = [(row, row.peer, results["narrow"][row.peer], results["narrow"][f"{row.job} (cli)"]) for row in rows]
    pixels = 380 / max(max(peer.seconds, ours.seconds) for *_, peer, ours in pairs)
    shapes = ['<text x="10" y="20" font-weight="bold">Seconds for the narrow workload; shorter is better</text>']
    for index, (row, name, peer, ours) in enumerate(pairs):
        top = 36 + 44 * index
        shapes.append(f'<text x="150" y="{top + 21}" text-anchor="end">{escape(row.job)}</text>')
        bars = ((0, ours, "#b8332a", f"hbase-migrate, {peer.seconds / ours.seconds:.1f}x"), (17, peer, "#9aa3ab", name))
        for offset, run, colour, label in bars:
            width, y = run.seconds * pixels, top + offset
            shapes.append(f'<rect x="160" y="{y}" width="{width:.0f}" height="15" fill="{colour}"/>')
            shapes.append(f'<text x="{166 + width:.0f}" y="{y + 12}">{run.seconds:.1f} s: {escape(label)}</text>')
    size = f'width="760" height="{40 + 44 * len(pairs)}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
