"""Work that a single lane would do, or that would fill memory: its grids and bytes, as the stand-in counts them."""

from __future__ import annotations

import re

from devices.support import DeviceTest, stand_in

PROGRAM = """
import from "std:make" make
import from "std:nn" nn

fn loss<size T>(tf32[2, T, 64] q, tf32[2, T, 64] k) → f32 {
    return nn.attention(q, k, k.sin(), true).sum()
}

fn scatter<size N, size R, size C>(int stride) {
    const _ places ← make.iota<ti64[N]>() * stride % R
    print make.iota<tf32[R, C]>().scatter_add(places, make.iota<tf32[N, C]>().sin())[0, 0]
}

main args argv {
    const int n ← argv[1] ↦ int
    if argv[0] ≡ "scan" {
        print make.iota<tf32[4000000]>().sin().cumsum(0)[n]
    } elif argv[0] ≡ "any scan" {
        print make.iota<tf32[n]>().sin().cumsum(0)[n - 1]
    } elif argv[0] ≡ "histogram" {
        scatter<1000000, 256, 1>(n)
    } elif argv[0] ≡ "embedding" {
        scatter<8192, 50000, 128>(n)
    } elif argv[0] ≡ "attention" {
        const _ q ← make.iota<tf32[2, 8192, 64]>().sin()
        print loss(q, q.cos())
    } else {
        const _ q ← make.iota<tf32[2, n, 64]>().sin()
        const _ k ← q.cos()
        const [value, for_q, for_k] ← loss(q, k)∇[q, k]
        print value, for_q.sum(), for_k.sum()
    }
}
"""

MEBIBYTE = 1 << 20


class LanesTest(DeviceTest):
    def test_launches_and_bytes(self) -> None:
        self.write("a.fab", PROGRAM)
        self.settings.update(
            stand_in("cuda"), FABER_BACKEND="cuda", FABER_STATS="1", STAND_IN_RUNS_NOTHING="1"
        )
        # The scores of that attention are 512 MiB. `busiest` is the launch that adds up the operand.
        for name, n, most_launches, most_mebibytes, busiest in (
            ("scan", "7", 8, 20, 1),
            ("any scan", "4000000", 9, 36, 2),
            ("histogram", "3", 7, 28, -2),
            ("embedding", "3", 6, 28, -1),
            ("attention", "0", 170, 68, None),
            ("gradient", "8192", 470, 100, None),
        ):
            with self.subTest(name):
                log = self.write("log", "")
                result = self.faber("run", "a.fab", "--", name, n, STAND_IN_LOG=log, STAND_IN_ROOMY="1")
                self.succeeds(result)
                counts = self.statistics(result)
                self.assertLessEqual(counts["launches"], most_launches)
                self.assertLessEqual(counts["peak"], most_mebibytes * MEBIBYTE)
                self.assertLessEqual(counts["uploaded"], 2048)
                if busiest is not None:
                    self.assertGreaterEqual(int(re.findall(r"groups (\d+)", log.read_text())[busiest]), 132)
