"""Parquet files as pyarrow writes them, and benchmarks as lm-evaluation-harness words them."""

import csv
import json
import random
from pathlib import Path

import datasets
import lm_eval
import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from common import fresh_folder
from jinja2 import Template
from lm_eval.tasks.hellaswag.utils import process_docs
from lm_eval.tasks.winogrande import preprocess_winogrande as winogrande

TASKS = Path(lm_eval.__file__).parent / "tasks"
WORDS = ["the", "tide", "turns", "café", "東京", "🦙", "at", "noon", "\n", "and"]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def random_rows():
    rng = random.Random(0)

    def sentence():
        return " ".join(rng.choices(WORDS, k=rng.randint(0, 5)))

    def maybe(value):
        return None if rng.random() < 0.15 else value

    def turn():
        return maybe({"role": rng.choice(["user", "assistant"]), "content": maybe(sentence())})

    def some(make):
        return maybe([make() for _ in range(rng.randint(0, 2))])

    return [
        {
            "text": maybe(sentence()),
            "score": None if n % 7 == 0 else n / 8,
            "id": maybe(rng.randint(-(2**62), 2**62) if n % 9 == 0 else n),
            "messages": some(turn),
            "meta": maybe({"grid": some(lambda: some(lambda: maybe(rng.randint(-9, 9))))}),
        }
        for n in range(150)
    ]


def write_parquet():
    folder = fresh_folder("parquet")
    rows = random_rows()
    write_lines(folder / "rows.jsonl", rows)
    turn = pa.struct([("role", pa.string()), ("content", pa.large_string())])
    grid = pa.struct([("grid", pa.list_(pa.list_(pa.int32())))])
    schema = [
        ("text", pa.string()),
        ("id", pa.int64()),
        ("messages", pa.list_(turn)),
        ("meta", grid),
        ("score", pa.float64()),
    ]
    table = pa.Table.from_pylist(rows, pa.schema(schema))
    table = table.append_column("kept", pa.array([True] * len(rows)))
    small = {"data_page_size": 300, "write_batch_size": 16, "row_group_size": 100}
    deltas = {"text": "DELTA_BYTE_ARRAY", "id": "DELTA_BINARY_PACKED"}
    deltas |= {"score": "BYTE_STREAM_SPLIT"}
    deltas |= {"messages.list.element.content": "DELTA_LENGTH_BYTE_ARRAY"}
    ways = {
        "snappy": {},
        "zstd_pages": small | {"compression": "zstd", "dictionary_pagesize_limit": 200},
        "gzip_version_2": small | {"compression": "gzip", "data_page_version": "2.0"},
        "plain_checksums": {
            "compression": "none",
            "use_dictionary": False,
            "write_page_checksum": True,
        },
        "deltas": {"use_dictionary": False, "column_encoding": deltas, "data_page_version": "2.0"},
        "older_lists": {"use_compliant_nested_type": False, "version": "1.0"},
    }
    for name, way in ways.items():
        pq.write_table(table, folder / f"{name}.parquet", store_schema=False, **way)
    pq.write_table(table.select(["text"])[:3], folder / "brotli.unread", compression="brotli")


def worded(task, row):
    """The contexts and continuations that the harness scores, from its own templates."""

    class Loader(yaml.SafeLoader):
        pass

    Loader.add_constructor("!function", lambda _loader, _node: None)
    config = {}
    for name in task:
        config |= yaml.load((TASKS / name).read_text(), Loader)

    def render(key):
        template = config[key]
        return row[template] if template in row else Template(template).render(row)

    choices = config["doc_to_choice"]
    if isinstance(choices, str):
        choices = row[choices] if choices in row else row["choices"]["text"]
    context = config.get("description", "") + render("doc_to_text")
    return {
        "scored": [f"{context}| {each}" for each in choices],
        "gold": int(render("doc_to_target")),
    }


def science_rows(folder):
    text, label = ["a kettle", "wool", "glass"], ["1", "2", "3"]
    stem = "Which of these holds hot water"
    choices = [{"text": a, "label": b} for a, b in zip(text, label, strict=True)]
    authors = {"question": {"stem": stem, "choices": choices}, "answerKey": "3"}
    hub = {"choices": {"text": text, "label": label}, "answerKey": "3"}
    arc, book = hub | {"question": stem}, hub | {"question_stem": stem}
    write_lines(folder / "science_a.jsonl", [authors | {"id": "Mercury_1"}])
    write_lines(folder / "science_b.jsonl", [authors | {"id": "7-12"}])
    write_lines(folder / "arc_hub.jsonl", [arc])
    pq.write_table(pa.Table.from_pylist([arc]), folder / "arc_hub.parquet")
    pq.write_table(pa.Table.from_pylist([book]), folder / "book_hub.parquet")
    as_arc, as_book = (
        worded(["arc/arc_easy.yaml"], arc),
        worded(["openbookqa/openbookqa.yaml"], book),
    )
    return dict.fromkeys(
        ["science_a.jsonl", "arc_hub.jsonl", "arc_hub.parquet"], as_arc
    ) | dict.fromkeys(["science_b.jsonl", "book_hub.parquet"], as_book)


def write_benchmarks():
    folder = fresh_folder("benchmarks")
    expected = science_rows(folder)

    swag = {
        "activity_label": "Home",
        "ctx_a": "[header] How to brew tea [title] Boil it. [step] Wait.",
    }
    swag |= {"ctx_b": "élan THEN", "endings": ["[substeps] pours it.", "hums  [a\nb] a tune. "]}
    write_lines(folder / "swag_authors.jsonl", [swag | {"label": 1}])
    pq.write_table(pa.Table.from_pylist([swag | {"label": "1"}]), folder / "swag_hub.parquet")
    processed = process_docs(datasets.Dataset.from_list([swag | {"label": "1"}]))[0]
    expected["swag_authors.jsonl"] = expected["swag_hub.parquet"] = worded(
        ["hellaswag/hellaswag.yaml"], processed
    )

    exam = {
        "question": ' Which "bone", of these, is long? ',
        "choices": ["femur", "ear", "a, b", "7"],
    }
    exam |= {"subject": "college_biology", "answer": 2}
    pq.write_table(pa.Table.from_pylist([exam]), folder / "exam_hub.parquet")
    with open(folder / "college_biology_test.csv", "w", newline="") as file:
        csv.writer(file).writerow([exam["question"], *exam["choices"], "C"])
    templates = ["mmlu/default/_default_template_yaml", "mmlu/default/mmlu_college_biology.yaml"]
    expected["exam_hub.parquet"] = expected["college_biology_test.csv"] = worded(templates, exam)

    blank = {"sentence": "The cup broke on the mat as the _ was too thin.", "answer": "2"}
    blank |= {"option1": "mat", "option2": "cup"}
    write_lines(folder / "blanks.jsonl", [blank | {"qID": "a-1"}])
    scored = [
        f"{each}| {winogrande.doc_to_target(blank)}" for each in winogrande.doc_to_choice(blank)
    ]
    expected["blanks.jsonl"] = {"scored": scored, "gold": winogrande.doc_to_text(blank)}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    write_parquet()
    write_benchmarks()
