"""What the fixture generators share."""

import shutil
from pathlib import Path

import torch
from safetensors.torch import save_file

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
SHORT = 9  # positions at which every site is kept


def fresh_folder(*parts):
    folder = FIXTURES.joinpath(*parts)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def randomize(model):
    """Fresh models have unit gains and zero biases, which would hide faults in reading them."""
    torch.manual_seed(0)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            is_gain = parameter.ndim == 1 and name.endswith((".weight", ".w"))
            parameter.normal_(1 if is_gain else 0, 0.25)
    return model.eval()


def random_ids(vocabulary, length):
    return torch.randint(vocabulary, (1, length), generator=torch.Generator().manual_seed(1))


def token_losses(logits, ids):
    return torch.nn.functional.cross_entropy(logits[0, :-1], ids[0, 1:], reduction="none")


def save_losses(folder, logits_of, vocabulary=37, length=24):
    ids = random_ids(vocabulary, length)
    losses = token_losses(logits_of(ids), ids)
    save_expected(folder / "expected.tensors", {"ids": ids[0], "token_losses": losses})


def save_expected(path, tensors):
    save_file({name: x.detach().float().contiguous().clone() for name, x in tensors.items()}, path)
