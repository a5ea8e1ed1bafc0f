"""Reads `card_check time`, times eager PyTorch on the same work, and prints both.

The model is plain torch.nn, which has less overhead than transformers or TransformerLens. Both
sides stop at the last pattern and leave the patterns on the card.
"""

import json
import statistics
import sys
import time

import torch
from torch import nn

TOKENS = 128
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Block(nn.Module):
    def __init__(self, heads):
        super().__init__()
        d = 64 * heads
        self.heads = heads
        self.ln1, self.qkv, self.out = nn.LayerNorm(d), nn.Linear(d, 3 * d), nn.Linear(d, d)
        self.mlp = nn.Sequential(
            nn.LayerNorm(d), nn.Linear(d, 4 * d), nn.GELU("tanh"), nn.Linear(4 * d, d)
        )

    def forward(self, x, mask, last):
        q, k, v = self.qkv(self.ln1(x)).view(TOKENS, 3, self.heads, 64).permute(1, 2, 0, 3)
        pattern = (q @ k.mT / 8 + mask).softmax(-1)
        if not last:
            x = x + self.out((pattern @ v).transpose(0, 1).flatten(1))
            x = x + self.mlp(x)
        return x, pattern


def seconds_for_patterns(precision, layers, heads):
    torch.set_float32_matmul_precision("high" if precision == "tf32" else "highest")
    with torch.device(DEVICE):
        embed, positions = nn.Embedding(50257, 64 * heads), nn.Embedding(TOKENS, 64 * heads)
        blocks = [Block(heads) for _ in range(layers)]
        mask = torch.full((TOKENS, TOKENS), -torch.inf).triu(1)
    times = []
    for _ in range(55):
        start = time.perf_counter()
        # Autocast, like Residua, keeps float32 weights and narrows each product's factors.
        with torch.autocast(DEVICE, torch.bfloat16, enabled=precision == "bf16"):
            x = embed((torch.arange(TOKENS) * 389).to(DEVICE)) + positions.weight
            patterns = []
            for block in blocks:
                x, pattern = block(x, mask, block is blocks[-1])
                patterns.append(pattern)
        pattern[0, 0, 0].item()
        times.append(time.perf_counter() - start)
    return statistics.median(times[5:])


def main():
    # All of them first, so that the two never share the card.
    results = [json.loads(line) for line in sys.stdin]
    print(f"PyTorch {torch.__version__} on {DEVICE}")
    print("| Precision | Patterns | PyTorch | Ratio (goal 3×) | Batch | Of cuBLAS (goal 80%) |")
    print("|---|---|---|---|---|---|")
    for ours in results:
        peer = seconds_for_patterns(ours["precision"], ours["layers"], ours["heads"])
        print(
            f"| {ours['precision']} | {1000 * ours['patterns']:.2f} ms | {1000 * peer:.2f} ms "
            f"| {peer / ours['patterns']:.2f}× "
            f"| {ours['rows'] * TOKENS / ours['batch']:,.0f} tokens/s "
            f"| {ours['products'] / ours['batch']:.0%} |"
        )


if __name__ == "__main__":
    with torch.no_grad():
        main()
