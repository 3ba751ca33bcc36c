"""The GPT-2 example on a tiny random model, against a plain version with no cache. tests/peers has the real one."""

import json
import math
import random
import struct

from harness import ROOT, FaberTest

WIDTH, HEAD, LAYERS, POSITIONS = 128, 64, 2, 32
VISIBLE = [byte for byte in range(256) if 0x20 < byte < 0x7F or (byte > 0xA0 and byte != 0xAD)]
HIDDEN = [byte for byte in range(256) if byte not in VISIBLE]
MERGES = ["h e", "t h", "Ġ t", "Ġt he", "Ã ©", "' s", "Ġ Ġ", "e 1"]
SPELLINGS = [*map(chr, VISIBLE), *(chr(256 + i) for i in range(len(HIDDEN)))]
SPELLINGS += [merge.replace(" ", "") for merge in MERGES] + ["<|endoftext|>"]


def random_weights():
    draw = random.Random(0)
    shapes = {"wte.weight": [len(SPELLINGS), WIDTH], "wpe.weight": [POSITIONS, WIDTH]}
    layers = {"ln_f": [WIDTH]}
    for i in range(LAYERS):
        dense = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
        layers |= {f"h.{i}.{name}": [a * WIDTH, b * WIDTH] for name, (a, b) in dense.items()}
        layers |= {f"h.{i}.ln_1": [WIDTH], f"h.{i}.ln_2": [WIDTH]}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    return shapes, {
        name: [draw.randint(-64, 64) / (64 if len(shape) == 1 else 256) for _ in range(math.prod(shape))]
        for name, shape in shapes.items()
    }


def dot(a, b):
    return sum(x * y for x, y in zip(a, b))


def add(a, b):
    return [x + y for x, y in zip(a, b)]


def attend(rows):
    """For the last of these rows of queries, keys and values."""
    mixed = []
    for start in range(0, WIDTH, HEAD):
        query = rows[-1][start : start + HEAD]
        weights = [math.exp(dot(query, row[WIDTH + start :]) / math.sqrt(HEAD)) for row in rows]
        mixed += [
            dot(weights, [row[2 * WIDTH + start + i] for row in rows]) / sum(weights) for i in range(HEAD)
        ]
    return mixed


def all_logits(weights, tokens):
    def row(name, i):
        return weights[name][i * WIDTH : (i + 1) * WIDTH]

    def dense(name, x):
        biases = weights[f"{name}.bias"]
        return [dot(x, weights[f"{name}.weight"][i :: len(biases)]) + bias for i, bias in enumerate(biases)]

    def norm(name, x):
        centred = add(x, [-sum(x) / WIDTH] * WIDTH)
        scale = (dot(centred, centred) / WIDTH + 1e-5) ** -0.5
        return add(
            [a * scale * b for a, b in zip(centred, weights[f"{name}.weight"])], weights[f"{name}.bias"]
        )

    def gelu(x):
        return [a * (1 + math.tanh(math.sqrt(2 / math.pi) * (a + 0.044715 * a**3))) / 2 for a in x]

    xs = [add(row("wte.weight", token), row("wpe.weight", i)) for i, token in enumerate(tokens)]
    for h in (f"h.{i}" for i in range(LAYERS)):
        parts = [dense(f"{h}.attn.c_attn", norm(f"{h}.ln_1", x)) for x in xs]
        xs = [add(x, dense(f"{h}.attn.c_proj", attend(parts[: i + 1]))) for i, x in enumerate(xs)]
        xs = [
            add(x, dense(f"{h}.mlp.c_proj", gelu(dense(f"{h}.mlp.c_fc", norm(f"{h}.ln_2", x))))) for x in xs
        ]
    return [
        [dot(x, row("wte.weight", i)) for i in range(len(SPELLINGS))] for x in (norm("ln_f", x) for x in xs)
    ]


class Gpt2Test(FaberTest):
    def save(self, prefix):
        shapes, weights = random_weights()
        header, data = {}, b""
        for name, values in weights.items():
            offsets = [len(data), len(data) + 4 * len(values)]
            header[prefix + name] = {"dtype": "F32", "shape": shapes[name], "data_offsets": offsets}
            data += struct.pack(f"<{len(values)}f", *values)
        text = json.dumps(header).encode()
        (self.folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
        ids = {spelling: i for i, spelling in enumerate(SPELLINGS)}
        self.write("vocab.json", json.dumps(ids, ensure_ascii=not prefix, indent=2 if prefix else None))
        self.write("merges.txt", "\n".join(["#version: 0.2", *MERGES, ""]))
        return weights

    def generate(self, prompt, count):
        words = ["-n", str(count), "--trace", "trace.safetensors", ".", prompt]
        return self.faber("run", ROOT / "examples/gpt2/main.fab", "--", *words)

    def traced(self, name, kind):
        data = (self.folder / "trace.safetensors").read_bytes()
        start = 8 + struct.unpack_from("<Q", data)[0]
        entry = json.loads(data[8:start])[name]
        return list(struct.unpack_from(f"<{entry['shape'][0]}{kind}", data, start + entry["data_offsets"][0]))

    def test_logits_and_greedy_tokens(self):
        weights = self.save("")
        self.assertTrue(self.succeeds(self.generate("the the", 8)).startswith("the the"))
        prompt, generated = self.traced("prompt", "q"), self.traced("generated", "q")
        wanted = all_logits(weights, prompt + generated[:-1])[len(prompt) - 1 :]
        self.assertEqual(generated, [logits.index(max(logits)) for logits in wanted])
        self.assertLess(max(abs(a - b) for a, b in zip(self.traced("first_logits", "f"), wanted[0])), 1e-3)

    def test_words_are_split_and_merged_by_rank(self):
        self.save("transformer.")
        self.succeeds(self.generate("the   thé's e1\"\\数<|endoftext|>\n", 0))
        pieces = " ".join(SPELLINGS[token] for token in self.traced("prompt", "q"))
        self.assertEqual(pieces, "t he ĠĠ Ġ th Ã© 's Ġ e 1 \" \\ æ ķ ° <|endoftext|> Ċ")

    def test_mistakes_are_named(self):
        self.fails(self.generate("a", 1), "vocab.json")
        self.save("")
        self.fails(self.generate("a", POSITIONS), f"at most {POSITIONS}")
        self.write("vocab.json", '{"a": 0, "b')
        self.fails(self.generate("a", 1), "vocab.json")
