"""A model of many classes scores its inputs in batches."""

import numpy as np
import pytest
from python_support import labelled_sets

import efv

SETS, LABELS = labelled_sets(classes=60, each=2)


@pytest.fixture(scope="module")
def fitted():
    return efv.DescriptorClassifier(n_components=2, c=10, threads=1).fit(SETS, LABELS)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_changes_no_bit_of_a_score(fitted, threads):
    alone = np.concatenate([fitted.decision_function([rows]) for rows in SETS[:40]])
    together = efv.DescriptorClassifier.from_model(fitted.model_, threads=threads)
    order = np.argsort([int(name) for name in together.classes_])
    np.testing.assert_array_equal(together.decision_function(SETS[:40])[:, order], alone)


def test_a_bad_input_spoils_no_other_of_its_batch(fitted):
    inputs = list(SETS[:20])
    inputs[3] = inputs[11] = np.full_like(SETS[0], np.nan)
    with pytest.raises(efv.FailedInputsError) as failure:
        fitted.decision_function(inputs)
    assert list(failure.value.failures) == [3, 11]
    np.testing.assert_array_equal(
        np.delete(failure.value.result, [3, 11], axis=0),
        np.delete(fitted.decision_function(SETS[:20]), [3, 11], axis=0),
    )
