"""The Python in the manual: its blocks, and what docs/from-python.md says that NumPy, PyTorch and JAX give."""

import sys

import jax
import numpy as np
import pytest
import torch

from docs.pages import PAGES, blocks_of
from docs.tables import cells, definitions
from harness import FABER, ROOT, execute, first_difference

PACKAGE = FABER.parent / "python"
BLOCKS = [block for page in PAGES for block in blocks_of(page) if block.language == "python"]
CELLS = [cell for cell in cells() if cell.language != "Faber"]


@pytest.mark.parametrize("block", [one for one in BLOCKS if not one.untested], ids=lambda block: block.place)
def test_block(block, tmp_path):
    if "import faber" in block.text and not list(PACKAGE.glob("faber/_native*.so")):
        pytest.skip("run `make python` first")
    result = execute([sys.executable, "-c", block.text], tmp_path, {"PYTHONPATH": PACKAGE})
    assert result.returncode == 0, result.stderr
    assert result.stdout == (block.output or "")
    for program in blocks_of(ROOT / block.place.partition(":")[0]):
        if "after_python" in program.flags:
            (tmp_path / program.name).write_text(program.text, encoding="utf-8")
            result = execute([FABER, "run", program.name], tmp_path)
            assert (result.returncode, result.stdout) == (0, program.output), result.stderr


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize("cell", CELLS, ids=lambda cell: f"{cell.language}: {cell.expression}")
def test_cell(cell):
    names = {}
    exec(definitions("python"), names)
    convert = {"PyTorch": torch.tensor, "JAX": jax.numpy.asarray}.get(cell.language, np.asarray)
    names.update({name: convert(value) for name, value in names.items() if isinstance(value, np.ndarray)})
    exec("\n".join(cell.statements), names)
    numbers = np.asarray(eval(cell.expression, names), dtype=float).ravel().tolist()
    assert first_difference(str(numbers), cell.gives) is None
