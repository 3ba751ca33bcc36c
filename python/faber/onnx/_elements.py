"""ONNX's element types. One that Faber does not compute in is held in a wider one, which has all its values."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from onnx import TensorProto, helper

from faber.onnx._problems import Refusal

Array: TypeAlias = np.ndarray[Any, Any]


@dataclass(frozen=True)
class Element:
    onnx: str
    name: str  # in Faber
    bits: int

    @property
    def is_float(self) -> bool:
        return self.name[0] == "f"

    @property
    def is_integer(self) -> bool:
        return self.name[0] in "iu"

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of the Faber type."""
        return np.dtype(bool if self.name == "bool" else f"{self.name[0]}{int(self.name[1:]) // 8}")

    @property
    def onnx_dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(self.onnx))
        return dtype

    @property
    def limits(self) -> tuple[int, int]:
        """Of an integer type."""
        low = -(1 << (self.bits - 1)) if self.name[0] == "i" else 0
        return low, low + (1 << self.bits) - 1


F32 = Element("FLOAT", "f32", 32)
F64 = Element("DOUBLE", "f64", 64)
BOOL = Element("BOOL", "bool", 1)
I8 = Element("INT8", "i8", 8)
U8 = Element("UINT8", "u8", 8)
I32 = Element("INT32", "i32", 32)
I64 = Element("INT64", "i64", 64)

_ELEMENTS = {
    element.onnx: element
    for element in (
        F32,
        F64,
        BOOL,
        *(Element(f"INT{bits}", f"i{max(bits, 8)}", bits) for bits in (2, 4, 8, 16, 32, 64)),
        *(Element(f"UINT{bits}", f"u{max(bits, 8)}", bits) for bits in (2, 4, 8, 16, 32, 64)),
        Element("FLOAT16", "f32", 16),
        Element("BFLOAT16", "f32", 16),
        *(Element(f"FLOAT8{form}", "f32", 8) for form in ("E4M3FN", "E4M3FNUZ", "E5M2", "E5M2FNUZ", "E8M0")),
        Element("FLOAT4E2M1", "f32", 4),
    )
}


def element_of(code: int) -> Element:
    name = TensorProto.DataType.Name(code) if code in TensorProto.DataType.values() else f"number {code}"
    if name not in _ELEMENTS:
        raise Refusal(f"the element type {name} is not supported")
    return _ELEMENTS[name]
