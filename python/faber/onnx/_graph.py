"""Translates a model's nodes into values."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from faber.onnx._elements import element_of
from faber.onnx._names import Names
from faber.onnx._node import Node
from faber.onnx._operators import TRANSLATIONS
from faber.onnx._operators.constants import stored
from faber.onnx._problems import Refusal, SameSize
from faber.onnx._pytorch import scoped_name, untrained_initializers
from faber.onnx._reading import check_node, needed_nodes, opset_of, quoted, without_functions
from faber.onnx._sizes import Size, count_of, is_negative, listed, substituted, variable
from faber.onnx._values import Value

MOST_AXES = 8
MOST_ELEMENTS = 1 << 38


@dataclass
class Graph:
    opset: int
    sizes: list[str]  # the size parameters, which `names` has already
    inputs: list[Value]
    outputs: list[Value]
    names: Names
    not_negative: list[Size]  # what the formulas of the sizes assume


def translate(model: onnx.ModelProto, fixed_sizes: Mapping[str, int]) -> Graph:
    opset = opset_of(model)
    graph = without_functions(model).graph
    if graph.sparse_initializer:
        raise Refusal("sparse initializers are not supported")
    nodes = needed_nodes(graph)
    constants = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in constants]
    names = Names()
    dimensions = _dimensions(inputs, fixed_sizes, names)
    sizes = list(dict.fromkeys(str(size) for size in dimensions.values() if not isinstance(size, int)))
    while True:
        given = [_input(each, dimensions) for each in inputs]
        try:
            outputs, not_negative = _outputs(graph, nodes, opset, given)
            return Graph(opset, sizes, given, outputs, names, not_negative)
        except SameSize as found:
            dimensions = {
                key: substituted(size, {found.name: found.size}) for key, size in dimensions.items()
            }
            sizes.remove(found.name)


def _dimension_keys(given: onnx.ValueInfoProto) -> list[str | int]:
    """A dimension with no name is called after its input and axis."""
    if not given.type.HasField("tensor_type") or not given.type.tensor_type.HasField("shape"):
        raise Refusal(f"the input {quoted(given.name)} must be a tensor of known rank")
    return [
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else (str(dim.dim_param) if dim.dim_param not in ("", "?") else f"{given.name}_{axis}")
        for axis, dim in enumerate(given.type.tensor_type.shape.dim)
    ]


def _dimensions(
    inputs: Sequence[onnx.ValueInfoProto], fixed: Mapping[str, int], names: Names
) -> dict[str, Size]:
    keys = dict.fromkeys(key for each in inputs for key in _dimension_keys(each) if isinstance(key, str))
    for key, size in fixed.items():
        if key not in keys:
            raise Refusal(
                f"it has no dimension {quoted(key)}; it has {', '.join(map(quoted, keys)) or 'none'}"
            )
        if size < 0:
            raise Refusal(f"the dimension {quoted(key)} cannot be {size}")
    return {key: int(fixed[key]) if key in fixed else variable(names.new(key, "N")) for key in keys}


def _input(given: onnx.ValueInfoProto, dimensions: Mapping[str, Size]) -> Value:
    shape = tuple(dimensions[key] if isinstance(key, str) else key for key in _dimension_keys(given))
    try:
        return _checked(Value(element_of(given.type.tensor_type.elem_type), shape, name=str(given.name)))
    except Refusal as refusal:
        raise Refusal(f"the input {quoted(given.name)}: {refusal}") from None


def _outputs(
    graph: onnx.GraphProto, nodes: Sequence[onnx.NodeProto], opset: int, inputs: Sequence[Value]
) -> tuple[list[Value], list[Size]]:
    """With the sizes that they assume are not negative."""
    not_negative: list[Size] = []
    readers = Counter([name for node in nodes for name in node.input] + [each.name for each in graph.output])
    values = {x.name: x for x in inputs}
    untrained, output_names = untrained_initializers(graph), {each.name for each in graph.output}
    for tensor in graph.initializer:
        if readers[tensor.name]:
            values[tensor.name] = _initializer(tensor, readers[tensor.name], tensor.name not in untrained)
    for node in nodes:
        try:
            results = _results(node, opset, values, readers, not_negative)
        except (Refusal, ValueError, LookupError, TypeError, ArithmeticError, MemoryError) as error:
            cause = (
                error if isinstance(error, Refusal) else f"its inputs or attributes are not valid ({error})"
            )
            raise Refusal(
                f"the {node.op_type} node {quoted(node.name or node.output[0])}: {cause}"
            ) from error
        for name, result in zip(node.output, results):
            values[name] = result
            if not result.name:
                result.name = (name not in output_names and scoped_name(node)) or _own_name(node, str(name))
            result.is_tied |= result.is_parameter and readers[name] > 1
    return [values[output.name] for output in graph.output], list(dict.fromkeys(not_negative))


def _own_name(node: onnx.NodeProto, output: str) -> str:
    """A result that its exporter only numbered is called after its operator."""
    numbered = re.fullmatch(r"(?:val_)?(\d+)", output)
    return f"{node.op_type.lower()}_{numbered[1]}" if numbered else output


def _initializer(tensor: onnx.TensorProto, readers: int, may_be_trained: bool) -> Value:
    try:
        value = _checked(stored(tensor))
    except Refusal as refusal:
        raise Refusal(f"the initializer {quoted(tensor.name)}: {refusal}") from None
    value.name = str(tensor.name)
    value.is_parameter = may_be_trained and value.element.is_float and value.rank > 0
    value.is_tied = value.is_parameter and readers > 1
    return value


def _results(
    node: onnx.NodeProto,
    opset: int,
    values: Mapping[str, Value],
    readers: Mapping[str, int],
    not_negative: list[Size],
) -> list[Value]:
    if node.op_type != "Constant":  # whose check would look for its external data
        check_node(node, opset)
    inputs = [values[name] if name else None for name in node.input]
    step = Node(node, opset, inputs, readers)
    with np.errstate(all="ignore"):
        made = TRANSLATIONS[node.op_type](step)
    not_negative += step.assumed_not_negative
    results = [made] if isinstance(made, Value) else list(made)
    for name in node.output[len(results) :]:
        if name and readers[name]:
            raise Refusal(f"its output {quoted(name)} is not supported")
    return [_checked(result) for result in results]


def _checked(x: Value) -> Value:
    count = count_of(size for size in x.shape if isinstance(size, int) and size)
    if any(map(is_negative, x.shape)):
        raise Refusal(f"the shape {listed(x.shape)} has a negative size")
    if x.rank > MOST_AXES or (isinstance(count, int) and count > MOST_ELEMENTS):
        raise Refusal(f"the shape {listed(x.shape[:20])} has over {MOST_AXES} axes or 2^38 elements")
    return x
