"""Learning from good images alone."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from cli_support import refusal, rows, run, run_json
from parts import SIDE, write_parts
from PIL import Image
from sklearn.metrics import roc_auc_score
from tiny_network import tiny_network

QUICK = ("--anomaly", "--max-pixels", SIDE**2, "-k", 128)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A set in MVTec's layout."""
    root = tmp_path_factory.mktemp("parts")
    write_parts(root / "train", {"good": 20})
    counts = {"good": 10, "hole": 5, "scratch": 5}
    write_parts(root / "test", counts, root / "ground_truth", seed=1, suffix="_mask")
    return root


@pytest.fixture(scope="module")
def model(root):
    run("train", root, *QUICK, "-o", root / "model.efv", "--threads", 1)
    return root / "model.efv"


def test_faults_score_above_one_and_good_parts_below(root, model):
    for path, label, score in rows(run("predict", model, root / "test")):
        assert label == ("good" if Path(path).parent.name == "good" else "anomalous")
        assert (float(score) >= 1) == (label == "anomalous")


def test_the_model_is_the_same_however_it_is_reached(root, model):
    run("train", root / "train/good", *QUICK, "-o", "threads.efv", "--threads", 3)
    assert Path("threads.efv").read_bytes() == model.read_bytes()


def test_faulty_classes_are_left_out_of_training(root, model):
    shutil.copytree(root / "train", "mixed")
    shutil.copytree(root / "test/hole", "mixed/hole")
    assert "not from the other 5" in run("train", "mixed", *QUICK, "-o", "mixed.efv").stderr
    expected = rows(run("predict", model, root / "test"))
    assert rows(run("predict", "mixed.efv", root / "test")) == expected
    assert run_json("crossval", "mixed", *QUICK, "--folds", 2)["image_auroc"] == 1


def test_auroc_is_that_of_scikit_learn(root, model):
    shutil.copytree(root, "mislabelled")
    for name in ("000.png", "001.png"):
        shutil.copy(root / "test/hole" / name, f"mislabelled/test/good/copy{name}")
    answers = rows(run("predict", model, "mislabelled/test"))
    truths, maps = [], []
    for path, _, _ in answers:
        run("map", model, path, "-o", "map.npy")
        maps.append(Image.fromarray(np.load("map.npy")).resize((SIDE, SIDE), Image.BILINEAR))
        mask = Path(path.replace("/test/", "/ground_truth/").replace(".png", "_mask.png"))
        truths.append(Image.open(mask) if mask.exists() else np.zeros((SIDE, SIDE), bool))
    result = run_json("evaluate", model, "mislabelled")
    images = roc_auc_score(["/good/" not in a[0] for a in answers], [float(a[2]) for a in answers])
    assert result["image_auroc"] == pytest.approx(images) != 1
    pixels = roc_auc_score(np.ravel(truths), np.ravel(maps))
    assert result["pixel_auroc"] == pytest.approx(pixels, abs=0.003)
    assert pixels > 0.95


@pytest.mark.parametrize(("count", "fewest"), [(10, 0), (40, 1)])
def test_false_alarms_follow_the_rate(count, fewest, tmp_path):
    unseen = write_parts(tmp_path / "unseen", {"good": 100}, seed=9)
    training = write_parts(tmp_path / "training", {"good": count}, seed=count)
    run("train", training, *QUICK, "--reject", 0.2, "-o", "model.efv")
    assert (
        fewest
        <= sum(row[1] == "anomalous" for row in rows(run("predict", "model.efv", unseen)))
        <= 40
    )


def test_a_network_serves_too(root):
    Path("tiny.onnx").write_bytes(tiny_network())
    run("train", root, "--anomaly", "--network", "tiny.onnx", "-o", "model.efv")
    result = run_json("evaluate", "model.efv", root)
    assert min(result["image_auroc"], result["pixel_auroc"]) > 0.95


def test_a_mask_hides_a_fault_and_one_that_hides_all_is_refused(root, model):
    image, hole = root / "test/hole/000.png", Image.open(root / "ground_truth/hole/000_mask.png")
    y, x = np.argwhere(hole).mean(0)
    far = np.hypot(*(np.mgrid[:SIDE, :SIDE] - [[[y]], [[x]]])) > 30
    Image.fromarray(far).save("far.png")
    Image.fromarray(np.zeros_like(far)).save("none.png")
    (whole,) = rows(run("predict", model, image))
    (masked,) = rows(run("predict", model, image, "--mask", "far.png"))
    assert float(masked[2]) < float(whole[2]) / 2
    assert "no place" in run("predict", model, image, "--mask", "none.png", status=1).stderr


def test_identical_good_images_still_give_a_threshold(root):
    Path("same").mkdir()
    for index in range(6):
        shutil.copy(root / "train/good/000.png", f"same/{index}.png")
    run("train", "same", *QUICK, "-o", "same.efv")
    answers = rows(run("predict", "same.efv", "same/0.png", root / "test/hole/000.png"))
    assert [answer[1] for answer in answers] == ["good", "anomalous"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--reject", 0), "above 0"),
        (("--balance",), "no effect"),
        (("--spots",), "choose one"),
        (("--scale", 2), "max-pixels"),
        (("--descriptor", "brief"), "binary"),
    ],
)
def test_settings_that_cannot_apply(options, expected, root):
    assert expected in refusal("train", root, "--anomaly", *options, "-o", "model.efv", status=2)


def test_data_that_cannot_serve(root, model, tmp_path):
    few = write_parts(tmp_path / "few", {"good": 4})
    assert "5 good images" in run("train", few, *QUICK, "-o", "few.efv", status=1).stderr
    faults = write_parts(tmp_path / "faults", {"hole": 1, "scratch": 1})
    assert "named good" in refusal("evaluate", model, faults, status=1)


def test_layouts_that_must_not_teach_faults(root, model):
    expected = rows(run("predict", model, root / "test"))
    for layout in ("loose", "split"):
        shutil.copytree(root / "train", Path(layout, "train" if layout == "split" else ""))
        shutil.copytree(root / "test/hole", Path(layout, "val/hole"))
        shutil.copy(root / "test/scratch/000.png", layout)
        if layout == "loose":
            Path("loose/val").rename("loose/bad")
        run("train", layout, *QUICK, "-o", "model.efv")
        assert rows(run("predict", "model.efv", root / "test")) == expected
    assert run_json("evaluate", model, root / "test/good")["accuracy"] == 1


def test_good_images_are_grouped_without_labels(root):
    lines = ["path,group"]
    for index, path in enumerate(sorted((root / "train/good").iterdir())):
        Path(f"lots/{index // 5}").mkdir(parents=True, exist_ok=True)
        lines.append(f"{shutil.copy(path, f'lots/{index // 5}')},{index // 5}")
    Path("lots.csv").write_text("\n".join(lines))
    for data, groups in (("lots", "subfolder"), ("lots.csv", "column"), ("lots", "none")):
        run("train", data, *QUICK, "--groups", groups, "-o", f"{groups}.efv")
    by_folder, by_column, ungrouped = (
        Path(f"{groups}.efv").read_bytes() for groups in ("subfolder", "column", "none")
    )
    assert by_folder == by_column != ungrouped
