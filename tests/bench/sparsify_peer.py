"""sparsify's side of dictionary_benchmark.py: trains one autoencoder with its default optimiser.

Usage: sparsify_peer.py MODEL CORPUS LAYER FEATURES K STEPS ROWS FOLDER
"""

import json
import sys
import time
from pathlib import Path

import torch
from datasets import Dataset
from sparsify import SaeConfig, TrainConfig, Trainer
from transformers import AutoModel, AutoTokenizer

WINDOW = 128


def windows_of(model, corpus, count):
    """As Residua cuts one document: a start token, and then the next tokens of the text."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    ids = tokenizer(Path(corpus).read_text(), verbose=False)["input_ids"]
    rows = torch.tensor(ids[: count * (WINDOW - 1)]).view(count, WINDOW - 1)
    return torch.cat([torch.full((count, 1), tokenizer.bos_token_id), rows], dim=1)


def main(model, corpus, layer, features, k, steps, rows, folder):
    windows = windows_of(model, corpus, int(steps) * int(rows))
    data = Dataset.from_dict({"input_ids": windows}).shuffle(0).with_format("torch")
    config = TrainConfig(
        SaeConfig(num_latents=int(features), k=int(k)),
        batch_size=int(rows),
        layers=[int(layer)],
        exclude_tokens=[int(windows[0, 0])],
        log_to_wandb=False,
        save_dir=folder,
        run_name="sparsify",
    )
    trainer = Trainer(config, data, AutoModel.from_pretrained(model).eval())
    start = time.perf_counter()
    trainer.fit()
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
