"""Programs near the edges of what XLA does with dynamic sizes, against the live compiler."""

import shutil
from pathlib import Path

from tools.accuracy.judge import label_directory
from tools.accuracy.score import score_directory


def test_the_check_is_right_about_each_corner(tpu_python, tmp_path):
    (tmp_path / "sources").mkdir()
    shutil.copy(Path(__file__).with_name("corners.py"), tmp_path / "sources")
    labels = label_directory(tmp_path, tpu_python, plain_twins=True)
    assert {name: label.get("compiles") for name, label in labels.items()} == {
        name: name.startswith("accepted") for name in labels
    }
    assert {score.name: score.ours for score in score_directory(tmp_path) if score.outcome != "right"} == {}
    twins = score_directory(tmp_path, only="accepted", plain_twins=True)
    assert {score.name: score.ours for score in twins if score.outcome != "right"} == {}
