"""peers.py PEER JOB MODEL [ARGUMENT...]: a peer's side of benchmark.py, in engine_bench's form."""

import json
import sys
import time
from pathlib import Path

import torch

PAIR = [f"When John and Mary went to the shops, {who} gave the bag to" for who in ("John", "Mary")]


def best_of(runs, work):
    """The least seconds that `work` took, and its result."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return {"seconds": min(times), "result": result.flatten().tolist()}


class Transformers:
    def __init__(self, name, job):
        import transformers as hf

        # Only the eager attention gives patterns; the fused one is quicker.
        attention = "sdpa" if job == "scan" else "eager"
        self.model = hf.AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.float32, attn_implementation=attention
        )
        self.tokenizer = hf.AutoTokenizer.from_pretrained(name)

    def logits_and_last_patterns(self, ids):
        out = self.model(ids, output_attentions=True, use_cache=False)
        return out.logits, out.attentions[-1]

    def visit_neurons(self, ids, visit):
        outs = [
            module
            for name, module in self.model.named_modules()
            if name.endswith(("mlp.c_proj", "mlp.down_proj"))
        ]
        hooks = [
            module.register_forward_pre_hook(lambda _, inputs, i=i: visit(i, inputs[0]))
            for i, module in enumerate(outs)
        ]
        self.model.base_model(ids, use_cache=False)
        for hook in hooks:
            hook.remove()


class TransformerLens:
    def __init__(self, name, job):
        from transformer_lens import HookedTransformer

        self.model = (
            HookedTransformer.from_pretrained(name, device="cpu")
            if name == "gpt2"
            else self.unlisted_llama(name)
        )
        self.tokenizer = self.model.tokenizer

    @staticmethod
    def unlisted_llama(name):
        from transformer_lens import HookedTransformer, HookedTransformerConfig
        from transformer_lens.pretrained.weight_conversions import convert_llama_weights

        source = Transformers(name, "")
        own = source.model.config
        config = HookedTransformerConfig(
            n_layers=own.num_hidden_layers,
            d_model=own.hidden_size,
            n_ctx=1024,
            d_head=own.head_dim,
            n_heads=own.num_attention_heads,
            n_key_value_heads=own.num_key_value_heads,
            d_mlp=own.intermediate_size,
            d_vocab=own.vocab_size,
            act_fn="silu",
            gated_mlp=True,
            eps=own.rms_norm_eps,
            normalization_type="RMS",
            final_rms=True,
            positional_embedding_type="rotary",
            rotary_base=own.rope_parameters["rope_theta"],
            device="cpu",
        )
        model = HookedTransformer(config)
        weights = convert_llama_weights(source.model, config)
        model.load_and_process_state_dict(weights, center_writing_weights=False)
        model.tokenizer = source.tokenizer
        return model

    def logits_and_last_patterns(self, ids):
        logits, cache = self.model.run_with_cache(ids, names_filter=lambda n: n.endswith("pattern"))
        return logits, cache["pattern", -1]

    def visit_neurons(self, ids, visit):
        hooks = [(lambda n: n.endswith("mlp.hook_post"), lambda x, hook: visit(hook.layer(), x))]
        self.model.run_with_hooks(ids, fwd_hooks=hooks, stop_at_layer=self.model.cfg.n_layers)


class TransformerLens4(TransformerLens):
    def __init__(self, name, job):
        from transformer_lens.model_bridge import TransformerBridge

        self.model = TransformerBridge.boot_transformers(name, device="cpu", dtype=torch.float32)
        # This mode folds the weights. It is slower, and only these results depend on it.
        if job in ("composition", "one_map", "eigenvalues"):
            self.model.enable_compatibility_mode(disable_warnings=True)
        self.tokenizer = self.model.tokenizer


def ids_of(count):
    """As in engine_bench."""
    return (300 + torch.arange(count) ** 2 % 977 * 31)[None]


def start(peer):
    peer.logits_and_last_patterns(ids_of(16))
    return {}


def prompts(peer):
    results = {}
    for key, count in (("typing", 129), ("16", 16), ("128", 128), ("1024", 1024)):
        ids = ids_of(count)
        runs = 3 if count > 256 else 9
        results[key] = best_of(
            runs, lambda ids=ids: peer.logits_and_last_patterns(ids)[1][0, 0, -1]
        )
        logits = peer.logits_and_last_patterns(ids)[0][0, :-1]
        losses = torch.nn.functional.cross_entropy(logits, ids[0, 1:], reduction="none")
        results[key]["result"] += losses.tolist()
    return results


def composition(peer, kinds="QKV"):
    from transformer_lens.utilities import composition_scores

    model = peer.model

    # All pairs at once would need more than 20 GB.
    def layer_by_layer(kind):
        writers, readers = model.OV, {"Q": model.QK, "K": model.QK.T, "V": model.OV}[kind]
        return [
            composition_scores(writers[layer], readers[layer + 1 :])
            for layer in range(model.cfg.n_layers - 1)
        ]

    def at_once(kind):
        scores = model.all_composition_scores(kind)
        scores = getattr(scores, "scores", scores)  # Version 4 wraps them.
        return [scores[layer, :, layer + 1 :] for layer in range(model.cfg.n_layers - 1)]

    maps = at_once if model.cfg.n_layers * model.cfg.n_heads <= 144 else layer_by_layer
    return {
        "composition": best_of(1, lambda: torch.cat([x.flatten() for k in kinds for x in maps(k)]))
    }


def one_map(peer):
    return composition(peer, "K")


def eigenvalues(peer):
    def positivity():
        values = (peer.model.W_E @ peer.model.OV @ peer.model.W_U).eigenvalues
        return values.real.sum(-1) / values.abs().sum(-1)

    return {"eigenvalues": best_of(1, positivity)}


def patching(peer):
    from transformer_lens import patching as sweeps

    def encode(text):
        return peer.tokenizer.encode(text, add_special_tokens=False)

    clean, corrupt = (torch.tensor([[peer.tokenizer.bos_token_id, *encode(t)]]) for t in PAIR)
    (mary,), (john,) = encode(" Mary"), encode(" John")

    def difference(logits):
        return logits[0, -1, mary] - logits[0, -1, john]

    def effects(sweep):
        logits, cache = peer.model.run_with_cache(clean)
        high, low = difference(logits), difference(peer.model(corrupt))
        return (sweep(peer.model, corrupt, cache, difference) - low) / (high - low)

    return {
        "head": best_of(1, lambda: effects(sweeps.get_act_patch_attn_head_out_all_pos)),
        "resid": best_of(1, lambda: effects(sweeps.get_act_patch_resid_pre)),
    }


def scan(peer, corpus, tokens):
    """Keeps each neuron's top 20, and nothing else."""
    text = Path(corpus).read_text()[: 10 * int(tokens)]
    ids = torch.tensor(peer.tokenizer.encode(text, add_special_tokens=False)[: int(tokens)])
    windows = torch.nn.functional.pad(ids.view(-1, 127), (1, 0), value=peer.tokenizer.bos_token_id)
    top = {}

    def keep(layer, values):
        peaks = values[:, 1:].amax(1)
        seen = torch.cat([top[layer], peaks]) if layer in top else peaks
        top[layer] = seen.topk(min(20, len(seen)), dim=0).values

    def maxima():
        for batch in windows.split(8):
            peer.visit_neurons(batch, keep)
        return torch.stack([each[0] for each in top.values()])

    return {"scan": best_of(1, maxima)}


