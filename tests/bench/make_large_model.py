"""Writes a random BF16 Qwen2 of 1.5 billion parameters: 32 layers of 32 heads, 150,000 tokens.

Usage: make_large_model.py FOLDER
"""

import sys

import torch
import transformers as hf

config = hf.Qwen2Config(
    num_hidden_layers=32,
    num_attention_heads=32,
    num_key_value_heads=8,
    hidden_size=2048,
    intermediate_size=4352,
    vocab_size=150_000,
    tie_word_embeddings=True,
    initializer_range=0.04,
    bos_token_id=0,
)
model = hf.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
model.save_pretrained(sys.argv[1], max_shard_size="1GB")
