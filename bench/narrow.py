"""Narrow weights: a chain of matrix-vector products beside f32, and SmolLM2's decoding beside llama.cpp.

The model is the folder in $SMOLLM, or else SmolLM2-135M-Instruct from Hugging Face. `llama-bench` must be on the PATH, and
built for this processor: some packaged builds use no AVX.
"""

import shutil
from pathlib import Path

from bench.gpt2 import PROMPT, TOKENS, decoding_row, faber_rate, llama_rate, model_folder
from bench.processes import ROOT, Failure, Missing, output_of
from bench.tables import BUILT, Entries, Headline, ratio
from bench.tools import PROGRAMS, Tools

# The least speed-up over f32, and the greatest error in the chain's result.
CHAINS = {"bf16": (1.7, 0.01), "f16": (1.7, 0.002), "int8": (2.7, 0.05), "int4": (3.5, 0.3)}
RIVALS = {"bf16": "F16", "int8": "Q8_0", "int4": "Q4_0"}
GGUF_NAMES = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "model.layers": "blk",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o_proj": "attn_output",
    **{f"self_attn.{name}_proj": f"attn_{name}" for name in "qkv"},
    **{f"mlp.{name}_proj": f"ffn_{name}" for name in ("gate", "up", "down")},
}


def narrow_chain(tools: Tools) -> Entries:
    program = tools.build(PROGRAMS / "narrow_chain.fab")
    yield BUILT
    runs = [
        [list(map(float, line.split())) for line in output_of(program).splitlines()]
        for _ in range(tools.rounds)
    ]
    (single, _), *others = map(min, zip(*runs))
    for (name, (speed, tolerance)), (seconds, error) in zip(CHAINS.items(), others, strict=True):
        if not error < tolerance:
            raise Failure(f"the chain in {name} is off by {error}")
        yield {"weights": name, "speed, over `f32`": ratio(single / seconds, speed)}


def write_gguf(folder: str, kind: str, path: Path) -> None:
    """For timing only: it has no tokenizer, and keeps Hugging Face's order of the rotary pairs."""
    import gguf
    from safetensors.torch import load_file

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(30)
    writer.add_context_length(8192)
    writer.add_embedding_length(576)
    writer.add_feed_forward_length(1536)
    writer.add_head_count(9)
    writer.add_head_count_kv(3)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(49152)
    writer.add_tokenizer_model("none")
    for name, tensor in load_file(f"{folder}/model.safetensors").items():
        for ours, theirs in GGUF_NAMES.items():
            name = name.replace(ours, theirs)
        own = "F32" if tensor.dim() == 1 else "Q8_0" if kind == "Q4_0" and "token_embd" in name else kind
        stored = gguf.GGMLQuantizationType[own]
        writer.add_tensor(name, gguf.quants.quantize(tensor.float().numpy(), stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def smollm(tools: Tools) -> Entries:
    if not shutil.which("llama-bench"):
        raise Missing("it needs llama.cpp's `llama-bench` on the `PATH`")
    folder = model_folder("SMOLLM", "HuggingFaceTB/SmolLM2-135M-Instruct")
    program, rival = tools.build(ROOT / "examples/smollm/main.fab"), tools.scratch / "smollm.gguf"
    yield BUILT
    speeds = []
    for weights in tools.chosen(RIVALS):
        write_gguf(folder, RIVALS[weights], rival)
        command: list[str | Path] = [program, "--weights", weights, "-n", str(TOKENS), folder, PROMPT]
        rounds = [(faber_rate(command), llama_rate(rival, tools.threads)) for _ in range(tools.rounds)]
        ours, theirs = map(max, zip(*rounds))
        speeds.append(ours / theirs)
        yield decoding_row(f"SmolLM2-135M in {weights}", ours, f"llama.cpp in {RIVALS[weights]}", theirs)
    yield Headline("SmolLM2 decoding in bf16, int8 and int4", "llama.cpp", speeds)
