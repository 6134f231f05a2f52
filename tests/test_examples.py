"""Each rule's failing and fixed examples go through the product, the real TPU front end, and a CPU."""

import runpy

import numpy as np
import pytest
import tensorflow as tf

import tpu_compat_plugin as tpu_compat
from tools.accuracy.judge import judge
from tpu_compat_plugin.rules import RULES

FORMS = ("failing", "fixed")
JUDGED = [name for name, rule in RULES.items() if rule.example.compiler]
# An example that sets up a TPU computation of its own cannot run here.
COMPARED = [name for name, rule in RULES.items() if not rule.example.changes and ".tpu." not in rule.example.failing]

PROGRAM = """\
import tensorflow as tf

{code}

INPUTS = {inputs}
SIGNATURE = {signature}
program = step
"""


def source_of(name, form):
    example = RULES[name].example
    signature = example.signature or "[tf.TensorSpec.from_tensor(tensor) for tensor in INPUTS]"
    return PROGRAM.format(code=getattr(example, form), inputs=example.inputs, signature=signature)


@pytest.fixture
def load(tmp_path):
    def module_of(name, form):
        # AutoGraph reads a function's source from its file.
        path = tmp_path / f"{form}.py"
        path.write_text(source_of(name, form))
        return runpy.run_path(str(path))

    return module_of


@pytest.fixture(scope="module")
def labels(tpu_python):
    sources = {f"{name}_{form}": source_of(name, form) for name in JUDGED for form in FORMS}
    return {name: judgement.label for name, judgement in judge(sources, tpu_python).items()}


@pytest.mark.parametrize("name", RULES)
def test_only_the_failing_example_gets_the_finding(name, load):
    def check(form):
        module = load(name, form)
        return tpu_compat.check(module["step"], *module["SIGNATURE"], target=RULES[name].example.target)

    assert name in [finding.rule for finding in check("failing").findings]
    fixed = check("fixed")
    assert fixed.verdict == "compiles"
    assert [f.message for f in fixed.findings if f.rule == name or f.severity != "note"] == []


@pytest.mark.parametrize("name", JUDGED)
def test_the_compiler_does_what_the_example_says(name, labels):
    def outcome(label):
        assert "skipped" not in label, label
        return "padded" if label.get("padded") else "accepts" if label["compiles"] else "refuses"

    assert outcome(labels[f"{name}_failing"]) == RULES[name].example.compiler
    assert outcome(labels[f"{name}_fixed"]) == "accepts"


@pytest.mark.parametrize("name", COMPARED)
def test_the_fix_keeps_the_results(name, load):
    def results(form):
        module = load(name, form)
        # What does not trace can still run eagerly.
        step = tf.function(module["step"]) if RULES[name].example.compiler else module["step"]
        return tf.nest.flatten(step(*module["INPUTS"]))

    for fixed, failing in zip(results("fixed"), results("failing"), strict=True):
        np.testing.assert_allclose(fixed.numpy(), failing.numpy(), rtol=1e-4, atol=1e-6, strict=True)
