import pytest

from tpu_compat_plugin.targets.refusals import REFUSALS


@pytest.mark.parametrize("value", [None, "", 7, 1.5, True, (), ("a", "b", "c")])
def test_attributes_of_the_wrong_type_do_not_raise(value):
    names = {refusal.attribute for refusal in REFUSALS} | {"data_format", "T", "SrcT", "DstT"}
    for refusal in REFUSALS:
        assert isinstance(refusal.applies(dict.fromkeys(names, value)), bool)


@pytest.mark.parametrize(("layout", "refused"), [("NHWC", True), ("NCHW", False)])
def test_the_channel_axis_follows_the_layout(layout, refused):
    [strides] = (r for r in REFUSALS if "Conv2D" in r.ops.split() and r.attribute == "strides")
    assert strides.applies({"strides": (1, 1, 2, 2), "data_format": layout}) is refused
