"""Draws the pictures of four guides. Run it in a folder made by `build/efv-sample`."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Ellipse, Rectangle

import efv

HERE = Path(__file__).parent


def save(name: str) -> None:
    plt.savefig(HERE / name, dpi=90, bbox_inches="tight")
    plt.close()


def draw_row(paths: list[Path], captions: list[str], name: str) -> None:
    _, panels = plt.subplots(1, len(paths), figsize=(10, 2.4))
    for panel, path, caption in zip(panels, paths, captions, strict=True):
        panel.imshow(plt.imread(path))
        panel.set_title(caption, fontsize=10)
        panel.axis("off")
    save(name)


def answers(classifier: efv.ImageClassifier, images: list[object]) -> list[str]:
    rows = classifier.predict_proba(images)
    return [f"{classifier.classes_[row.argmax()]} {row.max():.2f}" for row in rows]


def draw_classify(classifier: efv.ImageClassifier) -> None:
    paths = sorted(Path("test").glob("*/20.jpg"))[:6]
    draw_row(paths, answers(classifier, list(paths)), "classify.jpg")


def draw_deploy(classifier: efv.ImageClassifier) -> None:
    frame, side = plt.imread("mixed.png"), 100
    _, panel = plt.subplots(figsize=(5.5, 4))
    panel.imshow(frame)
    panel.axis("off")
    for left, top in [(15, 30), (115, 170), (295, 130)]:
        (caption,) = answers(classifier, [frame[top : top + side, left : left + side]])
        panel.add_patch(Rectangle((left, top), side, side, fill=False, color="white", linewidth=2))
        panel.text(left + 3, top - 7, caption, backgroundcolor="white")
    save("deploy.jpg")


def draw_improve() -> None:
    with TemporaryDirectory() as folder:
        shutil.copytree("train", folder, dirs_exist_ok=True)
        shutil.copy("test/wood/20.jpg", Path(folder, "bricks", "slip.jpg"))
        rows = efv.ImageClassifier().crossval(folder, folds=3, predictions=True)["predictions"]
        rows = sorted(rows, key=lambda row: row["truth_probability"])[:5]
        paths = [Path(row["path"]) for row in rows]
        captions = [
            f"{path.parent.name}/{path.name}\n{row['truth_probability']:.2f}"
            for path, row in zip(paths, rows, strict=True)
        ]
        draw_row(paths, captions, "improve.jpg")


def draw_descriptors() -> None:
    random = np.random.default_rng(0)
    centres = np.array([[-3, -1.5], [3, -1.5], [0, 3]])
    sets = [centres[random.integers(0, 3, 150)] + random.normal(0, s, (150, 2)) for s in (0.5, 1.2)]
    mixture = efv.Mixture("gaussian", 3).fit(np.concatenate(sets))
    vectors = efv.FisherVector.from_arrays(mixture.parameters_, "gaussian").transform(sets)
    _, panels = plt.subplots(1, 4, figsize=(11, 2.4))
    for i, name in enumerate(["narrow", "wide"]):
        points, bars = panels[2 * i : 2 * i + 2]
        points.scatter(*sets[i].T, s=6, color=f"C{i}")
        for mean, variance in zip(mixture.means_, mixture.covariances_, strict=True):
            points.add_patch(Ellipse(mean, *4 * np.sqrt(variance), fill=False))
        points.set(title=f"a {name} set", xlim=(-7, 7), ylim=(-6, 7), xticks=[], yticks=[])
        bars.bar(range(vectors.shape[1]), vectors[i], color=f"C{i}")
        bars.set(title="its vector", ylim=(-0.5, 0.5), xticks=[], yticks=[])
    save("descriptors.png")


if __name__ == "__main__":
    trained = efv.ImageClassifier().fit("train")
    draw_classify(trained)
    draw_deploy(trained)
    draw_improve()
    draw_descriptors()
