import pytest
from cli_support import run, write_sets


@pytest.fixture(autouse=True)
def _work_in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def image_model(images, tmp_path_factory):
    model = tmp_path_factory.mktemp("model") / "images.efv"
    run("train", images, "--recipe", "paper-sift", "-k", 8, "-o", model)
    return model


@pytest.fixture(scope="session")
def sets(tmp_path_factory):
    """Three classes of eight descriptor files."""
    return write_sets(tmp_path_factory.mktemp("sets"), 8, 200, 6)


@pytest.fixture(scope="session")
def set_model(sets, tmp_path_factory):
    model = tmp_path_factory.mktemp("model") / "sets.efv"
    run("train", sets, "-k", 4, "-o", model)
    return model


@pytest.fixture(scope="session")
def many_sets(tmp_path_factory):
    """Enough that a run which saves a checkpoint after every step can be caught at it."""
    return write_sets(tmp_path_factory.mktemp("many"), 200, 100, 16)
