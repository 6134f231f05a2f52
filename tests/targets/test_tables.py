import subprocess
import sys

import pytest

from tools.tables.write import merge_kernels, write_versions
from tpu_compat_plugin.targets import (
    TARGET_NAMES,
    dtype_name,
    dtype_number,
    load_target,
    op_names,
    op_signature,
    tf_versions,
)
from tpu_compat_plugin.targets.storage import read_rows, read_version


def dtypes(target, op, attribute="T"):
    return {dtype_name(dtype) for kernel in target.kernels(op) for dtype in kernel[attribute]}


@pytest.mark.parametrize("name", TARGET_NAMES)
def test_every_row_of_every_version_loads(name):
    tpu_versions = ("2.16", "2.17", "2.18", "2.19", "2.20")
    assert tf_versions(name) == (tpu_versions if name == "tpu" else (*tpu_versions, "2.21", "2.22"))
    for version in tf_versions(name):
        target = load_target(name, version)
        assert {"Any", "MatMul", "While"} <= set(target.ops)
        for op in target.ops:
            assert target.kernels(op)
            assert set(target.constant_inputs(op)) <= {argument.name for argument in op_signature(op).inputs}


def test_the_newest_table_is_the_default_and_a_patch_release_gets_its_own():
    assert load_target() is load_target("tpu", "2.20")
    assert load_target("cpu", "2.18.1").tf_version == "2.18"


@pytest.mark.parametrize(
    ("arguments", "choices"),
    [(("npu",), "tpu, xla-cpu"), (("tpu", "2.22"), "2.16, 2.17"), (("cpu", "x"), "2.22")],
)
def test_a_wrong_choice_is_refused_with_the_right_ones(arguments, choices):
    with pytest.raises(ValueError, match=choices):
        load_target(*arguments)


def test_tables_differ_by_device_and_version():
    assert not load_target("tpu").kernels("MatrixDeterminant")
    assert not load_target("xla-cpu", "2.20").kernels("MatrixDeterminant")
    assert load_target("xla-cpu", "2.22").kernels("MatrixDeterminant")
    assert dtypes(load_target("xla-cpu"), "Exp") - dtypes(load_target("tpu"), "Exp") == {"complex128"}


def test_a_registered_dtype_that_lowering_refuses_is_left_out():
    assert dtypes(load_target(), "Round") == {"bfloat16", "float16", "float32", "float64"}


def test_kernels_that_only_onednn_backs_are_left_out():
    assert op_signature("QuantizedConv2DWithBias")
    assert not load_target("cpu").kernels("QuantizedConv2DWithBias")


def test_constant_inputs_are_as_probed():
    tpu = load_target()
    assert tpu.constant_inputs("StridedSlice") == {"begin": "any", "end": "any", "strides": "constant"}
    assert tpu.constant_inputs("Range") == {"start": "bounded", "limit": "bounded", "delta": "constant"}
    assert tpu.constant_inputs("Relu") == load_target("cpu").constant_inputs("Range") == {}
    assert {"Shape", "Size"} <= tpu.metadata_ops


def test_signatures_hold_plain_defaults():
    conv = op_signature("Conv2D")
    assert (conv.defaults["data_format"], conv.defaults["dilations"]) == ("NHWC", (1, 1, 1, 1))
    assert op_signature("ConcatV2").inputs[0].number_attr == "N"
    assert op_signature("Assign").inputs[0].is_ref
    assert op_signature("_Arg").stateful
    assert all(op_signature(op).name == op for op in op_names())


@pytest.mark.parametrize("op", ["MyCustomOp", "Simple", "", "# Op definitions."])
def test_an_unknown_op_has_nothing(op):
    assert op_signature(op) is None
    assert (load_target().kernels(op), load_target().constant_inputs(op)) == ((), {})


def test_every_dtype_number_has_a_name():
    assert [dtype_name(number) for number in (1, 101, 0, 9999)] == [
        "float32",
        "float32_ref",
        "dtype 0",
        "dtype 9999",
    ]
    assert dtype_number("bfloat16") == 14


def test_versions_are_stored_as_differences_and_read_back_whole(tmp_path):
    tables = {
        "2.9": {"Kept": "*", "Gone": "*", "Wider": "T=int32"},
        "2.10": {"Kept": "*", "Wider": "T=int32"},
        "2.11": {"Kept": "*", "Wider": "T=int32,int64", "New": "*"},
    }
    write_versions(tmp_path, tables)
    assert read_rows(tmp_path / "2.9.tsv") == {"Gone": "*"}
    assert {version: read_version(tmp_path, version) for version in tables} == tables


def test_merging_kernels_allows_no_new_pair():
    merged = merge_kernels([{"T": [1], "U": [1]}, {"T": [2], "U": [1]}, {"T": [2], "U": [2]}])
    pairs = {(t, u) for kernel in merged for t in kernel["T"] for u in kernel["U"]}
    assert (len(merged), pairs) == (2, {(1, 1), (2, 1), (2, 2)})


def test_tables_and_advice_load_without_tensorflow_or_numpy():
    code = (
        "import sys; from tpu_compat_plugin import advice, targets; "
        "targets.load_target(); advice.advice_for('Lu');"
        "sys.exit(bool({'tensorflow', 'numpy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
