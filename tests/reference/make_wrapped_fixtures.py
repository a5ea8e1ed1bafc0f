"""Models as training leaves them: in wrappers, under heads and as adapters, with their losses."""

import os

import lightning
import peft
import torch
import transformers as hf
from common import FIXTURES, fresh_folder, randomize, save_losses
from torch import nn


def base(name, kind=hf.AutoModelForCausalLM):
    return kind.from_pretrained(f"../../models/{name}", dtype=torch.float32).eval()


def enter(name):
    """An adapter records its base by the path that it was opened with, which is then relative."""
    folder = fresh_folder("wrapped", name)
    os.chdir(folder)
    return folder


class Lit(lightning.LightningModule):
    def __init__(self, model):
        super().__init__()
        self.language_model = model
        self.probe = nn.Linear(model.config.hidden_size, 2)

    def test_step(self, _batch):
        return None


def write_lightning():
    folder = enter("lightning")
    model = base("llama")
    trainer = lightning.Trainer(enable_checkpointing=False, logger=False, accelerator="cpu")
    trainer.test(Lit(model), torch.utils.data.DataLoader([0]), verbose=False)
    trainer.save_checkpoint(folder / "last.ckpt")
    model.config.save_pretrained(folder)
    save_losses(folder, lambda ids: model.eval()(ids).logits)


def write_nanogpt(name, bias):
    """Its layout, from a GPT-2 with exact GELU: Linear matrices, and its sizes in model_args."""
    folder = enter(name)
    sizes = {"n_layer": 2, "n_head": 3, "n_embd": 12, "vocab_size": 37}
    config = hf.GPT2Config(**sizes, n_positions=24, activation_function="gelu")
    model = randomize(hf.GPT2LMHeadModel(config))
    state = {}
    for key, x in model.state_dict().items():
        if key.endswith(".bias") and not bias:
            x.zero_()
        else:
            state["_orig_mod." + key] = x.T.contiguous() if ".c_" in key and x.ndim == 2 else x
    arguments = sizes | {"block_size": 24, "bias": bias, "dropout": 0.0}
    saved = {"model": state, "model_args": arguments, "iter_num": 5, "config": {"n_head": 12}}
    torch.save(saved | {"best_val_loss": torch.tensor(3.0)}, folder / "ckpt.pt")
    save_losses(folder, lambda ids: model(ids).logits)


def write_classifier():
    folder = enter("classifier")
    base("gemma2", hf.AutoModelForSequenceClassification).save_pretrained(folder)
    model = hf.AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
    save_losses(folder, lambda ids: model(ids).logits)


def write_whole_module():
    """Unlike its state_dict, a whole module has buffers that it computes for itself."""
    folder = enter("whole_module")
    model = base("gemma3")
    torch.save(model, folder / "model.pt")
    model.config.save_pretrained(folder)
    save_losses(folder, lambda ids: model(ids).logits)


def write_averaged_copy():
    """The usual weights are those of models/gpt2, and the losses here are those of the copy."""
    folder = enter("averaged_copy")
    model, copy = base("gpt2"), base("gpt2")
    for parameter in copy.parameters():
        parameter.mul_(0.7)
    torch.save({"model": model.state_dict(), "model_ema": copy.state_dict()}, folder / "run.pt")
    model.config.save_pretrained(folder)
    save_losses(folder, lambda ids: copy(ids).logits)


def write_adapter(name, base_name, grow=0, **settings):
    folder = enter(name)
    model = base(base_name)
    if grow:
        model.resize_token_embeddings(model.config.vocab_size + grow, mean_resizing=False)
    torch.manual_seed(0)
    config = peft.LoraConfig(r=2, lora_alpha=5, init_lora_weights=False, **settings)
    adapted = peft.get_peft_model(model, config).eval()
    for parameter in adapted.parameters():
        if parameter.requires_grad:
            parameter.add_(0.1 * torch.randn_like(parameter))
    adapted.save_pretrained(folder, save_embedding_layers=grow > 0)
    (folder / "README.md").unlink()
    save_losses(folder, lambda ids: adapted(ids).logits, 37 + grow)


def main():
    os.chdir(FIXTURES)
    write_lightning()
    write_nanogpt("nanogpt", bias=False)
    write_nanogpt("nanogpt_biases", bias=True)
    write_classifier()
    write_whole_module()
    write_averaged_copy()
    write_adapter("lora_gpt2", "gpt2", target_modules=["c_attn", "c_proj", "lm_head"], bias="all")
    patterns = {"rank_pattern": {"k_proj": 3}, "alpha_pattern": {"1.mlp.up_proj": 11}}
    write_adapter(
        "lora_patterns", "llama_bf16", target_modules="all-linear", use_rslora=True, **patterns
    )
    write_adapter("lora_dora", "phi3", target_modules=["qkv_proj", "o_proj"], use_dora=True)
    write_adapter(
        "lora_tied_embedding", "llama_bf16", grow=2, target_modules=["embed_tokens", "v_proj"]
    )
    write_adapter(
        "lora_saved_head",
        "gpt_neox",
        target_modules=["query_key_value"],
        modules_to_save=["embed_in", "final_layer_norm"],
    )
    saved = {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens", "lm_head"]}
    write_adapter("lora_new_tokens", "llama", grow=2, **saved)


if __name__ == "__main__":
    with torch.no_grad():
        main()
