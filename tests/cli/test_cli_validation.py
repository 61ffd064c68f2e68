"""Near-duplicates, held-out answers, and the figures beside the headline."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import PATIENCE, refusal, rows, run, run_json, write_sets
from PIL import Image
from scipy import stats


def write_manifest(name, paths, labels, groups=None):
    columns = {"path": paths, "label": labels} | ({} if groups is None else {"group": groups})
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return name


def read_table(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def column(table, name, kind=float):
    return np.array([kind(row[name]) for row in table])


@pytest.fixture(scope="module")
def specimens(tmp_path_factory):
    """Sixty specimens measured four times each. Their labels cannot be learned."""
    folder, random = tmp_path_factory.mktemp("specimens"), np.random.default_rng(0)
    for specimen in range(60):
        own, label = random.normal(size=(60, 12)), folder / ("good" if specimen % 3 else "bad")
        label.mkdir(exist_ok=True)
        for shot in range(4):
            noisy = own + 0.1 * random.normal(size=own.shape)
            np.save(label / f"{specimen:02}-{shot}.npy", noisy.astype(np.float32))
    return folder


def specimen_of(path):
    return Path(path).name[:2]


def test_copies_are_kept_in_one_fold(specimens):
    arguments = "crossval", specimens, "-k", 8
    leaky = run_json(*arguments, "--groups", "none")
    assert leaky["balanced_accuracy"] > 0.95
    assert "duplicates" not in leaky

    honest = run_json(*arguments, "--predictions", "answers.csv")
    assert honest["balanced_accuracy"] < 0.65
    assert (honest["duplicates"]["count"], honest["duplicates"]["group_count"]) == (240, 60)
    assert honest["group_count"] == 60
    for example in honest["duplicates"]["examples"]:
        assert len({specimen_of(shown["path"]) for shown in example["shown"]}) == 1
    table = read_table("answers.csv")
    assert len({(specimen_of(row["path"]), row["group"], row["fold"]) for row in table}) == 60
    wrong = [specimen_of(mistake["path"]) for mistake in honest["mistakes"]]
    assert sorted(wrong) == sorted({specimen_of(r["path"]) for r in table if r["correct"] == "0"})
    confidences = [mistake["probability"] for mistake in honest["mistakes"]]
    assert confidences == sorted(confidences, reverse=True)
    assert "near-duplicates: 240 inputs in 60 groups" in run(*arguments).stdout


def test_train_is_not_made_sure_of_itself_by_copies(specimens):
    def confidence(*options):
        notices = run("train", specimens, "-k", 8, "-o", "m.efv", *options).stderr
        bins = run_json("evaluate", "m.efv", specimens)["reliability"]
        return sum(b["count"] * b["probability"] for b in bins if b["count"]) / 240, notices

    honest, notices = confidence()
    assert "240 of 240 inputs are near-duplicates, in 60 groups" in notices
    leaky, notices = confidence("--groups", "none")
    assert "near-duplicates" not in notices
    assert honest < 0.85 < leaky


def test_given_groups_are_trusted_and_none_ignores_them(specimens):
    paths = sorted(specimens.glob("*/*"))
    write_manifest("m.csv", paths, [p.parent.name for p in paths], [p.stem[-1] for p in paths])
    given = run_json("crossval", "m.csv", "-k", 4)
    assert [fold["name"] for fold in given["folds"]] == list("0123")
    assert "duplicates" not in given
    assert run_json("crossval", "m.csv", "-k", 4, "--groups", "none")["group_count"] == 240


def test_leaving_one_out_becomes_leaving_one_group_out(specimens):
    paths = sorted(specimens.glob("*/0*"))
    write_manifest("m.csv", paths, [p.parent.name for p in paths])
    result = run("crossval", "m.csv", "-k", 4, "--folds", 40)
    assert "making 10 folds, not 40" in result.stderr


def test_distinct_inputs_of_tight_classes_are_not_grouped(sets):
    found = run_json("crossval", sets, "-k", 4)
    assert found.pop("duplicates") == {"count": 0, "group_count": 0, "examples": []}
    assert found == run_json("crossval", sets, "-k", 4, "--groups", "none")


def test_textures_at_like_angles_and_scales_are_seldom_grouped(sample):
    quick = "-k", 16, "--samples", 20000, "--min-pixels", 0
    notices = run("train", sample / "train", *quick, "-o", "m.efv").stderr
    assert sum(map(int, re.findall(r"(\d+) of 120 inputs are near-duplicates", notices))) <= 10


def test_one_copy_leaves_the_other_inputs_in_their_folds(sets):
    shutil.copytree(sets, "data")
    shutil.copy("data/a/0000.npy", "data/a/0001.npy")
    run("crossval", "data", "-k", 2, "--predictions", "found.csv")
    run("crossval", "data", "-k", 2, "--predictions", "none.csv", "--groups", "none")
    found, none = (column(read_table(name), "fold").tolist() for name in ("found.csv", "none.csv"))
    assert found == [none[0], none[0], *none[2:]] != none


@pytest.fixture
def mislabelled():
    """Four of 90 inputs have another class's label."""
    paths = sorted(write_sets(Path("sets"), 30, 400, 6).glob("*/*"))
    labels = ["=1+1" if p.parent.name == "a" else p.parent.name for p in paths]
    for index in 3, 17, 40, 80:
        labels[index] = labels[index - 30]
    run("fit", "sets", "-k", 4, "-o", "vocabulary.efv")
    return write_manifest("m.csv", paths, labels), [str(path) for path in paths], labels


