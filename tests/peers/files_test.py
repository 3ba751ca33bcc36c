"""Files go both ways between faber and NumPy, PyTorch and the safetensors package."""

import gzip

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch

from harness import FaberTest

ELEMENTS = {
    "bool": "?",
    **{f"{kind}{bits}": f"{kind}{bits // 8}" for kind in "iu" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"f{bits // 8}" for bits in (16, 32, 64)},
}

# Loads a value from each odd argument, and saves it under the next.
COPY = """
import from "std:io" io
{declarations}
main args argv {{
    for range 0‥argv.length() step 2 const i {{
        io.save(argv[i + 1], io.load<{kind}>(argv[i]))
    }}
}}
"""


def random_array(code, shape):
    size = int(np.prod(shape)) * np.dtype(code).itemsize
    noise = np.random.default_rng(0).integers(0, 2 if code == "?" else 256, size, dtype=np.uint8)
    return noise.view(code).reshape(shape)


class FilesTest(FaberTest):
    def copy(self, kind, *paths, declarations=""):
        program = self.write("copy.fab", COPY.format(kind=kind, declarations=declarations))
        self.succeeds(self.faber("run", program, "--", *paths))

    def assert_same(self, found, expected):
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
        self.assertEqual(found.tobytes(), expected.tobytes())

    def test_every_element_type_keeps_its_bits(self):
        arrays = {f"of_{name}": random_array(code, (3, 5)) for name, code in ELEMENTS.items()}
        arrays |= {"scalar": np.array(2.5), "nothing": np.zeros((0, 3), np.float32)}
        fields = "".join(f"tensor<{name}, [_, 5]> of_{name}\n" for name in ELEMENTS)
        extra = {"ignored": np.zeros(2, np.complex64), "objects": np.array([None])}
        np.savez(self.folder / "stored.npz", **arrays, **extra)
        np.savez_compressed(self.folder / "deflated.npz", **arrays)
        safetensors.numpy.save_file(arrays, self.folder / "in.safetensors", metadata={"format": "np"})
        paths = ["stored.npz", "a.safetensors", "deflated.npz", "b.npz", "in.safetensors", "c.npz"]
        self.copy("All", *paths, declarations=f"class All {{\n{fields}f64 scalar\ntf32[_, 3] nothing\n}}")
        loaded = [safetensors.numpy.load_file(self.folder / "a.safetensors")]
        for name in ("b.npz", "c.npz"):
            with np.load(self.folder / name) as archive:
                loaded.append(dict(archive))
        for found in loaded:
            self.assertEqual(found.keys(), arrays.keys())
            for name, array in arrays.items():
                self.assert_same(found[name], array)

    def test_npy_layouts(self):
        array = np.arange(24000, dtype=np.float32).reshape(20, 30, 40)
        forms = [array, np.asfortranarray(array), array.astype(">f4"), np.asfortranarray(array.astype(">i8"))]
        paths = []
        for i, form in enumerate(forms):
            with (gzip.open if i % 2 else open)(self.folder / f"in{i}", "wb") as file:
                np.lib.format.write_array(file, form, version=(i % 3 + 1, 0))
            paths += [f"in{i}", f"out{i}.npy"]
        self.copy("tf32[_, _, 40]", *paths)
        for path in paths[1::2]:
            self.assert_same(np.load(self.folder / path), array)

    def test_csv_keeps_every_finite_double(self):
        array = np.nan_to_num(random_array("f8", (500, 4)))
        np.savetxt(self.folder / "in.csv", array, delimiter=",", header="a,b,c,d")
        self.copy("tf64[_, 4]", "in.csv", "out.csv", "out.csv", "out.npy")
        self.assert_same(np.loadtxt(self.folder / "out.csv", delimiter=","), array)
        self.assert_same(np.load(self.folder / "out.npy"), array)

    def test_every_float_of_eight_bits(self):
        every_byte = torch.arange(256, dtype=torch.uint8)
        for kind in (torch.float8_e4m3fn, torch.float8_e5m2):
            safetensors.torch.save_file({"w": every_byte.view(kind)}, self.folder / "in.safetensors")
            self.copy("tf32[256]", "in.safetensors", "out.npy")
            np.testing.assert_array_equal(np.load(self.folder / "out.npy"), every_byte.view(kind).float())

    def test_tied_weights(self):
        model = torch.nn.ModuleDict({name: torch.nn.Embedding(3, 2) for name in ("embed", "head")})
        model["head"].weight = model["embed"].weight
        safetensors.torch.save_model(model, str(self.folder / "in.safetensors"))
        declarations = "class Table { tf32[3, 2] weight }\nclass Model { Table embed Table head }"
        self.copy("Model", "in.safetensors", "out.npz", declarations=declarations)
        with np.load(self.folder / "out.npz") as archive:
            for name, weight in model.state_dict().items():
                self.assert_same(archive[name], weight.numpy())

    def test_a_state_dict_with_text_beside_it(self):
        model = torch.nn.ModuleDict({"blocks": torch.nn.ModuleList(torch.nn.Linear(3, 2) for _ in range(12))})
        weights = model.to(torch.bfloat16).state_dict()
        safetensors.torch.save_file(weights, self.folder / "in.safetensors", metadata={"title": "数据"})
        declarations = """
            class Layer { tensor<bf16, [2, 3]> weight tf32[2] bias }
            class Model { list<Layer> blocks string title }
        """
        self.copy(
            "Model",
            "in.safetensors",
            "out.safetensors",
            "in.safetensors",
            "out.npz",
            declarations=declarations,
        )
        found = safetensors.torch.load_file(self.folder / "out.safetensors")
        self.assertEqual(found.keys(), weights.keys())
        with np.load(self.folder / "out.npz") as archive:
            self.assertEqual(str(archive["title"]), "数据")
            for name, weight in weights.items():
                self.assertTrue(torch.equal(found[name].float(), weight.float()))
                self.assert_same(archive[name], weight.float().numpy())
        with safetensors.safe_open(self.folder / "out.safetensors", "pt") as file:
            self.assertEqual(file.metadata(), {"title": "数据"})
