"""What users of each release wrote in Python still runs."""

import sys

import pytest

from compatibility.releases_test import RELEASES
from harness import FABER, execute

PACKAGE = FABER.parent / "python"


@pytest.mark.skipif(not list(PACKAGE.glob("faber/_native*.so")), reason="run `make python` first")
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_host(release):
    result = execute([sys.executable, release / "host.py"], settings={"PYTHONPATH": PACKAGE})
    assert result.returncode == 0, result.stderr
