"""ONNX models as Faber. It needs the `onnx` package: `pip install "faber-lang[onnx]"`.

>>> [scores] = faber.onnx.load("resnet18.onnx").run(images)
>>> faber.onnx.convert("resnet18.onnx", "resnet")  # resnet/model.fab and resnet/model.safetensors
"""

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import faber

try:
    import onnx
except ImportError as error:
    raise ImportError('faber.onnx needs the `onnx` package: pip install "faber-lang[onnx]"') from error

from faber.onnx._elements import Array
from faber.onnx._folder import SOURCE, save_weights, write_folder
from faber.onnx._graph import Graph, translate
from faber.onnx._problems import Refusal
from faber.onnx._reading import read_model
from faber.onnx._source import MOST_EMBEDDED_BYTES, WEIGHTS, Source

__all__ = ["Model", "convert", "load"]

PathOrModel: TypeAlias = str | os.PathLike[str] | onnx.ModelProto

# Constant weights are packed while compiling, which made small networks a fifth faster. But each set of sizes gets a
# copy of them, so a model with named dimensions has this lower limit.
MOST_COMPILED_IN = 64 << 20


def _translated(model: PathOrModel, sizes: Mapping[str, int] | None) -> Graph:
    try:
        return translate(model if isinstance(model, onnx.ModelProto) else read_model(model), sizes or {})
    except Refusal as refusal:
        what = "the model" if isinstance(model, onnx.ModelProto) else os.fspath(model)
        raise faber.Error(f"cannot import {what}: {refusal}") from None


def convert(
    model: PathOrModel,
    folder: str | os.PathLike[str],
    sizes: Mapping[str, int] | None = None,
    force: bool = False,
) -> Path:
    """Writes `model.fab` and `model.safetensors`, and gives the path of the first.

    `sizes` fixes named dimensions. Files that were changed since an earlier import are replaced only with `force`.
    """
    write_folder(Source(_translated(model, sizes)), Path(folder), force)
    return Path(folder) / SOURCE


def _remove_own(folder: str, process: int) -> None:
    """A forked child leaves the folder to its parent."""
    if os.getpid() == process:
        shutil.rmtree(folder, ignore_errors=True)


class Model:
    """A model that is ready to run. `source` is its Faber, and `input_names` are those of the graph."""

    def __init__(self, graph: Graph) -> None:
        source = Source(graph)
        self.input_names = [x.name for x in graph.inputs]
        self._inputs = [(x.element.dtype, x.element.onnx_dtype) for x in graph.inputs]
        self._outputs = [(x.element.dtype, x.element.onnx_dtype) for x in graph.outputs]
        # The compiler reads the weights again for each set of sizes, so their file lasts as long as this object.
        folder = tempfile.mkdtemp(prefix="faber-")
        weakref.finalize(self, _remove_own, folder, os.getpid())
        save_weights(Path(folder, WEIGHTS), source.weights, {})
        most = MOST_COMPILED_IN if graph.sizes else MOST_EMBEDDED_BYTES
        self.source = source.text(os.path.join(folder, WEIGHTS), most)
        self._run = faber.compile(self.source, "<imported model>").run

    def run(self, *inputs: Any) -> list[Array]:
        """The graph's outputs for its inputs, both in order. The first call with each set of sizes compiles."""
        if len(inputs) != len(self._inputs):
            names = ", ".join(map(repr, self.input_names))
            raise faber.TypeMismatchError(
                f"the model takes {len(self._inputs)} inputs ({names}), not {len(inputs)}"
            )
        given = [
            x.astype(ours, copy=False) if isinstance(x, np.ndarray | np.generic) and x.dtype == theirs else x
            for x, (ours, theirs) in zip(inputs, self._inputs)
        ]
        results = self._run(*given)
        return [
            np.asarray(result, ours).astype(theirs, copy=False)
            for result, (ours, theirs) in zip(results if len(self._outputs) > 1 else [results], self._outputs)
        ]


def load(model: PathOrModel, sizes: Mapping[str, int] | None = None) -> Model:
    """Converts a file or an `onnx.ModelProto`. `sizes` fixes named dimensions."""
    return Model(_translated(model, sizes))
