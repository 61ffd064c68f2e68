"""Write a timm model as an ONNX file for `efv train --network`.

The file has one input, a normalised RGB image of 1 x 3 x H x W. Its outputs are feature maps of
1 x h x w x C, from early to late, and often a global vector of 1 x C. The metadata entry "efv"
holds the normalisation and each output's geometry as JSON.
"""

import argparse
import json
import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

# ONNX Runtime reports its use to its makers unless this is set before it starts.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

try:
    import onnx
    import onnxruntime
    import onnxscript  # noqa: F401  PyTorch imports it only when the export is under way.
    import timm
    import torch
except ModuleNotFoundError as missing:
    advice = f"exporting a network needs {missing.name}; run: pip install 'efv[export]'"
    if __name__ == "__main__":
        sys.exit(f"efv.export: {advice}")
    raise ModuleNotFoundError(advice, name=missing.name) from missing

OPSET = 20  # the first with GELU as one operator
TOLERANCE = 1e-3  # of an output's error, relative to its length


class Layers(torch.nn.Module):  # type: ignore[misc]
    """Some of a model's layers by name, for images like `image`."""

    def __init__(self, model: Any, image: Any, indices: Sequence[int] | None) -> None:
        super().__init__()
        self.model = model
        maps, vector = self.everything(image)
        count = len(maps)
        if any(not -count <= index < count for index in indices or ()):
            raise ValueError(f"--layers must be from 0 to {count - 1} for this model")
        self.indices = sorted({index % count for index in indices or default_layers(maps)})
        # The vector needs the whole network, and efv can take a map's mean by itself.
        self.has_vector = self.indices[-1] == count - 1 and not is_mean_of(vector, maps[-1])

    def everything(self, image: Any) -> tuple[list[Any], Any]:
        """Return all the feature maps, as 1 x C x h x w, and what the classifier would read."""
        last, maps = self.model.forward_intermediates(image, norm=True)
        return maps, self.model.forward_head(last, pre_logits=True)

    def forward(self, image: Any) -> dict[str, Any]:
        """The export drops every step that these outputs do not need."""
        maps, vector = self.everything(image)
        outputs = {f"layer{index}": maps[index].permute(0, 2, 3, 1) for index in self.indices}
        return outputs | {"global": vector} if self.has_vector else outputs


def default_layers(maps: Sequence[Any]) -> Sequence[int]:
    """The last three stages or, if all maps have one size, three blocks of the second half."""
    count = len(maps)
    if maps[0].shape != maps[-1].shape:
        return range(count)[-3:]
    return [(count - 1) * quarters // 4 for quarters in (2, 3, 4)]


def is_mean_of(vector: Any, feature_map: Any) -> bool:
    mean = feature_map.mean((2, 3))
    return bool(mean.shape == vector.shape and torch.dist(mean, vector) <= TOLERANCE * mean.norm())


def geometry(output: Any) -> dict[str, Any]:
    if output.ndim == 2:
        return {"layout": "vector", "grid": [1, 1], "prefix": 0}
    return {"layout": "nhwc", "grid": list(output.shape[1:3]), "prefix": 0}


def to_onnx(layers: Layers, image: Any, names: list[str]) -> Any:
    program = torch.onnx.export(
        layers,
        (image,),
        input_names=["image"],
        output_names=names,
        opset_version=OPSET,
        verbose=False,
    )
    network = program.model_proto
    for node in network.graph.node:
        node.ClearField("metadata_props")  # These are stack traces, with this computer's paths.
    return network


def check(path: Path, image: Any, expected: dict[str, Any]) -> None:
    """Raise an error unless ONNX Runtime computes what PyTorch did."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    for name, actual in zip(expected, session.run(None, {"image": image.numpy()}), strict=True):
        wanted = expected[name].numpy()
        if not np.linalg.norm(actual - wanted) <= TOLERANCE * np.linalg.norm(wanted):
            raise RuntimeError(f"the exported output {name} differs from PyTorch's")


def export(
    name: str,
    output: str | Path,
    *,
    size: int | None = None,
    layers: Sequence[int] | None = None,
    weights: str | Path | None = None,
    pretrained: bool = True,
) -> dict[str, Any]:
    """Write the timm model `name` to `output`, and return its metadata."""
    output = Path(output)
    if not output.parent.is_dir() or output.is_dir():
        raise ValueError(f"{output} must name a file in a folder that exists")
    if size is not None and size < 1:
        raise ValueError("--size must be positive")
    options: dict[str, Any] = {"pretrained": pretrained, "num_classes": 0}
    if weights:
        options["pretrained_cfg_overlay"] = {"file": str(weights), "license": "unknown"}
    config = timm.get_pretrained_cfg(name)
    if size and config and config.fixed_input_size:
        options["img_size"] = size
    model = timm.create_model(name, **options).eval().requires_grad_(False)
    config = model.pretrained_cfg
    shape = [size, size] if size else list(config["input_size"][1:])
    image = torch.randn(1, 3, *shape, generator=torch.Generator().manual_seed(0))
    chosen = Layers(model, image, layers).eval()
    expected = chosen(image)
    metadata = {
        "mean": list(config["mean"]),
        "std": list(config["std"]),
        "size": shape,
        "layers": {layer: geometry(value) for layer, value in expected.items()},
        "source": name,
        "licence": config.get("license") or "unknown",
    }
    network = to_onnx(chosen, image, list(expected))
    onnx.helper.set_model_props(network, {"efv": json.dumps(metadata)})
    with tempfile.TemporaryDirectory(dir=output.parent) as folder:
        draft = Path(folder, "network.onnx")
        onnx.save(network, draft)
        check(draft, image, expected)
        draft.replace(output)
    return metadata


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m efv.export", description=__doc__)
    add = parser.add_argument
    add("name", metavar="NAME", help="a timm model, such as resnet18.a1_in1k")
    add("-o", "--output", required=True, metavar="FILE.onnx")
    add("--size", type=int, metavar="N", help="the input's side (default: the model's own)")
    add("--layers", type=int, nargs="+", metavar="I", help="stages or blocks, counted from 0")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--weights", metavar="FILE", help="read the weights from this file")
    source("--no-pretrained", dest="pretrained", action="store_false", help="use random weights")
    options = parser.parse_args(arguments)
    # PyTorch's notices about its own internals are of no use to someone who exports a file.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            metadata = export(**vars(options))
    except (AssertionError, OSError, RuntimeError, ValueError) as error:  # timm asserts sizes
        sys.exit(f"efv.export: {error}")
    print(f"Wrote {options.output}: {', '.join(metadata['layers'])}; licence {metadata['licence']}")


if __name__ == "__main__":
    main()
