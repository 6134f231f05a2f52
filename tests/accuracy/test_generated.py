"""A seeded batch of random programs against the live compiler."""

import ast
import json

from tools.accuracy.generator.families import FAMILIES, generate
from tools.accuracy.generator.libraries import library_programs
from tools.accuracy.judge import judge
from tools.accuracy.score import RIGHT_VERDICT, agreement, score_directory
from tools.accuracy.shapes import compare_shapes


def test_a_seed_gives_the_same_programs_and_another_gives_others():
    for write in (generate, library_programs):
        assert write(1, 50) == write(1, 50)
        assert write(1, 50).items() <= write(1, 80).items()
        assert len(set(write(1, 50).values()) & set(write(2, 50).values())) < 3


def test_every_program_is_python_with_no_mark_of_its_template_left():
    for name, source in {**generate(3, 1500), **library_programs(3, 600)}.items():
        ast.parse(source, name)
        assert not any(mark in source for mark in ("$", "<<", "#")), name


def test_the_batch_is_a_fair_test(generated):
    document = json.loads((generated / "labels.json").read_text())
    labels = document["cases"].values()
    errors = [label["error"] for label in labels if not label["compiles"]]
    assert len(document["skipped"]) < 0.1 * len(labels)
    assert {label["family"] for label in labels} == set(FAMILIES)
    assert len(errors) > 0.3 * len(labels)
    assert sum("No registered" in error for error in errors) < len(errors) / 2


def test_the_check_gives_the_compilers_verdict(generated):
    scores = list(score_directory(generated))
    wrong = {score.name: score.outcome for score in scores if score.outcome not in RIGHT_VERDICT}
    assert agreement(scores) >= 0.97, wrong
    assert not {"false alarm", "crash"} & set(wrong.values()), wrong


def test_inferred_shapes_match_those_that_tensorflow_recorded(corpus, generated):
    comparisons = [each for directory in (corpus, generated) for each in compare_shapes(directory)]
    assert len(comparisons) > 3000
    assert [each for each in comparisons if each.outcome == "wrong"] == []
    assert sum(each.outcome == "unknown" for each in comparisons) < 0.02 * len(comparisons)


def test_a_program_that_dies_costs_only_itself(tpu_python):
    healthy = "import tensorflow as tf\nSIGNATURE = [tf.TensorSpec([2])]\ndef program(x):\n    return x + 1\n"
    sources = {"a": healthy, "b": "import os\nos.abort()\n", "c": "raise ValueError('no')\n", "d": healthy}
    judged = judge(sources, tpu_python)
    assert [name for name, each in judged.items() if each.label.get("compiles")] == ["a", "d"]
    assert "died" in judged["b"].label["skipped"]
    assert judged["c"].label == {"skipped": "ValueError: no"}
    assert judged["a"].graph_def
