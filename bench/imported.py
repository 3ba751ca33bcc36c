"""ONNX models, imported, beside ONNX Runtime on one thread.

Each runs through `faber.onnx.load`, and exported with its weights at -O2 -march=native. The convolutional networks
have random weights. MiniLM is all-MiniLM-L6-v2, from Hugging Face, with its sizes fixed at 128 tokens.
"""

import ctypes
import logging
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from bench import convolutions
from bench.builds import NATIVE_C, SHARED, compiled
from bench.processes import Failure, Missing
from bench.tables import BUILT, Entries, Headline
from bench.tools import FABER, Tools, quickest

sys.path.insert(0, str(FABER.parent / "python"))
import faber.onnx

SECONDS_A_TURN = 0.25


@dataclass
class Problem:
    path: Path
    feed: dict[str, Any]
    alive: int  # the most bytes of activations that one layer reads and writes
    tolerance: float = 1e-4  # relative to the greatest result
    sizes: dict[str, int] = field(default_factory=dict)


def classifier(stack: Callable[[], convolutions.Network], classes: int, folder: Path) -> Problem:
    net = stack()
    width = net.last.shape[1]
    constants = {**net.arrays, "zero": np.array(0, np.float32), "six": np.array(6, np.float32)}
    constants["fc.weight"] = net.random.standard_normal((classes, width), np.float32) * width**-0.5
    constants["fc.bias"] = net.random.standard_normal(classes, np.float32)
    features = net.add_node("Flatten", net.add_node("GlobalAveragePool", net.last.name))
    scores = net.add_node("Gemm", features, "fc.weight", "fc.bias", transB=1)
    x = constants.pop("x")
    graph = helper.make_graph(
        net.nodes,
        "classifier",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, x.shape)],
        [helper.make_tensor_value_info(scores, TensorProto.FLOAT, [1, classes])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8),
        folder / "f32.onnx",
    )
    return Problem(folder / "f32.onnx", {"x": x}, net.alive)


def int8_keyword_spotter(folder: Path) -> Problem:
    """By ONNX Runtime's quantiser, with the unsigned activations that it runs fastest on x86."""
    from onnxruntime import quantization

    exact = classifier(convolutions.keyword_spotter, 12, folder)
    feeds = iter([exact.feed])
    reader = type("Reader", (), {"get_next": lambda _: next(feeds, None)})()
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(3)
    # With all 8 bits in the weights, its AVX2 kernels saturate.
    settings = {"per_channel": True, "reduce_range": True, "activation_type": quantization.QuantType.QUInt8}
    quantization.quantize_static(
        exact.path, folder / "int8.onnx", reader, quantization.QuantFormat.QDQ, **settings
    )
    return Problem(folder / "int8.onnx", exact.feed, exact.alive // 4, tolerance=0.02)


def minilm(_: Path) -> Problem:
    from huggingface_hub import hf_hub_download

    count = 128
    tokens = np.random.default_rng(0).integers(1000, 30000, (1, count))
    feed = {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }
    # The scores of twelve heads, with the queries, keys and values, and the layer's input.
    alive = 4 * (12 * count * count + 4 * count * 384)
    try:
        path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    except OSError as problem:
        raise Missing("all-MiniLM-L6-v2 cannot be downloaded") from problem
    return Problem(path, feed, alive, sizes={"batch_size": 1, "sequence_length": count})


PROBLEMS: dict[str, Callable[[Path], Problem]] = {
    "resnet18": partial(classifier, convolutions.resnet18, 1000),
    "mobilenet_v2": partial(classifier, convolutions.mobilenet_v2, 1000),
    "ds_cnn": partial(classifier, convolutions.keyword_spotter, 12),
    "ds_cnn_int8": int8_keyword_spotter,
    "minilm": minilm,
}


def convert(problem: Problem, folder: Path) -> Path:
    return faber.onnx.convert(problem.path, folder, problem.sizes)


def build(tools: Tools, name: str) -> tuple[Problem, Any, Path, Path]:
    """With the loaded model, the exported library and its header."""
    problem = PROBLEMS[name](tools.folder(name))
    source = tools.export(convert(problem, tools.folder(name)), "--cpu", "native")
    library = compiled(*NATIVE_C, *SHARED, source, "-lm")
    return problem, faber.onnx.load(problem.path, problem.sizes), library, source.with_suffix(".h")


def exported(problem: Problem, library: Path, header: Path, like: Any) -> tuple[Callable[[], Any], int]:
    """A call of the library, and the bytes of its workspace."""
    room = int(re.findall(r"model_run_WORKSPACE (\d+)", header.read_text())[0])
    workspace: Any = np.zeros(room + 64, np.uint8)
    result = np.zeros_like(like)
    arrays = [workspace[-workspace.ctypes.data % 64 :], *problem.feed.values(), result]
    function = ctypes.CDLL(str(library)).model_run
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in arrays]

    def call() -> Any:
        if function(*pointers):
            raise Failure("an exported network gave an error")
        return result

    return call, room


def race(problem: Problem, model: Any, shared: Path, header: Path, rounds: int) -> convolutions.Timing:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(problem.path, options)
    inputs, [expected] = problem.feed.values(), session.run(None, problem.feed)
    library, room = exported(problem, shared, header, expected)
    calls = [lambda: session.run(None, problem.feed)[0], lambda: model.run(*inputs)[0], library]
    for call in calls:
        if not np.abs(call() - expected).max() <= problem.tolerance * np.abs(expected).max():
            raise Failure(f"a result of {problem.path.name} differs from ONNX Runtime's")
    count = 1 + int(SECONDS_A_TURN / quickest(calls[0], 2))
    best = [math.inf] * len(calls)
    for _ in range(rounds):
        best = [min(seconds, quickest(call, count)) for seconds, call in zip(best, calls)]
    speeds = {"loaded": best[0] / best[1], "exported": best[0] / best[2]}
    return convolutions.Timing(best[0], speeds, room / problem.alive)


def networks(tools: Tools) -> Entries:
    built = {name: build(tools, name) for name in tools.chosen(PROBLEMS)}
    yield BUILT
    faber.set_thread_count(1)
    timings = {name: race(*each, tools.rounds) for name, each in built.items()}
    yield from convolutions.table(timings)
    speeds = [timing.speeds["exported"] for timing in timings.values()]
    yield Headline("networks from ONNX, exported", "ONNX Runtime", speeds)
