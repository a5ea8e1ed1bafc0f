"""Records what a released program gives for the cases in tests/fixtures/release/cases.txt.

    python tests/reference/record_release.py PROGRAM

Only cases that have no result yet are run, so a recorded result never changes.
tests/release/released_commands_test.cpp replays them.
"""

import base64
import csv
import json
import math
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
import zlib
from array import array
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
RELEASE = FIXTURES / "release"
ANY = "<any>"  # stands for any value, or for any part of a string
VARYING_KEYS = {"version", "tokens_per_second", "key_hash"}
VARYING_KEYS |= {"cards", "driver", "cuda_sources", "description", "detail", "state", "cases"}
VARYING_TEXT = re.compile(
    r"(?<![\w.])/[\w.-]+/[\w./-]+"  # an absolute path
    r"|\d{4}-\d\d-\d\d(T[\d:]+Z)?"
    r"|(?<=Residua )[\d.]+"
)
WITHOUT_FIGURES = {"info", "tokenize", "corpus", "neurons", "labels"}
WITHOUT_OUTPUT = {"doctor", "study"}
STATUSES = {"bad-input": 1, "bad-usage": 2}
MOST_BYTES = 6000  # of a list in JSON; of a longer one, only some entries are kept
MOST_ROWS = 24  # of a CSV file; the rest count in the sums of the columns


def read_cases():
    """Yields each case's section, its name and its commands."""
    section = ""
    for line in (RELEASE / "cases.txt").read_text().splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line and not line.startswith("#"):
            name, commands = line.split(": ", 1)
            yield section, name, [shlex.split(each) for each in commands.split(" && ")]


def steady(value):
    """Leaves out what differs between machines and between runs."""
    if isinstance(value, dict):
        return {key: ANY if key in VARYING_KEYS else steady(each) for key, each in value.items()}
    if isinstance(value, list):
        return [steady(each) for each in value]
    if isinstance(value, float):
        return float(f"{value:.6g}")
    return VARYING_TEXT.sub(ANY, value) if isinstance(value, str) else value


def thinned(value):
    if isinstance(value, dict):
        return {key: thinned(each) for key, each in value.items()}
    if not isinstance(value, list):
        return value
    entries = [thinned(each) for each in value]
    step = -(-len(json.dumps(entries, separators=(",", ":"))) // MOST_BYTES)
    return [each if i % step == 0 else ANY for i, each in enumerate(entries)]


def cell_value(text):
    is_number = re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]\d+)?", text)
    return json.loads(text) if is_number else text


def describe_csv(path):
    with path.open(newline="") as file:
        header, *rows = ([cell_value(cell) for cell in row] for row in csv.reader(file))
    step = max(-(-len(rows) // MOST_ROWS), 1)
    table = {"header": header, "count": len(rows), "step": step, "rows": rows[::step]}
    if step > 1:
        columns = zip(*rows, strict=True)
        table["sums"] = [
            sum(abs(cell) for cell in column if not isinstance(cell, str))
            if any(isinstance(cell, float) for cell in column)
            else ANY
            for column in columns
        ]
    return steady(table)


def describe_svg(path, with_style):
    found = re.search(r'<metadata id="residua"[^>]*>([^<]*)<', path.read_text())
    if not found:
        return {"kind": None}
    record = json.loads(zlib.decompress(base64.b64decode(found[1])[4:]))
    figure = {"title": record["title"], "kind": record["data"]["kind"]}
    if with_style:
        # A height that follows from the width depends on the fonts.
        figure["style"] = {k: v for k, v in record["style"].items() if k != "height_inches"}
    return steady(figure)


def describe_tensors(path):
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    tensors = {}
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            begin, end = entry["data_offsets"]
            values = array("f", data[start + begin : start + end])
            finite = filter(math.isfinite, values)
            tensors[name] = {"shape": entry["shape"], "sum": sum(map(abs, finite))}
    return steady(tensors)


def describe(path, with_style=True):
    if path.suffix == ".csv":
        return describe_csv(path)
    if path.suffix == ".svg":
        return describe_svg(path, with_style)
    if path.suffix == ".safetensors":
        return describe_tensors(path)
    if path.suffix == ".png":
        return {"pixels": list(struct.unpack_from(">II", path.read_bytes(), 16))}
    return {"begins": path.read_bytes()[:4].decode()}


def record(program, section, commands, scratch):
    folder = shutil.copytree(RELEASE / "inputs", scratch / "inputs")
    (folder / "models").symlink_to(FIXTURES / "models")
    homes = ("HF_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
    variables = os.environ | dict.fromkeys(homes, str(scratch))
    variables |= {"HF_HUB_OFFLINE": "1", "CUDA_VISIBLE_DEVICES": ""}

    def run(words, status=0):
        done = subprocess.run([program, *words], cwd=folder, env=variables, capture_output=True)
        if done.returncode != status:
            raise RuntimeError(f"status {done.returncode}: {done.stderr.decode()}")
        return done.stdout

    *earlier, last = commands
    for words in earlier:
        run(words)
    if section in STATUSES:
        run(last, STATUSES[section])
        return {"status": STATUSES[section]}
    writes = "-o" not in last and (last[0] not in WITHOUT_OUTPUT or last[1:2] == ["report"])
    printed = run([*last, "--json", *(["-o", "out.csv"] if writes else [])])
    result = {"json": thinned(steady(json.loads(printed)))}
    if writes:
        result["csv"] = describe_csv(folder / "out.csv")
    if writes and last[0] not in WITHOUT_FIGURES:
        run([*last, "-o", "out.svg"])
        result["figure"] = describe_svg(folder / "out.svg", with_style=False)
    files = [*folder.glob("result.*"), *folder.glob("result/*")]
    if files:
        result["files"] = {str(f.relative_to(folder)): describe(f) for f in sorted(files)}
    return result


def write_results(path, results):
    """Gives each part of each result a line of its own."""

    def lines(entries, separator):
        return separator.join(f"{json.dumps(key)}: {text}" for key, text in entries)

    def compact(result):
        parts = [(key, json.dumps(part, separators=(",", ":"))) for key, part in result.items()]
        return "{\n  " + lines(parts, ",\n  ") + "}"

    entries = [(name, compact(result)) for name, result in results.items()]
    path.write_text("{\n" + lines(entries, ",\n") + "\n}\n")


def main():
    program = Path(sys.argv[1]).resolve()
    failures = 0
    for section, name, commands in read_cases():
        path = RELEASE / "results" / f"{section}.json"
        results = json.loads(path.read_text()) if path.exists() else {}
        if name in results:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            try:
                results[name] = record(program, section, commands, Path(scratch))
                write_results(path, results)
            except RuntimeError as error:
                print(f"{section}/{name}: {error}", file=sys.stderr)
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
