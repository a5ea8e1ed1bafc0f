"""The two shapes of model that check-card times, written as a PyTorch user would write them.

Weights are held in the type that they run in. Attention is PyTorch's fused kernel, unless the
patterns are wanted. Plain torch.nn has less overhead than transformers or TransformerLens.
"""

import torch
from torch import nn
from torch.nn.functional import scaled_dot_product_attention, silu


class Gpt2Block(nn.Module):
    def __init__(self, heads, d_head):
        super().__init__()
        d = heads * d_head
        self.heads = heads
        self.ln1, self.qkv, self.out = nn.LayerNorm(d), nn.Linear(d, 3 * d), nn.Linear(d, d)
        self.ln2, self.mlp_in = nn.LayerNorm(d), nn.Linear(d, 4 * d)
        self.activation, self.mlp_out = nn.GELU("tanh"), nn.Linear(4 * d, d)

    def split(self, x):
        return self.qkv(self.ln1(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def finish(self, x, z):
        x = x + self.out(z.transpose(1, 2).flatten(2))
        return x + self.mlp_out(self.activation(self.mlp_in(self.ln2(x))))

    def forward(self, x):
        return self.finish(x, scaled_dot_product_attention(*self.split(x), is_causal=True))


class Gpt2(nn.Module):
    def __init__(self, layers, heads, d_head, vocabulary):
        super().__init__()
        d = heads * d_head
        self.embed, self.positions = nn.Embedding(vocabulary, d), nn.Embedding(128, d)
        self.blocks = nn.Sequential(*(Gpt2Block(heads, d_head) for _ in range(layers)))
        self.unembed = nn.Sequential(nn.LayerNorm(d), nn.Linear(d, vocabulary, bias=False))
        self.register_buffer("mask", torch.full((128, 128), -torch.inf).triu(1))

    def start(self, ids):
        return self.embed(ids) + self.positions.weight[: ids.shape[1]]

    def forward(self, ids):
        return self.blocks(self.start(ids))

    def patterns(self, ids):
        """It stops at the last pattern, as Residua does."""
        x, patterns = self.start(ids), []
        for block in self.blocks:
            q, k, v = block.split(x)
            patterns.append((q @ k.mT * q.shape[-1] ** -0.5 + self.mask).softmax(-1))
            if len(patterns) < len(self.blocks):
                x = block.finish(x, patterns[-1] @ v)
        return patterns


class LlamaBlock(nn.Module):
    def __init__(self, heads, d_head):
        super().__init__()
        d = heads * d_head
        self.d_head = d_head
        self.ln1, self.ln2 = nn.RMSNorm(d), nn.RMSNorm(d)
        self.q, self.k, self.v, self.out = (nn.Linear(d, d // n, bias=False) for n in (1, 4, 4, 1))
        self.gate, self.up = (nn.Linear(d, d * 7 // 2, bias=False) for _ in range(2))
        self.down = nn.Linear(d * 7 // 2, d, bias=False)

    def forward(self, x, cos, sin):
        def turned(heads):
            first, second = heads.chunk(2, -1)
            return heads * cos + torch.cat((-second, first), -1) * sin

        normed = self.ln1(x)
        q, k, v = (
            each(normed).unflatten(-1, (-1, self.d_head)).transpose(1, 2)
            for each in (self.q, self.k, self.v)
        )
        z = scaled_dot_product_attention(turned(q), turned(k), v, is_causal=True, enable_gqa=True)
        x = x + self.out(z.transpose(1, 2).flatten(2))
        normed = self.ln2(x)
        return x + self.down(silu(self.gate(normed)) * self.up(normed))


class Llama(nn.Module):
    def __init__(self, layers, heads, d_head, vocabulary):
        super().__init__()
        d = heads * d_head
        self.embed = nn.Embedding(vocabulary, d)
        self.blocks = nn.ModuleList(LlamaBlock(heads, d_head) for _ in range(layers))
        self.unembed = nn.Sequential(nn.RMSNorm(d), nn.Linear(d, vocabulary, bias=False))
        self.frequencies = 5e5 ** (-torch.arange(0, d_head, 2).float() / d_head).repeat(2)

    def forward(self, ids):
        x = self.embed(ids)
        angles = torch.arange(ids.shape[1], device=ids.device)[:, None] * self.frequencies
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        for block in self.blocks:
            x = block(x, cos, sin)
        return x
