"""What is run, and the figures that the paper gives for it."""

import json
from dataclasses import dataclass, replace

from bench.process import ROOT

COMPONENTS = (32, 64, 128, 256, 512)


@dataclass(frozen=True)
class Run:
    name: str
    recipe: str
    options: tuple[str, ...] = ()
    boxes: bool = False
    vocabulary: "Run | None" = None  # the run whose PCA and mixture this one reuses
    cost: bool = False  # measures time per image and model size rather than accuracy

    @property
    def settings(self) -> tuple[str, ...]:
        return ("--recipe", self.recipe, *self.options)

    def varied(self, suffix: str, *options: str) -> "Run":
        return replace(self, name=f"{self.name}-{suffix}", options=(*self.options, *options))

    def at(self, components: int) -> "Run":
        return self.varied(f"k{components}", "-k", str(components))

    def reencoded(self, suffix: str, *options: str) -> "Run":
        return replace(self.varied(suffix, *options), vocabulary=self)


@dataclass(frozen=True)
class Claim:
    """A result of the paper, in percent."""

    system: str
    run: Run
    paper: float


def literal(run: Run) -> Run:
    """The same on images at their own size, which is the run itself if it enlarges none."""
    recipe = json.loads((ROOT / "recipes" / f"{run.recipe}.json").read_text())
    if all({**recipe, **channel}.get("min-pixels") == 0 for channel in recipe["channels"]):
        return run
    return run.varied("literal", "--min-pixels", "0")


def preset(name: str) -> Run:
    return Run(name, name)


def preset_cost(name: str) -> Run:
    return Run(f"{name}-cost", name, cost=True)


SIFT = Run("sift", "paper-sift")
DCOV = Run("dcov", "paper-dcov")
BINARY_B = Run("sift-bin-bernoulli", "paper-sift-bin", ("--family", "bernoulli"))
BINARY_G = Run("sift-bin-gaussian", "paper-sift-bin", ("--family", "gaussian"))
BRIEF = Run("brief", "paper-brief")
COLOUR_D = Run("colh-dirichlet", "paper-colh", ("--family", "dirichlet"))
COLOUR_G = Run("colh-gaussian", "paper-colh", ("--family", "gaussian"))
MASKED = Run("masked", "paper-sift", boxes=True)
DIAGONAL = ("--normalizer", "diagonal")

CLAIMS = {
    "kth": (
        Claim("LBP histogram", Run("lbph", "paper-lbph"), 71.1),
        Claim("LBP, Bernoulli, K = 128", Run("lbp", "paper-lbp").at(128), 71.9),
        Claim("LHS", Run("lhs", "paper-lhs"), 73.0),
        Claim("SIFT, Gaussian, K = 256", SIFT.at(256), 77.5),
        Claim("DCov, Wishart, diagonal, K = 64", DCOV.at(64).varied("diagonal", *DIAGONAL), 76.4),
        Claim("DCov, Wishart, block, K = 64", DCOV.at(64), 77.5),
    ),
    "voc": (
        Claim("SIFT, Gaussian, K = 512", SIFT.at(512), 59.5),
        Claim("Binarised SIFT, Bernoulli, K = 512", BINARY_B.at(512), 54.8),
        Claim("Binarised SIFT, Gaussian, K = 128", BINARY_G.at(128), 47.5),
        Claim("BRIEF, Bernoulli, K = 256", BRIEF.at(256), 39.4),
        Claim("Colour histograms, Dirichlet, K = 512", COLOUR_D.at(512), 41.0),
        Claim("Colour histograms, Gaussian, K = 512", COLOUR_G.at(512), 39.7),
    ),
}
PRESETS = {"kth": ("texture", "default"), "voc": ("objects", "default")}


@dataclass(frozen=True)
class Curve:
    label: str
    runs: tuple[Run, ...]  # one for each of COMPONENTS
    style: str  # a Matplotlib format


@dataclass(frozen=True)
class Figure:
    name: str
    panels: dict[str, tuple[Curve, ...]]  # by title


def curve(label: str, run: Run, style: str, suffix: str = "", *options: str) -> Curve:
    runs = tuple(run.at(components) for components in COMPONENTS)
    if suffix:
        runs = tuple(base.reencoded(suffix, *options) for base in runs)
    return Curve(label, runs, style)


UNCOUNTED = ("uncounted", "--no-cardinality")
FIGURES = (
    Figure(
        "voc-binary",
        {
            "Binary descriptors (Figure 3)": (
                curve("SIFT, Gaussian", SIFT, "C3o-"),
                curve("binarised SIFT, Bernoulli", BINARY_B, "C0s-"),
                curve("binarised SIFT, Gaussian", BINARY_G, "C2^-"),
                curve("BRIEF, Bernoulli", BRIEF, "C9v-"),
            )
        },
    ),
    Figure(
        "voc-histograms",
        {
            "Colour histograms (section 6.4)": (
                curve("Dirichlet", COLOUR_D, "C0s-"),
                curve("Gaussian", COLOUR_G, "C3o-"),
            )
        },
    ),
    Figure(
        "voc-cardinality",
        {
            "Patches inside boxes (Figure 2)": (
                curve("block", MASKED, "C0o-"),
                curve("block, no cardinality term", MASKED, "C0o--", *UNCOUNTED),
                curve("diagonal", MASKED, "C3s-", "diagonal", *DIAGONAL),
                curve(
                    "diagonal, no cardinality term",
                    MASKED,
                    "C3s--",
                    "diagonal-uncounted",
                    *DIAGONAL,
                    "--no-cardinality",
                ),
            ),
            "All patches (control)": (
                curve("block", SIFT, "C0o-"),
                curve("block, no cardinality term", SIFT, "C0o--", *UNCOUNTED),
            ),
        },
    ),
)


def runs_of(data_set: str) -> list[Run]:
    """The paper's numbers, the presets, and then the rest from cheap to dear."""
    runs = [claim.run for claim in CLAIMS[data_set]]
    for name in PRESETS[data_set]:
        runs += [preset(name), preset_cost(name)]
    if data_set == "kth":
        runs += [literal(claim.run) for claim in CLAIMS[data_set]]
    else:
        curves = [each for figure in FIGURES for panel in figure.panels.values() for each in panel]
        runs += [run for at_k in zip(*(each.runs for each in curves), strict=True) for run in at_k]
    return list(dict.fromkeys(runs))
