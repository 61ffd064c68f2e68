"""Signals, threads and fork."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from python_support import SMALL, clusters, labelled_sets

import efv

SETS, _ = labelled_sets()


def test_ctrl_c_stops_a_fit_that_calls_no_python():
    """The timer's thread can run only if the call has released the GIL."""
    rows = np.random.default_rng(0).random((400_000, 16), np.float32)
    mixture = efv.Mixture("gaussian", 1024, iterations=10_000, tolerance=0)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        mixture.fit(rows)
    for thread in threading.enumerate():
        if thread.name == "efv":
            thread.join(60)
            assert not thread.is_alive()
    assert mixture.set_params(n_components=2, iterations=3).fit(rows[:99]).n_components_ == 2


def test_ctrl_c_stops_every_stage_of_training(images):
    def stages_until(last):
        seen = []

        def progress(stage, done, total):
            seen.append(stage)
            if stage == last:
                signal.raise_signal(signal.SIGINT)

        classifier = efv.ImageClassifier(**SMALL, progress=progress)
        try:
            classifier.fit(images)
        except KeyboardInterrupt:
            assert not hasattr(classifier, "model_")
            seen.append("interrupted")
        return list(dict.fromkeys(seen))

    stages = stages_until(None)
    assert len(stages) >= 3
    for index, stage in enumerate(stages):
        assert stages_until(stage) == [*stages[: index + 1], "interrupted"]


def test_an_interrupted_transform_leaves_the_estimator_usable(image_classifier, image_paths):
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    before = image_classifier.decision_function(image_paths[:2])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        image_classifier.decision_function(image_paths * 3000)
    np.testing.assert_array_equal(image_classifier.decision_function(image_paths[:2]), before)


def test_threads_share_an_estimator():
    encoder = efv.FisherVector("gaussian", 4).fit(SETS)
    with ThreadPoolExecutor(6) as pool:
        vectors = list(pool.map(lambda rows: encoder.transform([rows])[0], SETS * 20))
    np.testing.assert_array_equal(vectors, encoder.transform(SETS * 20))


def fit_and_score(seed):
    rows, _ = clusters("gaussian", 20_000, seed)
    return efv.Mixture("gaussian", 2, threads=3).fit(rows).score(rows)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_after_a_fit():
    expected = [fit_and_score(seed) for seed in (1, 2)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(fit_and_score, (1, 2)).get(timeout=120) == expected


def test_errors_are_ordinary_exceptions(tmp_path):
    (tmp_path / "empty.efv").touch()
    with pytest.raises(OSError, match=r"absent\.efv"):
        efv.load(tmp_path / "absent.efv")
    with pytest.raises(efv.InputError, match=r"empty\.efv"):
        efv.load(tmp_path / "empty.efv")
    with pytest.raises(efv.InputError, match="-1"):
        efv.Mixture("poisson", 1).fit([[1, 2], [3, -1]])
    with pytest.raises(ValueError, match="threads"):
        efv.Mixture(threads="many").fit(SETS[0])
