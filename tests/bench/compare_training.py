"""Times training steps beside PyTorch's on the same models and cores, and prints a table."""

import json
import sys
import time
import tomllib
from pathlib import Path

import torch
from compare_with_transformer_lens import BENCH, run

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/reference"))
from torch_trainer import optimizer_for, random_weights, take_step  # noqa: E402

NAMES = ["tiny-attn-2l", "tiny-gelu", "tiny-solu"]
STEPS = 40
DEFAULTS = {"final_rate": 0.1, "weight_decay": 0.05, "beta1": 0.9, "beta2": 0.99, "clip": 1}


def peer_rate(path):
    recipe = tomllib.loads(path.read_text())
    model, schedule = recipe["model"], DEFAULTS | recipe["training"]
    model.setdefault("d_head", model["d_model"] // model["n_heads"])
    vocabulary = recipe["data"]["vocabulary"]
    weights = random_weights(model, vocabulary, 0.05)
    optimizer = optimizer_for(weights, schedule)
    times = []
    for step in range(1, STEPS + 1):
        rows = torch.randint(vocabulary, (schedule["rows"], model["n_ctx"] + 1))
        start = time.perf_counter()
        take_step(model, weights, optimizer, schedule, step, rows)
        times.append(time.perf_counter() - start)
    return schedule["rows"] * model["n_ctx"] / sorted(times)[STEPS // 2]


paths = [ROOT / f"resources/recipes/{name}.toml" for name in NAMES]
ours = json.loads(run(BENCH / "train_bench", 3 * STEPS, *paths)[2])
print("| Model | Residua, tokens/s | PyTorch | Ratio |\n|---|---|---|---|")
for name, path, own in zip(NAMES, paths, ours, strict=True):
    peer = peer_rate(path)
    print(f"| `{name}` | {own:,.0f} | {peer:,.0f} | {own / peer:.2f}× |", flush=True)
print(f"\nA step with SoLU+LN takes {ours[1] / ours[2] - 1:+.1%} of the time of one with GELU.")
