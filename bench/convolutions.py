"""The convolutions of three networks beside ONNX Runtime.

Each network is its whole stack of convolutions, with batch norm folded in and no classifier, on one image and one
thread. Faber takes the weights as arguments, both in a program and exported at -O2 -march=native.
"""

import ctypes
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file

from bench.builds import NATIVE_C, SHARED, compiled, written
from bench.processes import Failure, output_of
from bench.tables import BUILT, Entries, Row, duration, last_row, mean_speed, ratio
from bench.tools import Tools, quickest

TARGETS = {"built": 1.1, "loaded": 0.9, "exported": 0.9}
MAIN = """
main args argv {{
    const Inputs given ← io.load(argv[0] + "/inputs.safetensors")
    var f64 quickest ← 1e9
    var _ x ← given.x
    var {result} y ← vacua
    for range 0‥(argv[1] ↦ int) const i {{
        x[0, 0, 0, 0] ← given.x[0, 0, 0, 0] + 0.0 * y[0, 0, 0, 0]
        const f64 start ← time.now()
        y ← run(x, {weights})
        quickest ← quickest.minimum(time.now() - start)
    }}
    print quickest
    io.save(argv[0] + "/y.npy", y)
}}
"""


@dataclass
class Value:
    name: str
    shape: tuple[int, ...]


@dataclass
class Timing:
    theirs: float  # ONNX Runtime's seconds
    speeds: dict[str, float]  # by the form of ours
    workspace: float  # over the activations that are alive together


def type_of(shape: tuple[int, ...]) -> str:
    return f"tf32{list(shape)}"


