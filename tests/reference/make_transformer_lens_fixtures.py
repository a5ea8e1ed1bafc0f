"""Small random HookedTransformers in each layout that is in use, and their activations."""

import json

import torch
from common import SHORT, fresh_folder, random_ids, randomize, save_expected, token_losses
from safetensors.torch import save_file
from transformer_lens import HookedTransformer, HookedTransformerConfig
from transformer_lens.pretrained.weight_conversions import convert_neel_solu_old_weights

# Three heads of five do not make twelve: nothing may assume that they do.
SIZES = {"n_layers": 2, "d_model": 12, "n_heads": 3, "d_head": 5, "d_mlp": 20}
SIZES |= {"n_ctx": 40, "d_vocab": 37}


ROTARY = {"positional_embedding_type": "rotary", "rotary_dim": 4, "rotary_adjacent_pairs": True}
GROUPED = {"n_heads": 4, "n_key_value_heads": 2, "d_head": 6}
BARE = {"attn_only": True, "normalization_type": None}
SETTINGS = {
    "lens_attn_only": {"attn_only": True},
    "lens_shortformer": BARE | {"positional_embedding_type": "shortformer"},
    "lens_gelu": {"act_fn": "gelu"},
    "lens_solu_old": {"act_fn": "solu_ln", "final_rms": True},
    "residua_format_1": {"act_fn": "solu_ln"},
    "lens_with_config": ROTARY
    | GROUPED
    | {"act_fn": "silu", "gated_mlp": True, "normalization_type": "RMS"},
    "lens_whole_module": {
        "act_fn": "relu",
        "normalization_type": "LNPre",
        "parallel_attn_mlp": True,
    },
}


def build(name):
    config = HookedTransformerConfig(**SIZES | SETTINGS[name], use_attn_result=True, device="cpu")
    return randomize(HookedTransformer(config))


def weighted_patterns(model, ids, suffix):
    _, cache = model.run_with_cache(ids, remove_batch_dim=True)
    pattern, v = cache["pattern", 1], cache["v", 1]
    outputs = torch.einsum("khd,hdm->khm", v, model.W_O[1])
    return {
        f"{name}_{suffix}": pattern * x.norm(dim=-1).T[:, None, :]
        for name, x in (("value", v), ("output", outputs))
    }


def write_expected(folder, model, extra=None):
    ids = random_ids(model.cfg.d_vocab, model.cfg.n_ctx)
    logits, cache = model.run_with_cache(ids[:, :SHORT])
    expected = {name: x[0] if x.shape[0] == 1 else x for name, x in cache.items()}
    del expected["unembed.hook_out"]  # the logits again
    expected |= {"logits": logits[0], "ids": ids[0], "token_losses": token_losses(model(ids), ids)}
    save_expected(folder / "expected.tensors", expected | (extra or {}))


def write_toy(name, model, settings, state=None, extra=None):
    """As the toy models are published: model_final.pth, and a short config.json."""
    folder = fresh_folder("models", name)
    torch.save(state or model.state_dict(), folder / "model_final.pth")
    config = SIZES | {"act_fn": model.cfg.act_fn or "gelu", "attn_only": model.cfg.attn_only}
    (folder / "config.json").write_text(json.dumps(config | settings, indent=2) + "\n")
    write_expected(folder, model, extra)


def write_gelu():
    model = build("lens_gelu")
    ids = random_ids(model.cfg.d_vocab, SHORT)
    folded = build("lens_gelu")
    folded.process_weights_()
    extra = weighted_patterns(model, ids, "raw") | weighted_patterns(folded, ids, "folded")
    write_toy("lens_gelu", model, {"normalization": "LN"}, extra=extra)


def write_old_solu():
    model = build("lens_solu_old")
    old = {}
    for name, x in model.state_dict().items():
        name = name.replace("ln_final", "ln").replace("ln", "norm")
        old[name] = x.transpose(-1, -2).contiguous() if "W_" in name else x
    # TransformerLens's own converter must turn this layout back into the model.
    restored = convert_neel_solu_old_weights(dict(old), model.cfg)
    assert all(torch.equal(restored[name], x) for name, x in model.state_dict().items())
    write_toy("lens_solu_old", model, {"normalization": "LN", "final_rms": True}, old)


def write_own_format():
    folder = fresh_folder("models", "residua_format_1")
    model = build("residua_format_1")
    save_file(dict(model.named_parameters()), folder / "model.safetensors")
    config = {"residua_format": 1} | SIZES | {"act_fn": "solu_ln", "normalization_type": "LN"}
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    write_expected(folder, model)


def write_saved_by_users():
    folder = fresh_folder("models", "lens_with_config")
    model = build("lens_with_config")
    torch.save({"model": model.state_dict(), "cfg": model.cfg}, folder / "run.pt")
    write_expected(folder, model)

    folder = fresh_folder("models", "lens_whole_module")
    model = build("lens_whole_module")
    torch.save(model, folder / "model.pt")
    write_expected(folder, model)


def main():
    write_toy("lens_attn_only", build("lens_attn_only"), {"normalization": "LN"})
    bare = build("lens_shortformer")
    write_toy("lens_shortformer", bare, {"normalization_type": None, "shortformer_pos": True})
    write_gelu()
    write_old_solu()
    write_own_format()
    write_saved_by_users()


if __name__ == "__main__":
    with torch.no_grad():
        main()
