"""Fisher vectors over a pretrained network's feature map, alone and fused with `texture`.

    pip install timm scikit-learn
    python examples/deep_features.py KTH-TIPS2-a

DATA holds CLASS/SAMPLE/IMAGE files. Each fold tests on one physical sample of every class, and
learns the vocabularies and the SVMs from the others. Feature maps and kernels are kept in a cache
folder, so an interrupted run goes on where it stopped.
"""

import argparse
import hashlib
from pathlib import Path

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import efv

BATCH = 16


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def save(path: Path, array: NDArray) -> None:
    """Let the file appear only when it is whole."""
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.save(file, array)
    partial.replace(path)


def feature_files(images: list[Path], options: argparse.Namespace) -> list[Path]:
    """Write each image's last feature map as a descriptor file, with a row for each position."""
    folder = options.cache / digest(f"{options.network} {options.size} {options.bf16}".encode())
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{digest(image.read_bytes())}.npy" for image in images]
    missing = [pair for pair in zip(images, files, strict=True) if not pair[1].exists()]
    if not missing:
        return files

    dtype = torch.bfloat16 if options.bf16 else torch.float32
    network = timm.create_model(options.network, pretrained=True, img_size=options.size)
    network = network.eval().to(dtype)
    config = timm.data.resolve_model_data_config(network)
    prepare = timm.data.create_transform(**config | {"input_size": options.size, "crop_pct": 1.0})
    for start in range(0, len(missing), BATCH):
        batch = missing[start : start + BATCH]
        pixels = torch.stack([prepare(Image.open(image).convert("RGB")) for image, _ in batch])
        with torch.inference_mode():
            maps = network.forward_features(pixels.to(dtype))[:, network.num_prefix_tokens :]
        for (_, file), rows in zip(batch, maps.half().numpy(), strict=True):
            save(file, rows)
    return files


def kernel(encoder: efv.FisherVector, inputs: list[Path], train: NDArray, cache: Path) -> NDArray:
    """Fit the vocabulary on the training inputs, and return the dot products of all vectors."""
    stamps = [(path, path.stat().st_mtime_ns) for path in inputs]
    file = cache / f"{digest(repr((efv.__version__, encoder, stamps, list(train))).encode())}.npy"
    if not file.exists():
        vectors = encoder.fit([inputs[i] for i in np.flatnonzero(train)]).transform(inputs)
        save(file, vectors @ vectors.T)
    return np.load(file)


def accuracy(gram: NDArray, labels: NDArray, train: NDArray) -> float:
    svm = OneVsRestClassifier(SVC(kernel="precomputed", C=10))
    svm.fit(gram[train][:, train], labels[train])
    return svm.score(gram[~train][:, train], labels[~train])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of CLASS/SAMPLE/IMAGE.png files")
    parser.add_argument("--cache", type=Path, default=Path("deep-features-cache"))
    parser.add_argument("--network", default="vit_small_patch14_dinov2", help="a ViT of timm's")
    parser.add_argument("--size", type=int, default=224, help="side of the network's input")
    parser.add_argument("--bf16", action="store_true", help="faster on processors that have it")
    parser.add_argument("--alone", action="store_true", help="leave out `texture` and the fusion")
    options = parser.parse_args()

    images = sorted(options.data.glob("*/*/[!.]*.png"))
    if not images:
        parser.error(f"{options.data} has no CLASS/SAMPLE/IMAGE.png files")
    labels = np.array([image.parent.parent.name for image in images])
    samples = np.array([image.parent.name for image in images])
    features = feature_files(images, options)

    deep = efv.FisherVector("gaussian", 32, pca=128, samples=200_000)
    texture = efv.FisherVector(recipe="texture")
    results = []
    for sample in np.unique(samples):
        train = samples != sample
        grams = {"network": kernel(deep, features, train, options.cache)}
        if not options.alone:
            grams["texture"] = kernel(texture, images, train, options.cache)
            # Averaging kernels is the same as joining the vectors.
            grams["fused"] = (grams["network"] + grams["texture"]) / 2
        results.append({name: accuracy(gram, labels, train) for name, gram in grams.items()})
        print(sample, *(f"{name} {value:.1%}" for name, value in results[-1].items()), flush=True)
    print("mean", *(f"{name} {np.mean([r[name] for r in results]):.1%}" for name in results[0]))


if __name__ == "__main__":
    main()
