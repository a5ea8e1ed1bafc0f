"""Runs the programs that the benchmarks time."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BENCH = Path(os.environ.get("RESIDUA_BUILD", ROOT / "build")) / "tests" / "bench"
RESIDUA = BENCH.parents[1] / "residua"


@dataclass
class Outcome:
    seconds: float
    gigabytes: float
    last_line: str

    @property
    def json(self):
        return json.loads(self.last_line)


def run(*command):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if status != 0:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Outcome(seconds, usage.ru_maxrss * 1024 / 1e9, (out.read().splitlines() or [""])[-1])


def write_corpus(path):
    """The manual and the sources, as one document: text that every checkout has."""
    files = [*sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("engine/**/*.cpp"))]
    path.write_text("".join(file.read_text() for file in files))
    return path
