"""Pictures load as Pillow reads them, sounds as SciPy does, and shards as Hugging Face writes them."""

import gzip
import io
import struct
import tempfile
import zlib
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from huggingface_hub import save_torch_state_dict
from PIL import Image, ImageOps
from scipy.fft import dct
from scipy.io import wavfile

from harness import FABER, ROOT, FaberTest, execute

KINDS = [
    *("tu8[_, _, _]", "tu8[_, _, 1]", "tu8[_, _, 2]", "tu8[_, _, 3]", "tu8[_, _, 4]", "tu8[_, _]"),
    *("tu16[_, _, _]", "tf32[_, _, 3]", "tu8[3, _, 3]"),
    *("tf64[_, _]", "tf32[_]", "tu8[_]", "ti16[_, _]", "ti32[_, _]", "Sound"),
]
# Each pair of arguments is a type and a file. It saves what it loads, or prints why it could not.
CONVERT = """
import from "std:io" io
class Sound {{
    tf32[_] samples
    int rate
}}
main args argv {{
    for range 0‥argv.length() step 2 const i {{
        do {{
            {cases}
            print "loaded"
        }} catch cause {{
            print cause
        }}
    }}
}}
""".format(
    cases="\n".join(
        f'if argv[i] ≡ "{kind}" then io.save("§.safetensors"(i), io.try_load<{kind}>(argv[i + 1]))'
        for kind in KINDS
    )
)
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.integers(0, 256, (19, 23, 4), np.uint8)


def encoded(picture, form, **settings):
    file = io.BytesIO()
    picture.save(file, form, **settings)
    return file.getvalue()


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(width, height, depth, colour, rows, interlace=0):
    """For the kinds that Pillow does not write."""
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlace))
    data = png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + data + png_chunk(b"IEND", b"")


def chunk(name, data, size=None):
    return name + struct.pack("<I", len(data) if size is None else size) + data + b"\0" * (len(data) % 2)


def format_chunk(bits, channels=2, code=1, is_extensible=False):
    frame = channels * bits // 8
    fields = struct.pack(
        "<HHIIHH", 0xFFFE if is_extensible else code, channels, 8000, 8000 * frame, frame, bits
    )
    guid = struct.pack("<HHII", 22, bits, 0, code) + bytes.fromhex("00001000800000aa00389b71")
    return chunk(b"fmt ", fields + guid * is_extensible)


def wav(*chunks, size=None):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks), size)


