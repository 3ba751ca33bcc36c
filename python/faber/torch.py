"""Faber functions inside PyTorch's autograd.

>>> energy = faber.torch.function(m.energy)
>>> energy(torch.ones(3, dtype=torch.float64, requires_grad=True)).backward()
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
import torch

from faber._errors import Error
from faber._function import Function
from faber._interface import COMPLEX_DTYPES, DTYPES, Type

__all__ = ["function"]


def function(f: Function) -> Callable[..., Any]:
    """`f` on tensors of the CPU, and records, tuples and lists of them. Its derivative is made by faber.

    The backward pass runs `f` again, so `f` may change neither a top-level variable nor a `mut` parameter."""
    if not isinstance(f, Function):
        raise TypeError(f"this takes a function of a Faber module, not {type(f).__name__}")
    _refuse_effects(f)

    def call(*arguments: Any, **keywords: Any) -> Any:
        callee, given = f._bind(arguments, keywords)
        _refuse_effects(callee)  # of the defaults that it evaluates
        inputs = _Tensors.of(callee._parameters, _mapped(callee._parameters, given, _stacked))
        if torch.is_grad_enabled() and _needs_gradient(inputs.tensors):
            inputs.outline = _mapped(callee._parameters, inputs.outline, _copied)
        outputs = _Tensors(None, [])
        tensors = _Call.apply(callee, inputs, outputs, *inputs.tensors)
        return outputs.filled(tensors)

    call.__name__, call.__doc__ = f.__name__, f.__doc__
    return call


def _refuse_effects(f: Function) -> None:
    if f._has_effects:
        raise Error(
            f"`{f.__name__}` changes a `mut` parameter or a top-level variable, so its derivative cannot run it again"
        )


@dataclass
class _Place:
    """Where a tensor stood: its position in the list of them."""

    position: int


@dataclass
class _Tensors:
    """A value taken apart, since autograd sees only the tensors that are plain arguments and results."""

    outline: Any
    tensors: list[Any]

    @classmethod
    def of(cls, kind: Type, value: Any) -> _Tensors:
        tensors: list[Any] = []

        def take(_: Type, leaf: Any) -> Any:
            if not isinstance(leaf, torch.Tensor):
                return leaf
            tensors.append(leaf)
            return _Place(len(tensors) - 1)

        return cls(_mapped(kind, value, take), tensors)

    def filled(self, tensors: Any) -> Any:
        def fill(part: Any) -> Any:
            if isinstance(part, dict):
                return {name: fill(each) for name, each in part.items()}
            if type(part) in (list, tuple):
                return type(part)(map(fill, part))
            return tensors[part.position] if isinstance(part, _Place) else part

        return fill(self.outline)


def _mapped(kind: Type, value: Any, change: Callable[[Type, Any], Any]) -> Any:
    """`value` in plain containers, with each number and tensor changed."""
    if kind.kind == "nullable":
        return None if value is None else _mapped(kind.members[1], value, change)
    if kind.kind == "record":
        fields = kind.coerce(value)
        return {name: _mapped(member, fields[name], change) for name, member in zip(kind.names, kind.members)}
    if kind.kind == "tuple":
        return tuple(_mapped(member, each, change) for member, each in zip(kind.members, kind.coerce(value)))
    if kind.kind == "list":
        return [_mapped(kind.members[0], each, change) for each in kind.coerce(value)]
    return change(kind, value)


def _places(outline: Any, value: Any) -> Iterator[tuple[int, Any]]:
    """The position of each tensor of `outline`, with what stands there in `value`."""
    if isinstance(outline, _Place):
        yield outline.position, value
    elif isinstance(outline, dict):
        for name, part in outline.items():
            yield from _places(part, value[name])
    elif type(outline) in (list, tuple):
        for position, part in enumerate(outline):
            yield from _places(part, None if value is None else value[position])


def _needs_gradient(value: Any) -> bool:
    """Whether it is a tensor that autograd follows, or a nested sequence that holds one."""
    if isinstance(value, torch.Tensor):
        return bool(value.requires_grad)
    is_nested = isinstance(value, Sequence) and not isinstance(value, str | memoryview)
    return is_nested and any(map(_needs_gradient, value))


def _stacked(kind: Type, value: Any) -> Any:
    """`[a, b, 0.0]` as one tensor. Read as an array, it would be cut off from the gradients of `a` and `b`."""
    if kind.kind not in ("tensor", "parts") or isinstance(value, torch.Tensor) or not _needs_gradient(value):
        return value
    is_complex = len(kind.members) == 2
    dtype = getattr(torch, (COMPLEX_DTYPES if is_complex else DTYPES)[kind.element])

    def stack(part: Any) -> Any:
        if isinstance(part, torch.Tensor):
            return part
        return (
            torch.stack(list(map(stack, part))) if _needs_gradient(part) else torch.tensor(part, dtype=dtype)
        )

    try:
        return stack(value)
    except (RuntimeError, TypeError, ValueError) as error:
        raise kind._mismatch(f"it cannot be read as such an array: {error}") from error


def _copied(kind: Type, value: Any) -> Any:
    """The backward pass must see what the forward one saw, and autograd notices a write only to a tensor."""
    if isinstance(value, _Place) or kind.kind not in ("scalar", "tensor", "parts"):
        return value
    if kind.kind == "parts":
        return kind.join(copy.deepcopy(kind.split(value)))
    return copy.copy(kind.coerce(value))


def _as_tensor(kind: Type, value: Any) -> Any:
    """Arrays and floats become tensors; integers, text and the rest stay as they are."""
    if isinstance(value, numpy.ndarray):
        if kind.element == "bf16":
            return torch.from_numpy(value.view(numpy.int16)).view(torch.bfloat16)
        return torch.from_numpy(value)
    if isinstance(value, float | complex):
        name = (COMPLEX_DTYPES if isinstance(value, complex) else DTYPES)[kind.element]
        return torch.tensor(value, dtype=getattr(torch, name))
    return value


def _plain(tensors: Any) -> list[Any]:
    return [each.detach().resolve_conj().resolve_neg() for each in tensors]


class _Call(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, f: Function, inputs: _Tensors, outputs: _Tensors, *tensors: Any) -> Any:
        context.f, context.inputs, context.outputs = f, _Tensors(inputs.outline, []), outputs
        context.writes = f._writes_so_far()
        context.save_for_backward(*tensors)
        result = f(*inputs.filled(_plain(tensors)))
        taken = _Tensors.of(f._result, _mapped(f._result, result, _as_tensor))
        outputs.outline = taken.outline
        context.mark_non_differentiable(
            *(each for each in taken.tensors if not each.is_floating_point() and not each.is_complex())
        )
        return tuple(taken.tensors)

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(context: Any, *upstream: Any) -> Any:
        f, inputs, tensors = context.f, context.inputs, context.saved_tensors
        if f._writes_so_far() != context.writes:
            raise Error(f"a top-level variable that `{f.__name__}` reads has changed since the forward pass")
        is_needed = context.needs_input_grad[3:]
        selected = [
            position
            for position, outline in enumerate(inputs.outline)
            if any(is_needed[place] for place, _ in _places(outline, outline))
        ]
        found = f._pullback(selected)(
            *inputs.filled(_plain(tensors)), context.outputs.filled(_plain(upstream))
        )
        gradients: list[Any] = [None] * len(tensors)
        for position, gradient in zip(selected, found):
            gradient = _mapped(f._parameters.members[position], gradient, _as_tensor)
            for place, each in _places(inputs.outline[position], gradient):
                if is_needed[place]:
                    gradients[place] = each.to(tensors[place].dtype)
        return None, None, None, *gradients
