"""The kernels' unit tests again, in builds that the usual one cannot reach.

A test is skipped where its tools are missing. FABER_SLOW_TESTS=1 adds the large products to the
emulated builds.
"""

import os
import platform
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import SANITIZED

HERE = Path(__file__).resolve().parent
RUNTIME = HERE.parent.parent / "runtime"
KERNELS = RUNTIME / "kernels"
THREADS = [RUNTIME / "process" / name for name in ("threads.c", "thread_start.c", "processors.c")]
# The linker drops the parts of these that call the rest of the runtime.
TRAPS = [RUNTIME / "process" / name for name in ("trap.c", "stack.c", "status_line.c")]
DROP_UNUSED = ["-ffunction-sections", "-Wl,--gc-sections"]
MATMUL = [
    KERNELS / name for name in ("matmul.c", "matmul_blocked.c", "matmul_plan.c", "machine.c", "scratch.c")
] + [*THREADS, *TRAPS, *DROP_UNUSED]
LARGE = "odd_sizes_in_every_transposition large_products bits_and_blocks_do_not_depend_on_threads"
ARM_COMPILER = "aarch64-linux-gnu-gcc"
ON_X86 = platform.machine() == "x86_64"


def needs(*tools):
    return unittest.skipUnless(all(map(shutil.which, tools)), f"needs {' and '.join(tools)}")


@unittest.skipIf(SANITIZED, "these build their own programs, without the sanitizers")
class Variants(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def call(self, *command, skipped=""):
        environment = {**os.environ, "SKIPPED_TESTS": skipped}
        environment.pop("FABER_ISA", None)
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def compile(self, compiler, output, *arguments):
        common = ["-O2", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", f"-I{RUNTIME}", f"-I{HERE}"]
        return self.call(compiler, *common, *arguments, "-o", self.folder / output)

    def tiles(self, compiler, name, vector_bytes, *flags):
        for bits in (32, 64):
            settings = [
                f"-DTILES_NAME=faber_tiles_{name}_f{bits}",
                f"-DVECTOR_BYTES={vector_bytes}",
                f"-DELEMENT_BYTES={bits // 8}",
            ]
            output = f"{name}{bits}.o"
            self.compile(compiler, output, *settings, *flags, "-ffp-contract=off", "-c", KERNELS / "tiles.c")
            yield self.folder / output

    def passes(self, compiler, test, *arguments, runner=(), skipped=""):
        self.compile(compiler, test, HERE.parent / "unit" / f"{test}.c", *arguments, "-pthread", "-lm")
        skipped = "" if os.environ.get("FABER_SLOW_TESTS") else skipped
        self.assertIn("passed", self.call(*runner, self.folder / test, skipped=skipped))

    @needs(ARM_COMPILER, "qemu-aarch64")
    def test_neon(self):
        tiles = self.tiles(ARM_COMPILER, "portable", 16)
        runner = ["qemu-aarch64"]
        self.passes(ARM_COMPILER, "matmul_test", "-static", *MATMUL, *tiles, runner=runner, skipped=LARGE)

    @needs("gcc")
    @unittest.skipUnless(ON_X86, "needs x86-64")
    def test_the_shapes_of_avx512_without_its_instructions(self):
        tiles = self.tiles("gcc", "portable", 64, "-O0", "-Wno-psabi")
        aliases = [
            f"-Dfaber_tiles_{name}_f{bits}=faber_tiles_portable_f{bits}"
            for name in ("avx2", "avx512")
            for bits in (32, 64)
        ]
        self.passes("gcc", "matmul_test", *aliases, *MATMUL, *tiles, skipped=LARGE)

    @needs("gcc", "setarch")
    def test_the_pool_has_no_races(self):
        # Older sanitizers cannot start under the wide address randomisation of newer kernels.
        runner = ["setarch", platform.machine(), "-R"]
        if subprocess.run([*runner, "true"], capture_output=True, check=False).returncode != 0:
            runner = []
        self.passes("gcc", "threads_test", "-fsanitize=thread", "-DFABER_SANITIZE", *THREADS, runner=runner)


if __name__ == "__main__":
    unittest.main()
