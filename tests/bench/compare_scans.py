"""compare_scans.py TEXT_FILE [TOKENS]: times a scan of all GPT-2's neurons, and prints a table.

The scan runs on a tenth of TOKENS (default 150,000) and on all. The bare forward pass and a
TransformerLens loop that keeps only each neuron's top 20 run on the tenth, at a steady rate.
"""

import json
import sys
import tempfile
from pathlib import Path

from compare_with_transformer_lens import BENCH, PEER_OPENS, run

RESIDUA = BENCH.parents[1] / "residua"
PEER_SCANS = """
ids = model.to_tokens(open(sys.argv[1]).read()[:2_000_000], prepend_bos=False, truncate=False)[0]
count = int(sys.argv[2]) // 127
windows = torch.cat([torch.full((count, 1), 50256), ids[: count * 127].view(count, 127)], 1)
top = torch.full((12, 20, 3072), -1e9)
def keep(values, hook):
    layer = hook.layer()
    top[layer] = torch.cat([top[layer], values[:, 1:].amax(1)]).topk(20, dim=0).values
start = time.perf_counter()
for batch in windows.split(8):
    model.run_with_hooks(batch, return_type=None, stop_at_layer=12,
                         fwd_hooks=[(lambda name: name.endswith("mlp.hook_post"), keep)])
print(json.dumps({"rate": count * 127 / (time.perf_counter() - start),
                  "max": top[:, 0].flatten().tolist()}))
"""


def main():
    text = sys.argv[1]
    tenth = (int(sys.argv[2]) if len(sys.argv) > 2 else 150_000) // 1270 * 127
    peer = json.loads(run(sys.executable, "-c", PEER_OPENS + PEER_SCANS, text, tenth)[2])
    bare = float(run(BENCH / "forward_bench", "gpt2", text, tenth)[2])
    weights = json.loads(run(RESIDUA, "info", "gpt2", "--json")[2])["memory_bytes"]
    print(f"The forward pass: {bare:.0f} tokens/s. TransformerLens: {peer['rate']:.0f} tokens/s.\n")
    print("| Tokens | Tokens/s | Of the forward pass | Against TransformerLens ", end="")
    print("| Memory beyond the weights | Index |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for tokens in (tenth, 10 * tenth):
            index = Path(folder) / f"{tokens}.index"
            scan = (RESIDUA, "scan", "gpt2", text, "-o", index, "--max-tokens", tokens)
            seconds, peak, line = run(*scan, "--device", "cpu", "--json")
            if json.loads(line)["tokens"] != tokens:
                sys.exit("The text is too short.")
            if tokens == tenth:
                ours = json.loads(run(RESIDUA, "neurons", index, "--json")[2])["neurons"]
                pairs = zip(ours, peer["max"], strict=True)
                if (gap := max(abs(own["max"] - theirs) for own, theirs in pairs)) > 1e-2:
                    sys.exit(f"The neurons' maxima differ by {gap}")
            rate = tokens / seconds
            print(
                f"| {tokens:,} | {rate:.0f} | {rate / bare:.0%} | {rate / peer['rate']:.2f}× "
                f"| {(peak - weights) / 1e9:.2f} GB | {index.stat().st_size / 1e9:.2f} GB |",
                flush=True,
            )
        opening = json.loads(run(BENCH / "window_bench", "--index", index)[2])
        print(f"\nFrom a click to a neuron's examples, slowest of 20: {opening} ms.")


if __name__ == "__main__":
    main()
