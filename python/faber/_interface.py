"""The types of a function's parameters and results, and the Python values that may stand for them."""

from __future__ import annotations

import enum
import importlib
import numbers
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import numpy

from faber._errors import ShapeError, TypeMismatchError
from faber._sizes import Size

# The native module knows these by their positions.
KINDS = ("void", "scalar", "tensor", "text", "list", "tuple", "record", "nullable", "enum", "parts")
DTYPES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
}
# By the type of each part.
COMPLEX_DTYPES = {"f32": "complex64", "f64": "complex128"}


def _dtype(element: str) -> Any:
    """NumPy has no `bfloat16` of its own."""
    return numpy.dtype(
        importlib.import_module("ml_dtypes").bfloat16 if element == "bf16" else DTYPES[element]
    )


def _from_dlpack(value: Any) -> Any:
    """Nor does it take one through DLPack, so PyTorch's come as their bits."""
    name = str(getattr(value, "dtype", ""))
    if name == "torch.bfloat16":
        return numpy.from_dlpack(value.view(sys.modules["torch"].int16)).view(_dtype("bf16"))
    return numpy.asarray(value) if name == "bfloat16" else numpy.from_dlpack(value)


@dataclass
class Type:
    kind: str
    spelling: str = ""
    function: str = ""
    path: str = ""  # from the parameter to this part of it: `net.layers[…].weight`
    members: tuple[Type, ...] = ()
    names: tuple[str, ...] = ()
    element: str = "bool"
    sizes: Sequence[Size | None] = ()  # of a tensor's axes, or the one that an `int` gives
    id: int = 0  # set if the argument has sizes

    @classmethod
    def read(cls, described: Mapping[str, Any], function: str, path: str) -> Type:
        kind, names = described["kind"], tuple(map(sys.intern, described["names"]))

        def step(position: int) -> str:
            if kind == "record":
                return f".{names[position]}"
            return {"list": "[…]", "tuple": f"[{position}]"}.get(kind, "")

        members = tuple(
            cls.read(each, function, path + step(i)) for i, each in enumerate(described["members"])
        )
        element = described.get("element", "bool")
        plain = cls(kind, described["spelling"], function, path, members, names, element, described["sizes"])
        if described.get("is_complex"):
            return cls("parts", plain.spelling, function, path, (plain, replace(plain)), (), element)
        if element == "bf16" and kind == "tensor":
            return cls("parts", plain.spelling, function, path, (plain,), (), element)
        return plain

    @property
    def kind_number(self) -> int:
        return KINDS.index(self.kind)

    @property
    def element_number(self) -> int:
        return list(DTYPES).index(self.element)

    @property
    def rank(self) -> int:
        return len(self.sizes)

    def parts(self) -> Iterable[Type]:
        yield self
        for member in self.members:
            yield from member.parts()

    def complaint(self, problem: str) -> str:
        return f"`{self.path}` of `{self.function}` must be `{self.spelling}`, but {problem}"

    def coerce(self, value: Any) -> Any:
        """Gives `value` in the one form that the native module takes for this type."""
        if self.kind == "tensor":
            return self._array(value, _dtype(self.element))
        if self.kind == "scalar":
            return self._number(value)
        if self.kind == "record":
            return self._fields(value)
        if self.kind == "enum":
            name = value.name if isinstance(value, enum.Enum) else value
            if isinstance(name, str) and name in self.names:
                return name
            raise self._mismatch(f"{value!r} is not one of {', '.join(map(repr, self.names))}")
        if self.kind in ("list", "tuple") and not isinstance(value, str | Mapping):
            try:
                iterator = iter(value)
            except TypeError:
                raise self._wrong_class(value) from None
            items = tuple(iterator)
            if self.kind == "list" or len(items) == len(self.members):
                return items
            raise self._mismatch(f"it has {len(items)} items")
        raise self._wrong_class(value)

    def split(self, value: Any) -> tuple[Any, ...]:
        """The real and the imaginary parts of a complex number or array, or the bits of a `bf16` array."""
        part = self.members[0]
        if self.element == "bf16":
            return (part._array(value, _dtype("bf16")).view(numpy.uint16),)
        if part.kind == "tensor":
            array = part._array(value, numpy.dtype(COMPLEX_DTYPES[self.element]))
            return array.real.copy(), array.imag.copy()
        number = value.item() if getattr(value, "ndim", None) == 0 else value
        if not isinstance(number, numbers.Complex) or isinstance(number, bool):
            raise self._wrong_class(value)
        return number.real, number.imag

    def join(self, parts: tuple[Any, ...]) -> Any:
        """The reverse of `split`."""
        if self.element == "bf16":
            return parts[0].view(_dtype("bf16"))
        if self.members[0].kind == "scalar":
            return complex(*parts)
        array = numpy.empty(parts[0].shape, COMPLEX_DTYPES[self.element])
        array.real, array.imag = parts
        return array

    def _mismatch(self, problem: str) -> TypeMismatchError:
        return TypeMismatchError(self.complaint(problem))

    def _wrong_class(self, value: object) -> TypeMismatchError:
        return self._mismatch(f"its type is {type(value).__name__}")

    def _number(self, value: Any) -> bool | int | float:
        number = value.item() if getattr(value, "ndim", None) == 0 else value
        dtype = _dtype("f32" if self.element == "bf16" else self.element)
        wanted = {"b": bool, "f": numbers.Real}.get(dtype.kind, numbers.Integral)
        if not isinstance(number, wanted) or isinstance(number, bool) != (dtype.kind == "b"):
            raise self._wrong_class(value)
        plain: Any = number
        if dtype.kind == "b":
            return bool(plain)
        if dtype.kind == "f":
            if isinstance(plain, int) and abs(plain) > sys.float_info.max:
                raise self._mismatch("the number does not fit")
            return float(plain)
        if not numpy.iinfo(dtype).min <= plain <= numpy.iinfo(dtype).max:
            raise self._mismatch(f"{plain} does not fit")
        return int(plain)

    def _array(self, value: Any, dtype: Any) -> Any:
        try:
            if isinstance(value, list | tuple):
                array = self._array_of_numbers(value, dtype)
            elif hasattr(value, "__dlpack__") and not isinstance(value, numpy.ndarray):
                array = _from_dlpack(value)
            else:
                array = numpy.asarray(value)
        except (BufferError, OverflowError, RuntimeError, TypeError, ValueError) as error:
            raise self._mismatch(f"it cannot be read as such an array: {error}") from error
        if array.dtype.kind in "OUS" and array.ndim == 0:
            raise self._wrong_class(value)
        if array.ndim != self.rank:
            raise ShapeError(self.complaint(f"its shape is {list(array.shape)}"))
        if array.dtype.newbyteorder("=") != dtype:
            raise self._mismatch(f"its dtype is {array.dtype}; convert it to {dtype} first")
        if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
            return array
        return numpy.array(array, dtype, order="C")

    @staticmethod
    def _array_of_numbers(items: Any, dtype: Any) -> Any:
        """Python's numbers have no width, so they take the parameter's, but are never rounded to integers."""
        found = numpy.asarray(items)
        fitting = {"b": "b", "i": "iu", "u": "iu", "c": "iufc"}.get(dtype.kind, "iuf")
        if found.size and found.dtype.kind not in fitting:
            return found
        converted = found.astype(dtype)
        if dtype.kind in "biu" and (converted != found).any():
            raise OverflowError(f"a number does not fit in {dtype}")
        return converted

    def _fields(self, value: Any) -> dict[str, Any]:
        if is_dataclass(value) and not isinstance(value, type):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        elif isinstance(value, tuple) and hasattr(value, "_asdict"):
            value = value._asdict()
        if not isinstance(value, Mapping):
            raise self._mismatch(f"its type is {type(value).__name__}, not dict")
        for name in self.names:
            if name not in value:
                raise self._mismatch(f"it lacks the field `{name}`")
        for name in value:
            if name not in self.names:
                raise self._mismatch(f"it has the extra field `{name}`")
        return dict(value)
