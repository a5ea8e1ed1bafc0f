"""One tiny GPT-2, saved by torch.save in every way that people save it."""

import argparse
import json
import zipfile

import numpy as np
import torch
import transformers as hf
from common import fresh_folder, random_ids, randomize, save_expected, token_losses


class WritesAFile:
    """Unpickling this for real would create a file."""

    def __reduce__(self):
        return open, ("pickle_was_run", "w")


def as_views(state):
    """Every tensor a view into one storage: matrices transposed, vectors with a stride of two."""
    pool = torch.zeros(2 * sum(x.numel() for x in state.values()) + 3)
    views, offset = {}, 3
    for name, x in state.items():
        strides = (2,) if x.ndim == 1 else (1, x.shape[0])
        views[name] = pool.as_strided(x.shape, strides, offset).copy_(x)
        offset += x.numel() * (2 if x.ndim == 1 else 1)
    return views


def training_checkpoint(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0, momentum=0.9)
    model(torch.tensor([[1, 2]])).logits.sum().backward()
    optimizer.step()
    return {
        "model_state_dict": {f"module._orig_mod.{k}": x for k, x in model.state_dict().items()},
        "optimizer": optimizer.state_dict(),
        "args": argparse.Namespace(lr=1e-3, tags={"a"}, device=torch.device("cpu")),
        "best": np.float64(2.5),
        "history": np.arange(3),
        "step": 2**40,
        "callback": WritesAFile(),
    }


def write_readable(folder, model):
    state = model.state_dict()
    legacy = {"_use_new_zipfile_serialization": False}
    torch.save(state, folder / "zip.pth")
    torch.save(state, folder / "legacy.bin", **legacy)
    torch.save(state, folder / "protocol_5.pt", pickle_protocol=5)
    torch.save(as_views(state), folder / "views.pt")
    torch.save(as_views(state), folder / "legacy_views.pt", pickle_protocol=4, **legacy)
    torch.save({"state_dict": dict(model.named_parameters())}, folder / "parameters.ckpt")
    torch.save({k: x.double() for k, x in state.items()}, folder / "double.pt")
    torch.save({k: x for k, x in state.items() if "wte" not in k}, folder / "only_lm_head.pt")
    torch.save(training_checkpoint(model), folder / "training.pt")
    with (
        zipfile.ZipFile(folder / "zip.pth") as stored,
        zipfile.ZipFile(folder / "deflated.pth", "w", zipfile.ZIP_DEFLATED) as deflated,
    ):
        for name in stored.namelist():
            deflated.writestr(zipfile.ZipInfo(name), stored.read(name), zipfile.ZIP_DEFLATED)

    shard_of = {k: f"pytorch_model-0000{i % 2 + 1}-of-00002.bin" for i, k in enumerate(state)}
    for shard in set(shard_of.values()):
        torch.save({k: x for k, x in state.items() if shard_of[k] == shard}, folder / shard)
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shard_of}))


def write_refused(folder, state):
    name = "transformer.h.0.mlp.c_fc.weight"
    for file, tensor in {
        "sparse.pt": state[name].to_sparse(),
        "int8.pt": state[name].to(torch.int8),
        "code.pt": WritesAFile(),
    }.items():
        torch.save(state | {name: tensor}, folder / file)
    torch.save({"student": state, "teacher": state}, folder / "two_models.pt")
    torch.save([1, 2, 3], folder / "list.pt")


def main():
    folder = fresh_folder("torch")
    sizes = {"n_embd": 6, "n_layer": 1, "n_head": 2, "n_positions": 8, "vocab_size": 11}
    config = hf.GPT2Config(**sizes, n_inner=10, bos_token_id=0, eos_token_id=0)
    config.save_pretrained(folder)
    model = randomize(hf.GPT2LMHeadModel(config))
    ids = random_ids(11, 8)
    expected = {"ids": ids[0], "token_losses": token_losses(model(ids).logits, ids)}
    save_expected(folder / "expected.tensors", expected)
    write_readable(folder, model)
    write_refused(folder, model.state_dict())


if __name__ == "__main__":
    main()
