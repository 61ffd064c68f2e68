"""Plots of mAP against K, from whatever has been run."""

from pathlib import Path

from matplotlib.figure import Figure as Canvas

from experiments.plan import CLAIMS, COMPONENTS, Figure
from experiments.results import Results

PAPER = {claim.run: claim.paper for claim in CLAIMS["voc"]}


def plot(figure: Figure, results: Results, path: Path) -> None:
    count = len(figure.panels)
    canvas = Canvas(figsize=(1.5 + 4.5 * count, 4.4), layout="constrained")
    panels = canvas.subplots(1, count, squeeze=False)[0]
    for axes, (title, curves) in zip(panels, figure.panels.items(), strict=True):
        for curve in curves:
            points = list(zip(COMPONENTS, curve.runs, strict=True))
            done = {k: percent for k, run in points if (percent := results.percent(run))}
            (line,) = axes.plot(list(done), list(done.values()), curve.style, label=curve.label)
            line.set_fillstyle("none" if line.is_dashed() else "full")
            for k, run in points:
                if run in PAPER:
                    axes.plot(k, PAPER[run], "*", color=line.get_color(), ms=13, fillstyle="none")
        if any(run in PAPER for curve in curves for run in curve.runs):
            axes.plot([], [], "k*", ms=11, fillstyle="none", label="the paper's text")
        axes.set_xscale("log", base=2)
        axes.set_xticks(COMPONENTS, [str(k) for k in COMPONENTS])
        axes.set_xlim(COMPONENTS[0] / 1.2, COMPONENTS[-1] * 1.2)
        axes.set(title=title, xlabel="components, K", ylabel="VOC 2007 test mAP (%)")
        axes.grid(alpha=0.3)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    canvas.savefig(path, dpi=110)
