"""Small tokenizers with each family's pipeline, and the ids that `tokenizers` gives with them."""

import json
import random

from common import fresh_folder
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre

TEXTS = [
    "The cat sat on the mat, and then the cat's friends sat there too.",
    "I'll say they've won; WE'RE sure he'd know it's DONE'S 'quoted'.",
    "   three spaces,  two,\ta tab\t\t and a trailing space ",
    "lines\nend\r\nin\n\n\nmany \n ways\r",
    "def f(x):\n        return {'a': x[0] + 33333 - 1.5e-10}  # comment",
    "12 345 6789 a1b22 ٣٤٥ ²½ Ⅷ １２",
    "naïve café Ångström ﬁn e\u0301 o\u0323\u0302 \u212b \u1100\u1161\u11a8",
    "Привет, мир! Γειά σου. שלום עולם مرحبا",
    "東京は日本の首都です。한국어 ภาษาไทย हिन्दी",
    "a🦙b 👩\u200d👩\u200d👧 🇳🇴 ❤\ufe0f",
    "no\u00a0break\u2003em\u3000wide\u180evowel\u200bzero\u0085next\u2028line\x1cfile",
    "nul\x00 bell\x07 \x04 feed\x0c \ufeff \ufffd \U0010ffff",
    "<s>start <|endoftext|> <b>&lt;<!-- </s>",
    "a <left> b <right>  c word words ▁ ▁already <s> x",
    " ",
    "x",
]
SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def all_texts():
    """The texts above, and pieces of them thrown together."""
    rng = random.Random(0)
    whole = " ".join(TEXTS)

    def piece():
        start = rng.randrange(len(whole))
        return whole[start : start + rng.choice([1, 1, 2, 5, 12])]

    return TEXTS + ["".join(piece() for _ in range(rng.randint(1, 12))) for _ in range(120)]


def byte_level(steps, normalizer=None, special="<|endoftext|>", **model):
    tokenizer = Tokenizer(models.BPE(**model))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre.Sequence(steps) if len(steps) > 1 else steps[0]
    trainer = trainers.BpeTrainer(
        vocab_size=390, initial_alphabet=pre.ByteLevel.alphabet(), special_tokens=[special]
    )
    tokenizer.train_from_iterator(TEXTS * 2 + TEXTS[:6] * 3, trainer)
    return tokenizer


def sentence_piece(normalizer, pre_tokenizer):
    """Trained on Latin text only, so that the rest falls back to bytes."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    special = ["<unk>", "<s>", "</s>"] + [f"<0x{byte:02X}>" for byte in range(256)]
    tokenizer.train_from_iterator(
        TEXTS[:5] * 2, trainers.BpeTrainer(vocab_size=380, special_tokens=special)
    )
    document = json.loads(tokenizer.to_str())
    document["added_tokens"] = document["added_tokens"][:3]
    return with_start_token(Tokenizer.from_str(json.dumps(document)))


def with_start_token(tokenizer):
    template = processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", tokenizer.token_to_id("<s>"))]
    )
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    return tokenizer


def all_tokenizers():
    words = pre.ByteLevel(add_prefix_space=False)
    plain = pre.ByteLevel(add_prefix_space=False, use_regex=False)

    def split(digits):
        return pre.Split(Regex(SPLIT.replace("DIGITS", digits)), "isolated")

    neox = byte_level([words], normalizers.NFC())
    neox.add_tokens([AddedToken(" " * n, normalized=True) for n in (2, 3, 8)])
    flags = byte_level([pre.ByteLevel(add_prefix_space=True)], normalizers.NFKC())
    flags.add_tokens(
        [
            AddedToken("<left>", lstrip=True, normalized=False),
            AddedToken("<right>", rstrip=True, normalized=False),
            AddedToken("word", single_word=True),
        ]
    )
    spaces = normalizers.Replace(" ", "▁")
    llama3 = byte_level([split("{1,3}"), plain], special="<s>", ignore_merges=True)
    return {
        "gpt2": byte_level([words]),
        "neox": neox,
        "added_token_flags": flags,
        "smollm2": byte_level([pre.Digits(individual_digits=True), words]),
        "llama3": with_start_token(llama3),
        "qwen": byte_level([split(""), plain], normalizers.NFC()),
        "llama2": sentence_piece(normalizers.Sequence([normalizers.Prepend("▁"), spaces]), None),
        "metaspace": sentence_piece(None, pre.Metaspace(prepend_scheme="first", split=False)),
        "metaspace_split": sentence_piece(None, pre.Metaspace(prepend_scheme="always")),
        "gemma": sentence_piece(spaces, pre.Split(" ", "merged_with_previous")),
    }


def main():
    folder = fresh_folder("tokenizers")
    expected = {"texts": all_texts(), "ids": {}}
    for name, tokenizer in all_tokenizers().items():
        tokenizer.save(str(folder / f"{name}.json"), pretty=False)
        expected["ids"][name] = [tokenizer.encode(text).ids for text in expected["texts"]]
        if name == "gpt2":
            tokenizer.model.save(str(folder))
    (folder / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
