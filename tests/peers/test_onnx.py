"""`faber.onnx`, against ONNX's node tests, ONNX Runtime and PyTorch."""

import ctypes
import io
import os
import random
import shutil
import subprocess
import sys
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper, parser
from onnxruntime import quantization
from PIL import Image
from safetensors.numpy import load_file

from harness import FABER, ROOT, execute

if not list(FABER.parent.glob("python/faber/_native*.so")):
    pytest.skip("run `make python` first", allow_module_level=True)
import onnx_nodes
from onnx_nodes import faber

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def model_of(text, opset=17, **constants):
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> graph {text}')
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(a), name) for name, a in constants.items()
    )
    return model


def exported(network, *inputs, **options):
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(network.eval(), tuple(map(torch.from_numpy, inputs)), file, dynamo=False, **options)
    return onnx.load_model_from_string(file.getvalue())


def peer(model, *inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {given.name: x for given, x in zip(session.get_inputs(), inputs)})


def agrees(model, *calls, atol=2e-5):
    imported = faber.onnx.load(model)
    for inputs in calls:
        results = zip(model.graph.output, imported.run(*inputs), peer(model, *inputs), strict=True)
        for output, found, wanted in results:
            assert_allclose(found, wanted, 1e-4, atol, err_msg=output.name, strict=True)
    return imported.source


