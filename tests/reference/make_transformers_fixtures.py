"""Small random models written by transformers, and its activations under Residua's site names."""

import json
import sys
from unittest import mock

import torch
import transformers as hf
from common import SHORT, fresh_folder, random_ids, randomize, save_expected, token_losses

LLAMA_LAYER = {
    "ln1": "input_layernorm",
    "q": "self_attn.q_proj",
    "k": "self_attn.k_proj",
    "v": "self_attn.v_proj",
    "o": "self_attn.o_proj",
    "ln2": "post_attention_layernorm",
    "pre": "mlp.gate_proj",
    "pre_linear": "mlp.up_proj",
    "down": "mlp.down_proj",
}
QK_NORMS = {"attn.q_norm": "self_attn.q_norm", "attn.k_norm": "self_attn.k_norm"}
OUTPUT_NORMS = {"ln1_post": "post_attention_layernorm", "ln2_post": "post_feedforward_layernorm"}
GEMMA_LAYER = LLAMA_LAYER | OUTPUT_NORMS | {"ln2": "pre_feedforward_layernorm"}
OLMO_LAYER = {key: path for key, path in LLAMA_LAYER.items() if "ln" not in key}
OLMO_LAYER |= QK_NORMS | OUTPUT_NORMS
GPT_LAYER = {"ln1": "ln_1", "ln2": "ln_2", "pre": "mlp.c_fc", "down": "mlp.c_proj"}
LAYERS = {
    "gpt2": GPT_LAYER | {"qkv": "attn.c_attn", "o": "attn.c_proj"},
    "gpt_neo": GPT_LAYER
    | {letter: f"attn.attention.{letter}_proj" for letter in "qkv"}
    | {"o": "attn.attention.out_proj"},
    "gpt_neox": {
        "ln1": "input_layernorm",
        "qkv": "attention.query_key_value",
        "o": "attention.dense",
        "ln2": "post_attention_layernorm",
        "pre": "mlp.dense_h_to_4h",
        "down": "mlp.dense_4h_to_h",
    },
    "llama": LLAMA_LAYER,
    "qwen2": LLAMA_LAYER,
    "qwen3": LLAMA_LAYER | QK_NORMS,
    "gemma2": GEMMA_LAYER,
    "gemma3_text": GEMMA_LAYER | QK_NORMS,
    "mistral": LLAMA_LAYER,
    "smollm3": LLAMA_LAYER,
    "phi3": {key: LLAMA_LAYER[key] for key in ("ln1", "o", "ln2", "down")}
    | {"qkv": "self_attn.qkv_proj", "pre": "mlp.gate_up_proj"},
    "olmo2": OLMO_LAYER,
    "olmo3": OLMO_LAYER,
}


def first_of(module, *names):
    return next((getattr(module, name) for name in names if hasattr(module, name)), None)


def record(model, ids):
    """Runs the model: each module's input and output, each softmax's, and each rotation's."""
    seen, softmaxes, rotations = {}, [], []

    def keep(module, inputs, output):
        output = output[0] if isinstance(output, tuple) else output
        if inputs and torch.is_tensor(output):
            seen[module] = (inputs[0], output)

    def spy(function, log):
        def call(x, *args, **kwargs):
            log.append((x, function(x, *args, **kwargs)))
            return log[-1][1]

        return call

    hooks = [module.register_forward_hook(keep) for module in model.modules()]
    source = sys.modules[type(model).__module__]
    rotate = spy(getattr(source, "apply_rotary_pos_emb", None), rotations)
    with (
        mock.patch("torch.nn.functional.softmax", spy(torch.nn.functional.softmax, softmaxes)),
        mock.patch.object(source, "apply_rotary_pos_emb", rotate, create=True),
    ):
        logits = model(ids, use_cache=False).logits
    for hook in hooks:
        hook.remove()
    return logits, seen, softmaxes, rotations


