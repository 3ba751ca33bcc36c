"""Normalisations. Batch norm goes into the weights of the layer before it, where that has no other reader."""

import numpy as np

from faber.onnx._arithmetic import binary
from faber.onnx._elements import F32
from faber.onnx._layout import along, axis_of, reshape
from faber.onnx._node import Node, translates
from faber.onnx._operators.casts import cast, labelled
from faber.onnx._operators.reductions import reduced
from faber.onnx._problems import Refusal
from faber.onnx._sizes import count_of, need_same
from faber.onnx._values import Layer, Value, call, constant, costly, literal, method


def _folded(node: Node, layer: Layer) -> Value:
    scale, offset, mean, variance = (np.asarray(x.numbers, np.float64) for x in node.inputs[1:])
    weight = np.asarray(layer.weight.numbers)
    gain = scale / np.sqrt(variance + node.attribute("epsilon"))
    bias = 0.0 if layer.bias is None else np.asarray(layer.bias.numbers)
    new_weight = constant(weight * gain.reshape(-1, *[1] * (weight.ndim - 1)), node.x.element, [layer.weight])
    new_bias = constant((bias - mean) * gain + offset, node.x.element, [layer.bias or node.inputs[2]])
    if layer.bias is None and layer.weight.name.endswith("weight"):
        new_bias.name = layer.weight.name.removesuffix("weight") + "bias"
    return layer.rebuild(new_weight, node.parameter(new_bias, "bias"))


def _normalized(node: Node, mean: Value, variance: Value) -> Value:
    x = node.x
    scale, offset = node.parameter(node.inputs[1], "weight"), node.parameter(node.inputs[2], "bias")
    vectors = [cast(v, x.element) for v in (mean, variance, scale, offset)]
    return costly(call("nn.batch_normalize", [x, *vectors, _epsilon(node)], x.element, x.shape))


def _epsilon(node: Node) -> str:
    return literal(node.attribute("epsilon"), F32)


@translates("BatchNormalization")
def _batch_norm(node: Node) -> list[Value]:
    x, _, _, mean, variance = node.inputs
    if not node.attribute("spatial", 1) or x.rank < 2:
        raise Refusal("only the form with one mean for each channel is supported")
    for vector in node.inputs[1:]:
        need_same(vector.rank, 1, "the rank of its vectors and 1")
        need_same(vector.shape[0], x.shape[1], "the lengths of its vectors and the number of channels")
    mean.is_parameter = variance.is_parameter = False
    if node.attribute("training_mode"):
        axes = [0, *range(2, x.rank)]
        found_mean = reduced(x, "mean", axes, False)
        centred = binary(x, "-", along(found_mean, 1, x.rank))
        found_variance = reduced(binary(centred, "*", centred), "mean", axes, False)
        kept = node.attribute("momentum")
        moved = [
            binary(binary(old, "*", kept), "+", binary(cast(found, old.element), "*", 1 - kept))
            for old, found in ((mean, found_mean), (variance, found_variance))
        ]
        return [_normalized(node, found_mean, found_variance), *moved]
    if x.layer and node.is_only_reader and all(v.numbers is not None for v in node.inputs[1:]):
        return [_folded(node, x.layer)]
    return [_normalized(node, mean, variance)]


def _standardized(node: Node, axis: int, function: str = "nn.normalize") -> Value:
    """Over the axes from this one on."""
    x = node.x
    rows = reshape(x, [*x.shape[:axis], count_of(x.shape[axis:])])
    return reshape(costly(call(function, [rows, _epsilon(node)], x.element, rows.shape)), x.shape)


@translates("LayerNormalization")
def _layer_norm(node: Node) -> list[Value]:
    x = node.x
    axes = range(axis_of(node.attribute("axis"), x.rank), x.rank)
    result = binary(_standardized(node, axes[0]), "*", node.parameter(node.inputs[1], "weight"))
    if bias := node.input("B"):
        result = binary(result, "+", node.parameter(bias, "bias"))
    mean = reduced(x, "mean", axes, True)
    centred = binary(x, "-", mean)
    variance = binary(
        reduced(binary(centred, "*", centred), "mean", axes, True), "+", node.attribute("epsilon")
    )
    return [result, cast(mean, F32), cast(method(variance, "rsqrt"), F32)]


@translates("RMSNormalization")
def _rms_norm(node: Node) -> Value:
    weight = node.parameter(node.inputs[1], "weight")
    unit = _standardized(node, axis_of(node.attribute("axis"), node.x.rank), "nn.rms_normalize")
    return binary(labelled(unit, weight.element), "*", weight)


@translates("InstanceNormalization", "GroupNormalization")
def _group_norm(node: Node) -> Value:
    x, groups = node.x, node.attribute("num_groups")
    if groups is None:
        unit = _standardized(node, 2)
    else:
        need_same(x.shape[1] // groups * groups, x.shape[1], "its whole groups and its channels")
        unit = costly(call("nn.group_normalize", [x, groups, _epsilon(node)], x.element, x.shape))
    scale, bias = (
        along(node.parameter(v, role), 1, node.x.rank) for v, role in zip(node.inputs[1:], ("weight", "bias"))
    )
    return binary(binary(unit, "*", scale), "+", bias)
