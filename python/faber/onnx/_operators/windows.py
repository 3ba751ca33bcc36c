"""The settings that convolution and pooling share."""

from collections.abc import Sequence
from dataclasses import dataclass

from faber.onnx._node import Node
from faber.onnx._problems import Refusal
from faber.onnx._sizes import Size, fixed, is_negative, listed, need_same


@dataclass(frozen=True)
class Window:
    """Along one axis."""

    taps: Size
    stride: int
    dilation: int
    leading: Size
    trailing: Size

    @property
    def span(self) -> Size:
        return self.dilation * (self.taps - 1) + 1

    def count(self, length: Size) -> Size:
        room = length + self.leading + self.trailing - self.span
        if is_negative(room):
            raise Refusal(f"a window of {self.span} does not fit in an axis of {length}")
        return room // self.stride + 1


def padding_mode(node: Node) -> str:
    return node.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def given_windows(node: Node, taps: Sequence[Size]) -> list[Window]:
    """As the attributes have them, before any `auto_pad`."""
    count = len(taps)
    need_same(node.x.rank, count + 2, "the rank of its input and that which its window calls for")
    strides, dilations = node.integers("strides", [1] * count), node.integers("dilations", [1] * count)
    pads = node.integers("pads", [0] * 2 * count)
    if not count or len(strides) != count or len(dilations) != count or len(pads) != 2 * count:
        raise Refusal(f"its strides, dilations and pads do not suit {count} axes")
    if min(strides + dilations) < 1 or min(pads) < 0 or any(is_negative(size - 1) for size in taps):
        raise Refusal("its window, strides and dilations must be at least 1, and its pads at least 0")
    return [Window(*settings) for settings in zip(taps, strides, dilations, pads, pads[count:])]


def padded_by(w: Window, total: Size, mode: str) -> Window:
    leading = total // 2 if mode == "SAME_UPPER" else total - total // 2
    return Window(w.taps, w.stride, w.dilation, leading, total - leading)


def windows_of(node: Node, taps: Sequence[Size]) -> list[Window]:
    windows, mode = given_windows(node, taps), padding_mode(node)
    if mode == "NOTSET":
        return windows
    for axis, (w, length) in enumerate(zip(windows, node.x.shape[2:])):
        total = ((length + w.stride - 1) // w.stride - 1) * w.stride + w.span - length
        if mode != "VALID" and not isinstance(total, int) and is_negative(w.span - w.stride):
            # It is negative for some lengths, and then counts as 0. No formula says that, unless it is so for all.
            if w.span != 1:
                fixed(length, "with `auto_pad` and a stride beyond its window, each size")
            total = 0
        windows[axis] = padded_by(w, 0 if mode == "VALID" or is_negative(total) else total, mode)
    return windows


def setting_lists(windows: Sequence[Window]) -> list[str]:
    """As the `_axes` functions of `std:nn` take them."""
    return [
        listed(getattr(w, name) for w in windows) for name in ("stride", "leading", "trailing", "dilation")
    ]


def is_uniform(windows: Sequence[Window]) -> bool:
    """Whether one stride, one padding and one dilation describe them."""
    first = windows[0]
    settings = (first.stride, first.leading, first.leading, first.dilation)
    return isinstance(first.leading, int) and all(
        (w.stride, w.leading, w.trailing, w.dilation) == settings for w in windows
    )
