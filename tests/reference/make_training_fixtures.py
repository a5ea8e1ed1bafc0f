"""PyTorch's gradients for each kind of model that can be trained, and its first optimiser steps."""

import json

import torch
from common import fresh_folder, save_expected
from torch_trainer import loss_of, optimizer_for, random_weights, take_step

SIZES = {"n_layers": 2, "d_model": 6, "n_heads": 2, "d_head": 4, "n_ctx": 5}
VOCABULARY = 11
SCHEDULE = {"steps": 4, "learning_rate": 0.02, "warmup_steps": 2, "final_rate": 0.1}
SCHEDULE |= {"weight_decay": 0.5, "beta1": 0.8, "beta2": 0.9, "clip": 0.5}
VARIANTS = {
    "no_layers": {"n_layers": 0, "positions": "learned"},
    "no_layers_shortformer": {"n_layers": 0, "positions": "shortformer"},
    "attention_learned": {"positions": "learned"},
    "attention_shortformer": {"positions": "shortformer"},
    "attention_sinusoids": {"positions": "shortformer", "sinusoids": True},
    "gelu": {"positions": "rotary", "activation": "gelu"},
    "gelu_ln": {"positions": "learned", "activation": "gelu_ln"},
    "solu": {"positions": "shortformer", "activation": "solu"},
    "solu_ln": {"positions": "rotary", "activation": "solu_ln"},
    "solu_blocked": {"positions": "learned", "activation": "solu", "solu_blocks": 2},
    "solu_ln_blocked": {"positions": "learned", "activation": "solu_ln", "solu_blocks": 2},
}

folder = fresh_folder("gradients")
recipes = {}
for variant, settings in VARIANTS.items():
    torch.manual_seed(0)
    model = SIZES | settings | ({"d_mlp": 10} if "activation" in settings else {})
    recipes[variant] = {"model": model, "training": SCHEDULE}
    weights = random_weights(model, VOCABULARY, 0.4)
    rows = torch.randint(VOCABULARY, (3, SIZES["n_ctx"] + 1))
    loss = loss_of(model, weights, rows)
    loss.backward()
    expected = {"rows": rows, "loss": loss[None]}
    for name, x in weights.items():
        expected[name] = x.detach().clone()
        expected["d_" + name] = torch.zeros_like(x) if x.grad is None else x.grad.clone()
    optimizer = optimizer_for(weights, SCHEDULE)
    steps = range(1, SCHEDULE["steps"] + 1)
    losses = [take_step(model, weights, optimizer, SCHEDULE, step, rows) for step in steps]
    expected["later_losses"] = torch.tensor([*losses, loss_of(model, weights, rows).item()])
    save_expected(folder / f"{variant}.tensors", expected)
(folder / "recipes.json").write_text(json.dumps(recipes, indent=1) + "\n")