def command(folder, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(FABER.parent / "python")}
    words = [sys.executable, "-m", "faber.onnx", *arguments]
    return subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def succeeds(folder, *words):
    done = execute(list(words), folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_share_of_the_node_tests():
    """tests/peers/onnx_nodes.py runs them all."""
    cases = onnx_nodes.published_cases(["resize", "pad", "quantizelinear", "gru", "convtranspose"])
    chosen = [
        case
        for i, case in enumerate(cases)
        if "asymmetric" in case.name or "antialias" in case.name or i % 5 == 0
    ]
    assert len(chosen) > 15
    assert [item for item in onnx_nodes.outcomes(chosen) if item[1][0] != "right"] == []


class Convolutional(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.conv1 = torch.nn.Conv2d(3, 8, 3, 2, 1, bias=False)
        self.bn1 = torch.nn.BatchNorm2d(8)
        self.depthwise = torch.nn.Conv2d(8, 8, 3, 1, 1, groups=8)
        self.bn2 = torch.nn.BatchNorm2d(8)
        self.fc = torch.nn.Linear(8, 5)
        for norm in (self.bn1, self.bn2):
            for tensor in (norm.running_mean, norm.running_var, norm.weight, norm.bias):
                torch.nn.init.uniform_(tensor, 0.5, 2)

    def forward(self, x):
        x = torch.nn.functional.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, 2, 1, ceil_mode=True)
        x = self.bn2(x + torch.nn.functional.relu6(self.depthwise(x)))
        return self.fc(x.mean((2, 3), keepdim=True).view(x.size(0), -1))


def convolutional(**axes):
    options = {"input_names": ["image"], "do_constant_folding": False}
    return exported(
        Convolutional(),
        normal(2, 3, 12, 12),
        dynamic_axes={"image": {axis: name for name, axis in axes.items()}},
        **options,
    )


def test_named_dimensions_are_size_parameters_and_batch_norm_is_folded():
    source = agrees(convolutional(batch=0, height=2), [normal(2, 3, 17, 12)])
    assert "fn run<size batch, size height>(tf32[batch, 3, height, 12] image) → tf32[batch, 5]" in source
    assert "bn1" not in source.split("fn apply")[0] and source.count("nn.batch_normalize") == 1
    assert "@ frozen\n    tf32[8] bn2_running_mean" in source


def test_a_transformer_with_its_shape_arithmetic():
    class Block(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.tokens, self.places = torch.nn.Embedding(20, 8), torch.nn.Embedding(16, 8)
            self.qkv, self.norm = torch.nn.Linear(8, 24), torch.nn.LayerNorm(8)

        def forward(self, tokens):
            batch, length = tokens.shape
            places = torch.arange(length)
            x = self.norm(self.tokens(tokens) + self.places(places).expand(batch, -1, -1))
            q, k, v = (part.reshape(batch, length, 2, -1).transpose(1, 2) for part in self.qkv(x).split(8, 2))
            scores = (q @ k.transpose(2, 3)).masked_fill(places[None] > places[:, None], -torch.inf)
            x = torch.nn.functional.gelu((scores.softmax(-1) @ v).transpose(1, 2).reshape(batch, length, -1))
            return x[:, -1] @ self.tokens.weight.T, x[:, 1:]

    tokens = RANDOM.integers(0, 20, (2, 5))
    axes = {"input_names": ["tokens"], "dynamic_axes": {"tokens": {0: "batch", 1: "length"}}}
    model = exported(Block(), tokens, opset_version=11, do_constant_folding=False, **axes)
    source = agrees(model, [tokens[:, :3]])
    assert "nn.normalize(" in source and ".gelu_erf()" in source and source.count("tf32[20, 8]") == 1


def test_what_pytorchs_default_exporter_notes():
    model = model_of(
        """(float[B, 3, 4] x, int64[B, 5, 1] at) => (float[] y, float[] z) {
            val_1 = MatMul(x, val_0)
            pow = Pow(val_1, two)
            mean = ReduceMean<axes = [-1]>(pow)
            add = Add(mean, epsilon)
            val_2 = Sqrt(add)
            rsqrt = Reciprocal(val_2)
            unit = Mul(val_1, rsqrt)
            scaled = Mul(unit, gain)
            y = Add(scaled, cos)
            z = GatherND<batch_dims = 1>(y, at)
        }""",
        val_0=normal(4, 4),
        two=np.float32(2),
        epsilon=np.float32(0.01),
        gain=normal(4),
        cos=normal(3, 4),
    )
    model.graph.node[0].metadata_props.add(
        key="pkg.torch.onnx.name_scopes", value="['', 'mlp', 'mlp.up', 'linear']"
    )
    model.graph.value_info.append(helper.make_tensor_value_info("gain", TensorProto.FLOAT, [4]))
    model.graph.value_info[0].metadata_props.add(
        key="pkg.torch.export.graph_signature.InputSpec.kind", value="PARAMETER"
    )
    x, places = normal(2, 3, 4), RANDOM.integers(-3, 3, (2, 5, 1))
    source = agrees(model, [x, places])
    assert "nn.rms_normalize(mlp_up, 0.01)" in source and "tf32[4, 4] mlp_up_weight" in source
    assert "@ frozen\n    tf32[3, 4] cos" in source and source.count("@ frozen") == 1
    places[0, 0] = 3  # which is no row of the next item
    with pytest.raises(faber.Error, match="index 3 is out of range"):
        faber.onnx.load(model).run(x, places)


def test_old_opsets():
    model = model_of(
        """(float[2, 3, 4, 5] x) => (float a, float b, float c, float d, float e, float f, float g, float h) {
            a = Softmax(x)
            b = Clip<min = -0.5>(x)
            c = Slice<starts = [1, -3], ends = [100, -1], axes = [1, 3]>(x)
            d = Pad<pads = [0, 0, 1, 2, 0, 0, 2, 1], value = 3.0>(x)
            e, f = Split<axis = 2, split = [1, 3]>(x)
            g = Upsample<mode = "linear", scales = [1.0, 1.0, 2.0, 1.5]>(x)
            sums = ReduceSum<axes = [1], keepdims = 0>(x)
            h = Unsqueeze<axes = [0, 2]>(sums)
        }""",
        opset=7,
    )
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    agrees(model, [normal(2, 3, 4, 5)])
    shrinking = model_of("(float[4, 7] x) => (float[] y) { y = Resize(x, s) }", 10, s=np.float32([1.5, 0.6]))
    agrees(shrinking, [normal(4, 7)])


def test_settings_that_the_node_tests_leave_out():
    model = model_of(
        """(float[N, 4, 5, 6] x, float[5, 3, 4] s, int32[3] lengths) =>
           (float[] a, float[] b, float[] c, float[] d, float[] e, float[] f, float[] g, float[] h, float[] i) {
            volume = Unsqueeze(x, one)
            a = Conv<strides = [2, 1, 2], pads = [1, 0, 1, 0, 1, 1], dilations = [1, 2, 1]>(volume, w3)
            b = Conv<group = 2, auto_pad = "SAME_LOWER", strides = [2, 2]>(x, w2)
            c, d, e = LSTM<hidden_size = 2, direction = "bidirectional", clip = 0.7>(s, wl, rl, bl, lengths)
            f, g = GRU<hidden_size = 2, direction = "reverse", linear_before_reset = 1>(s, wg, rg)
            h = Slice(x, starts, ends, axes, steps)
            i = ConvTranspose<strides = [2, 1, 2], pads = [1, 0, 1, 0, 1, 1], output_padding = [1, 0, 0]>(volume, wt)
        }""",
        one=[1],
        w3=normal(2, 1, 2, 2, 3),
        wt=normal(1, 2, 2, 2, 3),
        w2=normal(6, 2, 2, 3),
        wl=normal(2, 8, 4),
        rl=normal(2, 8, 2),
        bl=normal(2, 16),
        wg=normal(1, 6, 4),
        rg=normal(1, 6, 2),
        starts=[-1, 4],
        ends=[-(2**63), 0],
        axes=[0, 3],
        steps=[-1, -3],
    )
    agrees(model, [normal(2, 4, 5, 6), normal(5, 3, 4), np.array([5, 2, 3], np.int32)])


@pytest.mark.parametrize("kind, per_channel", [("QInt8", True), ("QUInt8", False)])
def test_quantised_layers_sum_integers(tmp_path, kind, per_channel):
    layers = [torch.nn.Conv2d(3, 8, 3, 1, 1), torch.nn.ReLU(), torch.nn.MaxPool2d(2)]
    layers += [torch.nn.Conv2d(8, 8, 3, 1, 1, groups=8), torch.nn.Flatten(), torch.nn.Linear(128, 6)]
    x = normal(2, 3, 8, 8)
    onnx.save(exported(torch.nn.Sequential(*layers), x, input_names=["x"]), tmp_path / "f32.onnx")
    feeds = iter([{"x": x}])
    reader = type("Reader", (), {"get_next": lambda _: next(feeds, None)})()
    types = dict.fromkeys(("activation_type", "weight_type"), quantization.QuantType[kind])
    quantization.quantize_static(
        tmp_path / "f32.onnx", tmp_path / "int8.onnx", reader, per_channel=per_channel, **types
    )
    model = onnx.load(tmp_path / "int8.onnx")
    step = np.ptp(peer(model, x)[0]) / 255
    source = agrees(model, [x], atol=1.5 * step)
    assert "ti8[8, 3, 3, 3]" in source and "ti8[6, 128]" in source
    assert source.count("↦ tf32") == 4  # the sums of three layers, and the result


def test_the_command_writes_a_model_that_exports_and_trains(tmp_path):
    model, x = convolutional(batch=0), normal(2, 3, 12, 12)
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, location="net.data", size_threshold=0)
    done = command(tmp_path, "net.onnx", "-o", "a folder/net", "--size", "batch=2")
    assert (done.returncode, done.stderr) == (0, "")
    folder = tmp_path / "a folder" / "net"
    assert load_file(folder / "model.safetensors")["fc.weight"].shape == (5, 8)
    succeeds(tmp_path, FABER, "build", "--lib", folder / "model.fab", "-o", "c")
    succeeds(tmp_path, "cc", "-std=c99", "-shared", "-fPIC", "c/model.c", "-o", "model.so", "-lm")
    scores = np.zeros((2, 5), np.float32)
    pointers = (array.ctypes.data_as(ctypes.c_void_p) for array in (np.zeros(1 << 18), x, scores))
    assert ctypes.CDLL(str(tmp_path / "model.so")).model_run(*pointers) == 0
    assert_allclose(scores, Convolutional().eval()(torch.from_numpy(x)).detach(), 1e-4, 1e-5)

    tuning = """
        import from "./model" Model
        import from "std:io" io

        fn total(Model model, tf32[2, 3, 12, 12] x) → f32 { return model.apply(x).sum() }

        @ public
        fn slopes(tf32[2, 3, 12, 12] x) → Model {
            const Model model ← io.load(io.beside("model.safetensors"))
            return total(model, x)∇[model][1]
        }
    """
    slopes, network = faber.compile(tuning, str(folder / "tune.fab")).slopes(x), Convolutional().eval()
    network(torch.from_numpy(x)).sum().backward()
    assert_allclose(slopes["depthwise_weight"], network.depthwise.weight.grad, 1e-4, 1e-5)
    assert not slopes["bn2_running_mean"].any()


def test_an_import_replaces_only_what_an_import_left(tmp_path):
    model = model_of("(float[2] x) => (float[2] y) { y = Mul(x, w) }", w=normal(2))
    faber.onnx.convert(model, tmp_path)
    source = faber.onnx.convert(model, tmp_path)
    source.write_text(edited := source.read_text() + "# mine\n")
    with pytest.raises(faber.Error, match="--force"):
        faber.onnx.convert(model, tmp_path)
    assert source.read_text() == edited
    assert "mine" not in faber.onnx.convert(model, tmp_path, force=True).read_text()
    assert sorted(os.listdir(tmp_path)) == ["model.fab", "model.safetensors"]


def test_any_names_stay_names():
    names = [
        'a" }\npanic "x',
        "a b",
        "a_b",
        "fn",
        "self",
        "nn",
        "tf32",
        "7",
        "权重",
        "§{",
        "x" * 9000,
        "not",
        "run",
    ]
    names += ["__metadata__", "a.b", "true", "round_even", "é", "e\u0301", "_", "si", "sum", "a_b_2"]
    nodes, weights, last = [], [], "input:0 # "
    for name in names:
        weights.append(numpy_helper.from_array(normal(2), name))
        nodes.append(helper.make_node("Add", [last, name], [last := f"{name}/"], name=name))
    described = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, ["2 * n)", 2])
        for n in ["input:0 # ", *(node.output[0] for node in nodes)]
    ]
    graph = helper.make_graph(
        nodes, 'a\npanic "x"', described[:1], described[1:], weights, doc_string="\npanic 1"
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    assert 'panic "' not in agrees(model, [normal(3, 2)])


def test_dimensions_that_must_be_equal_become_one():
    model = model_of("(float[a, 2] x, float[b, c] y) => (float[a, 2] z) { z = Add(x, y) }")
    imported = faber.onnx.load(model)
    assert_array_equal(
        imported.run(np.ones((3, 2), np.float32), np.ones((3, 2), np.float32))[0], np.full((3, 2), 2)
    )
    with pytest.raises(faber.ShapeError):
        imported.run(normal(3, 2), normal(4, 2))
    with pytest.raises(faber.TypeMismatchError, match="takes 2 inputs"):
        imported.run(normal(3, 2))


def test_a_negative_size_is_not_rounded_the_wrong_way():
    text = "(float[L] x) => (int64 y) { size = Size(x) less = Sub(size, five) y = Div(less, two) }"
    imported = faber.onnx.load(model_of(text, five=5, two=2))
    assert imported.run(normal(8)) == [1]
    with pytest.raises(faber.Error, match="divides is negative"):
        imported.run(normal(2))


@pytest.mark.parametrize(
    "graph, words",
    [
        (
            "(float[2, 2] x) => (float y) { a = Det(x) b = Hardmax(x) c = my.Own(b) y = Add(a, c) }",
            "`Det`, `Hardmax`, `my.Own`",
        ),
        (
            "(float[4] x, int64[2] s) => (float y) { y = Reshape(x, s) }",
            "Reshape node `y`.*must follow from constants",
        ),
        ("(float[4] x, float[3] z) => (float y) { y = Add(x, z) }", "they are 4 and 3"),
        ("(float[4] x, double[4] z) => (float y) { y = Add(x, z) }", "FLOAT and DOUBLE"),
        ("(float[4] x) => (float y) { y = Add(x, z) }", "nothing defines `z`"),
        ("(float[4] x) => (float y) { y = Relu(z) z = Relu(y) }", "cycle"),
        ("(float[4] x) => (float y) { y = Relu<alpha = 1.0>(x) }", "not valid.*alpha"),
        ("(float[4] x) => (float y) { y = Softmax<axis = 3>(x) }", "no axis 3"),
        (
            """(float[1, 1, L] x, float[1, 1, 2] w) => (float y) {
                y = Conv<auto_pad = "SAME_UPPER", strides = [3]>(x, w)
            }""",
            "a stride beyond its window.*--size",
        ),
        ("(string[4] x) => (string y) { y = Identity(x) }", "input `x`.*STRING"),
    ],
)
def test_a_model_that_cannot_be_taken_says_why(graph, words):
    with pytest.raises(faber.Error, match=words):
        faber.onnx.load(model_of(graph))


def test_external_data_stays_in_the_models_folder(tmp_path):
    (tmp_path / "net").mkdir()
    (tmp_path / "outside").write_bytes(bytes(8))
    (tmp_path / "net" / "short").write_bytes(bytes(3))
    (tmp_path / "net" / "link").symlink_to(tmp_path / "outside")
    for location in ("../outside", str(tmp_path / "outside"), "link", "absent", "short"):
        model = model_of("(float[2] x) => (float[2] y) { y = Mul(x, w) }", w=normal(2))
        onnx.external_data_helper.set_external_data(model.graph.initializer[0], location)
        model.graph.initializer[0].ClearField("raw_data")
        (tmp_path / "net" / "net.onnx").write_bytes(model.SerializeToString())
        with pytest.raises(
            faber.Error, match="damaged" if location == "short" else "inside the model's folder"
        ):
            faber.onnx.load(tmp_path / "net" / "net.onnx")
    with pytest.raises(faber.Error, match="pass the model's path"):
        faber.onnx.load(model)


def test_a_damaged_file_is_an_error(tmp_path):
    whole, path = convolutional(batch=0).SerializeToString(), tmp_path / "net.onnx"
    for data in (b"", whole[:-9], whole[:1000], b"version https://git-lfs.github.com/spec/v1\n"):
        path.write_bytes(data)
        with pytest.raises(faber.Error, match=r"net\.onnx: it is (damaged|not an ONNX model)"):
            faber.onnx.load(path)
    done = command(tmp_path, "net.onnx", "-o", "out")
    assert (
        done.returncode == 1
        and done.stderr.startswith("error: cannot import net.onnx")
        and not (tmp_path / "out").exists()
    )
    chance, refused = random.Random(0), 0
    for _ in range(int(os.environ.get("ONNX_DAMAGES", 20))):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data)
        try:
            faber.onnx.convert(path, tmp_path / "out")
        except faber.Error:
            refused += 1
    assert refused > 3


