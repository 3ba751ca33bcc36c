"""The training examples, on generated data and, where it is installed, on Fashion-MNIST."""

import json
import re
import struct
import unittest
from pathlib import Path

from harness import ROOT, SANITIZED, FaberTest

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
TRAINER = ROOT / "examples/fashion_mnist.fab"
FIRST_NETWORK = Path(__file__).with_name("first_network.fab")
SLOW = unittest.skipIf(SANITIZED, "ten epochs are slow under the sanitizers")
SHAPES = {"w0": [784, 128], "b0": [128], "w1": [128, 10], "b1": [10]}


def shapes_in(path):
    data = path.read_bytes()
    header = json.loads(data[8 : 8 + struct.unpack("<Q", data[:8])[0]])
    return {name: entry["shape"] for name, entry in header.items() if name != "__metadata__"}


def epochs_in(output):
    return [tuple(map(float, row)) for row in re.findall(r"loss (\S+) +test accuracy (\S+)% +\S+ s", output)]


class TrainingTest(FaberTest):
    def generate(self):
        self.succeeds(self.faber("run", ROOT / "examples/synthetic_digits.fab", "--", "."))

    @SLOW
    def test_learns_generated_digits_with_the_same_bits_at_any_thread_count(self):
        self.generate()
        for threads in ("1", "2", "7"):
            output = self.faber("run", "--threads", threads, TRAINER, "--", ".", f"{threads}.safetensors")
            epochs = epochs_in(self.succeeds(output))
            self.assertEqual(len(epochs), 10)
            self.assertLess(epochs[-1][0], epochs[0][0] / 4)
            self.assertGreater(epochs[-1][1], 90)
        self.assertEqual(shapes_in(self.folder / "1.safetensors"), SHAPES)
        self.assertEqual(len({path.read_bytes() for path in self.folder.glob("*.safetensors")}), 1)

    @unittest.skipUnless(FASHION_MNIST.is_dir(), "dataset-fashion-mnist is not installed")
    @SLOW
    def test_reaches_85_percent_on_fashion_mnist(self):
        epochs = epochs_in(self.succeeds(self.faber("run", TRAINER, "--", FASHION_MNIST, "net.safetensors")))
        self.assertGreaterEqual(epochs[-1][1], 85)

    @SLOW
    def test_plots_its_loss(self):
        self.generate()
        self.succeeds(self.faber("run", TRAINER, "--", ".", "net.safetensors", "loss.svg"))
        self.assertIn(">mean of each epoch<", (self.folder / "loss.svg").read_text())

    def test_the_first_network_runs(self):
        self.generate()
        hits = self.succeeds(self.faber("run", FIRST_NETWORK, "--", "train-images.npy", "train-labels.npy"))
        self.assertGreater(int(hits), 2000)  # chance is 600 of the 6000
        self.assertEqual(shapes_in(self.folder / "net.safetensors"), SHAPES)

    def test_bad_data_is_an_error_that_names_it(self):
        self.fails(self.faber("run", TRAINER), "fashion_mnist.fab:", "data folder")
        arguments = ("run", TRAINER, "--", ".", "net.safetensors")
        self.fails(self.faber(*arguments), "pictures.fab:", "train-images-idx3-ubyte.gz")
        self.generate()
        labels = self.folder / "train-labels.npy"
        whole = labels.read_bytes()
        labels.write_bytes(whole[:-1])
        self.fails(self.faber(*arguments), "train-labels.npy")
        labels.write_bytes(whole[:-1] + bytes([77]))
        self.fails(self.faber(*arguments), "fashion_mnist.fab:", "77")
        self.assertFalse((self.folder / "net.safetensors").exists())
