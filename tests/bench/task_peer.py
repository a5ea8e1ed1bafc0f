"""task_peer.py JOB MODEL ROWS HEADS: TransformerLens 4's side of task_benchmark.py.

Rows of one length run as one batch, as a careful notebook would run them.
"""

import json
import sys
from pathlib import Path

import torch
from peers import best_of


def batches_in(rows, tokenizer):
    """For each length: the clean ids, the corrupt ids, and the ids of the two answers."""

    def encode(text):
        return tokenizer.encode(text, add_special_tokens=False)

    by_length = {}
    for row in rows:
        clean, corrupt = (
            [tokenizer.bos_token_id, *encode(row[key])] for key in ("clean", "corrupt")
        )
        answers = encode(row["answer"][0]) + encode(row["versus"][0])
        by_length.setdefault(len(clean), []).append((clean, corrupt, answers))
    return [
        [torch.tensor(part) for part in zip(*batch, strict=True)] for batch in by_length.values()
    ]


def summed_difference(logits, answers):
    right, wrong = logits[:, -1].gather(1, answers).T
    return (right - wrong).sum()


def z_of(layer):
    return f"blocks.{layer}.attn.hook_z"


def baseline(model, clean, corrupt, answers):
    """The summed clean and corrupt metrics, and the corrupt run's z."""
    logits, cache = model.run_with_cache(corrupt, names_filter=lambda name: name.endswith("hook_z"))
    return summed_difference(model(clean), answers), summed_difference(logits, answers), cache


def faithfulness(model, batches, kept):
    gained = gap = 0
    for clean, corrupt, answers in batches:
        high, low, cache = baseline(model, clean, corrupt, answers)
        hooks = []
        for layer in range(model.cfg.n_layers):
            keeps = torch.tensor([f"{layer}.{head}" in kept for head in range(model.cfg.n_heads)])
            mean = cache[z_of(layer)].mean(0)
            hooks.append(
                (
                    z_of(layer),
                    lambda z, hook, keeps=keeps, mean=mean: torch.where(keeps[:, None], z, mean),
                )
            )
        gained += summed_difference(model.run_with_hooks(clean, fwd_hooks=hooks), answers) - low
        gap += high - low
    return gained / gap


def head_sweep(model, batches, positions):
    """Each head in turn takes its corrupt output into the clean run, at these positions."""
    lost = torch.zeros(model.cfg.n_layers, model.cfg.n_heads)
    gap = 0
    for clean, corrupt, answers in batches:
        high, low, cache = baseline(model, clean, corrupt, answers)
        gap += high - low
        for layer in range(model.cfg.n_layers):
            donor = cache[z_of(layer)]
            for head in range(model.cfg.n_heads):

                def patch(z, hook, head=head, donor=donor):
                    z[:, positions, head] = donor[:, positions, head]
                    return z

                logits = model.run_with_hooks(clean, fwd_hooks=[(z_of(layer), patch)])
                lost[layer, head] += high - summed_difference(logits, answers)
    return lost / gap


def writer_outputs(model, ids):
    """[batch, position, writer, d_model], in the order that they write."""
    ends = ("hook_embed", "attn.hook_result", "hook_mlp_out")
    _, cache = model.run_with_cache(ids, names_filter=lambda name: name.endswith(ends))
    parts = [cache["hook_embed"][:, :, None]]
    for layer in range(model.cfg.n_layers):
        parts.append(cache[f"blocks.{layer}.attn.hook_result"])
        parts.append(cache[f"blocks.{layer}.hook_mlp_out"][:, :, None])
    return torch.cat(parts, 2)


def readers_of(model):
    """Each reader's hook, and how many writers feed it."""
    heads, layers = model.cfg.n_heads, model.cfg.n_layers
    readers = {}
    for layer in range(layers):
        before = 1 + layer * (heads + 1)
        readers |= {f"blocks.{layer}.hook_{letter}_input": before for letter in "qkv"}
        readers[f"blocks.{layer}.hook_mlp_in"] = before + heads
    return readers | {f"blocks.{layers - 1}.hook_resid_post": 1 + layers * (heads + 1)}


def edge_scores(model, batches, steps=5):
    """A reader's gradients are summed over the steps, so that its edges are scored only once."""
    readers = readers_of(model)
    scores = dict.fromkeys(readers, 0)
    for clean, corrupt, answers in batches:
        base = writer_outputs(model, corrupt)
        change = writer_outputs(model, clean) - base
        sums = dict.fromkeys(readers, 0)

        def adding_to(name, sums=sums):
            def add(own, hook):
                sums[name] = sums[name] + own

            return name, add

        for step in range(steps):
            start = (base[:, :, 0] + step / steps * change[:, :, 0]).requires_grad_()
            forwards = [("hook_embed", lambda x, hook, start=start: start)]
            with torch.enable_grad(), model.hooks(forwards, list(map(adding_to, readers))):
                summed_difference(model(clean), answers).backward()
        for name, feeders in readers.items():
            gradient = sums[name].reshape(*clean.shape, -1, model.cfg.d_model)
            scores[name] += torch.einsum("bprd,bpwd->rw", gradient, change[:, :, :feeders])
    rows = sum(len(batch[0]) for batch in batches)
    return torch.cat([each.flatten() for each in scores.values()]) / (steps * rows)


def main():
    from transformer_lens.model_bridge import TransformerBridge

    job, name, path, kept = sys.argv[1:]
    torch.set_grad_enabled(False)
    # Without its compatibility mode, which is slower and changes none of these results.
    model = TransformerBridge.boot_transformers(name, device="cpu")
    rows = [json.loads(line) for line in Path(path).read_text().splitlines()]
    batches = batches_in(rows, model.tokenizer)
    if job == "edges":
        model.requires_grad_(False)
        model.set_use_attn_result(True)
        model.set_use_split_qkv_input(True)
        model.set_use_hook_mlp_in(True)
        return best_of(1, lambda: edge_scores(model, batches))
    if job == "faithfulness":
        return best_of(3, lambda: faithfulness(model, batches, kept.split(",")))
    return best_of(1, lambda: head_sweep(model, batches, -1 if job == "sweep-end" else slice(None)))


if __name__ == "__main__":
    print(json.dumps(main()))