def test_the_example_classifies_the_middle_of_a_jpeg(tmp_path):
    """In place of ResNet-18, a network whose scores are the means of the three channels."""
    model = parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        net (float[1, 3, 224, 224] x) => (float[1, 3] scores) <float[3, 3] weight = {1, 0, 0, 0, 1, 0, 0, 0, 1}> {
            means = ReduceMean<axes = [2, 3], keepdims = 0>(x)
            scores = MatMul(means, weight)
        }""")
    faber.onnx.convert(model, tmp_path)
    shutil.copy(ROOT / "examples/resnet/main.fab", tmp_path)
    (tmp_path / "labels.json").write_text('{"id2label": {"0": "red", "1": "green", "2": "blue"}}')
    picture = Image.new("RGB", (192, 64), "red")
    picture.paste((40, 180, 120), (64, 0, 128, 64))
    picture.save(tmp_path / "a.jpg", quality=95, subsampling=0)
    result = execute([FABER, "run", "main.fab", "--", "labels.json", "a.jpg"], tmp_path)
    assert result.stdout.split()[1::2] == ["green", "blue", "red"], result.stderr
    scores = np.exp((np.array([180, 120, 40]) / 255 - [0.456, 0.406, 0.485]) / [0.224, 0.225, 0.229])
    assert_allclose(np.array(result.stdout.split()[::2], float), scores / scores.sum(), atol=0.01)