class Network:
    """Layers, written down both as Faber and as an ONNX graph."""

    def __init__(self, *shape: int) -> None:
        self.random = np.random.default_rng(0)
        self.arrays = {"x": self.random.standard_normal(shape, np.float32)}
        self.last = Value("x", shape)
        self.lines: list[str] = []
        self.nodes: list[Any] = []
        self.multiplies = 0
        self.alive = 0  # the most bytes that one layer reads and writes

    def add_node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def finish(self, formula: str, name: str, shape: tuple[int, ...], *read: Value) -> None:
        self.lines.append(f"const _ {name} ← {formula}")
        self.last = Value(name, shape)
        self.alive = max(self.alive, 4 * sum(math.prod(value.shape) for value in (*read, self.last)))

    def convolve(
        self,
        outputs: int,
        taps: tuple[int, int],
        stride: int = 1,
        groups: int = 1,
        activation: str = "relu",
        residual: Value | None = None,
    ) -> None:
        x, w, b = self.last, f"w{len(self.lines)}", f"b{len(self.lines)}"
        depth = x.shape[1] // groups * math.prod(taps)
        self.arrays[w] = (
            self.random.standard_normal((outputs, x.shape[1] // groups, *taps), np.float32) * depth**-0.5
        )
        self.arrays[b] = self.random.standard_normal(outputs, np.float32)
        leading, trailing = [(k - 1) // 2 for k in taps], [k // 2 for k in taps]
        formula = f"nn.convolve_axes({x.name}, {w}, {[stride] * 2}, {leading}, {trailing}, [1, 1])"
        formula += f" + {b}.reshape([{outputs}, 1, 1])"
        name = self.add_node(
            "Conv", x.name, w, b, strides=[stride] * 2, pads=leading + trailing, group=groups
        )
        if residual:
            formula, name = f"{formula} + {residual.name}", self.add_node("Add", name, residual.name)
        if activation:
            formula = f"({formula}).{activation}()"
            name = (
                self.add_node("Relu", name)
                if activation == "relu"
                else self.add_node("Clip", name, "zero", "six")
            )
        shape = (1, outputs, *(-(-size // stride) for size in x.shape[2:]))
        self.multiplies += math.prod(shape) * depth
        self.finish(formula, name, shape, x)

    def pool(self) -> None:
        x = self.last
        name = self.add_node("MaxPool", x.name, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        self.finish(
            f"nn.max_pool<3, 2, 1>({x.name})", name, (*x.shape[:2], x.shape[2] // 2, x.shape[3] // 2), x
        )

    def source(self) -> str:
        fields = [f"{type_of(array.shape)} {name}" for name, array in self.arrays.items()]
        result = type_of(self.last.shape)
        lines = [f'import from "std:{name}" {name}' for name in ("io", "nn", "time")]
        lines += ["class Inputs {", *fields, "}", "@ public", f"fn run({', '.join(fields)}) → {result} {{"]
        lines += [*self.lines, f"return {self.last.name}", "}"]
        weights = ", ".join(f"given.{name}" for name in self.arrays if name != "x")
        return "\n".join(lines) + MAIN.format(result=result, weights=weights)

    def session(self) -> Any:
        constants = {**self.arrays, "zero": np.array(0, np.float32), "six": np.array(6, np.float32)}
        graph = helper.make_graph(
            self.nodes,
            "network",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, constants.pop("x").shape)],
            [helper.make_tensor_value_info(self.last.name, TensorProto.FLOAT, self.last.shape)],
            [numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return onnxruntime.InferenceSession(model.SerializeToString(), options)


def resnet18() -> Network:
    net = Network(1, 3, 224, 224)
    net.convolve(64, (7, 7), 2)
    net.pool()
    for channels, stride in [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)]:
        start = net.last
        if stride > 1:
            net.convolve(channels, (1, 1), stride, activation="")
        shortcut, net.last = net.last, start
        net.convolve(channels, (3, 3), stride)
        net.convolve(channels, (3, 3), residual=shortcut)
    return net


def mobilenet_v2() -> Network:
    net = Network(1, 3, 224, 224)
    net.convolve(32, (3, 3), 2, activation="relu6")
    stages = [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]
    for expansion, channels, repeats, stride in stages:
        for i in range(repeats):
            start, wide = net.last, expansion * net.last.shape[1]
            if expansion > 1:
                net.convolve(wide, (1, 1), activation="relu6")
            net.convolve(wide, (3, 3), 1 if i else stride, wide, "relu6")
            net.convolve(channels, (1, 1), activation="", residual=start if i else None)
    net.convolve(1280, (1, 1), activation="relu6")
    return net


def keyword_spotter() -> Network:
    net = Network(1, 1, 49, 10)
    net.convolve(64, (10, 4), 2)
    for _ in range(4):
        net.convolve(64, (3, 3), groups=64)
        net.convolve(64, (1, 1))
    return net


NETWORKS = {"resnet18": resnet18, "mobilenet_v2": mobilenet_v2, "ds_cnn": keyword_spotter}


def build(tools: Tools, name: str, net: Network) -> tuple[Path, Path]:
    """The program, and the exported library."""
    source = written(tools.folder(name) / "network.fab", net.source())
    save_file(net.arrays, source.with_name("inputs.safetensors"))
    return tools.build(source), compiled(*NATIVE_C, *SHARED, tools.export(source, "--cpu", "native"), "-lm")


def race(net: Network, executable: Path, shared: Path, rounds: int) -> Timing:
    folder = executable.parent
    room = int(re.findall(r"network_run_WORKSPACE (\d+)", (folder / "network.h").read_text())[0])
    workspace: Any = np.zeros(room + 64, np.uint8)
    y: Any = np.zeros(net.last.shape, np.float32)
    aligned = workspace[-workspace.ctypes.data % 64 :]
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (aligned, *net.arrays.values(), y)]
    exported, session = ctypes.CDLL(str(shared)).network_run, net.session()
    feed, count = {"x": net.arrays["x"]}, 3 + 500_000_000 // net.multiplies
    theirs = program = library = math.inf
    for _ in range(2 * rounds):
        theirs = min(theirs, quickest(lambda: session.run(None, feed), count))
        program = min(program, float(output_of(executable, folder, str(count))))
        library = min(library, quickest(lambda: exported(*pointers), count))
    expected = session.run(None, feed)[0]
    for found in (y, np.load(folder / "y.npy")):
        if not np.abs(found - expected).max() < 1e-4 * np.abs(expected).max():
            raise Failure("a result differs from ONNX Runtime's")
    return Timing(theirs, {"built": theirs / program, "exported": theirs / library}, room / net.alive)


def table(timings: dict[str, Timing]) -> Entries:
    for name, timing in timings.items():
        row: Row = {
            "network": f"`{name}`",
            "ONNX Runtime": duration(timing.theirs),
            **{form: ratio(speed) for form, speed in timing.speeds.items()},
            "workspace": ratio(timing.workspace, most=1.5),
        }
        yield row
    means = {
        form: mean_speed((each.speeds[form] for each in timings.values()), TARGETS[form])
        for form in timing.speeds
    }
    yield last_row(row, "geometric mean", means)


def stacks(tools: Tools) -> Entries:
    networks = {name: NETWORKS[name]() for name in tools.chosen(NETWORKS)}
    built = {name: build(tools, name, net) for name, net in networks.items()}
    yield BUILT
    yield from table({name: race(net, *built[name], tools.rounds) for name, net in networks.items()})
