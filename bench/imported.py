"""python -m bench.imported [--rounds N] [NETWORK ...]: ONNX models, imported, beside ONNX Runtime on one thread.

Each runs through `faber.onnx.load`, and exported with its weights at -O2 -march=native. The convolutional networks
have random weights. MiniLM is all-MiniLM-L6-v2, from Hugging Face, with its sizes fixed at 128 tokens.
"""

import ctypes
import logging
import math
import os
import re
import shlex
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from bench import convolutions
from bench.tools import Failure, compiler, networks_and_rounds, output_of

sys.path.insert(0, str(compiler().parent / "python"))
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
    path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    return Problem(path, feed, alive, sizes={"batch_size": 1, "sequence_length": count})


PROBLEMS: dict[str, Callable[[Path], Problem]] = {
    "resnet18": partial(classifier, convolutions.resnet18, 1000),
    "mobilenet_v2": partial(classifier, convolutions.mobilenet_v2, 1000),
    "ds_cnn": partial(classifier, convolutions.keyword_spotter, 12),
    "ds_cnn_int8": int8_keyword_spotter,
    "minilm": minilm,
}


def build_library(problem: Problem, folder: Path) -> None:
    source = faber.onnx.convert(problem.path, folder, problem.sizes)
    output_of(compiler(), "build", "--lib", "--cpu", "native", source, "-o", folder)
    command = [*shlex.split(os.environ.get("CC", "cc")), "-O2", "-march=native", "-fPIC", "-shared"]
    output_of(*command, folder / "model.c", "-o", folder / "model.so", "-lm")


def exported(problem: Problem, folder: Path, like: Any) -> tuple[Callable[[], Any], int]:
    """A call of the library, and the bytes of its workspace."""
    room = int(re.findall(r"model_run_WORKSPACE (\d+)", (folder / "model.h").read_text())[0])
    workspace: Any = np.zeros(room + 64, np.uint8)
    result = np.zeros_like(like)
    arrays = [workspace[-workspace.ctypes.data % 64 :], *problem.feed.values(), result]
    function = ctypes.CDLL(str(folder / "model.so")).model_run
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in arrays]

    def call() -> Any:
        if function(*pointers):
            raise Failure("an exported network gave an error")
        return result

    return call, room


def race(problem: Problem, folder: Path, rounds: int) -> tuple[float, float, float, float]:
    """ONNX Runtime's seconds, the speeds of the imported and the exported network over its own, and the workspace."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session, model = (
        onnxruntime.InferenceSession(problem.path, options),
        faber.onnx.load(problem.path, problem.sizes),
    )
    inputs, [expected] = problem.feed.values(), session.run(None, problem.feed)
    library, room = exported(problem, folder, expected)
    calls = [lambda: session.run(None, problem.feed)[0], lambda: model.run(*inputs)[0], library]
    for call in calls:
        if not np.abs(call() - expected).max() <= problem.tolerance * np.abs(expected).max():
            raise Failure(f"a result of {problem.path.name} differs from ONNX Runtime's")
    count = 1 + int(SECONDS_A_TURN / convolutions.quickest(calls[0], 2))
    best = [math.inf] * len(calls)
    for _ in range(rounds):
        best = [min(seconds, convolutions.quickest(call, count)) for seconds, call in zip(best, calls)]
    return best[0], best[0] / best[1], best[0] / best[2], room / problem.alive


def run(arguments: Sequence[str]) -> list[str]:
    names, rounds = networks_and_rounds("bench.imported", __doc__, PROBLEMS, 3, arguments)
    faber.set_thread_count(1)
    print("| network | ONNX Runtime | imported | exported | workspace, over the activations alive together |")
    print("| --- | --- | --- | --- | --- |")
    failures, speeds = [], []
    for name in names:
        with tempfile.TemporaryDirectory(prefix="faber-bench-") as scratch:
            try:
                problem = PROBLEMS[name](Path(scratch))
                build_library(problem, Path(scratch))
                seconds, *ratios = race(problem, Path(scratch), rounds)
            except Failure as failure:
                failures.append(f"{name}: {failure}")
                continue
        speeds.append(ratios[:2])
        print(f"| {name} | {seconds * 1e3:.3f} ms | {' | '.join(f'{ratio:.2f}×' for ratio in ratios)} |")
    means = [f"{statistics.geometric_mean(column):.2f}×" for column in zip(*speeds)]
    print(f"| geometric mean | | {' | '.join(means)} | |")
    return failures


if __name__ == "__main__":
    sys.exit("\n".join(run(sys.argv[1:])) or 0)
