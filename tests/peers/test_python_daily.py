"""The Python package in daily work: defaults, `bf16`, printing, Ctrl-C, PyTorch's autograd and notebooks."""

import contextlib
import inspect
import io
import os
import signal
import sys

import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from test_python import PACKAGE, faber

from harness import execute

SOURCE = """
import from "std:diff" diff
import from "std:linalg" linalg
import from "std:make" make

var f64 gain ← 2.0
var f64 offset ← 0.5
class Dense<size I, size O> {
    tf64[I, O] weight
    tf64[O] bias
    string label
}

@ public
fn shifted<size N>(tf64[N] x, f64 by coalesce offset, tf64[N] times coalesce x, int extra optional) → tf64[N] {
    return (x + by) * times + ((extra coalesce 0) ↦ f64)
}
@ public
fn ramp(int n coalesce 3) → tf64[n] { return make.iota<tf64[n]>() }
@ public
fn set_both(f64 to) {
    gain ← to
    offset ← to
}
@ public
fn narrow<size N>(tensor<bf16, [N]> x, bf16 by) → tuple<tensor<bf16, [N]>, bf16> { return tuple<_, _>[x * by, x[0]] }
@ public
fn speak(string words) {
    print words, 1
    warn "aside"
}
@ public
fn spin(f64 x) → f64 {
    var list<f64> kept ← [x]
    while x < 2.0 { x ← x.sin() }
    return x + kept[0]
}
fn spin_row(tf64[1] row) → f64 {
    var f64 x ← row[0]
    for range 0‥50 const _ { x ← x + 1e-12 * x.sin() }
    return spin(x)
}
# Of two threads, the worker starts at the middle row.
@ public
fn spin_rows(f64 x) → f64 {
    var tf64[4096, 1] rows ← make.full<tf64[4096, 1]>(3.0)
    rows[2048, 0] ← x
    return diff.map(spin_row, rows).sum()
}
fn next_gain() → f64 {
    gain ← gain + 1.0
    return gain
}
@ public
fn dot<size N>(tf64[N] a, tf64[N] b, f64 by coalesce next_gain()) → f64 { return by * (a · b) }
@ public
fn branch(int n) → int { return n < 2 ? 1 : (branch(n - 1) + branch(n - 2)) % 1000 }
@ public
fn solved<size N>(tf64[N, N] a, tf64[N] b, f64 scale coalesce 1.0) → tuple<tf64[N], f64, int> ⇥ string {
    throw "negative" if scale < 0.0
    const tf64[N] x ← scale * linalg.solve(a, b)
    return tuple<_, _, _>[x, gain * (x · x), N]
}
@ public
fn network<size D>(list<Dense<D, D>> layers, tf64[D] x) → tf64[D] {
    for from layers const layer { x ← (x · layer.weight + layer.bias).tanh() }
    return x
}
"""


@pytest.fixture(scope="module")
def m():
    return faber.compile(SOURCE)


def leaves(*shapes):
    generator = torch.Generator().manual_seed(1)
    return [
        torch.randn(shape, dtype=torch.float64, generator=generator, requires_grad=True) for shape in shapes
    ]


def test_defaults_are_evaluated_at_each_call(m):
    x = np.array([1.0, 2.0])
    m.set_both(0.5)
    assert_array_equal(m.shifted(x), [1.5, 5.0])
    assert_array_equal(m.shifted(x, extra=10), [11.5, 15.0])
    m.set_both(1.0)
    assert_array_equal(m.shifted(x), [2.0, 6.0])
    assert_array_equal(m.ramp(), [0.0, 1.0, 2.0])
    assert "by: 'f64' = offset" in str(inspect.signature(m.shifted))
    with pytest.raises(TypeError, match="missing a required argument: 'x'"):
        m.shifted(by=1.0)


def test_bf16_comes_from_numpy_pytorch_and_lists(m):
    numbers = [1.5, -3.0, 4096.0]
    for x in (np.array(numbers, ml_dtypes.bfloat16), torch.tensor(numbers, dtype=torch.bfloat16), numbers):
        scaled, first = m.narrow(x, 2)
        assert scaled.dtype == ml_dtypes.bfloat16
        assert (scaled.tolist(), first) == ([3.0, -6.0, 8192.0], 1.5)
    for dtype in (np.float16, np.uint16, np.float32):
        with pytest.raises(faber.TypeMismatchError, match="convert it to bfloat16"):
            m.narrow(np.ones(3, dtype), 2)


