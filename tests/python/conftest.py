import pytest
from python_support import SMALL

import efv


@pytest.fixture(scope="session")
def image_paths(images):
    return sorted(images.glob("*/*"))


@pytest.fixture(scope="session")
def image_classifier(images):
    return efv.ImageClassifier(**SMALL).fit(images)
