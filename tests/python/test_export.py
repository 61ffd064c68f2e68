"""efv.export, on models with random weights."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import efv

TINY = {"size": 64, "pretrained": False}


@pytest.fixture(scope="module")
def exporter():
    for module in ("torch", "timm", "onnx", "onnxscript", "onnxruntime"):
        pytest.importorskip(module)
    from efv import export

    return export


def python(code):
    environment = os.environ | {"PYTHONPATH": str(Path(efv.__file__).parents[1])}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_efv_does_not_import_the_exporter():
    loaded = python("import efv, sys; print(*sys.modules)").stdout.split()
    assert "efv" in loaded
    assert not {"efv.export", "torch"} & set(loaded)


def test_missing_pytorch_says_what_to_install():
    hide = "import runpy, sys; sys.modules['torch'] = None"
    result = python(f"{hide}; runpy.run_module('efv.export', run_name='__main__')")
    assert result.returncode == 1
    assert "pip install 'efv[export]'" in result.stderr
    assert "Traceback" not in result.stderr


def test_file_holds_the_given_weights_and_describes_itself(exporter, tmp_path):
    import onnxruntime
    import timm
    import torch

    model = timm.create_model("test_vit", img_size=64).eval().requires_grad_(False)
    weights, path = tmp_path / "weights.pth", tmp_path / "net.onnx"
    torch.save(model.state_dict(), weights)
    exporter.main(["test_vit", "-o", str(path), "--size", "64", "--weights", str(weights)])
    assert set(tmp_path.iterdir()) == {weights, path}
    assert os.fsencode(Path(timm.__file__).parent) not in path.read_bytes()

    session = onnxruntime.InferenceSession(path.read_bytes())
    metadata = json.loads(session.get_modelmeta().custom_metadata_map["efv"])
    assert metadata["size"] == [64, 64]
    assert metadata["mean"] == list(model.pretrained_cfg["mean"])
    assert list(metadata["layers"]) == [output.name for output in session.get_outputs()]
    assert metadata["layers"]["layer5"] == {"layout": "nhwc", "grid": [4, 4], "prefix": 0}
    assert metadata["layers"]["global"]["layout"] == "vector"

    image = torch.rand(1, 3, 64, 64)
    *_, last, vector = session.run(None, {"image": image.numpy()})
    tokens = model.forward_features(image).numpy()
    np.testing.assert_allclose(last.reshape(1, 16, -1), tokens[:, 1:], atol=1e-4)
    np.testing.assert_allclose(vector, tokens[:, 0], atol=1e-4)


def test_nothing_past_the_last_layer_is_kept(exporter, tmp_path):
    import onnx

    metadata = exporter.export("test_vit", tmp_path / "net.onnx", layers=[1, 0], **TINY)
    assert list(metadata["layers"]) == ["layer0", "layer1"]
    assert [node.op_type for node in onnx.load(tmp_path / "net.onnx").graph.node].count("Gelu") == 2


def test_convolutional_model_gives_its_last_stages(exporter, tmp_path):
    metadata = exporter.export("test_resnet", tmp_path / "net.onnx", **TINY)
    assert [layer["grid"] for layer in metadata["layers"].values()] == [[8, 8], [4, 4], [2, 2]]


def test_failure_leaves_the_old_file(exporter, tmp_path, monkeypatch):
    path = tmp_path / "net.onnx"
    path.write_text("old")
    with pytest.raises(ValueError, match="from 0 to 4"):
        exporter.export("test_resnet", path, layers=[5], **TINY)
    monkeypatch.setattr(exporter, "TOLERANCE", -1)
    with pytest.raises(RuntimeError, match="differs from PyTorch's"):
        exporter.export("test_resnet", path, layers=[0], **TINY)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
