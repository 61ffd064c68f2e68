"""From the kept records to the tables and the chart."""

from pathlib import Path
from statistics import median
from typing import Any

from bench.catalogue import GROUPS
from bench.pages import replace_section, table
from bench.row import Check, Row

Record = dict[str, Any]
UNITS = {"s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs")), "B": ((1e9, "GB"), (1e6, "MB"))}
HEADER = ("Work", "Against", "efv", "Other", "Ratio", "Of limit", "Check")
CHARTED = (
    "gaussian",
    "fast",
    "families",
    "kmeans",
    "whole-fit",
    "descriptors",
    "svm",
    "image",
    "whole-job",
)


def rows_of(record: Record) -> list[Row]:
    return [Row(**{**row, "check": Check(**row["check"])}) for row in record["rows"]]


def amount(value: float, unit: str) -> str:
    size, name = next((each for each in UNITS[unit] if value >= each[0] * 0.9995), UNITS[unit][-1])
    return f"{value / size:.3g} {name}" if value / size < 999.5 else f"{value / size:,.0f} {name}"


def cells(row: Row) -> list[str]:
    ratio = f"{row.ratio:.2f}×" if row.ratio < 10 else f"{row.ratio:.1f}×"
    return [
        row.work,
        row.peer,
        amount(row.ours, row.unit),
        amount(row.theirs, row.unit) if row.peer else "",
        ratio if row.peer else "",
        f"{row.limit / row.ours:.0%}" if row.limit else "",
        row.check.text if row.check.passed else f"**failed:** {row.check.text}",
    ]


def verdict(row: Row) -> str:
    return f"{'meets' if row.met else 'MISSES'} its target ({row.target or f'{row.goal:g}×'})"


def conditions(records: dict[str, Record]) -> str:
    """Which groups ran on what. Records can come from several runs."""
    names: dict[tuple[str, str], list[str]] = {}
    for name, record in records.items():
        names.setdefault((record["hardware"], ", ".join(record["images"])), []).append(name)
    lines = []
    for (hardware, images), group in names.items():
        limits = [records[name]["limits"] for name in group if records[name]["limits"]]
        flops, bandwidth = map(median, zip(*limits, strict=True)) if limits else (0, 0)
        core = f"{flops / 1e9:.0f} GFLOP/s, {bandwidth / 1e9:.0f} GB/s" if limits else ""
        lines.append([hardware, core, images, ", ".join(f"`{name}`" for name in group)])
    return table(["Hardware", "One core's limits", "Images", "Groups"], lines)


def markdown(records: dict[str, Record]) -> str:
    parts = [conditions(records)]
    for title in dict.fromkeys(GROUPS[name].title for name in records):
        names = [name for name in records if GROUPS[name].title == title]
        by_size: dict[float, list[str]] = {}
        for name in names:
            by_size.setdefault(records[name]["size"], []).append(name)
        commands = [
            f"`python -m bench {' '.join(group)}{'' if size == 1 else f' --size {size:g}'}`"
            for size, group in by_size.items()
        ]
        lines = [cells(row) for name in names for row in rows_of(records[name])]
        parts += [f"### {title}", " and ".join(commands), table(HEADER, lines)]
    return "\n\n".join(parts)


def chart(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 1.3 + 0.27 * len(rows)), layout="constrained")
    axes, places = figure.subplots(), range(len(rows))
    axes.barh(places, [row.ratio - 1 for row in rows], left=1)
    for place, row in enumerate(rows):
        text, end = f"{row.ratio:.1f}× {row.peer}", max(row.ratio, 1)
        axes.text(1.05 * end, place, text, va="center", size=8)
    axes.set_yticks(places, [row.work.replace("`", "") for row in rows], size=8)
    axes.set_xscale("log")
    ticks = (1, 2, 3, 5, 10, 20, 50, 100)
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.minorticks_off()
    ratios = [row.ratio for row in rows]
    axes.set_xlim(min(1, *ratios), 3.5 * max(ratios))
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_xlabel("speed over the peer's, one thread")
    axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def write(records: dict[str, Record], docs: Path) -> None:
    records = {name: records[name] for name in GROUPS if name in records}
    text = markdown(records)
    rows = [row for name in CHARTED if name in records for row in rows_of(records[name])]
    # The chart is of speed against other tools.
    rows = [row for row in rows if row.unit == "s" and row.goal > 1]
    if rows:
        chart(rows, docs / "images/performance.png")
        text = f"![Speed of efv over that of each peer](images/performance.png)\n\n{text}"
    replace_section(docs / "performance.md", "results", text)
