"""Times Residua and its peers in turn, checks that they agree, and prints tables.

Run it on an idle machine, after `packaging/quickstart test`. With DISPLAY set the window is real.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from processes import BENCH, RESIDUA, ROOT, run, write_corpus

MODELS = ["gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
LENS = ["TransformerLens 3", "TransformerLens 4"]
# The two versions cannot be installed together, so the later one has a folder of its own.
LENS_4 = BENCH.parents[1] / "lens4"
PEERS = [*LENS, "transformers"]
# For each piece of work: its title, and how far a result may be from the peer's.
WORK = {
    "16": ("Patterns and logits, 16 tokens", 2e-3),
    "128": ("Patterns and logits, 128 tokens", 2e-3),
    "1024": ("Patterns and logits, 1,024 tokens", 2e-3),
    "typing": ("One more token after 128", 2e-3),
    "composition": ("Three composition maps", 1e-4),
    "eigenvalues": ("Full-OV eigenvalues", 1e-3),
    "head": ("Patching every head", 1e-3),
    "resid": ("Patching the stream", 1e-3),
}
SHORT_SCAN = 80 * 127


def peer_runs(peer, job, *arguments):
    path = ["env", f"PYTHONPATH={LENS_4}"] if peer == "TransformerLens 4" else []
    return run(*path, sys.executable, Path(__file__).with_name("peers.py"), peer, job, *arguments)


def gap_between(ours, theirs):
    return max(abs(a - b) for a, b in zip(ours, theirs, strict=True))


def require_agreement(title, peer, gap, tolerance):
    if not gap <= tolerance:
        sys.exit(f"{title}: Residua and {peer} differ by {gap}")


def print_row(title, unit, ours, peers, share=None):
    """The ratio is against the better peer."""
    figures = [ours, *map(peers.get, PEERS)]
    cells = [
        f"{x:,.{0 if x >= 100 else 3}{'f' if x >= 100 else 'g'}} {unit}" if x else ""
        for x in figures
    ]
    ratio = ours / max(peers.values()) if unit == "tokens/s" else min(peers.values()) / ours
    cells += [f"{ratio:.{2 if ratio < 4 else 1}f}×", f"{share:.0%}" if share else ""]
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def print_heading(title):
    print(f"\n| {title} | Residua | {' | '.join(PEERS)} | Ratio | Of the peak |\n{'|---' * 7}|")


class Table:
    """One model's rows."""

    def __init__(self, model):
        self.model = model
        self.peak = self.ours("peak").json
        self.bf16_peak = self.ours("peak", "bf16").json
        self.has_bf16 = self.bf16_peak["precision"] == "bf16"
        self.notes = [f"{self.peak['device']}: a peak of {self.peak['rate'] / 1e9:.0f} GFLOP/s."]
        if self.has_bf16:
            self.notes.append(f"In BF16: {self.bf16_peak['rate'] / 1e9:.0f} GFLOP/s.")

    def ours(self, job, *precision):
        return run(BENCH / "engine_bench", job, self.model, *precision)

    def start(self):
        ours = [run(BENCH / "window_bench", self.model) for _ in range(3)]
        peers = {p: [peer_runs(p, "start", self.model) for _ in range(2)] for p in PEERS}
        for title, unit, field in (
            ("Process start to first patterns", "s", "seconds"),
            ("Peak memory by then", "GB", "gigabytes"),
        ):
            theirs = {p: min(getattr(x, field) for x in runs) for p, runs in peers.items()}
            print_row(title, unit, min(getattr(x, field) for x in ours), theirs)

    def one_map(self):
        """Each side is a whole process, from its start to its printed scores."""
        command = ("env", "RESIDUA_CACHE_MB=0", RESIDUA, "composition", self.model, "--kind", "k")
        seconds = min(run(*command, "--device", "cpu", "--json").seconds for _ in range(3))
        peers = {peer: peer_runs(peer, "one_map", self.model).seconds for peer in LENS}
        print_row("One composition map, as a whole command", "s", seconds, peers)

    def compare(self, job):
        peers, turns = {}, [self.ours(job)]
        for peer in PEERS if job == "prompts" else LENS:
            peers[peer] = peer_runs(peer, job, self.model)
            turns.append(self.ours(job))
        ours = turns[0]
        for key, (title, tolerance) in WORK.items():
            if not (own := ours.json.get(key)):
                continue
            for peer, outcome in peers.items():
                gap = gap_between(own["result"], outcome.json[key]["result"])
                require_agreement(title, peer, gap, tolerance)
            times = {peer: outcome.json[key]["seconds"] for peer, outcome in peers.items()}
            # Our turns are so short that a moment's load on the machine can spoil a whole one.
            seconds = min(turn.json[key]["seconds"] for turn in turns)
            print_row(title, "s", seconds, times, own.get("flops", 0) / seconds / self.peak["rate"])
        if job == "composition":
            memory = {peer: outcome.gigabytes for peer, outcome in peers.items()}
            print_row("Peak memory of those", "GB", ours.gigabytes, memory)
        if job == "prompts" and self.has_bf16:
            exact, rounded = ours.json["1024"], self.ours(job, "bf16").json["1024"]
            gaps = [a - b for a, b in zip(rounded["result"], exact["result"], strict=True)][1024:]
            self.notes.append(
                f"BF16 at 1,024 tokens: {rounded['seconds']:.3g} s. A token's loss moves by "
                f"{sum(map(abs, gaps)) / len(gaps):.2g} on average and {max(map(abs, gaps)):.2g} "
                f"at most, and their mean by {abs(sum(gaps)) / len(gaps):.2g}."
            )

    def scan(self, long_scan):
        with tempfile.TemporaryDirectory() as name:
            corpus, index = write_corpus(Path(name) / "corpus.txt"), Path(name) / "index"

            def scanned(tokens, precision):
                index.unlink(missing_ok=True)
                options = ("--max-tokens", tokens, "--precision", precision, "--device", "cpu")
                outcome = run(RESIDUA, "scan", self.model, corpus, "-o", index, *options, "--json")
                if outcome.json["tokens"] != tokens:
                    sys.exit(f"The corpus has fewer than {tokens} tokens.")
                self.notes.append(
                    f"Scanning {tokens:,} in {precision}: {outcome.gigabytes:.2f} GB of memory, "
                    f"and an index of {index.stat().st_size / 1e9:.3f} GB."
                )
                return tokens / outcome.seconds

            short_rate = scanned(SHORT_SCAN, "float32")
            maxima = [x["max"] for x in run(RESIDUA, "neurons", index, "--json").json["neurons"]]
            peers = {}
            for peer in PEERS:
                theirs = peer_runs(peer, "scan", self.model, corpus, SHORT_SCAN).json["scan"]
                pairs = zip(maxima, theirs["result"], strict=True)
                require_agreement(
                    "Scan", peer, max(abs(a - b) / (1 + abs(b)) for a, b in pairs), 1e-2
                )
                peers[peer] = SHORT_SCAN / theirs["seconds"]

            def row(title, rate, peak):
                print_row(title, "tokens/s", rate, peers, rate * peak["scan_flops"] / peak["rate"])

            row(f"Scanning {SHORT_SCAN:,} tokens", short_rate, self.peak)
            row(f"Scanning {long_scan:,} tokens", scanned(long_scan, "float32"), self.peak)
            if self.has_bf16:
                row("The same in BF16", scanned(long_scan, "bf16"), self.bf16_peak)


