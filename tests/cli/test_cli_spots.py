"""Classes that show in a small part of the image, and the masks that say where."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from cli_support import refusal, rows, run, run_json
from parts import SIDE, write_parts
from PIL import Image

COUNTS = {"good": 24, "hole": 10, "scratch": 10}
QUICK = ("--max-pixels", SIDE**2)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("spots")
    write_parts(root / "train", COUNTS, root / "train masks")
    write_parts(root / "test", COUNTS, root / "test masks", seed=1)
    return root


@pytest.fixture(scope="module")
def model(root):
    masks = ("--regions", root / "train masks")
    run("train", root / "train", *masks, *QUICK, "-o", root / "model.efv", "--threads", 1)
    return root / "model.efv"


def test_masks_teach_what_and_where(root, model):
    result = run_json("evaluate", model, root / "test", "--regions", root / "test masks")
    assert result["balanced_accuracy"] == 1
    assert result["pixel_auroc"] > 0.97
    assert result["calibration_error"] < 0.2


def test_labels_alone_teach_where_too(root):
    masks = ("--regions", root / "test masks")
    run("train", root / "train", "--spots", *QUICK, "--reject", 0.02, "-o", "model.efv")
    result = run_json("evaluate", "model.efv", root / "test", *masks)
    assert result["balanced_accuracy"] > 0.85
    assert result["pixel_auroc"] > 0.9
    Image.new("L", (SIDE, SIDE)).save("black.png")
    assert rows(run("predict", "model.efv", "black.png"))[0][1] == ""


def test_training_chooses_spots_only_where_they_help(sample):
    train = ("train", "--balance", "-o", "model.efv")
    assert "by spots" in run(*train, sample / "parts/test").stderr
    assert run_json("info", "model.efv")["recipe"]["spots"] is True
    shutil.copytree(sample / "train/wood", "materials/good")
    shutil.copytree(sample / "train/marble", "materials/marble")
    assert "by spots" not in run(*train, "materials").stderr


def test_masks_as_people_save_them_give_the_same_model(root, model):
    """With another ending, at twice the size, as zeros and ones, and beside black ones."""
    for path in (root / "train masks").glob("*/*"):
        Path("masks", path.parent.name).mkdir(parents=True, exist_ok=True)
        mask = np.uint8(Image.open(path)).repeat(2, 0).repeat(2, 1)
        Image.fromarray(mask).save(f"masks/{path.parent.name}/{path.stem}_mask.tif")
    Path("masks/good").mkdir()
    Image.new("RGB", (SIDE, SIDE)).save("masks/good/000.png")
    run("train", root / "train", "--regions", "masks", *QUICK, "-o", "model.efv", "--threads", 3)
    assert Path("model.efv").read_bytes() == model.read_bytes()


def test_an_image_may_have_several_spots_or_none(root):
    lines = [
        f"{path},{path.parent.name.replace('good', '')}" for path in (root / "train").glob("*/*")
    ]
    Path("parts.csv").write_text("\n".join(["path,label", *sorted(lines)]))
    masks = ("--regions", root / "train masks", "--multilabel")
    assert run_json("crossval", "parts.csv", *masks, *QUICK, "--folds", 2)["mean_ap"] > 0.95


def test_masks_that_cannot_serve(root, image_model, images):
    train = ("train", root / "train", *QUICK, "-o", "model.efv", "--regions")
    assert "holds no mask" in refusal(*train, images, status=1)
    assert "could be the mask of" in refusal(*train, root / "train masks/hole", status=1)
    assert "turned off" in refusal(*train, root / "train masks", "--no-spots", status=2)
    shutil.copytree(root / "train masks", "masks")
    Image.new("L", (SIDE, SIDE // 2), 255).save("masks/hole/003.png")
    assert "hole/003.png: its mask is 96 x 48" in run(*train, "masks", status=1).stderr
    masks = ("--regions", root / "test masks")
    assert "says where" in refusal("evaluate", image_model, root / "test", *masks, status=2)


def test_a_class_of_one_group_is_learned(root):
    paths = sorted((root / "train").glob("*/*"))
    lines = [f"{p},{p.parent.name},{'one' if p.parent.name == 'hole' else p}" for p in paths]
    Path("parts.csv").write_text("\n".join(["path,label,group", *lines]))
    masks = ("--regions", root / "train masks")
    run("train", "parts.csv", "--groups", "column", *masks, *QUICK, "--balance", "-o", "model.efv")
    assert {row[1] for row in rows(run("predict", "model.efv", root / "test/hole"))} == {"hole"}


def test_missing_and_misplaced_masks_are_named(root, model):
    shutil.copytree(root / "train masks", "masks")
    Path("masks/hole/003.png").unlink()
    trained = run("train", root / "train", *QUICK, "--regions", "masks", "-o", "model.efv")
    assert "all background: 1, as in hole" in trained.stderr
    shutil.copytree(root / "test", "beside")
    shutil.copy(root / "test masks/hole/000.png", "beside/hole/000_mask.png")
    assert "both a mask and" in refusal(
        "evaluate", model, "beside", "--regions", "beside", status=1
    )
