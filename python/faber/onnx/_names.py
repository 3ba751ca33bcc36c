"""Faber names for a model's names, which may be any text."""

import re
import unicodedata

import onnx

LONGEST = 64

# The keywords and types that a name would hide or be taken for, and what the source itself declares.
_RESERVED = """
    abstract all and any args as ascii assert before between bool break bytes case catch class coalesce comptime const
    continue debug default describe device do elif else empty enum exit extends false float fn for from guard if
    implements import int interface intervallum is json lambda let list main map match matrix mut never none not null
    object optional or panic pass primitive print range read ref require requires rest return self set size spread
    static step string switch tensor test then throw throws true tuple type uint union unknown until vacua value var
    variant vector void warn while within write yields
    Model apply run trained io make math nn from_start nearest_float power_below round_even
"""
_TYPE = re.compile(r"[tvml]?(bf|[iufc])\d+|(lstm|gru)_[0-9a-f]{8}")
# The step that a layer's module consists of, whose name would add nothing to the module's.
_LAYER = re.compile(r"Conv|ConvTranspose|Gemm|MatMul|\w+Normalization|Div|LSTM|GRU")


def _is_plain(character: str) -> bool:
    """The letters and digits of an old Unicode, which any build of the compiler knows."""
    return unicodedata.ucd_3_2_0.category(character) in ("Lu", "Ll", "Lo", "Nd") and character.isalnum()


def _words(name: str) -> list[str]:
    """PyTorch's `/layer1/layer1.0/conv1/Conv_output_0` is `layer1 0 conv1`, and its `/Concat_3` is `concat 3`."""
    parts = [part for part in re.sub(r"_output_0\b|:0$|^onnx::", "", name[-1000:]).split("/") if part]
    kept = []
    for before, part, after in zip(["", *parts], parts, [*parts[1:], ""]):
        is_operator = name.startswith("/") and part.isascii() and onnx.defs.has(part.partition("_")[0])
        is_implied = is_operator and before and (_LAYER.fullmatch(part) or part.lower() in before.lower())
        if not after.startswith(part + ".") and not is_implied:
            kept.append(part.lower() if is_operator else part)
    text = unicodedata.normalize("NFC", " ".join(kept))
    return "".join(c if _is_plain(c) else " " for c in text).split()


class Names:
    """One scope."""

    def __init__(self) -> None:
        self._counts = dict.fromkeys(_RESERVED.split(), 1)

    def new(self, name: str, fallback: str) -> str:
        stem = "_".join(_words(name))[-LONGEST:].lstrip("_")
        if not stem or stem[0].isdigit():
            stem = f"{fallback}_{stem}".rstrip("_")
        if stem in _RESERVED.split() or _TYPE.fullmatch(stem):
            stem += "_"
        chosen = stem
        while chosen in self._counts:
            self._counts[stem] += 1
            chosen = f"{stem.rstrip('_')}_{self._counts[stem]}"
        self._counts[chosen] = 1
        return chosen