class MediaTest(FaberTest):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (folder / "convert.fab").write_text(CONVERT, encoding="utf-8")
        built = execute([FABER, "build", "convert.fab", "-o", "convert"], folder)
        assert built.returncode == 0, built.stderr
        cls.convert = folder / "convert"

    def check(self, cases):
        """A case is a type, a file's bytes, and the array or the words of the error."""
        arguments = []
        for i, (kind, data, _) in enumerate(cases):
            (self.folder / f"file{i}").write_bytes(data)
            arguments += [kind, f"file{i}"]
        lines = self.succeeds(execute([self.convert, *arguments], self.folder))
        for i, ((kind, _, expected), line) in enumerate(zip(cases, lines.splitlines(), strict=True)):
            if isinstance(expected, str):
                self.assertRegex(line, f"^cannot load `file{i}`: .*{expected}")
                continue
            self.assertEqual(line, "loaded", kind)
            found = safetensors.numpy.load_file(self.folder / f"{2 * i}.safetensors")
            for name, array in (expected if isinstance(expected, dict) else {"value": expected}).items():
                np.testing.assert_array_equal(found[name], array, f"case {i}, {kind}", strict=True)

    def test_every_kind_of_picture_in_every_number_of_channels(self):
        source = Image.fromarray(NOISE)
        colours = source.convert("RGB")
        passes = [
            (0, 8, 0, 8),
            (0, 8, 4, 8),
            (4, 8, 0, 4),
            (0, 4, 2, 4),
            (2, 4, 0, 2),
            (0, 2, 1, 2),
            (1, 2, 0, 1),
        ]
        interlaced = [row for y, down, x, across in passes for row in NOISE[y::down, x::across]]
        files = [
            *((mode, encoded(source.convert(mode), "PNG")) for mode in ("L", "LA", "RGB", "RGBA")),
            ("L", encoded(colours.convert("1"), "PNG")),
            ("L", png(46, 19, 4, 0, NOISE[..., 0])),
            ("RGBA", png(23, 19, 8, 6, interlaced, interlace=1)),
            ("RGB", encoded(colours.quantize(13), "PNG")),
            ("RGBA", encoded(colours.quantize(200), "PNG", transparency=bytes(range(200)))),
            ("RGBA", encoded(colours, "PNG", transparency=colours.getpixel((0, 0)))),
            ("L", encoded(source.convert("L"), "JPEG")),
            ("RGB", encoded(colours, "JPEG", subsampling=0, restart_marker_rows=1) + b"a trailer"),
            ("RGB", encoded(colours, "JPEG", progressive=True)),
            ("RGB", encoded(Image.frombytes("CMYK", source.size, NOISE.tobytes()), "JPEG")),
        ]
        cases = []
        for own, data in files:
            picture = Image.open(io.BytesIO(data)).convert(own)
            for channels, mode in (("_", own), (1, "L"), (2, "LA"), (3, "RGB"), (4, "RGBA")):
                cases.append((f"tu8[_, _, {channels}]", data, np.atleast_3d(picture.convert(mode))))
        self.check([*cases, ("tu8[_, _, 3]", gzip.compress(files[2][1]), NOISE[..., :3])])

    def test_depths_masks_and_orientations(self):
        deep = RANDOM.integers(0, 65536, (4, 5, 3), np.uint16)
        deep_file = png(5, 4, 16, 2, deep.astype(">u2"))
        colours = Image.fromarray(NOISE[..., :3])
        mask, greys = colours.quantize(5), colours.convert("L").quantize(9)
        cases = [
            ("tu16[_, _, _]", deep_file, deep),
            ("tu8[_, _, 3]", deep_file, np.round(deep / 257).astype(np.uint8)),
            ("tu16[_, _, _]", encoded(colours, "PNG"), np.asarray(colours).astype(np.uint16) * 257),
            ("tu8[_, _]", encoded(mask, "PNG"), np.asarray(mask)),
            ("tu8[_, _]", encoded(greys, "PNG"), np.asarray(greys.convert("L"))),
            ("tu8[_, _]", encoded(colours, "PNG"), "found one in colour"),
            ("tf32[_, _, 3]", encoded(colours, "JPEG"), "loads as a tensor of u8 or u16"),
            ("Sound", encoded(colours, "PNG"), "loads as a tensor of u8 or u16"),
            ("tu8[3, _, 3]", encoded(colours, "PNG"), r"expected the shape \[3, _, 3\], found \[19, 23, 3\]"),
        ]
        for orientation in range(10):
            exif = Image.Exif()
            exif.endian = "<>"[orientation % 2]
            exif.update({0x010F: "a camera", 0x0112: orientation})
            for form in ("JPEG", "PNG"):
                data = encoded(colours, form, exif=exif)
                cases.append(
                    ("tu8[_, _, 3]", data, np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data)))))
                )
        self.check(cases)

    def test_no_part_of_a_damaged_picture_is_given(self):
        colours = Image.fromarray(NOISE[..., :3])
        whole = [
            encoded(colours, "PNG"),
            encoded(colours, "JPEG"),
            encoded(colours, "JPEG", progressive=True),
        ]
        cases = [(data[:size], "cut short") for data in whole for size in (*range(8, len(data), 41), -1)]
        sizes = whole[1].index(b"\xff\xc0") + 5
        huge = whole[1][:sizes] + struct.pack(">HH", 60000, 60000) + whole[1][sizes + 4 :]
        cases += [
            (whole[0][:200] + bytes([whole[0][200] ^ 1]) + whole[0][201:], "damaged"),
            (whole[0].replace(b"\r\n", b"\n", 1), "damaged"),
            (png(23, 19, 8, 6, NOISE[:10]), "damaged"),
            (whole[1][:-100] + b"\xff\xd9", "damaged"),
            (png(100000, 100000, 8, 6, NOISE), "cut short"),
            (png(20000, 20000, 1, 0, NOISE) + bytes(100000), "too large"),
            (huge, "cut short"),
            (huge + bytes(1000000), "too large"),
        ]
        self.check([("tu8[_, _, 3]", data, words) for data, words in cases])

    def test_every_kind_of_sample(self):
        cases = []
        for bits, code in ((8, 1), (16, 1), (24, 1), (32, 1), (32, 3), (64, 3)):
            samples = RANDOM.bytes(5001 * 2 * bits // 8)
            if code == 3:
                samples = RANDOM.normal(size=5001 * 2).astype(f"<f{bits // 8}").tobytes()
            for is_extensible in (False, True):
                described = format_chunk(bits, 2, code, is_extensible)
                data = wav(
                    chunk(b"JUNK", b"odd"), described, chunk(b"data", samples), chunk(b"LIST", b"INFO")
                )
                stored = wavfile.read(io.BytesIO(data))[1]
                scale = 1.0 if code == 3 else 2.0 ** (8 * stored.itemsize - 1)
                cases.append(("tf64[_, _]", data, (stored.astype(np.float64) - 128 * (bits == 8)) / scale))
                cases.append(("ti16[_, _]", data, stored if bits == 16 else f"found {bits}-bit samples"))
                if stored.dtype == np.int32:
                    cases.append(("ti32[_, _]", data, stored))
        self.check(cases)

    def test_sounds_as_recorders_and_pipes_leave_them(self):
        samples = RANDOM.integers(-32768, 32768, 101, np.int16)
        written = io.BytesIO()
        wavfile.write(written, 22050, samples)
        mono, raw, floats = format_chunk(16, 1), samples.tobytes(), (samples / 32768).astype(np.float32)
        sizes = chunk(b"ds64", struct.pack("<QQQI", 0, len(raw), len(samples), 0))
        long = (
            b"RF64"
            + wav(sizes, mono, chunk(b"data", raw, 2**32 - 1), chunk(b"LIST", b"INFO"), size=2**32 - 1)[4:]
        )
        streams = [
            (2**32 - 1, 2**32 - 1),
            (0x7FFFF024, 0x7FFFF000),
            (0x80000024, 0x80000000),
            (36, 0),
            (0, 0),
        ]
        sound = [
            *(wav(mono, chunk(b"data", raw, part), size=whole) for whole, part in streams),
            *(long, wav(chunk(b"data", raw), mono), gzip.compress(written.getvalue())),
        ]
        self.check(
            [
                ("Sound", written.getvalue(), {"samples": floats, "rate": np.array(22050)}),
                *(("tf32[_]", data, floats) for data in sound),
                ("tf32[_]", wav(mono, chunk(b"data", b""), chunk(b"LIST", b"INFO")), floats[:0]),
                ("tu8[_]", wav(format_chunk(8, 1), chunk(b"data", b"abc")), np.frombuffer(b"abc", np.uint8)),
                *(("tf32[_]", written.getvalue()[:size], "cut short") for size in range(12, 246, 7)),
                ("tf32[_]", sound[0][:-1], "end inside a frame"),
                ("tf32[_]", wav(format_chunk(16), chunk(b"data", raw[:8])), "expected one channel, found 2"),
                ("tf32[_]", wav(format_chunk(8, 1, code=7), chunk(b"data", raw)), "compressed"),
                ("tf32[_]", wav(format_chunk(16, 0), chunk(b"data", raw)), "0 channels"),
                ("tf32[_]", wav(mono, bytes(100)), "no chunk starts at byte 36"),
            ]
        )

    def test_shards_a_picture_and_a_sound_while_compiling_and_running(self):
        weights = {f"blocks.{i}.weight": torch.full((40, 10), float(i)) for i in range(5)}
        save_torch_state_dict(weights, self.folder, max_shard_size=4000)
        self.assertEqual(len(list(self.folder.glob("model-*.safetensors"))), 3)
        Image.fromarray(NOISE).save(self.folder / "a.png")
        wavfile.write(self.folder / "a.wav", 8000, np.array([16384, 8192], np.int16))
        program = """
            import from "std:io" io
            class Block { tf32[40, 10] weight }
            class Model { list<Block> blocks }
            const string index ← "model.safetensors.index.json"
            print io.load<Model>(index).blocks[3].weight.sum(), comptime(io.load<Model>(index)).blocks[4].weight.sum()
            print comptime(io.load<tu8[_, _, 3]>("a.png"))[18, 22, 2], comptime(io.load<tf32[_]>("a.wav")).sum()
        """
        source = self.write("a.fab", program)
        self.assertEqual(
            self.succeeds(self.faber("run", source)), f"1200.0 1600.0\n{NOISE[18, 22, 2]} 0.75\n"
        )
        last = {"blocks.4.weight": np.ones((40, 10), np.float32)}
        safetensors.numpy.save_file(last, self.folder / "model-00003-of-00003.safetensors")
        self.assertIn("1200.0 400.0\n", self.succeeds(self.faber("run", source)))

    def test_the_keyword_spotter_hears_mfccs(self):
        samples = RANDOM.integers(-9000, 9000, 12000, np.int16)
        wavfile.write(self.folder / "a.wav", 16000, samples)
        self.write("a.csv", "path,word\n" + "".join(f"a.wav,{word}\n" for word in range(12)))
        command = ["run", ROOT / "examples/firmware/read_recordings.fab", "--", "a.csv", "a.npz"]
        self.succeeds(self.faber(*command))
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (0, 4000)), 640)[::320]
        power = np.abs(np.fft.rfft(frames * np.hanning(640))) ** 2
        mels = np.log1p(np.fft.rfftfreq(640, 1 / 16000) / 700) / np.log1p(4000 / 700) * 41
        bands = power @ np.array([np.interp(mels, [i, i + 1, i + 2], [0, 1, 0]) for i in range(40)]).T
        with np.load(self.folder / "a.npz") as found:
            np.testing.assert_allclose(
                found["11"][0], dct(np.log1p(1e4 * bands / bands.max()))[:, :10] / 80, atol=2e-3
            )
        wavfile.write(self.folder / "a.wav", 44100, samples)
        self.fails(self.faber(*command), "at 44100 Hz")
