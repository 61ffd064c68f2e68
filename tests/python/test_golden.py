"""The float64 reference's results for all six families, on every instruction set and the GPU."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import efv
from tests.golden import oracle

GOLDEN = Path(__file__).parents[1] / "golden"
PARAMETERS = {
    "gaussian": ("mean", "var"),
    "bernoulli": ("p",),
    "exponential": ("rate",),
    "poisson": ("rate",),
    "dirichlet": ("alpha",),
    "wishart": ("scale",),
}
VECTORS = {
    "": ({"cardinality": False, "power": 1, "l2": False}, 1e-4),
    "_card": ({"cardinality": True, "power": 1, "l2": False}, 1e-4),
    "_final": ({"cardinality": True, "power": 0.5, "l2": True}, 1e-3),
}

pytestmark = [
    pytest.mark.parametrize("family", PARAMETERS),
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
]


def assert_close(values, expected, tolerance=1e-4):
    assert_allclose(values, expected, rtol=tolerance, atol=tolerance)


@pytest.fixture(params=["baseline", "avx2", "avx512", "cuda"])
def run(request):
    options = {"device" if request.param == "cuda" else "isa": request.param}
    try:
        efv.Mixture("gaussian", 1, **options).fit([[0.0]])
    except RuntimeError as error:
        if "this processor has no" not in str(error) and "use the cpu" not in str(error):
            raise
        pytest.skip(str(error))
    return options


@pytest.fixture
def case(family):
    return dict(np.load(GOLDEN / f"{family}.npz"))


@pytest.mark.parametrize(("normalizer", "key"), [("block", "block"), ("diagonal", "diag")])
def test_vectors(case, family, dtype, run, normalizer, key):
    sets = np.split(case["x"].astype(dtype), case["offsets"][1:-1])
    for suffix, (settings, tolerance) in VECTORS.items():
        encoder = efv.FisherVector.from_arrays(
            case, family, normalizer=normalizer, **run, **settings
        )
        vectors = encoder.transform(sets)
        assert_close(vectors, case[f"efv_{key}{suffix}"], tolerance)
        if not suffix:
            assert_close(vectors @ vectors.T, case[f"gram_{key}"])


def test_posteriors_and_likelihoods(case, family, dtype, run):
    mixture, x = efv.Mixture.from_arrays(case, family, **run), case["x"].astype(dtype)
    assert_close(mixture.predict_proba(x), case["posteriors"])
    assert_close(mixture.score_samples(x), case["log_likelihood"])
    assert (mixture.predict(x) == case["posteriors"].argmax(axis=1)).all()


def components(case, family, prefix):
    rows = zip(*(case[prefix + name] for name in PARAMETERS[family]), strict=True)
    known = [case["n"].item()] if family == "wishart" else []
    return [getattr(oracle, family.title())(*row, *known) for row in rows]


def test_one_step_of_online_em(case, family, dtype, run):
    """It blends the imported mixture, as 1,000 rows a component, with a whole step of EM."""
    x = case["x"].astype(dtype)
    found = efv.Mixture.from_arrays(case, family, **run).partial_fit(x).parameters_
    share = (len(x) / (len(x) + 1000 * len(case["weights"]))) ** 0.6
    kept, added = (1 - share) * case["weights"], share * case["em_weights"]
    assert_close(found["weights"], kept + added, 1e-5)
    steps = zip(components(case, family, ""), components(case, family, "em_"), strict=True)
    for k, (old, new) in enumerate(steps):
        t = (kept[k] * old.mean_stat() + added[k] * new.mean_stat()) / (kept[k] + added[k])
        for name in PARAMETERS[family]:
            assert_close(found[name][k], getattr(old.refit(t), name), 2e-5)
