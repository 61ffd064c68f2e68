"""Networks as extractors, on tiny generated ones."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.helper import make_node
from python_support import EFV, ENVIRONMENT, SMALL, run
from sklearn.base import clone
from tiny_network import SIDE, WIDTHS, assemble, endless_network, feature_maps, tiny_network

import efv

PIXELS = np.random.default_rng(0).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)
NETWORK = tiny_network()
QUICK = {"network": NETWORK, "n_components": 4}


def rows_of(image, network=NETWORK, layer=1, **settings):
    return efv.extract(image, network=network, layer=layer, **settings).descriptors


def flat(feature_map):
    return feature_map.reshape(-1, feature_map.shape[-1])


def noise(shape):
    nodes = [make_node("RandomNormal", [], ["noise"], shape=shape, seed=1.0)]
    return assemble(nodes, (1, 3, 8, 8), ["noise"]).SerializeToString()


@pytest.fixture(scope="module")
def classifier(images):
    return efv.ImageClassifier(**QUICK).fit(images)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("layout", ["nchw", "nhwc", "tokens"])
def test_rows_are_the_feature_maps_in_any_layout(layout, channels_last):
    network = tiny_network(layout, channels_last=channels_last)
    for layer, expected in enumerate(feature_maps(PIXELS)):
        np.testing.assert_allclose(rows_of(PIXELS, network, layer), flat(expected), atol=1e-4)


def test_a_layer_goes_by_name_or_number_and_knows_its_places():
    np.testing.assert_array_equal(rows_of(PIXELS, layer="nchw2"), rows_of(PIXELS, layer=-1))
    positions = efv.extract(np.tile(PIXELS, (2, 4, 1)), network=NETWORK, layer=2).positions
    y, x = np.mgrid[8:64:16, 16:128:32]
    np.testing.assert_allclose(positions[:, :2], np.c_[x.ravel(), y.ravel()])
    with pytest.raises(ValueError, match="no 'pool', only 0 nchw0, 1 nchw1, 2 nchw2"):
        rows_of(PIXELS, layer="pool")


def test_the_input_is_normalised_as_the_file_or_the_user_says():
    expected = flat(feature_maps(PIXELS, 0.5, 0.25)[1])
    own = tiny_network(mean=[0.5] * 3, std=[0.25] * 3, size=[SIDE, SIDE], side="any")
    np.testing.assert_allclose(rows_of(PIXELS, own), expected, atol=1e-4)
    np.testing.assert_allclose(rows_of(PIXELS, network_input="0.5,0.25"), expected, atol=1e-4)


def test_grey_images_and_grey_networks():
    grey = PIXELS[..., :1]
    expected = feature_maps(grey.repeat(3, 2))[1]
    np.testing.assert_allclose(rows_of(grey), flat(expected), atol=1e-4)
    network = tiny_network(colours=1, mean=[0.5], std=[0.25])
    expected = feature_maps(grey, 0.5, 0.25)[1]
    np.testing.assert_allclose(rows_of(grey, network), flat(expected), atol=1e-4)


def test_a_deep_copy_scores_as_its_bytes(classifier):
    scores = classifier.decision_function([PIXELS, PIXELS.astype(np.uint16) * 257, PIXELS / 255])
    np.testing.assert_allclose(scores[1:], scores[[0, 0]], atol=1e-4)


def test_what_a_mask_or_box_leaves_out_counts_for_nothing(classifier):
    wide = np.tile(PIXELS, (2, 4, 1))
    other = wide.copy()
    other[:, 80:] = 255 - other[:, 80:]
    mask = np.tile(np.arange(128) < 80, (64, 1))
    for part in {"mask": mask}, {"boxes": [(0, 0, 80, 64)]}:
        first, second = classifier.encode([efv.Image(each, **part) for each in (wide, other)])
        np.testing.assert_array_equal(first, second)
    assert len(rows_of(efv.Image(wide, mask=mask), crop=False)) == 8 * 5


def test_a_mask_between_the_centres_keeps_the_places_that_it_touches():
    mask = np.zeros((SIDE, SIDE), bool)
    mask[6:10, 0:4] = True
    rows = rows_of(efv.Image(PIXELS, mask=mask), layer=2, crop=False)
    np.testing.assert_allclose(rows, feature_maps(PIXELS)[2][:2, 0], atol=1e-4)


@pytest.mark.parametrize(("height", "width", "patch"), [(360, 640, 16), (224, 320, 14), (8, 8, 2)])
def test_tokens_find_their_grid_where_patches_do_not_fill_the_input(height, width, patch):
    rows, columns = height // patch, width // patch
    tokens = {"tokens": np.arange(1 + rows * columns, dtype="f4").reshape(1, -1, 1)}
    nodes = [make_node("Identity", ["tokens"], ["out"])]
    network = assemble(nodes, (1, 3, height, width), ["out"], tokens).SerializeToString()
    values, positions = efv.extract(PIXELS, network=network, layer=0)
    assert values[0, 0] == 1
    assert (len(set(positions[:, 1])), len(set(positions[:, 0]))) == (rows, columns)


def test_the_channels_of_each_box_share_one_run():
    """Each run gives other noise, so two channels agree only if they read the same one."""
    twice = {"layer": 0, "encoder": "vlad", "components": 1, "pca": 0}
    boxed = [efv.Image(PIXELS, boxes=[(0, 0, 9, 9), (9, 9, 30, 30)])] * 3
    encoder = efv.FisherVector(network=noise((1, 2, 2, 5)), recipe={"channels": [twice] * 2})
    np.testing.assert_allclose(*np.split(encoder.fit(boxed).transform(boxed), 2, 1), atol=1e-5)


def test_each_fold_runs_the_network_under_its_own_range():
    random = np.random.default_rng(0)
    labels, groups = np.arange(16) % 2, np.arange(16) // 8
    images = [
        (1000 + 3000 * group + (50 + 400 * label) * random.random((SIDE, SIDE))).astype("u2")
        for label, group in zip(labels, groups, strict=True)
    ]
    classifier = efv.ImageClassifier(**QUICK, c=1)
    with pytest.warns(efv.Notice, match="clipped"):
        assert classifier.crossval(images, labels, groups=groups)["accuracy"] == 0.5


def test_settings_that_a_network_would_pass_over_are_refused():
    with pytest.raises(ValueError, match="'step' would have no effect"):
        rows_of(PIXELS, step=2)
    with pytest.raises(ValueError, match="would replace the descriptor"):
        rows_of(PIXELS, descriptor="colour")


def test_the_global_feature_is_the_centred_mean_of_unit_length():
    images = [np.roll(PIXELS, shift, 0) // (shift + 1) for shift in range(6)]
    encoder = efv.FisherVector(network=NETWORK, layer=-1, average=True)
    means = np.array([flat(feature_maps(each)[-1]).mean(0) for each in images])
    means -= means.mean(0)
    np.testing.assert_allclose(
        encoder.fit_transform(list(map(efv.Image, images))),
        means / np.linalg.norm(means, axis=1, keepdims=True),
        atol=1e-4,
    )


def test_the_usual_channels_classify_and_explain(classifier, sample):
    channels = classifier.model_.info["recipe"]["channels"]
    assert [(each["layer"], each["average"]) for each in channels] == [
        ("0", False),
        ("1", False),
        ("2", True),
        ("", False),
    ]
    assert channels[-1]["descriptor"] == "colour"
    paths = [path for name in classifier.classes_ for path in (sample / "test" / name).iterdir()]
    assert classifier.score(paths, [path.parent.name for path in paths]) > 0.6  # chance is a third
    parts = classifier.explain(paths[0], "wood")
    colour = efv.extract(paths[0], classifier, channel=3).positions
    assert len(parts.positions) == 16 * 16 + 8 * 8 + 4 * 4 + len(colour)


def test_a_network_joins_a_recipe(images, image_paths):
    fused = efv.ImageClassifier(**SMALL | {"network": NETWORK}).fit(images)
    alone = efv.ImageClassifier(**SMALL).fit(images).encode(image_paths[:3])
    share = fused.encode(image_paths[:3])[:, : alone.shape[1]]
    np.testing.assert_allclose(share, alone / 5**0.5, atol=1e-6)
    assert len(fused.model_.info["channels"]) == 1 + len(WIDTHS)


def test_the_model_is_all_that_a_deployment_needs(classifier, images, image_paths, tmp_path):
    network, model = tmp_path / "net.onnx", tmp_path / "model.efv"
    network.write_bytes(NETWORK)
    run(EFV, "train", images, "--network", network, "-k", 4, "-o", model)
    network.unlink()
    assert model.read_bytes() == classifier.model_.to_bytes()
    expected = classifier.decision_function(image_paths)
    loaded = efv.load(model)
    for each in loaded, pickle.loads(pickle.dumps(loaded)), clone(loaded).fit(images):
        np.testing.assert_array_equal(each.decision_function(image_paths), expected)


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 3}, {"memory": "32M"}])
def test_threads_and_memory_change_no_byte(classifier, images, options):
    again = efv.ImageClassifier(**QUICK, **options).fit(images)
    assert again.model_.to_bytes() == classifier.model_.to_bytes()


def test_training_runs_the_network_once_for_each_image(images, image_paths):
    """Each run of this one gives other noise, so only kept outputs have the training set's mean."""
    noisy = noise((1, 1, 1, 400))
    classifier = efv.ImageClassifier(network=noisy, threads=1)
    with pytest.warns(efv.Notice, match="only a vector"):
        classifier.fit(images)
    arrays = classifier.model_.arrays
    session = onnxruntime.InferenceSession(noisy)
    blank = {"image": np.zeros((1, 3, 8, 8), np.float32)}
    _, *runs = (session.run(None, blank)[0].ravel() for _ in range(1 + len(image_paths)))
    np.testing.assert_allclose(arrays["channel0/mean"][0], np.mean(runs, 0), atol=1e-4)
    basis, _ = np.linalg.qr(np.transpose(runs))
    weights = arrays["classifier/weights"][:, :400]
    np.testing.assert_allclose(weights @ basis @ basis.T, weights, atol=1e-3)


