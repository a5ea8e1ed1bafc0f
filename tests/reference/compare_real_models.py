"""Compares Residua with transformers and `tokenizers` on published models.

Usage: compare_real_models.py CORPUS [MODEL...]

CORPUS is a UTF-8 text file: ideally 10 MB or more of prose, code and non-Latin text.
"""

import json
import subprocess
import sys
from pathlib import Path

import torch
import transformers as hf
from common import token_losses
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

PROGRAM = Path(__file__).resolve().parents[2] / "build" / "residua"
MODELS = [
    "openai-community/gpt2",
    "distilbert/distilgpt2",
    "EleutherAI/pythia-70m",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]


def residua(*arguments):
    command = [PROGRAM, *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def compare_tokens(name, corpus):
    # The file itself: transformers overrides parts of its pipeline.
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    expected = tokenizer.encode(corpus.read_bytes().decode(), add_special_tokens=False).ids
    equal = residua("tokenize", name, "--no-bos", "--text-file", corpus)["ids"] == expected
    print(f"  {len(expected):,} token ids: {'equal' if equal else 'DIFFERENT'}")
    return equal


def compare_numbers(name, corpus):
    # In float64, so that the difference is Residua's error alone.
    model = hf.AutoModelForCausalLM.from_pretrained(
        name, dtype=torch.float64, attn_implementation="eager"
    )
    run = residua("run", name, "--text-file", corpus, "--max-tokens", 800)
    ids = torch.tensor([run["ids"]])
    exact = token_losses(model(ids).logits, ids)
    loss_gaps = torch.tensor(run["token_losses"]) - exact

    heads = residua("heads", name)
    patterns = torch.stack(
        model(torch.tensor(heads["sequences"]), output_attentions=True).attentions
    )
    second = torch.arange(heads["length"]) + heads["length"] + 1
    every = torch.arange(1, patterns.shape[-1])
    score_gap = 0
    for key, queries, back in [
        ("induction", second, heads["length"] - 1),
        ("duplicate_token", second, heads["length"]),
        ("previous_token", every, 1),
    ]:
        expected = patterns[..., queries, queries - back].mean((1, 3)).flatten()
        actual = torch.tensor([head[key] for head in heads["heads"]])
        score_gap = max(score_gap, (actual - expected).abs().max())

    peer_gaps = token_losses(model.float()(ids).logits, ids) - exact
    print(f"  loss on 800 tokens: mean off by {loss_gaps.mean().abs():.0e}", end=", ")
    print(f"worst token by {loss_gaps.abs().max():.0e}", end=" ")
    print(f"(transformers in float32: {peer_gaps.abs().max():.0e})")
    print(f"  worst head score off by {score_gap:.0e}")
    return bool(loss_gaps.mean().abs() < 1e-3 and score_gap < 1e-3)


def main():
    corpus = Path(sys.argv[1])
    passed = True
    for name in sys.argv[2:] or MODELS:
        print(name, flush=True)
        passed &= compare_tokens(name, corpus)
        passed &= compare_numbers(name, corpus)
    return 0 if passed else 1


if __name__ == "__main__":
    with torch.no_grad():
        sys.exit(main())