def test_print_goes_to_pythons_streams(m):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        m.speak("naïve %s")
    assert (out.getvalue(), err.getvalue()) == ("naïve %s 1\n", "aside\n")
    out.close()
    with contextlib.redirect_stdout(out), pytest.raises(ValueError, match="closed file"):
        m.speak("lost")

    class Echo(io.StringIO):
        def write(self, text):
            m.speak(text)

    with contextlib.redirect_stdout(Echo()), pytest.raises(RuntimeError, match="cannot be called from"):
        m.speak("again")


@pytest.mark.parametrize(
    ("name", "short", "endless"), [("spin", 3.0, 1.0), ("spin_rows", 3.0, 1.0), ("branch", 1, 200)]
)
def test_a_signal_interrupts_a_call(m, name, short, endless):
    function = getattr(m, name)
    expected = function(short)
    blocks = faber._native.live_blocks()
    seen = []

    def handle(number, frame):
        seen.append(number)
        if len(seen) == 2:  # the call goes on after a handler that returns
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGALRM, handle), signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    with pytest.raises(KeyboardInterrupt):
        function(endless)
    signal.signal(signal.SIGALRM, previous[0])
    signal.signal(signal.SIGINT, previous[1])
    assert faber._native.live_blocks() == blocks
    assert function(short) == expected


def test_autograd_agrees_with_pytorchs_own(m):
    m.set_both(2.0)
    solved = faber.torch.function(m.solved)
    a, b, scale = leaves((3, 3), (3,), ())
    x, energy, order = solved(a.T, b, scale=scale.abs())
    own = scale.abs() * torch.linalg.solve(a.T, b)
    assert order == 3
    found = torch.autograd.grad(x.sin().sum() + energy, (a, b, scale))
    expected = torch.autograd.grad(own.sin().sum() + 2 * own @ own, (a, b, scale))
    for each, wanted in zip(found, expected):
        assert_allclose(each, wanted, rtol=1e-10)
    assert torch.autograd.gradcheck(lambda b: solved(a.detach(), b)[1], b)
    with pytest.raises(faber.ThrownError, match="negative"):
        solved(a, b, -1.0)


def test_autograd_reaches_into_records_and_lists(m):
    network = faber.torch.function(m.network)

    def apply(weight, bias, x):
        return network([{"weight": weight, "bias": bias, "label": name} for name in "ab"], x)

    assert torch.autograd.gradcheck(apply, leaves((2, 2), (2,), (2,)))


def test_autograd_follows_lists_of_tensors_and_arrays_that_are_reused(m):
    dot = faber.torch.function(m.dot)
    k, a = leaves((), (2,))
    row = np.empty(2)
    total = dot([k, 0.0], [5.0, 7.0], 1.0)
    for numbers in ([1.0, 2.0], [10.0, 20.0]):
        row[:] = numbers
        total = total + dot(a, row, 1.0)
    total.backward()
    assert (k.grad.item(), a.grad.tolist()) == (5.0, [11.0, 22.0])
    with pytest.raises(faber.TypeMismatchError, match="`a` of `dot`"):
        dot([k, a], row, 1.0)
    with pytest.raises(faber.Error, match="cannot run it again"):
        dot(a, row)


def test_autograd_refuses_what_it_would_get_wrong(m):
    with pytest.raises(faber.Error, match="cannot run it again"):
        faber.torch.function(m.set_both)
    a, b = leaves((3, 3), (3,))
    _, energy, _ = faber.torch.function(m.solved)(a, b)
    m.set_both(3.0)
    with pytest.raises(faber.Error, match="has changed since the forward pass"):
        energy.backward()


def test_a_notebook_cell_in_ipython(tmp_path):
    cells = [
        "%load_ext faber",
        '%%faber\nprint "loaded"\n@ public\nfn twice(f64 x) → f64 { return 2.0 * x }',
        "print(twice(4))",
        "%%faber\n@ public\nfn twice(f64 x) → f64 { return nothing }",
    ]
    script = f"shell = get_ipython()\nfor cell in {cells!r}: shell.run_cell(cell)"
    settings = {"PYTHONPATH": str(PACKAGE), "IPYTHONDIR": os.fspath(tmp_path)}
    done = execute([sys.executable, "-m", "IPython", "--colors=nocolor", "-c", script], settings=settings)
    assert done.stdout.startswith("loaded\n8.0\n<cell>:3:32: error[E0201]"), done.stdout + done.stderr
    assert "Traceback" not in done.stdout
