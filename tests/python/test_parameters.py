"""The estimators' constructors, their documentation, and what a wrong keyword is told."""

import doctest
import inspect
import pickle
import re
import shutil
import typing

import numpy as np
import pytest
from python_support import labelled_sets
from sklearn.base import clone

import efv
from efv._estimator import Estimator

PUBLIC = [getattr(efv, name) for name in efv.__all__]
ESTIMATORS = [item for item in PUBLIC if inspect.isclass(item) and issubclass(item, Estimator)]
SETS, LABELS = labelled_sets()


def parameters_of(estimator):
    return set(inspect.signature(estimator).parameters)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_each_parameter_is_typed_documented_and_kept(estimator):
    names = list(inspect.signature(estimator).parameters)
    section = estimator.__doc__.partition("Parameters\n---")[2].partition("Attributes\n---")[0]
    assert re.findall(r"^(\w+) : .+\n    \S", section, re.MULTILINE) == names
    assert list(typing.get_type_hints(estimator.__init__)) == [*names, "return"]
    values = {name: object() for name in names}
    assert estimator(**values).get_params() == values


@pytest.mark.filterwarnings("ignore::efv.Notice")
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_example_runs(estimator, images, sample, tmp_path, monkeypatch):
    shutil.copytree(images, tmp_path / "train")
    shutil.copytree(sample, tmp_path, ignore=shutil.ignore_patterns("train"), dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(estimator.__doc__, {}, "example", None, None)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted > 0
    assert results.failed == 0


def test_an_estimator_has_the_settings_that_apply_to_it():
    assert not {"mirror", "c", "power", "reject"} & parameters_of(efv.Mixture)
    assert {"mirror", "power"} <= parameters_of(efv.FisherVector)
    assert not {"c", "reject"} & parameters_of(efv.FisherVector)
    assert "mirror" not in parameters_of(efv.DescriptorClassifier)
    assert "packed_bits" not in parameters_of(efv.ImageClassifier)
    for estimator in ESTIMATORS:
        assert set(efv.RUN_OPTIONS) < parameters_of(estimator)
    with pytest.raises(ValueError, match="'mirror' is a setting for images"):
        efv.Mixture(mirror=True)


def test_a_setting_for_later_use_reaches_the_model():
    with pytest.warns(efv.Notice, match="'power' is a setting for making vectors"):
        mixture = clone(efv.Mixture("gaussian", 2, power=0.3)).fit(SETS[0])
    assert mixture.model_.info["recipe"]["channels"][0]["power"] == 0.3


@pytest.mark.parametrize(
    ("wrong", "meant"),
    {
        "C": "c",
        "components": "n_components",
        "max_iter": "iterations",
        "n_jobs": "threads",
        "normaliser": "normalizer",
        "num_components": "n_components",
        "pac": "pca",
        "seed": "random_state",
        "tolerence": "tolerance",
    }.items(),
)
def test_a_near_keyword_is_suggested(wrong, meant):
    for call in efv.ImageClassifier, efv.ImageClassifier().set_params:
        with pytest.raises(ValueError, match=f"did you mean '{meant}'"):
            call(**{wrong: 1})


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_an_unrelated_keyword_is_not(estimator):
    foreign = """alpha batch_size bounds covariance_type degree dual epochs fit_intercept gamma
        init_params kernel label learning_rate lower lr match mode n_estimators n_features path
        penalty precision probability sample_weight size solver stop threshold weights"""
    for name in set(foreign.split()) - parameters_of(estimator):
        with pytest.raises(ValueError, match=name) as caught:
            estimator(**{name: 1})
        assert "did you mean" not in str(caught.value)


def test_wrong_values_name_the_right_ones():
    with pytest.raises(ValueError, match=r"gauss'.*gaussian"):
        efv.Mixture("gauss").fit(SETS[0])
    with pytest.raises(ValueError, match='the squared hinge loss="hinge"'):
        efv.DescriptorClassifier(loss="squared_hinge").fit(SETS, LABELS)


def test_numpy_numbers_in_a_recipe():
    plain = {"channels": [{"components": 2, "power": 0.3, "l2": False}]}
    numpy = {"channels": [{"components": np.int64(2), "power": np.float32(0.3), "l2": np.False_}]}
    first, second = (efv.FisherVector(recipe=recipe).fit(SETS).model_ for recipe in (plain, numpy))
    assert first.to_bytes() == second.to_bytes()


def test_a_subclass_has_the_parameters_of_its_constructor(tmp_path):
    class Closed(efv.DescriptorClassifier):
        def __init__(self, alpha=1, beta=2):
            super().__init__(n_components=alpha)
            self.alpha, self.beta = alpha, beta

    class Open(efv.DescriptorClassifier):
        def __init__(self, alpha=1, **settings):
            super().__init__(**settings)
            self.alpha = alpha

    closed = clone(Closed(alpha=3, beta=5))
    assert closed.get_params() == {"alpha": 3, "beta": 5}
    closed.fit(SETS, LABELS).save(tmp_path / "m.efv")
    assert Closed.load(tmp_path / "m.efv").model_.info["channels"][0]["components"] == 3
    given = {"alpha": 4, "power": 1, "vocabulary": "m.efv"}
    assert {k: v for k, v in clone(Open(**given)).get_params().items() if v is not None} == given


class Scaled(efv.Mixture):
    """Its parameter has the name of a setting for images."""

    def __init__(self, scale=1, **settings):
        super().__init__(**settings)
        self.scale = scale

    def fit(self, X, y=None):
        return super().fit(X * self.scale)


def test_a_subclass_may_use_any_name():
    twin = pickle.loads(pickle.dumps(clone(Scaled(scale=2, n_components=1)).fit(SETS[0])))
    np.testing.assert_allclose(twin.means_[0], 2 * SETS[0].mean(0), atol=1e-5)
    assert repr(twin) == "Scaled(scale=2, n_components=1)"


def test_a_notebook_shows_the_model_and_keeps_names_as_text():
    classifier = efv.DescriptorClassifier(n_components=2)
    assert "not fitted" in classifier._repr_html_()
    classifier.fit(SETS, np.array(["<script>", "a&b", "c"])[LABELS])
    for page in classifier._repr_html_(), classifier.model_._repr_html_():
        assert "&lt;script&gt;, a&amp;b, c" in page
        assert "gaussian" in page
    assert "gaussian, 23 dimensions; classes <script>, a&b, c" in repr(classifier.model_)
