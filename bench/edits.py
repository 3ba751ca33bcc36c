"""How long `faber run` takes at first, and after an edit.

The first run has an empty cache, on one core and then on two. Each edit changes one line of the model as it was at
first, and its time is that of the whole command on two cores, the program's own run included."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.processes import ROOT, Failure, output_of
from bench.tables import BUILT, Entries, duration, held
from bench.tools import FABER, Tools, on_processors


@dataclass
class Edit:
    title: str
    file: str
    old: str
    new: str


@dataclass
class Model:
    main: str
    arguments: list[str | Path]
    edits: list[Edit]


def quadrotor(folder: Path) -> Model:
    shutil.copytree(ROOT / "examples" / "quadrotor", folder, dirs_exist_ok=True)
    edits = [
        Edit("a comment at the top", "model.fab", "# A quadrotor", "# New.\n# A quadrotor"),
        Edit("a new `print`", "main.fab", "    const _ times", "    print thrusts[0]\n    const _ times"),
        Edit("the goal", "main.fab", "[2.0, -1.0, 1.0]", "[2.5, -1.0, 1.0]"),
        Edit("the filter's noise", "model.fab", "4e-4 *", "5e-4 *"),
        Edit("a weight of the cost", "model.fab", "5.0 * miss", "6.0 * miss"),
        Edit("a constant of the dynamics", "model.fab", "arm ← 0.15", "arm ← 0.16"),
        Edit(
            "a new term of the dynamics",
            "model.fab",
            "gravity * vertical",
            "gravity * vertical - 0.1 * s[7‥10]",
        ),
    ]
    return Model("main.fab", [folder / "flight.svg"], edits)


def fit_ode(folder: Path) -> Model:
    shutil.copy(ROOT / "examples" / "fit_ode.fab", folder)
    edits = [
        Edit("a comment at the top", "fit_ode.fab", "# Fits", "# New.\n# Fits"),
        Edit("the first guess", "fit_ode.fab", "[0.5, 0.02", "[0.6, 0.02"),
        Edit("a new term of the equations", "fit_ode.fab", "(p[0] - p[1]", "(p[0] - 1e-4 * y[0] - p[1]"),
    ]
    return Model("fit_ode.fab", [ROOT / "examples" / "populations.csv", folder / "fit.svg"], edits)


CLASSIFY = """\
import from "./model" model
import from "std:make" make

main {
    const _ image ← (make.iota<tf32[150528]>() * 0.001).sin().reshape([1, 3, 224, 224])
    print model.run(image).max()
}
"""


def resnet18(folder: Path) -> Model:
    """Imported from ONNX, with its 47 MB of weights compiled in."""
    from bench import imported

    imported.convert(imported.PROBLEMS["resnet18"](folder), folder)
    (folder / "main.fab").write_text(CLASSIFY, encoding="utf-8")
    edits = [
        Edit("a comment at the top", "model.fab", "# Imported", "# New.\n# Imported"),
        Edit("a new `print`", "main.fab", "    print", "    print image.sum()\n    print"),
        Edit("one layer's activation", "model.fab", "self.b9).relu()", "self.b9).gelu()"),
        Edit("a softmax at the end", "main.fab", ".max()", ".softmax().max()"),
    ]
    return Model("main.fab", [], edits)


MODELS: dict[str, Callable[[Path], Model]] = {
    "resnet18": resnet18,
    "quadrotor": quadrotor,
    "fit_ode": fit_ode,
}


def seconds_to_run(model: Model, folder: Path, cache: Path, cores: int) -> float:
    with on_processors(cores):
        start = time.perf_counter()
        output_of(FABER, "run", folder / model.main, "--", *model.arguments, cache=cache)
        return time.perf_counter() - start


def seconds_after(edit: Edit, model: Model, folder: Path, cache: Path) -> float:
    path = folder / edit.file
    text = path.read_text(encoding="utf-8")
    if text.count(edit.old) != 1:
        raise Failure(f"{edit.file} does not contain `{edit.old}` once")
    path.write_text(text.replace(edit.old, edit.new), encoding="utf-8")
    seconds = seconds_to_run(model, folder, cache, 2)
    path.write_text(text, encoding="utf-8")
    return seconds


def edits(tools: Tools) -> Entries:
    names = tools.chosen(MODELS)
    yield BUILT
    for name in names:
        folder = tools.new_folder()
        model = MODELS[name](folder)
        for cores, title in ((1, "the first run, on one core"), (2, "the first run, on two")):
            cache = tools.new_folder()
            yield {
                "model": f"`{name}`",
                "run": title,
                "time": duration(seconds_to_run(model, folder, cache, cores)),
            }
        for edit in model.edits:
            seconds = seconds_after(edit, model, folder, cache)
            yield {
                "model": "",
                "run": f"after an edit: {edit.title}",
                "time": held(duration(seconds), seconds, most=1),
            }