def training():
    print("\n| Training | Residua, tokens/s | PyTorch | Ratio |\n|---|---|---|---|")
    names = ["tiny-attn-2l", "tiny-gelu", "tiny-solu"]
    recipes = [ROOT / f"resources/recipes/{name}.toml" for name in names]
    ours = run(BENCH / "train_bench", 120, *recipes).json
    for name, recipe, own in zip(names, recipes, ours, strict=True):
        peer = peer_runs("PyTorch", "training", recipe).json
        print(f"| `{name}` | {own:,.0f} | {peer:,.0f} | {own / peer:.2f}× |", flush=True)
    print(f"\nA step with SoLU+LN takes {ours[1] / ours[2] - 1:+.1%} of the time of one with GELU.")


def main():
    jobs = [
        "start",
        "prompts",
        "composition",
        "one-map",
        "eigenvalues",
        "patching",
        "scan",
        "training",
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", default=MODELS)
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    parser.add_argument("--long-scan", type=int, default=10 * SHORT_SCAN, metavar="TOKENS")
    wanted = parser.parse_args()
    if not (LENS_4 / "transformer_lens").is_dir():
        sys.exit(f"First run: pip install --no-deps --target {LENS_4} 'transformer_lens==4.5.*'")
    for model in wanted.models:
        table = Table(model)
        print_heading(model.split("/")[-1])
        for job in wanted.jobs:
            if job == "start":
                table.start()
            elif job == "one-map":
                table.one_map()
            elif job == "scan":
                table.scan(wanted.long_scan)
            elif job != "training":
                table.compare(job)
        print("", *table.notes, sep="\n", flush=True)
    if "training" in wanted.jobs:
        training()


if __name__ == "__main__":
    main()
