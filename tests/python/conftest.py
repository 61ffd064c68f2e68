import shutil

import pytest
from python_support import EFV, SMALL, run

import efv


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The generated textures: train/, test/ and mixed.png."""
    folder = tmp_path_factory.mktemp("sample")
    run(EFV.with_name("efv-sample"), folder)
    return folder


@pytest.fixture(scope="session")
def images(sample, tmp_path_factory):
    """Three classes of six images."""
    folder = tmp_path_factory.mktemp("images")
    for name in ("bricks", "pebbles", "wood"):
        (folder / name).mkdir()
        for path in sorted((sample / "train" / name).iterdir())[:6]:
            shutil.copy(path, folder / name)
    return folder


@pytest.fixture(scope="session")
def image_paths(images):
    return sorted(images.glob("*/*"))


@pytest.fixture(scope="session")
def image_classifier(images):
    return efv.ImageClassifier(**SMALL).fit(images)
