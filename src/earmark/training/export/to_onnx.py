"""Exports a trained system as a model, with the backbone in INT8 ONNX and the context in float ONNX."""

import copy
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
from torch import Tensor, nn

from earmark.model.event_model import Graphs, Manifest, Model, TrainingState
from earmark.model.head import Head
from earmark.nets.context import LOOK_BACK
from earmark.nets.interface import Received
from earmark.nets.yamnet_backbone import Convolution
from earmark.training.export.stored_weights import pack_weights
from earmark.training.system import System

UNTUNED_THRESHOLD = 0.7


@torch.no_grad()
def export(system: System, examples: Received, *, name: str) -> Model:
    """Returns the system as a model. The backbone's INT8 ranges are calibrated on `examples`."""
    recipe = system.recipe
    # The trainable weights are stored at half precision, so the graphs are made from exactly those.
    backbone, context = (
        copy.deepcopy(net).cpu().eval().half().float() for net in (system.backbone, system.context)
    )
    for layer in backbone.modules():
        if isinstance(layer, Convolution):
            layer.fold()
    inputs = {"levels": examples.levels.cpu(), "selected": examples.selected.cpu()}
    features = backbone(*(values[:2] for values in inputs.values()))[:, None].repeat(1, LOOK_BACK + 1, 1, 1)
    thresholds = dict.fromkeys(recipe.sounds.classes, UNTUNED_THRESHOLD)
    settings = json.dumps(asdict(recipe))
    manifest = Manifest(name, recipe.sensor, thresholds, LOOK_BACK, recipe.licences, settings)
    return Model(
        replace(manifest, packet_bytes=recipe.packet_bytes or None, steady=recipe.sounds.steady),
        selector={name: value.cpu().numpy() for name, value in system.selector.integer_weights().items()},
        graphs=Graphs(
            _quantised(_graph(backbone, inputs), inputs),
            _compact(_graph(context, {"features": features, "peaks": torch.ones(features.shape[:2])})),
        ),
        head=Head(torch.cat([system.head.weight.T, system.head.bias[None]]).cpu().numpy()),
        training=TrainingState(pack_weights(system)),
    )


def _graph(net: nn.Module, inputs: dict[str, Tensor]) -> onnx.ModelProto:
    with _quiet():
        program = torch.onnx.export(
            net,
            tuple(values[:2].clone() for values in inputs.values()),
            input_names=list(inputs),
            dynamic_shapes=[{0: "packets"}] * len(inputs),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    graph: onnx.ModelProto = program.model_proto
    body = graph.graph
    for part in (body, *body.node, *body.input, *body.output, *body.value_info, *body.initializer):
        del part.metadata_props[:]  # These are stack traces, which hold paths of the training machine.
    return graph


def _compact(graph: onnx.ModelProto) -> bytes:
    """Stores the large matrices in INT8. ONNX Runtime turns them back into floats as it loads the graph."""
    for tensor in [each for each in graph.graph.initializer if len(each.dims) == 2 and min(each.dims) >= 64]:
        name, weights = tensor.name, onnx.numpy_helper.to_array(tensor)
        scale = abs(weights).max(0).clip(1e-9) / 127
        tensor.CopyFrom(onnx.numpy_helper.from_array((weights / scale).round().astype("i1"), f"{name}.steps"))
        graph.graph.initializer.append(onnx.numpy_helper.from_array(scale, f"{name}.scale"))
        cast = onnx.helper.make_node("Cast", [tensor.name], [f"{name}.whole"], to=onnx.TensorProto.FLOAT)
        graph.graph.node.insert(0, onnx.helper.make_node("Mul", [*cast.output, f"{name}.scale"], [name]))
        graph.graph.node.insert(0, cast)
    return bytes(graph.SerializeToString())


def _quantised(graph: onnx.ModelProto, inputs: dict[str, Tensor]) -> bytes:
    from onnxruntime import quantization

    chunks = zip(*(torch.split(values, 16) for values in inputs.values()), strict=True)
    feeds = (dict(zip(inputs, map(Tensor.numpy, chunk), strict=True)) for chunk in chunks)

    class Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> object:
            return next(feeds, None)

    with TemporaryDirectory() as folder, _quiet():
        path = Path(folder, "trunk.onnx")
        quantization.quantize_static(
            graph,
            path,
            Examples(),
            op_types_to_quantize=["Conv", "Relu", "Clip", "Pad", "MaxPool", "Add"],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            reduce_range=True,  # 8-bit weights overflow on x86 processors without VNNI
        )
        return path.read_bytes()


@contextmanager
def _quiet() -> Iterator[None]:
    """Silences the exporters' warnings, which users can do nothing about."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
