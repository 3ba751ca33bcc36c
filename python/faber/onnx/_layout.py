"""Steps that move elements. Each gives a constant if its operand is one."""

from collections.abc import Callable, Sequence

import numpy as np

from faber.onnx._elements import I64, Array, Element
from faber.onnx._problems import Refusal
from faber.onnx._sizes import Shape, Size, count_of, fixed, listed, need_same
from faber.onnx._values import Operand, Value, call, constant, indexed, method, type_text

# A constant that is larger than those that it comes from is left for the program to compute, past this many elements.
MOST_GROWN = 256


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise Refusal(f"there is no axis {axis} among {rank}")
    return axis % rank


def axes_of(axes: Sequence[int], rank: int) -> list[int]:
    found = [axis_of(axis, rank) for axis in axes]
    if len(set(found)) != len(found):
        raise Refusal(f"the axes {listed(axes)} name one twice")
    return found


def with_size(shape: Shape, axis: int, *sizes: Size) -> Shape:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def can_fold(operands: Sequence[Value], shape: Sequence[Size]) -> bool:
    count = count_of(shape)
    if any(x.known is None or x.is_tied for x in operands) or not all(isinstance(n, int) for n in shape):
        return False
    return fixed(count, "a count") <= max(MOST_GROWN, sum(np.size(x.known) for x in operands))


def _folded(x: Value, shape: Sequence[Size], compute: Callable[[Array], Array]) -> Value | None:
    if x.known is None or not can_fold([x], shape):
        return None
    return constant(compute(x.known), x.element, [x])


def reshape(x: Value, shape: Sequence[Size]) -> Value:
    if tuple(shape) == x.shape:
        return x
    need_same(count_of(x.shape), count_of(shape), f"the counts of {listed(x.shape)} and {listed(shape)}")
    if x.origin[:1] == ("reshape",) and x.origin[1].known is None:
        return reshape(x.origin[1], shape)
    return _folded(x, shape, lambda a: a.reshape(shape)) or method(x, "reshape", listed(shape), shape=shape)


def permute(x: Value, axes: Sequence[int]) -> Value:
    order = list(range(x.rank))
    if sorted(axes) != order:
        raise Refusal(f"{listed(axes)} is no order of {x.rank} axes")
    if list(axes) == order:
        return x
    shape = [x.shape[axis] for axis in axes]
    if folded := _folded(x, shape, lambda a: a.transpose(axes)):
        return folded
    if list(axes) == [*order[:-2], *order[:-3:-1]]:
        return method(x, "transpose", shape=shape)
    return method(x, "permute", listed(axes), shape=shape)


def move_axes(x: Value, sources: Sequence[int], first: int) -> Value:
    others = [axis for axis in range(x.rank) if axis not in sources]
    return permute(x, [*others[:first], *sources, *others[first:]])


def transpose(x: Value) -> Value:
    return move_axes(x, [x.rank - 1], x.rank - 2)


def broadcast(x: Value, shape: Sequence[Size]) -> Value:
    if tuple(shape) == x.shape:
        return x
    folded = _folded(x, shape, lambda a: np.broadcast_to(a, [fixed(size, "a size") for size in shape]))
    return folded or method(x, "broadcast", listed(shape), shape=shape)


def filled(number: float, element: Element, shape: Sequence[Size]) -> Value:
    scalar = constant(number, element)
    return method(scalar, "broadcast", listed(shape), shape=shape) if shape else scalar


def positions(shape: Sequence[Size]) -> Value:
    """0, 1, 2… in row-major order."""
    if can_fold([], shape):
        return constant(np.arange(count_of(shape)).reshape(shape), I64)
    return counted(shape)


def counted(shape: Sequence[Size]) -> Value:
    """The same, left for the program to compute."""
    return call(f"make.iota<{type_text(I64, tuple(shape))}>", [], I64, shape)


def reverse(x: Value, axis: int) -> Value:
    return _folded(x, x.shape, lambda a: np.flip(a, axis)) or method(x, "reverse", axis)


def sliced(x: Value, axis: int, start: Size, end: Size, step: int = 1) -> Value:
    """For a positive step, and bounds within the axis."""
    count = (end - start + step - 1) // step
    shape = with_size(x.shape, axis, count)
    if shape == x.shape and start == 0:
        return x
    where = (*[slice(None)] * axis, slice(start, end, step))
    if isinstance(start, int) and (folded := _folded(x, shape, lambda a: a[where])):
        return folded
    return indexed(x, [*"_" * axis, f"{start}‥{end}" + f" step {step}" * (step != 1)], shape)


def picked(x: Value, axis: int, index: Size) -> Value:
    shape = with_size(x.shape, axis)
    if isinstance(index, int) and (
        folded := _folded(x, shape, lambda a: a[(*[slice(None)] * axis, index, ...)])
    ):
        return folded
    if not shape:
        return reshape(sliced(x, 0, index, index + 1), [])
    return indexed(x, [*"_" * axis, str(index)], shape)


def gather(x: Value, axis: int, indices: Value) -> Value:
    """For indices that are not negative."""
    shape = with_size(x.shape, axis, *indices.shape)
    numbers = indices.numbers
    if numbers is not None and (folded := _folded(x, shape, lambda a: np.take(a, numbers, axis))):
        return folded
    rows = move_axes(x, [axis], 0)
    taken = method(rows, "gather", Operand(indices), shape=with_size(rows.shape, 0, *indices.shape))
    return move_axes(taken, range(indices.rank), axis)


def concat(parts: Sequence[Value], axis: int) -> Value:
    first = parts[0]
    total: Size = 0
    for part in parts:
        need_element(first, part)
        if part.rank != first.rank:
            raise Refusal(f"{first.type} and {part.type} differ in rank")
        for a, b in zip(with_size(first.shape, axis), with_size(part.shape, axis)):
            need_same(a, b, f"the sizes off axis {axis}")
        total = total + part.shape[axis]
    shape = with_size(first.shape, axis, total)
    if can_fold(parts, shape):
        return constant(np.concatenate([part.known for part in parts], axis), first.element, parts)
    return _joined([part for part in parts if part.shape[axis] != 0] or [first], axis)


def _joined(parts: Sequence[Value], axis: int) -> Value:
    """By halves, since each `concat` copies both of its operands."""
    if len(parts) == 1:
        return parts[0]
    middle = (len(parts) + 1) // 2
    a, b = _joined(parts[:middle], axis), _joined(parts[middle:], axis)
    return method(a, "concat", b, axis, shape=with_size(a.shape, axis, a.shape[axis] + b.shape[axis]))


def pad(x: Value, axis: int, leading: Size, trailing: Size, fill: Value | None = None) -> Value:
    if leading == 0 and trailing == 0:
        return x
    extra = [] if fill is None or (fill.is_literal and fill.known == 0) else [fill]
    shape = with_size(x.shape, axis, x.shape[axis] + leading + trailing)
    return method(x, "pad", axis, leading, trailing, *extra, shape=shape)


def along(v: Value, axis: int, rank: int) -> Value:
    """A vector, shaped to broadcast along an axis."""
    return reshape(v, [count_of(v.shape), *[1] * (rank - 1 - axis)])


def need_element(a: Value, b: Value) -> None:
    if a.element.name != b.element.name:
        raise Refusal(
            f"its operands must have one element type, but they have {a.element.onnx} and {b.element.onnx}"
        )
