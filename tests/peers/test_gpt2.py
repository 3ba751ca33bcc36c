"""The GPT-2 example against `transformers`, on the folder in $GPT2 or else on distilgpt2 from Hugging Face."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from transformers import AutoTokenizer, GPT2LMHeadModel

from harness import FABER, ROOT, execute

FILES = ["config.json", "model.safetensors", "vocab.json", "merges.txt", "tokenizer*.json"]
PROMPTS = [
    "The meaning of life is",
    "Café crème, naïve façade: Việt Nam's Ångström",
    "数据科学 and 日本語のテキスト, 한국어 🙂",
    "  He'll say:\t\"it's 3.14½,\"\n\n  \u00a0they'RE   done!'s <|endoftext|>e\u0301 ",
]


@pytest.fixture(scope="module")
def peer() -> tuple[str, GPT2LMHeadModel]:
    try:
        folder = os.environ.get("GPT2") or snapshot_download("distilbert/distilgpt2", allow_patterns=FILES)
    except OSError as problem:
        pytest.skip(f"distilgpt2 cannot be had: {problem}")
    return folder, GPT2LMHeadModel.from_pretrained(folder)


@pytest.mark.parametrize("prompt", PROMPTS)
def test_logits_and_fifty_greedy_tokens(
    peer: tuple[str, GPT2LMHeadModel], prompt: str, tmp_path: Path
) -> None:
    folder, model = peer
    trace = tmp_path / "trace.safetensors"
    done = execute([FABER, "run", ROOT / "examples/gpt2/main.fab", "--", "--trace", trace, folder, prompt])
    assert done.returncode == 0, done.stderr
    found = load_file(trace)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokens = tokenizer.encode(prompt)
    assert found["prompt"].tolist() == tokens
    generated = found["generated"].tolist()
    # Each token is the likeliest after those before it, which is what greedy decoding gives.
    with torch.no_grad():
        logits = model(torch.tensor([tokens + generated])).logits[0, len(tokens) - 1 :].numpy()
    assert len(generated) == 50
    assert generated == logits[:-1].argmax(1).tolist()
    assert np.abs(found["first_logits"] - logits[0]).max() < 1e-3
    assert np.abs(found["last_logits"] - logits[-1]).max() < 1e-3
    assert done.stdout == prompt + tokenizer.decode(generated, clean_up_tokenization_spaces=False) + "\n"
