"""Loads the bundled models in TransformerLens, as docs/training.md does, and compares logits."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import tensor
from transformer_lens import HookedTransformer, HookedTransformerConfig

ROOT = Path(__file__).resolve().parents[2]
TEXT = "Dr Quillfeather's naïve 🦙 said:\n    return x + 1  # Привет"

for folder in map(Path, sys.argv[1:] or sorted(ROOT.glob("resources/models/*/"))):
    config = json.loads((folder / "config.json").read_text())
    if config.get("act_fn") in ("gelu_ln", "solu") or "solu_blocks" in config:
        print(f"{folder.name}: TransformerLens lacks its activation")
        continue
    del config["residua_format"]
    model = HookedTransformer(HookedTransformerConfig(**config, device="cpu"))
    keys = model.load_state_dict(load_file(folder / "model.safetensors"), strict=False)
    assert not keys.unexpected_keys
    assert not set(keys.missing_keys) & dict(model.named_parameters()).keys()
    ids = [0, *Tokenizer.from_file(str(folder / "tokenizer.json")).encode(TEXT).ids]
    with tempfile.TemporaryDirectory() as work:
        saved = f"{work}/logits.safetensors"
        command = ["run", folder, "--text", TEXT, "--save", "logits", "-o", saved, "--json"]
        said = subprocess.run([ROOT / "build/residua", *command], capture_output=True, check=True)
        assert json.loads(said.stdout)["ids"] == ids
        gap = (load_file(saved)["logits"] - model(tensor([ids]))[0]).abs().max().item()
    print(f"{folder.name}: the same ids, and logits within {gap:.1e}")
    assert gap < 1e-3
