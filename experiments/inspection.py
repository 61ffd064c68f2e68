"""Measures anomaly models beside anomalib's PatchCore, on sets in MVTec's layout. It prints the
table of docs/inspection.md. Times are those of one core, and a second call resumes."""

import argparse
import json
import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score

from bench import process
from bench.linear_probe import NETWORKS
from bench.pages import table, write_whole

SIDE = 256
PROGRAM = process.ROOT / "build" / "efv"
COLUMNS = {
    "image AUROC": ".1f",
    "pixel AUROC": ".1f",
    "training, s": ".1f",
    "an image, ms": ".1f",
    "model, MB": ".1f",
}
Figures = list[float]


def run_efv(*arguments: object) -> tuple[str, float]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = process.run([PROGRAM, *arguments, "--threads", 1]).output
    return output, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def ours(settings: tuple[object, ...], root: Path) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.efv")
        _, training = run_efv("train", root, "--anomaly", "-o", model, *settings)
        _, predicting = run_efv("predict", model, root / "test")
        result = json.loads(run_efv("evaluate", model, root, "--json")[0])
        aurocs = [100 * result["image_auroc"], 100 * result["pixel_auroc"]]
        return [*aurocs, training, 1e3 * predicting / result["count"], model.stat().st_size / 1e6]


def truth(root: Path, image: Path) -> Any:
    """The mask of an image, as efv reads it for the pixel AUROC."""
    folder = root / "ground_truth" / image.parent.name
    for mask in (folder / f"{image.stem}_mask.png", folder / f"{image.stem}.png"):
        if mask.exists():
            lit = Image.fromarray(np.float32(np.asarray(Image.open(mask).convert("L")) > 0))
            return np.asarray(lit.resize((SIDE, SIDE), Image.Resampling.BOX)) >= 0.5
    return np.zeros((SIDE, SIDE), bool)


def patchcore(ratio: float, root: Path) -> Figures:
    # These take seconds to import, and only this peer needs them.
    import torch
    from anomalib.data.utils import read_image
    from anomalib.models import Patchcore

    torch.set_num_threads(1)
    module = Patchcore(coreset_sampling_ratio=ratio)

    def apply(path: Path) -> Any:
        with torch.no_grad():
            return module.model(module.pre_processor(read_image(path, as_tensor=True)[None]))

    start = time.process_time()
    module.model.train()
    for path in sorted(root.glob("train/good/*")):
        apply(path)
    module.model.subsample_embedding(ratio)
    training = time.process_time() - start

    module.model.eval()
    tests = sorted(root.glob("test/*/*"))
    start = time.process_time()
    answers = [apply(path) for path in tests]
    predicting = (time.process_time() - start) / len(tests)
    images = roc_auc_score(
        [path.parent.name != "good" for path in tests], [float(a.pred_score) for a in answers]
    )
    pixels = roc_auc_score(
        np.ravel([truth(root, path) for path in tests]), np.ravel([a.anomaly_map for a in answers])
    )
    size = sum(tensor.nbytes for tensor in module.model.state_dict().values())
    return [100 * images, 100 * pixels, training, 1e3 * predicting, size / 1e6]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", nargs="+", type=Path, help="each with train, test, ground_truth")
    parser.add_argument("--results", type=Path, default=process.ROOT / "build" / "inspection")
    parser.add_argument("--coreset", type=float, default=0.1, help="PatchCore's share of patches")
    parser.add_argument("--only", default="", help="the systems whose names start with this")
    options = parser.parse_args()
    systems: dict[str, Callable[[Path], Figures]] = {
        "efv": partial(ours, ()),
        "efv, small": partial(ours, ("--network", NETWORKS / "small.onnx")),
        f"PatchCore, {options.coreset:.0%}": partial(patchcore, options.coreset),
    }
    options.results.mkdir(parents=True, exist_ok=True)
    rows = []
    for root in options.roots:
        for name, measure in systems.items():
            saved = options.results / f"{root.name}, {name}.json"
            if not saved.exists() and name.startswith(options.only):
                write_whole(saved, json.dumps(measure(root)))
            if saved.exists():
                figures = map(format, json.loads(saved.read_text()), COLUMNS.values())
                rows.append([root.name, name, *figures])
    print(table(["set", "system", *COLUMNS], rows))


if __name__ == "__main__":
    main()