def norm_sites(name, module, x):
    x = x.reshape(-1, x.shape[-1])
    if isinstance(module, torch.nn.LayerNorm):
        x = x - x.mean(-1, keepdim=True)
    scale = (x.pow(2).mean(-1, keepdim=True) + first_of(module, "eps", "variance_epsilon")).sqrt()
    return {f"{name}.hook_scale": scale, f"{name}.hook_normalized": x / scale}


def layer_sites(config, layer, seen, softmax, rotation, norm):
    part = {key: layer.get_submodule(path) for key, path in LAYERS[config.model_type].items()}
    heads = config.num_attention_heads
    z = seen[part["o"]][0].reshape(SHORT, heads, -1)
    d_head = z.shape[-1]
    if config.model_type == "gpt2":
        q, k, v = seen[part["qkv"]][1].chunk(3, -1)
    elif config.model_type == "phi3":
        keys = config.num_key_value_heads * d_head
        q, k, v = seen[part["qkv"]][1].split([heads * d_head, keys, keys], -1)
    elif config.model_type == "gpt_neox":
        q, k, v = seen[part["qkv"]][1].reshape(SHORT, heads, -1).chunk(3, -1)
    else:
        q, k, v = (seen[part[letter]][1] for letter in "qkv")
    w_o = part["o"].weight if config.model_type == "gpt2" else part["o"].weight.T
    scores, pattern = softmax[0][0], softmax[1][0]
    sites = {
        "hook_resid_pre": seen[layer][0],
        "attn.hook_q": q.reshape(SHORT, -1, d_head),
        "attn.hook_k": k.reshape(SHORT, -1, d_head),
        "attn.hook_v": v.reshape(SHORT, -1, d_head),
        "attn.hook_attn_scores": scores.masked_fill(scores < -1e8, -torch.inf),
        "attn.hook_pattern": pattern,
        "attn.hook_z": z,
        "attn.hook_result": torch.einsum("phd,hdm->phm", z, w_o.reshape(heads, d_head, -1)),
        "hook_attn_out": seen[part.get("ln1_post", part["o"])][1],
        "mlp.hook_pre": seen[part["pre"]][1],
        "mlp.hook_post": seen[part["down"]][0],
        "hook_mlp_out": seen[part.get("ln2_post", part["down"])][1],
        "hook_resid_post": seen[layer][1],
    }
    if "ln2" not in part:
        sites["hook_resid_mid"] = seen[part["pre"]][0]
    elif not getattr(config, "use_parallel_residual", False):
        sites["hook_resid_mid"] = seen[part["ln2"]][0]
    if "pre_linear" in part:
        sites["mlp.hook_pre_linear"] = seen[part["pre_linear"]][1]
    if config.model_type == "phi3":
        sites["mlp.hook_pre"], sites["mlp.hook_pre_linear"] = sites["mlp.hook_pre"].chunk(2, -1)
    if rotation is None:
        sites["attn.hook_rot_q"], sites["attn.hook_rot_k"] = (
            sites["attn.hook_q"],
            sites["attn.hook_k"],
        )
    elif rotation:
        sites["attn.hook_rot_q"], sites["attn.hook_rot_k"] = (
            x[0].transpose(0, 1) for x in rotation[1]
        )
    for name, module in part.items():
        if "ln" in name or "norm" in name:
            # Gemma 3 puts heads before positions here.
            by_head = config.model_type == "gemma3_text" and name.startswith("attn.")
            sites |= norm(name, module, by_head)
    return sites


def first_sequence(x, by_head=False):
    return x[0].transpose(0, 1) if by_head else x[0]


def all_sites(model, ids):
    recorded = record(model, ids)

    def norm(name, module, by_head):
        return norm_sites(name, module, first_sequence(recorded[1][module][0], by_head))

    return named_sites(model, *recorded, norm)


