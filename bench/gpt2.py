"""GPT-2 decoding in f32, beside PyTorch and llama.cpp.

The model is the folder in $GPT2, or else openai-community/gpt2 from Hugging Face. llama.cpp takes part if its
`llama-bench` is on the PATH.
"""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file

from bench.processes import ROOT, Failure, Missing, output_of
from bench.tables import BUILT, Entries, Headline, Row, figure, ratio
from bench.tools import Tools

FILES = ["config.json", "model.safetensors", "vocab.json", "merges.txt"]
PROMPT = "The meaning of life is"
TOKENS = 50
GGUF_NAMES = {
    "wte": "token_embd",
    "wpe": "position_embd",
    "ln_f": "output_norm",
    "h.": "blk.",
    "ln_1": "attn_norm",
    "ln_2": "ffn_norm",
    "attn.c_attn": "attn_qkv",
    "attn.c_proj": "attn_output",
    "mlp.c_fc": "ffn_up",
    "mlp.c_proj": "ffn_down",
}


def model_folder(variable: str, name: str) -> str:
    from huggingface_hub import snapshot_download

    try:
        return os.environ.get(variable) or snapshot_download(name, allow_patterns=FILES)
    except OSError as problem:
        raise Missing(f"{name} cannot be downloaded, so `{variable}` must name its folder") from problem


def write_gguf(model: Any, path: Path) -> None:
    from gguf import GGUFWriter

    config = model.config
    writer = GGUFWriter(path, "gpt2")
    writer.add_block_count(config.n_layer)
    writer.add_context_length(config.n_positions)
    writer.add_embedding_length(config.n_embd)
    writer.add_feed_forward_length(4 * config.n_embd)
    writer.add_head_count(config.n_head)
    writer.add_layer_norm_eps(config.layer_norm_epsilon)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    for name, parameter in model.transformer.named_parameters():
        array = parameter.detach().numpy()
        array = np.ascontiguousarray(array.T) if ".c_" in name else array
        for ours, theirs in GGUF_NAMES.items():
            name = name.replace(ours, theirs)
        writer.add_tensor(name, array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def torch_rate(model: Any, trace: Path) -> float:
    """A bare loop, which is quicker than `generate`. It must give the tokens that Faber's trace has."""
    ours = load_file(trace)
    output = model(torch.tensor(ours["prompt"])[None], use_cache=True)
    tokens = []
    start = time.perf_counter()
    for _ in range(TOKENS):
        token = output.logits[:, -1:].argmax(2)
        tokens.append(int(token))
        output = model(token, cache=output.cache, use_cache=True)
    seconds = time.perf_counter() - start
    if tokens != ours["generated"].tolist():
        raise Failure("Faber and PyTorch generate different tokens")
    return TOKENS / seconds


def faber_rate(command: list[str | Path]) -> float:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Failure(done.stderr)
    return float(done.stderr.split()[0])


def llama_rate(gguf: Path, threads: int) -> float:
    options = f"-p 0 -n {TOKENS} -r 1 -t {threads} -o json".split()
    return float(json.loads(output_of("llama-bench", "-m", gguf, *options))[0]["avg_ts"])


def decoding_row(model: str, ours: float, peer: str, theirs: float) -> Row:
    return {
        "model": model,
        "tokens a second": f"{ours:.0f}",
        "fastest peer": peer,
        "its tokens a second": f"{theirs:.0f}",
        "speed": ratio(ours / theirs, 1),
    }


def decoding(tools: Tools) -> Entries:
    folder = model_folder("GPT2", "openai-community/gpt2")
    program = tools.build(ROOT / "examples/gpt2/main.fab")
    yield BUILT
    from transformers import GPT2LMHeadModel

    trace, gguf = tools.scratch / "trace.safetensors", tools.scratch / "gpt2.gguf"
    command: list[str | Path] = [program, "-n", str(TOKENS), "--trace", trace, folder, PROMPT]
    model = GPT2LMHeadModel.from_pretrained(folder)
    contenders: dict[str, Callable[[], float]] = {
        "Faber": lambda: faber_rate(command),
        "PyTorch": lambda: torch_rate(model, trace),
    }
    if shutil.which("llama-bench"):
        write_gguf(model, gguf)
        contenders["llama.cpp"] = lambda: llama_rate(gguf, tools.threads)
    best = dict.fromkeys(contenders, 0.0)
    for _ in range(tools.rounds):
        for name, rate in contenders.items():
            with torch.inference_mode():
                best[name] = max(best[name], rate())
    ours = best.pop("Faber")
    fastest = max(best, key=best.__getitem__)
    yield decoding_row("GPT-2 in `f32`", ours, fastest, best[fastest])
    if "llama.cpp" in best:
        yield Headline("GPT-2 decoding in `f32`", fastest, [ours / best[fastest]])
    else:
        yield "llama.cpp did not take part: `llama-bench` is not on the `PATH`."
    weights = sum(parameter.nbytes for parameter in model.parameters())
    yield figure("GPT-2's peak memory, over its weights", tools.peak_memory(*command) / weights, "×", 1.2)
