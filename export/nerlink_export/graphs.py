"""Traces each network into an ONNX graph that points into the weights file."""

import inspect
import io
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper

from nerlink.arrays import Array
from nerlink.model.files import SCALE_SUFFIX
from nerlink.model.settings import MEANING_ENCODER
from nerlink.model.tokens import ENTITY_WIDTH, NAME_WIDTH, OPEN_SHAPE
from nerlink.model.weights import StoredTensor
from nerlink.pipeline.score import RankerInputs
from nerlink_export.integer_products import in_integers
from nerlink_training.networks.linker import LinkerNetwork
from nerlink_training.networks.ranker import Ranker

_OPSET = 17
_ONNX_TYPES = {"I8": TensorProto.INT8, "F16": TensorProto.FLOAT16, "F32": TensorProto.FLOAT}
_SECOND_AXIS = {
    **dict.fromkeys(("ids", "shapes", "mask", "states", "tags", "embedded"), "length"),
    "slots": "candidates",
}
_BY_PAIR = ("pairs", "owners", "of_pairs")
_OUTPUTS = {
    **{name: ["states", "tags"] for name in ("WindowEncoder", "EarlyExit")},
    "Ranker": ["of_pairs", "of_nil"],
    **{name: ["logits"] for name in ("SpanClassifier", "MarkedClassifier", "NameClassifier")},
}


def sample_inputs(network: LinkerNetwork, graph: str, batch: int, length: int) -> dict[str, Array]:
    """Random inputs for one graph, in which every row but the first is partly padding."""
    generator = np.random.default_rng([batch, length])
    lengths = np.append(length, generator.integers(2, length + 1, batch - 1))
    mask = np.arange(length) < lengths[:, None]

    def tokens(width: int) -> Array:
        return generator.integers(1, network.blueprint.vocabulary_size, (batch, width))

    shapes = generator.integers(OPEN_SHAPE, size=(batch, length))
    shapes[:, 1] = OPEN_SHAPE
    if isinstance(ranker := network.graphs[graph], Ranker):
        owners = np.nonzero(mask)[0]
        sizes = (batch, ranker.of_mention.in_features), (len(owners), ranker.of_pair.in_features)
        mentions, pairs = (generator.random(size, np.float32) for size in sizes)
        return RankerInputs(mentions, pairs, owners).for_graph()
    inputs = {
        "ids": tokens(length) * mask,
        "shapes": shapes * mask,
        "mask": mask.astype(np.int64),
        "spans": generator.normal(size=(batch, 2 * network.text_encoders[0].width)).astype(np.float32),
        "names": tokens(NAME_WIDTH) * (generator.random((batch, NAME_WIDTH)) < 0.3),
        "tokens": tokens(ENTITY_WIDTH) * (generator.random((batch, ENTITY_WIDTH)) < 0.3),
        "classes": np.zeros(batch, np.int64),
        "embedded": network.embed_tokens(tokens(length) * mask),
    }
    return {name: inputs[name] for name in inspect.signature(network.graphs[graph].forward).parameters}


def write_graph(network: LinkerNetwork, graph: str, stored: Mapping[str, StoredTensor], folder: Path) -> None:
    module = network.graphs[graph]
    model = _trace(module, sample_inputs(network, graph, batch=2, length=11))
    stored_names = {id(parameter): name for name, parameter in network.named_parameters()}
    parameters = dict(module.named_parameters(remove_duplicate=False))
    unpacking, quantized = [], set()
    for name in [value.name for value in model.graph.input if value.name in parameters]:
        tensor = stored[stored_names[id(parameters[name])]]
        model.graph.input.remove(next(value for value in model.graph.input if value.name == name))
        if tensor.dtype == "F32":
            model.graph.initializer.append(_external(name, tensor))
            continue
        if tensor.dtype == "F16":
            model.graph.initializer.append(_external(f"{name}.half", tensor))
            unpacking.append(helper.make_node("Cast", [f"{name}.half"], [name], to=TensorProto.FLOAT))
            continue
        quantized.add(name)
        # ONNX Runtime folds these nodes when it opens the graph, as it would not DequantizeLinear.
        codes, floats, scale = f"{name}.int8", f"{name}.float", name + SCALE_SUFFIX
        model.graph.initializer.extend(
            [_external(codes, tensor), _external(scale, stored[tensor.name + SCALE_SUFFIX])]
        )
        unpacking.append(helper.make_node("Cast", [codes], [floats], to=TensorProto.FLOAT))
        unpacking.append(helper.make_node("Cast", [scale], [f"{scale}.float"], to=TensorProto.FLOAT))
        unpacking.append(helper.make_node("Mul", [floats, f"{scale}.float"], [name]))
    nodes = [*unpacking, *model.graph.node]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    if graph == MEANING_ENCODER:
        in_integers(model, quantized)
    _shorten_names(model.graph)
    (folder / f"{graph}.onnx").write_bytes(model.SerializeToString())


def _trace(module: torch.nn.Module, inputs: dict[str, Array]) -> onnx.ModelProto:
    """The graph with its weights as named inputs."""
    outputs = _OUTPUTS.get(type(module).__name__, ["vectors"])
    axes = {
        name: {
            0: "pair" if name in _BY_PAIR else "batch",
            **({1: _SECOND_AXIS[name]} if name in _SECOND_AXIS else {}),
        }
        for name in [*inputs, *outputs]
    }
    buffer = io.BytesIO()
    # The legacy exporter warns of itself and of every traced shape; the parity check is the real guard.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(torch.from_numpy(values) for values in inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=_OPSET,
            export_params=False,
            do_constant_folding=False,
            dynamo=False,  # only its attention can be fused by ONNX Runtime
        )
    return onnx.load_from_string(buffer.getvalue())


def _shorten_names(graph: onnx.GraphProto) -> None:
    """The tracer's long names for inner values are most of a graph's size."""
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return  # a branch or a loop refers to the names too
    kept = {"", *(value.name for value in (*graph.input, *graph.output))}
    short: dict[str, str] = {}

    def shortened(name: str) -> str:
        return name if name in kept else short.setdefault(name, f"v{len(short)}")

    for node in graph.node:
        node.ClearField("name")
        node.input[:], node.output[:] = map(shortened, list(node.input)), map(shortened, list(node.output))
    for tensor in graph.initializer:
        tensor.name = shortened(tensor.name)


def _external(name: str, tensor: StoredTensor) -> TensorProto:
    proto = TensorProto(
        name=name,
        dims=tensor.shape,
        data_type=_ONNX_TYPES[tensor.dtype],
        data_location=TensorProto.EXTERNAL,
    )
    for key, value in (("location", tensor.file), ("offset", tensor.offset), ("length", tensor.length)):
        proto.external_data.add(key=key, value=str(value))
    return proto
