"""growth.py LARGE_MODEL: times each kind of job at its usual size and at ten times that.

LARGE_MODEL is a folder from make_large_model.py. Rows are whole commands, with nothing cached.
"""

import os
import sys
import tempfile
from pathlib import Path

from processes import RESIDUA, run, write_corpus


def print_row(title, *commands):
    usual, large = (run(RESIDUA, *command, "--json") for command in commands)
    cells = [f"{x.seconds:.3g} s, {x.gigabytes:.2f} GB" for x in (usual, large)]
    ratios = f"{large.seconds / usual.seconds:.1f}×, {large.gigabytes / usual.gigabytes:.1f}×"
    print(f"| {title} | {' | '.join(cells)} | {ratios} |", flush=True)


def main(folder, large_model):
    corpus = write_corpus(folder / "corpus.txt")
    print("| Job | Usual | Ten times | Growth |\n|---|---|---|---|")
    prompt = ("attention", "gpt2", "--head", "11.0", "--text-file", corpus, "--max-tokens")
    print_row("A pattern: 100 and 1,000 tokens", (*prompt, 100), (*prompt, 1000))

    def pairs(count):
        path = folder / f"{count}.csv"
        text = "When John and Mary went to shop {}; {} gave the bag to"
        rows = [f"{text.format(i, 'John')},{text.format(i, 'Mary')}\n" for i in range(count)]
        path.write_text("clean,corrupt\n" + "".join(rows))
        return "patch", "gpt2", "--pairs", path, "--answer", " Mary", "--versus", " John"

    print_row("Patching every head: 3 and 30 pairs", pairs(3), pairs(30))

    arms = []
    for name in ("gelu", "solu"):
        index = folder / f"{name}.index"
        run(RESIDUA, "scan", f"tiny-{name}", corpus, "-o", index, "--max-tokens", 100_000)
        arms += ["--arm", f"{name}={index}"]
    studies = {count: folder / f"{count}.study" for count in (30, 300)}
    for count, study in studies.items():
        plan = ("--rater", "a", "--neurons", count, "--dead-below", 1)
        run(RESIDUA, "study", "new", study, *arms, *plan)
    packets = [("study", "packets", x, "-o", x.with_suffix("")) for x in studies.values()]
    print_row("Packets: 60 and 600 items", *packets)

    ids = ("--ids", " ".join(map(str, range(300, 427))))
    for title, (command, *options) in {
        "Losses on 128 tokens": ("run", *ids),
        "Full-OV eigenvalues": ("eigen", "--circuit", "full-ov", "--embedding", "raw"),
        "One composition map": ("composition",),
    }.items():
        commands = [(command, model, *options) for model in ("gpt2", large_model)]
        print_row(f"{title}: GPT-2 and the large model", *commands)


if __name__ == "__main__":
    os.environ["RESIDUA_CACHE_MB"] = "0"
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1])
