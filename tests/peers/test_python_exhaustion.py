"""The interpreter survives a call that runs out of memory or stack. Each test has a capped process."""

import sys
import textwrap

import pytest

from harness import FABER, execute

PACKAGE = FABER.parent / "python"
if not list(PACKAGE.glob("faber/_native*.so")):
    pytest.skip("run `make python` first", allow_module_level=True)

SOURCE = """
import from "std:io" io
var list<string> names ← ["first"]

@ public
fn hoard(int count) → int {
    for range 0‥count const i { names.append("name §"(i)) }
    return names.length()
}
@ public
fn product(tf32[1024, 1024] a, bool multiplies) → f32 { return multiplies ? (a · a).sum() : 0.0 }
@ public
fn stored(string path) → f64 { return io.load<tf64[_]>(path).sum() }
@ public
fn depth(int n) → f64 { return n ≡ 0 ? 0.0 : (depth(n - 1) + 1.0).abs() }
"""

OPENING = f"""
import contextlib, os, resource, threading, numpy, faber
m = faber.compile({SOURCE!r})

@contextlib.contextmanager
def spare(megabytes):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)

def failure(function, *arguments):
    try:
        function(*arguments)
    except faber.RunError as error:
        return error
"""


def run(script, folder):
    done = execute([sys.executable, "-c", OPENING + textwrap.dedent(script)], folder, {"PYTHONPATH": PACKAGE})
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_call_that_takes_all_the_memory_gives_it_back(tmp_path):
    script = """
        m.hoard(1)
        blocks = faber._native.live_blocks()
        with spare(32):
            for _ in range(3):
                error = failure(m.hoard, 10**12)
                print(isinstance(error, MemoryError), faber._native.live_blocks() - blocks)
            print(m.hoard(1000))
    """
    assert run(script, tmp_path) == "True 0\n" * 3 + "1002\n"


def test_a_product_without_room_for_its_buffers(tmp_path):
    script = """
        a = numpy.ones((1024, 1024), numpy.float32)
        m.product(a, False)
        reports = set()
        for megabytes in range(8):
            with spare(megabytes):
                error = failure(m.product, a, True)
            reports.add(type(error).__name__)
        print("OutOfMemoryError" in reports, reports <= {"OutOfMemoryError", "NoneType"}, m.product(a, True) == 2**30)
    """
    assert run(script, tmp_path) == "True True True\n"


def test_a_file_too_large_for_memory_is_closed(tmp_path):
    script = """
        numpy.save("small.npy", numpy.ones(3))
        numpy.lib.format.open_memmap("large.npy", "w+", numpy.float64, (1 << 24,))
        m.stored("small.npy")
        descriptors = os.listdir("/proc/self/fd")
        with spare(32):
            print(type(failure(m.stored, "large.npy")).__name__)
        print(os.listdir("/proc/self/fd") == descriptors, m.stored("small.npy"))
    """
    assert run(script, tmp_path) == "OutOfMemoryError\nTrue 3.0\n"


def test_recursion_on_a_thread_with_a_small_stack(tmp_path):
    script = """
        m.depth(1)
        threading.stack_size(128 << 10)
        with spare(256):
            thread = threading.Thread(target=lambda: print(m.depth(20000), "too deep" in str(failure(m.depth, -1))))
            thread.start()
            thread.join()
    """
    assert run(script, tmp_path) == "20000.0 True\n"
