"""Trains the network of mlp.fab to tell three spiral arms apart."""

from pathlib import Path

import numpy

import faber

model = faber.load(Path(__file__).with_name("mlp.fab"))

random = numpy.random.default_rng(0)
labels = random.integers(0, 3, 600)
radius = random.uniform(0.1, 1.0, 600)
angle = 2 * numpy.pi * labels / 3 + 3 * radius + random.normal(0, 0.1, 600)
points = numpy.stack([radius * numpy.cos(angle), radius * numpy.sin(angle)], axis=1).astype(numpy.float32)

net = {
    "w0": random.standard_normal((2, 64), numpy.float32),
    "b0": numpy.zeros(64, numpy.float32),
    "w1": random.standard_normal((64, 3), numpy.float32) / 8,
    "b1": numpy.zeros(3, numpy.float32),
}
for _ in range(1000):
    loss, net = model.step(net, points, labels, rate=0.5)
accuracy = (model.logits(net, points).argmax(axis=1) == labels).mean()
print(f"loss {loss:.4f} accuracy {accuracy:.3f}")
