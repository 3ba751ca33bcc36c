"""`std:dist`: alone, and under `mpirun` where there is an MPI."""

import json
import shutil
import struct
import unittest

from harness import FABER, ROOT, FaberTest, execute

HAS_MPI = bool(shutil.which("mpirun") and shutil.which("mpicc"))
# Open MPI otherwise refuses root, and more ranks than cores. It does not free all that it allocates.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "ASAN_OPTIONS": "detect_leaks=0",
    "FABER_THREADS": "1",
}
PROGRAM = """
import from "std:dist" dist
import from "std:io" io
import from "std:make" make

enum Mode {
    train,
    eval
}

class Record {
    tf32[2] weight
    list<f64> parts
    list<string> names
    int steps
    Mode mode
    int ∪ null extra
}

fn exchange(int me) → string {
    const f32 x ← (me + 1) ↦ f32
    const Record record ← Record { weight = [x, 2.0 * x], parts = [x], names = ["a"], steps = 5, mode = Mode.train, extra = null }
    var Record own ← record
    if me ≡ 0 {
        own ← Record { weight = [8.0, 9.0], parts = [1.0, 2.0], names = ["é", ""], steps = 6, mode = Mode.eval, extra = 3 }
    }
    const _ large ← make.full<tf32[50, 50]>(x)
    const _ lines ← [
        "§ § § §"(dist.count(), dist.sum(me + 1), dist.mean(x), dist.sum(x ↦ f16)),
        "§ § §"(dist.sum(large).mean(), large.mean() ≡ x, dist.sum([me, 1] ∷ ti64[2])),
        "§ §"(dist.gather(me), dist.gather([x, x] ∷ tf32[2])),
        "§"(dist.mean(record)),
        "§"(dist.broadcast(own)),
    ]
    dist.barrier()
    return lines.join("\\n")
}

main args argv {
    const int me ← dist.rank()
    const int n ← me + 2
    switch argv[0] {
        case "exchange" then io.write_text("§.txt"(me), exchange(me))
        case "shapes" then print dist.sum(make.zeros<tf32[n]>())
        case "overflow" then print dist.sum(200 ∷ u8)
        case "trap" {
            assert me ≡ 0 else "the data is bad"
            dist.barrier()
        }
        default {
            if me ≡ 0 then print dist.sum(1.0)
        }
    }
}
"""
RECORD = '{{"weight": {}, "parts": {}, "names": {}, "steps": {}, "mode": {}, "extra": {}}}'
BROADCAST = RECORD.format([8.0, 9.0], [1.0, 2.0], "[é, ]", 6, "eval", 3)


def floats_in(path):
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    assert len(json.loads(data[8:start])) == 4
    return struct.unpack(f"<{(len(data) - start) // 4}f", data[start:])


class AloneTest(FaberTest):
    def test_one_process_needs_no_mpi(self):
        self.write("a.fab", PROGRAM)
        self.succeeds(self.faber("run", "a.fab", "--", "exchange"))
        mean = RECORD.format([1.0, 2.0], [1.0], "[a]", 5, "train", "null")
        lines = ["1 1 1.0 1.0", "1.0 true [0, 1]", "[0] [[1.0, 1.0]]", mean, BROADCAST]
        self.assertEqual((self.folder / "0.txt").read_text(encoding="utf-8").split("\n"), lines)
        self.fails(self.faber("run", "a.fab", "--", "exchange", OMPI_COMM_WORLD_SIZE="2"), "a.fab:", "--mpi")

    def test_a_step_of_slurm_needs_mpi_and_its_batch_script_does_not(self):
        self.write("a.fab", 'import from "std:dist" dist\nprint dist.count()')
        self.settings["SLURM_NTASKS"] = "4"
        self.fails(self.faber("run", "a.fab", SLURM_STEP_NUM_TASKS="4"), "srun started 4", "--mpi")
        for tasks in (None, "1"):
            self.assertEqual(self.succeeds(self.faber("run", "a.fab", SLURM_STEP_NUM_TASKS=tasks)), "1\n")

    def test_a_missing_mpi_is_named(self):
        self.write("a.fab", "print 1")
        self.fails(self.faber("run", "--mpi", "a.fab", MPICC="no-such-mpicc"), "E0930", "mpicc")


@unittest.skipUnless(HAS_MPI, "MPI is not installed")
class RanksTest(FaberTest):
    def launch(self, ranks, program, *arguments):
        command = ["mpirun", "-n", str(ranks), FABER, "run", "--mpi", program, "--", *arguments]
        return execute(command, self.folder, MPI_SETTINGS)

    def test_three_ranks_get_the_same_results(self):
        self.write("a.fab", PROGRAM)
        self.succeeds(self.launch(3, "a.fab", "exchange"))
        gathered = "[0, 1, 2] [[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]]"
        mean = RECORD.format([2.0, 4.0], [2.0], "[a]", 5, "train", "null")
        for rank in range(3):
            lines = (self.folder / f"{rank}.txt").read_text(encoding="utf-8").split("\n")
            self.assertEqual(lines, ["3 6 2.0 6.0", "6.0 true [3, 3]", gathered, mean, BROADCAST])

    def test_a_failure_ends_the_job_with_its_message(self):
        self.write("a.fab", PROGRAM)
        cases = {
            "trap": ("a.fab:46:", "the data is bad", "rank 1 of 2 failed"),
            "shapes": ("a.fab:43:", "sums tf32[2]", "sums tf32[3]"),
            "overflow": ("a.fab:44:", "overflow"),
            "early": ("rank 0 sums", "rank 1 has ended"),
        }
        for case, phrases in cases.items():
            with self.subTest(case):
                self.fails(self.launch(2, "a.fab", case), *phrases)

    def test_two_ranks_match_one_process_with_twice_the_batch(self):
        self.succeeds(self.faber("run", ROOT / "examples/synthetic_digits.fab", "--", "."))
        trainer = ROOT / "examples/data_parallel.fab"
        words = ("--epochs", "1", ".")
        self.succeeds(self.launch(2, trainer, "--batch", "100", *words, "two.safetensors"))
        alone = self.faber(
            "run", "--mpi", trainer, "--", "--batch", "200", *words, "one.safetensors", **MPI_SETTINGS
        )
        self.assertGreater(int(self.succeeds(alone).split()[4]), 300)  # chance is 100
        one, two = (floats_in(self.folder / f"{name}.safetensors") for name in ("one", "two"))
        self.assertLess(max(abs(a - b) for a, b in zip(one, two)), 1e-4)
