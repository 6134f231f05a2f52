import json
import shutil
from pathlib import Path

import pytest

from tools.accuracy.generator.families import generate
from tools.accuracy.judge import label_directory, write_sources

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def recorded():
    """What tensorflow-tpu 2.20 says of each corpus program."""
    return json.loads((HERE / "corpus_verdicts.json").read_text())


@pytest.fixture(scope="session")
def corpus(tpu_python, tmp_path_factory):
    directory = tmp_path_factory.mktemp("corpus")
    (directory / "sources").mkdir()
    shutil.copy(HERE / "corpus.py", directory / "sources")
    label_directory(directory, tpu_python, plain_twins=True)
    return directory


@pytest.fixture(scope="session")
def generated(tpu_python, tmp_path_factory):
    directory = tmp_path_factory.mktemp("generated")
    write_sources(directory, generate(seed=0, count=240))
    label_directory(directory, tpu_python)
    return directory
