"""Times Residua and TransformerLens on GPT-2, one after the other, and prints a table.

Run it on an idle machine, after `packaging/quickstart test`. With DISPLAY set the window is real.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BENCH = Path(__file__).resolve().parents[2] / "build" / "tests" / "bench"
PEER_OPENS = """
import json, sys, time, torch
from transformer_lens import HookedTransformer
torch.set_grad_enabled(False)
model = HookedTransformer.from_pretrained("gpt2", device="cpu")
def patterns(tokens, return_type=None):
    start = time.perf_counter()
    ids = torch.randint(50257, (1, tokens))
    model.run_with_cache(ids, return_type=return_type, names_filter=lambda n: n.endswith("pattern"))
    return time.perf_counter() - start
"""
PEER_TIMES = """
print(json.dumps({n: {key: [patterns(n, kind) for _ in range(3 if n > 256 else 7)]
                      for key, kind in (("patterns", None), ("with_losses", "loss"))}
                  for n in (16, 128, 1024)}))
"""


PEER_CIRCUITS = """
start = time.perf_counter()
for kind in "QKV":
    model.all_composition_scores(kind)
middle = time.perf_counter()
(model.W_E @ model.OV @ model.W_U).eigenvalues
print(json.dumps({"composition": middle - start, "eigenvalues": time.perf_counter() - middle}))
"""


PEER_PATCHES = """
from transformer_lens import patching
clean, corrupt = (model.to_tokens(f"When John and Mary went to the shops, {giver} gave the bag to")
                  for giver in ("John", "Mary"))
mary, john = map(model.to_single_token, (" Mary", " John"))
def difference(logits):
    return logits[0, -1, mary] - logits[0, -1, john]
results = {}
for site, sweep in (("head", patching.get_act_patch_attn_head_out_all_pos),
                    ("resid", patching.get_act_patch_resid_pre)):
    start = time.perf_counter()
    logits, cache = model.run_with_cache(clean)
    high, low = difference(logits), difference(model(corrupt))
    effects = (sweep(model, corrupt, cache, difference) - low) / (high - low)
    results[site] = {"seconds": time.perf_counter() - start, "effects": effects.flatten().tolist()}
print(json.dumps(results))
"""


def run(*command):
    """The seconds that a process took, its peak memory in bytes, and its last line."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if status != 0:
            sys.exit(errors.read())
        return seconds, usage.ru_maxrss * 1024, (out.read().splitlines() or [""])[-1]


def row(work, ours, peer, unit="s"):
    print(f"| {work} | {ours:.3g} {unit} | {peer:.3g} {unit} | {peer / ours:.1f}× |", flush=True)


def main():
    print("| GPT-2 | Residua | TransformerLens | Ratio |\n|---|---|---|---|")
    peer = json.loads(run(sys.executable, "-c", PEER_OPENS + PEER_TIMES)[2])
    for tokens, theirs in peer.items():
        ours = json.loads(run(BENCH / "patterns_bench", "gpt2", tokens)[2])
        for key, work in (("patterns", "All 144 patterns"), ("with_losses", "With the losses")):
            row(f"{work}, {tokens} tokens", min(ours[key]), min(theirs[key]))

    starts = [run(sys.executable, "-c", PEER_OPENS + "patterns(128)") for _ in range(3)]
    ours = min(run(BENCH / "window_bench", "gpt2")[0] for _ in range(3))
    row("Process start to first patterns, drawn in the window", ours, min(starts)[0])

    _, peer_peak, theirs = run(sys.executable, "-c", PEER_OPENS + PEER_CIRCUITS)
    _, peak, ours = run(BENCH / "circuits_bench", "gpt2")
    for key, work in (
        ("composition", "Three composition maps"),
        ("eigenvalues", "Full-OV eigenvalues"),
    ):
        row(work, json.loads(ours)[key], json.loads(theirs)[key])
    row("Peak memory of those", peak / 1e9, peer_peak / 1e9, "GB")

    peer = json.loads(run(sys.executable, "-c", PEER_OPENS + PEER_PATCHES)[2])
    ours = json.loads(run(BENCH / "patching_bench", "gpt2")[2])
    for site, work in (("head", "144 heads"), ("resid", "the stream, 180 cells")):
        pairs = zip(ours[site]["effects"], peer[site]["effects"], strict=True)
        if (gap := max(abs(a - b) for a, b in pairs)) > 1e-3:
            sys.exit(f"The sweeps of {work} differ by {gap}")
        row(f"Patching {work}", ours[site]["seconds"], peer[site]["seconds"])

    held = {n: json.loads(run(BENCH / "window_bench", "gpt2", n)[2]) for n in (128, 1024)}
    peaks = {n: steps.pop("peak_bytes") for n, steps in held.items()}
    row("Peak memory of the window, 128 tokens", peaks[128] / 1e9, min(starts)[1] / 1e9, "GB")
    weights = json.loads(run(BENCH.parents[1] / "residua", "info", "gpt2", "--json")[2])["weights"]
    print(f"\nThat peak is {peaks[128] / Path(weights).stat().st_size:.2f} times the checkpoint.")
    for tokens, steps in held.items():
        print(f"Longest hold of the GUI thread at {tokens} tokens, in ms: {steps}")


if __name__ == "__main__":
    main()
