"""Reads `card_check time`, times eager PyTorch on the same work, and prints both."""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import torch
from torch.nn.functional import cross_entropy
from torch_models import Gpt2, Llama

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}


def once(work):
    start = time.perf_counter()
    work()
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def usual(work):
    """The median after a warm-up, as card_check takes it."""
    once(work)
    times = []
    while len(times) < 3 or (sum(times) < 1 and len(times) < 101):
        times.append(once(work))
    return statistics.median(times)


def random_ids(job, rows, tokens):
    return torch.randint(job["vocabulary"], (rows, tokens))


def losses(model, ids):
    ids = ids.to(DEVICE)
    logits = model.unembed(model(ids))[0, :-1]
    return cross_entropy(logits.float(), ids[0, 1:], reduction="none").cpu()


def patterns(model, job):
    ids = random_ids(job, 1, 128)
    return usual(lambda: model.patterns(ids.to(DEVICE)))


def batch(model, job):
    ids = random_ids(job, job["size"], 128)
    return usual(lambda: model(ids.to(DEVICE)))


def products(model, job):
    """The batch's products and nothing else, with both factors ready: cuBLAS's own rate."""
    weights = [w for w in model.blocks.parameters() if w.dim() == 2]
    rows = job["size"] * 128
    inputs = {w.shape[1]: w.new_empty(rows, w.shape[1]).normal_() for w in weights}

    def multiply():
        for w in weights:
            torch.mm(inputs[w.shape[1]], w.T)

    return usual(multiply)


def patching(model, job):
    """One run for each layer, with a row for each head, as a careful notebook would batch them."""
    clean, corrupt = (random_ids(job, 1, 15).to(DEVICE) for _ in range(2))
    own = torch.eye(job["heads"], device=DEVICE).repeat_interleave(job["d_head"], 1).bool()[:, None]

    def sweep():
        kept, effects = [], []
        hooks = [
            block.out.register_forward_pre_hook(lambda _, z: kept.append(z[0]))
            for block in model.blocks
        ]
        model(clean)
        for hook in hooks:
            hook.remove()
        for block, z in zip(model.blocks, kept, strict=True):
            with block.out.register_forward_pre_hook(lambda _, x, z=z: torch.where(own, z, x[0])):
                logits = model.unembed(model(corrupt.expand(job["heads"], -1))[:, -1])
            effects.append(logits[:, 1] - logits[:, 2])
        return torch.stack(effects).cpu()

    return usual(sweep)


def threads(model, job):
    ids = random_ids(job, 1, 128)

    @torch.inference_mode()
    def passes(_):
        for _ in range(job["size"]):
            losses(model, ids)

    with ThreadPoolExecutor(2) as pool:
        return usual(lambda: list(pool.map(passes, range(2))))


def scan(model, job):
    """Keeps each neuron's top 20 on the card, and nothing else."""
    top = {}

    def keep(module, _, values):
        peaks = values.amax(1)
        seen = torch.cat([top[module], peaks]) if module in top else peaks
        top[module] = seen.topk(min(20, len(seen)), dim=0).values

    for block in model.blocks:
        block.activation.register_forward_hook(keep)
    windows = random_ids(job, job["size"], 128)

    def run():
        for ids in windows.split(64):
            model(ids.to(DEVICE))

    return once(run)


def training(model, job):
    """Float32 weights, with autocast for BF16, and fused AdamW."""
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    rows = random_ids(job, job["size"], 129)

    def step():
        ids = rows.to(DEVICE)
        with torch.autocast(DEVICE, torch.bfloat16, enabled=job["precision"] == "bf16"):
            logits = model.unembed(model(ids[:, :-1]))
            loss = cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        loss.item()

    return usual(step)


def large(model, job):
    ids = random_ids(job, 1, job["size"])
    return usual(lambda: losses(model, ids))


# For each of card_check's jobs: the peer's work, its title, and the ratio that is the goal.
JOBS = {
    "patterns": [(patterns, "GPT-2's patterns, 128 tokens", "3×")],
    "batch": [(batch, "A batch", ""), (products, "The same, beside cuBLAS alone", "0.8×")],
    "patching": [(patching, "Patching every head", "")],
    "threads": [(threads, "Two threads", "")],
    "scan": [(scan, "A scan", "1×")],
    "training": [(training, "A training step", "")],
    "large": [(large, "An 8B model's losses, 1,024 tokens", "1×")],
}


def seconds_for(work, job):
    trains = work is training
    torch.set_float32_matmul_precision("high" if job["precision"] == "tf32" else "highest")
    torch.set_default_dtype(torch.float32 if trains else TYPES.get(job["precision"], torch.float32))
    with torch.device(DEVICE):
        sizes = (job[key] for key in ("layers", "heads", "d_head", "vocabulary"))
        model = (Llama if work is large else Gpt2)(*sizes)
    with torch.inference_mode(not trains):
        return work(model, job)


def main():
    # All of them first, so that the two never share the card.
    jobs = [json.loads(line) for line in sys.stdin]
    print(f"PyTorch {torch.__version__} on {DEVICE}")
    if DEVICE != "cuda":
        print("NOT RUN on the GPU: this PyTorch cannot use one, so the ratios mean nothing.")
    print("| Work | Precision | Residua | PyTorch | Ratio | Goal |\n|---|---|---|---|---|---|")
    for job in jobs:
        for work, title, goal in JOBS[job["job"]]:
            ours, theirs = job["seconds"], seconds_for(work, job)
            times = f"{1000 * ours:,.2f} ms | {1000 * theirs:,.2f} ms"
            print(f"| {title} | {job['precision']} | {times} | {theirs / ours:.2f}× | {goal} |")


if __name__ == "__main__":
    main()
