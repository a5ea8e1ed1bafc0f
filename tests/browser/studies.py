"""Small studies of the bundled models, made by the real program."""

import csv
import functools
import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

from browser import Browser

PROGRAM = os.environ.get("RESIDUA_PROGRAM", Path(__file__).parents[2] / "build" / "residua")
SCRATCH = tempfile.TemporaryDirectory(prefix="residua-")
PHRASES = [
    *("the ferry", "was late", "in 1987", "a red door", "she wrote", "to them", "because"),
    *("of course,", "returned", "for 12 days", "under it.", "we must", "the licence"),
    *("(see above)", "quickly", "is not", "\n", "and so", "my friend"),
]


def new_folder():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def residua(*arguments):
    done = subprocess.run(
        [PROGRAM, *map(str, arguments), "--json"],
        env=os.environ | {"XDG_CACHE_HOME": SCRATCH.name, "XDG_CONFIG_HOME": SCRATCH.name},
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        raise RuntimeError(done.stderr + done.stdout)
    return json.loads(done.stdout)


@functools.cache
def indexes(extra_phrases=()):
    """Of two models, on a seeded jumble of phrases."""
    folder, chance = new_folder(), random.Random(0)
    phrases = PHRASES + list(extra_phrases)
    rows = [json.dumps({"text": " ".join(chance.choices(phrases, k=40))}) for _ in range(60)]
    corpus = folder / "corpus.jsonl"
    corpus.write_text("\n".join(rows))
    for model in ("tiny-gelu", "tiny-solu"):
        residua("scan", model, corpus, "-o", folder / f"{model}.index")
    return sorted(folder.glob("*.index"))


class Study:
    def __init__(self, *flags, neurons=3, raters=("Ann",), arms=("A", "B"), phrases=()):
        self.path = new_folder() / "a.study"
        named = [f"{arm}={index}" for arm, index in zip(arms, indexes(phrases), strict=True)]
        plan = ["--neurons", neurons, *flags, "--arm", *named, "--rater", *raters]
        residua("study", "new", self.path, *plan)
        self.pages = self.write("--html")
        self.page = self.pages[0]
        # What the first rater should see, by way of their packet and not their page.
        self.items = residua("study", "items", self.write()[0])["items"]
        self.ids = [item["id"] for item in self.items]

    def write(self, *flags):
        written = residua("study", "packets", self.path, "-o", new_folder(), *flags)
        return [Path(packet["path"]) for packet in written["packets"]]

    def take(self, file):
        return residua("study", "import", self.path, file)

    def rows(self):
        """Ends the study, and gives a row for each answer that it has imported."""
        residua("study", "lock", self.path)
        residua("study", "unblind", self.path)
        table = self.path.with_suffix(".csv")
        residua("study", "report", self.path, "-o", table)
        with table.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))


class BrowserTest(unittest.TestCase):
    """The tests of a class share `browser`. Each has its own study, and so its own storage."""

    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.browser = Browser(new_folder())
        cls.addClassCleanup(cls.browser.kill)

    def another_browser(self, storage="allowed"):
        browser = Browser(new_folder(), storage)
        self.addCleanup(browser.kill)
        return browser
