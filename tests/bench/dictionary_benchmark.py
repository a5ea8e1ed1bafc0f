"""Times dictionaries: training beside sparsify, and a scan beside the forward pass and encoding.

Usage: dictionary_benchmark.py TEXT [train] [scan], with a plain text of two million characters or
more. It needs a Python with eai-sparsify and sae-lens. Run it on an idle machine.
"""

import os
import sys
import tempfile
from pathlib import Path

import torch
from processes import BENCH, RESIDUA, run
from sae_lens import SAE
from sparsify import SparseCoder
from sparsify_peer import WINDOW, windows_of
from transformers import AutoModel

MODEL, LAYER, FEATURES, K = "distilbert/distilgpt2", 3, 6144, 32
STEPS, ROWS, HELD_OUT_ROWS = 200, 16, 64
SCANNED_TOKENS = 100_000
ON_THE_CPU = ("--device", "cpu", "--json")


def held_out_activations(text):
    """Of the windows that follow those which are trained on, without their start tokens."""
    windows = windows_of(MODEL, text, STEPS * ROWS + HELD_OUT_ROWS)[-HELD_OUT_ROWS:]
    states = AutoModel.from_pretrained(MODEL).eval()(windows, output_hidden_states=True)
    return states.hidden_states[LAYER + 1][:, 1:].flatten(0, 1)


def variance_explained(x, reconstruction):
    return float(1 - (x - reconstruction).square().sum() / (x - x.mean(0)).square().sum())


def train(text, folder):
    sizes = ("--features", FEATURES, "--k", K, "--steps", STEPS)
    site = ("--site", f"blocks.{LAYER}.hook_resid_post", "--batch-tokens", ROWS * (WINDOW - 1))
    ours = run(
        RESIDUA, "train-dictionary", MODEL, "--corpus", text, "-o", folder / "ours",
        *sizes, *site, *ON_THE_CPU,
    )  # fmt: skip
    script = Path(__file__).with_name("sparsify_peer.py")
    peer = run(sys.executable, script, MODEL, text, LAYER, FEATURES, K, STEPS, ROWS, folder)
    x = held_out_activations(text)
    own = variance_explained(x, SAE.load_from_disk(folder / "ours")(x))
    sparsify = SparseCoder.load_from_disk(folder / "sparsify" / f"h.{LAYER}")
    theirs = variance_explained(x, sparsify(x).sae_out)
    print(f"Variance explained: {own:.3f} for Residua, {theirs:.3f} for sparsify.")
    seconds = peer.json["seconds"]
    print(
        f"Training: {ours.seconds:.0f} s for Residua's whole command, {seconds:.0f} s for "
        f"sparsify's loop, {seconds / ours.seconds:.2f} times."
    )


def scan(text, folder):
    dictionary, index = folder / "wide", folder / "wide.index"
    sizes = ("--features", 24576, "--steps", 20, "--site", "blocks.8.hook_resid_pre")
    run(
        RESIDUA, "train-dictionary", "gpt2", "--corpus", text, "-o", dictionary, *sizes, *ON_THE_CPU
    )
    given = ("--dictionary", dictionary, *ON_THE_CPU)
    scanned = run(
        RESIDUA, "scan", "gpt2", text, "--max-tokens", SCANNED_TOKENS, "-o", index, *given
    )
    alone = run(BENCH / "dictionary_bench", "gpt2", dictionary, index).json
    loaded = run(RESIDUA, "run", "gpt2", "--text", "a", *ON_THE_CPU).gigabytes
    weights = loaded + (dictionary / "sae_weights.safetensors").stat().st_size / 1e9
    rate = SCANNED_TOKENS / scanned.seconds
    print(
        f"The whole scan command: {rate:.0f} tokens a second, {rate / alone['rate']:.0%} of the "
        f"forward pass and encoding alone, in {scanned.gigabytes - weights:.2f} GB beyond the "
        f"weights. The slowest feature opened in {1000 * alone['opening']:.0f} ms."
    )


@torch.no_grad()
def main(text, *jobs):
    os.environ["SPARSIFY_DISABLE_TRITON"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        for job in jobs or ("train", "scan"):
            {"train": train, "scan": scan}[job](text, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
