"""The groups of rows, in the order of the table."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Group:
    function: str  # in bench.groups
    title: str
    slow: bool = False  # run only when asked for by name
    isa: str = "auto"
    environment: dict[str, str] = field(default_factory=dict)


NUMPY_ON_AVX2 = {
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}

GROUPS = {
    "gaussian": Group("encoding.gaussian", "Mixtures"),
    "fast": Group("encoding.fast", "Mixtures"),
    "families": Group("encoding.families", "Mixtures"),
    "kmeans": Group("fitting.kmeans", "Mixtures"),
    "pca": Group("reducing.pca", "Mixtures"),
    "small-fits": Group("fitting.small_fits", "Mixtures"),
    "whole-fit": Group("fitting.whole_fit", "Mixtures", slow=True),
    "descriptors": Group("describing.descriptors", "Descriptors"),
    "svm": Group("classifying.svm", "Classifiers and whole jobs"),
    "svm-memory": Group("large_svms.little_memory", "Classifiers and whole jobs"),
    "classes": Group("large_svms.many_classes", "Classifiers and whole jobs"),
    "lookup": Group("classifying.lookup", "Classifiers and whole jobs"),
    "image": Group("jobs.image", "Classifiers and whole jobs"),
    "default": Group("recipes.default", "Classifiers and whole jobs"),
    "networks": Group("networks.networks", "Classifiers and whole jobs"),
    "commands": Group("jobs.commands", "Classifiers and whole jobs"),
    "validation": Group("validating.validation", "Classifiers and whole jobs"),
    "whole-job": Group("jobs.whole_job", "Classifiers and whole jobs", slow=True),
    "search": Group("searching.search", "Search"),
    "maps": Group("mapping.maps", "Maps"),
    "map-memory": Group("mapping.memory", "Maps", slow=True),
    "outputs": Group("writing.outputs", "Outputs"),
    "python": Group("wrapping.python", "Python"),
    "threads": Group("scaling.threads", "Scaling"),
    "ranks": Group("scaling.ranks", "Scaling"),
    "memory": Group("scaling.memory", "Scaling"),
    "growth": Group("scaling.growth", "Scaling"),
    "shapes": Group("encoding.shapes", "Gaussians of other sizes"),
    "dense": Group("encoding.dense", "Gaussians of other sizes"),
    "avx2": Group("encoding.avx2", "AVX2", isa="avx2", environment=NUMPY_ON_AVX2),
}
