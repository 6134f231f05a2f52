import json
import subprocess
import sys

import pytest

from tpu_compat_plugin.compiler.output import verification_to_json, verification_to_text
from tpu_compat_plugin.compiler.protocol import answer_of_dead_process
from tpu_compat_plugin.compiler.verify import VerifyOptions, verify
from tpu_compat_plugin.errors import InputError
from tpu_compat_plugin.readers import read_path

# For each graph, the outcome and something that the answer must say.
ON_TPU = {
    "abort": ("fails", "Check failed"),
    "captured_constant": ("compiles", ""),
    "captured_model": ("compiles", ""),
    "driver_loop": ("compiles", ""),
    "driver_loop_fails": ("fails", "No registered 'AsString'"),
    "halves": ("compiles", ""),
    "input_pipeline": ("compiles", ""),
    "lookup_table": ("fails", "No registered 'LookupTableFindV2'"),
    "outside_compilation": ("compiles", ""),
    "outside_print_in_loop": ("compiles", ""),
    "outside_value_in_loop": ("no verdict", "the host would run"),
    "plain_trace": ("no verdict", "traced outside XLA"),
    "saved_model": ("compiles", ""),
    "size_from_argument": ("fails", "compile-time constant"),
    "size_from_variable": ("fails", "compile-time constant"),
    "slice_assigned_at_run_time": ("fails", "compile-time constant"),
    "tf1_loop": ("no verdict", "TF1 control flow"),
    "tf1_training": ("compiles", ""),
    "thirds": ("fails", "multiple of 3"),
    "tpu_region": ("compiles", ""),
    "tpu_region_fails": ("fails", "No registered 'MatrixDeterminant'"),
    "trace_failed": ("no verdict", "tracing raised"),
    "unknown_rank": ("no verdict", "--shape"),
    "update_without_kernel": ("fails", "No registered 'ResourceSparseApplyAdagrad'"),
    "variables": ("compiles", ""),
    "written_value_without_kernel": ("fails", "No registered 'AsString'"),
    "xla_region": ("compiles", ""),
    "xla_region_fails": ("fails", "No registered 'AsString'"),
}


def ask(logs, names, options):
    graphs = [graph for name in names for graph in read_path(str(logs / name))]
    return dict(zip(names, verify(graphs, options), strict=False))


@pytest.fixture(scope="module")
def on_tpu(logs, tpu_python):
    return ask(logs, list(ON_TPU), VerifyOptions(tpu_python))


@pytest.mark.parametrize("name", ON_TPU)
def test_outcome_on_the_tpu(on_tpu, name):
    outcome, phrase = ON_TPU[name]
    answer = on_tpu[name].answer
    assert (answer.outcome, phrase in answer.message) == (outcome, True), answer.message


def test_the_check_agrees_unless_the_stand_in_size_is_the_cause(on_tpu):
    assert [name for name, result in on_tpu.items() if result.agrees is False] == ["thirds"]
    assert "These shapes may be the cause" in verification_to_text(on_tpu["thirds"])


def test_a_refusal_is_shown_with_its_node_and_cause(on_tpu):
    text = verification_to_text(on_tpu["size_from_variable"])
    assert "fails for the TPU; the check agrees" in text
    assert "stops at:   ones (Fill)" in text
    assert "cause:      error[not-constant]" in text
    entry = verification_to_json(on_tpu["size_from_variable"])
    assert (entry["device"], entry["node"], entry["check"]["verdict"]) == ("XLA_TPU_JIT", "ones", "fails")


def test_an_unknown_batch_is_also_tried_padded(on_tpu):
    assert on_tpu["halves"].shapes == {"x": (8, 4)}
    assert "dynamic dimension" in on_tpu["halves"].padded.message
    assert on_tpu["tf1_training"].padded is None


def test_sizes_for_unknown_dimensions(logs, tpu_python):
    shapes = {"anything": (2, 2), "x": (8, 5), "misspelt": ()}
    graphs = [graph for name in ("thirds", "unknown_rank", "halves") for graph in read_path(str(logs / name))]
    thirds, unknown_rank, halves, problem = verify(graphs, VerifyOptions(tpu_python, 6, shapes))
    assert (thirds.outcome, thirds.shapes) == ("compiles", {"rows": (6, 4)})
    assert unknown_rank.outcome == "compiles"
    assert (halves.outcome, "[None, 4]" in halves.answer.message) == ("no verdict", True)
    assert "misspelt" in str(problem)


def test_running_out_of_time_is_no_verdict(logs, tpu_python):
    result = ask(logs, ["captured_model"], VerifyOptions(tpu_python, timeout=0.001))["captured_model"]
    assert (result.outcome, "--timeout" in result.answer.message) == ("no verdict", True)


def test_without_tensorflow_tpu_it_asks_xla_cpu_with_real_tensors(logs):
    expected = {
        "size_from_argument": "compiles",
        "size_from_variable": "compiles",
        "variables": "compiles",
        "tpu_region": "compiles",
        "xla_region_fails": "fails",
        "lookup_table": "fails",
        # The argument's value decides, and the graph does not hold it.
        "reshape_by_argument": "no verdict",
    }
    results = ask(logs, list(expected), VerifyOptions(sys.executable))
    assert {name: result.outcome for name, result in results.items()} == expected
    assert not any(result.agrees is False for result in results.values())
    assert "not the TPU" in verification_to_text(results["variables"])


def test_the_command_exits_1_for_a_refusal(logs, tpu_python):
    code = "import sys; from tpu_compat_plugin.cli import main; sys.exit(main())"
    arguments = ["verify", logs / "tpu_region_fails", "--python", tpu_python, "--format", "json"]
    run = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert run.returncode == 1, run.stderr
    assert [graph["agrees"] for graph in json.loads(run.stdout)["graphs"]] == [True]


def test_a_python_that_cannot_serve_is_named(logs, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    causes = {"missing": "cannot be run", "bare/bin/python": "No module named 'tensorflow'"}
    for python, cause in causes.items():
        with pytest.raises(InputError, match=cause) as raised:
            ask(logs, ["variables"], VerifyOptions(str(tmp_path / python)))
        assert raised.value.path == str(tmp_path / python)


def test_a_death_is_a_verdict_only_if_the_compiler_gave_up():
    assert answer_of_dead_process("F0000 00:00:1.5 7 shape.cc:9] Check failed: a == b\n", -6).outcome == "fails"
    assert answer_of_dead_process("", -9).outcome == "no verdict"
    assert answer_of_dead_process("terminate called after std::bad_alloc\n", -6).outcome == "no verdict"
