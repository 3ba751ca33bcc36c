"""What the unit tests of the file readers cannot make: other tools' zip files, and a locale."""

import struct
import zipfile
from unittest import mock

from harness import FaberTest

PROGRAM = """
import from "std:io" io

class Note {
    string text
}

main args argv {
    const string path ← argv[1]
    switch argv[0] {
        case "show" then print io.load<tf32[_]>(path)
        case "many" {
            var list<string> words ← vacua
            for range 0‥66000 const i {
                words.append("§"(i))
            }
            io.save(path, words)
            print io.load<list<string>>(path) ≡ words
        }
        case "note" {
            io.save(path, Note { text = "only this" })
            print io.load<Note>(path).text
        }
    }
}
"""
HEADER = b"{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }\n"
ELEMENTS = struct.pack("<2f", 1.5, -2)
NPY = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(HEADER)) + HEADER + ELEMENTS


class DataFilesTest(FaberTest):
    def setUp(self):
        super().setUp()
        self.write("a.fab", PROGRAM)

    def run_program(self, *arguments, **settings):
        return self.faber("run", "a.fab", "--", *arguments, **settings)

    def zipped(self, compression):
        with zipfile.ZipFile(self.folder / "a.npz", "w", compression) as archive:
            archive.writestr("x.npy", NPY)
        return (self.folder / "a.npz").read_bytes()

    def test_zip64_fields(self):
        for compression in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with self.subTest(compression), mock.patch.object(zipfile, "ZIP64_LIMIT", 10):
                self.assertIn(b"PK\x06\x06", self.zipped(compression))
                self.assertEqual(self.succeeds(self.run_program("show", "a.npz")), "[1.5, -2.0]\n")

    def test_more_members_than_a_plain_zip_counts(self):
        self.assertEqual(self.succeeds(self.run_program("many", "a.npz")), "true\n")
        with zipfile.ZipFile(self.folder / "a.npz") as archive:
            self.assertEqual(len(archive.namelist()), 66000)

    def test_a_wrong_checksum_is_an_error(self):
        (self.folder / "a.npz").write_bytes(self.zipped(zipfile.ZIP_STORED).replace(ELEMENTS, bytes(8)))
        self.fails(self.run_program("show", "a.npz"), "a.npz", "CRC")

    def test_metadata_alone_loads_again(self):
        self.assertEqual(self.succeeds(self.run_program("note", "a.safetensors")), "only this\n")

    def test_the_locale_does_not_change_numbers(self):
        self.write("a.csv", "1.5\n2.25\n")
        self.assertEqual(
            self.succeeds(self.run_program("show", "a.csv", LC_ALL="de_DE.UTF-8")), "[1.5, 2.25]\n"
        )
