"""PyTorch's gradient at every site of each small model, for one random gradient of its logits.

Run it after the two scripts that write those models.
"""

from collections import defaultdict

import make_transformer_lens_fixtures as lens
import torch
import transformers as hf
from common import FIXTURES, SHORT, fresh_folder, save_expected
from make_transformers_fixtures import first_sequence, named_sites, norm_sites, record
from safetensors.torch import load_file
from torch.utils._pytree import tree_map


def objective(logits, expected):
    torch.testing.assert_close(logits[0], expected["logits"], atol=1e-4, rtol=0)
    return (logits * torch.randn(logits.shape, generator=torch.Generator().manual_seed(2))).sum()


def of_transformers(folder, ids, expected):
    model = hf.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )
    recorded = record(model, ids)
    total = objective(recorded[0], expected)

    def gradient(x):
        if not x.requires_grad:
            return x
        return torch.autograd.grad(total, x, retain_graph=True, materialize_grads=True)[0]

    gradients = tree_map(gradient, recorded)

    def norm(name, module, by_head):
        """A norm's scale and normalised input are not among its module's tensors."""
        x = first_sequence(recorded[1][module][0], by_head)
        scale, unit = norm_sites(name, module, x).values()
        gain = module.weight + ("Gemma" in type(module).__name__)
        d_unit = first_sequence(gradients[1][module][1], by_head).reshape(unit.shape) * gain
        d_scale = torch.autograd.grad((unit * scale).detach() / scale, scale, d_unit)[0]
        return {f"{name}.hook_scale": d_scale, f"{name}.hook_normalized": d_unit}

    sites = named_sites(model, *gradients, norm)
    # The heads' results are summed, so each has the gradient of their sum.
    projections = [module for name, module in model.named_modules() if writes_attention(name)]
    for n, module in enumerate(projections):
        name = f"blocks.{n}.attn.hook_result"
        sites[name] = gradients[1][module][1][0][:, None].expand_as(sites[name])
    return sites


def writes_attention(name):
    ends = ("attn.c_proj", "attention.out_proj", "attention.dense", "self_attn.o_proj")
    return name.endswith(ends)


def of_transformer_lens(name, ids, expected):
    """A hook may be called several times, and its gradients then add up."""
    seen = defaultdict(list)

    def keep(x, hook):
        seen[hook.name].append(x.clone())
        seen[hook.name][-1].retain_grad()
        return seen[hook.name][-1]

    logits = lens.build(name).run_with_hooks(ids, fwd_hooks=[(expected.__contains__, keep)])
    seen["logits"] = [logits]
    logits.retain_grad()
    objective(logits, expected).backward()
    return {site: sum(x.grad for x in copies) for site, copies in seen.items()}


def main():
    out = fresh_folder("site_gradients")
    for folder in sorted((FIXTURES / "models").iterdir()):
        expected = load_file(folder / "expected.tensors")
        ids = expected["ids"][None, :SHORT].long()
        if folder.name in lens.SETTINGS:
            sites = of_transformer_lens(folder.name, ids, expected)
        else:
            sites = of_transformers(folder, ids, expected)
        sites = {name: x.reshape(expected[name].shape) for name, x in sites.items()}
        # Where a query cannot see a key, the pattern is no activation and has no gradient.
        for name in [name for name in sites if name.endswith("hook_pattern")]:
            scores = expected[name.replace("pattern", "attn_scores")]
            sites[name] = sites[name] * (scores > -1e4)
        save_expected(out / f"{folder.name}.tensors", sites)


if __name__ == "__main__":
    main()