def test_wrong_labels_sort_first_in_the_predictions(mislabelled):
    data, paths, labels = mislabelled
    result = run_json("crossval", data, "-k", 4, "--predictions", "answers.csv")
    table = read_table("answers.csv")
    assert [row["path"].removeprefix("./") for row in table] == paths
    assert [row["truth"] for row in table] == [label.replace("=", "'=") for label in labels]
    assert all((row["truth"] == row["predicted"]) == int(row["correct"]) for row in table)
    assert column(table, "correct").mean() == pytest.approx(result["accuracy"])
    assert sorted(np.argsort(column(table, "truth_probability"))[:4]) == [3, 17, 40, 80]
    piped = run("crossval", data, "-k", 4, "--predictions", "/dev/stdout").stdout
    assert piped == Path("answers.csv").read_text()
    assert "would replace the input" in refusal("crossval", data, "--predictions", data, status=2)


def test_a_given_vocabulary_answers_as_training_does(mislabelled):
    data, paths, labels = mislabelled
    reuse = "--vocabulary", "vocabulary.efv", "--groups", "none"
    run("crossval", data, *reuse, "--folds", 3, "--predictions", "answers.csv")
    table = read_table("answers.csv")
    held_out = column(table, "fold", int) == 2
    paths, labels = np.array(paths), np.array(labels)
    run("train", write_manifest("fold.csv", paths[~held_out], labels[~held_out]), *reuse, "-o", "m")
    printed = run("predict", "m", *paths[held_out], "--probabilities").stdout
    direct = list(csv.DictReader(printed.splitlines()))
    for name in "score", "probability":
        np.testing.assert_allclose(column(table, name)[held_out], column(direct, name), atol=1e-3)


@pytest.mark.parametrize("options", [("-k", 4), ("--vocabulary", "vocabulary.efv")])
def test_rejected_inputs_are_counted(mislabelled, options):
    data, paths, _ = mislabelled
    np.save(paths[5], 50 + np.load(paths[5]))
    result = run_json("crossval", data, *options, "--reject", 0.1, "--predictions", "answers.csv")
    table = read_table("answers.csv")
    rejected = [row for row in table if row["rejected"] == "1"]
    assert table[5] in rejected
    assert len(rejected) == result["rejected_count"] < 25
    assert {(row["predicted"], row["correct"]) for row in rejected} == {("", "0")}
    assert np.sum(result["confusion"]) == 90 - len(rejected)
    assert result["accuracy"] == pytest.approx(np.trace(result["confusion"]) / 90)

    run("train", data, *options, "--reject", 0.1, "-o", "m.efv")
    unlabelled = [row for row in rows(run("predict", "m.efv", data)) if not row[1]]
    assert run_json("evaluate", "m.efv", data)["rejected_count"] == len(unlabelled)


def wilson(share, trials, groups):
    t = stats.t.ppf(0.975, groups - 1)
    pull = t * t / trials
    return np.sort(np.roots([1 + pull, -2 * share - pull, share * share]))


def test_figures_agree_with_the_predictions(specimens):
    result = run_json("crossval", specimens, "-k", 8, "--predictions", "answers.csv")
    table = read_table("answers.csv")
    correct, probability = column(table, "correct"), column(table, "probability")
    assert (result["majority_class"], result["balanced_baseline"]) == ("good", 0.5)
    assert result["baseline"] == pytest.approx(2 / 3)

    by_group = np.bincount(column(table, "group", int), correct)[1:] / 4
    trials = correct.mean() * (1 - correct.mean()) / stats.sem(by_group) ** 2
    assert trials < 100
    assert result["interval"] == pytest.approx(wilson(correct.mean(), trials, 60), abs=1e-4)

    bins = np.minimum(probability * 10, 9).astype(int)
    gaps = np.bincount(bins, probability - correct)
    assert result["calibration_error"] == pytest.approx(np.abs(gaps).sum() / 240, abs=1e-6)
    assert [b["count"] for b in result["reliability"]] == np.bincount(bins, minlength=10).tolist()

    alarms, bad = result["alarms"], column(table, "truth", str) == "bad"
    of_bad = np.where(column(table, "predicted", str) == "bad", probability, 1 - probability)
    assert (alarms["usual_class"], alarms["positives"], alarms["negatives"]) == ("good", 80, 160)
    for row in alarms["thresholds"]:
        raised = of_bad >= row["threshold"]
        assert (row["misses"], row["false_alarms"]) == (sum(bad & ~raised), sum(raised & ~bad))


