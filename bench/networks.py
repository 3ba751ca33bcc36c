"""Training steps, and the row-wise layers that they are made of."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch.nn.functional as F

from bench.problem import Arrays, Problem, jax_descent, labels, normal, torch_descent


def layer(name: str, seed: int, *shape: int) -> Arrays:
    scale = float(np.prod(shape[1:])) ** -0.5
    return {
        f"{name}.weight": normal(seed, *shape, scale=scale),
        f"{name}.bias": normal(seed, shape[0], scale=0.1),
    }


def fields(parameters: Arrays, name: str) -> tuple[Any, Any]:
    return parameters[f"{name}.weight"], parameters[f"{name}.bias"]


def jax_cross_entropy(logits: Any, classes: Any) -> Any:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), classes[:, None], axis=1).mean()


def jax_linear(x: Any, weight: Any, bias: Any) -> Any:
    return x @ weight.T + bias


def jax_layer_norm(x: Any, weight: Any, bias: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * weight + bias


def mlp(batch: int, inputs: int, hidden: int, classes: int) -> Problem:
    def jax_loss(net: Arrays, data: Arrays) -> Any:
        middle = jax.nn.relu(data["x"] @ net["w0"] + net["b0"])
        return jax_cross_entropy(middle @ net["w1"] + net["b1"], data["y"])

    def torch_loss(net: Arrays, data: Arrays) -> Any:
        middle = net["b0"].addmm(data["x"], net["w0"]).relu()
        return F.cross_entropy(net["b1"].addmm(middle, net["w1"]), data["y"])

    def numpy_step(net: Arrays, data: Arrays) -> Arrays:
        middle = np.maximum(data["x"] @ net["w0"] + net["b0"], 0)
        logits = middle @ net["w1"] + net["b1"]
        by_logits = np.exp(logits - logits.max(1, keepdims=True))
        by_logits /= by_logits.sum(1, keepdims=True)
        by_logits[np.arange(batch), data["y"]] -= 1
        by_logits *= 0.1 / batch
        by_middle = by_logits @ net["w1"].T * (middle > 0)
        net["w1"] -= middle.T @ by_logits
        net["b1"] -= by_logits.sum(0)
        net["w0"] -= data["x"].T @ by_middle
        net["b0"] -= by_middle.sum(0)
        return net

    return Problem(
        "mlp.fab",
        state={
            "w0": normal(1, inputs, hidden, scale=inputs**-0.5),
            "b0": normal(2, hidden, scale=0.1),
            "w1": normal(3, hidden, classes, scale=hidden**-0.5),
            "b1": normal(4, classes, scale=0.1),
        },
        data={"x": normal(5, batch, inputs), "y": labels(batch, classes)},
        jax=[jax_descent(jax_loss, 0.1)],
        torch=[torch_descent(torch_loss, 0.1)],
        numpy=[numpy_step],
        edits={
            "batch ← 100": f"batch ← {batch}",
            "inputs ← 784": f"inputs ← {inputs}",
            "hidden ← 128": f"hidden ← {hidden}",
            "classes ← 10": f"classes ← {classes}",
        },
        flops=2 * batch * hidden * (2 * inputs + 3 * classes),
    )


def rows(expression: str) -> Problem:
    in_jax, in_torch = {
        "norm.apply(x)": (jax_layer_norm, lambda x, weight, bias: F.layer_norm(x, [768], weight, bias)),
        "x.gelu()": (lambda x, *_: jax.nn.gelu(x), lambda x, *_: F.gelu(x, approximate="tanh")),
        "x.softmax()": (lambda x, *_: jax.nn.softmax(x), lambda x, *_: x.softmax(-1)),
    }[expression]

    def step_of(function: Any) -> Any:
        return lambda state, norm: {"x": state["x"], "y": function(state["x"], norm["weight"], norm["bias"])}

    return Problem(
        "rows.fab",
        state={"x": normal(1, 4096, 768), "y": np.zeros((4096, 768), np.float32)},
        data={"weight": normal(2, 768), "bias": normal(3, 768)},
        jax=[step_of(in_jax)],
        torch=[step_of(in_torch)],
        edits={"norm.apply(x)": expression},
        feedback=("x", "y"),
    )


def residual_rows() -> Problem:
    def in_jax(state: Arrays, norm: Arrays) -> Arrays:
        x = state["x"]
        return {"x": x + jax.nn.softmax(jax.nn.gelu(jax_layer_norm(x, norm["weight"], norm["bias"])))}

    def in_torch(state: Arrays, norm: Arrays) -> Arrays:
        x = state["x"]
        normalised = F.layer_norm(x, [768], norm["weight"], norm["bias"])
        return {"x": x.add_(F.gelu(normalised, approximate="tanh").softmax(-1))}

    return Problem(
        "residual_rows.fab",
        state={"x": normal(1, 4096, 768)},
        data={"weight": normal(2, 768), "bias": normal(3, 768)},
        jax=[in_jax],
        torch=[in_torch],
    )


def transformer() -> Problem:
    def loss_with(linear: Any, norm: Any, attention: Any, gelu: Any) -> Any:
        def loss(block: Arrays, data: Arrays) -> Any:
            h = norm(data["x"], *fields(block, "norm0"))
            q, k, v = (
                linear(h, *fields(block, name)).reshape(8, 128, 4, 32).swapaxes(1, 2)
                for name in ("query", "key", "value")
            )
            seen = attention(q, k, v).swapaxes(1, 2).reshape(8, 128, 128)
            x = data["x"] + linear(seen, *fields(block, "mix"))
            wide = gelu(linear(norm(x, *fields(block, "norm1")), *fields(block, "up")))
            return ((x + linear(wide, *fields(block, "down")) - data["y"]) ** 2).mean()

        return loss

    def jax_attention(q: Any, k: Any, v: Any) -> Any:
        scores = q @ k.swapaxes(2, 3) * 32**-0.5
        return jax.nn.softmax(jnp.where(jnp.tri(128, dtype=bool), scores, -jnp.inf)) @ v

    torch_loss = loss_with(
        F.linear,
        lambda x, weight, bias: F.layer_norm(x, [128], weight, bias),
        lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
        lambda x: F.gelu(x, approximate="tanh"),
    )
    block = layer("up", 1, 512, 128) | layer("down", 2, 128, 512)
    for seed, name in enumerate(("query", "key", "value", "mix"), 3):
        block |= layer(name, seed, 128, 128)
    for name in ("norm0", "norm1"):
        block |= {f"{name}.weight": np.ones(128, np.float32), f"{name}.bias": np.zeros(128, np.float32)}
    return Problem(
        "transformer.fab",
        state=block,
        data={"x": normal(7, 8, 128, 128), "y": normal(8, 8, 128, 128)},
        jax=[jax_descent(loss_with(jax_linear, jax_layer_norm, jax_attention, jax.nn.gelu), 0.1)],
        torch=[torch_descent(torch_loss, 0.1)],
        flops=6 * 1024 * 128 * (4 * 128 + 2 * 512 + 2 * 128),
    )


def cnn() -> Problem:
    def jax_loss(net: Arrays, data: Arrays) -> Any:
        x = data["x"]
        for name in ("first", "second"):
            weight, bias = fields(net, name)
            x = jax.nn.relu(jax.lax.conv(x, weight, (1, 1), "SAME") + bias[:, None, None])
            x = x.reshape(64, -1, x.shape[2] // 2, 2, x.shape[3] // 2, 2).max((3, 5))
        return jax_cross_entropy(jax_linear(x.reshape(64, -1), *fields(net, "head")), data["y"])

    def torch_loss(net: Arrays, data: Arrays) -> Any:
        x = data["x"]
        for name in ("first", "second"):
            x = F.max_pool2d(F.conv2d(x, *fields(net, name), padding=1).relu(), 2)
        return F.cross_entropy(F.linear(x.flatten(1), *fields(net, "head")), data["y"])

    return Problem(
        "cnn.fab",
        state=layer("first", 1, 16, 1, 3, 3) | layer("second", 2, 32, 16, 3, 3) | layer("head", 3, 10, 1568),
        data={"x": normal(4, 64, 1, 28, 28), "y": labels(64, 10)},
        jax=[jax_descent(jax_loss, 0.01)],
        torch=[torch_descent(torch_loss, 0.01)],
        flops=2 * 64 * (2 * 784 * 16 * 9 + 3 * 196 * 32 * 144 + 3 * 1568 * 10),
    )
