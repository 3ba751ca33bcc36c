"""What PyTorch's exporter notes beside a graph: the module that each node comes from, and which tensors are trained."""

import re

import onnx

_SCOPES = "pkg.torch.onnx.name_scopes"
_KIND = "pkg.torch.export.graph_signature.InputSpec.kind"


def scoped_name(node: onnx.NodeProto) -> str:
    """Such as `/layers.0.linear1/MatMul`, as the older exporter names its nodes; or nothing."""
    for note in node.metadata_props:
        if note.key == _SCOPES and (modules := re.findall(r"'([^']*)'", str(note.value))[1:-1]):
            return f"/{modules[-1]}/{node.op_type}"
    return ""


def untrained_initializers(graph: onnx.GraphProto) -> set[str]:
    """Buffers, and the constants that the exporter has computed, such as masks, scales and first states."""
    kinds = {
        each.name: note.value
        for each in graph.value_info
        for note in each.metadata_props
        if note.key == _KIND
    }
    names = [str(tensor.name) for tensor in graph.initializer]
    if kinds:
        return {name for name in names if kinds.get(name) != "PARAMETER"}
    return {name for name in names if re.fullmatch(r"val_\d+", name)}