def test_a_vocabulary_keeps_to_its_network(classifier, images):
    reused = efv.ImageClassifier(vocabulary=classifier.model_).fit(images)
    assert reused.model_.arrays["network"].tobytes() == NETWORK
    with pytest.raises(ValueError, match="not learned with this network"):
        efv.ImageClassifier(vocabulary=classifier.model_, network=tiny_network(seed=1)).fit(images)


def scores_in_a_child(model):
    return pickle.loads(model).decision_function([PIXELS]).tolist()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_after_a_run(classifier):
    expected = classifier.decision_function([PIXELS]).tolist()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(scores_in_a_child, [pickle.dumps(classifier)]).get(120) == expected


def test_ctrl_c_stops_a_run():
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        rows_of(np.full((8, 8, 3), 255, np.uint8), endless_network(), 0)
    for thread in threading.enumerate():
        if thread.name == "efv":
            thread.join(60)
            assert not thread.is_alive()


def copying(shape, inputs=("image",), operator="Identity"):
    nodes = [make_node(operator, inputs[:1], ["out"])]
    return assemble(nodes, shape, ["out"], inputs=inputs).SerializeToString()


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (b"", "empty"),
        (NETWORK[:-200], "cut short"),
        (b"<!DOCTYPE html><title>404</title>", "not an ONNX file"),
        (copying((1, 10)), "not an image"),
        (copying((1, 3, 9000, 9000)), "sides up to 4096"),
        (copying((1, 3, 8, 8), inputs=("image", "text")), "2 inputs"),
        (copying((1, 3, 8, 8), operator="Shape"), "no float32 output"),
        (copying((1, 3, 8, 8), operator="Unheard"), "cannot run this network"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_network_is_named_with_the_cause(network, cause, tmp_path):
    (tmp_path / "net.onnx").write_bytes(network)
    with pytest.raises(efv.InputError, match=rf"net\.onnx.*{cause}"):
        rows_of(PIXELS, tmp_path / "net.onnx", 0)


def test_an_output_that_is_no_number_names_the_image(images):
    with pytest.raises(efv.InputError, match=r"bricks.*(NaN|finite)"):
        efv.ImageClassifier(network=copying((1, 3, 8, 8), operator="Log")).fit(images)


def test_a_network_reads_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load_from_string(NETWORK), "net.onnx", save_as_external_data=True)
    with pytest.raises(efv.InputError, match="another file"):
        rows_of(PIXELS, "net.onnx")


def test_python_finds_the_runtime_and_its_absence_says_what_to_install(classifier, tmp_path):
    classifier.save(tmp_path / "model.efv")

    def load(runtime):
        code = "import efv; efv.load('model.efv')"
        environment = ENVIRONMENT | {"EFV_ONNXRUNTIME": runtime}
        command = [sys.executable, "-c", code]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)

    assert load("").returncode == 0
    assert b"pip install 'efv[network]'" in load("absent.so").stderr
