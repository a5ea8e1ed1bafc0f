"""Small random dictionaries as their libraries save them, and what those libraries make of them.

Usage: make_dictionary_fixtures.py SAE_LENS_2 SAE_LENS_5, the folders that `pip install --target`
filled with sae-lens 2.1 and 5.11. Run it after the scripts that write the small models.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import make_transformer_lens_fixtures as lens
import numpy as np
import torch
import transformers as hf
from common import FIXTURES, SHORT, fresh_folder, save_expected, token_losses
from sae_lens import SAE
from sae_lens.loading import pretrained_sae_loaders as loaders
from sae_lens.registry import get_sae_class, get_sae_training_class
from sae_lens.saes.sae import SAEMetadata
from safetensors.torch import load_file, save_file
from sparsify import SparseCoder, SparseCoderConfig

FEATURES = 24
OUT = FIXTURES / "dictionaries"
CASES = {}
EXPECTED = {}


def ids_of(name):
    return load_file(FIXTURES / "models" / name / "expected.tensors")["ids"][None, :SHORT].long()


def lens_runner(name, processing=False):
    """A runner calls each hook with its site's activations, and returns the logits."""
    model = lens.build(name)
    if processing:
        model.process_weights_()

    def run(hooks):
        wrapped = [(site, lambda x, hook, own=own: own(x)) for site, own in hooks]
        return model.run_with_hooks(ids_of(name), fwd_hooks=wrapped)

    return run


def module_runner(name):
    """Here a site is a module's name, with ".input" after it for its input."""
    model = hf.AutoModelForCausalLM.from_pretrained(FIXTURES / "models" / name, dtype=torch.float32)

    def attach(site, own):
        module = model.base_model.get_submodule(site.removesuffix(".input"))
        if site.endswith(".input"):
            return module.register_forward_pre_hook(lambda _, xs: (own(xs[0]), *xs[1:]))
        return module.register_forward_hook(
            lambda _, __, y: (own(y[0]), *y[1:]) if isinstance(y, tuple) else own(y)
        )

    def run(hooks):
        with ExitStack() as stack:
            for site, own in hooks:
                stack.enter_context(attach(site, own))
            return model(ids_of(name)).logits

    return run


def record(folder, model, run, sites, coder, head=None, prepare=torch.clone, **request):
    """`coder(x, kept)` gives the features, and the reconstruction from those that are kept."""
    ids = ids_of(model)

    def columns(x):
        return x[0].flatten(1) if head is None else x[0, :, head]

    def losses(change):
        seen = {}

        def read(x):
            seen["input"] = prepare(columns(x))
            return x

        def write(y):
            y = y.clone(memory_format=torch.contiguous_format)
            columns(y)[1:] = change(seen["input"], columns(y))[1:]
            return y

        return token_losses(run([(sites[0], read), (sites[-1], write)]), ids), seen["input"]

    everything = torch.ones(FEATURES)
    _, rows = losses(lambda _, y: y)
    features, reconstruction = coder(rows, everything)
    ablated = features[1:].sum(0).topk(2).indices
    kept = everything.index_fill(0, ablated, 0)
    name = str(folder.relative_to(OUT))
    CASES[name] = {"model": model, "ablated": ablated.tolist(), **request}
    EXPECTED[f"{name}.rows"] = rows
    EXPECTED[f"{name}.features"] = features
    EXPECTED[f"{name}.reconstruction"] = reconstruction
    EXPECTED[f"{name}.spliced"] = losses(lambda x, _: coder(x, everything)[1])[0]
    EXPECTED[f"{name}.zeroed"] = losses(lambda _, y: 0 * y)[0]
    EXPECTED[f"{name}.ablated"] = losses(lambda x, y: y + coder(x, kept)[1] - reconstruction)[0]


def randomized(coder):
    torch.manual_seed(len(CASES))
    for name, tensor in coder.state_dict().items():
        tensor.uniform_(0.1, 0.6) if "threshold" in name else tensor.normal_(0, 0.3)
    return coder


def sae_lens_coder(sae):
    if hasattr(sae, "turn_off_forward_pass_hook_z_reshaping"):
        sae.turn_off_forward_pass_hook_z_reshaping()

    def coder(x, kept):
        with sae.hooks([("hook_sae_acts_post", lambda features, hook: features * kept)]):
            output = sae(x)
        return sae.encode(x), output

    return coder


def sae_lens_case(name, architecture, hook, width=12, metadata=None, head=None, **settings):
    metadata = {"hook_name": hook, "hook_head_index": head, "prepend_bos": True} | (metadata or {})
    if "transcoder" in architecture:
        metadata["hook_name_out"] = "blocks.0.hook_mlp_out"
        settings |= {"d_out": 12, "apply_b_dec_to_input": False}
    factor = settings.pop("factor", None)
    made, config = get_sae_class(architecture)
    config = config(d_in=width, d_sae=FEATURES, metadata=SAEMetadata(**metadata), **settings)
    folder = OUT / "sae_lens" / name
    randomized(made(config)).save_model(folder)
    sae = made.load_from_disk(folder)
    if factor:
        sae.fold_activation_norm_scaling_factor(factor)
    run = lens_runner("lens_gelu", "model_from_pretrained_kwargs" in metadata)
    sites = [hook, metadata.get("hook_name_out", hook)]
    request = {"scale": factor} if factor else {}
    record(folder, "lens_gelu", run, sites, sae_lens_coder(sae), head, **request)


