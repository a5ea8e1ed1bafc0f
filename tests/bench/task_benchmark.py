"""Times Residua and TransformerLens 4 on the same rows of a task, and checks that they agree.

It needs a Python with transformer_lens 4, which benchmark.py cannot use. Run it on an idle machine.
Its arguments, if it has any, name the jobs to run.
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmark import gap_between, require_agreement
from processes import BENCH, RESIDUA, run

MODEL = "gpt2"
ROWS = 32
# The heads of the indirect-object paper's circuit.
CIRCUIT = (
    "9.9,9.6,10.0,10.10,10.6,10.2,10.1,11.2,9.7,9.0,11.9,10.7,11.10,"
    "7.3,7.9,8.6,8.10,5.5,5.8,5.9,6.9,0.1,0.10,3.0,2.2,4.11"
)
JOBS = {
    "faithfulness": "Faithfulness of 26 heads, with mean ablation",
    "sweep": "Patching each head, at all positions",
    "sweep-end": "Patching each head, at END",
    "edges": "Scoring every edge by EAP-IG",
}


def measured(*options, command="measure"):
    return run(RESIDUA, command, MODEL, "--task", "ioi", "--device", "cpu", "--json", *options)


def write_rows(path):
    """Without their templates, so that means are taken over the rows of one length."""
    rows = measured("--rows", ROWS).json["rows"]
    keys = ("clean", "corrupt", "answer", "versus")
    path.write_text("".join(json.dumps({key: row[key] for key in keys}) + "\n" for row in rows))
    return path


def best_turns(turns, *arguments):
    """The two take turns, so that a moment's load on the machine does not fall on one alone."""
    programs = [BENCH / "task_bench"], [sys.executable, Path(__file__).with_name("task_peer.py")]
    outcomes = [[run(*program, *arguments).json for program in programs] for _ in range(turns)]
    return [min(own, key=lambda each: each["seconds"]) for own in zip(*outcomes, strict=True)]


def main():
    peak = run(BENCH / "engine_bench", "peak", MODEL).json["rate"]
    of_peak = f"Of the peak, {peak / 1e9:.0f} GFLOP/s"
    print(f"| {ROWS} rows | Residua | TransformerLens 4 | Ratio | {of_peak} |")
    print("|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        rows = write_rows(Path(folder) / "rows.jsonl")
        for job in sys.argv[1:] or JOBS:
            title = JOBS[job]
            ours, peer = best_turns(1 if job.startswith("sweep") else 3, job, MODEL, rows, CIRCUIT)
            require_agreement(
                title, "TransformerLens", gap_between(ours["result"], peer["result"]), 1e-3
            )
            own, theirs = ours["seconds"], peer["seconds"]
            share = ours["flops"] / own / peak
            print(
                f"| {title} | {own:.3g} s | {theirs:.3g} s | {theirs / own:.1f}× | {share:.0%} |",
                flush=True,
            )
        graph = run(BENCH / "task_bench", "graph", MODEL, rows, CIRCUIT).json
    print(
        f"\nA graph of {graph['nodes']} neurons on {graph['tokens']} tokens: "
        f"{graph['seconds']:.3g} s, or {graph['seconds'] / graph['pass']:.1f} forward passes."
    )
    loaded = run(RESIDUA, "run", MODEL, "--text", "a", "--device", "cpu").gigabytes
    for count in (ROWS, 10 * ROWS):
        more = measured("--rows", count, "--top", 300, command="discover").gigabytes - loaded
        print(f"Memory to find a circuit on {count} rows, beyond the loaded model: {more:.3f} GB.")
    for count in (100, 1000):
        gigabytes = measured("--rows", count, "--keep", CIRCUIT).gigabytes
        print(f"Peak memory of the faithfulness on {count:,} rows: {gigabytes:.3f} GB.")


if __name__ == "__main__":
    main()
