"""The commands, sections and locales of Faber 1.19. Its forms are tested in `programs/upstream`."""

from harness import ROOT, FaberTest

PROGRAMS = ROOT / "tests/programs/upstream"


class UpstreamTest(FaberTest):
    def test_device_is_backend(self):
        program = self.write("one.fab", "print 1")
        for device in ("cpu", "reference"):
            self.assertEqual(self.succeeds(self.faber("run", "--device", device, "--safe", program)), "1\n")
        for options in (["--device", "tpu"], ["--device", "cpu", "--backend", "cpu"]):
            result = self.faber("run", *options, program)
            self.assertEqual(result.returncode, 2)
            self.assertIn("--device", result.stderr)

    def test_the_manifest_gives_threads(self):
        self.write(
            "app/src/main.fab", 'import from "norma:fs" fs\nprint fs.read_file("app/faber.toml").length() > 0'
        )
        self.write("app/faber.toml", '[device]\nbackend = "cpu"\nthreads = 1\nsafe = true')
        self.assertEqual(self.succeeds(self.faber("run", "app")), "true\n")
        self.write("app/faber.toml", "[device]\nthreads = 0")
        self.fails(self.faber("run", "app"), "faber.toml:2", "`threads`")

    def test_only_tests_read_their_section(self):
        program = self.write("a.fab", 'print 1\n+++ faber test\ntest "t" { assert true }\n+++ faber\nprint 2')
        self.assertIn("1 passed", self.succeeds(self.faber("test", program)))
        self.write("a.fab", 'print 1\n+++ faber test\ntest "t" { absent() }\n+++ faber\nprint 2')
        self.assertEqual(self.succeeds(self.faber("run", program)), "1\n2\n")
        self.fails(self.faber("test", program), "absent")

    def test_every_locale_has_the_forms(self):
        tour = PROGRAMS / "tour.fab"
        for locale in sorted(path.stem for path in (ROOT / "locales").glob("*.tsv")):
            with self.subTest(locale):
                text = self.succeeds(self.faber("format", "--locale", locale, "--stdout", tour))
                self.succeeds(self.faber("check", self.write("tour.fab", text)))

    def test_a_lane_loop_is_a_map(self):
        lowered = self.succeeds(self.faber("emit", "--stage", "lower", PROGRAMS / "tour.fab"))
        ramp = lowered[lowered.index("ramp0") :]
        self.assertIn("map", ramp)

    def test_a_stencil_in_place_is_parallel(self):
        program = self.write(
            "a.fab",
            """main args argv {
                const int n ← argv.length() + 100
                var tf32[n, n] x ← vacua
                x[1, 1] ← 1.0
                var tf32[n, n + 1] y ← vacua
                for from x at [i, j] thread t const v {
                    if j > 0 then y[i, j + 1] ← x[i, j - 1] + v
                }
                print y
            }""",
        )
        code = self.succeeds(self.faber("emit", "--target", "c", program))
        self.assertIn("faber_parallel_map(", code)
        vectors = self.succeeds(self.faber("emit", "--stage", "vectorize", program))
        self.assertRegex(vectors, r"f32x\d+ = add")
        kernels = self.succeeds(self.faber("emit", "--target", "opencl", program))
        self.assertRegex(kernels, r"float v\d+ = v\d+ \+ v\d+;")
