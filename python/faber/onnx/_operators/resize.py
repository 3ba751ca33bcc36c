"""Resizing: by `std:nn` where it has the same rule, and otherwise by a table of neighbours and weights for each axis."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from faber.onnx._arithmetic import binary, select
from faber.onnx._elements import BOOL, I64, Array
from faber.onnx._layout import along, axes_of, gather
from faber.onnx._node import Node, translates
from faber.onnx._operators.reductions import reduced
from faber.onnx._problems import Refusal
from faber.onnx._sizes import Size, fixed, is_negative, listed, need_same
from faber.onnx._values import Value, call, constant, costly, table

MOST_TABULATED = 1 << 22
_TRANSFORMS = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
    "tf_half_pixel_for_nn",
)


@dataclass
class Axis:
    axis: int
    length: Size
    count: Size
    scale: float | None  # None where it is `count / length`
    region: tuple[float, float] = (0.0, 1.0)

    @property
    def whole_factor(self) -> int | None:
        factor = self.count // self.length
        is_whole = isinstance(factor, int) and factor * self.length == self.count and self.scale is None
        return fixed(factor, "a factor") if is_whole else None


def _by_scale(axis: int, length: Size, scale: float) -> Axis:
    if not 0 < scale < math.inf:
        raise Refusal(f"it cannot scale by {scale}")
    ratio = Fraction(scale)
    if isinstance(length, int):
        count: Size = int(np.float32(scale) * np.float32(length))
    elif ratio.denominator <= 1024:
        count = length * ratio.numerator // ratio.denominator
    else:
        count = fixed(length, f"an axis that is scaled by {scale}")
    return Axis(axis, length, count, None if count * ratio.denominator == length * ratio.numerator else scale)


def _shrinks(a: Axis) -> bool:
    """By a factor that is not whole, so that coordinates lie between the elements."""
    if a.scale is not None:
        return a.scale < 1 and not (1 / a.scale).is_integer()
    return is_negative(a.count - a.length) and a.count != 0 and a.length // a.count * a.count != a.length


def _axes(node: Node, transform: str) -> list[Axis]:
    x = node.x
    axes = axes_of(node.integers("axes", range(x.rank)), x.rank)
    sizes, scales = node.sizes("sizes"), node.known("scales") or []
    need_same(len(sizes or scales), len(axes), "the numbers of its sizes or scales and of its axes")
    policy = node.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
    if not sizes:
        found = [_by_scale(axis, x.shape[axis], scale) for axis, scale in zip(axes, scales)]
    elif policy == "stretch":
        found = [Axis(axis, x.shape[axis], size, None) for axis, size in zip(axes, sizes)]
    else:
        lengths = [fixed(x.shape[axis], "an axis whose aspect is kept") for axis in axes]
        ratios = [fixed(size, "its size") / length for size, length in zip(sizes, lengths)]
        scale = min(ratios) if policy == "not_larger" else max(ratios)
        found = [Axis(axis, length, int(scale * length + 0.5), scale) for axis, length in zip(axes, lengths)]
    if transform == "tf_crop_and_resize":
        region = node.known("roi") or []
        for i, each in enumerate(found):
            each.region = (region[i], region[len(found) + i])
    return [a for a in found if a.count != a.length or a.scale not in (None, 1) or a.region != (0, 1)]


def _coordinates(a: Axis, transform: str) -> Array:
    """Where each element of the result lies in the input."""
    length, count = fixed(a.length, "in this mode, a resized axis"), fixed(a.count, "in this mode, its size")
    if max(length, count) > MOST_TABULATED:
        raise Refusal(f"in this mode it takes axes of up to {MOST_TABULATED} elements")
    i: Array = np.arange(count, dtype=np.float64)
    if transform in ("align_corners", "tf_crop_and_resize"):
        start, end = a.region
        if count == 1:
            return i + (0 if transform == "align_corners" else (start + end) * (length - 1) / 2)
        inside: Array = start * (length - 1) + i * (end - start) * (length - 1) / (count - 1)
        return inside
    if transform == "pytorch_half_pixel" and count == 1:
        return i
    centres = i if transform == "asymmetric" else i + 0.5
    places: Array = centres * length / count if a.scale is None else centres / a.scale
    if transform == "half_pixel_symmetric" and a.scale is not None:
        places += length / 2 * (1 - count / (a.scale * length))
    return places if transform in ("asymmetric", "tf_half_pixel_for_nn") else places - 0.5


def _nearest(places: Array, rounding: str) -> Array:
    rounded: dict[str, Array] = {
        "round_prefer_floor": np.ceil(places - 0.5),
        "round_prefer_ceil": np.floor(places + 0.5),
        "floor": np.floor(places),
        "ceil": np.ceil(places),
    }
    return rounded[rounding]


def _neighbours(node: Node, a: Axis, places: Array, mode: str) -> tuple[Array, Array]:
    """The positions that each element is a sum of, and their weights."""
    length = fixed(a.length, "a resized axis")
    sharpness = min(a.scale or len(places) / length, 1) if node.attribute("antialias") else 1
    reach = math.ceil((2 if mode == "cubic" else 1) / sharpness)
    taps = np.floor(places)[:, None] + np.arange(1 - reach, 1 + reach)
    d = np.abs(taps - places[:, None]) * sharpness
    if mode == "linear":
        weights = np.maximum(1 - d, 0)
    else:  # Keys's cubic
        k = node.attribute("cubic_coeff_a")
        weights = np.where(
            d <= 1, ((k + 2) * d - (k + 3)) * d * d + 1, (d < 2) * k * (((d - 5) * d + 8) * d - 4)
        )
    if node.attribute("exclude_outside"):
        weights *= (taps >= 0) & (taps < length)
    return taps, np.nan_to_num(weights / weights.sum(1, keepdims=True))


def _tabulated(node: Node, x: Value, a: Axis, mode: str, transform: str, rounding: str) -> Value:
    places, last = _coordinates(a, transform), fixed(a.length, "a resized axis") - 1
    if mode == "nearest":
        return gather(
            x, a.axis, table(_nearest(places, rounding).clip(0, last), I64, f"{node.label}/positions")
        )
    if not x.element.is_float:
        raise Refusal("it interpolates only floats")
    taps, weights = _neighbours(node, a, places, mode)
    near = gather(x, a.axis, table(taps.clip(0, last), I64, f"{node.label}/positions"))
    shares = table(
        weights.reshape(*weights.shape, *[1] * (x.rank - 1 - a.axis)), x.element, f"{node.label}/shares"
    )
    return reduced(binary(near, "*", shares), "sum", [a.axis + 1], False)


def _library_function(node: Node, axes: list[Axis], mode: str, transform: str, rounding: str) -> str | None:
    is_centred = transform in _TRANSFORMS[:3] and not any(a.count == 1 for a in axes)
    is_exact = all(a.scale is None for a in axes)
    if mode == "nearest":
        if transform == "asymmetric" and rounding == "floor" and is_exact:
            return "nn.resize_nearest"
        is_repeat = is_centred and rounding.startswith("round") and all(a.whole_factor for a in axes)
        return "nn.resize_nearest" if is_repeat else None
    is_plain = (
        not node.attribute("antialias") and not node.attribute("exclude_outside") and node.x.element.is_float
    )
    if is_plain and ((is_centred and is_exact) or transform == "align_corners"):
        return f"nn.resize_{mode}" if mode == "linear" or node.attribute("cubic_coeff_a") == -0.75 else None
    return None


@translates("Resize", "Upsample")
def _resize(node: Node) -> Value:
    x, mode = node.x, node.choice("mode", "nearest", "linear", "cubic")
    transform = node.choice("coordinate_transformation_mode", *_TRANSFORMS)
    rounding = node.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    if node.opset < 11:
        transform, rounding = "asymmetric", "floor"
    axes = _axes(node, transform)
    # Before opset 11 the nearest element is the next one where an axis shrinks, as in ONNX's test and ONNX Runtime.
    rounds_up = [node.opset < 11 and mode == "nearest" and _shrinks(a) for a in axes]
    if axes and not any(rounds_up) and (function := _library_function(node, axes, mode, transform, rounding)):
        counts = {a.axis: a.count for a in axes}
        shape = [counts.get(axis, size) for axis, size in enumerate(x.shape)]
        arguments = [listed(shape[min(counts) :]), *["true"] * (transform == "align_corners")]
        return costly(call(function, [x, *arguments], x.element, shape))
    for a, is_up in zip(axes, rounds_up):
        x = _tabulated(node, x, a, mode, transform, "ceil" if is_up else rounding)
    for a in axes if transform == "tf_crop_and_resize" else []:
        places = _coordinates(a, transform)
        is_inside = table((places >= 0) & (places <= a.length - 1), BOOL, f"{node.label}/is_inside")
        x = select(
            along(is_inside, a.axis, x.rank), x, constant(node.attribute("extrapolation_value"), x.element)
        )
    return x
