"""Operators that move elements."""

import numpy as np

from faber.onnx import _layout as layout
from faber.onnx._arithmetic import binary, common_shape
from faber.onnx._elements import I64
from faber.onnx._layout import axes_of, axis_of, concat, gather, reshape, reverse, sliced, with_size
from faber.onnx._node import Node, translates
from faber.onnx._operators.quantization import keeps_integers
from faber.onnx._problems import Refusal
from faber.onnx._sizes import Size, count_of, fixed, is_negative, listed, need_same
from faber.onnx._values import Value, call, constant, converted, method, size_value, table

# Exporters write the greatest `int32` or `int64`, or 10⁹, for "to the end".
ENDLESS = 10**9


@translates("Reshape")
@keeps_integers
def _reshape(node: Node) -> Value:
    x, wanted = node.x, node.sizes("shape")
    shape = [
        x.shape[i] if size == 0 and not node.attribute("allowzero") else size for i, size in enumerate(wanted)
    ]
    if (
        shape.count(-1) > 1
        or any(is_negative(size) and size != -1 for size in shape)
        or {0, -1} <= set(shape)
    ):
        raise Refusal(f"{listed(wanted)} is no shape for {x.type}")
    rest = count_of(size for size in shape if size != -1)
    return reshape(x, [count_of(x.shape) // rest if size == -1 else size for size in shape])


def as_matrix(x: Value, axis: int) -> Value:
    """The axes from this one on make the columns."""
    if not -x.rank <= axis <= x.rank:
        raise Refusal(f"there is no axis {axis} among {x.rank}")
    return reshape(x, [count_of(x.shape[:axis]), count_of(x.shape[axis:])])


@translates("Flatten")
@keeps_integers
def _flatten(node: Node) -> Value:
    return as_matrix(node.x, node.attribute("axis"))


@translates("Squeeze")
@keeps_integers
def _squeeze(node: Node) -> Value:
    x = node.x
    axes = axes_of(node.integers("axes"), x.rank)
    if not axes:
        axes = [axis for axis, size in enumerate(x.shape) if fixed(size, "with no `axes`, each size") == 1]
    for axis in axes:
        need_same(x.shape[axis], 1, "a size that it drops and 1")
    return reshape(x, [size for axis, size in enumerate(x.shape) if axis not in axes])


@translates("Unsqueeze")
@keeps_integers
def _unsqueeze(node: Node) -> Value:
    shape, axes = list(node.x.shape), node.integers("axes")
    for axis in sorted(axes_of(axes, len(shape) + len(axes))):
        shape.insert(axis, 1)
    return reshape(node.x, shape)


@translates("Transpose")
@keeps_integers
def _transpose(node: Node) -> Value:
    return layout.permute(node.x, node.integers("perm", range(node.x.rank)[::-1]))


@translates("Concat")
def _concat(node: Node) -> Value:
    return concat(node.inputs, axis_of(node.attribute("axis"), node.x.rank))


@translates("Expand")
def _expand(node: Node) -> Value:
    return layout.broadcast(node.x, common_shape([node.x.shape, tuple(node.sizes("shape"))]))


@translates("Tile")
def _tile(node: Node) -> Value:
    x, repeats = node.x, node.sizes("repeats")
    need_same(len(repeats), x.rank, "the numbers of repeats and of axes")
    for axis, count in enumerate(repeats):
        size, shape = x.shape[axis], x.shape
        if count != 1:
            x = layout.broadcast(
                reshape(x, with_size(shape, axis, 1, size)), with_size(shape, axis, count, size)
            )
            x = reshape(x, with_size(shape, axis, count * size))
    return x


def _bound(index: Size, length: Size, low: int, high: Size) -> Size:
    """Counted from the start. Where a named dimension has a say it is not clipped, and the program checks it."""
    if isinstance(index, int) and not isinstance(length, int) and abs(index) >= ENDLESS:
        return high if index > 0 else low
    place = index + length if is_negative(index) else index
    return max(low, min(place, high)) if isinstance(place, int) and isinstance(high, int) else place


@translates("Slice")
@keeps_integers
def _slice(node: Node) -> Value:
    x, starts, ends = node.x, node.sizes("starts"), node.sizes("ends")
    axes = axes_of(node.integers("axes", range(len(starts))), x.rank)
    for axis, start, end, step in zip(
        axes, starts, ends, node.integers("steps", [1] * len(axes)), strict=True
    ):
        length = x.shape[axis]
        if step == 0:
            raise Refusal("a step is 0")
        if step > 0:
            start, end = _bound(start, length, 0, length), _bound(end, length, 0, length)
        else:
            start, end = _bound(start, length, 0, length - 1), _bound(end, length, -1, length - 1)
            x, start, end = reverse(x, axis), length - 1 - start, length - 1 - end
        if is_negative(end - start) or length == 0:
            start = end = 0
        x = sliced(x, axis, start, end, min(abs(step), ENDLESS))
    return x


@translates("Split")
def _split(node: Node) -> list[Value]:
    axis = axis_of(node.attribute("axis"), node.x.rank)
    length, count = node.x.shape[axis], node.output_count
    each = (length + count - 1) // count
    parts = []
    start: Size = 0
    for size in node.sizes("split", [*[each] * (count - 1), length - each * (count - 1)]):
        parts.append(sliced(node.x, axis, start, start + size))
        start = start + size
    need_same(start, length, "the sum of its parts and the size of the axis")
    return parts


def _from_start(indices: Value, length: Size) -> Value:
    if not indices.element.is_integer:
        raise Refusal(f"its indices must be integers, not {indices.element.onnx}")
    numbers = indices.numbers
    if numbers is not None and isinstance(length, int):
        if numbers.size and not -length <= numbers.min() <= numbers.max() < length:
            raise Refusal(f"an index lies outside an axis of {length}")
        return constant(np.where(numbers < 0, numbers + length, numbers), I64, [indices])
    if numbers is not None and (numbers >= 0).all():
        return indices
    return call("from_start", [converted(indices, I64), length], I64, indices.shape)


@translates("Gather")
def _gather(node: Node) -> Value:
    x, indices = node.inputs
    axis = axis_of(node.attribute("axis"), x.rank)
    places = _from_start(indices, x.shape[axis])
    if indices.known is not None and not indices.shape:
        index: Size = indices.known.item()
        return layout.picked(x, axis, index + x.shape[axis] if is_negative(index) else index)
    return gather(x, axis, places)


@translates("GatherElements")
def _gather_elements(node: Node) -> Value:
    x, indices = node.inputs
    axis = axis_of(node.attribute("axis"), x.rank)
    need_same(x.rank, indices.rank, "the ranks of its inputs")
    for other in set(range(x.rank)) - {axis}:
        x = sliced(x, other, 0, indices.shape[other])
    return method(x, "take_along", _from_start(indices, x.shape[axis]), axis, shape=indices.shape)


def _checked_places(indices: Value, length: Size) -> Value:
    """Counted from the start. They are looked up among the positions, so that one outside the axis is an error."""
    places = _from_start(indices, length)
    if places.numbers is not None and isinstance(length, int):
        return places
    return gather(layout.counted([length]), 0, places)


@translates("GatherND")
def _gather_nd(node: Node) -> Value:
    """The batch's axes and the indexed ones become one axis of rows."""
    (x, indices), first = node.inputs, node.attribute("batch_dims")
    end = first + fixed(indices.shape[-1], "the last size of its indices")
    if not 0 <= first < min(end, indices.rank) or end > x.rank:
        raise Refusal(f"{indices.type} cannot index {x.type} from axis {first}")
    for a, b in zip(x.shape[:first], indices.shape):
        need_same(a, b, "the sizes of its inputs' batches")
    rows = layout.positions([*x.shape[:first], *[1] * (indices.rank - 1 - first)]) if first else None
    for part, length in enumerate(x.shape[first:end]):
        places = converted(_checked_places(layout.picked(indices, indices.rank - 1, part), length), I64)
        rows = binary(binary(rows, "*", size_value(length)), "+", places) if rows else places
    assert rows
    return gather(reshape(x, [count_of(x.shape[:end]), *x.shape[end:]]), 0, rows)


def _repeat_edges(x: Value, axis: int, leading: Size, trailing: Size, mode: str) -> Value:
    length = x.shape[axis]
    if isinstance(length, int) and mode != "edge":
        widths = fixed(leading, "its padding"), fixed(trailing, "its padding")
        if max(widths) >= length:
            places = np.pad(np.arange(length), widths, "wrap" if mode == "wrap" else "reflect")
            return gather(x, axis, table(places, I64, "padded_positions"))

    def edge(count: Size, is_first: bool) -> Value:
        if mode == "edge":
            row = sliced(x, axis, 0, 1) if is_first else sliced(x, axis, length - 1, length)
            return layout.broadcast(row, with_size(x.shape, axis, count))
        if mode == "wrap":
            return sliced(x, axis, length - count, length) if is_first else sliced(x, axis, 0, count)
        start = 1 if is_first else length - 1 - count
        return reverse(sliced(x, axis, start, start + count), axis)

    return concat([edge(leading, True), x, edge(trailing, False)], axis)


@translates("Pad")
def _pad(node: Node) -> Value:
    x, pads = node.x, node.sizes("pads")
    axes = axes_of(node.integers("axes", range(x.rank)), x.rank)
    need_same(len(pads), 2 * len(axes), "the number of pads and twice that of the axes")
    mode = node.choice("mode", "constant", "reflect", "edge", "wrap")
    fill = reshape(node.input("constant_value") or constant(node.attribute("value", 0), x.element), [])
    for axis, *ends in zip(axes, pads, pads[len(axes) :]):
        cuts = [-size if is_negative(size) else 0 for size in ends]
        leading, trailing = ends[0] + cuts[0], ends[1] + cuts[1]
        if mode == "constant":
            x = layout.pad(x, axis, leading, trailing, fill)
        x = sliced(x, axis, cuts[0], x.shape[axis] - cuts[1])
        if mode != "constant" and (leading != 0 or trailing != 0):
            x = _repeat_edges(x, axis, leading, trailing, mode)
    return x


@translates("Trilu")
def _trilu(node: Node) -> Value:
    offset = node.input("k")
    offsets = [reshape(offset, [])] if offset else []
    return method(node.x, "triu" if node.attribute("upper") else "tril", *offsets)


@translates("SpaceToDepth")
@keeps_integers
def _space_to_depth(node: Node) -> Value:
    (batch, channels, height, width), side = node.x.shape, node.attribute("blocksize")
    blocks = reshape(node.x, [batch, channels, height // side, side, width // side, side])
    order = [0, 3, 5, 1, 2, 4] if node.choice("mode", "DCR", "CRD") == "DCR" else [0, 1, 3, 5, 2, 4]
    return reshape(
        layout.permute(blocks, order), [batch, channels * side * side, height // side, width // side]
    )


@translates("DepthToSpace")
@keeps_integers
def _depth_to_space(node: Node) -> Value:
    (batch, channels, height, width), side = node.x.shape, node.attribute("blocksize")
    left = channels // (side * side)
    if node.choice("mode", "DCR", "CRD") == "DCR":
        blocks = layout.permute(reshape(node.x, [batch, side, side, left, height, width]), [0, 3, 4, 1, 5, 2])
    else:
        blocks = layout.permute(reshape(node.x, [batch, left, side, side, height, width]), [0, 1, 4, 2, 5, 3])
    return reshape(blocks, [batch, left, height * side, width * side])
