"""python first_step.py JAX|PyTorch FOLDER: a peer's first MLP step in a fresh process, importing nothing else."""

import sys
from typing import Any

from safetensors.numpy import load_file


def in_jax(net: Any, x: Any, y: Any) -> None:
    import jax

    def loss(net: Any, x: Any, y: Any) -> Any:
        logits = jax.nn.relu(x @ net["w0"] + net["b0"]) @ net["w1"] + net["b1"]
        return -jax.numpy.take_along_axis(jax.nn.log_softmax(logits), y[:, None], axis=1).mean()

    def step(net: Any, x: Any, y: Any) -> Any:
        return jax.tree.map(lambda value, slope: value - 0.1 * slope, net, jax.grad(loss)(net, x, y))

    jax.block_until_ready(jax.jit(step)(net, x, y))


def in_torch(net: Any, x: Any, y: Any) -> None:
    import torch

    net = {name: torch.tensor(value, requires_grad=True) for name, value in net.items()}
    logits = (torch.tensor(x) @ net["w0"] + net["b0"]).relu() @ net["w1"] + net["b1"]
    torch.nn.functional.cross_entropy(logits, torch.tensor(y)).backward()
    for value in net.values():
        value.data -= 0.1 * value.grad


if __name__ == "__main__":
    data = load_file(f"{sys.argv[2]}/data.safetensors")
    take_step = {"JAX": in_jax, "PyTorch": in_torch}[sys.argv[1]]
    take_step(load_file(f"{sys.argv[2]}/start.safetensors"), data["x"], data["y"])
