"""Markdown tables of whatever has been run."""

from bench.pages import table
from experiments.plan import (
    CLAIMS,
    COMPONENTS,
    PRESETS,
    Claim,
    Figure,
    Run,
    literal,
    preset,
    preset_cost,
)
from experiments.results import Results

NOT_RUN = "not run"
TITLES = {"kth": "KTH-TIPS2-a", "voc": "VOC 2007"}


def score(results: Results, run: Run) -> str:
    percent = results.percent(run)
    return NOT_RUN if percent is None else f"{percent:.1f}"


def folds(results: Results, run: Run) -> str:
    record = results.get(run)
    return ", ".join(f"{100 * fold['accuracy']:.1f}" for fold in record["folds"]) if record else ""


def cost(results: Results, run: Run) -> list[str]:
    record = results.get(run)
    if not record:
        return ["", ""]
    return [f"{record['cpu_seconds']:.0f} s", f"{record['peak_bytes'] / 1e9:.2f} GB"]


def difference(results: Results, claim: Claim) -> str:
    percent = results.percent(claim.run)
    if percent is None:
        return ""
    return f"{round(percent, 1) - claim.paper:+.1f}"


def claims_table(data_set: str, results: Results) -> str:
    header = ["System", "Paper", "efv", "Difference"]
    if data_set == "kth":
        header += ["Samples a, b, c, d", "With `--min-pixels 0`", "Its samples"]
    rows = []
    for claim in CLAIMS[data_set]:
        run = claim.run
        row = [claim.system, f"{claim.paper:.1f}", score(results, run), difference(results, claim)]
        if data_set == "kth":
            row += [folds(results, run), score(results, literal(run)), folds(results, literal(run))]
        rows.append(row + cost(results, run))
    return table([*header, "CPU time", "Peak memory"], rows)


def curves_table(figure: Figure, results: Results) -> str:
    rows = [
        [
            f"{title}: {curve.label}" if len(figure.panels) > 1 else curve.label,
            *(score(results, run) for run in curve.runs),
        ]
        for title, curves in figure.panels.items()
        for curve in curves
    ]
    return table(["mAP", *(f"K = {components}" for components in COMPONENTS)], rows)


def presets_table(results: dict[str, Results]) -> str:
    rows = []
    for data_set, names in PRESETS.items():
        kept = results[data_set]
        for name in names:
            run, timed = preset(name), kept.get(preset_cost(name))
            rows.append(
                [
                    f"`{name}`",
                    TITLES[data_set],
                    score(kept, run),
                    folds(kept, run),
                    f"{1e3 * timed['image_seconds']:.1f} ms" if timed else NOT_RUN,
                    f"{timed['model_bytes'] / 1e6:.1f} MB" if timed else NOT_RUN,
                    *cost(kept, run),
                ]
            )
    header = ["Recipe", "Data", "Accuracy or mAP", "Samples a, b, c, d"]
    header += ["One 500×375 image, one core", "Model", "CPU time in all", "Peak memory"]
    return table(header, rows)
