"""Runs clang-tidy on each source, unless it has passed before with the very same inputs.

Nearly all of its time goes on the headers, so sources that are compiled alike are first linted
together, as one text. A source that has a finding there, or whose batch does not compile, is then
linted alone, and that is what counts.

Usage: tidy.py BUILD_FOLDER SOURCE...
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

TIDY = "clang-tidy-19"
# GCC's own warning flags mean nothing to clang.
FLAGS = ["--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "residua-tidy"
BATCH = 10
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.M | re.S)
DECLARED_NAME = re.compile(r"^(?=\w)[^=({;\n]*?(\w+)(?: final)?(?: :[^=({;\n]*)? ?[=({;]", re.M)


@dataclass
class Source:
    path: Path
    flags: list[str]
    stamp: Path | None

    def private_names(self) -> set[str]:
        blocks = UNNAMED_NAMESPACE.findall(self.path.read_text())
        return {name for block in blocks for name in DECLARED_NAME.findall(block)}

    def kind(self) -> tuple[str, ...]:
        """Equal for sources that may share a batch."""
        if not self.flags or re.search(r"^(#define|using enum)", self.path.read_text(), re.M):
            return (str(self.path),)
        # These two namespaces reuse names of the engine's.
        opened = re.findall(
            r"^using namespace residua::(study|train);", self.path.read_text(), re.M
        )
        return (*opened, *(flag for flag in self.flags if not flag.endswith("_autogen/include")))

    def passed(self) -> None:
        if self.stamp:
            self.stamp.touch()


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def tidy(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([TIDY, *FLAGS, *arguments], check=False, capture_output=True, text=True)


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


def flags_of(command: str) -> list[str]:
    """Without GCC's precompiled header, which clang cannot read."""
    words = shlex.split(re.sub(r" -Winvalid-pch -include \S+", "", command))
    return words[1 : words.index("-o")]


def members_of(unit: Path) -> list[Path]:
    """The sources that the build compiles as this one file."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())]


def sources_to_lint(build: Path, names: list[str]) -> list[Source]:
    database = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in database}
    inputs = inputs_by_source(build)
    units = {path: unit for unit in commands if unit in inputs for path in members_of(unit)}
    setup = output_of(TIDY, "--version") + digest_of(Path(".clang-tidy")) + " ".join(FLAGS)
    sources = []
    for path in (Path(name).resolve() for name in names):
        source = Source(path, [], None)
        if unit := units.get(path):
            key = setup + str(path) + commands[unit] + "".join(map(digest_of, inputs[unit]))
            source.flags = flags_of(commands[unit])
            source.stamp = PASSES / hashlib.sha256(key.encode()).hexdigest()
        if not (source.stamp and source.stamp.exists()):
            sources.append(source)
    return sources


def batches_of(sources: list[Source]) -> list[list[Source]]:
    batches: list[tuple[tuple[str, ...], set[str], list[Source]]] = []
    for source in sources:
        kind, names = source.kind(), source.private_names()
        for own_kind, taken, members in batches:
            if own_kind == kind and len(members) < BATCH and not names & taken:
                taken |= names
                members.append(source)
                break
        else:
            batches.append((kind, names, [source]))
    return sorted((members for _, _, members in batches), key=len, reverse=True)


def doubtful_in(batch: list[Source], build: Path) -> list[Source]:
    """Lints them as one text, and returns those that must be linted alone."""
    lines: list[str] = []
    owners: list[Source] = []
    for number, source in enumerate(batch):
        included = {line for line in lines if line.startswith("#include")}
        own = [line for line in source.path.read_text().splitlines() if line not in included]
        lines += [f"#define main main_{number}", *own, "#undef main"]
        owners += [source] * (len(own) + 2)
    flags = batch[0].flags + [f for s in batch for f in s.flags if f.endswith("_autogen/include")]
    with NamedTemporaryFile("w", suffix=".cpp", dir=build) as text:
        text.write("\n".join(lines) + "\n")
        text.flush()
        # Here a name may shadow another file's. The compiler has checked for shadowing.
        result = tidy("--config-file=.clang-tidy", text.name, "--", *flags, "-Wno-shadow")
    if result.returncode == 0:
        return []
    findings = re.findall(r"^(\S+):(\d+):\d+: error:", result.stdout, re.M)
    if "clang-diagnostic-error" in result.stdout or {name for name, _ in findings} != {text.name}:
        reason = re.search(r"error: .*", result.stdout)
        print(
            f"Linting {batch[0].path.name}'s batch one by one: {reason and reason[0]}", flush=True
        )
        return batch
    return [s for s in batch if any(owners[int(line) - 1] is s for _, line in findings)]


def failures_in(batch: list[Source], build: Path) -> int:
    doubtful = doubtful_in(batch, build) if len(batch) > 1 else batch
    failures = 0
    for source in batch:
        how = ["--", *source.flags] if source.flags else ["-p", str(build)]
        result = tidy(str(source.path), *how) if source in doubtful else None
        if result and result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            failures += 1
        else:
            source.passed()
    return failures


def main() -> int:
    build, names = Path(sys.argv[1]).resolve(), sys.argv[2:]
    PASSES.mkdir(parents=True, exist_ok=True)
    batches = batches_of(sources_to_lint(build, names))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = sum(pool.map(lambda batch: failures_in(batch, build), batches))
    print(f"clang-tidy: {len(names) - failures} of {len(names)} files pass")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
