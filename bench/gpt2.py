"""GPT-2 decoding in f32, beside PyTorch and llama.cpp.

The model is the folder in $GPT2, or else openai-community/gpt2 from Hugging Face. llama.cpp takes part if its
`llama-bench` is on the PATH.
"""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file

from bench.tools import ROOT, Failure, Figure, Tools, output_of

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


def model_folder() -> str:
    from huggingface_hub import snapshot_download

    try:
        return os.environ.get("GPT2") or snapshot_download("openai-community/gpt2", allow_patterns=FILES)
    except OSError as problem:
        raise Failure(f"GPT-2 cannot be downloaded, so set GPT2 to its folder: {problem}") from problem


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


def decoding(tools: Tools) -> Iterator[Figure]:
    from transformers import GPT2LMHeadModel

    folder, scratch = model_folder(), tools.new_folder()
    program, trace, gguf = (scratch / name for name in ("gpt2", "trace.safetensors", "gpt2.gguf"))
    output_of(tools.faber, "build", ROOT / "examples/gpt2/main.fab", "-o", program, cache=scratch / "cache")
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
    for name, theirs in best.items():
        title = f"GPT-2's time over {name}'s ({ours:.0f}, {theirs:.0f} tokens/s)"
        yield Figure(title, theirs / ours, "×", 1 / 1.3 if name == "PyTorch" else 1)
    weights = sum(parameter.nbytes for parameter in model.parameters())
    yield Figure("its peak memory, over the weights", tools.peak_memory(*command) / weights, "×", 1.2)
