"""Small models saved by TransformerLens 4, and their losses. It needs an environment of its own."""

import shutil

import torch
import transformers as hf
from common import FIXTURES, fresh_folder, randomize, save_losses
from transformer_lens.config import TransformerBridgeConfig
from transformer_lens.model_bridge import TransformerBridge

SIZES = {"n_layers": 2, "d_model": 12, "n_heads": 2, "d_head": 4, "d_mlp": 20}
SIZES |= {"n_ctx": 24, "d_vocab": 37}


def write(name, model):
    folder = fresh_folder("wrapped", name)
    torch.save({"model": model.state_dict(), "cfg": model.cfg}, folder / "run.pt")
    save_losses(folder, model.eval())


def native(**settings):
    return randomize(TransformerBridge.boot_native(TransformerBridgeConfig(**SIZES | settings)))


def wrapping(name):
    words = str(FIXTURES / "tokenizers" / "gpt2.json")
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_file=words, eos_token="<|endoftext|>")
    model = TransformerBridge.boot_transformers(
        str(FIXTURES / "models" / name), tokenizer=tokenizer
    )
    model.cfg.model_name = name
    model.cfg.tokenizer_name = None
    return model


def write_beside_its_config(name, folded):
    folder = fresh_folder("wrapped", f"bridge_of_{name}")
    shutil.copy(FIXTURES / "models" / name / "config.json", folder)
    model = wrapping(name)
    if folded:
        model.enable_compatibility_mode()
    model.unembed.bias.normal_(generator=torch.Generator().manual_seed(0))
    torch.save(model.state_dict(), folder / "run.pt")
    save_losses(folder, model.eval())


def main():
    write("bridge_solu", native(act_fn="solu_ln", final_rms=True))
    rotary = {"positional_embedding_type": "rotary", "rotary_base": 50, "n_key_value_heads": 1}
    write(
        "bridge_rotary", native(**rotary, act_fn="silu", gated_mlp=True, normalization_type="RMS")
    )
    bare = {"attn_only": True, "normalization_type": "LNPre"}
    write("bridge_shortformer", native(**bare, positional_embedding_type="shortformer"))
    for name in ("gpt2", "gpt_neox", "llama"):
        write(f"bridge_of_{name}", wrapping(name))
    write_beside_its_config("mistral", folded=True)
    write_beside_its_config("qwen3", folded=False)


if __name__ == "__main__":
    with torch.no_grad():
        main()