def training_case(architecture, **settings):
    """A checkpoint of training must compute what its exported form does."""
    made, config = get_sae_training_class(architecture)
    config = config(d_in=12, d_sae=FEATURES, **settings)
    config.metadata.hook_name = "blocks.0.hook_resid_post"
    sae = randomized(made(config))
    folder = OUT / "sae_lens" / f"{architecture}_checkpoint"
    sae.save_model(folder)
    with tempfile.TemporaryDirectory() as exported:
        sae.save_inference_model(exported)
        coder = sae_lens_coder(SAE.load_from_disk(exported))
    record(folder, "lens_gelu", lens_runner("lens_gelu"), [config.metadata.hook_name], coder)


def sae_lens_cases():
    stream, normed = "blocks.1.hook_resid_pre", "blocks.0.ln2.hook_normalized"
    folded = {"fold_ln": True, "center_writing_weights": True, "fold_value_biases": True}
    processed = {"model_from_pretrained_kwargs": folded}
    sae_lens_case("standard", "standard", stream)
    sae_lens_case("centred", "standard", stream, metadata=processed, apply_b_dec_to_input=False)
    sae_lens_case("gated", "gated", "blocks.0.hook_mlp_out")
    sae_lens_case("jumprelu", "jumprelu", "blocks.0.mlp.hook_post", width=20)
    sae_lens_case("topk", "topk", "blocks.0.hook_attn_out", k=4, normalize_activations="layer_norm")
    sae_lens_case("rescaled", "topk", normed, k=4, rescale_acts_by_decoder_norm=True)
    scaling = {"normalize_activations": "constant_norm_rescale"}
    sae_lens_case("fixed_length", "standard", "blocks.1.hook_resid_mid", **scaling)
    scaling = {"normalize_activations": "expected_average_only_in", "factor": 0.5}
    sae_lens_case("unfolded_factor", "jumprelu", "blocks.1.hook_resid_post", **scaling)
    z = "blocks.1.attn.hook_z"
    sae_lens_case("heads", "standard", z, 15, processed, reshape_activations="hook_z")
    sae_lens_case("one_head", "standard", "blocks.0.attn.hook_q", 5, head=1)
    for skip in ("", "skip_"):
        sae_lens_case(f"{skip}transcoder", f"{skip}transcoder", normed)
        sae_lens_case(f"jumprelu_{skip}transcoder", f"jumprelu_{skip}transcoder", normed)
        rescales = {"k": 4, "rescale_acts_by_decoder_norm": bool(skip)}
        sae_lens_case(f"topk_{skip}transcoder", f"topk_{skip}transcoder", normed, **rescales)
    training_case("jumprelu")
    training_case("batchtopk", k=4)
    training_case("matryoshka_batchtopk", k=4, matryoshka_widths=[8, FEATURES])


def old_sae_lens_case(package, kind):
    """Version 2 loaded its model with TransformerLens's usual processing, and version 5 without."""
    seen = []
    run = lens_runner("lens_gelu", processing=kind == "first")
    run([("blocks.1.hook_resid_pre", lambda x: seen.append(x[0]))])
    name = f"sae_lens/old_{kind}"
    with tempfile.NamedTemporaryFile() as tensors:
        save_file({"rows": seen[0]}, tensors.name)
        script = Path(__file__).with_name("old_sae_lens.py")
        subprocess.run(
            [sys.executable, script, package, kind, OUT / name, tensors.name], check=True
        )
        EXPECTED[f"{name}.rows"] = seen[0]
        EXPECTED.update({f"{name}.{key}": x.clone() for key, x in load_file(tensors.name).items()})
    CASES[name] = {"model": "lens_gelu"}


def sparsify_case(name, model, module, width, **settings):
    folder = OUT / "sparsify" / name / module
    config = SparseCoderConfig(num_latents=FEATURES, k=4, **settings)
    randomized(SparseCoder(width, config)).save_to_disk(folder)
    sae = SparseCoder.load_from_disk(folder)

    def coder(x, kept):
        out = sae(x)
        features = torch.zeros(len(x), FEATURES).scatter(1, out.latent_indices, out.latent_acts)
        return features, out.sae_out - (features * (1 - kept)) @ sae.W_dec

    sites = [f"{module}.input", module] if config.transcode else [module]
    record(folder, model, module_runner(model), sites, coder)


