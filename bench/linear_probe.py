"""What a user would do without efv: Pillow, ONNX Runtime, and a linear classifier on the mean."""

import json
import os
from pathlib import Path

import numpy as np
from PIL import Image

from bench.baseline import Array
from bench.process import ROOT

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read when the runtime starts.

import onnxruntime

NETWORKS = ROOT / "build" / "networks"  # `make networks` fills it.


class Features:
    """The global feature of a network that `efv.export` wrote, on one thread."""

    def __init__(self, network: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(network, options)
        metadata = json.loads(self.session.get_modelmeta().custom_metadata_map["efv"])
        self.size = metadata["size"][1], metadata["size"][0]
        self.black = 255 * np.array(metadata["mean"], np.float32).reshape(3, 1, 1)
        self.gain = 1 / (255 * np.array(metadata["std"], np.float32).reshape(3, 1, 1))
        *earlier, last = self.session.get_outputs()
        # A transformer's probe reads the mean of its last tokens beside its class token.
        both = earlier and len(last.shape) == 2 and earlier[-1].shape[-1] == last.shape[-1]
        self.outputs = [earlier[-1].name, last.name] if both else [last.name]

    def __call__(self, path: Path) -> Array:
        with Image.open(path) as image:
            pixels = np.asarray(image.convert("RGB").resize(self.size, Image.Resampling.BICUBIC))
        planes = (np.ascontiguousarray(pixels.transpose(2, 0, 1)) - self.black) * self.gain
        outputs = self.session.run(self.outputs, {"image": planes[None]})
        means = [output.reshape(-1, output.shape[-1]).mean(axis=0) for output in outputs]
        return np.concatenate([mean / np.linalg.norm(mean) for mean in means])