def named_sites(model, logits, seen, softmaxes, rotations, norm):
    """Names what `record` returns, or its gradients. `norm` gives the sites inside one norm."""
    seen = {module: (x[0], y[0]) for module, (x, y) in seen.items()}
    body = getattr(model.base_model, "language_model", model.base_model)
    config = model.config.get_text_config()
    # A layer of SmolLM3 that has no rotary positions turns nothing.
    for n, turns in enumerate(getattr(config, "no_rope_layers", [])):
        if not turns:
            rotations.insert(n, None)
    final = first_of(body, "ln_f", "final_layer_norm", "norm")
    sites = {"logits": logits[0], "hook_embed": seen[model.get_input_embeddings()][1]}
    sites |= norm("ln_final", final, False)
    sites["unembed.hook_in"] = seen[final][1]
    if hasattr(body, "wpe"):
        sites["hook_pos_embed"] = seen[body.wpe][1]
    for n, layer in enumerate(first_of(body, "h", "layers")):
        own = layer_sites(config, layer, seen, softmaxes[n], rotations and rotations[n], norm)
        sites |= {f"blocks.{n}.{name}": x for name, x in own.items()}
    return sites


def as_version_4(config):
    """transformers 4 wrote these settings flat, and had no layer_types."""
    rope = config.pop("rope_parameters")
    if "full_attention" in rope:
        if config["model_type"] == "gemma3_text":
            config["rope_local_base_freq"] = rope["sliding_attention"]["rope_theta"]
            config["sliding_window_pattern"] = config["_sliding_window_pattern"]
        rope = rope["full_attention"]
    if config["model_type"] == "phi3":
        config["partial_rotary_factor"] = rope.pop("partial_rotary_factor")
    neox = config["model_type"] == "gpt_neox"
    config["rotary_emb_base" if neox else "rope_theta"] = rope.pop("rope_theta")
    if neox:
        config["rotary_pct"] = rope.pop("partial_rotary_factor")
    config["rope_scaling"] = None if rope["rope_type"] == "default" else rope
    config["torch_dtype"] = config.pop("dtype")
    config["transformers_version"] = "4.44.0"
    if config["model_type"] != "olmo3":
        config.pop("layer_types", None)
    return config


def write(name, config, dtype=torch.float32, shard="1GB"):
    folder = fresh_folder("models", name)
    model = randomize(hf.AutoModelForCausalLM.from_config(config)).to(dtype)
    model.save_pretrained(folder, max_shard_size=shard)
    (folder / "generation_config.json").unlink()
    saved = json.loads((folder / "config.json").read_text())
    if "rope_parameters" in saved:
        (folder / "config_v4.json").write_text(json.dumps(as_version_4(saved), indent=2) + "\n")

    model = hf.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )
    text = config.get_text_config()
    # Past its original context, LongRoPE turns every position otherwise.
    context = getattr(text, "original_max_position_embeddings", text.max_position_embeddings)
    ids = random_ids(text.vocab_size, context)
    expected = all_sites(model, ids[:, :SHORT])
    expected |= {"ids": ids[0], "token_losses": token_losses(model(ids).logits, ids)}
    save_expected(folder / "expected.tensors", expected)