def training(recipe):
    """The median step of the same model in eager PyTorch, with fused attention and AdamW."""
    import tomllib

    sys.path.append(str(Path(__file__).parents[1] / "reference"))
    from torch_trainer import optimizer_for, random_weights, take_step

    defaults = {"final_rate": 0.1, "weight_decay": 0.05, "beta1": 0.9, "beta2": 0.99, "clip": 1}
    recipe = tomllib.loads(Path(recipe).read_text())
    model, schedule = recipe["model"], defaults | recipe["training"]
    model.setdefault("d_head", model["d_model"] // model["n_heads"])
    weights = random_weights(model, recipe["data"]["vocabulary"], 0.05)
    optimizer = optimizer_for(weights, schedule)
    times = []
    for step in range(1, 61):
        rows = torch.randint(recipe["data"]["vocabulary"], (schedule["rows"], model["n_ctx"] + 1))
        begun = time.perf_counter()
        take_step(model, weights, optimizer, schedule, step, rows)
        times.append(time.perf_counter() - begun)
    return schedule["rows"] * model["n_ctx"] / sorted(times)[len(times) // 2]


def main():
    peer, job, model, *rest = sys.argv[1:]
    if job == "training":
        return training(model)
    torch.set_grad_enabled(False)
    jobs = (start, prompts, composition, one_map, eigenvalues, patching, scan)
    kinds = {
        "TransformerLens 3": TransformerLens,
        "TransformerLens 4": TransformerLens4,
        "transformers": Transformers,
    }
    return {each.__name__: each for each in jobs}[job](kinds[peer](model, job), *rest)


if __name__ == "__main__":
    print(json.dumps(main()))
