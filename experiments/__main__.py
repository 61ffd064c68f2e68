"""Runs the experiments on one data set, then writes the tables and plots. A second call resumes,
and several may work at once."""

import argparse
import sys
from fnmatch import fnmatch
from pathlib import Path

from bench.pages import locked, replace_section
from bench.process import ROOT, ProgramError
from experiments import tables
from experiments.plan import CLAIMS, FIGURES, Run, runs_of
from experiments.results import Results
from experiments.runner import Runner


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m experiments", description=__doc__)
    add = parser.add_argument
    add("data_set", choices=list(CLAIMS))
    add("data", nargs="?", type=Path, help="the KTH-TIPS2-a or VOC2007 folder")
    add("--only", action="append", metavar="PATTERN", help="runs by name, such as 'sift-*'")
    add("--list", action="store_true", help="show the runs in order, and which are done")
    add("--again", action="store_true", help="repeat finished runs, as after a change to a recipe")
    add("--report-only", action="store_true", help="run nothing")
    add("--threads", default="auto", metavar="N")
    add("--efv", type=Path, default=ROOT / "build/efv", help="default: build/efv")
    add("--results", type=Path, default=ROOT / "build-results", help="default: build-results")
    add("--docs", type=Path, default=ROOT / "docs", help="default: docs")
    options = parser.parse_args()
    options.runs = [
        run
        for run in runs_of(options.data_set)
        if any(fnmatch(run.name, pattern) for pattern in options.only or ["*"])
    ]
    if not options.runs:
        parser.error("--only matches no run; --list shows their names")
    if not (options.list or options.report_only):
        if not (options.data and options.data.is_dir()):
            parser.error("give the folder that holds the data set")
        if not options.efv.is_file():
            parser.error(f"there is no {options.efv}; run make, or give --efv")
    return options


def complete_all(runner: Runner, runs: list[Run], again: bool) -> bool:
    """Passes over what other processes are doing, then waits for it in case they fail."""
    succeeded = True
    pending = [(run, False) for run in runs]
    while pending:
        run, wait = pending.pop(0)
        try:
            runner.complete(run, wait, again)
        except BlockingIOError:
            pending.append((run, True))
        except ProgramError as error:
            print(f"{run.name}: {error}", file=sys.stderr)
            succeeded = False
    return succeeded


def report(data_set: str, results: dict[str, Results], docs: Path) -> None:
    kept = results[data_set]
    sections = {
        data_set: tables.claims_table(data_set, kept),
        "presets": tables.presets_table(results),
    }
    for figure in FIGURES if data_set == "voc" else ():
        # Imported late, so that Matplotlib's memory does not count towards the runs' peaks.
        from experiments.plots import plot

        image = f"images/{figure.name}.png"
        plot(figure, kept, docs / image)
        link = f"![{'; '.join(figure.panels)}: mAP against K]({image})"
        sections[figure.name] = f"{link}\n\n{tables.curves_table(figure, kept)}"
    for name, text in sections.items():
        replace_section(docs / "accuracy.md", name, text)
    print(sections[data_set], sections["presets"], sep="\n\n")


def main() -> int:
    options = parse_arguments()
    results = {name: Results(options.results / name) for name in CLAIMS}
    kept = results[options.data_set]
    if options.list:
        for run in options.runs:
            print(f"{'done' if kept.get(run) else '':5}{run.name:32}{' '.join(run.settings)}")
        return 0
    succeeded = True
    if not options.report_only:
        data = options.data.resolve()
        kept.bind(data)
        runner = Runner(options.efv.resolve(), options.data_set, data, kept, options.threads)
        succeeded = complete_all(runner, options.runs, options.again)
    with locked(options.results / "report.lock"):
        report(options.data_set, results, options.docs)
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