def main():
    tokens = {"vocab_size": 37, "bos_token_id": 1, "eos_token_id": 2}
    gpt2 = {"n_embd": 12, "n_layer": 2, "n_head": 3, "n_positions": 80, "n_inner": 20} | tokens
    # Large enough for the tokenizer of the same name.
    write("gpt2", hf.GPT2Config(**gpt2 | {"vocab_size": 400, "bos_token_id": 0}))
    scaled = {"scale_attn_by_inverse_layer_idx": True, "tie_word_embeddings": False}
    config = hf.GPT2Config(**gpt2, **scaled, activation_function="relu")
    write("gpt2_f16_shards", config, torch.float16, shard="4KB")

    sizes = {"hidden_size": 16, "intermediate_size": 20, "max_position_embeddings": 150} | tokens
    local = {"attention_types": [[["global", "local"], 1]], "window_size": 4}
    write("gpt_neo", hf.GPTNeoConfig(**sizes, **local, num_layers=2, num_heads=2))

    sizes["num_hidden_layers"] = 2
    neox = sizes | {"num_attention_heads": 2}
    write("gpt_neox", hf.GPTNeoXConfig(**neox, rotary_pct=0.5, rotary_emb_base=300))
    serial = {"use_parallel_residual": False, "attention_bias": False}
    write("gpt_neox_serial", hf.GPTNeoXConfig(**neox, **serial))

    grouped = sizes | {"num_attention_heads": 4, "num_key_value_heads": 2}
    llama3 = {
        "rope_type": "llama3",
        "rope_theta": 500.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    }
    write("llama", hf.LlamaConfig(**grouped, head_dim=8, rope_parameters=llama3))
    linear = {"rope_type": "linear", "rope_theta": 100.0, "factor": 2.0}
    extras = {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True}
    write("llama_bf16", hf.LlamaConfig(**grouped, **extras, rope_parameters=linear), torch.bfloat16)
    window = {"use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1}
    write("qwen2", hf.Qwen2Config(**grouped, **window))
    write("qwen3", hf.Qwen3Config(**grouped, head_dim=6))
    caps = {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0}
    gemma = {"head_dim": 6, "sliding_window": 4, "query_pre_attn_scalar": 9}
    write("gemma2", hf.Gemma2Config(**grouped, **caps, **gemma))
    write_newer_families(grouped | {"pad_token_id": 0}, gemma)


def write_newer_families(grouped, gemma):
    def by_kind(full, sliding_base):
        sliding = {"rope_type": "default", "rope_theta": sliding_base}
        return {"full_attention": full, "sliding_attention": sliding}

    linear = {"rope_type": "linear", "rope_theta": 900.0, "factor": 8.0}
    gemma = grouped | gemma | {"sliding_window_pattern": 2}
    text = hf.Gemma3TextConfig(
        **gemma, rope_parameters=by_kind(linear, 40.0), final_logit_softcapping=3.0
    )
    write("gemma3", text)
    eye = {"hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1}
    eye |= {"num_attention_heads": 1, "image_size": 4, "patch_size": 2, "vision_use_head": False}
    write(
        "gemma3_multimodal",
        hf.Gemma3Config(text_config=text, vision_config=eye, mm_tokens_per_image=1),
    )
    write("mistral", hf.MistralConfig(**grouped, head_dim=6, sliding_window=5))
    write(
        "smollm3",
        hf.SmolLM3Config(
            **grouped, no_rope_layer_interval=2, use_sliding_window=True, sliding_window=4
        ),
    )
    write("phi3", hf.Phi3Config(**grouped, sliding_window=6, original_max_position_embeddings=150))
    longrope = {"rope_type": "longrope", "rope_theta": 100.0, "partial_rotary_factor": 0.5}
    longrope |= {"short_factor": [1.1, 1.7], "long_factor": [2.0, 9.0]}
    wide = grouped | {"num_attention_heads": 2, "num_key_value_heads": 1}
    write(
        "phi3_longrope",
        hf.Phi3Config(**wide, original_max_position_embeddings=60, rope_parameters=longrope),
    )
    write("olmo2", hf.Olmo2Config(**grouped))
    yarn = {
        "rope_type": "yarn",
        "rope_theta": 50.0,
        "factor": 4.0,
        "original_max_position_embeddings": 40,
    }
    write("qwen3_yarn", hf.Qwen3Config(**grouped, head_dim=12, rope_parameters=dict(yarn)))
    yarn |= {"attention_factor": 1.2, "beta_fast": 4.0}
    kinds = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 4}
    write("olmo3", hf.Olmo3Config(**wide, **kinds, rope_parameters=by_kind(yarn, 50.0)))


if __name__ == "__main__":
    with torch.no_grad():
        main()
