#!/usr/bin/env python3
"""Gathers the bundled models' training text from Debian packages, without installing them.

Usage: gather_text.py [OUT]    (default: text.jsonl beside it; needs apt-get and dpkg-deb)
"""

import gzip
import html
import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

DOCUMENT_CHARACTERS = 3000


def as_is(text: str) -> Iterator[str]:
    yield from re.split(r"\n\s*\n", text)


def unwrapped(text: str) -> Iterator[str]:
    """Prose loses its line breaks; indented code keeps them."""
    for block in as_is(text):
        yield block if block.startswith(("    ", "\t", "..", "=")) else " ".join(block.split())


def prose(text: str) -> Iterator[str]:
    return (" ".join(block.split()) for block in as_is(text))


def html_paragraphs(text: str) -> Iterator[str]:
    for inside in re.findall(r'<div class="para">(.*?)</div>', text, re.DOTALL):
        yield " ".join(html.unescape(re.sub(r"<[^>]+>", "", inside)).split())


def glosses(text: str) -> Iterator[str]:
    for word, gloss in re.findall(r"^\d+ \d+ \w \w+ (\S+) .*\| (.*)$", text, re.MULTILINE):
        yield f"{word.replace('_', ' ')}: {gloss.strip()}"


Reader = Callable[[str], Iterator[str]]
HANDBOOK = "usr/share/doc/debian-handbook/html"
# A package, its files, how to read them, and the most megabytes to take.
SOURCES: list[tuple[str, str, Reader, float]] = [
    ("python3.11-doc", "usr/share/doc/python3.11/html/_sources/**/*.txt", unwrapped, 7),
    ("perl-doc", "usr/share/perl/*/pod/*.pod", unwrapped, 5),
    ("libpython3.11-stdlib", "usr/lib/python3.11/**/*.py", as_is, 4),
    ("golang-1.19-src", "usr/share/go-1.19/src/net/**/*.go", as_is, 2),
    ("golang-1.19-src", "usr/share/go-1.19/src/**/Isaac.Newton-Opticks.txt", prose, 1),
    ("dict-devil", "usr/share/dictd/*.dict.dz", prose, 1),
    ("jargon-text", "usr/share/**/jargon.txt*", prose, 2),
    ("wordnet-base", "usr/share/wordnet/data.*", glosses, 8),
    *[
        ("debian-handbook", f"{HANDBOOK}/{language}/*.html", html_paragraphs, 1.2)
        for language in ["en-US", "de-DE", "fr-FR", "es-ES", "it-IT", "ru-RU"]
    ],
]


def unpacked(package: str, work: Path) -> Path:
    folder = work / package
    if not folder.exists():
        subprocess.run(["apt-get", "download", "-qq", package], cwd=work, check=True)
        archive = next(work.glob(f"{package}_*.deb"))
        subprocess.run(["dpkg-deb", "-x", archive, folder], check=True)
    return folder


def documents_of(path: Path, reader: Reader, seen: set[str]) -> Iterator[str]:
    data = path.read_bytes()
    text = (gzip.decompress(data) if path.suffix in (".gz", ".dz") else data).decode(
        errors="ignore"
    )
    document = ""
    for block in reader(text):
        # Licence headers and untranslated paragraphs come many times.
        if not block.strip() or (len(block) > 60 and block in seen):
            continue
        seen.add(block)
        document += block + ("\n" if reader is glosses else "\n\n")
        if len(document) >= DOCUMENT_CHARACTERS:
            yield document.rstrip()
            document = ""
    if document:
        yield document.rstrip()


def main() -> None:
    out = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("text.jsonl")
    order = random.Random(0)
    seen: set[str] = set()
    rows = []
    with tempfile.TemporaryDirectory() as work:
        for package, pattern, reader, megabytes in SOURCES:
            paths = sorted(p for p in unpacked(package, Path(work)).glob(pattern) if p.is_file())
            documents = [each for path in paths for each in documents_of(path, reader, seen)]
            order.shuffle(documents)
            size = 0
            for document in documents:
                if size < megabytes * 1e6:
                    size += len(document.encode())
                    rows.append({"text": document, "source": package})
            print(f"{size / 1e6:5.1f} MB  {package}  {pattern}")
    order.shuffle(rows)
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    out.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
