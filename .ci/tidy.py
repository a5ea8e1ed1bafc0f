"""Runs clang-tidy on each source, unless it has passed before with the very same inputs.

Usage: tidy.py BUILD_FOLDER SOURCE...
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

TIDY = "clang-tidy-19"
# GCC's own warning flags mean nothing to clang.
FLAGS = ["--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "residua-tidy"


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def inputs_by_source(build: Path) -> dict[Path, list[Path]]:
    """Every file that each source includes, as the last build recorded it."""
    inputs = {}
    for record in output_of("ninja", "-C", str(build), "-t", "deps").split("\n\n"):
        paths = [build / line.strip() for line in record.splitlines()[1:]]
        if paths and all(path.exists() for path in paths):
            inputs[paths[0].resolve()] = paths
    return inputs


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    database = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in database}
    inputs = inputs_by_source(build)
    setup = output_of(TIDY, "--version") + digest_of(Path(".clang-tidy")) + " ".join(FLAGS)
    PASSES.mkdir(parents=True, exist_ok=True)

    def passes(name: str) -> bool:
        source = Path(name).resolve()
        stamp = None
        if source in inputs:
            key = setup + commands[source] + "".join(map(digest_of, inputs[source]))
            stamp = PASSES / hashlib.sha256(key.encode()).hexdigest()
            if stamp.exists():
                return True
        result = subprocess.run(
            [TIDY, "-p", str(build), *FLAGS, name], check=False, capture_output=True, text=True
        )
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        elif stamp:
            stamp.touch()
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, sys.argv[2:]))
    print(f"clang-tidy: {sum(results)} of {len(results)} files pass")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
