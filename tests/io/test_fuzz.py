"""Mutation fuzzing of the file readers. Each input must be read or raise InputError."""

import contextlib
import json
import random
from pathlib import Path

import pytest

from sepset import Graph, InputError, read_graph, read_knowledge, read_result
from sepset.io.graphs.registry import CODECS
from sepset.io.render.report.page import render_report
from sepset.io.results.encoder import encode_result

MUTATION_COUNT = 300
SYNTAX_CHARACTERS = '{}[]()"\\;,:=|<>-@o*#/\n\t\r 0\x00é'
TEXT_FRAGMENTS = [*SYNTAX_CHARACTERS, "->", "<->", "--", "1e999", "null", "9" * 30, "latent"]
JSON_VALUES = [None, True, -1, 1.5, 10**400, "", "x", [], [[]], [1, 2], {}, {"a": 1}]
BIF_TEXT = """network n { property "x;"; } // comment
variable a { type discrete [ 2 ] { yes, no }; }
variable b { type discrete [ 2 ] { yes, no }; }
probability ( a ) { table 0.5, 0.5; }
probability ( b | a ) { (yes) 0.1, 0.9; (no) 0.2, 0.8; }"""
SAVED_RESULT_PATH = Path(__file__).parents[1] / "io" / "saved" / "version_1" / "sprinkler.json"


def mutate_text(text, rng):
    """Replace one to four random spans with a fragment, an empty string or a substring."""
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 3, 12])
        substring = text[rng.randrange(len(text) + 1) :][:9]
        text = text[:start] + rng.choice([*TEXT_FRAGMENTS, "", substring]) + text[end:]
    return text


def mutate_json(value, rng):
    """Return a copy of `value` with one random subtree replaced."""
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.1:
        return rng.choice(JSON_VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    mutated = value.copy()
    mutated[key] = mutate_json(value[key], rng)
    return mutated


def count_accepted_inputs(read_file, texts, path):
    """Return how many of `texts` are read. Exceptions other than InputError propagate."""
    accepted_count = 0
    for text in texts:
        path.write_text(text)
        with contextlib.suppress(InputError):
            read_file(path)
            accepted_count += 1
    return accepted_count


@pytest.mark.parametrize("format", CODECS)
def test_read_graph_raises_only_input_error_on_mutated_files(format, tmp_path):
    def read_and_format(path):
        with contextlib.suppress(InputError):
            read_graph(path)  # with format detection
        repr(read_graph(path, format=format))

    source = "a -> b -> c; a -> c"
    if format in ("csv", "json", "dagitty", "dot", "gml", "graphml", "tetrad"):
        source += "; c o-> d <-> e; u [latent]; s [selected]"
    text = BIF_TEXT if format == "bif" else Graph.parse(source).to_text(format)
    rng = random.Random(0)
    texts = [mutate_text(text, rng) for _ in range(MUTATION_COUNT)]
    if format == "json":
        texts += [json.dumps(mutate_json(json.loads(text), rng)) for _ in range(MUTATION_COUNT)]
    assert 0 < count_accepted_inputs(read_and_format, texts, tmp_path / "graph") < len(texts)


@pytest.mark.parametrize(
    "text",
    [
        'tiers = [["a", "b"], ["c"]]\nclosed_tiers = [1]\nroots = ["a"]\n'
        'forbidden = ["a -> c", ["c", "b"]]',
        "/knowledge\naddtemporal\n1* a b\n2- c\n3 d\nforbiddengroup\na b\nd\nrequiredirect\nb c\n",
        "Our edges\nfrom;to;type;strength\na;b;forbidden;1\nb;c;required;0,5\nc;NA;required;0\n",
    ],
    ids=["toml", "tetrad", "csv"],
)
def test_read_knowledge_raises_only_input_error_on_mutated_files(text, tmp_path):
    rng = random.Random(1)
    texts = [mutate_text(text, rng) for _ in range(3 * MUTATION_COUNT)]
    assert 0 < count_accepted_inputs(read_knowledge, texts, tmp_path / "knowledge") < len(texts)


def test_read_result_raises_only_input_error_on_mutated_files(tmp_path):
    def read_and_serialize(path):
        result = read_result(path)
        str(result)
        result.to_dict()
        encode_result(result)
        render_report(result)

    text = SAVED_RESULT_PATH.read_text()
    rng = random.Random(2)
    texts = [json.dumps(mutate_json(json.loads(text), rng)) for _ in range(MUTATION_COUNT)]
    texts += [mutate_text(text, rng) for _ in range(50)]
    assert (
        0 < count_accepted_inputs(read_and_serialize, texts, tmp_path / "result") < MUTATION_COUNT
    )