def test_a_perfect_score_on_few_groups_has_a_wide_interval(set_model, sets):
    paths = sorted(sets.glob("*/*"))
    write_manifest("m.csv", paths, [p.parent.name for p in paths], np.arange(24) % 4)
    grouped = run_json("evaluate", set_model, "m.csv")
    assert grouped["interval"] == pytest.approx(wilson(1, 4, 4), abs=1e-3)
    alone = run_json("evaluate", set_model, "m.csv", "--groups", "none")
    assert alone["interval"] == pytest.approx(wilson(1, 24, 24), abs=1e-3)
    assert grouped["recipe"] == run_json("info", set_model)["recipe"]


def average_precision(scores, truth):
    found = np.cumsum(truth[np.argsort(-scores)])
    precisions = found / np.arange(1, len(found) + 1)
    return np.mean([precisions[10 * found >= step * found[-1]].max() for step in range(11)])


def test_mean_ap_of_more_scores_than_are_held_in_memory():
    classes, count, random = 300, 2000, np.random.default_rng(0)
    truth = np.arange(count)[:, None] % classes == np.arange(classes)
    truth |= np.roll(truth, 1, axis=1) & (np.arange(count) % 7 == 0)[:, None]
    sets = (truth @ random.normal(size=(classes, 8)))[:, None] + random.normal(size=(count, 3, 8))
    paths = [f"{index}.npy" for index in range(count)]
    for path, own in zip(paths, sets.astype(np.float32), strict=True):
        np.save(path, own)
    labels = ["|".join(f"{k:03}" for k in np.flatnonzero(row)) for row in truth]
    write_manifest("train.csv", paths[:classes], labels[:classes])
    run("train", "train.csv", "-k", 1, "--c", 1, "-o", "m.efv")
    result = run_json("evaluate", "m.efv", write_manifest("all.csv", paths, labels))

    run("encode", "m.efv", "all.csv", "-o", "vectors.npy")
    with np.load("m.efv") as model:
        scores = np.load("vectors.npy") @ model["classifier/weights"].T + model["classifier/biases"]
    expected = [average_precision(*pair) for pair in zip(scores.T, truth.T, strict=True)]
    assert [row["ap"] for row in result["classes"]] == pytest.approx(expected, abs=2e-3)
    assert result["baseline"] == pytest.approx(truth.mean())
    low, high = result["interval"]
    assert low < result["mean_ap"] < high < low + 0.1


# The page forbids scripts, so this one measures it from a frame.
MEASURING_PAGE = """<!DOCTYPE html><pre></pre>
<iframe src=report.html style="width:{width}px;height:800px" onload="
const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
const widths = query => all(query).map(element => element.getBoundingClientRect().width);
const figures = {{
  headings: all('h2').map(heading => heading.innerText),
  headline: page.querySelector('.figures').innerText,
  decoded: all('img').map(image => image.naturalWidth),
  mistakes: widths('.large img'),
  dots: widths('.chart circle'),
  lines: widths('.chart polyline'),
  paths: all('small[title]').map(path => path.innerText),
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
}};
document.querySelector('pre').textContent = JSON.stringify(figures)"></iframe>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize("width", [400, 1200])
def test_the_report_of_a_cross_validation_in_a_browser(sample, image_model, width, tmp_path):
    for index, path in enumerate(sorted(sample.glob("train/*/0[0-5].jpg"))):
        folder = tmp_path / "data" / ("bricks" if index == 8 else path.parent.name)
        folder.mkdir(parents=True, exist_ok=True)
        for quality in 90, 80:
            Image.open(path).save(folder / f"{index}-{quality}.jpg", quality=quality)
    reuse = "--vocabulary", image_model, "--report", "report.html"
    result = run_json("crossval", tmp_path / "data", *reuse)
    Path("frame.html").write_text(MEASURING_PAGE.format(width=width))
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path}/profile"]
    shown = subprocess.run(
        ["chromium", *options, "--dump-dom", "frame.html"],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=True,
    )
    page = json.loads(re.search("<pre>(.*?)</pre>", shown.stdout)[1])
    assert {"Reliability", "Misses and false alarms", "Near-duplicates", "Recipe"} <= set(
        page["headings"]
    )
    for figure in result["accuracy"], result["baseline"], *result["interval"]:
        assert f"{figure:.1%}" in page["headline"]
    examples = sum(len(group["shown"]) for group in result["duplicates"]["examples"])
    assert examples >= 12
    assert len(page["decoded"]) == examples + len(result["mistakes"])
    assert min(page["decoded"]) > 0
    assert min(page["mistakes"]) > 280
    assert min(page["dots"]) > 0
    assert [line > 200 for line in page["lines"]] == [True, True]
    assert all(re.fullmatch(r"(\w+/)?\d+-\d+\.jpg", path) for path in page["paths"])
    assert page["overflow"] == 0
