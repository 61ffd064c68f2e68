"""What each command gives when all goes well."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from cli_support import GOLDEN, names, refusal, rows, run, run_json, shared
from PIL import Image
from sklearn.datasets import load_svmlight_file
from sklearn.metrics import confusion_matrix

FAMILIES = ["gaussian", "bernoulli", "exponential", "poisson", "dirichlet", "wishart"]
ISAS = ["baseline", "avx2", "avx512"]


def test_the_default_recipe_learns_the_sample(images, sample):
    assert "3 classes: bricks, pebbles, wood" in run("train", images, "-o", "m.efv").stderr
    unseen = [sample / "test" / name for name in names(images)]
    predicted = rows(run("predict", "m.efv", *unseen))
    assert len(predicted) == 45
    assert np.mean([Path(path).parent.name == label for path, label, _ in predicted]) > 0.7


def test_inputs_keep_their_order_and_folders_are_sorted(set_model, sets):
    last = sets / "c" / "0003.npy"
    Path("list.txt").write_text(f"{sets / 'b' / '0001.npy'}\n{last}\n")
    expected = [last, *sorted((sets / "a").iterdir()), sets / "b" / "0001.npy", last]
    arguments = ("predict", set_model, last, sets / "a", "--list")
    from_file = run(*arguments, "list.txt")
    assert [Path(row[0]) for row in rows(from_file)] == expected
    assert run(*arguments, "-", input=Path("list.txt").read_text()).stdout == from_file.stdout


def test_top_ranks_the_classes(set_model, sets):
    path = sets / "b" / "0000.npy"
    ranked = rows(run("predict", set_model, path, "--top", 99))
    assert sorted(row[1] for row in ranked) == ["a", "b", "c"]
    assert ranked == sorted(ranked, key=lambda row: -float(row[2]))
    assert rows(run("predict", set_model, path, "--top", 2)) == ranked[:2]
    assert rows(run("predict", set_model, path)) == ranked[:1]


def test_evaluate_counts_what_predict_says(set_model, sets):
    files = sorted(sets.glob("*/*.npy"))
    truth = ["b" if index % 5 == 0 else path.parent.name for index, path in enumerate(files)]
    lines = [f"{path},{label}\n" for path, label in zip(files, truth, strict=True)]
    Path("data.csv").write_text("path,label\n" + "".join(lines))
    predicted = [row[1] for row in rows(run("predict", set_model, "data.csv"))]
    result = run_json("evaluate", set_model, "data.csv")
    assert result["confusion"] == confusion_matrix(truth, predicted).tolist()
    assert result["accuracy"] == pytest.approx(np.mean(np.array(truth) == predicted))
    assert 0.5 < result["accuracy"] < 1
    text = run("evaluate", set_model, "data.csv").stdout
    assert text.startswith(f"accuracy {100 * result['accuracy']:.1f}% on 24 inputs")
    printed = [line.replace(".", "0").split()[2:] for line in text.splitlines()[-3:]]
    assert np.array(printed, dtype=int).tolist() == result["confusion"]


def test_crossval_by_folds_and_by_groups(sets):
    result = run_json("crossval", sets, "-k", 4, "--folds", 3)
    assert len(result["folds"]) == 3
    assert result["accuracy"] == pytest.approx(np.mean([f["accuracy"] for f in result["folds"]]))
    assert result["accuracy"] > 0.9
    lines = [f"{p},{p.parent.name},day{int(p.stem) % 4}\n" for p in sorted(sets.glob("*/*.npy"))]
    Path("data.csv").write_text("path,label,group\n" + "".join(lines))
    text = run("crossval", "data.csv", "-k", 4, "--groups", "column").stdout
    assert "mean of 4 folds" in text
    assert "day3" in text


def test_train_reuses_a_vocabulary(sets):
    run("fit", sets, "-k", 3, "-o", "vocabulary.efv")
    assert "this is a vocabulary" in run("info", "vocabulary.efv").stdout
    assert "--vocabulary" in refusal("predict", "vocabulary.efv", sets, status=1)
    run("train", sets, "--vocabulary", "vocabulary.efv", "-o", "model.efv")
    assert "3: a, b, c" in run("info", "model.efv").stdout
    for name in ("vocabulary", "model"):
        run("encode", f"{name}.efv", sets, "-o", f"{name}.npy")
    assert Path("vocabulary.npy").read_bytes() == Path("model.npy").read_bytes()


def test_libsvm_text_holds_the_same_vectors_and_the_labels(set_model, sets):
    run("encode", set_model, sets, "-o", "out.npy")
    vectors = np.load("out.npy")
    assert vectors.dtype == np.float32
    assert vectors.shape == (24, run_json("info", set_model)["dimension"])
    assert "1 a, 2 b, 3 c" in run("encode", set_model, sets, "-o", "out.svm").stderr
    matrix, labels = load_svmlight_file("out.svm", dtype=np.float32)
    np.testing.assert_array_equal(matrix.toarray(), vectors)
    assert labels.tolist() == [1] * 8 + [2] * 8 + [3] * 8
    piped = run("encode", set_model, sets / "c", "--format", "libsvm", "-o", "/dev/stdout").stdout
    assert [line.split()[0] for line in piped.splitlines()] == ["0"] * 8


@pytest.mark.parametrize(("folders", "expected"), [("c b", [2, 3]), ("10 -1", [-1, 10])])
def test_libsvm_labels_do_not_depend_on_the_classes_present(set_model, sets, folders, expected):
    for name in folders.split():
        shutil.copytree(sets / "a", Path("data", name))
    run("encode", set_model, "data", "-o", "out.libsvm")
    assert load_svmlight_file("out.libsvm")[1][::8].tolist() == expected


@pytest.mark.parametrize("family", FAMILIES)
def test_golden_cases_on_every_instruction_set(family):
    case = np.load(GOLDEN / f"{family}.npz")
    files = []
    for index, descriptors in enumerate(np.split(case["x"], case["offsets"][1:-1])):
        files.append(f"{index}.npy")
        np.save(files[-1], descriptors)
    best = run("--version").stdout.splitlines()[1].split()[-1]
    variants = [
        ("", "--no-cardinality --power 1 --no-l2", 1e-4),
        ("_card", "--cardinality --power 1 --no-l2", 1e-4),
        ("_final", "--cardinality --power 0.5 --l2", 1e-3),
    ]
    for normalizer, key in (("block", "efv_block"), ("diagonal", "efv_diag")):
        for suffix, steps, tolerance in variants:
            settings = ("--family", family, "--normalizer", normalizer, *steps.split())
            run("import", GOLDEN / f"{family}.npz", *settings, "-o", "m.efv")
            for isa in ISAS[: ISAS.index(best) + 1]:
                run("encode", "m.efv", *files, "--isa", isa, "-o", "out.npy")
                np.testing.assert_allclose(
                    np.load("out.npy"), case[key + suffix], rtol=tolerance, atol=tolerance
                )


@pytest.mark.parametrize(
    "descriptor", ["sift", "sift-bin", "brief", "lbp", "lbph", "lhs", "dcov", "colh"]
)
def test_each_descriptor_classifies_real_materials(descriptor):
    """Trains on two physical samples of each of 11 materials, and tests on a third."""
    parts = {"train": [], "test": []}
    for material in sorted(shared("kth-mini").iterdir()):
        for part, specimen in zip(("train", "train", "test"), names(material), strict=False):
            paths = sorted((material / specimen).iterdir())[::2]
            parts[part] += [f"{path},{material.name}\n" for path in paths]
    for part, lines in parts.items():
        Path(f"{part}.csv").write_text("path,label\n" + "".join(lines))
    run("train", "train.csv", "--recipe", f"paper-{descriptor}", "-k", 8, "-o", "m.efv")
    assert run_json("evaluate", "m.efv", "test.csv")["accuracy"] > 3 / 11


def test_voc_is_multilabel_and_takes_boxes():
    root = shared("voc-mini")
    run("train", root, "--split", "trainval", "--recipe", "paper-sift", "-k", 2, "-o", "m.efv")
    test = ("m.efv", root, "--split", "test")
    result = run_json("evaluate", *test, "--report", "report.html")
    figures = [row["ap"] for row in result["classes"] if row["ap"] is not None]
    assert result["mean_ap"] == pytest.approx(np.mean(figures))
    assert Path("report.html").read_text().count("<polygon") == len(figures)
    assert run("evaluate", *test).stdout.startswith("mAP ")
    assert rows(run("predict", *test)) != rows(run("predict", *test, "--boxes"))
    run("encode", *test, "-o", "out.svm")
    labels = load_svmlight_file("out.svm", multilabel=True)[1]
    assert len(labels) == result["count"]
    assert max(map(len, labels)) > 1


def test_extract_keeps_names_apart_and_folders_as_they_are(images):
    source = Image.open(images / "wood" / "00.jpg")
    for name in ("in/a/x.jpg", "in/a/x.png", "in/b/x.jpg"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        source.save(name)
    run("extract", "in", "--recipe", "paper-sift", "-o", "out/deep")
    written = sorted(str(path) for path in Path("out").rglob("*.npz"))
    assert written == ["out/deep/a/x.jpg.npz", "out/deep/a/x.png.npz", "out/deep/b/x.jpg.npz"]
    arrays = np.load(written[0])
    count = len(arrays["positions"])
    assert arrays["descriptors"].shape == (count, 128)
    assert arrays["positions"].shape == (count, 3)
    assert 0 < arrays["positions"][:, :2].min() < arrays["positions"][:, :2].max() < 160

    run("extract", "../../in/b/x.jpg", "x.jpg", "-o", "../../flat", cwd="in/a")
    assert len(list(Path("flat").rglob("*.npz"))) == 2
    assert names(Path("in/b")) == ["x.jpg"]


def test_extract_applies_a_pca_when_one_is_asked_for(images, image_model):
    def described(*options):
        run("extract", images / "wood", *options, "-o", "out")
        return np.load("out/00.jpg.npz")["descriptors"]

    assert described("--vocabulary", image_model).shape[1] == 64
    assert described("--recipe", "paper-sift", "--pca", 12).shape[1] == 12
    for bits in (described("--descriptor", "sift-bin"), described("--recipe", "paper-sift-bin")):
        assert bits.dtype == bool
        assert 0.3 < bits.mean() < 0.7


def test_extracted_descriptors_can_be_trained_on(images):
    run("extract", images, "--recipe", "paper-brief", "-o", "bits")
    run("train", "bits", "--family", "bernoulli", "-k", 4, "-o", "m.efv")
    assert run_json("evaluate", "m.efv", "bits")["accuracy"] == 1


def test_a_mask_restricts_the_patches(images):
    mask = np.zeros((160, 160), np.uint8)
    mask[:, 80:] = 255
    Image.fromarray(mask).save("mask.png")
    run("extract", images / "wood" / "00.jpg", "--mask", "mask.png", "-o", ".")
    assert np.load("00.jpg.npz")["positions"][:, 0].min() >= 79


def test_explain_sums_to_the_score_and_paints_the_right_places(image_model, sample):
    mixed = sample / "mixed.png"
    scores = {row[1]: float(row[2]) for row in rows(run("predict", image_model, mixed, "--top", 3))}
    for name, column in (("wood", 40), ("pebbles", 200), ("bricks", 370)):
        sums = run_json("explain", image_model, mixed, "--class", name, "-o", "why.png")
        total = sums["for"] + sums["against"] + sums["cardinality"] + sums["bias"]
        assert total == pytest.approx(scores[name], abs=1e-3)
        assert sums["score"] == pytest.approx(total, abs=1e-6)
        picture = np.asarray(Image.open("why.png"), float)[52:332, 432:832]  # the overlay
        orange = picture[120:160, :, 0] - picture[120:160, :, 2]
        warmth = {x: orange[:, x - 15 : x + 15].mean() for x in (40, 200, 370)}
        assert max(warmth, key=warmth.get) == column
    text = run("explain", image_model, mixed, "-o", "why.png").stdout
    assert text.split()[:2] == ["class", max(scores, key=scores.get)]
    assert "no class 'oak'" in refusal(
        "explain", image_model, mixed, "--class", "oak", "-o", "oak.png", status=2
    )


@pytest.mark.parametrize("size", [(1, 1), (24, 3000), (30, 20)])
def test_explain_draws_any_image(image_model, size):
    noise = np.random.default_rng(0).integers(0, 4096, size[::-1], dtype=np.uint16)
    Image.fromarray(noise).save("odd.png")
    run("explain", image_model, "odd.png", "--range", "0,4095", "-o", "why.png")
    assert 400 <= max(Image.open("why.png").size) <= 2200
