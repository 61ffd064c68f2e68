"""What the Python package adds to the C call that it makes."""

from collections.abc import Callable, Iterator
from itertools import repeat

import numpy as np

import efv
from bench.baseline import Array
from bench.groups.encoding import sift_sets
from bench.row import Check, Row, race
from bench.workload import PHOTOGRAPHS, TIMED_IMAGES, Workload, pixels_of
from efv._inputs import DESCRIPTORS, PIXELS

SMALL_REPEATS = 300
SMALL_ALLOWANCE = 30e-6


def overhead(
    load: Workload,
    work: str,
    model: efv.Model,
    items: list[Array],
    kind: int = DESCRIPTORS,
    small: bool = False,
) -> Row:
    estimator = efv.FisherVector if kind == DESCRIPTORS else efv.ImageClassifier
    wrapper = estimator.from_model(model, threads=1)
    call: Callable[[list[Array]], Array]
    call = wrapper.transform if isinstance(wrapper, efv.FisherVector) else wrapper.encode
    repeats = SMALL_REPEATS if small else 1

    def through_python() -> None:
        for same in repeat(items, repeats):
            call(same)

    in_c, vectors = load.library.encoder(model, items, kind, repeats)
    ours, theirs = (total / repeats for total in race(through_python, in_c))
    goal = theirs / (theirs + SMALL_ALLOWANCE) if small else 1 / 1.05
    target = "under 30 µs more" if small else "under 5% more"
    check = Check("same bytes", np.array_equal(call(items), vectors))
    return Row(work, "the same call from C", ours, theirs, goal, check, target=target)


def python(load: Workload) -> Iterator[Row]:
    sets = sift_sets(load, PHOTOGRAPHS)
    large, small = (load.imported(load.gaussians(PHOTOGRAPHS, 64, k)) for k in (256, 16))
    transform = "`FisherVector.transform`"
    yield overhead(load, f"{transform}, 1 set of {len(sets[0]):,} rows, K = 256", large, sets[:1])
    yield overhead(load, f"{transform}, {8 * len(sets)} such sets", large, 8 * sets)
    yield overhead(load, f"{transform}, 10 rows, K = 16", small, [sets[0][:10]], small=True)

    model = efv.Model.load(load.classifier("paper-sift", "-k", 256))
    pictures = list(map(pixels_of, load.photographs[:TIMED_IMAGES]))
    work = f"`ImageClassifier.encode`, {len(pictures)} arrays of 500×375 pixels"
    yield overhead(load, work, model, pictures, PIXELS)
