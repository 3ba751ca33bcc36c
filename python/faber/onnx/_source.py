"""Prints a translated graph as Faber: a class of its constants, a method that applies it, and `run`."""

import json
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from faber.onnx._elements import I64, Array
from faber.onnx._functions import FUNCTIONS
from faber.onnx._graph import Graph
from faber.onnx._names import Names
from faber.onnx._sizes import listed
from faber.onnx._values import Level, Operand, Value, literal, live_values

WEIGHTS = "model.safetensors"
MOST_EMBEDDED_BYTES = 256 << 20  # what `comptime` takes
MOST_WORDS = 24  # names and numbers, in an expression that takes in a value which the model has named
MOST_LISTED = 8  # integers that are written in the source


@dataclass
class Text:
    code: str
    level: Level = Level.POSTFIX
    costly_steps: int = 0
    title: str = ""  # the model's name for the result of its costly step, which tells the most about it

    def within(self, level: Level) -> str:
        return self.code if self.level >= level else f"({self.code})"


class Source:
    """`weights` is what the class stores, by its names in the file."""

    def __init__(self, graph: Graph) -> None:
        self.weights: dict[str, Array] = {}
        self._graph = graph
        self._field_names = Names()
        self._fields: list[str] = []
        self._lines: dict[Value, str] = {}
        self._texts = {x: Text(graph.names.new(x.name, "input")) for x in graph.inputs}
        self._arguments = [text.code for text in self._texts.values()]
        self._values = live_values(graph.outputs)
        self._readers = Counter([*graph.outputs, *(x for value in self._values for x in value.operands())])
        self._pending: set[Value] = set()  # computed, and not yet given a line or a place in one
        for value in self._values:
            if value.form:
                self._texts[value] = self._expression(value)
        for output in graph.outputs:
            self._text_of(output).title = output.name
            if len(graph.outputs) > 1:
                self._bind(output, "output")

    def _entry(self, model: str) -> str:
        """`run`, with this expression for the weights."""
        return f"@ public\nfn run{self._signature()} {{\n    return {model}.apply({', '.join(self._arguments)})\n}}\n"

    def text(self, path: str = "", most_embedded: int = MOST_EMBEDDED_BYTES) -> str:
        """`path` is that of the weights, if they do not lie beside the source."""
        outputs = [self._operand(Operand(x)) for x in self._graph.outputs]
        result = outputs[0] if len(outputs) == 1 else f"{self._result_type()}[{', '.join(outputs)}]"
        lines = [
            f'assert {size} ≥ 0 else "a size that the model divides is negative"'
            for size in self._graph.not_negative
        ]
        lines += [self._lines[value] for value in self._values if value in self._lines]
        body = "".join(f"        {line}\n" for line in [*lines, f"return {result}"])
        fields = "".join(f"    {line}\n" for line in self._fields) + "\n" * bool(self._fields)
        model = f"@ public\nclass Model {{\n{fields}    fn apply{self._signature()} {{\n{body}    }}\n}}\n"
        code = "\n".join(
            [
                *self._functions(body),
                f"# The network and its weights.\n{model}",
                self._run(path, most_embedded),
            ]
        )
        unquoted = re.sub(r'"[^"\n]*"|#.*', "", code)
        modules = [
            name for name in ("io", "make", "math", "nn") if re.search(rf"(?<![\w.]){name}\.", unquoted)
        ]
        imports = "".join(f'import from "std:{name}" {name}\n' for name in modules)
        return f"# Imported from an ONNX model of opset {self._graph.opset}.\n{imports}\n{code}"

    def _run(self, path: str, most_embedded: int) -> str:
        if not self.weights:
            return self._entry("(Model { })")
        file = json.dumps(path, ensure_ascii=False) if path else f'io.beside("{WEIGHTS}")'
        loading = f"io.load<Model>({file})"
        if sum(array.nbytes for array in self.weights.values()) <= most_embedded:
            return "# The network, with its weights compiled in.\n" + self._entry(f"comptime({loading})")
        note = "# The weights are too large to compile in, so they are read when the program starts.\n"
        return f"{note}const Model trained ← {loading}\n\n{self._entry('trained')}"

    def _functions(self, body: str) -> list[str]:
        own = dict.fromkeys(value.function for value in self._values if value.function)
        used: list[str] = []
        for name, text in reversed(FUNCTIONS.items()):
            if re.search(rf"(?<![\w.]){name}\(", "".join([body, *used])):
                used.insert(0, text)
        return [*used, *own]

    def _result_type(self) -> str:
        types = [x.type for x in self._graph.outputs]
        return types[0] if len(types) == 1 else f"tuple<{', '.join(types)}>"

    def _signature(self) -> str:
        sizes = ", ".join(f"size {name}" for name in self._graph.sizes)
        parameters = ", ".join(f"{x.type} {name}" for x, name in zip(self._graph.inputs, self._arguments))
        return f"<{sizes}>" * bool(sizes) + f"({parameters}) → {self._result_type()}"

    def _text_of(self, x: Value) -> Text:
        """A constant gets its field when it is first used."""
        if x not in self._texts:
            self._texts[x] = self._constant(x)
        return self._texts[x]

    def _operand(self, operand: Operand) -> str:
        x, text = operand.value, self._text_of(operand.value)
        if x.is_literal and not operand.takes_type and x.element.name not in ("i64", "f64", "bool"):
            text = Text(f"{text.code} ∷ {x.element.name}", Level.CONVERSION)
        elif x.is_literal and operand.level == Level.POSTFIX and x.element.name != "bool":
            return f"({text.code})"
        return text.within(operand.level)

    def _written(self, x: Value) -> Text:
        code = "".join(part if isinstance(part, str) else self._operand(part) for part in x.form)
        texts = [self._texts[operand] for operand in x.operands()]
        steps = x.is_costly + sum(text.costly_steps for text in texts)
        titles = [text.title for text in texts if text.title]
        return Text(code, x.level, steps, titles[0] if titles else x.name if steps else "")

    def _expression(self, x: Value) -> Text:
        """An operand with no other reader is written in place, while the line stays short and simple."""
        operands = [operand for operand in x.operands() if operand in self._pending]
        for operand in operands:
            if self._readers[operand] > 1:
                self._bind(operand, x.name)
        for operand in sorted(operands, key=lambda each: (not each.name, -len(self._texts[each].code))):
            text = self._written(x)
            is_long = len(re.findall(r"\w[\w.]*", text.code)) > MOST_WORDS * (1 if operand.name else 2)
            if is_long or text.costly_steps > 1 or (x.is_costly and operand.name):
                self._bind(operand, x.name)
        if len(x.form) > 1 or x.operands()[0] in self._pending:  # a mere wrapper of a name needs no other
            self._pending.add(x)
        return self._written(x)

    def _bind(self, x: Value, reader: str) -> None:
        if x in self._pending:
            self._pending.remove(x)
            name = self._graph.names.new(self._texts[x].title or x.name or f"{reader}/part", "x")
            self._lines[x] = f"let {name} ← {self._texts[x].code}"
            self._texts[x] = Text(name)

    def _constant(self, x: Value) -> Text:
        assert x.known is not None
        if x.is_literal:
            code = literal(x.known[()], x.element)
            return Text(code, Level.PREFIX if code[0] == "-" else Level.POSTFIX)
        if x.known.size == 0:
            return Text(f"make.zeros<{x.type}>()")
        if x.numbers is None or (x.element == I64 and x.known.size <= MOST_LISTED):
            return _listed_sizes(x, x.known)
        return self._field(x, x.numbers)

    def _field(self, x: Value, numbers: Array) -> Text:
        name = key = self._field_names.new(x.name, "constant")
        if re.fullmatch(r"[A-Za-z]\w*(\.\w+)+", x.name, re.ASCII) and x.name not in self.weights:
            key = x.name
            self._fields.append(f'@ stored {{ name = "{key}" }}')
        if x.element.is_float and not (x.is_parameter and np.isfinite(numbers).all()):
            self._fields.append("@ frozen")
        self._fields.append(f"{x.type} {name}")
        self.weights[key] = numbers
        return Text(f"self.{name}")


def _listed_sizes(x: Value, items: Array) -> Text:
    if x.shape:
        text = Text(f"{listed(items.ravel().tolist())} ∷ ti64[{items.size}]", Level.CONVERSION)
    else:
        text = Text(
            str(items[()]), Level.SUM if " " in str(items[()]) or "-" in str(items[()]) else Level.POSTFIX
        )
    if x.rank > 1:
        text = Text(f"{text.within(Level.POSTFIX)}.reshape({listed(x.shape)})")
    if x.element != I64:
        text = Text(f"{text.within(Level.POSTFIX)} ↦ {'t' * bool(x.shape)}{x.element.name}", Level.CONVERSION)
    return text
