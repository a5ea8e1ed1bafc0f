"""Five steps of a TopK dictionary's training in PyTorch, with dense matrices and autograd.

Run it after make_dictionary_fixtures.py, which empties the folder.
"""

import torch
from common import FIXTURES, save_expected

WIDTH, FEATURES, K, DEAD_AFTER, RATE = 6, 16, 2, 2, 0.01


def standardized(rows):
    centred = rows - rows.mean(0)
    return centred / centred.square().mean().sqrt()


def largest(values, count):
    top = values.topk(min(count, values.shape[1]))
    return torch.zeros_like(values).scatter(1, top.indices, top.values.relu())


def steps(transcodes):
    torch.manual_seed(0)
    inputs = 3 * torch.randn(5, WIDTH) + 1
    targets = torch.randn(5, 8) - 2 if transcodes else inputs
    first = {
        "encoder": torch.randn(FEATURES, WIDTH) / 2,
        "decoder": torch.nn.functional.normalize(torch.randn(FEATURES, targets.shape[1])),
        "encoder_bias": torch.zeros(1, FEATURES),
        "decoder_bias": torch.zeros(1, targets.shape[1]),
    }
    w = {name: x.clone().requires_grad_() for name, x in first.items()}
    adam = torch.optim.Adam(w.values(), RATE)
    x, y = standardized(inputs), standardized(targets)
    last_fired = torch.zeros(FEATURES)
    for step in range(1, 6):
        pre = x @ w["encoder"].T + w["encoder_bias"]
        features = largest(pre, K)
        error = y - features @ w["decoder"] - w["decoder_bias"]
        loss = error.square().mean()
        last_fired[(features > 0).any(0)] = step
        dead = step - last_fired >= DEAD_AFTER
        if dead.any():
            revived = largest(pre[:, dead], y.shape[1] // 2) @ w["decoder"][dead]
            loss = (
                loss
                + (revived - error.detach()).square().sum() / error.detach().square().sum() / 32
            )
        adam.zero_grad()
        loss.backward()
        decoder = w["decoder"]
        with torch.no_grad():
            if not transcodes:
                decoder.grad -= (decoder.grad * decoder).sum(1, keepdim=True) * decoder
            torch.nn.utils.clip_grad_norm_(w.values(), 1)
            adam.step()
            if not transcodes:
                decoder /= decoder.norm(dim=1, keepdim=True)
    starts = {f"first_{name}": first[name] for name in ("encoder", "decoder")}
    return w | starts | {"inputs": inputs, "targets": targets}


if __name__ == "__main__":
    save_expected(
        FIXTURES / "dictionaries" / "training_steps.tensors",
        {
            f"{kind}.{name}": x
            for kind in ("autoencoder", "transcoder")
            for name, x in steps(kind == "transcoder").items()
        },
    )
