"""Small ONNX networks with random weights, in the forms that other tools export."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper

SIDE = 32
WIDTHS = (8, 12, 16)


def assemble(nodes, shape, outputs, weights=(), metadata=None, inputs=("image",)):
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in inputs],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in dict(weights).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    if metadata:
        helper.set_model_props(model, {"efv": json.dumps(metadata)})
    return model


def kernels(colours=3, seed=0):
    random = np.random.default_rng(seed)
    return [
        random.normal(0, 0.3, (outputs, inputs, 2, 2)).astype(np.float32)
        for inputs, outputs in zip((colours, *WIDTHS), WIDTHS, strict=False)
    ]


def tiny_network(layout="nchw", *, channels_last=False, colours=3, seed=0, side=SIDE, **metadata):
    """Three layers, each of which halves the map. Their layout is nchw, nhwc or tokens."""
    node, nodes, weights, last = helper.make_node, [], {}, "image"
    if channels_last:
        nodes.append(node("Transpose", [last], [last := "planes"], perm=(0, 3, 1, 2)))
    for i, kernel in enumerate(kernels(colours, seed)):
        weights[f"kernel{i}"] = kernel
        nodes.append(node("Conv", [last, f"kernel{i}"], [f"sum{i}"], strides=(2, 2)))
        nodes.append(node("Tanh", [f"sum{i}"], [last := f"nchw{i}"]))
        nodes.append(node("Transpose", [last], [f"nhwc{i}"], perm=(0, 2, 3, 1)))
        weights[f"flat{i}"] = np.array([1, -1, len(kernel)])
        weights[f"class{i}"] = np.full((1, 1, len(kernel)), 99, np.float32)
        nodes.append(node("Reshape", [f"nhwc{i}", f"flat{i}"], [f"places{i}"]))
        nodes.append(node("Concat", [f"class{i}", f"places{i}"], [f"tokens{i}"], axis=1))
    shape = ("batch", side, side, colours) if channels_last else ("batch", colours, side, side)
    outputs = [f"{layout}{i}" for i in range(len(WIDTHS))]
    return assemble(nodes, shape, outputs, weights, metadata).SerializeToString()


def feature_maps(pixels, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
    """What those layers give for bytes of height x width x colours, by NumPy."""
    values, maps = (pixels / 255 - mean) / std, []
    for kernel in kernels(pixels.shape[2]):
        blocks = values.reshape(len(values) // 2, 2, -1, 2, values.shape[2])
        maps.append(values := np.tanh(np.einsum("yixjc,ocij->yxo", blocks, kernel)))
    return maps


def endless_network():
    """Finishes at once on the blank image that efv tries first, and never on a bright one."""
    node, info = helper.make_node, helper.make_tensor_value_info
    body = helper.make_graph(
        [node("Identity", ["go"], ["again"]), node("Sin", ["x"], ["y"])],
        "body",
        [
            info("turn", TensorProto.INT64, ()),
            info("go", TensorProto.BOOL, ()),
            info("x", TensorProto.FLOAT, None),
        ],
        [info("again", TensorProto.BOOL, ()), info("y", TensorProto.FLOAT, None)],
    )
    nodes = [
        node("ReduceMean", ["image"], ["mean"], keepdims=0),
        node("Greater", ["mean", "limit"], ["bright"]),
        node("Loop", ["", "bright", "image"], ["map"], body=body),
    ]
    limit = {"limit": np.array(2, np.float32)}
    return assemble(nodes, (1, 3, 8, 8), ["map"], limit).SerializeToString()
