"""Turns the results into Markdown tables and a plot."""

from pathlib import Path
from statistics import geometric_mean

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from bench.compare.sections import Row

Table = dict[str, Row]

PLOTTED = {
    "batches": "Batches, one agent",
    "distributed": "Batches, daemons",
    "cold": "One question, cold",
}


def _cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if isinstance(value, int) or value >= 99.95 else f"{value:#.3g}"


def _ratios(table: Table) -> dict[str, float]:
    return {name: row["times faster"] for name, row in table.items() if row.get("times faster")}


def markdown(table: Table) -> str:
    columns = list(next(iter(table.values())))
    lines = [["", *columns], ["---", *["---:"] * len(columns)]]
    lines += [[name, *(_cell(row[column]) for column in columns)] for name, row in table.items()]
    if ratios := _ratios(table):
        mean = f"**{_cell(geometric_mean(ratios.values()))}**"
        lines.append(["geometric mean", *(mean if c == "times faster" else "" for c in columns)])
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def plot(results: dict[str, Table], peer: str, file: Path) -> None:
    """One panel of ratios for each section that races pyAgrum."""
    panels = {title: _ratios(results.get(section, {})) for section, title in PLOTTED.items()}
    panels = {title: ratios for title, ratios in panels.items() if ratios}
    if not panels:
        return
    figure = Figure(figsize=(3.6 * len(panels), 3.8), layout="constrained")
    figure.supxlabel(f"times faster than {peer}, as a whole process", fontsize="medium")
    for index, (title, ratios) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), index, title=title, xscale="log")
        names = sorted(ratios, key=ratios.__getitem__)
        bars = axes.barh(names, [ratios[name] for name in names], color="#2f6f9f")
        axes.bar_label(bars, [f"{ratios[name]:,.0f}" for name in names], padding=3)
        axes.set_xlim(1, max(ratios.values()) ** 1.25)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "sepset"}):
        figure.savefig(file, metadata={"Date": None} if file.suffix == ".svg" else None)
