"""The trainer's models in plain PyTorch, under TransformerLens's tensor names."""

import math

import torch
from torch.nn import functional


def shapes_of(m, d_vocab):
    d, heads, d_head, d_mlp = m["d_model"], m["n_heads"], m["d_head"], m.get("d_mlp", 0)
    shapes = {"embed.W_E": (d_vocab, d), "unembed.W_U": (d, d_vocab), "unembed.b_U": (d_vocab,)}
    norms = {"ln_final": d}
    if m["positions"] != "rotary":
        shapes["pos_embed.W_pos"] = (m["n_ctx"], d)
    for layer in range(m["n_layers"]):
        own = {"attn.W_O": (heads, d_head, d), "attn.b_O": (d,)}
        for letter in "QKV":
            own |= {f"attn.W_{letter}": (heads, d, d_head), f"attn.b_{letter}": (heads, d_head)}
        norms[f"blocks.{layer}.ln1"] = d
        if d_mlp:
            own |= {"mlp.W_in": (d, d_mlp), "mlp.b_in": (d_mlp,)}
            own |= {"mlp.W_out": (d_mlp, d), "mlp.b_out": (d,)}
            norms[f"blocks.{layer}.ln2"] = d
            if m["activation"].endswith("_ln"):
                norms[f"blocks.{layer}.mlp.ln"] = d_mlp
        shapes |= {f"blocks.{layer}.{name}": shape for name, shape in own.items()}
    return shapes | {f"{name}.{part}": (size,) for name, size in norms.items() for part in "wb"}


def random_weights(m, d_vocab, spread):
    return {
        name: (torch.randn(shape) * spread + name.endswith(".w")).requires_grad_(
            not (m.get("sinusoids") and name == "pos_embed.W_pos")
        )
        for name, shape in shapes_of(m, d_vocab).items()
    }


def rotated(x):
    half = x.shape[-1] // 2
    angles = torch.arange(x.shape[-2])[:, None] * 10000 ** (-torch.arange(half) / half)
    a, b = x[..., :half], x[..., half:]
    return torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1)


def neurons_of(m, w, block, x):
    if m["activation"].startswith("gelu"):
        x = functional.gelu(x)
    x = x.unflatten(-1, (m.get("solu_blocks", 1), -1))
    if m["activation"].startswith("solu"):
        x = x * x.softmax(-1)
    if not m["activation"].endswith("_ln"):
        return x.flatten(-2)
    unit = functional.layer_norm(x, x.shape[-1:]).flatten(-2)
    return unit * w[block + "mlp.ln.w"] + w[block + "mlp.ln.b"]


def loss_of(m, w, rows):
    def norm(x, name):
        return functional.layer_norm(x, x.shape[-1:], w[name + ".w"], w[name + ".b"])

    def heads_of(x, name):
        matrix, bias = w[name.format("W")], w[name.format("b")]
        out = functional.linear(x, matrix.transpose(1, 2).flatten(0, 1), bias.flatten())
        return out.unflatten(-1, bias.shape).transpose(1, 2)

    x = functional.embedding(rows[:, :-1], w["embed.W_E"])
    if m["positions"] == "learned":
        x = x + w["pos_embed.W_pos"]
    for layer in range(m["n_layers"]):
        block = f"blocks.{layer}."
        normed = norm(x, block + "ln1")
        placed = normed + w["pos_embed.W_pos"] if m["positions"] == "shortformer" else normed
        q, k = heads_of(placed, block + "attn.{}_Q"), heads_of(placed, block + "attn.{}_K")
        if m["positions"] == "rotary":
            q, k = rotated(q), rotated(k)
        v = heads_of(normed, block + "attn.{}_V")
        z = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        z = z.transpose(1, 2).flatten(2)
        x = x + functional.linear(z, w[block + "attn.W_O"].flatten(0, 1).T, w[block + "attn.b_O"])
        if m.get("d_mlp"):
            pre = functional.linear(
                norm(x, block + "ln2"), w[block + "mlp.W_in"].T, w[block + "mlp.b_in"]
            )
            post = neurons_of(m, w, block, pre)
            x = x + functional.linear(post, w[block + "mlp.W_out"].T, w[block + "mlp.b_out"])
    logits = functional.linear(norm(x, "ln_final"), w["unembed.W_U"].T, w["unembed.b_U"])
    return functional.cross_entropy(logits.flatten(0, 1), rows[:, 1:].flatten())


def optimizer_for(w, s):
    trained = {name: x for name, x in w.items() if x.requires_grad}
    groups = [
        {"params": [x for name, x in trained.items() if (".W_" in name) == decays]}
        | {"weight_decay": s["weight_decay"] * decays}
        for decays in (True, False)
    ]
    return torch.optim.AdamW(groups, betas=(s["beta1"], s["beta2"]), fused=True)


def take_step(m, w, optimizer, s, step, rows):
    done = (step - s["warmup_steps"]) / (s["steps"] - s["warmup_steps"])
    decayed = s["final_rate"] + (1 - s["final_rate"]) * (1 + math.cos(math.pi * done)) / 2
    for group in optimizer.param_groups:
        group["lr"] = s["learning_rate"] * (step / s["warmup_steps"] if done <= 0 else decayed)
    optimizer.zero_grad()
    loss = loss_of(m, w, rows)
    loss.backward()
    torch.nn.utils.clip_grad_norm_([x for x in w.values() if x.requires_grad], s["clip"])
    optimizer.step()
    return loss.item()