def sparsify_cases():
    for layer in (0, 1):
        sparsify_case("topk", "gpt2", f"h.{layer}", 12)
        skips = {"transcode": True, "skip_connection": True}
        sparsify_case("skip_transcoder", "gpt2", f"h.{layer}.mlp", 12, **skips)
    sparsify_case("groupmax", "gpt_neox", "layers.0.attention", 16, activation="groupmax")
    sparsify_case("transcoder", "gpt_neox", "layers.1.mlp", 16, transcode=True)


def gemma_tensors(width, names):
    torch.manual_seed(len(CASES))
    shapes = [(width, FEATURES), (FEATURES, width), (FEATURES,), (width,)]
    tensors = {name: 0.3 * torch.randn(shape) for name, shape in zip(names, shapes, strict=True)}
    return tensors | {"threshold": torch.rand(FEATURES) / 2}


def read_by_sae_lens(loader, repository, inside, **overrides):
    """Google published no writer, so SAELens's reader of the published layout is the oracle."""

    def download(repo_id, filename, subfolder="", **_):
        return str(OUT / repo_id / subfolder / filename)

    def shapes(repo_id, filename):
        return {name: list(x.shape) for name, x in load_file(OUT / repo_id / filename).items()}

    with patch.multiple(loaders, hf_hub_download=download, get_safetensors_tensor_shapes=shapes):
        config, state, _ = loader(repository, inside, cfg_overrides=overrides)
    sae = SAE.from_dict(loaders.handle_config_defaulting(config))
    sae.load_state_dict(state)
    return sae_lens_coder(sae)


def gemma_scope_case(kind, site, width):
    repository, inside = f"gemma-scope-2b-pt-{kind}", "layer_1/width_16k/average_l0_5"
    folder = OUT / repository / inside
    folder.mkdir(parents=True)
    arrays = {
        k: x.numpy() for k, x in gemma_tensors(width, ["W_enc", "W_dec", "b_enc", "b_dec"]).items()
    }
    arrays["W_enc"] = np.asfortranarray(arrays["W_enc"])
    (np.savez_compressed if kind == "att" else np.savez)(folder / "params.npz", **arrays)
    sizes = {"d_in": width, "d_sae": FEATURES}
    if kind != "transcoders":
        coder = read_by_sae_lens(
            loaders.gemma_2_sae_huggingface_loader, repository, inside, **sizes
        )
        return record(folder, "gemma2", module_runner("gemma2"), [site], coder)
    loader = loaders.gemma_2_transcoder_huggingface_loader
    coder = read_by_sae_lens(loader, repository, inside, d_out=width, **sizes)

    def normalized(x):
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)

    sites = ["layers.1.pre_feedforward_layernorm.input", site]
    return record(folder, "gemma2", module_runner("gemma2"), sites, coder, prepare=normalized)


def gemma_scope_2_case(kind, sites, width):
    repository, inside = "gemma-scope-2-270m-pt", f"{kind}/layer_1_width_16k_l0_small"
    folder = OUT / repository / inside
    folder.mkdir(parents=True)
    tensors = gemma_tensors(width, ["w_enc", "w_dec", "b_enc", "b_dec"])
    if kind == "transcoder":
        tensors["affine_skip_connection"] = 0.3 * torch.randn(width, width)
    save_file(tensors, folder / "params.safetensors")
    points = ["model." + site + ("" if site.endswith(".input") else ".output") for site in sites]
    config = {"architecture": "jump_relu", "model_name": "google/gemma-3-270m"}
    config |= {"hf_hook_point_in": points[0], "hf_hook_point_out": points[-1]}
    config["affine_connection"] = kind == "transcoder"
    (folder / "config.json").write_text(json.dumps(config) + "\n")
    coder = read_by_sae_lens(loaders.gemma_3_sae_huggingface_loader, repository, inside)
    record(folder, "gemma3", module_runner("gemma3"), sites, coder)


def gemma_cases():
    mlp_out, heads = "layers.1.post_feedforward_layernorm", "layers.1.self_attn.o_proj.input"
    gemma_scope_case("res", "layers.1", 16)
    gemma_scope_case("mlp", mlp_out, 16)
    gemma_scope_case("att", heads, 24)
    gemma_scope_case("transcoders", mlp_out, 16)
    gemma_scope_2_case("resid_post", ["layers.1"], 16)
    gemma_scope_2_case("attn_out", [heads], 24)
    gemma_scope_2_case("mlp_out", [mlp_out], 16)
    gemma_scope_2_case("transcoder", ["layers.1.pre_feedforward_layernorm", mlp_out], 16)


@torch.no_grad()
def main(version_2, version_5):
    fresh_folder("dictionaries")
    sae_lens_cases()
    old_sae_lens_case(version_2, "first")
    for kind in ("standard", "topk", "gated", "jumprelu"):
        old_sae_lens_case(version_5, kind)
    sparsify_cases()
    gemma_cases()
    (OUT / "cases.json").write_text(json.dumps(CASES, indent=1) + "\n")
    save_expected(OUT / "expected.tensors", EXPECTED)


if __name__ == "__main__":
    main(*sys.argv[1:])
