"""Tensors of more than 2^31 elements, where an offset that is held in 32 bits goes wrong."""

import re
import unittest
from pathlib import Path

from harness import SANITIZED, FaberTest

NEEDED_BYTES = 14 << 30
CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes():
    if not Path("/proc/meminfo").exists():
        return 0
    free = int(re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[1]) << 10
    limits = [Path(path).read_text().strip() for path in CGROUP_LIMITS if Path(path).exists()]
    return min([free, *(int(limit) for limit in limits if limit.isdigit())])


@unittest.skipIf(SANITIZED or available_bytes() < NEEDED_BYTES, "needs 14 GiB of memory, and no sanitizer")
class LargeTest(FaberTest):
    def test_the_last_row_of_a_product(self):
        program = """
            import from "std:make" make

            main args words {
                var tf32[65537, 32768] a ← make.full(1.0 + (words.length() ↦ f32))
                const tf32[65537, 1] c ← a · make.ones<tf32[32768, 1]>()
                print c.min(), c.max(), c[65536, 0]
                a[65536, 32767] ← 3.0
                print (a · make.ones<tf32[32768, 1]>())[65536, 0], a.sum(1)[65536], a.argmax()
            }
        """
        printed = self.succeeds(self.faber("run", self.write("large.fab", program)))
        self.assertEqual(printed, f"32768.0 32768.0 32768.0\n32770.0 32770.0 {65537 * 32768 - 1}\n")
