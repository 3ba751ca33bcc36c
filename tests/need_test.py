"""scripts/need, on a stand-in for Debian that has only the commands that a test gives it."""

import shutil

from harness import ROOT, FaberTest, execute


class NeedTest(FaberTest):
    def need(self, *groups, user=0, commands=(), compiler=None, apt_status=0):
        """No library is installed, and `apt-get` only prints its arguments."""
        scripts = {"id": f"echo {user}", "dpkg-query": "exit 1", "apt-get": f'echo "$@"; exit {apt_status}'}
        for name, body in {**scripts, **dict.fromkeys(commands, "exit 1")}.items():
            self.write(f"bin/{name}", f"#!/bin/sh\n{body}\n").chmod(0o755)
        for name in ("env", "grep"):
            (self.folder / "bin" / name).symlink_to(shutil.which(name))
        result = execute(
            [ROOT / "scripts/need", *groups], settings={"PATH": self.folder / "bin", "CC": compiler}
        )
        shutil.rmtree(self.folder / "bin")
        return result

    def test_the_compiler_that_is_installed(self):
        cases = [
            (None, [], ["gcc"]),
            (None, ["cc"], []),
            (None, ["clang"], []),
            ("cc", [], ["gcc"]),
            ("clang", ["cc", "gcc"], ["clang"]),
            ("clang-16 -g", [], ["clang-16"]),
            ("clang", ["clang"], []),
            ("/opt/some/cc", [], []),
        ]
        for compiler, commands, expected in cases:
            with self.subTest(compiler=compiler, commands=commands):
                words = self.succeeds(self.need("build", commands=commands, compiler=compiler)).split()
                self.assertEqual([word for word in words if "cc" in word or "clang" in word], expected)
                self.assertIn("zlib1g-dev", words)

    def test_a_package_of_two_groups_is_named_once(self):
        self.assertEqual(self.succeeds(self.need("test", "python")).split().count("python3"), 1)

    def test_without_the_right_it_prints_the_line_to_run(self):
        line = "apt-get install --no-install-recommends dataset-fashion-mnist"
        self.fails(self.need("data", user=1000, commands=["sudo"]), f"&& sudo {line}")
        self.fails(self.need("data", user=1000), "as root", f"&& {line}")
        self.fails(self.need("data", apt_status=100), f"&& {line}")

    def test_an_unknown_group_is_refused(self):
        self.fails(self.need("everything"), "there is no group everything", status=2)
